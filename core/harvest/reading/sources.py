"""Finds the files that a dream reads, from the paths that were given."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ... import limits
from ...dreams.folder import is_output
from ...dreams.records import Skipped
from ...dreams.report import REPORT_MARK
from ...errors import InvalidError, NotFoundError
from ...store.files import is_within, skips_folder
from ...store.layout import MANAGED_FOLDERS
from ...text.encoding import decode_lines, is_binary
from ..transcripts.known import DATABASE_NAMES, transcripts_below
from .databases import SIGNATURE, DatabaseReader
from .reader import first_lines, holds_json
from .source_file import Bookmark, SourceFile, unreadable

_SUFFIXES = (".md", ".markdown", ".txt", ".text", ".rst", ".log", ".jsonl", ".ndjson", ".json")
_OWN_OUTPUT = "it is a dream's own output, which is never read."


@dataclass(slots=True)
class FoundSources:
    files: list[Path] = field(default_factory=list[Path])
    skipped: list[Skipped] = field(default_factory=list[Skipped])


def find_sources(
    home: Path, given: Sequence[Path], allowed: Callable[[Path], bool] = lambda _: True, *, strict: bool = True
) -> FoundSources:
    """Returns each file once, in the order given and by name within a folder.

    A named file that cannot be read is an error. One in a folder, or any with `strict` off, is reported and left out.
    """
    found, seen = FoundSources(), set[str]()
    managed = [os.path.realpath(home / name) for name in MANAGED_FOLDERS]
    for path in (Path(os.path.abspath(path)) for path in given):
        named = not os.path.isdir(path)
        if _in_output(path):
            found.skipped.append(Skipped(str(path), _OWN_OUTPUT, fault=False))
            continue
        for file in [path] if named else _walk(path, managed, found):
            real = os.path.realpath(file)
            if real in seen or not allowed(file) or (os.path.islink(file) and _in_output(file)):
                continue
            seen.add(real)
            try:
                why = _unfit(file, named)
            except (InvalidError, NotFoundError) as error:
                if strict and named:
                    raise
                found.skipped.append(Skipped("", str(error)))
                continue
            if why:
                found.skipped.append(Skipped(str(file), why, fault=False))
            else:
                found.files.append(file)
    return found


def _in_output(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    return any(is_output(folder) for folder in (real, *real.parents))


def _walk(top: Path, managed: list[str], found: FoundSources) -> Iterator[Path]:
    def unlistable(error: OSError) -> None:
        found.skipped.append(Skipped(str(error.filename), f"cannot be listed: {error.strerror}."))

    # The library's own folders are read only when they are asked for by name.
    closed = [folder for folder in managed if not is_within(os.path.realpath(top), folder)]
    visited: set[str] = set()
    of_client = {top.parent: next(filter(None, map(transcripts_below, top.parents)), None)}
    for base, folders, names in os.walk(top, onerror=unlistable, followlinks=True):
        here, real = Path(base), os.path.realpath(base)
        # A link to a folder above would lead the walk over the whole disk.
        above = here != top and is_within(os.path.realpath(top), real)
        if real in visited or above or is_output(here) or any(is_within(real, folder) for folder in closed):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not skips_folder(name))
        if folders and len(here.relative_to(top).parts) >= limits.FOLDER_DEPTH:
            why = f"its subfolders are past the limit of {limits.FOLDER_DEPTH} folders deep."
            found.skipped.append(Skipped(base, why, fault=False))
            folders.clear()
        transcripts = of_client[here] = of_client[here.parent] or transcripts_below(here)
        for name in sorted(names):
            is_source = name.lower().endswith(_SUFFIXES) or name in DATABASE_NAMES
            wanted = transcripts.search((here / name).as_posix()) if transcripts else is_source
            if wanted and not name.startswith(".") and os.path.isfile(here / name):
                yield here / name


def _unfit(file: Path, named: bool) -> str:
    """Why a file is left out, if it is."""
    if not os.path.exists(file):
        raise NotFoundError(f"The source {file} does not exist.", "Check the path.")
    if not os.path.isfile(file):
        raise InvalidError(f"The source {file} is not a regular file.", "Save the text to a file, and give that.")
    try:
        with SourceFile(file) as opened:
            if opened.peek().startswith(SIGNATURE):
                with closing(DatabaseReader(file, Bookmark()).passages()) as passages:
                    next(passages, None)
                return ""
            size = os.fstat(opened.fileno()).st_size
            head = "".join(first_lines(decode_lines(opened)))
            if size > limits.DREAM_SOURCE_BYTES and not holds_json(file, head):
                limit = limits.DREAM_SOURCE_BYTES // limits.MIB
                raise InvalidError(
                    f"The source {file} is {size:,} bytes, past the limit of {limit} MiB.",
                    "Split it into smaller files.",
                )
    except OSError as error:
        raise unreadable(file, error) from error
    if is_binary(head.encode(errors="replace")):
        if named:
            raise InvalidError(f"The source {file} is not text.", "Give Markdown, text or a JSONL transcript.")
        return "it is not text."
    return _OWN_OUTPUT if head.startswith(REPORT_MARK) else ""

"""A project's own instructions: its AGENTS.md files from the git root down to a folder, and what they import."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import limits
from ...errors import InvalidError
from ...skills.links import prose_lines
from ...store.files import entries, read_bytes
from ...text.encoding import IF_UTF16, decode, is_binary
from ..callers.agent_paths import is_open

_NAMES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "HARNESS.md")
_IMPORT_DEPTH = 5
_MOST_FILES = 50
_MOST_MENTIONS = 500
_CODE_SPAN = re.compile(r"`[^`]*`")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\0]){1,1000})")


class ProjectFile(NamedTuple):
    path: Path
    text: str
    """Its content or, in brackets, why that cannot be shown."""


def project_files(folder: Path, allowed: Sequence[Path]) -> list[ProjectFile]:
    """At most one instruction file for each folder, the outermost first. Each is followed by those that it imports."""
    chain = [folder, *folder.parents]
    top = next((depth for depth, each in enumerate(chain) if os.path.lexists(each / ".git")), 0)
    found: dict[str, ProjectFile] = {}

    def add(path: Path, depth: int) -> None:
        if (real := os.path.realpath(path)) in found:
            return
        found[real] = ProjectFile(path, _read(path, allowed))
        for imported in _imports(found[real]) if depth < _IMPORT_DEPTH else ():
            if len(found) < _MOST_FILES and _may_import(imported, chain[top]) and is_open(imported, allowed):
                add(imported, depth + 1)

    for each in reversed(chain[: top + 1]):
        if is_open(each, allowed) and (path := _instructions_in(each)):
            add(path, 0)
    return list(found.values())


def _imports(file: ProjectFile) -> Iterator[Path]:
    """The files that a text names as `@path` outside its code, as Claude Code and Gemini CLI read them."""
    mentions = [each for _, line in prose_lines(file.text) for each in _IMPORT.findall(_CODE_SPAN.sub("", line))]
    for mention in mentions[:_MOST_MENTIONS]:
        named = mention.replace("\\ ", " ").partition("#")[0]
        # It may end a sentence.
        paths = (Path(os.path.normpath(file.path.parent / each)) for each in (named, named.rstrip(".,;:!?)")))
        if path := next(filter(os.path.isfile, paths), None):
            yield path


def _may_import(path: Path, top: Path) -> bool:
    """Whether a file lies inside the project, and is none of those that hold its logins."""
    real = Path(os.path.realpath(path))
    return real.is_relative_to(top) and ".git" not in real.relative_to(top).parts and not real.name.startswith(".env")


def _instructions_in(folder: Path) -> Path | None:
    wanted = {name.lower() for name in _NAMES}
    files = [entry.name for entry in entries(str(folder)) if entry.name.lower() in wanted and os.path.isfile(entry)]
    return next((folder / file for name in _NAMES for file in files if file.lower() == name.lower()), None)


def _read(path: Path, allowed: Sequence[Path]) -> str:
    if not is_open(path, allowed):
        return "[Not shown: it is a link that leads out of the folders that agents may name.]"
    try:
        data = read_bytes(str(path), limits.SKILL_MD_BYTES, path.name)
        return f"[Not shown: it is not text. {IF_UTF16}]" if is_binary(data) else decode(data).text.strip()
    except OSError as error:
        return f"[Not shown: it cannot be read: {error.strerror}.]"
    except InvalidError as error:
        return f"[Not shown: {error}]"

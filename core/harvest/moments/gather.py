"""Searches the transcripts that a person named for moments, reading only what is new in each."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import anyio.from_thread
import anyio.to_thread

from ...config import setting_path
from ...dreams.records import Skipped
from ...errors import InvalidError
from ...library.library import Library
from ...library.moments import project_key
from ...store.layout import CUES_FILE
from ...store.tables import moments as table
from ...store.tables.moments import Harvested, Moment
from ...text.cues import Cues, load_cues
from ...text.phrases import counted
from ..reading.reader import SourceReader
from ..reading.source_file import Bookmark, stamp_of
from ..reading.sources import FoundSources, find_sources
from ..transcripts.base import Passage, printable
from .find import find_moments

NOTES = "it holds notes, and only a transcript has moments. A dream reads its markers."


@dataclass(slots=True)
class Gathered:
    moments: list[Moment] = field(default_factory=list[Moment])
    """All that wait in the sources, each once, the newest transcript first."""
    left_out: list[Skipped] = field(default_factory=list[Skipped])
    transcripts: int = 0
    notes: list[Path] = field(default_factory=list[Path])
    """The sources that are no transcripts."""


def listed_paths(library: Library) -> list[Path]:
    return [setting_path(library.home, value) for value in library.config.dream.sources]


async def gather_listed(library: Library, seconds: float | None = None) -> Gathered:
    """Gathers from `[dream] sources`, which is what the notice counts."""
    found = await anyio.to_thread.run_sync(lambda: find_sources(library.home, listed_paths(library), strict=False))
    gathered = await gather(library, found, seconds)
    await table.set_listed(library.store.db, [source_key(file) for file in found.files])
    return gathered


async def gather(library: Library, found: FoundSources, seconds: float | None = None) -> Gathered:
    """Returns the moments that wait in these files. After `seconds` it begins no other file, and says so."""
    if fault := library.projects.fault:
        raise InvalidError(f"{fault} Until then the project of a moment cannot be told.")
    db, cues, started = library.store.db, load_cues(library.home / CUES_FILE), time.monotonic()
    files = await anyio.to_thread.run_sync(_newest_first, found.files)
    known = await table.harvested(db, files)
    gathered, put_off = Gathered(left_out=list(found.skipped)), 0
    for source, (file, stamp) in files.items():
        read = known.get(source)
        if read is None or (read.stamp, read.cues) != (stamp, cues.version):
            if seconds is not None and time.monotonic() - started > seconds:
                put_off += 1
                continue
            try:
                read, moments, is_whole = await anyio.to_thread.run_sync(_search, file, stamp, read, cues)
            except InvalidError as error:
                gathered.left_out.append(Skipped("", str(error)))
                continue
            await table.save(db, source, read, with_projects(library, moments), is_whole)
        if any(why == NOTES for _, why in read.problems):
            gathered.notes.append(file)
        else:
            gathered.transcripts += 1
            gathered.left_out += [Skipped(f"{source}:{n}" if n else source, why, False) for n, why in read.problems]
    if put_off:
        why = f"{counted(put_off, 'older transcript')} not read yet, for lack of time. The next harvest goes on."
        gathered.left_out.append(Skipped("", why, fault=False))
    await _follow_projects(library)
    gathered.moments = _in_order(await table.waiting(db), list(files))
    return gathered


def source_key(file: Path | str) -> str:
    return printable(os.path.realpath(file))


def _newest_first(files: Sequence[Path]) -> dict[str, tuple[Path, str]]:
    stamps = sorted(((stamp_of(file), file) for file in files), reverse=True)
    return {source_key(file): (file, str(stamp)) for stamp, file in stamps}


def _search(file: Path, stamp: str, earlier: Harvested | None, cues: Cues) -> tuple[Harvested, list[Moment], bool]:
    """Returns how far a file is now read, its new moments, and whether it was read from its start."""
    bookmark = Bookmark(*earlier.bookmark) if earlier and earlier.cues == cues.version else Bookmark()
    with closing(SourceReader(file, bookmark)) as reader:
        if not reader.is_transcript():
            return Harvested(stamp, cues.version, Bookmark(), [(0, NOTES)]), [], True
        moments: dict[str, Moment] = {}
        for moment in find_moments(_until_cancelled(reader), cues):
            moments.setdefault(moment.id, moment)
    old = earlier.problems if earlier and reader.is_resumed else []
    kept = [(line, why) for line, why in old if line <= bookmark.line]
    problems = list(dict.fromkeys(chain(kept, reader.unread)))
    return Harvested(stamp, cues.version, reader.bookmark, problems), list(moments.values()), not reader.is_resumed


def _until_cancelled(reader: SourceReader) -> Iterator[Passage]:
    for passage in reader:
        anyio.from_thread.check_cancelled()
        yield passage


def with_projects(library: Library, moments: list[Moment]) -> list[Moment]:
    projects = {folder: project_of_folder(library, folder) for folder in {moment.folder for moment in moments}}
    return [moment._replace(project=projects[moment.folder]) for moment in moments]


def project_of_folder(library: Library, folder: str) -> str:
    return project_key(library.projects.of_folder(folder)) if os.path.isabs(folder) else ""


async def _follow_projects(library: Library) -> None:
    """Moves moments to the project that their folder is in today. Those of a folder that is gone keep theirs."""
    stored = await table.folders(library.store.db)
    now = {folder: project_of_folder(library, folder) for folder, _ in stored if os.path.isdir(folder)}
    if moved := {folder: now[folder] for folder, project in stored if now.get(folder, project) != project}:
        await table.set_projects(library.store.db, moved)


def _in_order(moments: list[Moment], sources: list[str]) -> list[Moment]:
    place = {source: number for number, source in enumerate(sources)}
    once: dict[str, Moment] = {}
    for moment in sorted((one for one in moments if one.source in place), key=lambda one: place[one.source]):
        once.setdefault(moment.id, moment)
    return list(once.values())

"""The places in a home that may still hold a purged skill, and that only the person should delete."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import Action
from ..library.library import Library
from ..store.db.snapshot import BEFORE_RESTORE
from ..store.files import entries, is_stray_copy
from ..store.layout import ARCHIVE, DATABASE, HOME, REPORTS
from ..store.records import Skill
from ..text.phrases import some

_NAMED = 20


def leftovers(library: Library, skills: Sequence[Skill]) -> Iterator[str]:
    """Yields a warning for each kind of place."""
    home, ids = library.home, {skill.id for skill in skills}
    for skill in skills:
        if skill.link:
            yield f"{skill.id} was a link. The files that it led to, in {skill.link}, are untouched."
        if target := library.catalogue.rows.get(skill.absorbed_into or 0):
            yield f"{skill.id} was merged into {target.id}, which may hold its text and its files."
    for skill in library.catalogue.folders[ARCHIVE].values():
        if skill.id in ids:
            yield f"The archive holds another {skill.id}. {Action('purge', skill.place)} erases it."
    copies = [entry.path for entry in entries(str(home)) if _holds_older_home(entry.name)]
    for folder in (home / root / id for root in (HOME, ARCHIVE) for id in sorted(ids)):
        beside = entries(str(folder.parent))
        copies += [entry.path for entry in beside if entry.name.startswith(folder.name) and is_stray_copy(entry.name)]
    if copies:
        yield f"These were left as they are, and may hold a copy: {', '.join(copies)}. Delete them if you can."
    if reports := [str(report) for report in sorted((home / REPORTS).rglob("*")) if _mentions(report, ids)]:
        yield f"These reports name what was purged, and may quote it: {some(reports, _NAMED)}."
    for repository in (home / ".git", home / HOME / ".git", home / ARCHIVE / ".git"):
        if os.path.lexists(repository):
            yield f"The git repository {repository} keeps whatever was committed to it."


def _holds_older_home(name: str) -> bool:
    """Whether a name in the home is that of a backup, another database, or what a restore set aside."""
    if name in (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm"):
        return False
    return name.startswith((BEFORE_RESTORE, Path(DATABASE).stem)) or name.endswith((".tar.gz", ".tgz", ".zip"))


def _mentions(report: Path, ids: set[str]) -> bool:
    with suppress(OSError):
        if report.is_file():
            data = report.read_bytes()
            return any(id.encode() in data for id in ids)
    return False

"""The last known state of the home's files. What differs from it is recorded as a hand edit."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from ... import limits
from ...clock import Clock
from ...errors import SkillkeepError
from ..catalogue import Catalogue, save_skills
from ..db.database import Database
from ..db.statements import IN_LIST, Transaction, listed
from ..files import MOST_LISTED, is_unicode, is_within, own_files, read_entry, real_file, stamp_of
from ..journal.history import pack, save_blobs, save_change
from ..layout import ARCHIVE, HOME, PROJECTS_FILE, TEXT_FOLDERS
from ..records import FOLDER_LINK, NO_SKILL, Change, Edit, Entry, Skill, Transition, standing_changes

_BATCH = 64


class _KnownFile(NamedTuple):
    entry: Entry
    stamp: int


@dataclass
class _Scan:
    skill: Skill | None
    known: dict[str, _KnownFile] | None
    """The files as they were last seen, or None when the skill is seen for the first time."""
    found: dict[str, _KnownFile] = field(default_factory=dict[str, _KnownFile])
    paths: dict[str, str] = field(default_factory=dict[str, str])
    blobs: list[tuple[str, bytes]] = field(default_factory=list[tuple[str, bytes]])
    relinked: set[str] = field(default_factory=set[str])
    """Files outside the skill that a link has begun or ceased to lead to. Nobody made or removed them."""

    @property
    def key(self) -> int:
        return self.skill.key if self.skill else NO_SKILL

    def edits(self) -> list[Edit]:
        if self.known is None:
            return []
        old, new = ({file: known.entry for file, known in side.items()} for side in (self.known, self.found))
        files = sorted(file for file in {*old, *new} - self.relinked if old.get(file) != new.get(file))
        if [*old] == [FOLDER_LINK] and FOLDER_LINK not in files:
            # An undo has just put the link back, and these are the files behind it.
            return []
        if FOLDER_LINK in files:
            # A link that is removed or turned elsewhere has not changed the files behind it.
            files = [FOLDER_LINK] if FOLDER_LINK in old or not old else [file for file in files if file != FOLDER_LINK]
        return [Edit(self.key, file, self._path(file), old.get(file), new.get(file)) for file in files]

    def _path(self, file: str) -> str:
        return self.paths.get(file) or (self.skill.path_of(file) if self.skill else file)


class HandEdits:
    """Finds and records edits made by hand. Where a method takes a skill, None stands for memory and guidance."""

    def __init__(self, home: Path, db: Database, catalogue: Catalogue, clock: Clock) -> None:
        self._home, self._db, self._catalogue, self._clock = home, db, catalogue, clock

    async def untracked(self) -> list[Skill]:
        tracked = {key for (key,) in await self._db.rows("SELECT skill FROM tracked")}
        return [skill for skill in self._catalogue.rows.values() if skill.in_home and skill.key not in tracked]

    async def suspects(self, skills: Sequence[Skill | None], busy: Callable[[], bool]) -> list[Skill | None]:
        """Returns the skills that may have been edited by hand. It needs no lock.

        While a writer is `busy`, news of nothing but file times is left for later, so that no reader waits for it.
        """
        news = [scan for scan in await self._scan(skills, store=False) if scan.found != scan.known]
        can_wait = all(scan.known is not None and not scan.edits() for scan in news)
        return [] if news and can_wait and busy() else [scan.skill for scan in news]

    async def record(self, skills: Sequence[Skill | None], before: Mapping[int, Skill] | None = None) -> None:
        """Stores what is new in these skills. `before` has their rows from before a sweep. Hold the lock."""
        before = before or {}
        moved: dict[tuple[str, str], list[Skill]] = defaultdict(list)
        rest: list[Skill | None] = []
        for skill in skills:
            if skill and (old := before.get(skill.key, skill)).place != skill.place:
                moved[_moved_folder(old, skill)].append(skill)
            else:
                rest.append(skill)
        for start in range(0, len(rest), _BATCH):
            await self._save(await self._scan(rest[start : start + _BATCH], store=True), before)
        for (source, target), together in moved.items():
            summary = f"Move {len(together)} skills from {source} to {target} by hand" if len(together) > 1 else ""
            await self._save(await self._scan(together, store=True), before, summary)

    async def _save(self, scans: Sequence[_Scan], before: Mapping[int, Skill], summary: str = "") -> None:
        """Records a change for each scan that has news, or with a `summary` one change for them all."""
        found = [(scan, self._changes(scan, before.get(scan.key))) for scan in scans]
        if not (news := [scan for scan, changes in found if changes or scan.found != scan.known]):
            return
        changes = [change for _, changes in found for change in changes]
        if summary and changes:
            edits = tuple(edit for change in changes for edit in change.edits)
            transitions = tuple(transition for change in changes for transition in change.transitions)
            changes = [replace(changes[0], summary=summary, edits=edits, transitions=transitions)]
        async with self._db.transaction(is_small=not any(scan.blobs for scan in news)) as tx:
            for change in changes:
                await save_change(tx, change, applied=True)
                for transition in change.transitions:
                    if transition.used:
                        await tx.execute("INSERT INTO new_uses VALUES (?, ?)", (transition.skill, change.time))
                        if (row := self._catalogue.rows[transition.skill]).state == "stale":
                            await save_skills(tx, [(replace(row, state="active"), True)])
            await _save_files(tx, news)
        await self._catalogue.refresh()

    def _changes(self, scan: _Scan, old: Skill | None) -> list[Change]:
        """Returns what a scan found as changes: one for a skill, or one for each file of memory and guidance."""
        edits, skill = scan.edits(), scan.skill
        blank = Change(0, self._clock().timestamp(), "hand", "hand edit", "", (), (), (), {}, {})
        if skill is None:
            return [replace(blank, summary=f"Edit {edit.path} by hand", edits=(edit,)) for edit in edits]
        fields = standing_changes(old, skill) if old else {}
        if not edits and not fields:
            return []
        if old and old.place != skill.place:
            verb = "Move"
        elif skill.key not in self._catalogue.rows:
            verb = "Remove"
        else:
            verb = "Bring back" if scan.known == {} else "Edit"
        transition = Transition(skill.key, skill.id, skill.place, fields, used=verb == "Edit" and bool(edits))
        return [replace(blank, summary=f"{verb} {skill.id} by hand", edits=(*edits,), transitions=(transition,))]

    async def _scan(self, skills: Sequence[Skill | None], store: bool) -> list[_Scan]:
        scans = [_Scan(skill, None) for skill in skills if skill is None or _can_track(skill, self._catalogue)]
        known: dict[int, dict[str, _KnownFile]] = defaultdict(dict)
        for key, file, hash, mode, stamp in await self._db.rows(
            "SELECT tracked.skill, file, hash, mode, stamp FROM tracked LEFT JOIN files USING (skill) "
            f"WHERE tracked.skill {IN_LIST}",
            (listed(scan.key for scan in scans),),
        ):
            files = known[key]
            if file is not None:
                files[file] = _KnownFile(Entry(hash, mode), stamp)

        def read() -> None:
            for scan in scans:
                scan.known = known.get(scan.key)
                self._read(scan, store)

        if len(scans) == 1 and scans[0].key in known:
            # Every write waits for this look, which takes less than a trip to a thread.
            read()
        elif scans:
            await to_thread.run_sync(read)
        return scans

    def _read(self, scan: _Scan, store: bool) -> None:
        known = scan.known or {}
        stored = {entry.hash for entry, _ in known.values()}
        for file, location, path in self._skill_files(scan.skill) if scan.skill else self._home_files():
            old = known.get(file)
            scan.paths[file] = path
            try:
                status = os.lstat(location)
                stamp = stamp_of(status)
                if old and ((stamp and stamp == old.stamp) or status.st_size > limits.SKILL_BYTES):
                    scan.found[file] = old
                elif status.st_size <= limits.SKILL_BYTES and (read := read_entry(location, path)):
                    scan.found[file] = _KnownFile(read[0], stamp)
                    if store and read[0].hash not in stored:
                        scan.blobs += pack({read[0].hash: read[1]})
            except FileNotFoundError:
                continue
            except (OSError, SkillkeepError):
                # Unreadable is not removed.
                if old:
                    scan.found[file] = old
        scan.relinked = set(filter(os.path.isabs, scan.found.keys() - known.keys()))
        folder, any_new = scan.skill.directory if scan.skill else self._home, bool(scan.relinked)
        for file in known.keys() - scan.found.keys():
            if _is_locked_away(os.path.join(folder, file)):
                scan.found[file] = known[file]
            elif os.path.isabs(file) and (any_new or os.path.lexists(file)):
                scan.relinked.add(file)

    def _skill_files(self, skill: Skill) -> Iterator[tuple[str, str, str]]:
        """Each file's key, where it lies, and the path that history shows."""
        holder = self._catalogue.folders[skill.root].get(skill.folder)
        if holder and holder.key != skill.key:
            return
        if os.path.islink(skill.directory):
            yield FOLDER_LINK, skill.directory, skill.place
        for _, (file, entry) in zip(range(MOST_LISTED), own_files(skill.directory), strict=False):
            yield file, entry.path, skill.path_of(file)
            if entry.is_symlink() and os.path.isfile(entry):
                try:
                    real = real_file(skill, file)
                except SkillkeepError:
                    continue
                if os.path.isabs(real) and is_unicode(real) and not is_within(real, self._catalogue.roots[HOME].real):
                    yield real, real, skill.path_of(file)

    def _home_files(self) -> Iterator[tuple[str, str, str]]:
        texts = (f"{folder}/{file}" for folder in TEXT_FOLDERS for file, _ in own_files(f"{self._home}/{folder}"))
        for path in (PROJECTS_FILE, *texts):
            if not os.path.islink(location := f"{self._home}/{path}"):
                yield path, location, path
            elif os.path.isfile(location) and is_unicode(real := os.path.realpath(location)):
                yield real, real, path


def _moved_folder(old: Skill, new: Skill) -> tuple[str, str]:
    """Returns the outermost folder whose move would take a skill from its old place to its new one, and its target."""
    source, target = old.place.split("/"), new.place.split("/")
    while min(len(source), len(target)) > 1 and source[-1] == target[-1]:
        source, target = source[:-1], target[:-1]
    return "/".join(source), "/".join(target)


def _can_track(skill: Skill, catalogue: Catalogue) -> bool:
    if not skill.in_home or not skill.main:
        return False
    # A relative link loses its way in the archive, which removes nothing.
    astray = skill.root == ARCHIVE and not os.path.exists(f"{skill.directory}/{skill.main}")
    return not (astray and skill.key in catalogue.rows)


def _is_locked_away(path: str) -> bool:
    """Whether permissions on a folder above the path hide it."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


async def _save_files(tx: Transaction, scans: Sequence[_Scan]) -> None:
    await save_blobs(tx, (blob for scan in scans for blob in scan.blobs))
    await tx.executemany("INSERT OR IGNORE INTO tracked VALUES (?)", ((scan.key,) for scan in scans))
    await tx.executemany(
        "DELETE FROM files WHERE skill = ? AND file = ?",
        ((scan.key, file) for scan in scans for file in scan.known or () if file not in scan.found),
    )
    await tx.executemany(
        "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)",
        (
            (scan.key, file, *found.entry, found.stamp)
            for scan in scans
            for file, found in scan.found.items()
            if found != (scan.known or {}).get(file)
        ),
    )

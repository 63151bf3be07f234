"""The library as this machine has it, in the terms of a commit. It also tells a removal from an absence."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from .. import limits
from ..errors import InvalidError, StorageError
from ..exchange.packages import read_files
from ..library.callers.access import why_read_only
from ..library.guidance import approved
from ..library.library import Library
from ..library.memory import decode_memory
from ..store.files import outer_files, read_bytes
from ..store.layout import HOME, MEMORIES, PROJECTS_FILE, memory_project, memory_target
from ..store.records import Skill
from ..store.tables import sync as sync_tables
from ..store.tables.sync import SyncLedger
from ..store.tables.usage import Use
from .repository import Blob, SyncRepository
from .tree import CommitTree, Standing, Version, is_home_file

_MANY = 10
"""When this many skills go at once, and they are most of the library, nobody is believed to have meant it."""


@dataclass(slots=True)
class Local:
    """Read it under the home's lock, unless it is only to be shown."""

    library: Library
    repository: SyncRepository
    skills: dict[str, Skill]
    """By identity, like the next three."""
    vanished: dict[str, Skill]
    changed: set[str]
    purged: dict[str, list[str]]
    twins: list[Skill]
    """Skills that share an identity with another, as when a folder returns after sync has fetched it anew."""
    uses: dict[int, Use]
    aged: set[int]
    """The keys of the skills that the curator has archived since the last sync."""
    removed_files: dict[str, bool]
    cursor: tuple[int, int]
    """The `seq` and the change up to which `changed` is complete. What is recorded later is the next sync's."""

    @classmethod
    async def read(cls, library: Library, repository: SyncRepository, ledger: SyncLedger) -> "Local":
        db, catalogue = library.store.db, library.catalogue
        skills: dict[str, Skill] = {}
        twins: list[Skill] = []
        for skill in catalogue.rows.values():
            if skill.in_home and skills.setdefault(skill.identity, skill) is not skill:
                twins.append(skill)
        return cls(
            library,
            repository,
            skills,
            {skill.identity: skill for skill in await catalogue.vanished() if skill.identity not in skills},
            await sync_tables.changed_skills(db, ledger),
            await sync_tables.purged(db),
            twins,
            await library.store.usage.counts(),
            await sync_tables.archived_by_curator(db, ledger),
            await sync_tables.removed_files(db, ledger),
            await sync_tables.cursor(db),
        )

    def travels(self, skill: Skill) -> bool:
        """False for a folder that never was a skill, and for a link into a read-only root."""
        if skill.link and why_read_only(self.library.catalogue, skill, for_person=True):
            return False
        return bool(skill.main or skill.digest)

    def last_use(self, skill: Skill) -> float:
        return self.uses.get(skill.key, Use()).last_used_at or 0

    def version(self, skill: Skill, shared: Version | None) -> Version:
        """A skill as it lies on the disk. What this machine cannot know of it is taken from the `shared` version."""
        if skill.problem:
            raise InvalidError(skill.problem)
        if not self.travels(skill):
            raise InvalidError("Here it leads into a folder that is only served.")
        before = shared.files if shared else {}
        files = {file: blob for file, blob in before.items() if _is_out_of_reach(skill.path / file)}
        for file, (data, mode) in read_files(skill, outer_files(skill)).items():
            executable = before.get(file, Blob("")).executable if os.name == "nt" else bool(mode & stat.S_IXUSR)
            files[file] = self.repository.add(data, executable)
        return Version(skill.id, self._standing(skill, shared.standing if shared else Standing()), files)

    def absences(self, base: CommitTree, ledger: SyncLedger) -> tuple[set[str], set[str]]:
        """Of the published live skills that are gone from here, gives those that were removed, and those missing."""
        missing = self.vanished.keys() & ledger.missing
        gone = {identity for identity in self.vanished if base.is_live(identity)} - missing
        # These are still to be fetched again.
        gone -= {identity for identity, commit in ledger.behind.items() if not commit}
        if not gone:
            return gone, missing
        kept, root = sum(map(base.is_live, self.skills)), self.library.home / HOME
        is_all = not kept and (len(gone) > 1 or self.skills_inode != ledger.skills_inode)
        if is_all or (len(gone) >= _MANY and len(gone) > kept):
            return set(), missing | gone
        hidden = {identity for identity in gone if _is_out_of_reach(root / self.vanished[identity].folder)}
        return gone - hidden, missing | hidden

    @property
    def skills_inode(self) -> int:
        root = self.library.home / HOME
        return root.stat().st_ino if root.is_dir() else 0

    def home_files(self) -> list[str]:
        home = self.library.home
        found = [
            home / PROJECTS_FILE,
            *approved(home).values(),
            *home.glob(f"{MEMORIES}/*"),
            *home.glob(f"{MEMORIES}/@*/*"),
        ]
        paths = (path.relative_to(home).as_posix() for path in found if os.path.lexists(path))
        return sorted(filter(is_home_file, paths))

    def home_file(self, path: str) -> bytes | None:
        """Memory, guidance or the list of projects. One that is there but cannot be read raises."""
        home, target = self.library.home, memory_target(path)
        try:
            data = read_bytes(str(home / path), limits.SKILL_BYTES, path)
        except OSError as error:
            if _is_out_of_reach(home / path) or not isinstance(error, FileNotFoundError):
                raise StorageError(
                    f"It cannot be read here: {error.strerror}.", "Check its links and permissions."
                ) from error
            return None
        if target:
            decode_memory(data, target, memory_project(path))
        return data

    def has_lost(self, path: str, data: bytes | None) -> bool:
        """Whether a file vanished, rather than being removed by a change. Its entries then do not count as removed."""
        return self.removed_files.get(path, data is None)

    def _standing(self, skill: Skill, shared: Standing) -> Standing:
        absorber = self.library.catalogue.rows.get(skill.absorbed_into or 0)
        is_as_shared = skill.state == shared.state
        is_aged = skill.state == "stale" or (skill.state == "archived" and skill.key in self.aged and not absorber)
        unused_since = shared.unused_since if is_as_shared else self.last_use(skill) if is_aged else None
        return Standing.model_construct(
            origin=skill.origin,
            state=skill.state,
            pin=skill.pin,
            since=skill.since,
            imported_at=skill.imported_at,
            source=skill.source,
            disabled=tuple(skill.disabled.splitlines()),
            former_ids=tuple(skill.former_ids.splitlines()),
            put_away=bool(skill.put_away),
            absorbed_into=absorber.identity if absorber else shared.absorbed_into if is_as_shared else None,
            unused_since=unused_since,
        )


def _is_out_of_reach(path: Path) -> bool:
    """Whether a broken link or a lack of permission hides a path, so that nobody can say that it was removed."""
    for each in (path, *path.parents):
        try:
            each.stat()
        except (FileNotFoundError, NotADirectoryError):
            if os.path.islink(each):
                return True
        except OSError:
            return True
        else:
            return each == path and not os.access(path.parent, os.R_OK)
    return False

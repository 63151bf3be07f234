"""Working out, in memory, what this machine should hold once the remote's news is merged in."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from ..changes.operations import FileOperation
from ..errors import Action, InvalidError, SkillkeepError
from ..exchange.git.runner import GitError
from ..exchange.reading.members import MOST_BYTES, MOST_FILES
from ..library.memory import decode_memory
from ..library.projects.registry import parse_projects
from ..skills.document import read_skill
from ..skills.names import leaf_of
from ..store.layout import HOME, PROJECTS_FILE, memory_project, memory_target, project_in
from ..store.records import Skill
from ..store.tables.sync import SyncLedger
from ..store.tables.usage import Use
from ..text.encoding import decode
from ..text.phrases import counted, some
from .conflicts import Conflict
from .local import Local
from .merging.markers import refuse_markers
from .merging.memory import merge_memory
from .merging.projects import MergedProjects, merge_projects
from .merging.skills import merge_skill, merge_text, woken
from .repository import Blob
from .tree import PURGED, CommitTree, Tombstone, Version, is_home_file


@dataclass(slots=True)
class Arrival:
    """A skill that is to change here. `key` and `has` are those of its row and its folder, if it has any."""

    identity: str
    wanted: Version
    key: int = 0
    has: Version | None = None
    conflicts: list[Conflict] = field(default_factory=list[Conflict])


class RemoteChanges:
    """Call `merge`, and then read the attributes. A skill or a file that cannot be taken in never stops the rest."""

    def __init__(
        self, local: Local, base: CommitTree, remote: CommitTree, ledger: SyncLedger, uses: Mapping[str, Use]
    ) -> None:
        self.arrivals: list[Arrival] = []
        self.to_publish: set[str] = set()
        """The skills that the merge left unlike the remote's, though nothing here may have changed."""
        self.files: dict[str, tuple[bytes | None, bytes | None]] = {}
        """Memory, guidance and projects.toml: what each holds, and what it should."""
        self.conflicts: list[Conflict] = []
        """Those of `files`."""
        self.behind: dict[str, str] = {}
        """What could not be taken in, as the ledger notes it. `left_out` says why, for a person."""
        self.left_out: list[str] = []
        self.warnings: list[str] = []
        self.removed, self.missing = local.absences(base, ledger)
        self._local, self._base, self._remote, self._ledger, self._uses = local, base, remote, ledger, uses
        self._repository, self._projects = local.repository, MergedProjects()
        self._trees = {base.commit: base}
        self._size = self._count = 0

    def merge(self, *, has_forgotten: bool, fetch_missing: bool) -> None:
        """`has_forgotten` says that the database was lost, and with it each skill's origin.

        With `fetch_missing`, the skills that seem to be on a missing disk are fetched again.
        """
        local, remote = self._local, self._remote
        if fetch_missing:
            self._ledger.behind |= dict.fromkeys(self.missing, "")
            self.missing = set[str]()
        self._merge_home_files()
        same_as_theirs = {theirs: local.skills[ours] for ours, theirs in self._adopted.items()}
        rows = local.skills | same_as_theirs
        concerned = remote.skills_unlike(self._base) | self.removed | (remote.purged - self._base.purged)
        concerned |= same_as_theirs.keys() | {name for name in self._ledger.behind if not is_home_file(name)}
        # A use on another machine may take back the ageing of these.
        concerned |= {id for id in local.changed & remote.skills if id in rows and rows[id].state != "active"}
        if self._projects.ours.names:
            # A project is renamed here, which may change any skill's id or off switches.
            concerned |= remote.skills | local.skills.keys()
        for identity in sorted(concerned - local.purged.keys() - self.missing - self._adopted.keys()):
            skill = rows.get(identity)
            try:
                self._merge_skill(identity, skill, has_forgotten)
            except SkillkeepError as error:
                name = skill.id if skill else remote.id_of(identity) if identity in remote.places else identity
                self.leave_out(identity, name, error)
        for twin in local.twins:
            with suppress(SkillkeepError):
                version = local.version(twin, None)
                self.arrivals.append(Arrival(secrets.token_hex(8), version, twin.key, version))
        self._note_missing()

    def leave_out(self, name: str, shown: str, error: SkillkeepError) -> None:
        self.behind[name] = self._ledger.behind.get(name, self._base.commit)
        self.left_out.append(f"{shown} was not taken in. {error}")

    def _base_of(self, name: str) -> CommitTree:
        """The commit to merge a skill or a file against: an older one if it could not be taken in since."""
        commit = self._ledger.behind.get(name, self._base.commit)
        if commit not in self._trees:
            try:
                self._trees[commit] = CommitTree(self._repository, commit)
            except GitError:
                self._trees[commit] = CommitTree(self._repository)
        return self._trees[commit]

    @cached_property
    def _ever_held(self) -> set[str]:
        return self._repository.ever_held(self._remote.commit) if self._remote.commit else set()

    def _was_published(self, blob: Blob) -> bool:
        return blob.hash in self._ever_held

    def _merge_skill(self, identity: str, skill: Skill | None, has_forgotten: bool) -> None:
        local, names = self._local, self._projects
        old, theirs = None, self._remote.version(identity)
        with suppress(InvalidError):
            old = self._base_of(identity).version(identity)
        if theirs and theirs != old:
            self._check(identity, theirs, old)
        old, theirs = old and names.base.version(old), theirs and names.theirs.version(theirs)
        if skill is None:
            if theirs and self._is_wanted(identity, old, theirs):
                self._arrive(Arrival(identity, theirs))
            return
        has = local.version(skill, old or theirs)
        ours, collisions = names.ours.version(has), dict[str, bytes]()
        if identity in self._remote.purged:
            wanted = ours if ours.standing.pin else ours.removed()
        elif theirs := theirs or (old and old.removed()):
            if has_forgotten and not old and ours.standing.origin == "user":
                ours = ours.having(origin=theirs.standing.origin, source=theirs.standing.source)
            wanted, collisions = merge_skill(self._repository, old, ours, theirs, self._was_published)
            if ours.standing.state != theirs.standing.state:
                wanted = woken(wanted, max(local.last_use(skill), self._uses.get(identity, Use()).last_used_at or 0))
        else:
            wanted = ours
        if wanted != theirs:
            self.to_publish.add(identity)
        if wanted != has or identity != skill.identity or collisions:
            conflicts = [self._conflict(identity, file, data) for file, data in collisions.items()]
            self._arrive(Arrival(identity, wanted, skill.key, has, conflicts))

    def _is_wanted(self, identity: str, old: Version | None, theirs: Version) -> bool:
        """Whether to fetch a skill that is not here. One that was removed here returns only with news, or a pin."""
        if identity not in self._local.vanished or old is None or old.files != theirs.files:
            return True
        if theirs.standing.pin and not theirs.is_archived:
            self.warnings.append(f"{theirs.id} is pinned, so it is back. To retire it, {Action('unpin')} it first.")
            return True
        return old.is_archived and not theirs.is_archived

    def _check(self, identity: str, theirs: Version, old: Version | None) -> None:
        if not old or old.files.get(theirs.main) != theirs.files[theirs.main]:
            read_skill(self._repository.read(theirs.files[theirs.main]), leaf_of(theirs.id))
        for file, blob in theirs.files.items():
            refuse_markers(self._repository, file, blob, old.files.get(file) if old else None, "in the remote")
        if unfit := self._remote.unfit_files(identity):
            named = some([ascii(file[:100]) for file in unfit], 5)
            self.warnings.append(f"{theirs.id}: left out {named} (links, hidden files, or names that lead outside it).")

    def _arrive(self, arrival: Arrival) -> None:
        if not arrival.wanted.is_archived and self._is_disk_away:
            raise InvalidError(f"{HOME}/ has none of its skills, so its disk may be missing.")
        if self._size > MOST_BYTES or self._count > MOST_FILES:
            raise InvalidError("It is past the limit of what one sync takes in.", "The next goes on from there.")
        known = arrival.has.files if arrival.has else {}
        new = [blob for file, blob in arrival.wanted.files.items() if known.get(file) != blob]
        self._size += sum(self._remote.sizes.get(blob.hash, 0) for blob in new)
        self._count += len(new)
        self.arrivals.append(arrival)

    @cached_property
    def _is_disk_away(self) -> bool:
        """What is written to an empty mount point is hidden once the disk is back."""
        if os.path.lexists(self._local.library.home / HOME) and not self._local.skills_inode:
            return True
        return bool(self.missing) and not any(map(self._base.is_live, self._local.skills))

    def _note_missing(self) -> None:
        self.behind |= {identity: self._ledger.behind.get(identity, self._base.commit) for identity in self.missing}
        if ids := sorted(self._local.vanished[identity].id for identity in self.missing):
            self.left_out.append(
                f"{counted(len(ids), 'skill is', 'skills are')} missing here, as when a disk is not mounted, "
                f"and so not removed elsewhere: {some(ids, 5)}. "
                f"To get them back, run {Action('sync init', 'GIT_URL')}."
            )

    @cached_property
    def _adopted(self) -> dict[str, str]:
        """Maps the identity of each unpublished skill that the remote has under another identity to that one."""
        local, remote, names = self._local, self._remote, self._projects
        unknown = remote.skills - local.skills.keys() - local.vanished.keys() - local.purged.keys()
        if not unknown and self._base.commit:
            return {}
        own = [s for id, s in local.skills.items() if id not in remote.places and id not in self._base.places]
        own = [skill for skill in own if skill.identity not in remote.purged and local.travels(skill)]
        live = {names.theirs.id(remote.id_of(identity)): identity for identity in unknown if remote.is_live(identity)}
        found = {s.identity: live[id] for s in own if s.state != "archived" and (id := names.ours.id(s.id)) in live}
        if not self._base.commit and (rest := [skill for skill in own if skill.identity not in found]):
            found |= self._copies(rest, unknown - {*found.values()})
        return found

    def _copies(self, skills: list[Skill], unknown: set[str]) -> dict[str, str]:
        """Finds the copies of skills that were moved, archived or purged since this machine last knew of them."""
        remote, found = self._remote, dict[str, str]()
        by_digest: dict[str, str] = {}
        by_id: dict[str, dict[str, Version]] = {}
        for identity in sorted(unknown | remote.purged):
            with suppress(SkillkeepError):
                tombstone = remote.record(f"{PURGED}{identity}.json", Tombstone) or Tombstone()
                by_digest |= dict.fromkeys(tombstone.digests, identity)
                if version := remote.version(identity):
                    for id in (version.id, *version.standing.former_ids):
                        by_id.setdefault(id, {})[identity] = version
        for skill in skills:
            with suppress(SkillkeepError):
                rivals = {id: each for id, each in by_id.get(skill.id, {}).items() if id not in found.values()}
                if rivals and self._was_published(main := (ours := self._local.version(skill, None)).files[ours.main]):
                    found[skill.identity] = max(rivals, key=lambda id: main in rivals[id].files.values())
                elif (purged := by_digest.get(skill.digest)) and purged not in found.values():
                    found[skill.identity] = purged
        return found

    def _merge_home_files(self) -> None:
        local, remote = self._local, self._remote
        try:
            ours = local.home_file(PROJECTS_FILE)
            old = None if local.has_lost(PROJECTS_FILE, ours) else self._base_of(PROJECTS_FILE).read(PROJECTS_FILE)
            self._projects = merge_projects(
                old, ours, remote.read(PROJECTS_FILE), lambda name: name in self._used_projects
            )
            self.files[PROJECTS_FILE] = ours, self._projects.data
        except SkillkeepError as error:
            self.leave_out(PROJECTS_FILE, PROJECTS_FILE, error)
        names, listed = self._projects, local.home_files()
        old_paths = {names.base.path(path): path for path in self._base.home_files()}
        our_paths = {names.ours.path(path): path for path in listed}
        their_paths = {names.theirs.path(path): path for path in remote.home_files()}
        wanted: dict[str, bytes | None] = {}
        for path in sorted({*old_paths, *our_paths, *their_paths} - {PROJECTS_FILE}):
            try:
                here = our_paths.get(path, path)
                ours = local.home_file(here) if names.ours.path(here) == path else None
                theirs = remote.read(their_paths[path]) if path in their_paths else None
                old = None
                with suppress(InvalidError):
                    old = None if local.has_lost(here, ours) else self._base_of(path).read(old_paths.get(path, ""))
                wanted[path] = self._merged_file(path, old, ours, theirs)
                # When its project is renamed, the file leaves its old path, unless another arrives there.
                wanted.setdefault(here, None)
            except SkillkeepError as error:
                self.leave_out(path, path, error)
        self.files |= {path: (local.home_file(path), data) for path, data in wanted.items() if path not in self.behind}
        self.files = {path: pair for path, pair in self.files.items() if pair[0] != pair[1]}

    def _merged_file(self, path: str, old: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
        if theirs in (old, ours):
            return ours
        if target := memory_target(path):
            decode_memory(theirs or b"", target, memory_project(path))
        # With no shared commit, a text that the remote once had is an older one.
        may_be_older = not self._base.commit and theirs is not None
        if ours == old or (may_be_older and ours and self._was_published(self._repository.add(ours))):
            return theirs
        if target:
            data, rivals = merge_memory(target, old or b"", ours or b"", theirs or b"")
            projects = parse_projects(self._projects.data or b"")
            key = next((project.key for project in projects if project.name == memory_project(path)), None)
            after = self._base.commit
            self.conflicts += [Conflict(path=path, content=b, replaces=a, project=key, after=after) for a, b in rivals]
            return data
        if ours is None or theirs is None:
            return ours or theirs
        data, other = merge_text(old, ours, theirs)
        if other is not None:
            self.conflicts.append(self._conflict("", path, decode(other).text.encode(errors="replace")))
        return data

    @cached_property
    def _used_projects(self) -> set[str | None]:
        local, remote = self._local, self._remote
        ids = [*(skill.id for skill in local.skills.values()), *map(remote.id_of, remote.skills)]
        return {*map(project_in, ids), *map(memory_project, [*local.home_files(), *remote.home_files()])}

    def _conflict(self, identity: str, path: str, data: bytes) -> Conflict:
        text = FileOperation.of("", path, data)
        return Conflict(
            skill=identity, path=path, content=text.content or "", in_base64=text.in_base64, after=self._base.commit
        )

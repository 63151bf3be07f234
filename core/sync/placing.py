"""Putting what was merged into drafts. Nearly always one draft takes it all.

A folder cannot be left by one skill and taken by another in the same change, so then the newcomer waits for a second.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..changes.edits.project_edits import check_project_list
from ..changes.tidying.move import refuse_relative_link
from ..errors import ConflictError, SkillkeepError
from ..skills.names import leaf_of
from ..store.files import own_files
from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE, HOME, PROJECTS_FILE
from ..store.records import Skill
from .conflicts import Conflict
from .incoming import Arrival, RemoteChanges
from .merging.skills import under_id
from .repository import SyncRepository
from .tree import Version


class _EditedMeanwhile(SkillkeepError):
    def __init__(self) -> None:
        super().__init__("It was edited here just now.", "The next sync takes it in.")


class Placer:
    """Call `fill` with a new draft, and commit that, until `is_done`."""

    def __init__(self, repository: SyncRepository, incoming: RemoteChanges) -> None:
        self.placed: list[Arrival] = []
        self.written: list[str] = []
        self._repository, self._incoming = repository, incoming
        # Outer skills come before those inside them.
        self._waiting = sorted(incoming.arrivals, key=lambda arrival: arrival.wanted.id.split("/"))
        self._files = dict(incoming.files)

    @property
    def is_done(self) -> bool:
        return not (self._waiting or self._files)

    def fill(self, draft: Draft) -> list[Conflict]:
        """Gives the conflicts of the skills that it has placed."""
        leaving = _Folders([each.has.id for each in self._waiting if each.has and _leaves_its_folder(each)])
        ready = [each for each in self._waiting if not (_needs_a_folder(each) and leaving.overlaps(each.wanted.id))]
        if not ready and self._waiting:
            self._step_aside(draft, next(filter(_leaves_its_folder, self._waiting)))
        done = {arrival.identity for arrival in ready if self._attempt(draft, arrival)}
        self._waiting = [arrival for arrival in self._waiting if arrival.identity not in done]
        self._link_merged_skills(draft)
        self._write_home_files(draft)
        return [conflict for each in self.placed if each.identity in done for conflict in each.conflicts]

    def _attempt(self, draft: Draft, arrival: Arrival) -> bool:
        """Gives whether nothing is left to do for this skill."""
        try:
            with draft.attempt():
                if not self._place(draft, arrival):
                    return False
            self.placed.append(arrival)
        except SkillkeepError as error:
            self._incoming.leave_out(arrival.identity, arrival.wanted.id, error)
        return True

    def _place(self, draft: Draft, arrival: Arrival) -> bool:
        """Gives False when this draft can only clear the way, and the skill needs the next one too."""
        skill = draft.catalogue.rows.get(arrival.key)
        if arrival.has and skill is None:
            raise _EditedMeanwhile
        if skill and arrival.has and (in_the_way := _files_in_the_way(arrival.has, arrival.wanted)):
            cleared = replace(arrival.has, files={f: b for f, b in arrival.has.files.items() if f not in in_the_way})
            self._write_files(draft, skill, arrival.has, cleared)
            arrival.has = cleared
            return False
        try:
            skill = _put_at(draft, skill, arrival.wanted.id, arrival.wanted.is_archived)
        except ConflictError:
            skill, taken = _put_beside(draft, skill, arrival.wanted.id), arrival.wanted.id
            arrival.wanted = under_id(self._repository, arrival.wanted, skill.id)
            self._incoming.warnings.append(f"Two machines have each put something at {taken}. One is now {skill.id}.")
        standing = arrival.wanted.standing
        draft.update(
            skill,
            **standing.model_dump(include={"origin", "state", "pin", "imported_at", "source", "put_away"}),
            since=standing.since or draft.now,
            disabled="\n".join(sorted(standing.disabled)),
            former_ids="\n".join(standing.former_ids),
            absorbed_into=skill.absorbed_into if standing.absorbed_into else None,
            identity=arrival.identity,
        )
        self._write_files(draft, skill, arrival.has, arrival.wanted)
        return True

    def _write_files(self, draft: Draft, skill: Skill, has: Version | None, wanted: Version) -> None:
        known = has.files if has else {}
        for file in {**known, **wanted.files}:
            if (old := known.get(file)) == (new := wanted.files.get(file)):
                continue
            before, data = (blob and self._repository.read(blob) for blob in (old, new))
            if draft.read(skill, file) not in (before, data):
                raise _EditedMeanwhile
            if new is None or data is None:
                draft.remove(skill, file)
            else:
                mode = None if old and old.executable == new.executable else 0o755 if new.executable else 0o644
                draft.write(skill, file, data, mode)

    def _step_aside(self, draft: Draft, arrival: Arrival) -> None:
        """Ends a ring of skills that each wait for the next one's folder."""
        if arrival.has and (skill := draft.catalogue.rows.get(arrival.key)):
            arrival.has = replace(arrival.has, id=_put_beside(draft, skill, f"{leaf_of(skill.id)}-moving").id)
        else:
            self._waiting.remove(arrival)
            self._incoming.leave_out(arrival.identity, arrival.wanted.id, _EditedMeanwhile())

    def _link_merged_skills(self, draft: Draft) -> None:
        """Points each skill that was merged away to the one that absorbed it, which may only now have arrived."""
        merged = [(each.identity, into) for each in self.placed if (into := each.wanted.standing.absorbed_into)]
        skills = {skill.identity: skill for skill in (draft.catalogue.rows | draft.after).values()} if merged else {}
        for identity, into in merged:
            if identity in skills and into in skills and identity != into:
                draft.update(skills[identity], absorbed_into=skills[into].key)

    def _write_home_files(self, draft: Draft) -> None:
        # The list of projects last: whether it may drop a name depends on all the rest.
        for path in sorted(self._files, key=lambda path: path == PROJECTS_FILE):
            old, new = self._files[path]
            try:
                with draft.attempt():
                    if draft.read(None, path) != old:
                        raise _EditedMeanwhile
                    if new is None:
                        draft.remove(None, path)
                    else:
                        draft.write(None, path, new)
                    if path == PROJECTS_FILE:
                        check_project_list(draft, old, new)
                self.written.append(path)
            except SkillkeepError as error:
                if path == PROJECTS_FILE and self._waiting:
                    continue
                self._incoming.leave_out(path, path, error)
            del self._files[path]


class _Folders:
    def __init__(self, ids: Collection[str]) -> None:
        self._ids = {id.casefold() for id in ids}
        self._above = {above for id in self._ids for above in _with_folders_above(id)}

    def overlaps(self, id: str) -> bool:
        """Whether an id is one of these, holds one, or lies in one."""
        return id.casefold() in self._above or not self._ids.isdisjoint(_with_folders_above(id.casefold()))


def _with_folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def _live_id(version: Version | None) -> str | None:
    return version.id if version and not version.is_archived else None


def _leaves_its_folder(arrival: Arrival) -> bool:
    return _live_id(arrival.has) not in (None, _live_id(arrival.wanted))


def _needs_a_folder(arrival: Arrival) -> bool:
    return _live_id(arrival.wanted) not in (None, _live_id(arrival.has))


def _files_in_the_way(has: Version, wanted: Version) -> set[str]:
    """The files that must go first, because a folder takes the place of one, or a file that of their folder."""
    new = _Folders(wanted.files.keys() - has.files.keys())
    return {file for file in has.files.keys() - wanted.files.keys() if file != has.main and new.overlaps(file)}


def _put_at(draft: Draft, skill: Skill | None, id: str, archived: bool = False) -> Skill:
    root = ARCHIVE if archived else HOME
    if skill and (skill.root, skill.id) == (root, id):
        return skill
    # A folder that holds only other skills, or nothing, is no obstacle.
    folder = draft.home / HOME / id
    into_free = os.path.islink(folder) or not folder.is_dir() or any(own_files(str(folder)))
    if skill is None:
        return draft.add_skill(id, archived=archived, into_free=into_free)
    if root == skill.root == HOME:
        refuse_relative_link(skill, id)
    return draft.move(skill, root, id, into_free=into_free)


def _put_beside(draft: Draft, skill: Skill | None, id: str) -> Skill:
    """Gives a skill a free id that is like the one which it cannot have."""
    is_blocked_above = any((draft.home / HOME / above).is_file() for above in _with_folders_above(id)[:-1])
    *first, last = (f"{leaf_of(id) if is_blocked_above else id}-{number}" for number in range(2, 100))
    for free in first:
        with suppress(ConflictError), draft.attempt():
            return _put_at(draft, skill, free)
    return _put_at(draft, skill, last)

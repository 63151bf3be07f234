"""What one installed skill becomes when its repository's new version is merged with the edits made here."""

import stat
from dataclasses import dataclass, field

from ...changes.operations import FileOperation, Operation, SourceOperation
from ...changes.three_way import merge
from ...errors import ConflictError
from ...skills.abilities import Abilities, abilities_of
from ...store.files import is_skipped
from ...store.journal.draft import Draft
from ...store.records import Skill
from ..packages import Package
from .install_source import InstallSource, file_hash


@dataclass(slots=True)
class NewVersion:
    skill: Skill
    old: InstallSource
    new: InstallSource
    package: Package
    bases: dict[str, bytes] = field(default_factory=dict[str, bytes])
    """Files as they were installed, where a merge needs that."""

    def plan(self, draft: Draft) -> "UpdatePlan | None":
        """Gives None if the skill is up to date."""
        skill, old, new = self.skill, self.old, self.new
        row = draft.catalogue.rows.get(skill.key)
        if row is None or (row.source, row.place) != (skill.source, skill.place):
            raise ConflictError("It changed while the repository was fetched.", "Try again.")
        names = [name for name in {**old.files, **new.files} if not is_skipped(name)]
        changed = [name for name in names if old.files.get(name) != new.files.get(name)]
        new_modes = (set(old.executable) ^ set(new.executable)) & set(new.files)
        if not (changed or new_modes) and (old.ref, old.path) == (new.ref, new.path):
            return None
        local = {name: data for name in names if (data := draft.read(skill, name)) is not None}
        plan = UpdatePlan(self)
        for name in changed:
            plan.files[name] = self._merged(name, local.get(name), plan)
        plan.files |= {name: local[name] for name in new_modes if name in local and name not in changed}
        # A mode that was set here is a local edit too.
        plan.with_mode = new_modes | (new.files.keys() - local.keys())
        after = {name: data for name, data in (local | plan.files).items() if data is not None}
        plan.abilities = abilities_of(after).added_to(abilities_of(local))
        return plan

    def _merged(self, name: str, ours: bytes | None, plan: "UpdatePlan") -> bytes | None:
        theirs = self.package.contents.get(name)
        if (None if ours is None else file_hash(ours)) in (self.old.files.get(name), self.new.files.get(name)):
            return theirs
        if (base := self.bases.get(name)) is None or ours is None or theirs is None:
            plan.clashes.append(name)
            return theirs
        if (merged := merge(base, ours, theirs)) is not None:
            plan.merged.append(name)
            return merged
        plan.clashes.append(name)
        return merge(base, ours, theirs, theirs_win=True) or theirs


@dataclass(slots=True)
class UpdatePlan:
    version: NewVersion
    files: dict[str, bytes | None] = field(default_factory=dict[str, bytes | None])
    """The new content of each file that changes. None removes it."""
    with_mode: set[str] = field(default_factory=set[str])
    """The files that get the repository's mode."""
    merged: list[str] = field(default_factory=list[str])
    clashes: list[str] = field(default_factory=list[str])
    """The files in which the repository's lines would replace an edit."""
    abilities: Abilities = field(default_factory=lambda: Abilities({}))
    """What it adds to what the skill can do."""

    def write(self, draft: Draft) -> None:
        skill = self.version.skill
        for name, data in self._removals_first():
            if data is None:
                draft.remove(skill, name)
            else:
                draft.write(skill, name, data, self._mode(name))
        draft.update(skill, source=self.version.new.model_dump_json())

    @property
    def operations(self) -> list[Operation]:
        """The same as `write` does, for a dream."""
        id, operations = self.version.skill.id, list[Operation]()
        for name, data in self._removals_first():
            mode = self._mode(name)
            operations.append(FileOperation.of(id, name, data, None if mode is None else bool(mode & stat.S_IXUSR)))
        return [*operations, SourceOperation(name=id, install_source=self.version.new.model_dump_json())]

    def _mode(self, name: str) -> int | None:
        return self.version.package.files[name].mode if name in self.with_mode else None

    def _removals_first(self) -> list[tuple[str, bytes | None]]:
        return sorted(self.files.items(), key=lambda item: item[1] is not None)

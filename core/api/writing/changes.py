"""Writing skills and memory, and reading or undoing the history of that."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ... import limits
from ...changes.authors_words import memory_said
from ...changes.operations import Operation, UndoOperation
from ...changes.permissions import NeedsApproval
from ...changes.undo import JOIN_TAG, SYNC_AUTHOR
from ...changes.writer import previewing, write
from ...dreams.records import Staged
from ...errors import Action, InvalidError, NotFoundError, RefusedError, SkillkeepError
from ...library.callers.access import require_person, require_readable, require_writer
from ...library.callers.agent_paths import agent_path
from ...library.resolve import recall
from ...library.view import OpenFile, check_revision, read_file, revision
from ...search.alike.twins import near_twins
from ...store.files import is_main, is_within, read_bytes, skips_file
from ...store.layout import HOME
from ...store.records import NO_SKILL, Change, Skill
from ...store.sync_link import link_path
from ...text.credentials import mask
from ...text.encoding import decode, is_binary
from ...text.periods import start_of
from ..base import SessionPart

_MOST_ROWS = 2**62
"""SQLite refuses a LIMIT that does not fit in 64 bits."""


@dataclass(frozen=True, slots=True)
class Written:
    """What came of a write: a change, a staged dream, or neither when everything was already so."""

    notes: list[str] = field(default_factory=list[str])
    warnings: list[str] = field(default_factory=list[str])
    change: Change | None = None
    staged: Staged | None = None
    needs_person: list[str] = field(default_factory=list[str])
    """Why it was staged, or would be."""


@dataclass(frozen=True, slots=True)
class ChangedSkill:
    skill: Skill
    revision: str = ""
    """Empty for a skill that the change archived."""
    twins: Sequence[Skill] = ()
    """For a new skill, those that it may repeat."""
    is_new: bool = False


@dataclass(frozen=True, slots=True)
class Log:
    skill: Skill | None
    changes: list[Change]


class Changes(SessionPart):
    async def write(self, operations: Sequence[Operation], reason: str = "") -> Written:
        """Commits the operations as one change where the actor may, and else stages them for a person."""
        require_writer(self.actor)
        try:
            outcome = await write(self._library, self.actor, operations, reason)
        except NeedsApproval as needed:
            from ...dreams.staged_writes import stage_write

            staged = await stage_write(self._library, self.actor, operations, reason)
            why = needed.reasons
        except (InvalidError, NotFoundError) as failure:
            if self.actor.kind == "person":
                raise
            from ...dreams.staged_writes import stage_sequel

            staged = await stage_sequel(self._library, self.actor, operations, reason, failure)
            why = ["it builds on your earlier write that waits there"]
        else:
            return Written(outcome.notes, outcome.warnings, outcome.change)
        return Written(staged.notes, staged.proposals[0].warnings, staged=staged, needs_person=why)

    def read_named(self, path: str) -> str:
        """The text of a file that an agent wants to save into a skill. It must lie in a folder that agents may name."""
        require_writer(self.actor)
        real, catalogue = str(agent_path(self._library, path, self.cwd)), self._library.catalogue
        if catalogue.holding(real) or is_within(real, os.path.realpath(self.home)):
            raise RefusedError(f"{path} is a file of the library.", "To copy a skill's file, use copy_from.")
        if skips_file(os.path.basename(real)):
            raise RefusedError(f"{path} is a kind of file that no skill holds, such as .env.")
        try:
            data = read_bytes(real, limits.SKILL_BYTES, path)
        except OSError as error:
            raise NotFoundError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
        if is_binary(data) or (decoded := decode(data)).is_doubtful:
            raise InvalidError(f"{path} is not text in a clear encoding.", "Ask the user to copy it into the skill.")
        return decoded.text

    async def dry_run(self, operation: Operation) -> Written:
        require_writer(self.actor)
        async with previewing(self._library, self.actor) as writer:
            await writer.perform(operation)
            await writer.weigh_queries()
            return Written(writer.notes, writer.warnings, needs_person=writer.needs_approval)

    async def changed_skills(self, change: Change) -> list[ChangedSkill]:
        """The skills that a change edited or archived, as they are now."""
        found: list[ChangedSkill] = []
        for transition in change.transitions[: limits.OPERATIONS]:
            skill = self._library.catalogue.rows.get(transition.skill)
            edits = [edit for edit in change.edits if edit.skill == transition.skill]
            if skill and skill.state == "archived":
                found.append(ChangedSkill(skill))
            elif skill and (edits or "folder" in transition.fields):
                is_new = any(is_main(edit.file) and not edit.old for edit in edits)
                found.append(ChangedSkill(skill, revision(skill), await self._twins(skill) if is_new else (), is_new))
        return found

    async def log(
        self, name: str | None = None, limit: int = -1, since: str | None = None, author: str | None = None
    ) -> Log:
        """The changes of one skill, or all, newest first. To a person, `memory` names memory and guidance.

        `since` is a period such as `7d`, or a date. `author` is a name, or a kind such as `agent`.
        """
        start = None if since is None else start_of(since, self._library.clock())
        history, limit = self._library.store.history, min(max(limit, -1), _MOST_ROWS)
        try:
            skill = await self._recall(name)
        except NotFoundError:
            if name != "memory" or self.actor.kind != "person":
                raise
            return Log(None, await history.log(NO_SKILL, limit, start, author))
        return Log(skill, await history.log(skill and skill.key, limit, start, author))

    async def memory_said(self, change: Change) -> list[str]:
        """The memory entries that a change wrote or, if it wrote none, those that it removed."""
        require_person(self.actor)
        return await memory_said(self._library.store.history, change)

    async def diff(self, number: int, name: str | None = None) -> tuple[Change, str]:
        """A change with its diff: all of that, or what it did to the named skill."""
        skill = await self._recall(name) if name else None
        change = await self._change(number, skill)
        if skill is None:
            for edit in change.edits:
                require_readable(self.actor, edit.path)
        diff = await self._library.store.history.diff(change, skill and skill.key)
        # A credential that a person took out of a skill is still in its history.
        return change, diff if self.actor.kind == "person" else mask(diff)

    async def to_undo(self, number: int | None, name: str | None = None, revision: str | None = None) -> Change:
        """The change that an undo means: the numbered one, else the named skill's last, else the last of all."""
        skill = await self._recall(name)
        if number is not None:
            change = await self._change(number, skill)
        elif latest := await self._library.store.history.log(skill and skill.key, 1):
            change = latest[0]
        else:
            raise NotFoundError(
                f"{skill.id} has no recorded change to undo." if skill else "There is no change to undo."
            )
        if skill:
            check_revision(skill, revision)
        return change

    async def undo_warning(self, change: Change) -> str:
        """What undoing a change does besides taking it back in this home. Empty unless sync made the change."""
        is_joined = link_path(self.home).exists()
        if await self._is_join(change):
            stops = f"Change {change.id} came with joining a remote, so undoing it stops sync on this machine."
            return f"{stops} The other machines keep everything." if is_joined else ""
        if (change.kind, change.author) != ("person", SYNC_AUTHOR):
            return ""
        when = "at the next sync" if is_joined else "if this one syncs again"
        return f"Change {change.id} came by sync, so undoing it reaches every machine {when}."

    async def undo(self, change: Change, reason: str = "") -> Written:
        operation, warning = UndoOperation(change=change.id), await self.undo_warning(change)
        if not warning:
            return await self.write([operation], reason)
        if await self._is_join(change):
            written = await self._undo_join(operation, warning, reason)
        else:
            # An agent's undo may be staged, and whoever approves it reads the reason.
            why = reason if self.actor.kind == "person" else f"{warning} {reason}"
            written = await self.write([operation], why)
        return replace(written, warnings=[warning, *written.warnings])

    async def adoptable(self, category: str | None = None) -> list[str]:
        """The ids of the person's own skills in the home, or in one category of it."""
        prefix = category.strip("/") + "/" if category else ""
        skills = await self._library.skills(hidden=True)
        inside = [skill for skill in skills if skill.root == HOME and skill.id.startswith(prefix)]
        if prefix and not inside:
            raise NotFoundError(f"The home has no category {category!r}.", "{} shows the ids.", Action("list"))
        return [skill.id for skill in inside if skill.origin == "user"]

    async def purgeable(self, names: Sequence[str]) -> list[Skill]:
        """What a purge of these names would erase. Ask the person before `purge`."""
        from ...purge.skills import find_purgeable

        return await find_purgeable(self._library, names)

    async def purge(self, skills: Sequence[Skill]) -> list[str]:
        """Erases skills for good, and gives warnings of what is left."""
        from ...purge.skills import purge

        require_person(self.actor)
        return await purge(self._library, skills)

    async def _is_join(self, change: Change) -> bool:
        return change.id in await self._library.store.history.tagged(JOIN_TAG)

    async def _undo_join(self, operation: UndoOperation, warning: str, reason: str) -> Written:
        from ...sync.joining import remove_link
        from ...sync.run import only_sync

        if self.actor.kind != "person":
            raise RefusedError(f"{warning} Only the library's owner can do that.", "Edit the skill instead.")
        async with only_sync(self._library):
            written = await self.write([operation], reason)
            await remove_link(self._library)
        left = f"This home no longer syncs. To join again, run {Action('sync init', 'GIT_URL')}."
        return replace(written, notes=[*written.notes, left])

    async def _recall(self, name: str | None) -> Skill | None:
        """Finds a skill, even one that is gone, and first records the edits that were made by hand."""
        store = self._library.store
        if self.actor.kind == "person":
            await store.track()
        if name is None:
            return None
        skill = await recall(store, name, self._audience)
        await store.notice_edits([skill])
        return skill

    async def _change(self, number: int, skill: Skill | None) -> Change:
        change = await self._library.store.history.get(number)
        if skill and all(transition.skill != skill.key for transition in change.transitions):
            raise InvalidError(
                f"Change {number} is not a change to {skill.id}.", "{} lists those that are.", Action("log", skill.id)
            )
        return change

    async def _twins(self, skill: Skill) -> list[Skill]:
        # The write stands, so a failed search must not make it look failed.
        with suppress(SkillkeepError):
            body = OpenFile(skill, skill, skill.main, read_file(skill, skill.main), local=False).body
            return await near_twins(self._library, self._audience, skill.name, skill.description, body)
        return []

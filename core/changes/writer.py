"""The one write path: resolve, check permission, build, validate, commit."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass

from .. import limits
from ..errors import Action, ConflictError, InvalidError, NotFoundError, RefusedError
from ..library.callers.access import Actor, require_readable
from ..library.library import Library
from ..library.merges import absorber
from ..library.resolve import legal_spelling, resolve_archived
from ..library.view import check_revision
from ..search.use.lost_queries import query_warnings
from ..store.catalogue import fold
from ..store.journal.commit import commit
from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE
from ..store.records import NO_SKILL, Change, Skill
from ..text.credentials import mask
from .edits.guidance_edits import apply_guidance
from .edits.lifecycle import archive, change_standing
from .edits.memory_edits import apply_memory
from .edits.skill_edits import SkillEditor
from .merge_check import check_merge
from .operations import CopyOperation, LifecycleOperation, MoveOperation, Operation, SkillOperation
from .permissions import Guard, NeedsApproval
from .scopes import WriteScopes
from .tidying.move import move_category, move_skill, skills_under
from .undo import build_undo
from .validation import Route, check_files, check_totals

_SUMMARY_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class Outcome:
    change: Change | None
    """None when everything was already so."""
    notes: list[str]
    """What each operation did."""
    warnings: list[str]


class Writer:
    """Builds one change from operations. Get one from `writing`, or from `previewing` for a dry run."""

    def __init__(self, library: Library, actor: Actor, route: Route, dry_run: bool) -> None:
        self._library, self._actor, self._dry_run = library, actor, dry_run
        self._route: Route = "import" if actor.is_courier else route
        self.draft = Draft(library.home, library.catalogue, library.clock().timestamp())
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.needs_approval: list[str] = []
        """Gains reasons with each operation that a person must approve."""
        self.scopes = WriteScopes(library, actor, self.draft)
        self._guard = Guard(self.draft, actor, library.config, self.scopes.audience)
        self._always_needed = self._guard.writing()
        self._editor = SkillEditor(self.draft, self.scopes.audience, self.warnings)
        self._merges: list[tuple[Skill, Skill]] = []
        self._undone: list[int] = []
        self._unweighed: list[int] = []

    async def perform(self, operation: Operation) -> str:
        """Adds an operation and says what it does. One that fails leaves all as it was."""
        earlier = {(change.skill and change.skill.key, change.file): change.new for change in self.draft.changes()}
        with self.attempt():
            note = await self._build(operation)
            touched = self._judge("restore" if operation.kind == "undo" else self._route, earlier)
        if operation.kind == "undo":
            self._undone += touched
        self.notes.append(note)
        return note

    @contextmanager
    def attempt(self, keep: bool = True) -> Generator[None]:
        """An error inside takes back every operation that was performed inside. Without `keep`, so does a success."""
        lists = (self.notes, self.warnings, self.needs_approval, self._merges, self._undone, self._unweighed)
        lengths, kept = [len(entries) for entries in lists], False
        try:
            with self.draft.attempt(keep):
                yield
            kept = keep
        finally:
            if not kept:
                for entries, length in zip(lists, lengths, strict=True):
                    del entries[length:]

    def check_merges(self) -> list[str]:
        """Refuses a merge that loses something. Returns the warnings of the others, and adds them to `warnings`."""
        dropped: list[str] = []
        for source, target in self._merges:
            final = self.draft.current(target)
            while final.root == ARCHIVE and final.absorbed_into in self.draft.after:
                final = self.draft.after[final.absorbed_into]
            if final.root == ARCHIVE:
                raise InvalidError(f"{source.id} cannot be merged into {target.id}, which this call archives.")
            dropped += check_merge(self.draft, source, final)
        self.warnings += [line for line in dropped if line not in self.warnings]
        return dropped

    async def weigh_queries(self) -> None:
        """Warns of each skill that loses queries to what was built since the last call."""
        keys, self._unweighed = set(self._unweighed), []
        self.warnings += await query_warnings(self._library, self.draft, self.scopes.audience.project, keys)

    def check(self) -> None:
        """Raises all that a commit would refuse, but for a missing approval."""
        self._judge(self._route, {})
        # Sizes count only at the end, so that one call can make room and then use it.
        undone, settings = set(self._undone), self._library.config.memory
        for key in (NO_SKILL, *self.draft.after):
            self.warnings += check_totals(self.draft, key, settings, "restore" if key in undone else self._route)
        self.check_merges()
        self.draft.moves()

    async def commit(self, summary: str) -> Outcome:
        assert not self._dry_run, "A dry run holds no lock, so it cannot commit."
        self.check()
        if self.needs_approval and not self._actor.approved and (self.draft.edits() or self.draft.transitions()):
            raise NeedsApproval(list(dict.fromkeys(self.needs_approval)))
        await self.weigh_queries()
        summary = " ".join(mask(summary[: 4 * _SUMMARY_CHARACTERS]).split())[:_SUMMARY_CHARACTERS]
        await self.scopes.record_new()
        change = await commit(self._library.store, self.draft, self._actor.kind, self._actor.name, summary)
        return Outcome(change, self.notes, self.warnings)

    async def finish(self, summary: str) -> int | None:
        """Commits, or in a dry run only checks. Gives the number of the change, if one was made."""
        if self._dry_run:
            self.check()
            await self.weigh_queries()
            return None
        change = (await self.commit(summary)).change
        return change.id if change else None

    def _judge(self, route: Route, earlier: dict[tuple[int | None, str], bytes | None]) -> list[int]:
        """Validates what was built since the last time, checks permission for it, and gives the skills' keys.

        `earlier` holds the files as earlier operations left them, so that each answers only for what it adds.
        """
        touched = self.draft.take_touched()
        self._unweighed += touched
        changes = [
            change._replace(old=earlier.get((change.skill and change.skill.key, change.file), change.old))
            for key in sorted(touched, key=abs)
            for change in self.draft.changes(key)
        ]
        self.warnings += check_files(self.draft, changes, route)
        reasons = [reason for key in touched for reason in self._guard.result(key)]
        self.needs_approval += reasons + (self._always_needed if touched else [])
        return touched

    async def _build(self, operation: Operation) -> str:
        store = self._library.store
        match operation.kind:
            case "skill":
                return await self._edit(operation)
            case "copy":
                return await self._copy(operation)
            case "move":
                return await self._move(operation)
            case "file":
                return self._editor.put(await self._receiver(operation.name), operation)
            case "source":
                skill = self.draft.update(await self._receiver(operation.name), source=operation.install_source)
                return f"Recorded the version of {skill.id}."
            case "lifecycle":
                return await self._change_standing(operation)
            case "memory":
                self._guard.home_file(operation.global_path)
                in_project = operation.scope == "project" or operation.action == "move"
                project = self.scopes.project(operation.project) if in_project else self.scopes.audience.project
                return apply_memory(self.draft, operation, project and project.name, self.warnings)
            case "guidance":
                return apply_guidance(self.draft, operation)
            case "undo":
                change = await store.history.get(operation.change)
                for edit in change.edits:
                    # First, since a refusal to build the undo quotes the change's summary.
                    require_readable(self._actor, edit.path)
                return await build_undo(store, self.draft, change, self._dry_run)

    async def _edit(self, operation: SkillOperation) -> str:
        skill = None if operation.action == "create" else await self._subject(operation)
        if skill is None:
            await self._library.fresh(force=not self._dry_run)
            created, note = self._editor.create(self.scopes.placed(operation))
            if self._actor.kind == "person":
                self.draft.update(created, origin="user")
            return note
        self._require_unchanged(skill, operation.revision)
        if operation.action == "delete":
            return await self._delete(skill, operation.absorbed_into)
        self._use(skill)
        return self._editor.change(skill, operation)

    async def _subject(self, operation: SkillOperation) -> Skill | None:
        """The skill to edit, or None when text is appended to one that does not exist yet."""
        try:
            skill = await self._find(operation.name, follow=operation.action == "append")
        except NotFoundError:
            if operation.action != "append":
                raise
            return None
        if operation.action != "delete" or skill.root != ARCHIVE:
            self.require_editable(skill)
        return skill

    async def _delete(self, skill: Skill, absorbed_into: str | None) -> str:
        if not (absorbed_into or "").strip():
            return archive(self.draft, skill)
        target = await self._find(absorbed_into or "")
        if target.key == skill.key or target.root == ARCHIVE:
            what = "the skill itself" if target.key == skill.key else "archived"
            raise InvalidError(f"absorbed_into must name another live skill, and {target.id} is {what}.")
        projects = {self.scopes.audience.project_of(each) for each in (skill, target)}
        if len(projects) > 1 and (self._actor.kind == "curator" or self.scopes.audience.project_of(target)):
            raise InvalidError(
                f"{skill.id} cannot be merged into {target.id}: they are not of the same project.",
                "Keep both, or move one of them first.",
            )
        note = archive(self.draft, skill, target)
        use = await self._library.store.usage.of(skill.key)
        self.draft.add_uses(target, use.uses + self.draft.carried_uses(skill), use.last_used_at)
        if target.origin == "agent" and not target.pin and target.in_home:
            # The target takes the younger age. Otherwise a skill in use could be archived along with an idle target.
            state = "active" if skill.state == "active" else target.state
            if skill.since > target.since or state != target.state:
                self.draft.update(target, since=max(skill.since, target.since), state=state)
        self._merges.append((skill, target))
        return note

    async def _copy(self, operation: CopyOperation) -> str:
        source, skill = await self._find(operation.source), await self._find(operation.name)
        self.require_editable(skill)
        self._require_unchanged(skill, operation.revision)
        self._use(skill)
        self.needs_approval += self._guard.bringing_back(source)
        return self._editor.copy(source, skill, operation)

    async def _receiver(self, name: str) -> Skill:
        """The skill that an update or a sync writes to. It may be archived."""
        if not self._actor.is_courier:
            raise RefusedError("Only a dream that an update or a sync staged here can do this.", "Stage it again.")
        return await self._find(name)

    async def _move(self, operation: MoveOperation) -> str:
        """The name means a skill's exact id, else a category, else a skill's short name. `ops/` is never an id."""
        await self._library.fresh(force=not self._dry_run)
        catalogue, name, to = self._library.catalogue, operation.name.strip(), operation.to.strip()
        if operation.project:
            self.scopes.project(operation.project)
        if not to:
            raise InvalidError("The new id is empty.", "Give one such as ops/deploy.")
        if not catalogue.live(name) and skills_under(catalogue, category := name.rstrip("/")):
            return move_category(self.draft, category, to, self._actor.kind == "person", self.warnings)
        skill = await self._find(name.rstrip("/"))
        if skill.in_home and skill.root != ARCHIVE:
            self._guard.editing(skill)
        self._require_unchanged(skill, operation.revision)
        return move_skill(self.draft, skill, to)

    async def _change_standing(self, operation: LifecycleOperation) -> str:
        if operation.action == "restore":
            skill = self.draft.current(
                await resolve_archived(self._library.store, operation.name, self.scopes.audience)
            )
        else:
            skill = await self._find(operation.name)
        if operation.action == "archive" and skill.root != ARCHIVE:
            self._guard.editing(skill)
        return change_standing(self.draft, skill, operation, by_person=self._actor.kind == "person")

    async def _find(self, name: str, follow: bool = False) -> Skill:
        """The skill that a name would mean if the draft were applied."""
        new = [skill for skill in self.draft.after.values() if skill.key < 0] if self.draft.has_new_skills else []
        fits = [skill for skill in new if skill.id == name]
        if not fits and not self._library.catalogue.live(name):
            category, slash, leaf = fold(name).rpartition("/")
            fits = [skill for skill in new if category + slash + legal_spelling(leaf) in (skill.id, skill.name)]
        if len(fits) > 1:
            raise InvalidError(
                f"{name!r} fits several skills: {', '.join(s.id for s in fits)}.", "Use one of these ids."
            )
        return fits[0] if fits else self.draft.current(await self._library.resolve(name, follow, self.scopes.audience))

    def require_editable(self, skill: Skill) -> None:
        """Refuses before the edit is built, so that the refusal is not hidden behind a lesser mistake."""
        self._guard.editing(skill)
        if skill.root != ARCHIVE:
            return
        if (target := absorber(self._library.catalogue, skill)) is not skill:
            raise InvalidError(f"{skill.id} was merged into {target.id}.", "View that skill, and edit it instead.")
        raise InvalidError(f"{skill.id} is archived.", "Restore it first, with {}.", Action("restore", skill.id))

    def _require_unchanged(self, skill: Skill, revision: str | None) -> None:
        if skill.key > 0:
            check_revision(self.draft.before.get(skill.key, skill), revision)

    def _use(self, skill: Skill) -> None:
        if skill.key > 0 and self._actor.kind != "curator":
            self.draft.count_as_use(skill)


@asynccontextmanager
async def writing(
    library: Library, actor: Actor, route: Route = "edit", *, dry_run: bool = False
) -> AsyncGenerator[Writer]:
    """Gives a writer and holds the home's lock, so never call a model or wait for a person inside.

    A dry run takes no lock and cannot commit.
    """
    # Finding the project adds its checkout's skill folders as roots, which the sweep below must see.
    library.project_of(actor)
    if dry_run or not library.store.is_swept:
        await library.fresh()
    async with locked(library, dry_run):
        yield Writer(library, actor, route, dry_run)


def previewing(library: Library, actor: Actor) -> AbstractAsyncContextManager[Writer]:
    """Gives a writer for a dry run, whose `check` refuses what a commit would."""
    return writing(library, actor, dry_run=True)


def locked(library: Library, dry_run: bool) -> AbstractAsyncContextManager[None]:
    """Holds the home's lock, unless it is for a dry run."""
    return nullcontext() if dry_run else library.store.locked()


async def write(library: Library, actor: Actor, operations: Sequence[Operation], reason: str = "") -> Outcome:
    """Commits all of the operations as one change, or none."""
    if len(operations) > limits.OPERATIONS and actor.kind == "agent":
        raise InvalidError(f"That is past the limit of {limits.OPERATIONS} operations in one call.", "Split the call.")
    async with writing(library, actor) as writer:
        for number, operation in enumerate(await writer.scopes.settled(operations), 1):
            try:
                await writer.perform(operation)
            except (InvalidError, NotFoundError, ConflictError) as error:
                if len(operations) > 1 and actor.kind != "person":
                    error.within(f"Operation {number} of {len(operations)} failed, so none was made. ")
                raise
        return await writer.commit(summary_of(writer.notes, reason))


def summary_of(notes: Sequence[str], reason: str = "") -> str:
    """One line for the log. A note's first line holds no content."""
    lines = list(dict.fromkeys(note.partition("\n")[0].rstrip(".") for note in notes))
    what = "; ".join(lines[:3]) + (f"; and {len(lines) - 3} more" if len(lines) > 3 else "")
    return f"{what}: {reason.strip()}" if reason.strip() else what

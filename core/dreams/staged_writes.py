"""Writes that need a person. An agent's writes to one skill, or to one memory file, join one dream."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from .. import limits
from ..changes.operations import CopyOperation, MemoryOperation, Operation, SkillOperation
from ..changes.writer import previewing
from ..errors import InvalidError, RefusedError, SkillkeepError
from ..library.callers.access import Actor
from ..library.library import Library
from ..library.resolve import legal_spelling
from ..skills.names import leaf_of
from ..store.tables import dreams as dream_tables
from . import inbox
from .folder import read_proposals
from .inbox import Dream
from .preview import attempt
from .proposals import BuiltProposals, ProposalBuilder
from .records import Idea, Proposal, Staged
from .stage import keep_bases, require_room, save_new

_CLASH = "It does not fit with the earlier proposals of this dream, so a person must choose between them."


async def stage_write(library: Library, actor: Actor, operations: Sequence[Operation], reason: str = "") -> Staged:
    """Stages a write that is sound on the live library but needs a person's yes."""
    stager, idea = replace(actor, approved=False), Idea(operations, reason)
    async with library.store.locked():
        alone = await _build(library, stager, idea, required=True)
        if not alone.proposals:
            raise RefusedError(f"Nothing was staged: {alone.skipped[0].why}")
        skills, place = {key for key, _ in alone.skills}, _place(alone.proposals[0].target_path)
        concerned = {id for id, key in await dream_tables.waiting_skills(library.store.db) if key in skills}

        def is_about_the_same(id: str, content: Sequence[Proposal]) -> bool:
            return id in concerned or any(_place(other.target_path) == place for other in content)

        if dreams := await _open_dreams(library, stager, is_about_the_same):
            return await _join(library, stager, dreams[0], idea, alone)
        await require_room(library, stager)
        return await save_new(library, stager, alone, Staged(proposals=alone.proposals), "write")


async def stage_sequel(
    library: Library, actor: Actor, operations: Sequence[Operation], reason: str, failure: SkillkeepError
) -> Staged:
    """Stages a write that failed on the live library, if it builds on a staged one. Else it raises `failure`."""
    if not await dream_tables.pending_count(library.store.db):
        raise failure
    stager, idea = replace(actor, approved=False), Idea(operations, reason)
    async with library.store.locked():
        for dream in await _open_dreams(library, stager):
            staged = [operation for proposal in dream.undecided for operation in proposal.operations]
            if _subjects(library, staged) & _subjects(library, operations):
                if repeated := _repeated(dream, operations):
                    return repeated
                built = await _build(library, stager, idea, dream)
                if built.proposals and not built.notes:
                    return await _append(library, dream, built)
                # The write fails on top of the dream too. That is worth saying only if it is for another reason.
                for left in built.skipped:
                    if not left.fault or left not in (await _build(library, stager, idea)).skipped:
                        context = f"{failure}\nOn top of your writes that wait in dream {dream.id}: "
                        raise (left.error or InvalidError(left.why)).within(context)
    raise failure


async def _open_dreams(
    library: Library, actor: Actor, is_wanted: Callable[[str, Sequence[Proposal]], bool] = lambda id, content: True
) -> list[Dream]:
    """The dreams of this agent's staged writes that have room for another, newest first."""
    db, dreams = library.store.db, list[Dream]()
    for row in reversed(await dream_tables.waiting(db)):
        if (row.via, row.author, row.scope) == ("write", actor.name, actor.scope):
            folder = dream_tables.folder_of(db, row)
            with suppress(SkillkeepError):
                if is_wanted(row.id, read_proposals(folder)):
                    dreams.append(await inbox.load(library, folder))
    return [dream for dream in dreams if dream.status == "staged" and len(dream.content) < limits.DREAM_PROPOSALS]


def _place(path: str) -> str:
    return path.removesuffix("/SKILL.md")


def _subjects(library: Library, operations: Sequence[Operation]) -> set[str]:
    """Roughly what the operations write to. It only spares a preview of dreams that are about something else."""
    subjects = {f"memories/{one.target}" for one in operations if isinstance(one, MemoryOperation)}
    for name in {one.name for one in operations if isinstance(one, (SkillOperation, CopyOperation))}:
        ids = [name, *(skill.id for skill in library.catalogue.named(name))]
        subjects |= {legal_spelling(leaf_of(id).lower()) for id in ids}
    return subjects


def _repeated(dream: Dream, operations: Sequence[Operation]) -> Staged | None:
    same = [other for other in dream.undecided if other.operations == list(operations)]
    return Staged(dream.id, dream.folder, same[:1], notes=["The same write was staged already."]) if same else None


async def _join(library: Library, actor: Actor, dream: Dream, idea: Idea, alone: BuiltProposals) -> Staged:
    if repeated := _repeated(dream, alone.proposals[0].operations):
        return repeated
    if not (built := await _build(library, actor, idea, dream)).proposals:
        built = await _build(library, actor, replace(idea, warnings=[_CLASH]), dream, required=True)
    return await _append(library, dream, built)


async def _build(
    library: Library, actor: Actor, idea: Idea, dream: Dream | None = None, *, required: bool = False
) -> BuiltProposals:
    """Builds an idea as a dream's next proposal: on the live library if it is `required`, else on that dream."""
    ids = [*dream.decisions, *(other.id for other in dream.content)] if dream else []
    first = 1 + max((int(id[1:]) for id in ids), default=0)
    async with previewing(library, actor) as writer:
        if dream and not required:
            for other in dream.undecided:
                await attempt(library, writer, dream, other)
        builder = ProposalBuilder(library, writer, as_written=True, first=first)
        return await builder.build([idea], required=int(required))


async def _append(library: Library, dream: Dream, built: BuiltProposals) -> Staged:
    if not built.proposals:
        raise InvalidError(f"Nothing was staged: {built.skipped[0].why}")
    await keep_bases(library, built)
    dream.content += built.proposals
    dream.decisions |= {decision.id: decision for decision in built.decisions}
    await inbox.save(library, dream, built.skills)
    return Staged(dream.id, dream.folder, built.proposals)

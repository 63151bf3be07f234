"""Stages ideas as a dream. Each is first built on the write path, so what is staged could be applied."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import limits
from ..changes.operations import SkillOperation
from ..changes.writer import writing
from ..clock import iso
from ..errors import Action, RefusedError, SkillkeepError
from ..library.callers.access import Actor
from ..library.library import Library
from ..search.alike.twins import near_twins
from ..skills.document import read_skill
from ..store.tables import dreams as dream_tables
from ..store.tables.dreams import DreamRow
from ..text.phrases import some
from ..text.quoting import visible
from . import folder as dream_folder
from . import inbox
from .inbox import Dream
from .proposals import BuiltProposals, ProposalBuilder
from .records import COURIERS, Idea, Manifest, Proposal, Skipped, Source, Staged, Via
from .report import clean, render_report

_MOST_SKIPPED = 300
_WARNED_OF_TWINS: tuple[Via, ...] = ("person", "agent", "unattended")
# What repeats by itself must not fill the inbox with copies. Whoever asks again is only told of the overlap.
_NEVER_REPEATED: tuple[Via, ...] = ("unattended", "curator", "import", "sync")
_TOLD_OF_OVERLAPS: tuple[Via, ...] = ("person", "agent", "update")


async def require_room(library: Library, actor: Actor) -> None:
    """Refuses an author whose share of the inbox is full. Nobody's dreams count against another's share."""
    waiting = await dream_tables.waiting(library.store.db)
    share = limits.PENDING_DREAMS if actor.is_owner else limits.PENDING_DREAMS_OF_A_TOKEN
    if sum((row.author, row.scope) == (actor.name, actor.scope) for row in waiting) >= share:
        raise RefusedError(
            f"{share} dreams are waiting from {visible(actor.name)}, which is the limit for one author, so nothing was "
            "staged.",
            "A person can clear them with {}, {} or {}.",
            Action("dream review"),
            Action("dream expire"),
            Action("dream discard", "--author", actor.name),
        )


async def stage(
    library: Library,
    actor: Actor,
    ideas: Sequence[Idea],
    *,
    via: Via,
    provider: str = "",
    notes: Sequence[str] = (),
    sources: Sequence[Source] = (),
    skipped: Sequence[Skipped] = (),
    required: int = 0,
    root: Path | None = None,
    dry_run: bool = False,
) -> Staged:
    """Stages a dream. An idea that fails is left out, but a failure among the first `required` is an error."""
    stager = replace(actor, kind="curator" if via == "curator" else "agent", approved=False, is_courier=via in COURIERS)
    db = library.store.db
    if via in _WARNED_OF_TWINS:
        ideas = [await _with_twins(library, actor, idea) for idea in ideas]
    async with writing(library, stager, dry_run=dry_run) as writer:
        await require_room(library, stager)
        waiting = await dream_tables.waiting_keys(db) if via in _NEVER_REPEATED else set[str]()
        built = await ProposalBuilder(library, writer, waiting).build(ideas, required)
        left_out = [replace(one, place=clean(one.place), why=clean(one.why)) for one in (*skipped, *built.skipped)]
        staged = Staged(None, None, built.proposals, left_out, [clean(note) for note in (*notes, *built.notes)])
        overlapping = await _overlapping(library, built.proposals) if via in _TOLD_OF_OVERLAPS else []
        for dream in overlapping:
            same_author = (dream.row.via, dream.row.author, dream.row.scope) == (via, stager.name, stager.scope)
            same_place = dream.folder.parent == (root or inbox.default_root(library))
            if not dry_run and same_author and same_place and dream.proposals == built.proposals:
                return replace(staged, id=dream.id, path=dream.folder, repeated=True)
        if built.proposals and not dry_run:
            staged = await save_new(library, stager, built, staged, via, provider, sources, root)
    # Not among the dream's own notes, which would outlast the other dream.
    return replace(staged, notes=[*staged.notes, *(_overlap_note(dream, built.proposals) for dream in overlapping)])


async def _overlapping(library: Library, proposals: Sequence[Proposal]) -> list[Dream]:
    """The dreams in which some of these proposals wait already."""
    db, keys = library.store.db, {proposal.key for proposal in proposals}
    dreams: list[Dream] = []
    for row in await dream_tables.waiting_with(db, keys):
        with suppress(SkillkeepError):
            dreams.append(await inbox.load(library, dream_tables.folder_of(db, row)))
    return [dream for dream in dreams if any(proposal.key in keys for proposal in dream.undecided)]


def _overlap_note(dream: Dream, proposals: Sequence[Proposal]) -> str:
    theirs = {proposal.key for proposal in dream.undecided}
    shared = some([proposal.id for proposal in proposals if proposal.key in theirs], 10)
    note = f"Also waiting in dream {dream.id}: {shared}."
    covered = theirs <= {proposal.key for proposal in proposals}
    return f"{note} Nothing else waits there, so it can be discarded." if covered else note


async def _with_twins(library: Library, actor: Actor, idea: Idea) -> Idea:
    """Warns of a new skill that the library nearly has. It may have to build the search index, so hold no lock."""
    warnings = list(idea.warnings)
    absorbs = any(isinstance(one, SkillOperation) and one.absorbed_into for one in idea.operations)
    for operation in () if absorbs else idea.operations:
        if isinstance(operation, SkillOperation) and operation.action == "create" and operation.content:
            with suppress(SkillkeepError):
                new = read_skill(operation.content.encode(errors="replace"), operation.name)
                twins = await near_twins(library, library.audience(actor), operation.name, new.description, new.body)
                warnings += [f"It is much like {twin.id}. A patch of that skill may serve better." for twin in twins]
    return replace(idea, warnings=warnings)


async def save_new(
    library: Library,
    actor: Actor,
    built: BuiltProposals,
    staged: Staged,
    via: Via,
    provider: str = "",
    sources: Sequence[Source] = (),
    root: Path | None = None,
) -> Staged:
    now, db = library.clock(), library.store.db
    id = f"{iso(now).replace('-', '').replace(':', '')}-{secrets.token_hex(4)}"
    folder = (root or inbox.default_root(library)) / id
    # Faults first, so that the cut falls on what was merely known already.
    left_out = [str(one) for one in sorted(staged.skipped, key=lambda one: not one.fault)]
    if len(left_out) > _MOST_SKIPPED:
        left_out[_MOST_SKIPPED:] = [f"and {len(left_out) - _MOST_SKIPPED:,} more"]
    manifest = Manifest(
        id=id,
        created_at=iso(now),
        live_root=str(library.home),
        via=via,
        author=actor.name,
        provider=provider,
        notes=staged.notes,
        skipped=left_out,
    )
    place = inbox.stored_folder(library, folder)
    row = DreamRow(id, now.timestamp(), place, manifest.live_root, via, actor.name, actor.scope)
    await keep_bases(library, built)
    # The record comes first. After a crash, one with no folder is ignored, but a folder alone has lost its author.
    await dream_tables.record(db, row, built.decisions, built.skills)
    dream_folder.write_dream(
        folder, manifest, built.proposals, sources, render_report(manifest, built.proposals, sources)
    )
    return replace(staged, id=id, path=folder)


async def keep_bases(library: Library, built: BuiltProposals) -> None:
    """Makes history hold each file as it is now, which a later re-base of these proposals needs."""
    rows = library.catalogue.rows
    await library.store.notice_edits([rows[key] for key in {key for key, _ in built.skills} if key in rows])

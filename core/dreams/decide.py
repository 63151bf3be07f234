"""Yes and no, without applying anything: approve, reject, discard and expire."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..changes.writer import Writer, locked, previewing
from ..errors import Action, ConflictError, InvalidError, NotFoundError, RefusedError, SkillkeepError
from ..library.callers.access import Actor
from ..library.library import Library
from ..store.files import is_within
from ..store.tables import dreams as dream_tables
from ..store.tables.dreams import Closed, Decision
from ..store.tables.timeline import DAY
from ..text.credentials import MASK
from ..text.phrases import some
from . import folder as dream_folder
from . import inbox
from .effects import perform, summarise
from .inbox import Dream, is_own, means_all
from .live_root import check_output
from .preview import acting, attempt, seal_of
from .records import Proposal
from .report import clean


async def approve(
    library: Library, dream: Dream, ids: Sequence[str], *, seals: Mapping[str, str] | None = None
) -> list[Proposal]:
    """Binds a person's yes to each proposal's content. One that was edited by hand counts only when it is named.

    `seals` says what the person saw of each, when time has passed since.
    """
    async with library.store.locked():
        dream = await _reload(library, dream)
        chosen = _to_decide(dream, ids)
        wanted = {proposal.id for proposal in chosen}
        by_name = {proposal.id for proposal in dream.named(ids)}
        # They are tried together with the approved proposals and, if that fails, with the pending ones too.
        for statuses in (("approved",), ("approved", "pending")):
            among = [p for p in dream.proposals if p.id in wanted or p.status in statuses]
            approved, problems = await _rehearse(library, dream, among, wanted, by_name, seals)
            if not problems:
                break
        else:
            head = "Nothing was approved." if seals is None else f"Nothing was approved in dream {dream.id}."
            raise ConflictError("\n".join([head, *problems]))
        for proposal in approved:
            withheld = dream.withheld(proposal)
            dream.decisions[proposal.id] = Decision(
                proposal.id, proposal.digest, proposal.key, "approved", withheld=withheld
            )
            dream.content = [proposal if other.id == proposal.id else other for other in dream.content]
        await inbox.save(library, dream)
    return dream.named(wanted)


async def _rehearse(
    library: Library,
    dream: Dream,
    among: Sequence[Proposal],
    wanted: set[str],
    by_name: set[str],
    seals: Mapping[str, str] | None,
) -> tuple[list[Proposal], list[str]]:
    """Performs `among` as a dry run. Gives the `wanted` proposals as they would be approved, and their problems."""
    approved: list[Proposal] = []
    problems: list[str] = []
    async with previewing(library, acting(dream)) as writer:
        for proposal in among:
            if dream.edited(proposal) and proposal.id in by_name:
                try:
                    result = await _described_anew(writer, proposal)
                    diff, problem = result.diff, ""
                except SkillkeepError as error:
                    result, diff, problem = proposal, "", str(error)
            else:
                trial = await attempt(library, writer, dream, proposal)
                result, diff, problem = proposal, trial.current.diff, trial.problem
            if proposal.id not in wanted:
                continue
            if not problem and seals is not None and seals.get(proposal.id) != seal_of(proposal, diff):
                problem = "It was edited, or its file was, while it was on the screen. Review it again."
            if problem:
                problems.append(f"{proposal.id}: {problem}")
            approved.append(result)
    return approved, problems


async def _described_anew(writer: Writer, proposal: Proposal) -> Proposal:
    """A proposal that was edited by hand, described anew by what its operations now do."""
    with writer.attempt():
        if MASK in proposal.model_dump_json(include={"operations"}):
            raise RefusedError("It quotes a masked credential, so it cannot be edited.", "Stage it again.")
        effect = await perform(writer, proposal.operations)
        if proposal.target_path not in effect.paths:
            does = f"change {effect.paths[0]}" if effect.paths else "change nothing"
            raise RefusedError(f"Its target is {proposal.target_path}, but its operations {does}.", "Stage it again.")
        staged = {file.path: file for file in proposal.expects}
        if moved := [file.path for file in effect.files if file.live != staged.get(file.path, file).live]:
            raise ConflictError(f"Both it and {moved[0]} have changed since it was staged.", "Stage it again.")
    return proposal.model_copy(
        update={
            "target_kind": effect.target_kind,
            "summary": clean(summarise(proposal.operations, effect), 300),
            "warnings": [clean(warning) for warning in effect.warnings],
            "expects": effect.files,
            "diff": effect.diff,
        }
    )


async def reject(library: Library, dream: Dream, ids: Sequence[str], reason: str = "") -> list[Proposal]:
    """Says no to proposals. What is rejected is not proposed again."""
    async with library.store.locked():
        dream = await _reload(library, dream)
        chosen = _to_decide(dream, ids)
        for proposal in chosen:
            known = dream.decisions.get(proposal.id) or Decision(proposal.id, "", proposal.key)
            dream.decisions[proposal.id] = replace(known, state="rejected", note=clean(reason, 500))
        await inbox.save(library, dream)
    return dream.named(proposal.id for proposal in chosen)


async def discard(library: Library, dream: Dream, actor: Actor, archive_root: Path | None = None) -> Dream:
    """Closes a dream for good. What was applied of it stays, and can still be reverted."""
    check_output(library, archive_root)
    async with library.store.locked():
        dream = await inbox.load(library, dream.folder, damaged_ok=True)
        if actor.kind != "person" and (
            not is_own(dream, actor) or any(decision.state == "approved" for decision in dream.decisions.values())
        ):
            raise RefusedError(
                f"Only a person can discard dream {dream.id}: you did not stage it with dream_stage, or they have "
                "approved part of it.",
                "Ask the user to run {}.",
                Action("dream discard", dream.id),
            )
        target = archive_root / dream.id if archive_root else dream.folder
        if dream.status != "discarded" or target == dream.folder:
            dream.require_staged()
        if target != dream.folder:
            if os.path.lexists(target) or is_within(str(target), str(dream.folder)):
                raise InvalidError(f"{target} exists already, or lies in the dream.", "Give another --archive-root.")
            with dream_folder.explained(target.parent):
                target.parent.mkdir(parents=True, exist_ok=True)
        dream.row = replace(
            dream.row, closed=dream.row.closed or ("discarded" if actor.kind == "person" else "withdrawn")
        )
        await inbox.save(library, dream)
        if target != dream.folder:
            with dream_folder.explained(target):
                shutil.move(dream.folder, target)
            dream.folder, dream.row = target, replace(dream.row, folder=inbox.stored_folder(library, target))
            await dream_tables.record(library.store.db, dream.row)
    return dream


async def discard_all_from(library: Library, author: str, *, dry_run: bool = False) -> list[Dream]:
    """Discards the waiting dreams of one author, damaged ones too."""
    db = library.store.db
    async with locked(library, dry_run):
        waiting = await dream_tables.waiting(db)
        theirs = [row for row in waiting if row.author.casefold() == author.strip().casefold()]
        if not theirs:
            authors = some(sorted({row.author for row in waiting}), 10)
            raise NotFoundError(
                f"No dream from {author[:80]!r} is waiting.", f"Dreams wait from: {authors}." if authors else ""
            )
        dreams = [await inbox.load(library, dream_tables.folder_of(db, row), damaged_ok=True) for row in theirs]
        if not dry_run:
            await _close_all(library, dreams, "discarded")
    return dreams


async def expire(library: Library, days: float, root: Path | None = None, *, dry_run: bool = False) -> list[Dream]:
    """Discards the dreams that have waited longer than this. Nobody said no to them, so they may be staged again."""
    async with locked(library, dry_run):
        before = library.clock().timestamp() - days * DAY
        dreams = await inbox.list_dreams(library, root) if root else (await inbox.recent_dreams(library))[0]
        timeline = await library.store.usage.timeline()
        old = [one for one in dreams if one.status == "staged" and timeline.true_time(one.row.time) < before]
        if not dry_run:
            await _close_all(library, old, "withdrawn")
    return old


async def _close_all(library: Library, dreams: Sequence[Dream], how: Closed) -> None:
    for dream in dreams:
        dream.row = replace(dream.row, closed=how)
        await inbox.save(library, dream)


async def _reload(library: Library, dream: Dream) -> Dream:
    """Loads a dream again, and refuses one that was discarded or reverted."""
    dream = await inbox.load(library, dream.folder)
    if dream.row.closed or dream.undone:
        dream.require_staged()
    return dream


def _to_decide(dream: Dream, ids: Sequence[str]) -> list[Proposal]:
    named = dream.named(ids)
    if applied := [proposal.id for proposal in named if proposal.status == "applied"]:
        raise RefusedError(
            f"{applied[0]} is already applied.", "{} takes the dream back.", Action("dream revert", dream.id)
        )
    if means_all(ids):
        dream.require_staged()
        return dream.named(proposal.id for proposal in (*named, *dream.undecided))
    if not named:
        raise InvalidError(f"Name a proposal, or `all`. Dream {dream.id} has {', '.join(p.id for p in dream.content)}.")
    return named

"""Applying a dream and taking it back. Nothing else in this package changes a live file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..changes.operations import UndoOperation
from ..changes.writer import locked, writing
from ..errors import Action, ConflictError, InvalidError, RefusedError, StorageError
from ..library.callers.access import PERSON, Actor
from ..library.library import Library
from ..store.records import Change, digest_of
from ..store.tables import dreams as dream_tables
from ..text.phrases import shorten
from . import inbox
from .folder import back_up
from .inbox import Dream, is_own, is_readable, means_all
from .live_root import check_output
from .preview import ProposalPreview, acting, perform_all
from .records import Proposal


@dataclass(frozen=True, slots=True)
class Applied:
    dream: Dream
    proposals: list[Proposal]
    """Each holds the diff that applying it gave."""
    change: Change | None = None
    backup: Path | None = None
    needs_person: tuple[str, ...] = ()
    is_done: bool = False
    """False for a dry run, and when a person must say yes first."""

    @property
    def fingerprint(self) -> str:
        """A hash that changes when anything that a person would be shown does."""
        return digest_of(" ".join([self.dream.id, *(proposal.digest for proposal in self.proposals)]).encode())

    @property
    def why_not_done(self) -> str:
        return f"Only a person can apply this: {'; '.join(self.needs_person)}. Nothing was changed."


async def apply_dream(
    library: Library,
    dream: Dream,
    actor: Actor,
    approve: Sequence[str] = (),
    *,
    consent: str = "",
    dry_run: bool = False,
    backup_root: Path | None = None,
) -> Applied:
    """Applies what is approved already and what `approve` names, as one change or not at all.

    If it needs a person's yes, it gives the plan to show them, and their yes comes back as its fingerprint in
    `consent`. No approval given here outlives a failure or a dry run.
    """
    check_output(library, backup_root)
    if not actor.may_apply:
        raise RefusedError(
            f"A token with the scope `{actor.scope}` cannot apply a dream.", "Ask the server's owner to."
        )
    async with locked(library, dry_run):
        dream = await inbox.load(library, dream.folder)
        chosen = _choose(dream, actor, approve)
        await library.fresh()
        if denied := [one.id for one in chosen if inbox.is_denied(one, library.audience(actor))]:
            raise RefusedError(
                f"{denied[0]} concerns a skill that the user has disabled, so nothing was applied.", "Leave it out."
            )
        by_person = actor.kind == "person" or bool(consent)
        approved = by_person or any(proposal.status == "approved" for proposal in chosen)
        author = replace(acting(dream, _author(dream, actor, approved), actor.scope, approved), token=actor.token)
        async with writing(library, author, dry_run=dry_run) as writer:
            preview = await perform_all(library, writer, dream, chosen)
            if preview.problems:
                raise ConflictError(
                    "\n".join([f"Nothing was applied, because of this in dream {dream.id}:", *preview.problems, ""]),
                    "Reject what is in the way, or approve only the other proposals.",
                )
            needs = [] if actor.kind == "person" else _needs_person(dream, actor, preview.trials)
            plan = Applied(dream, [trial.current for trial in preview.trials], needs_person=tuple(needs))
            if dry_run or (needs and not consent):
                return plan
            if consent and consent != plan.fingerprint:
                raise ConflictError("The dream or its files changed while the question was open. Nothing was applied.")
            backup = back_up(writer.draft, backup_root / dream.id if backup_root else dream.folder / "backup")
            if backup:
                await dream_tables.note_backup(library.store.db, dream.id, inbox.stored_folder(library, backup))
            # A dream that was only found on disk has no record yet, and the tags below must refer to one.
            await dream_tables.record(library.store.db, dream.row, dream.decisions.values())
            for proposal in chosen:
                writer.draft.tag(dream_tables.applied_tag(dream.id, proposal.id))
            outcome = await writer.commit(_summary(dream, chosen))
        for proposal in chosen:
            dream.decisions[proposal.id] = replace(dream.decisions[proposal.id], state="applied")
        dream.changes, dream.undone = [*([outcome.change.id] if outcome.change else []), *dream.changes], False
        await _save_or_warn(library, dream)
    return replace(plan, change=outcome.change, backup=backup, is_done=True)


async def revert_dream(library: Library, dream: Dream, *, dry_run: bool = False) -> tuple[Change | None, str]:
    """Undoes every apply of a dream in one change, and keeps later edits. Gives the change and its diff."""
    async with locked(library, dry_run):
        dream = await inbox.load(library, dream.folder, damaged_ok=True)
        if not dream.changes:
            said = "is already reverted" if dream.status == "reverted" else "has no applied change to take back"
            if dream.status == "staged":
                raise RefusedError(f"Dream {dream.id} {said}.", "{} drops it.", Action("dream discard"))
            raise RefusedError(f"Dream {dream.id} {said}.")
        async with writing(library, PERSON, dry_run=dry_run) as writer:
            for change in dream.changes:
                await writer.perform(UndoOperation(change=change))
            diff = writer.draft.diff()
            if dry_run:
                writer.check()
                return None, diff
            outcome = await writer.commit(f"Revert dream {dream.id}")
        dream.row, dream.changes, dream.undone = replace(dream.row, closed="reverted"), [], True
        await _save_or_warn(library, dream)
    return outcome.change, diff


def _choose(dream: Dream, actor: Actor, approve: Sequence[str]) -> list[Proposal]:
    dream.require_staged()
    present = {proposal.id for proposal in dream.content}
    if lost := [id for id, decision in dream.decisions.items() if decision.state == "approved" and id not in present]:
        raise RefusedError(
            f"{lost[0]} was approved, but is gone from the dream's folder.", "Put it back, or discard the dream."
        )
    named = dream.named(approve)
    for proposal in named:
        if proposal.status == "rejected":
            raise RefusedError(
                f"{proposal.id} was rejected, so nothing was applied.",
                "A person who has changed their mind can run {}.",
                Action("dream approve", dream.id, proposal.id),
            )
        if proposal.status == "applied":
            raise RefusedError(f"{proposal.id} is already applied, so nothing was changed.", "Leave it out.")
    ids = {proposal.id for proposal in (dream.undecided if means_all(approve) else named)}
    # One that was edited after its approval is chosen too, so that it stops the apply instead of dropping out of it.
    ids |= {id for id, decision in dream.decisions.items() if decision.state == "approved"}
    chosen = [proposal for proposal in dream.undecided if proposal.id in ids]
    if hidden := [proposal.id for proposal in chosen if not is_readable(proposal, actor)]:
        raise RefusedError(
            f"{hidden[0]} concerns another's profile, which only a token with the scope `owner` may change."
        )
    if not chosen:
        pending = ", ".join(proposal.id for proposal in dream.undecided)
        raise InvalidError(
            f"Nothing in dream {dream.id} is approved, so nothing was applied.",
            f"Give {'--approve' if actor.kind == 'person' else 'approve'} with `all`, or with some of: {pending}.",
        )
    return chosen


def _needs_person(dream: Dream, actor: Actor, trials: Sequence[ProposalPreview]) -> list[str]:
    unapproved = [trial for trial in trials if trial.proposal.status != "approved"]
    reasons = [reason for trial in unapproved if trial.effect for reason in trial.effect.needs_person]
    if unapproved and not reasons and not is_own(dream, actor):
        reasons = ["you did not stage this dream with dream_stage"]
    return list(dict.fromkeys(reasons))


def _author(dream: Dream, actor: Actor, approved: bool) -> str:
    if dream.row.via in ("person", "found"):
        return "dream, approved by a person"
    return f"{dream.row.author}, approved by a person" if approved else actor.name


def _summary(dream: Dream, chosen: Sequence[Proposal]) -> str:
    more = f" (and {len(chosen) - 1} more)" if len(chosen) > 1 else ""
    # Tokens that may not read the profile still read the log.
    first = "Change the user profile" if chosen[0].target_kind == "user" else shorten(chosen[0].summary, 120)
    return f"Apply dream {dream.id}: {first}{more}"


async def _save_or_warn(library: Library, dream: Dream) -> None:
    """Saves the dream after its change is committed. A failure only warns, because the change stands."""
    try:
        await inbox.save(library, dream)
    except StorageError as error:
        library.store.warnings.append(f"The change was made, but the dream's report is out of date. {error}")

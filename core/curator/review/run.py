"""A review by the configured model: shortlist, consult, stage a dream, and report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import anyio

from ...dreams.apply import apply_dream
from ...dreams.inbox import open_dream
from ...dreams.stage import stage
from ...errors import Action, ConflictError, SkillkeepError
from ...library.library import Library
from ...llm.errors import ModelError
from ...store.tables.curator import PROGRESS_KEY
from ...text.credentials import mask
from ...text.phrases import counted
from ..ageing.run import CURATOR
from ..report import LineFilter, leave_report, section
from ..state import is_running_unattended, note_review
from ..worker import sole_worker
from .answers import Proposed
from .ask_model import Consultation, Judged, Progress
from .shortlist import SEEN, STAGED, kept_by, note_reviewed

# Code cannot tell a good rewording from a shallow summary, so what loses more of a skill's words waits for a person.
LEAST_KEPT_UNATTENDED = 0.8


@dataclass(slots=True)
class Item:
    summary: str
    reason: str
    skills: list[str]
    dropped: Sequence[str]
    id: str = ""
    change: int | None = None
    withheld: str = ""
    """Why `auto_apply` left it for a person."""


@dataclass(slots=True)
class Review:
    model: str
    dry_run: bool
    dream: str | None = None
    proposals: list[Item] = field(default_factory=list[Item])
    refused: list[str] = field(default_factory=list[str])
    reviewed: list[str] = field(default_factory=list[str])
    notes: list[str] = field(default_factory=list[str])
    spent: str = "0 requests"
    requests: int = 0
    error: str = ""
    """Set when it failed: the model could not be reached, or none of its answers could be used."""
    report: Path | None = None

    @property
    def summary(self) -> str:
        applied = sum(item.change is not None for item in self.proposals)
        made = counted(len(self.proposals), "proposal") + (f" in dream {self.dream}" if self.dream else "")
        dry_run = "Dry run, nothing staged. " if self.dry_run else ""
        return (
            f"{dry_run}Reviewed {counted(len(self.reviewed), 'skill')} with "
            f"{self.model} ({self.spent}): {made}, {applied} applied, {len(self.refused)} refused by the checks."
            + (f" The review failed: {self.error}" if self.error else "")
        )

    def lines(self, shown: LineFilter = None, quotes: bool = True) -> list[str]:
        """The report's lines. Without `quotes` they hold no skill's text, which a purge could not reach there."""

        def line(item: Item) -> str:
            dropped = "".join(f"\n- {text}" for text in item.dropped) if quotes else ""
            if item.dropped and not quotes:
                dropped = f"\n- {counted(len(item.dropped), 'line')} not carried or warned of, in the dream's REPORT.md"
            if item.change is not None:
                return f"{item.summary}: {item.reason} Take it back: {Action('undo', item.change)}{dropped}"
            withheld = f" Not applied unattended: {item.withheld}." if item.withheld else ""
            reject = f" Say no: {Action('dream reject', self.dream, item.id)}" if self.dream else ""
            return f"{item.summary}: {item.reason}{withheld}{reject}{dropped}"

        waiting = "Would be staged" if self.dry_run else f"Waiting for a person: {Action('dream review')}"
        refused = (text if quotes else _first_sentence(text) for text in self.refused)
        reviewed = ", ".join(filter(shown, self.reviewed))
        return [
            *section("Applied", (line(item) for item in self.proposals if item.change is not None), shown),
            *section(waiting, (line(item) for item in self.proposals if item.change is None), shown),
            *section("Refused by the checks", refused, shown),
            *section("Notes", self.notes, shown),
            *section("Reviewed", [reviewed] if reviewed else []),
        ]


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) |:?\n", text, maxsplit=1)[0]


async def review_now(
    library: Library,
    *,
    asked_by: Literal["person", "agent"] = "person",
    may_apply: bool = True,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Review:
    """Runs a review that a person or an agent asked for, unless one is under way."""
    await library.fresh(force=True)
    with sole_worker(library, "review") as chosen:
        if not chosen:
            raise ConflictError("A review is already under way on this home.", "Try again when it has finished.")
        return await run_review(library, asked_by=asked_by, may_apply=may_apply, dry_run=dry_run, progress=progress)


async def run_review(
    library: Library,
    *,
    asked_by: Literal["person", "agent", "schedule"],
    may_apply: bool = True,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Review:
    """Consults the model, stages what it proposes, and reports. The caller must be the `sole_worker`."""
    unattended = asked_by == "schedule"

    async def wanted() -> bool:
        return not unattended or await is_running_unattended(library)

    review = Review(library.config.model.label, dry_run)
    consultation = Consultation(library, wanted, attended=asked_by == "person")
    try:
        await consultation.run(progress, resumable=not dry_run)
    except ModelError as error:
        consultation.error = str(error)
    if consultation.stopped or not await wanted():
        return review
    # A proposal is dropped if its skills were edited while the model worked.
    judged = [one for one in consultation.judged if not one.proposed or one.case.revisions() == one.revisions]
    review.spent, review.requests = consultation.budget.summary(), consultation.budget.requests
    review.reviewed = [skill.id for one in judged if one.answer for skill in one.case.skills]
    review.refused = [mask(text) for one in judged for text in one.refused]
    review.notes = [mask(text) for text in dict.fromkeys(consultation.notes)]
    if review.reviewed and consultation.error:
        review.notes.append(f"Not every request was answered: {consultation.error}")
    elif consultation.error:
        review.error = consultation.error
    with anyio.CancelScope(shield=True):
        try:
            await _stage(library, review, [p for one in judged for p in one.proposed], may_apply)
        except SkillkeepError as error:
            review.error, judged = str(error), []
        if not dry_run:
            await _record(library, review, judged, unattended)
    return review


async def _stage(library: Library, review: Review, proposed: Sequence[Proposed], may_apply: bool) -> None:
    if not proposed:
        return
    notes = [f"The curator's review: {review.spent}.", *review.notes]
    ideas = [one.idea for one in proposed]
    staged = await stage(
        library, CURATOR, ideas, via="curator", provider=review.model, notes=notes, dry_run=review.dry_run
    )
    review.dream = None if review.dry_run else staged.id
    for skipped in staged.skipped:
        text = f"{skipped.idea.summary}: {skipped.why}" if skipped.idea else str(skipped)
        (review.refused if skipped.fault else review.notes).append(text)
    left_out = [skipped.idea for skipped in staged.skipped]
    automatic = bool(review.dream) and may_apply and library.config.curator.auto_apply
    for one, proposal in zip((one for one in proposed if one.idea not in left_out), staged.proposals, strict=True):
        item = Item(proposal.summary, mask(one.idea.reason), [s.id for s in one.changed], one.dropped, proposal.id)
        review.proposals.append(item)
        if automatic and review.dream:
            await _apply(library, review.dream, item, one)


async def _apply(library: Library, dream: str, item: Item, one: Proposed) -> None:
    """Applies one proposal as a change of its own, or notes why it must wait for a person."""
    await library.fresh(force=True)
    await library.store.notice_edits([now for skill in one.changed if (now := library.catalogue.rows.get(skill.key))])
    by_person = await library.store.history.edited_by_person()
    if edited := [skill.id for skill in one.changed if skill.key in by_person]:
        item.withheld = f"a person has edited {' and '.join(edited)}"
    elif one.breaks_links:
        item.withheld = "another skill reaches into the folder that it would archive"
    elif one.kept < LEAST_KEPT_UNATTENDED:
        item.withheld = f"it keeps only {one.kept:.0%} of a skill's words"
    else:
        try:
            applied = await apply_dream(library, await open_dream(library, dream), CURATOR, approve=[item.id])
            item.change = applied.change.id if applied.change else None
            item.withheld = "" if applied.is_done else applied.why_not_done.rstrip(".")
        except SkillkeepError as error:
            item.withheld = str(error).rstrip(".")


async def _record(library: Library, review: Review, judged: Sequence[Judged], unattended: bool) -> None:
    staged = {id for item in review.proposals for id in item.skills}

    def verdict(one: Judged) -> str:
        if not one.answer:
            return SEEN
        if not one.answer.merges:
            return kept_by(review.model)
        return STAGED if one.case.skills[0].id in staged else SEEN

    # A case that got no answer goes to the back of the queue too, or it would stand in the way of the rest for good.
    await note_reviewed(library, [(one.case, one.revisions if one.answer else "", verdict(one)) for one in judged])
    await library.store.db.set(PROGRESS_KEY, None)
    review.report = await leave_report(library, "review", review.summary, review.lines(quotes=False))
    if unattended or not review.error:
        await note_review(library, review.error, unanswered=bool(review.error and not judged))

"""The ageing pass: marks unused skills stale, and archives those unused for long."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from ...changes.operations import LifecycleOperation, UndoOperation
from ...changes.writer import write, writing
from ...clients.skill_folders import loaded_by_clients
from ...errors import Action, ConflictError, RefusedError, SkillkeepError
from ...library.callers.access import Actor
from ...library.library import Library
from ...library.notice import NOTICE_DAYS
from ...search.query import prepare
from ...store.records import Skill
from ...store.tables import curator as curator_tables
from ...store.tables.timeline import DAY
from ...store.tables.usage import Use
from ...store.waiting import LONGEST_PAUSE
from ...text.phrases import counted
from ..report import LineFilter, leave_report, section
from ..state import AGEING_TAG, aged_too_early, load_state, note_aged
from . import rule
from .still_needed import still_needed

CURATOR = Actor("curator", "curator")

# An unattended pass lets go of the home's lock after this many skills, so that no agent's write waits long.
_UNATTENDED_BATCH = 25
_FAILURES_IN_A_ROW = 3
_CHECKED_AT_ONCE = 64


@dataclass(slots=True)
class Aged:
    id: str
    why: str
    change: int | None = None


@dataclass(slots=True)
class AgeingPass:
    dry_run: bool
    stale: list[Aged] = field(default_factory=list[Aged])
    archived: list[Aged] = field(default_factory=list[Aged])
    kept: list[Aged] = field(default_factory=list[Aged])
    report: Path | None = None

    @property
    def summary(self) -> str:
        stale, archived = counted(len(self.stale), "skill"), len(self.archived)
        if self.dry_run:
            return f"Dry run, nothing changed: {stale} would go stale and {archived:,} would be archived."
        return f"Marked {stale} stale and archived {archived:,}."

    def lines(self, shown: LineFilter = None) -> list[str]:
        def line(aged: Aged, back: Action | None = None) -> str:
            return f"{aged.id}: {aged.why}." + (f" Take it back: {back}" if aged.change else "")

        archived, stale = ("Would be archived", "Would go stale") if self.dry_run else ("Archived", "Stale")
        return [
            *section(archived, (line(aged, Action("restore", aged.id)) for aged in self.archived), shown),
            *section(stale, (line(aged, Action("undo", aged.change)) for aged in self.stale), shown),
            *section("Kept", map(line, self.kept), shown),
        ]


async def age(library: Library, *, unattended: bool, dry_run: bool = False, as_of: float | None = None) -> AgeingPass:
    """Runs one ageing pass. A dry run builds the very same change and leaves out the commit."""
    done = AgeingPass(dry_run or as_of is not None)
    await library.fresh(force=True)
    now = library.clock().timestamp() if as_of is None else as_of
    spared = [] if done.dry_run else await _take_back_early_ageing(library)
    steps, kept = await _plan(library, now, unattended)
    done.kept = spared + kept
    if unattended:
        await _take_in_batches(library, steps, now, done)
    elif steps:
        await _take(library, steps, now, done)
    if not done.dry_run:
        with anyio.CancelScope(shield=True):
            await _record(library, done, now)
    return done


async def unattended_hold(library: Library, now: float) -> str:
    """Why an unattended run archives nothing at present, if it does not."""
    db = library.store.db
    returned = await curator_tables.last_silence(db, rule.ABSENCE_DAYS * DAY, now)
    if not rule.is_on_hold(await curator_tables.silent_since(db, now), returned, now):
        return ""
    return (
        f"the library lay unused for over {rule.ABSENCE_DAYS} days, so archiving waits until it has been in use again "
        f"for {rule.RENEWED_DAYS} days"
    )


async def _take_back_early_ageing(library: Library) -> list[Aged]:
    """Undoes what was aged while the clock was ahead. A change that later ones stand in the way of stays."""
    spared: list[Aged] = []
    for change in reversed(await aged_too_early(library)):
        with suppress(ConflictError, RefusedError):
            await write(library, CURATOR, [UndoOperation(change=change.id)], "The clock was ahead.")
            spared += [Aged(step.id, "it was aged while the clock was ahead") for step in change.transitions]
    return spared


async def _due(library: Library, now: float) -> list[tuple[Skill, rule.Step]]:
    counts, timeline = await library.store.usage.counts(), await library.store.usage.timeline()
    return rule.steps_due(
        map(timeline.corrected, await library.skills(hidden=True)), counts, library.config.curator, now
    )


async def _plan(library: Library, now: float, unattended: bool) -> tuple[list[tuple[Skill, rule.Step]], list[Aged]]:
    """The steps to take, and the skills that are due but spared. One that is spared archiving still goes stale."""
    # A hand edit is a use, and one to a support file is known only once it has been looked for.
    old = [skill for skill, _ in await _due(library, now)]
    for start in range(0, len(old), _CHECKED_AT_ONCE):
        await library.store.notice_edits(old[start : start + _CHECKED_AT_ONCE])
    due = await _due(library, now)
    unseen = await loaded_by_clients(library) if due else {}
    hold = await unattended_hold(library, now) if unattended else ""
    spared: dict[int, str] = {}
    for skill, step in due:
        if skill.key in unseen:
            spared[skill.key] = f"{' and '.join(unseen[skill.key])} can load it without a use being counted"
        elif step == "archive" and unattended and rule.is_newly_imported(skill, now):
            spared[skill.key] = f"it was imported less than {rule.IMPORT_GRACE_DAYS} days ago"
        elif step == "archive" and hold:
            spared[skill.key] = hold
    spared |= await still_needed(library, [s for s, step in due if step == "archive" and s.key not in spared])
    steps: list[tuple[Skill, rule.Step]] = []
    for skill, step in due:
        if skill.key not in spared:
            steps.append((skill, step))
        elif skill.key not in unseen and skill.state == "active":
            steps.append((skill, "stale"))
    return steps, [Aged(skill.id, spared[skill.key]) for skill, _ in due if skill.key in spared]


async def _take_in_batches(
    library: Library, steps: Sequence[tuple[Skill, rule.Step]], now: float, done: AgeingPass
) -> None:
    """Commits the steps in batches. One that fails is retried skill by skill, so a stuck folder stops no other."""
    waiting = [steps[start : start + _UNATTENDED_BATCH] for start in range(0, len(steps), _UNATTENDED_BATCH)]
    failures = 0
    while waiting:
        batch, archived = waiting.pop(0), len(done.archived)
        try:
            await _take(library, batch, now, done)
            failures = 0
        except SkillkeepError as error:
            if len(batch) > 1:
                waiting[:0] = [[step] for step in batch]
            elif (failures := failures + 1) < _FAILURES_IN_A_ROW:
                done.kept.append(Aged(batch[0][0].id, str(error).rstrip(".")))
            else:
                raise
        if len(done.archived) > archived and not done.dry_run:
            # A skill that moves is indexed anew, and else the next search would wait for that.
            await prepare(library)
        await anyio.sleep(2 * LONGEST_PAUSE)


async def _take(library: Library, steps: Sequence[tuple[Skill, rule.Step]], now: float, done: AgeingPass) -> None:
    taken = AgeingPass(done.dry_run)
    async with writing(library, CURATOR, dry_run=done.dry_run) as writer:
        counts, timeline = await library.store.usage.counts(), await library.store.usage.timeline()
        for planned, step in steps:
            # It may have been used, pinned or moved since the plan was made.
            row, use = library.catalogue.rows.get(planned.key), counts.get(planned.key, Use())
            skill = row and timeline.corrected(row)
            due = skill and rule.step_due(skill, use.last_used_at, library.config.curator, now)
            if not skill or due not in (step, "archive"):
                continue
            try:
                await writer.perform(LifecycleOperation(action=step, name=skill.id))
            except SkillkeepError as error:
                taken.kept.append(Aged(skill.id, str(error).rstrip(".")))
            else:
                (taken.stale if step == "stale" else taken.archived).append(Aged(skill.id, _why(skill, use, now)))
        writer.draft.tag(AGEING_TAG)
        change = await writer.finish(taken.summary.rstrip("."))
        for aged in taken.stale + taken.archived:
            aged.change = change
    done.stale += taken.stale
    done.archived += taken.archived
    done.kept += taken.kept


def _why(skill: Skill, use: Use, now: float) -> str:
    days = counted(int((now - rule.unused_since(skill, use.last_used_at)) // DAY), "day")
    return f"unused for {days}" if use.uses else f"never used in {days}"


async def _record(library: Library, done: AgeingPass, now: float) -> None:
    """Leaves the report, which also covers any earlier pass that was cut short, and notes what the notice names."""
    state, history = await load_state(library), library.store.history
    changes = await history.tagged(AGEING_TAG)
    ours = {aged.change for aged in done.stale + done.archived}
    whole = AgeingPass(False, [*done.stale], [*done.archived], done.kept)
    for id in changes:
        if id > state.reported_change and id not in ours:
            for step in (await history.get(id)).transitions:
                aged = Aged(step.id, "unused; aged by an earlier pass that ended before its report", id)
                (whole.archived if "root" in step.fields else whole.stale).append(aged)
    done.report = await leave_report(library, "ageing", whole.summary, whole.lines())
    noted: dict[str, object] = {}
    if whole.archived:
        recent = state.archived if 0 <= now - (state.archived_at or 0) < NOTICE_DAYS * DAY else ()
        ids = dict.fromkeys([*(aged.id for aged in whole.archived), *recent])
        noted = {"archived": list(ids), "archived_at": now}
    await note_aged(library, reported_change=max(changes, default=0), **noted)

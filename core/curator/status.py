"""How the library stands: counts, use, what ages next, what the index saves, and the last run."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..clients.skill_folders import loaded_by_clients
from ..clock import from_epoch
from ..errors import Action
from ..library.callers.access import PERSON
from ..library.callers.audience import Audience
from ..library.library import Library
from ..library.overview.index import render_index
from ..library.spending import Spending, spending
from ..limits import CHARACTERS_IN_A_TOKEN
from ..store.layout import BUNDLED
from ..store.records import Skill
from ..store.tables.timeline import DAY
from ..store.tables.usage import Use
from ..text.phrases import counted
from .ageing import rule
from .ageing.run import unattended_hold
from .ageing.still_needed import still_needed
from .state import load_state

_LISTED = 5
_PINS_LISTED = 20


@dataclass(frozen=True, slots=True)
class Used:
    id: str
    uses: int
    last_used_at: datetime | None


@dataclass(frozen=True, slots=True)
class Coming:
    id: str
    at: datetime
    kept: str = ""
    """Why it will not be archived then."""


@dataclass(frozen=True, slots=True)
class LastRun:
    time: datetime
    summary: str
    report: Path | None


@dataclass(frozen=True, slots=True)
class CuratorStatus:
    enabled: bool
    paused: bool
    model: str
    spent_today: Spending
    counts: dict[str, int]
    origins: dict[str, int]
    pinned: int
    pins: dict[str, str]
    """By id: locked, or editable."""
    managed: int
    most_used: list[Used]
    least_used: list[Used]
    next_stale: list[Coming]
    next_archived: list[Coming]
    hold: str
    flat_index_tokens: int
    index_tokens: int
    tokens_saved: int
    last_run: LastRun | None
    next_review_at: datetime | None
    review_due: bool
    errors: dict[str, str]

    def lines(self, local: bool = True) -> list[str]:
        """The status as text. A remote client is shown no path, and no error, which could hold one."""

        def listed(title: str, items: list[str]) -> list[str]:
            return [f"{title}:", *(f"  {item}" for item in items)] if items else []

        def used(skills: list[Used]) -> list[str]:
            last = [f", last on {s.last_used_at:%Y-%m-%d}" if s.last_used_at else "" for s in skills]
            return [f"{s.id}: {counted(s.uses, 'use')}{when}" for s, when in zip(skills, last, strict=True)]

        def coming(skills: list[Coming]) -> list[str]:
            return [f"{s.id}: {s.at:%Y-%m-%d}" + (f", but kept: {s.kept}" if s.kept else "") for s in skills]

        pins = [f"{id} (agents may edit it)" if pin == "editable" else id for id, pin in self.pins.items()]
        if len(pins) > _PINS_LISTED:
            pins[_PINS_LISTED:] = [f"and {len(pins) - _PINS_LISTED:,} more"]
        running = f"paused ({Action('curate resume')})" if self.paused else "on"
        running = running if self.enabled else "off (enabled = false in config.toml)"
        review = f"from {self.next_review_at:%Y-%m-%d}" if self.next_review_at else "after the next idle spell"
        reviewer, run = self.model or "an agent, as no model is set", self.last_run
        last = f"{run.time:%Y-%m-%d %H:%M} UTC. {run.summary if local else ''}".strip() if run else "never."
        failures = [f"The last unattended {n} failed. {e if local else ''}".strip() for n, e in self.errors.items()]
        return [
            f"Unattended upkeep: {running}.",
            f"Skills: {', '.join(f'{number:,} {state}' for state, number in self.counts.items())}; "
            f"{self.pinned:,} pinned. The curator looks after {self.managed:,}: those that agents made, unless pinned.",
            f"Prompt tokens saved: about {self.tokens_saved:,} a conversation "
            f"(the index takes {self.index_tokens:,}; a flat list would take {self.flat_index_tokens:,}).",
            *listed("Pinned", pins),
            *listed("Most used", used(self.most_used)),
            *listed("Least used", used([one for one in self.least_used if one not in self.most_used])),
            *listed("Next to go stale", coming(self.next_stale)),
            *listed("Next to be archived", coming(self.next_archived)),
            *([f"On hold: {self.hold}."] if self.hold else []),
            f"Next review: {'due now' if self.review_due else review}, by {reviewer}.",
            *([f"Spent on the model today: {self.spent_today}."] if self.model else []),
            *failures,
            f"Last run: {last}",
            *([f"Its report: {run.report}"] if run and run.report and local else []),
        ]


async def status(library: Library, audience: Audience) -> CuratorStatus:
    """Gathers the status. It leaves out the skills that ship with Skillkeep and, for an agent, other projects'."""
    settings, state, now = library.config.curator, await load_state(library), library.clock().timestamp()
    served = await library.skills(archived=True, hidden=True)
    skills = [skill for skill in served if skill.root != BUNDLED and not audience.is_denied(skill)]
    skills = [skill for skill in skills if audience.is_person or audience.in_scope(skill)]
    live = [skill for skill in skills if skill.state != "archived"]
    counts, timeline = await library.store.usage.counts(), await library.store.usage.timeline()
    managed = [skill for skill in live if rule.is_managed(skill)]
    unseen = await loaded_by_clients(library) if managed else {}

    def used(skill: Skill) -> Used:
        uses, last = counts.get(skill.key, Use())
        return Used(skill.id, uses, from_epoch(last) if last else None)

    def idle_since(skill: Skill) -> float:
        return rule.unused_since(timeline.corrected(skill), counts.get(skill.key, Use()).last_used_at)

    def archived_at(skill: Skill) -> float:
        grace = timeline.true_time(skill.imported_at or 0) + rule.IMPORT_GRACE_DAYS * DAY
        return max(idle_since(skill) + settings.archive_after_days * DAY, grace)

    ageing = sorted((skill for skill in managed if skill.key not in unseen), key=idle_since)
    soonest = sorted(ageing, key=archived_at)[: 4 * _LISTED]
    needed = await still_needed(library, [skill for skill in soonest if skill.state == "stale"])
    needed |= {key: "another project needs it" for key, why in needed.items() if audience.is_kept_from(why)}
    soonest = sorted(soonest, key=lambda skill: skill.key in needed)[:_LISTED]
    by_use = sorted(live, key=lambda skill: (counts.get(skill.key, Use()).uses, idle_since(skill)))
    listed = (skill for skill in served if skill.state != "archived" and not skill.hidden)
    flat = sum(len(f"- {skill.id}: {skill.description}\n") for skill in listed) // CHARACTERS_IN_A_TOKEN
    index = len(await render_index(library, library.audience(PERSON))) // CHARACTERS_IN_A_TOKEN
    states = Counter(skill.state for skill in skills)
    report = library.home / state.last_report if state.last_report else None
    wait = rule.wait_after(settings, failed=state.review_unanswered)
    waits = ((state.reviewed_at, wait), (state.review_elsewhere_since, rule.wait_for_other(settings)))
    reviews = [since + seconds for since, seconds in waits if since]
    return CuratorStatus(
        enabled=settings.enabled,
        paused=state.paused,
        model=library.config.model.label,
        spent_today=await spending(library),
        counts={name: states[name] for name in ("active", "stale", "archived")},
        origins=dict(Counter(skill.origin for skill in live)),
        pinned=sum(skill.pinned for skill in live),
        pins={skill.id: skill.pin for skill in live if skill.pin},
        managed=len(managed),
        most_used=[one for one in map(used, by_use[: -_LISTED - 1 : -1]) if one.uses],
        least_used=[used(skill) for skill in by_use[:_LISTED]],
        next_stale=[
            Coming(skill.id, from_epoch(idle_since(skill) + settings.stale_after_days * DAY))
            for skill in [skill for skill in ageing if skill.state == "active"][:_LISTED]
        ],
        next_archived=[Coming(s.id, from_epoch(archived_at(s)), needed.get(s.key, "")) for s in soonest],
        hold=await unattended_hold(library, now) if managed else "",
        flat_index_tokens=flat,
        index_tokens=index,
        tokens_saved=max(flat - index, 0),
        last_run=LastRun(from_epoch(state.last_run_at), state.last_summary, report) if state.last_run_at else None,
        next_review_at=from_epoch(max(reviews)) if reviews else None,
        review_due=state.review_due,
        errors={name: text for name, text in (("review", state.review_error), ("dream", state.dream_error)) if text},
    )

"""The ageing rule: pure functions of a skill's record, the settings and the time."""

from collections.abc import Iterable, Mapping
from typing import Literal

from ...config import CuratorSettings
from ...store.layout import HOME
from ...store.records import Skill
from ...store.tables.timeline import DAY
from ...store.tables.usage import Use

ABSENCE_DAYS = 30
RENEWED_DAYS = 7
IMPORT_GRACE_DAYS = 30

Step = Literal["stale", "archive"]


def is_managed(skill: Skill) -> bool:
    """Whether it is the curator's to age and to review."""
    is_left_alone = skill.pinned or bool(skill.disabled)
    return skill.origin == "agent" and not is_left_alone and skill.root == HOME and skill.state != "archived"


def unused_since(skill: Skill, last_used_at: float | None) -> float:
    return max(skill.since, last_used_at or skill.since)


def step_due(skill: Skill, last_used_at: float | None, settings: CuratorSettings, now: float) -> Step | None:
    """What the plain rule does to a skill. A skill ages at the very second that its days are up."""
    if not is_managed(skill):
        return None
    unused = now - unused_since(skill, last_used_at)
    if unused >= settings.archive_after_days * DAY:
        return "archive"
    return "stale" if unused >= settings.stale_after_days * DAY and skill.state == "active" else None


def steps_due(
    skills: Iterable[Skill], counts: Mapping[int, Use], settings: CuratorSettings, now: float
) -> list[tuple[Skill, Step]]:
    unused = Use()
    return [(s, step) for s in skills if (step := step_due(s, counts.get(s.key, unused).last_used_at, settings, now))]


def is_newly_imported(skill: Skill, now: float) -> bool:
    return skill.imported_at is not None and now - skill.imported_at < IMPORT_GRACE_DAYS * DAY


def wait_after(settings: CuratorSettings, failed: bool) -> float:
    """The seconds from one review or weekly dream to the next."""
    return (min(settings.review_every_days, 1) if failed else settings.review_every_days) * DAY


def wait_for_other(settings: CuratorSettings) -> float:
    """The seconds after which this machine takes the review over from another that has not done it."""
    return (settings.review_every_days + max(settings.review_every_days, 1)) * DAY


def is_on_hold(last_request: float | None, returned: float | None, now: float) -> bool:
    """Whether an absence keeps unattended runs from archiving. `returned` is when the last one ended.

    After a return on 1 March, the hold ends on 8 March, provided that there was another request on 2 March or later.
    """
    if last_request is None:
        return False
    if now - last_request > ABSENCE_DAYS * DAY:
        return True
    return returned is not None and (now - returned < RENEWED_DAYS * DAY or last_request - returned < DAY)

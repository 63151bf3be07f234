"""Which stored times came from a clock that was wrong, and when those things really happened.

Nothing stored is rewritten, since it may be today's clock that is wrong. Times are corrected as they are read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..db.database import Database
from ..records import Skill

DAY = 86_400
SLACK_DAYS = 1
"""Two clocks that are both right can be a day apart, around midnight."""
_FIRST_POSSIBLE_DAY = 20_089
"""1 January 2025. No home is older, so a clock that showed an earlier day had been reset."""


@dataclass(frozen=True, slots=True)
class Timeline:
    now: float
    wrong_days: dict[int, float]
    """For each day that a wrong clock showed, when a right one was next read. It happened no later than that."""
    leaps: frozenset[int]
    """The days that the clock surely showed too early: it leapt there, and has come back."""

    def true_time(self, time: float) -> float:
        """The latest that something with this time can have happened."""
        if (day := int(time // DAY)) in self.wrong_days:
            return self.wrong_days[day]
        return self.now if is_ahead(time, self.now) else time

    def corrected(self, skill: Skill) -> Skill:
        """The skill with its true times."""
        since, imported_at = self.true_time(skill.since), skill.imported_at and self.true_time(skill.imported_at)
        is_right = (since, imported_at) == (skill.since, skill.imported_at)
        return skill if is_right else replace(skill, since=since, imported_at=imported_at)


def last_possible_day(now: float) -> int:
    return int(now // DAY) + SLACK_DAYS


def is_ahead(time: float, now: float) -> bool:
    return time // DAY > last_possible_day(now)


async def read_timeline(db: Database, now: float) -> Timeline:
    return timeline_of([first for (first,) in await db.rows("SELECT first FROM days_seen ORDER BY number")], now)


def timeline_of(readings: Sequence[float], now: float) -> Timeline:
    """Judges the clock's readings, in their order. One is wrong if it lies ahead, or before an earlier right one."""
    wrong: dict[int, float] = {}
    leaps: set[int] = set()
    unsettled: list[int] = []
    latest: int | None = None
    for time in (*readings, now):
        day = int(time // DAY)
        earliest = _FIRST_POSSIBLE_DAY if latest is None else latest - SLACK_DAYS
        if time != now and (is_ahead(time, now) or day < earliest):
            unsettled.append(day)
            continue
        wrong |= dict.fromkeys(unsettled, time)
        # A long run of days that starts near today is a real past, seen by a clock that is now behind.
        ahead = [day for day in unsettled if day > last_possible_day(now)]
        if ahead and latest is not None and max(ahead) - min(ahead) < min(ahead) - now // DAY:
            leaps.update(ahead)
        unsettled, latest = [], max(day, latest or day)
    return Timeline(now, wrong, frozenset(leaps))

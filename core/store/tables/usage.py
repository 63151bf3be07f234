"""Use counts and days of activity. They are written without waiting for the disk to sync."""

from typing import NamedTuple

from ...clock import Clock
from ..db.database import Database
from ..db.statements import IN_LIST, Row, listed
from .timeline import DAY as DAY
from .timeline import Timeline, is_ahead, last_possible_day, read_timeline

ACTIVITY_SECONDS = 60


class Use(NamedTuple):
    uses: int = 0
    last_used_at: float | None = None


class Usage:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock
        self._noted = 0.0
        self.activity_seconds: float = ACTIVITY_SECONDS

    async def count(self, key: int, project: str = "") -> None:
        now = self._clock().timestamp()
        if project:
            await self._db.record("INSERT INTO new_project_uses VALUES (?, ?, ?)", (key, now, project))
        else:
            await self._db.record("INSERT INTO new_uses VALUES (?, ?)", (key, now))

    async def counts(self) -> dict[int, Use]:
        """Maps each skill's key to its use. A skill that was never used is absent."""
        return await self._corrected(await self._db.rows("SELECT skill, uses, last_used_at FROM usage"))

    async def of(self, key: int) -> Use:
        return (await self.among([key])).get(key, Use())

    async def among(self, keys: list[int]) -> dict[int, Use]:
        query = f"SELECT skill, uses, last_used_at FROM usage WHERE skill {IN_LIST}"
        return await self._corrected(await self._db.rows(query, (listed(keys),)))

    async def totals(self) -> dict[int, int]:
        return {row[0]: row[1] for row in await self._db.rows("SELECT skill, uses FROM usage")}

    async def by_day(self, first: int, last: int, key: int | None = None) -> dict[int, int]:
        """The uses of one skill, or of all, on each of these days that had any."""
        if key is None:
            query, among = "day BETWEEN ? AND ?", (first, last)
        else:
            # The table is ordered by day, so naming each day spares a look at every other skill's rows.
            days = listed(range(first, last + 1))
            query, among = f"day {IN_LIST} AND skill = ?", (days, key)
        rows = await self._db.rows(f"SELECT day, sum(uses) FROM uses_by_day WHERE {query} GROUP BY day", among)
        return {row[0]: row[1] for row in rows}

    async def by_skill(self, first: int, last: int, most: int) -> list[tuple[int, int]]:
        """The keys of the skills that were used most on these days, each with its uses."""
        rows = await self._db.rows(
            "SELECT skill, sum(uses) AS total FROM uses_by_day WHERE day BETWEEN ? AND ? GROUP BY skill "
            "HAVING total > 0 ORDER BY total DESC, skill LIMIT ?",
            (first, last, most),
        )
        return [(key, uses) for key, uses in rows]

    async def timeline(self) -> Timeline:
        return await read_timeline(self._db, self._clock().timestamp())

    async def _corrected(self, rows: list[Row]) -> dict[int, Use]:
        """Each skill's use, with a last use that no wrong clock has moved or hidden."""
        timeline = await self.timeline()
        lasts = {key: timeline.true_time(last) for key, _, last in rows if last}
        if timeline.wrong_days:
            # The stored last use is the greatest time, so one that lies ahead hides every use since.
            hidden = [key for key, _, last in rows if last and is_ahead(last, timeline.now)]
            days = await self._db.rows(
                f"SELECT skill, day FROM uses_by_day WHERE day {IN_LIST}" + (f" OR skill {IN_LIST}" if hidden else ""),
                [listed(among) for among in ([*timeline.wrong_days], hidden) if among],
            )
            for key, day in days:
                lasts[key] = max(lasts.get(key, 0), min(timeline.true_time((day + 1) * DAY - 1), timeline.now))
        return {key: Use(uses, lasts.get(key)) for key, uses, _ in rows}

    async def most_used(self, days: int) -> list[int]:
        """The keys of the skills used in the last days, the most used first."""
        now = self._clock().timestamp()
        rows = await self._db.rows(
            "SELECT skill FROM uses_by_day WHERE day > ? AND day <= ? GROUP BY skill HAVING sum(uses) > 0 "
            "ORDER BY sum(uses) DESC, skill",
            (now // DAY - days, last_possible_day(now)),
        )
        return [key for (key,) in rows]

    async def most_used_in(self, project: str, days: int) -> list[int]:
        """Like `most_used`: first the skills used in this project, then those used outside any project."""
        now = self._clock().timestamp()
        rows = await self._db.rows(
            "SELECT skill, sum(here), sum(outside) FROM ("
            "SELECT skill, 0 AS here, uses AS outside FROM uses_by_day WHERE day > ?1 AND day <= ?2 UNION ALL "
            "SELECT skill, uses * (project = ?3), -uses FROM project_uses WHERE day > ?1 AND day <= ?2"
            ") GROUP BY skill HAVING sum(here) > 0 OR sum(outside) > 0 ORDER BY 2 DESC, 3 DESC, skill",
            (now // DAY - days, last_possible_day(now), project),
        )
        return [row[0] for row in rows]

    async def note_activity(self) -> None:
        """Records that a client is at work, at most once in `activity_seconds`."""
        now = self._clock().timestamp()
        if abs(now - self._noted) < self.activity_seconds:
            return
        self._noted = now
        await self._db.record(
            "INSERT INTO active_days VALUES (?, ?) ON CONFLICT (day) DO UPDATE SET last = max(last, excluded.last)",
            (int(now // DAY), now),
        )

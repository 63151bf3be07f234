"""What the curator remembers between runs."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..db.database import Database
from ..layout import HOME
from .timeline import DAY, last_possible_day

STATE_KEY = "curator"
PROGRESS_KEY = "curator_progress"
"""The key of a review that is under way. Its value holds the model's answers, and so some of the skills' text."""

Pair = tuple[int, int]
"""Two keys, the lower first. One skill on its own is a pair of the same key."""


class Reviewed(NamedTuple):
    time: float
    revisions: str
    verdict: str


async def update_state(db: Database, fields: Mapping[str, object]) -> None:
    """Sets some fields in one statement, so that no process overwrites another's. None removes a field."""
    await db.execute(
        "INSERT INTO kv VALUES (?1, json_patch('{}', ?2)) "
        "ON CONFLICT (key) DO UPDATE SET value = json_patch(value, ?2)",
        (STATE_KEY, json.dumps(fields)),
    )


async def has_managed_skills(db: Database) -> bool:
    """Whether the curator has any skill to look after. Idle servers ask often, so it reads only the database."""
    found = await db.rows(
        "SELECT 1 FROM skills WHERE origin = 'agent' AND present AND root = ? AND pin = '' LIMIT 1", (HOME,)
    )
    return bool(found)


async def silent_since(db: Database, now: float) -> float | None:
    """The time of the last request or, before the first, of the first skill that the curator could look after."""
    rows = await db.rows(
        """SELECT coalesce(
            (SELECT last FROM active_days WHERE day <= ?1 ORDER BY day DESC LIMIT 1),
            (SELECT min(coalesce(imported_at, since)) FROM skills WHERE origin = 'agent' AND since < (?1 + 1) * ?2)
        )""",
        (last_possible_day(now), DAY),
    )
    return rows[0][0]


async def last_silence(db: Database, seconds: float, now: float) -> float | None:
    """When the last silence of at least this length ended."""
    query = "SELECT max(ended) FROM silences WHERE seconds >= ? AND ended < ?"
    return (await db.rows(query, (seconds, (last_possible_day(now) + 1) * DAY)))[0][0]


async def reviewed(db: Database) -> dict[Pair, Reviewed]:
    rows = await db.rows("SELECT a, b, time, revisions, verdict FROM reviewed")
    return {(a, b): Reviewed(*rest) for a, b, *rest in rows}


async def note_reviewed(db: Database, notes: Iterable[tuple[Pair, Reviewed]]) -> None:
    async with db.transaction() as tx:
        await tx.executemany("INSERT OR REPLACE INTO reviewed VALUES (?, ?, ?, ?, ?)", [(*p, *n) for p, n in notes])

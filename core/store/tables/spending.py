"""The tokens that were spent on a model, shared by every process on the home."""

from typing import NamedTuple

from ..db.database import Database
from .timeline import DAY

_ADD = "INSERT INTO model_spending VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET tokens = max(tokens + ?3, 0)"


class Spent(NamedTuple):
    unattended: int
    attended: int


async def spent_between(db: Database, start: float, end: float) -> Spent:
    """The tokens of the whole days in which these two times lie, and of those between."""
    rows = await db.rows(
        "SELECT attended, sum(tokens) FROM model_spending WHERE day BETWEEN ? AND ? GROUP BY attended",
        (start // DAY, end // DAY),
    )
    sums: dict[int, int] = {row[0]: row[1] for row in rows}
    return Spent(sums.get(0, 0), sums.get(1, 0))


async def reserve(db: Database, time: float, least: int, most: int, cap: int) -> int:
    """Counts up to `most` unattended tokens, as far as the day's cap allows, or none if not even `least` are left."""
    async with db.transaction() as transaction:
        rows = await transaction.rows(
            "SELECT tokens FROM model_spending WHERE day = ? AND NOT attended", (time // DAY,)
        )
        left: int = cap - (rows[0][0] if rows else 0)
        if left < least:
            return 0
        await transaction.execute(_ADD, (time // DAY, False, min(left, most)))
    return min(left, most)


async def add(db: Database, time: float, tokens: int, attended: bool) -> None:
    """Adds tokens to a day. A negative number gives back what was reserved and not used."""
    await db.execute(_ADD, (time // DAY, attended, tokens))

"""What agents said of the skills that they followed."""

from typing import NamedTuple

from ..db.database import Database

_SELECT = "SELECT f.*, r.revision FROM feedback f LEFT JOIN feedback_revisions r USING (skill, time)"


class Feedback(NamedTuple):
    skill: int
    time: float
    author: str
    outcome: str
    note: str
    revision: str | None
    """The revision that it was about. Format 1 did not record one."""


async def add_feedback(db: Database, feedback: Feedback) -> None:
    async with db.transaction() as tx:
        await tx.execute("INSERT INTO feedback VALUES (?, ?, ?, ?, ?)", feedback[:5])
        await tx.execute("REPLACE INTO feedback_revisions VALUES (?, ?, ?)", (*feedback[:2], feedback.revision))


async def all_feedback(db: Database, since: float = 0) -> list[Feedback]:
    """Returns the feedback on every skill, oldest first."""
    rows = await db.rows(f"{_SELECT} WHERE f.time >= ? ORDER BY f.rowid", (since,))
    return [Feedback(*row) for row in rows]


async def latest_feedback(db: Database, skill: int, most: int) -> list[Feedback]:
    """Returns the last feedback on one skill, newest first."""
    rows = await db.rows(f"{_SELECT} WHERE f.skill = ? ORDER BY f.rowid DESC LIMIT ?", (skill, most))
    return [Feedback(*row) for row in rows]

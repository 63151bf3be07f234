"""Where the history says that skills have lain."""

import json

from ..db.database import Database


async def folders_since(db: Database, dream: str, proposal: str, time: float) -> dict[int, list[str]]:
    """For each skill that a proposal concerns, the folders that it has been moved out of since a time."""
    found: dict[int, list[str]] = {}
    for key, fields in await db.rows(
        """SELECT p.skill, t.fields FROM proposal_skills p LEFT JOIN transitions t ON t.skill = p.skill
        AND (SELECT time FROM changes WHERE id = t.change) >= ? WHERE p.dream = ? AND p.proposal = ?""",
        (time, dream, proposal),
    ):
        found.setdefault(key, []).extend(json.loads(fields or "{}").get("folder", [])[:1])
    return found

"""Where the history says that skills have lain."""

import json

from ..db.database import Database


async def folders_since(db: Database, dream: str, proposal: str) -> dict[int, list[str]]:
    """For each skill that a proposal concerns, the folders that it has been moved out of since its dream was staged."""
    found: dict[int, list[str]] = {}
    for key, fields in await db.rows(
        """SELECT p.skill, t.fields FROM proposal_skills p LEFT JOIN transitions t ON t.skill = p.skill
        AND t.change > (SELECT last_change FROM inbox WHERE dream = p.dream) WHERE p.dream = ? AND p.proposal = ?""",
        (dream, proposal),
    ):
        found.setdefault(key, []).extend(json.loads(fields or "{}").get("folder", [])[:1])
    return found

"""Reading skills straight from the database: a few for a handshake that cannot wait, and the texts they have had."""

from collections.abc import Mapping, Sequence

from ..db.database import Database
from ..db.statements import IN_LIST, listed
from ..layout import ARCHIVE
from ..records import Root, Skill

_COLUMNS = "key, root, folder, id, main, name, description, platforms, manual, state, when_to_use, disabled"


async def stored_skills(
    db: Database, roots: Mapping[str, Root], keys: Sequence[int], names: Sequence[str]
) -> list[Skill]:
    """The servable rows, as of the last sweep, that have one of the keys or that one of the names may mean."""
    tests = [f"key IN ({', '.join('?' * len(keys))})", *["id LIKE ? OR name LIKE ?"] * len(names)]
    rows = await db.rows(
        f"SELECT {_COLUMNS} FROM skills WHERE ({' OR '.join(tests)}) AND present AND problem = ''",
        [*keys, *(pattern for name in names for pattern in ("%" + name, name))],
    )
    found = [
        Skill(roots[row[1]].path, **dict(zip(_COLUMNS.split(", "), row, strict=True)))
        for row in rows
        if row[1] in roots
    ]
    order = list(roots)
    return sorted(found, key=lambda skill: order.index(skill.root))


async def archived_ids(db: Database, ids: Sequence[str]) -> list[str]:
    """Returns those of the ids that are in the archive, and not by a person's wish."""
    rows = await db.rows("SELECT id FROM skills WHERE root = ? AND present AND NOT put_away", (ARCHIVE,))
    found = {id for (id,) in rows}
    return [id for id in ids if id in found]


async def versions_of(db: Database, digests: Sequence[str]) -> dict[str, dict[int, bool]]:
    """Maps each digest to the keys of the skills whose SKILL.md has had it, and to whether each was an agent's then."""
    found: dict[str, dict[int, bool]] = {}
    for digest, key, by_agent in await db.rows(
        f"SELECT digest, skill, by_agent FROM versions WHERE digest {IN_LIST}",
        (listed(digests),),
    ):
        found.setdefault(digest, {})[key] = bool(by_agent)
    return found


async def last_readable(db: Database, key: int) -> str:
    """Returns the digest of the last SKILL.md of a skill that could be read, or an empty string."""
    found = await db.rows("SELECT digest FROM versions WHERE skill = ? ORDER BY seq DESC LIMIT 1", (key,))
    return found[0][0] if found else ""

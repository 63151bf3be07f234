"""Reading a few skills straight from the database, for a handshake that cannot wait for the whole catalogue."""

from collections.abc import Mapping, Sequence

from ..db.database import Database
from ..layout import ARCHIVE
from ..records import Root, Skill

_COLUMNS = "key, root, folder, id, main, name, description, platforms, manual, state"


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
        Skill(roots[root].path, key, root, folder, id, main, name, text, "", platforms, manual, state=state)
        for key, root, folder, id, main, name, text, platforms, manual, state in rows
        if root in roots
    ]
    order = list(roots)
    return sorted(found, key=lambda skill: order.index(skill.root))


async def archived_ids(db: Database, ids: Sequence[str]) -> list[str]:
    """Returns those of the ids that are in the archive."""
    found = {id for (id,) in await db.rows("SELECT id FROM skills WHERE root = ? AND present", (ARCHIVE,))}
    return [id for id in ids if id in found]

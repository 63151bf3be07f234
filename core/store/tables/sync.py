"""What a home has shared with its remote. It lies in the database, so that a restored backup takes it back too."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from ..db.database import Database
from ..layout import ARCHIVE
from ..records import NO_SKILL, Skill
from .curator import STATE_KEY
from .usage import DAY, Use

CONFLICT_KEY = "sync:"
"""How the key starts of a proposal that brings a conflict. The conflict's id follows."""
SCRUB_KEY = "sync_scrub"
"""Set while our git repository may hold a purged skill."""

_LEDGER_KEY, _PENDING_KEY = "sync", "sync_pending"
_DECIDED = """SELECT p.key FROM dreams d CROSS JOIN proposals p ON p.dream = d.id WHERE d.via = 'sync' AND (
    p.state IN ('rejected', 'applied') OR d.closed IN ('discarded', 'reverted')
    OR EXISTS (SELECT 1 FROM tags WHERE tag = 'dream:' || p.dream || ':' || p.id))"""


@dataclass(slots=True)
class SyncLedger:
    """Skills are named by their identities here, and other files by their paths."""

    remote: str = ""
    base: str = ""
    """The last commit that this home has taken in or published."""
    behind: dict[str, str] = field(default_factory=dict[str, str])
    """What could not be taken in, each with the last commit that was taken in for it. It is not published either."""
    missing: list[str] = field(default_factory=list[str])
    """Skills that went in a way that looks like a lost disk. They are never published as removed."""
    withheld: list[str] = field(default_factory=list[str])
    """Skills that have something left to publish."""
    seq: int = 0
    change: int = 0
    """Up to this change, and that `seq` of the catalogue, all else is published."""
    skills_inode: int = 0
    """Of skills/. When it differs, the folder has been replaced, as by an empty mount point."""


@dataclass(slots=True)
class Pending:
    """What becomes true once a change with `tag` is committed, or once the remote has the ledger's commit."""

    ledger: SyncLedger
    tag: str = ""
    uses: list[tuple[int, int]] = field(default_factory=list[tuple[int, int]])
    """Each skill's key, with the count that the remote then knows."""
    conflicts: list[str] = field(default_factory=list[str])
    """The ids of the conflicts that the database then need not keep."""


async def read_ledger(db: Database) -> SyncLedger:
    found = await db.get(_LEDGER_KEY)
    return SyncLedger(**found) if found else SyncLedger()


async def read_pending(db: Database) -> Pending | None:
    found = await db.get(_PENDING_KEY)
    return Pending(SyncLedger(**found.pop("ledger")), **found) if found else None


async def expect(db: Database, pending: Pending) -> None:
    """Notes what a step will make true, so that the next sync knows it even if this one is killed."""
    async with db.transaction(durable=True) as tx:
        await tx.set(_PENDING_KEY, asdict(pending))


async def settle(db: Database, pending: Pending) -> None:
    """Records that the step which `expect` announced has happened."""
    async with db.transaction(durable=True) as tx:
        await tx.set(_LEDGER_KEY, asdict(pending.ledger))
        await tx.set(_PENDING_KEY, None)
        await tx.executemany("REPLACE INTO shared_uses VALUES (?, ?)", pending.uses)
        await tx.executemany("DELETE FROM sync_conflicts WHERE id = ?", ((id,) for id in pending.conflicts))


async def cursor(db: Database) -> tuple[int, int]:
    """Returns the catalogue's latest `seq` and the latest change's id, for a ledger to note."""
    ((seq, change),) = await db.rows("SELECT (SELECT max(seq) FROM skills), (SELECT max(id) FROM changes)")
    return seq or 0, change or 0


async def mark(db: Database) -> list[float]:
    """Returns numbers that tell whether there is news: a write, a new skill, a decided conflict or a review."""
    (found,) = await db.rows(
        f"""SELECT (SELECT max(id) FROM changes), (SELECT max(key) FROM skills), (SELECT count(*) FROM ({_DECIDED})),
        (SELECT json_extract(value, '$.reviewed_at') FROM kv WHERE key = ?)""",
        (STATE_KEY,),
    )
    return [number or 0 for number in found]


async def changed_skills(db: Database, ledger: SyncLedger) -> set[str]:
    """The identities of the skills that anything may have happened to since the ledger was written."""
    rows = await db.rows(
        "SELECT identity FROM skills WHERE seq > ? "
        "UNION SELECT identity FROM transitions CROSS JOIN skills ON key = skill WHERE change > ?",
        (ledger.seq, ledger.change),
    )
    return {identity for (identity,) in rows}


async def removed_files(db: Database, ledger: SyncLedger) -> dict[str, bool]:
    """Maps each file of memory or guidance that was removed since then to whether it ever went by hand."""
    rows = await db.rows(
        "SELECT path, max(kind = 'hand') FROM changes CROSS JOIN edits ON change = id "
        "WHERE id > ? AND skill = ? AND new_hash IS NULL GROUP BY path",
        (ledger.change, NO_SKILL),
    )
    return {path: bool(by_hand) for path, by_hand in rows}


async def archived_by_curator(db: Database, ledger: SyncLedger) -> set[int]:
    rows = await db.rows(
        "SELECT skill, kind, max(change) FROM changes CROSS JOIN transitions ON change = changes.id "
        "WHERE changes.id > ? AND json_extract(fields, '$.root[1]') = ? GROUP BY skill",
        (ledger.change, ARCHIVE),
    )
    return {key for key, kind, _ in rows if kind == "curator"}


async def shared_uses(db: Database) -> dict[int, int]:
    return {row[0]: row[1] for row in await db.rows("SELECT skill, uses FROM shared_uses")}


async def add_uses(db: Database, gained: Mapping[int, Use], shared: Mapping[int, int]) -> None:
    """Counts other machines' uses. The curator does not take them for activity on this one."""
    async with db.transaction() as tx:
        await tx.executemany(
            "INSERT INTO usage VALUES (?1, ?2, ?3) ON CONFLICT (skill) DO UPDATE SET uses = uses + ?2, "
            "last_used_at = nullif(max(coalesce(last_used_at, 0), coalesce(?3, 0)), 0)",
            ((key, *use) for key, use in gained.items()),
        )
        await tx.executemany(
            "INSERT INTO uses_by_day VALUES (?1, ?2, ?3) ON CONFLICT (day, skill) DO UPDATE SET uses = uses + ?3",
            ((int(last // DAY), key, uses) for key, (uses, last) in gained.items() if uses and last),
        )
        await tx.executemany("REPLACE INTO shared_uses VALUES (?, ?)", shared.items())


async def add_conflicts(db: Database, conflicts: Iterable[tuple[str, str, str]]) -> None:
    """Stores the id, the skill's identity and the record of each."""
    if rows := list(conflicts):
        async with db.transaction(durable=True) as tx:
            await tx.executemany("REPLACE INTO sync_conflicts VALUES (?, ?, ?)", rows)


async def own_conflicts(db: Database) -> dict[str, str]:
    return {row[0]: row[1] for row in await db.rows("SELECT id, record FROM sync_conflicts")}


async def decided_conflicts(db: Database) -> set[str]:
    return {key.removeprefix(CONFLICT_KEY) for (key,) in await db.rows(_DECIDED)}


async def note_purged(db: Database, skills: Sequence[Skill]) -> None:
    """Records that skills are purged. Call it before they are erased, while their versions are still known."""
    async with db.transaction(durable=True) as tx:
        for skill in skills:
            digests = [
                digest for (digest,) in await tx.rows("SELECT digest FROM versions WHERE skill = ?", (skill.key,))
            ]
            await tx.execute("INSERT OR IGNORE INTO purged VALUES (?, ?)", (skill.identity, json.dumps(digests)))
            await tx.execute("DELETE FROM sync_conflicts WHERE identity = ?", (skill.identity,))
        await tx.set(SCRUB_KEY, True)


async def purged(db: Database) -> dict[str, list[str]]:
    """Maps the identity of each skill that was purged here to the hashes of the SKILL.md files that it had."""
    return {identity: json.loads(digests) for identity, digests in await db.rows("SELECT * FROM purged")}

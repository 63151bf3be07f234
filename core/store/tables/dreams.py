"""Which dreams exist, who staged them, and what was decided."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Literal

from ..db.database import Database
from ..db.statements import IN_LIST, listed
from ..records import Skill

Closed = Literal["", "discarded", "withdrawn", "reverted"]
Decided = Literal["pending", "approved", "rejected", "applied"]

# The tag commits with the change that applies a proposal, so it is true even when a crash kept `state` from following.
_TAG = "'dream:' || p.dream || ':' || p.id"
_WAITING = f"""inbox i INDEXED BY inbox_open
    CROSS JOIN dreams d ON d.id = i.dream CROSS JOIN proposals p ON p.dream = d.id
    WHERE i.open AND p.state IN ('pending', 'approved') AND NOT EXISTS (SELECT 1 FROM tags WHERE tag = {_TAG})"""


@dataclass(frozen=True, slots=True)
class DreamRow:
    id: str
    time: float
    folder: str
    live_root: str
    via: str
    author: str
    scope: str
    closed: Closed = ""


@dataclass(frozen=True, slots=True)
class Decision:
    id: str
    digest: str
    key: str
    state: Decided = "pending"
    note: str = ""
    withheld: str = ""


@dataclass(frozen=True, slots=True)
class DreamRecord:
    """All that the database holds of one dream."""

    row: DreamRow
    number: int
    """Its place in the order of staging."""
    decisions: dict[str, Decision] = field(default_factory=dict[str, Decision])
    changes: list[int] = field(default_factory=list[int])
    """The changes that applied its proposals, newest first."""
    ever_undone: set[int] = field(default_factory=set[int])


def applied_tag(dream: str, proposal: str) -> str:
    return f"dream:{dream}:{proposal}"


def folder_of(db: Database, row: DreamRow) -> Path:
    return db.path.parent / row.folder


async def waiting(db: Database) -> list[DreamRow]:
    """Returns the dreams with something left to decide or apply, oldest first, but for those whose folder is gone."""
    rows = [DreamRow(*row) for row in await db.rows(f"SELECT DISTINCT d.* FROM {_WAITING} ORDER BY i.number")]
    return [row for row in rows if os.path.isdir(folder_of(db, row))]


async def pending_count(db: Database) -> int:
    return len(await waiting(db))


async def open_proposals(db: Database) -> int:
    """How many proposals are still to decide or apply."""
    present = {row.id for row in await waiting(db)}
    counts = await db.rows(f"SELECT p.dream, count(*) FROM {_WAITING} GROUP BY p.dream") if present else []
    return sum(count for dream, count in counts if dream in present)


async def staged_for(db: Database, skill: Skill) -> list[str]:
    """The waiting dreams that would change a skill, oldest first."""
    found = await db.rows(
        f"""SELECT DISTINCT d.* FROM {_WAITING}
        AND EXISTS (SELECT 1 FROM proposal_skills WHERE (skill, dream, proposal) = (?, p.dream, p.id))
        ORDER BY i.number""",
        (skill.key,),
    )
    return [row.id for row in (DreamRow(*row) for row in found) if os.path.isdir(folder_of(db, row))]


async def waiting_keys(db: Database) -> set[str]:
    present = {row.id for row in await waiting(db)}
    return {key for dream, key in await db.rows(f"SELECT p.dream, p.key FROM {_WAITING}") if dream in present}


async def waiting_with(db: Database, keys: Collection[str]) -> list[DreamRow]:
    """The dreams in which a proposal with one of these keys waits, oldest first."""
    query = f"SELECT DISTINCT d.* FROM {_WAITING} AND +p.key {IN_LIST} ORDER BY i.number"
    return [DreamRow(*row) for row in await db.rows(query, (listed(keys),))]


async def waiting_skills(db: Database) -> list[tuple[str, int]]:
    """The id of each waiting dream, paired with the key of each skill that it concerns."""
    ids = listed([row.id for row in await waiting(db)])
    rows = await db.rows(f"SELECT DISTINCT dream, skill FROM proposal_skills WHERE dream {IN_LIST}", (ids,))
    return [(dream, skill) for dream, skill in rows]


async def last_closed(db: Database, most: int) -> list[DreamRow]:
    """The newest dreams in which nothing waits."""
    query = "SELECT d.* FROM inbox CROSS JOIN dreams d ON d.id = dream WHERE NOT open ORDER BY number DESC LIMIT ?"
    return [DreamRow(*row) for row in await db.rows(query, (most,))]


async def unrecorded(db: Database, ids: Collection[str]) -> list[str]:
    query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM dreams)"
    return [id for (id,) in await db.rows(query, (listed(ids),))]


async def rejection(db: Database, key: str) -> str | None:
    """The reason, which may be empty, for which a person rejected a proposal with this key. None if nobody did."""
    rows = await db.rows("SELECT note FROM proposals WHERE state = 'rejected' AND key = ? ORDER BY note DESC", (key,))
    return rows[0][0] if rows else None


async def declined_keys(db: Database) -> set[str]:
    """Returns the keys of the proposals that a person rejected, or whose dream they discarded or reverted."""
    rows = await db.rows(
        """SELECT p.key FROM proposals p JOIN dreams d ON d.id = p.dream
        WHERE p.state = 'rejected' OR d.closed = 'reverted' OR (d.closed = 'discarded' AND p.state != 'applied')"""
    )
    return {key for (key,) in rows}


async def get_dream(db: Database, id: str) -> DreamRow | None:
    return next((DreamRow(*row) for row in await db.rows("SELECT * FROM dreams WHERE id = ?", (id,))), None)


async def all_dreams(db: Database) -> list[DreamRow]:
    return [DreamRow(*row) for row in await db.rows("SELECT * FROM dreams ORDER BY time, id")]


async def records(db: Database, ids: Collection[str]) -> dict[str, DreamRecord]:
    """The records of those of these dreams that have one."""
    given = (listed(ids),)
    rows = await db.rows(f"SELECT number, d.* FROM dreams d JOIN inbox ON dream = d.id WHERE d.id {IN_LIST}", given)
    found = {row[0]: DreamRecord(DreamRow(*row), number) for number, *row in rows}
    proposals = await db.rows(
        f"""SELECT dream, change, EXISTS (SELECT 1 FROM tags WHERE tag = 'undo:' || t.change),
        id, digest, key, CASE WHEN change THEN 'applied' ELSE state END, note, withheld
        FROM proposals p LEFT JOIN tags t ON t.tag = {_TAG} WHERE dream {IN_LIST}""",
        (listed(found),),
    )
    for dream, change, undone, *decision in proposals:
        one = found[dream]
        one.decisions[decision[0]] = Decision(*decision)
        one.changes[:] = sorted({*one.changes, change} - {None}, reverse=True)
        if undone:
            one.ever_undone.add(change)
    return found


async def applying_changes(db: Database, dream: str) -> list[int]:
    """Returns the changes that applied a dream's proposals, newest first."""
    rows = await db.rows(
        "SELECT DISTINCT change FROM tags WHERE tag > ? AND tag < ? ORDER BY change DESC",
        (f"dream:{dream}:", f"dream:{dream};"),
    )
    return [change for (change,) in rows]


async def record(
    db: Database, row: DreamRow, decided: Iterable[Decision] = (), skills: Iterable[tuple[int, str]] = ()
) -> None:
    """Stores a dream with some of its proposals. `skills` pairs a skill's key with a proposal's id."""
    async with db.transaction(durable=True) as transaction:
        await transaction.execute("INSERT OR REPLACE INTO dreams VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(row))
        await transaction.executemany(
            "INSERT OR REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((row.id, *astuple(decision)) for decision in decided),
        )
        await transaction.executemany(
            "INSERT OR IGNORE INTO proposal_skills VALUES (?, ?, ?)",
            ((skill, row.id, proposal) for skill, proposal in skills),
        )


async def note_backup(db: Database, dream: str, folder: str) -> None:
    await db.set(f"backups:{dream}", [*await backups_of(db, dream), folder])


async def backups_of(db: Database, dream: str) -> list[str]:
    """Returns the folders where applying a dream left copies, so that a purge can find them."""
    return await db.get(f"backups:{dream}") or []


async def proposals_for(db: Database, skill: Skill) -> list[tuple[str, str]]:
    """Every dream and proposal that ever concerned a skill."""
    rows = await db.rows("SELECT dream, proposal FROM proposal_skills WHERE skill = ?", (skill.key,))
    return [(dream, proposal) for dream, proposal in rows]


async def forget(db: Database, dream: str, proposals: Sequence[str]) -> None:
    """Removes proposals, and their dream once it has none."""
    pairs = [(dream, proposal) for proposal in proposals]
    async with db.transaction(durable=True) as transaction:
        await transaction.executemany("DELETE FROM proposals WHERE dream = ? AND id = ?", pairs)
        await transaction.executemany("DELETE FROM proposal_skills WHERE dream = ? AND proposal = ?", pairs)
        await transaction.execute(
            "DELETE FROM dreams WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM proposals WHERE dream = ?1)", (dream,)
        )


async def progress(db: Database, provider: str, path: str) -> tuple[str, bytes]:
    """Returns a source's stamp, if weekly dreams have read it to its end, and the hashes of what they read."""
    rows = await db.rows("SELECT stamp, seen FROM dream_sources WHERE provider = ? AND path = ?", (provider, path))
    return (rows[0][0], rows[0][1]) if rows else ("", b"")


async def save_progress(db: Database, provider: str, path: str, stamp: str, seen: bytes) -> None:
    await db.execute("INSERT OR REPLACE INTO dream_sources VALUES (?, ?, ?, ?)", (provider, path, stamp, seen))

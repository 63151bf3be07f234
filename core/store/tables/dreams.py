"""Which dreams exist, who staged them, and what was decided."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from ..db.database import Database
from ..records import Skill

Closed = Literal["", "discarded", "withdrawn", "reverted"]
Decided = Literal["pending", "approved", "rejected", "applied"]

# The tag commits with the change that applies a proposal, so it is true even when a crash kept `state` from following.
_TAG = "'dream:' || p.dream || ':' || p.id"
_WAITING = f"""proposals p JOIN dreams d ON d.id = p.dream
    WHERE p.state IN ('pending', 'approved') AND d.closed = '' AND NOT EXISTS (SELECT 1 FROM tags WHERE tag = {_TAG})"""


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


def applied_tag(dream: str, proposal: str) -> str:
    return f"dream:{dream}:{proposal}"


def folder_of(db: Database, row: DreamRow) -> Path:
    return db.path.parent / row.folder


async def waiting(db: Database) -> list[DreamRow]:
    """Returns the dreams with something left to decide or apply, oldest first, but for those whose folder is gone."""
    rows = [DreamRow(*row) for row in await db.rows(f"SELECT DISTINCT d.* FROM {_WAITING} ORDER BY d.time, d.id")]
    return [row for row in rows if os.path.isdir(folder_of(db, row))]


async def pending_count(db: Database) -> int:
    return len(await waiting(db))


async def staged_for(db: Database, skill: Skill) -> list[str]:
    """The waiting dreams that would change a skill, oldest first."""
    found = await db.rows(
        f"""SELECT DISTINCT d.* FROM proposal_skills s CROSS JOIN {_WAITING}
        AND s.skill = ? AND s.dream = p.dream AND s.proposal = p.id ORDER BY d.time, d.id""",
        (skill.key,),
    )
    return [row.id for row in (DreamRow(*row) for row in found) if os.path.isdir(folder_of(db, row))]


async def waiting_keys(db: Database) -> set[str]:
    present = {row.id for row in await waiting(db)}
    return {key for dream, key in await db.rows(f"SELECT p.dream, p.key FROM {_WAITING}") if dream in present}


async def rejected_keys(db: Database) -> dict[str, str]:
    """The key of each proposal that a person rejected, with the reason if one was given."""
    return {row[0]: row[1] for row in await db.rows("SELECT key, note FROM proposals WHERE state = 'rejected'")}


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


async def decisions(db: Database, dream: str) -> dict[str, Decision]:
    rows = await db.rows(
        f"""SELECT id, digest, key,
        CASE WHEN EXISTS (SELECT 1 FROM tags WHERE tag = {_TAG}) THEN 'applied' ELSE state END,
        note, withheld FROM proposals p WHERE dream = ?""",
        (dream,),
    )
    return {row[0]: Decision(*row) for row in rows}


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


async def latest_time(db: Database, before: float) -> float:
    return (await db.rows("SELECT coalesce(max(time), 0) FROM dreams WHERE time < ?", (before,)))[0][0]


async def note_backup(db: Database, dream: str, folder: str) -> None:
    await db.set(f"backups:{dream}", [*await backups_of(db, dream), folder])


async def backups_of(db: Database, dream: str) -> list[str]:
    """Returns the folders where applying a dream left copies, so that a purge can find them."""
    return await db.get(f"backups:{dream}") or []


async def skills_of(db: Database, dream: str) -> set[int]:
    return {key for (key,) in await db.rows("SELECT skill FROM proposal_skills WHERE dream = ?", (dream,))}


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

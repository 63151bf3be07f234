"""Benchmark runs and their episodes. Records are JSON that core/guidance defines."""

from typing import NamedTuple

from ..db.database import Database


class RunRow(NamedTuple):
    id: int
    finished: bool
    record: str


class EpisodeRow(NamedTuple):
    stage: str
    guidance: str
    record: str


async def add_run(db: Database, plan: str, record: str) -> int:
    async with db.transaction() as transaction:
        return await transaction.insert("INSERT INTO guidance_runs (plan, record) VALUES (?, ?)", (plan, record))


async def update_run(db: Database, run: int, record: str, finished: bool) -> None:
    await db.execute("UPDATE guidance_runs SET record = ?, finished = ? WHERE id = ?", (record, finished, run))


async def latest_run(db: Database, plan: str) -> RunRow | None:
    rows = await db.rows("SELECT id, finished, record FROM guidance_runs WHERE plan = ? ORDER BY id DESC", (plan,))
    return RunRow(*rows[0]) if rows else None


async def runs(db: Database) -> list[RunRow]:
    """Returns the stored runs, newest first."""
    return [RunRow(*row) for row in await db.rows("SELECT id, finished, record FROM guidance_runs ORDER BY id DESC")]


async def put_episode(db: Database, run: int, scenario: str, repeat: int, row: EpisodeRow) -> None:
    values = (run, row.stage, row.guidance, scenario, repeat, row.record)
    await db.execute("INSERT OR REPLACE INTO guidance_episodes VALUES (?, ?, ?, ?, ?, ?)", values)


async def episodes(db: Database, run: int) -> list[EpisodeRow]:
    found = await db.rows("SELECT stage, guidance, record FROM guidance_episodes WHERE run = ? ORDER BY rowid", (run,))
    return [EpisodeRow(*row) for row in found]

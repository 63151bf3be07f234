"""The moments that were found in transcripts, and how far each transcript has been searched."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from ..db.database import Database
from ..db.statements import IN_LIST, listed

MomentKind = Literal["instruction", "correction", "interruption", "failure"]


class Moment(NamedTuple):
    """A place in a transcript that may hold a lesson."""

    id: str
    source: str
    line: int
    kind: MomentKind
    quote: str
    context: list[tuple[int, str, str]]
    """The line, the role and the text of what led to it."""
    folder: str
    project: str = ""
    """The remote or the path that its project is known by."""
    is_personal: bool = False


class Harvested(NamedTuple):
    stamp: str
    cues: str
    bookmark: tuple[int, int, str]
    problems: list[tuple[int, str]]


async def harvested(db: Database, sources: Collection[str]) -> dict[str, Harvested]:
    query = f"SELECT source, stamp, cues, bookmark, problems FROM harvested WHERE source {IN_LIST}"
    return {
        source: Harvested(stamp, cues, json.loads(bookmark), json.loads(problems))
        for source, stamp, cues, bookmark, problems in await db.rows(query, (listed(sources),))
    }


async def was_harvested(db: Database, source: str) -> bool:
    return bool(await db.rows("SELECT 1 FROM harvested WHERE source = ?", (source,)))


async def save(db: Database, source: str, read: Harvested, moments: Sequence[Moment], is_whole: bool) -> None:
    """Stores what one reading found. After a reading of the whole file, that replaces what earlier ones found."""
    async with db.transaction() as tx:
        if is_whole:
            await tx.execute("DELETE FROM moments WHERE source = ?", (source,))
        await tx.execute(
            "REPLACE INTO harvested VALUES (?1, ?2, ?3, ?4, ?5, EXISTS "
            "(SELECT 1 FROM harvested WHERE source = ?1 AND listed))",
            (source, read.stamp, read.cues, json.dumps(read.bookmark), json.dumps(read.problems)),
        )
        await tx.executemany(
            "INSERT OR IGNORE INTO moments SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 "
            "WHERE ?1 NOT IN (SELECT id FROM settled_moments)",
            [(m.id, source, m.line, m.kind, m.quote, json.dumps(m.context), *m[6:]) for m in moments],
        )


async def set_listed(db: Database, sources: Collection[str]) -> None:
    """Records which transcripts the settings name now, and forgets those that they named before."""
    given = (listed(sources),)
    async with db.transaction() as tx:
        gone = f"FROM harvested WHERE listed AND source NOT {IN_LIST}"
        await tx.execute(f"DELETE FROM moments WHERE source IN (SELECT source {gone})", given)
        await tx.execute(f"DELETE {gone}", given)
        await tx.execute(f"UPDATE harvested SET listed = 1 WHERE NOT listed AND source {IN_LIST}", given)


async def folders(db: Database) -> list[tuple[str, str]]:
    """Pairs each folder in which a moment waits with the project that is stored for it."""
    return [(folder, project) for folder, project in await db.rows("SELECT DISTINCT folder, project FROM moments")]


async def set_projects(db: Database, of_folder: Mapping[str, str]) -> None:
    async with db.transaction() as tx:
        await tx.executemany("UPDATE moments SET project = ?2 WHERE folder = ?1", list(of_folder.items()))


async def waiting(db: Database, project: str | None = None) -> list[Moment]:
    """The moments of one project, or of all, in the order of their transcripts."""
    rows = await db.rows("SELECT * FROM moments WHERE project = coalesce(?, project) ORDER BY source, line", (project,))
    return [Moment(*row)._replace(context=json.loads(row[5]), is_personal=bool(row[8])) for row in rows]


async def waiting_count(db: Database, project: str) -> int:
    """How many moments of a project wait in the transcripts that the settings name."""
    query = "SELECT count(DISTINCT id) FROM moments JOIN harvested USING (source) WHERE project = ? AND listed"
    return (await db.rows(query, (project,)))[0][0]


async def settled(db: Database, ids: Collection[str]) -> set[str]:
    return {id for (id,) in await db.rows(f"SELECT id FROM settled_moments WHERE id {IN_LIST}", (listed(ids),))}


async def settle(db: Database, ids: Collection[str]) -> None:
    """Records that moments have been dealt with, and erases their text."""
    if ids:
        async with db.transaction() as tx:
            await tx.executemany("INSERT OR IGNORE INTO settled_moments VALUES (?)", [(id,) for id in ids])
            await tx.execute(f"DELETE FROM moments WHERE id {IN_LIST}", (listed(ids),))


async def erase(db: Database) -> bool:
    """Erases all that was copied from transcripts, which are then searched anew. Returns whether any had been."""
    any_read = bool(await db.rows("SELECT 1 FROM harvested UNION ALL SELECT 1 FROM settled_moments LIMIT 1"))
    async with db.transaction() as tx:
        await tx.execute("DELETE FROM moments")
        await tx.execute("DELETE FROM harvested")
    return any_read

"""The search tables. Each write is one transaction, so a reader or a killed process never meets half of one."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from ...db.database import Database
from ...db.statements import IN_LIST, Row, Transaction, listed
from ...records import Skill
from .postings import BLOCK, CODE_SHIFT, TERM_BITS, Batch, revise, split_terms, unpack

ANALYSIS = 2
"""Raise it when the same text would give other terms or weights. Every skill is then indexed again."""

_TERM = (1 << TERM_BITS) - 1
_FEW_SKILLS, _FEW_BYTES = 32, 200_000
_SMALL_BYTES = 10_000
# The same text as `mark_of` gives.
_MARK = f"'{ANALYSIS} ' || substr(s.digest, 1, 16) || ' ' || s.id"


def mark_of(skill: Skill) -> str:
    return f"{ANALYSIS} {skill.digest[:16]} {skill.id}"


Postings = tuple[int, int, bytes, bytes, int, int, int]
"""A term, a block, and the columns of search_postings."""


async def due(
    db: Database, roots: Iterable[str], after: int | None, keys: Collection[int] = ()
) -> tuple[list[int], list[int]]:
    """Returns the keys to index and the keys to take out, among the rows that are named or changed after a `seq`."""
    found = await db.rows(
        f"""SELECT s.key, s.present AND s.problem = '' AS wanted FROM skills s
        LEFT JOIN search_marks m ON m.skill = s.key LEFT JOIN search_shelves h ON h.id = m.shelf
        WHERE (s.seq > ? OR s.key {IN_LIST}) AND s.root {IN_LIST}
        AND CASE WHEN wanted THEN m.mark IS NOT {_MARK} OR h.root IS NOT s.root ELSE m.mark IS NOT NULL END""",
        (after, listed(keys), listed(roots)),
    )
    return [key for key, wanted in found if wanted], [key for key, wanted in found if not wanted]


async def save(db: Database, skills: Sequence[Skill], batch: Batch, afresh: bool = False) -> list[int]:
    """Puts a batch on its shelf; `afresh` first empties the shelf.

    If another process got further with some of the skills, nothing is written and their keys are given.
    """
    keys = [skill.key for skill in skills]
    async with db.transaction(is_small=len(batch.terms) < _SMALL_BYTES and not afresh) as tx:
        found = await tx.rows(
            f"""SELECT s.key, s.root, {_MARK}, m.mark FROM skills s LEFT JOIN search_marks m ON m.skill = s.key
            WHERE s.present AND s.key {IN_LIST}""",
            (listed(keys),),
        )
        current = {key: (root, mark) for key, root, mark, held in found if key not in batch.unread or held != mark}
        if overtaken := [skill.key for skill in skills if current.get(skill.key) != (skill.root, mark_of(skill))]:
            return overtaken
        place = (skills[0].root, keys[0] // BLOCK)
        await tx.execute("INSERT OR IGNORE INTO search_shelves (root, block) VALUES (?, ?)", place)
        ((shelf,),) = await tx.rows("SELECT id FROM search_shelves WHERE root = ? AND block = ?", place)
        first = keys[0] // BLOCK * BLOCK
        marked = "SELECT 1 FROM search_marks WHERE skill BETWEEN ? AND ? AND shelf = ? LIMIT 1"
        if afresh or not await tx.rows(marked, (first, first + BLOCK - 1, shelf)):
            await tx.execute("DELETE FROM search_postings WHERE id BETWEEN ? AND ?", _span(shelf))
            await tx.execute("DELETE FROM search_marks WHERE shelf = ?", (shelf,))
        held = await _held(tx, keys)
        await _rewrite(tx, shelf, held.pop(shelf, {}), batch.terms)
        for other, sequences in held.items():
            await _rewrite(tx, other, sequences)
        marks = [(skill.key, shelf, "" if skill.key in batch.unread else mark_of(skill)) for skill in skills]
        await tx.executemany("INSERT OR REPLACE INTO search_marks VALUES (?, ?, ?)", marks)
        await tx.executemany("REPLACE INTO search_sequences VALUES (?, ?)", zip(keys, batch.sequences, strict=True))
        await tx.execute("INSERT OR IGNORE INTO search_stems SELECT value FROM json_each(?)", (listed(batch.stems),))
    return []


async def remove_gone(db: Database) -> None:
    """Takes out every skill, of whatever root, that is no longer there to be served."""
    gone = """SELECT m.skill FROM search_marks m LEFT JOIN skills s ON s.key = m.skill
        WHERE s.key IS NULL OR NOT s.present OR s.problem != '' ORDER BY m.skill LIMIT ?"""
    while await db.rows(gone, (1,)):
        async with db.transaction() as tx:
            keys = [key for (key,) in await tx.rows(gone, (BLOCK,))]
            for shelf, sequences in (await _held(tx, keys)).items():
                await _rewrite(tx, shelf, sequences)
            for table in ("search_marks", "search_sequences"):
                await tx.execute(f"DELETE FROM {table} WHERE skill {IN_LIST}", (listed(keys),))


async def prune_stems(db: Database, term_of: Callable[[str], int]) -> None:
    """Keeps only the stems that some indexed name or description still has."""
    async with db.transaction() as tx:
        live = await tx.rows(f"SELECT DISTINCT id & {_TERM} FROM search_postings WHERE in_about")
        terms = {term for (term,) in live}
        dead = [stem for (stem,) in await tx.rows("SELECT stem FROM search_stems") if term_of(stem) not in terms]
        await tx.execute(f"DELETE FROM search_stems WHERE stem {IN_LIST}", (listed(dead),))
        await tx.execute("DELETE FROM search_sequences WHERE skill NOT IN (SELECT skill FROM search_marks)")


async def postings(db: Database, roots: Iterable[str], terms: Iterable[int]) -> list[Postings]:
    return await db.rows(
        f"""SELECT t.value, h.block, p.about, p.text, p.in_about, p.in_text, p.weight
        FROM json_each(?) t CROSS JOIN search_shelves h
        CROSS JOIN search_postings p ON p.id = (h.id << {TERM_BITS}) + t.value WHERE h.root {IN_LIST}""",
        (listed(terms), listed(roots)),
    )


async def frequencies(db: Database, roots: Iterable[str], terms: Iterable[int]) -> dict[int, int]:
    """For each known term, how many skills have it in their name or description."""
    found = await db.rows(
        f"""SELECT t.value, sum(p.in_about) FROM json_each(?) t CROSS JOIN search_shelves h
        CROSS JOIN search_postings p ON p.id = (h.id << {TERM_BITS}) + t.value
        WHERE h.root {IN_LIST} GROUP BY t.value""",
        (listed(terms), listed(roots)),
    )
    return dict[int, int](found)


async def sequences(db: Database, keys: Iterable[int], most_terms: int) -> dict[int, bytes]:
    sql = f"SELECT skill, substr(codes, 1, ?) FROM search_sequences WHERE skill {IN_LIST}"
    return {key: codes or b"" for key, codes in await db.rows(sql, (2 * most_terms, listed(keys)))}


async def known_stems(db: Database, stems: Iterable[str]) -> set[str]:
    return {stem for (stem,) in await db.rows(f"SELECT stem FROM search_stems WHERE stem {IN_LIST}", (listed(stems),))}


async def stems_beginning(db: Database, prefix: str, most: int) -> list[str]:
    """Returns the stems that begin with the prefix, the shortest first."""
    sql = "SELECT stem FROM search_stems WHERE stem > ? AND stem < ? ORDER BY length(stem), stem LIMIT ?"
    return [stem for (stem,) in await db.rows(sql, (prefix, prefix + "\U0010ffff", most))]


def _span(shelf: int) -> tuple[int, int]:
    return shelf << TERM_BITS, (shelf << TERM_BITS) + _TERM


async def _held(tx: Transaction, keys: Sequence[int]) -> dict[int, dict[int, bytes]]:
    """Returns the term sequences of those of the skills that are indexed, grouped by shelf."""
    held: dict[int, dict[int, bytes]] = {}
    for shelf, key, codes in await tx.rows(
        f"SELECT shelf, skill, codes FROM search_marks LEFT JOIN search_sequences USING (skill) WHERE skill {IN_LIST}",
        (listed(keys),),
    ):
        held.setdefault(shelf, {})[key] = codes
    return held


async def _rewrite(tx: Transaction, shelf: int, dropped: dict[int, bytes], added: bytes = b"") -> None:
    """Takes the dropped skills off a shelf, finding their terms by their sequences, and adds a batch's terms."""
    first, last = _span(shelf)
    if len(dropped) > _FEW_SKILLS or len(added) > _FEW_BYTES or not all(dropped.values()):
        old = await tx.rows("SELECT id, about, text FROM search_postings WHERE id BETWEEN ? AND ?", (first, last))
    else:
        codes = {code for sequence in dropped.values() for code in unpack(sequence)}
        codes.update(columns[0] >> CODE_SHIFT for columns in split_terms(added))
        old = await tx.rows(
            f"""SELECT p.id, p.about, p.text FROM json_each(?) c CROSS JOIN search_postings p
            ON p.id BETWEEN c.value AND c.value + {(1 << CODE_SHIFT) - 1}""",
            (listed(first + (code << CODE_SHIFT) for code in codes),),
        )
    slots = {key % BLOCK for key in dropped}
    emptied: list[tuple[int]] = []

    def merged() -> Iterator[Row]:
        new = {columns[0]: columns for columns in split_terms(added, first)}
        for id, old_about, old_text in old:
            _, new_about, new_text, *_ = new.pop(id, (id, b"", b""))
            about, in_about, _ = revise(old_about, slots, new_about)
            text, in_text, weight = revise(old_text, slots, new_text)
            if not in_text:
                emptied.append((id,))
            elif about != old_about or text != old_text:
                yield id, about, text, in_about, in_text, weight
        yield from new.values()

    # The rows are made as the database's thread takes them, so they neither pile up nor hold the event loop.
    rows = merged() if old else split_terms(added, first)
    await tx.stream("REPLACE INTO search_postings VALUES (?, ?, ?, ?, ?, ?)", rows)
    await tx.executemany("DELETE FROM search_postings WHERE id = ?", emptied)

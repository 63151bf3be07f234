"""The record of changes, and the file contents that they refer to."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import Action, NotFoundError, StorageError
from ..db.database import Database
from ..db.statements import IN_LIST, Params, Transaction, listed
from ..layout import MEMORIES, PROJECTS_FILE, WRITABLE_ROOTS, project_folder
from ..records import Change, Edit, Entry, Folders, Transition, digest_of
from .diffs import file_diff, standing_diff

# The limit is inside too, or SQLite would list all of a skill's changes to give the last ten.
_LATEST_IN = (
    "id IN (SELECT DISTINCT change FROM {} CROSS JOIN changes ON changes.id = change "
    "WHERE skill = ?1 AND applied AND {} ORDER BY change DESC LIMIT ?2)"
)
_NARROWED = "(?3 IS NULL OR time >= ?3) AND (?4 IS NULL OR lower(?4) IN (lower(author), kind))"


@dataclass(frozen=True, slots=True)
class ChangeFilter:
    author: str = ""
    project: str = ""
    skill: int | None = None
    without: Sequence[int] | None = None
    """With it, only the changes of skills, and of others than these."""
    taught_since: float | None = None
    """With it, only the changes in which an agent has edited a skill or memory since that time."""

    def as_sql(self) -> tuple[str, list[object]]:
        tests: list[tuple[str, Sequence[object]]] = [("applied", ())]
        if self.author:
            tests.append(("author = ?", [self.author]))
        if self.skill is not None:
            tests.append(("id IN (SELECT change FROM transitions WHERE skill = ?)", [self.skill]))
        if self.project:
            # A project's name holds nothing that GLOB reads as a pattern, and another name fits nothing.
            paths = [f"{folder}/{project_folder(self.project)}/*" for folder in (*WRITABLE_ROOTS, MEMORIES)]
            test = (
                "id IN (SELECT change FROM transitions WHERE path GLOB ? OR path GLOB ? "
                "UNION SELECT change FROM edits WHERE skill = 0 AND path GLOB ?)"
            )
            tests.append((test, paths))
        if self.taught_since is not None:
            edited = "EXISTS (SELECT 1 FROM edits WHERE change = changes.id AND path != ?)"
            tests.append((f"kind = 'agent' AND time >= ? AND {edited}", [self.taught_since, PROJECTS_FILE]))
        if self.without is not None:
            test = f"id IN (SELECT change FROM transitions WHERE skill NOT {IN_LIST})"
            tests.append((test, [listed(self.without)]))
        return " AND ".join(test for test, _ in tests), [value for _, values in tests for value in values]


class History:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def log(
        self, skill: int | None = None, limit: int = -1, since: float | None = None, author: str | None = None
    ) -> list[Change]:
        """The changes of one skill, or all, newest first. `author` is a name, or a kind such as `agent`."""
        where = "?1 IS NULL" if skill is None else _LATEST_IN.format("transitions" if skill else "edits", _NARROWED)
        sql = f"applied AND {where} AND {_NARROWED} ORDER BY id DESC LIMIT ?2"
        return await self._load(sql, (skill, limit, since, author))

    async def page(self, wanted: ChangeFilter, start: int, size: int, whole: bool = True) -> list[Change]:
        """Without `whole`, they lack their edits and transitions, of which one import may have thousands."""
        where, values = wanted.as_sql()
        return await self._load(f"{where} ORDER BY id DESC LIMIT ? OFFSET ?", (*values, size, start), whole)

    async def count(self, wanted: ChangeFilter) -> int:
        where, values = wanted.as_sql()
        return (await self._db.rows(f"SELECT count(*) FROM changes WHERE {where}", values))[0][0]

    async def authors(self, wanted: ChangeFilter) -> list[str]:
        where, values = wanted.as_sql()
        return sorted(
            name for (name,) in await self._db.rows(f"SELECT DISTINCT author FROM changes WHERE {where}", values)
        )

    async def undoers(self, ids: Sequence[int]) -> dict[int, int | None]:
        """`undone_by` for those of the changes that were ever undone."""
        tags = {undo_tag(id): id for id in ids}
        query = f"SELECT DISTINCT tag FROM tags WHERE tag {IN_LIST}"
        return {tags[tag]: await self.undone_by(tags[tag]) for (tag,) in await self._db.rows(query, (listed(tags),))}

    async def get(self, id: int) -> Change:
        if 0 < id < 2**63 and (found := await self._load("id = ?", (id,))):
            return found[0]
        raise NotFoundError(f"There is no change {id}.", "{} and a skill's history list the changes.", Action("log"))

    async def unapplied(self) -> list[Change]:
        return await self._load("NOT applied ORDER BY id", ())

    async def tagged(self, tag: str) -> list[int]:
        """The changes that were committed with a tag, oldest first."""
        return [id for (id,) in await self._db.rows("SELECT change FROM tags WHERE tag = ? ORDER BY change", (tag,))]

    async def undone_by(self, id: int) -> int | None:
        """Returns the id of the change that undid this one, unless that was itself undone."""
        for undo in await self.tagged(undo_tag(id)):
            if await self.undone_by(undo) is None:
                return undo
        return None

    async def conflicts(self) -> list[tuple[int, str]]:
        """Returns the change and path of each edit that gave way to a hand edit, until that file changes again.

        The first change that follows is only the record of those bytes.
        """
        rows = await self._db.rows(
            "SELECT change, path FROM edits AS e WHERE conflict AND (SELECT count(*) FROM edits AS later "
            "WHERE later.skill = e.skill AND later.file = e.file AND later.change > e.change) <= 1"
        )
        return [(change, path) for change, path in rows]

    async def edited_by_person(self) -> set[int]:
        """The keys of the skills whose files a person has edited, by hand or by a command."""
        rows = await self._db.rows(
            "SELECT DISTINCT skill FROM edits JOIN changes ON id = change "
            "WHERE kind = 'hand' OR (kind = 'person' AND old_hash IS NOT NULL)"
        )
        return {key for (key,) in rows}

    async def content(self, hash: str) -> bytes:
        for (packed,) in await self._db.rows("SELECT zlib FROM blobs WHERE hash = ?", (hash,)):
            try:
                if digest_of(data := zlib.decompress(packed)) == hash:
                    return data
            except zlib.error:
                break
        raise StorageError("A stored version of a file is missing or damaged. Nothing was changed.", "Use a backup.")

    async def find_content(self, start: str) -> bytes | None:
        """The stored version whose hash starts so, if there is one."""
        rows = await self._db.rows("SELECT hash FROM blobs WHERE hash BETWEEN ? AND ? LIMIT 1", (start, f"{start}g"))
        return await self.content(rows[0][0]) if rows else None

    async def diff(self, change: Change, skill: int | None = None) -> str:
        """Returns the diff of a whole change, or of what it did to one skill."""
        parts = [standing_diff(transition) for transition in change.transitions if skill in (None, transition.skill)]
        for edit in (edit for edit in change.edits if skill in (None, edit.skill)):
            old, new = [(entry, await self.content(entry.hash)) if entry else None for entry in (edit.old, edit.new)]
            parts.append(file_diff(edit.path, old, new))
        return "".join(parts)

    async def _load(self, where: str, params: Params, whole: bool = True) -> list[Change]:
        heads = await self._db.rows(
            f"SELECT id, time, kind, author, summary, moves, folders, shape FROM changes WHERE {where}", params
        )
        if not (heads and whole):
            return [
                Change(id, time, kind, author, summary, (), (), (), {}, {})
                for id, time, kind, author, summary, *_ in heads
            ]
        among = (f"WHERE change {IN_LIST}", (listed(head[0] for head in heads),))
        edits: dict[int, list[Edit]] = defaultdict(list)
        for id, skill, file, path, *sides in await self._db.rows(f"SELECT * FROM edits {among[0]}", among[1]):
            old, new = (Entry(hash, mode) if hash else None for hash, mode in (sides[0:2], sides[2:4]))
            edits[id].append(Edit(skill, file, path, old, new))
        transitions: dict[int, list[Transition]] = defaultdict(list)
        for id, skill, name, path, fields, uses, last, used in await self._db.rows(
            f"SELECT * FROM transitions {among[0]}", among[1]
        ):
            transitions[id].append(Transition(skill, name, path, _pairs(fields), uses, last, bool(used)))
        return [
            Change(
                id,
                time,
                kind,
                author,
                summary,
                tuple(edits[id]),
                tuple(transitions[id]),
                tuple((source, target) for source, target in json.loads(moves)),
                _pairs(folders),
                _pairs(shape),
            )
            for id, time, kind, author, summary, moves, folders, shape in heads
        ]


def undo_tag(id: int) -> str:
    return f"undo:{id}"


def _pairs(text: str) -> dict[str, tuple[Any, Any]]:
    return {key: (first, second) for key, (first, second) in json.loads(text).items()}


def pack(contents: Mapping[str, bytes]) -> list[tuple[str, bytes]]:
    return [(hash, zlib.compress(data, 1 if len(data) > 65_536 else 6)) for hash, data in contents.items()]


async def save_blobs(tx: Transaction, packed: Iterable[tuple[str, bytes]]) -> None:
    await tx.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", packed)


async def save_change(tx: Transaction, change: Change, applied: bool, tags: Iterable[str] = ()) -> int:
    """Writes a change under a new id, and returns the id."""
    shapes: tuple[object, Folders, Folders] = (change.moves, change.folders, change.shape)
    id = await tx.insert(
        "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (change.time, change.kind, change.author, change.summary, applied, *map(json.dumps, shapes)),
    )
    await tx.executemany(
        "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
        ((id, e.skill, e.file, e.path, *(e.old or (None, None)), *(e.new or (None, None))) for e in change.edits),
    )
    await tx.executemany(
        "INSERT INTO transitions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        ((id, t.skill, t.id, t.path, json.dumps(t.fields), t.uses, t.last_used_at, t.used) for t in change.transitions),
    )
    await tx.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", ((tag, id) for tag in tags))
    return id


async def drop_change(tx: Transaction, id: int) -> None:
    for table in ("edits", "transitions", "tags"):
        await tx.execute(f"DELETE FROM {table} WHERE change = ?", (id,))
    await tx.execute("DELETE FROM changes WHERE id = ?", (id,))

"""Remembered queries, the skills that each brought up, and the conversations that suggestions were made in."""

import sqlite3
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .... import limits
from ....clock import Clock
from ....errors import StorageError
from ...db.side_database import SideDatabase
from ...db.statements import IN_LIST, listed
from ...layout import QUERIES
from ..usage import DAY

QueryKind = Literal["search", "prompt"]

_LEADS_TO_OPENING_SECONDS = 1800
_ONE_TASK_SECONDS = 3600
_LIVE_CONVERSATION_SECONDS = 6 * 3600


class Asker(NamedTuple):
    client: str
    person: str
    """Empty for the owner, and else the name of a token."""
    project: str


class TaughtQuery(NamedTuple):
    """A query that led to a skill being opened."""

    skill: str
    text: str
    project: str
    rank: int
    """The skill's place among the hits, by the skills' text alone."""
    kind: QueryKind


class QueryLog:
    """All that is in queries.db, where a skill goes by its identity. A method that would wait raises `StorageError`."""

    def __init__(self, home: Path, clock: Clock) -> None:
        self._db, self._clock = SideDatabase(home / QUERIES, Path(__file__).with_suffix(".sql")), clock

    def add(self, kind: QueryKind, asker: Asker, text: str, fit: str, ranks: Mapping[str, int]) -> None:
        """Stores a query, with the rank of each skill that it brought up."""
        with self._writing() as db:
            row = (self._now, kind, *asker, fit, text)
            query = db.execute("INSERT INTO queries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
            db.executemany("INSERT INTO offers VALUES (?, ?, ?, NULL, NULL)", [(query, *one) for one in ranks.items()])
            db.execute("DELETE FROM queries WHERE id <= ?", (query - limits.REMEMBERED_QUERIES,))

    def note_opened(self, skill: str, asker: Asker, terms_of: Callable[[str], bytes | None]) -> None:
        """Credits the latest search, and the latest prompt, that brought the skill up for this asker."""
        # A hook may run under another name than the agent that it serves.
        offered = self._rows(
            """SELECT max(q.id), q.text, o.opened FROM queries q INDEXED BY queries_by_time
            CROSS JOIN offers o ON o.query = q.id AND o.skill = ?
            WHERE q.time >= ? AND q.person = ? AND (q.client = ? OR q.kind = 'prompt') GROUP BY q.kind""",
            (skill, self._now - _LEADS_TO_OPENING_SECONDS, asker.person, asker.client),
        )
        if led := [(self._now, terms_of(text), query, skill) for query, text, opened in offered if opened is None]:
            with self._writing() as db:
                db.executemany("UPDATE offers SET opened = ?, terms = ? WHERE query = ? AND skill = ?", led)

    def take_back(self, skill: str, person: str) -> None:
        """Unlearns the queries of the last task for which a person's agent opened a skill."""
        opened = self._rows(
            """SELECT o.opened, q.text FROM offers o JOIN queries q ON q.id = o.query
            WHERE o.skill = ? AND o.opened AND q.person = ? ORDER BY o.opened DESC""",
            (skill, person),
        )
        if texts := {text for time, text in opened if time >= opened[0][0] - _ONE_TASK_SECONDS}:
            with self._writing() as db:
                db.execute(
                    f"""UPDATE offers SET terms = NULL
                    WHERE skill = ? AND query IN (SELECT id FROM queries WHERE text {IN_LIST})""",
                    (skill, listed(texts)),
                )

    def taught_terms(self, skills: Collection[str]) -> list[tuple[str, bytes]]:
        """Pairs each of these skills with the terms of each query that led to it, the newest first."""
        return self._rows(
            f"""SELECT o.skill, o.terms FROM offers o JOIN queries q ON q.id = o.query
            WHERE o.skill {IN_LIST} AND o.terms IS NOT NULL AND q.time >= ? ORDER BY q.id DESC""",
            (listed(skills), self._oldest),
        )

    def taught(self, holding: Collection[bytes] | None = None, most_bytes: int = 0) -> list[TaughtQuery]:
        """Returns each query that led to a skill in a search of the whole library, once, the newest first.

        With `holding`, a query must have one of these terms, or so many that not all were stored: `most_bytes`.
        """
        rows = self._rows(
            """SELECT o.skill, q.text, q.project, o.rank, q.kind, max(q.id) AS latest
            FROM offers o JOIN queries q ON q.id = o.query WHERE o.terms IS NOT NULL AND o.rank AND q.time >= ?
            AND (length(o.terms) >= ? OR EXISTS (SELECT 1 FROM json_each(?) WHERE instr(hex(o.terms), value)))
            GROUP BY o.skill, q.text, q.project ORDER BY latest DESC""",
            (self._oldest, 0 if holding is None else most_bytes, listed([t.hex().upper() for t in holding or ()])),
        )
        return [TaughtQuery(*row[:-1]) for row in rows]

    def leading_to(self, skills: Collection[str]) -> list[tuple[str, int]]:
        """Returns each query that led to one of these skills, and how often, the most frequent first."""
        return self._rows(
            f"""SELECT q.text, count(*) AS times FROM offers o JOIN queries q ON q.id = o.query
            WHERE o.skill {IN_LIST} AND o.terms IS NOT NULL AND q.time >= ?
            GROUP BY q.text ORDER BY times DESC, max(q.id) DESC""",
            (listed(skills), self._oldest),
        )

    def unanswered(self, since: float, fit: str) -> list[str]:
        """Returns the searches with this fit after which no hit was opened, the newest first."""
        rows = self._rows(
            """SELECT text FROM queries q WHERE time >= ? AND kind = 'search' AND fit = ? AND text != ''
            AND NOT EXISTS (SELECT 1 FROM offers WHERE query = q.id AND opened) ORDER BY id DESC""",
            (max(since, self._oldest), fit),
        )
        return [text for (text,) in rows]

    def suggested(self, since: float) -> list[tuple[str, int, int]]:
        """Returns each suggested skill, how often it was shown, and how often it was then opened."""
        return self._rows(
            """SELECT o.skill, count(*), count(o.opened) FROM queries q JOIN offers o ON o.query = q.id
            WHERE q.time >= ? AND q.kind = 'prompt' GROUP BY o.skill""",
            (max(since, self._oldest),),
        )

    def add_repeat(self, entry: str) -> None:
        with self._writing() as db:
            db.execute("INSERT INTO repeats VALUES (?, ?)", (self._now, entry))

    def repeats(self, since: float) -> list[tuple[str, int]]:
        """Returns each instruction that was repeated, and how often, the most repeated first."""
        sql = "SELECT text, count(*) AS times FROM repeats WHERE time >= ? GROUP BY text ORDER BY times DESC, text"
        return self._rows(sql, (max(since, self._oldest),))

    def met_in(self, conversation: str) -> set[str]:
        """Returns the skills that were suggested or opened in a conversation."""
        return {skill for (skill,) in self._rows("SELECT skill FROM met WHERE conversation = ?", (conversation,))}

    def note_prompt(self, asker: Asker, conversation: str, skills: Collection[str]) -> None:
        """Records that a hook has asked, and that a conversation has met these skills."""
        with self._writing() as db:
            db.execute("REPLACE INTO hook_calls VALUES (?, ?)", (asker.client, self._now))
            if conversation:
                db.execute(
                    "INSERT INTO conversations VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET time = excluded.time",
                    (conversation, self._now, asker.person, asker.project),
                )
                db.executemany("INSERT OR IGNORE INTO met VALUES (?, ?)", [(conversation, skill) for skill in skills])

    def note_met(self, skill: str, asker: Asker, conversation: str | None) -> None:
        """Records that a skill was opened in a conversation. None stands for the person's latest in the project."""
        latest = self._rows(
            """SELECT id, EXISTS (SELECT 1 FROM met WHERE conversation = id AND skill = ?) FROM conversations
            WHERE time >= ? AND person = ? AND coalesce(id = ?, project = ?) ORDER BY time DESC LIMIT 1""",
            (skill, self._now - _LIVE_CONVERSATION_SECONDS, asker.person, conversation, asker.project),
        )
        if new := [(id, skill) for id, known in latest if not known]:
            with self._writing() as db:
                db.executemany("INSERT OR IGNORE INTO met VALUES (?, ?)", new)

    def hook_calls(self) -> dict[str, float]:
        return dict[str, float](self._rows("SELECT client, time FROM hook_calls"))

    def expire(self) -> None:
        """Erases what is past its time. Every write does so too."""
        if self._db.path.exists():
            with self._writing():
                pass

    def erase(self) -> int:
        """Erases every query and all that was learned from them. Returns how many there were."""
        try:
            ((count,),) = self._rows("SELECT count(*) FROM queries WHERE text != ''") or [(0,)]
            hook_calls = self.hook_calls()
        except StorageError:
            count, hook_calls = 0, {}
        self._db.empty()
        if hook_calls:
            with self._writing() as db:
                db.executemany("REPLACE INTO hook_calls VALUES (?, ?)", hook_calls.items())
        return count

    async def close(self) -> None:
        self._db.close()

    @property
    def _now(self) -> float:
        return self._clock().timestamp()

    @property
    def _oldest(self) -> float:
        return self._now - limits.REMEMBERED_DAYS * DAY

    def _rows(self, sql: str, params: tuple[object, ...] = ()) -> list[Any]:
        if not self._db.path.exists():
            return []
        with self._db.reading() as db:
            return db.execute(sql, params).fetchall()

    @contextmanager
    def _writing(self) -> Generator[sqlite3.Connection]:
        with self._db.writing() as db:
            for table in ("queries", "conversations", "repeats"):
                db.execute(f"DELETE FROM {table} WHERE time < ?", (self._oldest,))
            yield db

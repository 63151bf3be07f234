"""Reads the conversations in a client's SQLite database. It is opened read-only."""

import sqlite3
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from ...errors import InvalidError
from ..transcripts.base import DatabaseTranscript, Passage, Record
from ..transcripts.known import DATABASE_FORMATS
from .source_file import Bookmark

SIGNATURE = b"SQLite format 3\0"

_ROWS_READ_AGAIN = 200


class DatabaseReader:
    """Its attributes are set once all the passages have been given."""

    def __init__(self, path: Path, bookmark: Bookmark) -> None:
        self._path, self.bookmark = path, bookmark
        self.client, self.rows, self.is_resumed = "", 0, False

    def passages(self) -> Generator[Passage]:
        try:
            # The caller may ask for each row from another worker thread, though never from two at once.
            address = f"{self._path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as db:
                db.row_factory, db.text_factory = sqlite3.Row, partial(str, encoding="utf-8", errors="replace")
                yield from self._read(db, self._format_of(db))
        except sqlite3.Error as error:
            raise InvalidError(
                f"The source {self._path} is a database, but cannot be read as Hermes' state.db, OpenCode's "
                f"opencode.db or Goose's sessions.db ({error}).",
                "Export the conversation from its client, and give that file.",
            ) from error

    def _format_of(self, db: sqlite3.Connection) -> DatabaseTranscript:
        for kind in DATABASE_FORMATS:
            if kind.columns <= {column["name"] for column in db.execute(f"PRAGMA table_info({kind.table})")}:
                self.client = kind.client
                return kind(self._path)
        raise sqlite3.DatabaseError("it has no table of messages")

    def _read(self, db: sqlite3.Connection, transcript: DatabaseTranscript) -> Generator[Passage]:
        def bookmark_at(number: int) -> Bookmark:
            query = f"SELECT rowid, session_id FROM {transcript.table} WHERE rowid <= ? ORDER BY rowid DESC LIMIT 1"
            row = db.execute(query, (number,)).fetchone()
            return Bookmark(0, row[0], str(row[1])) if row else Bookmark()

        start = self.bookmark.line if bookmark_at(self.bookmark.line) == self.bookmark else 0
        self.is_resumed = start > 0
        query = f"SELECT rowid AS row_number, * FROM {transcript.table} WHERE rowid > ? ORDER BY rowid"
        for row in map(dict[str, object], db.execute(query, (start,))):
            if transcript.conversation != str(row["session_id"]):
                transcript.conversation = str(row["session_id"])
                transcript.enter(_session(db, transcript.sessions, row["session_id"]))
            transcript.line = int(str(row["row_number"]))
            self.rows += 1
            yield from transcript.read_row(db, row)
        self.bookmark = bookmark_at(max(start, transcript.line - _ROWS_READ_AGAIN))


def _session(db: sqlite3.Connection, table: str, id: object) -> Record:
    with suppress(sqlite3.OperationalError):
        return dict(db.execute(f"SELECT * FROM {table} WHERE id = ?", (id,)).fetchone() or ())
    return {}

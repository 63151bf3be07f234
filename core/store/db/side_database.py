"""A small database beside skillkeep.db, for what may be lost and must never hold anything up."""

import os
import sqlite3
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import StorageError

# A writer holds it for well under a millisecond, so calls are made in place and not in a thread.
_BUSY_MILLISECONDS, _PATIENT_MILLISECONDS = 50, 10_000
# With no write-ahead log, and deleted rows overwritten, what was deleted is in no file.
_SETTINGS = (
    "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
)


class SideDatabase:
    """Opened on first use. A damaged file is deleted, and the next use begins a new one."""

    def __init__(self, path: Path, schema: Path) -> None:
        self.path, self._schema = path, schema
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @contextmanager
    def reading(self) -> Generator[sqlite3.Connection]:
        with self._explained():
            yield self._open()

    @contextmanager
    def writing(self) -> Generator[sqlite3.Connection]:
        """One transaction. It fails, and does not wait, when another process holds the file for more than a moment."""
        with self._explained(), self._open() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def empty(self) -> None:
        """Leaves no row in the file, nor any trace of one. Processes that have it open go on with the empty file."""
        if not self.path.exists():
            return
        try:
            with self._explained():
                connection = self._open()
                connection.execute(f"PRAGMA busy_timeout = {_PATIENT_MILLISECONDS}")
                tables = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
                deletions = "".join(f'DELETE FROM "{name}";' for (name,) in tables)
                connection.executescript(f"BEGIN IMMEDIATE; {deletions} COMMIT; VACUUM;")
        except StorageError:
            # A damaged file has just been deleted, which empties it too.
            if self.path.exists():
                raise
        finally:
            self.close()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _open(self) -> sqlite3.Connection:
        with suppress(OSError):
            if self._connection and os.stat(self.path).st_ino == self._inode:
                return self._connection
        self.close()
        if not self.path.exists():
            self.path.touch(mode=0o600)
        self._inode = os.stat(self.path).st_ino
        self._connection = sqlite3.connect(self.path, timeout=_BUSY_MILLISECONDS / 1000, isolation_level=None)
        self._connection.executescript(_SETTINGS)
        if self._connection.execute("PRAGMA user_version").fetchone() == (0,):
            self._connection.executescript(f"BEGIN IMMEDIATE; {self._schema.read_text(encoding='utf-8')} COMMIT;")
        return self._connection

    @contextmanager
    def _explained(self) -> Generator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.close()
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                for suffix in ("", "-journal"):
                    with suppress(OSError):
                        os.remove(f"{self.path}{suffix}")
            raise StorageError(
                f"Cannot use {self.path}: {error}.", "Check that the home is writable, and try again."
            ) from error

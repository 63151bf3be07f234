"""SQLite's write-ahead log: emptying it into the database, and noticing that it belongs to another database."""

import os
import time
from contextlib import suppress
from pathlib import Path

import aiosqlite

from ..lock import locks_folder, try_lock

SUFFIXES = ("-wal", "-shm")

_IDLE_SECONDS = 1
_LONGEST_RETRY_SECONDS = 300
_LARGE_BYTES = 4_000_000


class WriteLog:
    def __init__(self, database: Path) -> None:
        self._database, self._log = str(database), f"{database}-wal"
        self._turn = locks_folder(database.parent) / "checkpoint.lock"
        self.marker = locks_folder(database.parent) / "database"
        """A file that shows that this home has had a database. It notes which log went with it."""
        self._opened = (0, 0)
        self._written_at = 0
        self._failed_at = 0
        self._retry_seconds = _IDLE_SECONDS

    def note_opened(self) -> None:
        """Remembers the files that the connections have open."""
        self._opened = inode_of(self._database), inode_of(self._log)
        with suppress(OSError):
            self._written_at = os.stat(self._database).st_mtime_ns
            self.marker.parent.mkdir(exist_ok=True)
            self._mark(*self._opened)

    def is_still_open(self) -> bool:
        """Whether the files on the disk are still the ones that were opened, written by nothing but SQLite."""
        database = _status(self._database)
        if database is None or self._opened != (database.st_ino or 1, inode_of(self._log)):
            return False
        if database.st_mtime_ns != self._written_at and self._is_overwritten():
            return False
        self._written_at = database.st_mtime_ns
        return True

    def is_foreign(self) -> bool:
        """Whether the log was left by another database than the one beside it. SQLite would mix the two."""
        if not (database := inode_of(self._database)) or not (log := inode_of(self._log)):
            return False
        noted = self._noted()
        return (noted[1:] == [log, inode_of(self.marker)] and noted[0] != database) or self._is_overwritten()

    def remove(self, aside: str) -> bool:
        """Takes a foreign log away, and returns whether it held writes. Those are kept beside `aside`."""
        if held_writes := not self.is_empty:
            os.rename(self._log, f"{aside}-wal")
        for suffix in SUFFIXES:
            with suppress(FileNotFoundError):
                os.unlink(self._database + suffix)
        return held_writes

    def forget_other_database(self) -> None:
        """Clears a note that speaks of an earlier database, since the log that is made next may get its inode."""
        if self._noted()[:1] not in ([], [database := inode_of(self._database)]):
            with suppress(OSError):
                self._mark(database, 0)

    @property
    def is_empty(self) -> bool:
        return (log := _status(self._log)) is None or log.st_size == 0

    @property
    def is_due(self) -> bool:
        """Whether the log should be emptied now: it is large, or nobody has written for a moment."""
        if (log := _status(self._log)) is None or log.st_size == 0:
            return False
        idle = abs(time.time() - log.st_mtime)
        if log.st_mtime_ns == self._failed_at:
            return idle > self._retry_seconds
        self._retry_seconds = _IDLE_SECONDS
        return idle > _IDLE_SECONDS or log.st_size > _LARGE_BYTES

    async def empty(self, writer: aiosqlite.Connection) -> bool:
        """Moves the log into the database, and returns whether all of it went. It waits for nobody.

        Up to 3.51.2, SQLite can lose pages when a writer starts the log again just as a checkpoint begins. A log
        starts again only after a whole checkpoint. So ours take turns, and each first adds a page to the log.
        """
        if (turn := try_lock(self._turn)) is None:
            return False
        try:
            await writer.execute_fetchall("PRAGMA application_id = 0")
            ((blocked, _, _),) = await writer.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            turn.release()
        if blocked and (log := _status(self._log)):
            self._failed_at, self._retry_seconds = log.st_mtime_ns, min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        return not blocked

    def _is_overwritten(self) -> bool:
        """Whether the database changed after its log was last emptied, which SQLite itself never lets happen."""

        def is_newer() -> bool:
            database, log = _status(self._database), _status(self._log)
            if database is None or log is None or log.st_size:
                return False
            return log.st_mtime_ns < database.st_ctime_ns <= time.time_ns()

        # In a checkpoint it can seem so for a moment, since a file's size falls before its time is set.
        if not is_newer() or (turn := try_lock(self._turn)) is None:
            return False
        try:
            return is_newer()
        finally:
            turn.release()

    def _noted(self) -> list[int]:
        try:
            return [int(word) for word in self.marker.read_bytes().split()]
        except (OSError, ValueError):
            return []

    def _mark(self, database: int, log: int) -> None:
        # The marker's own inode tells a copied home, where the others mean nothing.
        if self._noted() != [database, log, inode_of(self.marker)]:
            self.marker.touch()
            self.marker.write_text(f"{database} {log} {inode_of(self.marker)}\n", encoding="ascii")


def inode_of(path: str | Path) -> int:
    """Returns a file's inode, or zero when there is no such file."""
    return (status.st_ino or 1) if (status := _status(path)) else 0


def _status(path: str | Path) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None

"""The connections to skillkeep.db. A damaged or missing database is set aside and begun again."""

import asyncio
import json
import os
import sqlite3
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

import aiosqlite
import anyio

from ...clock import Clock
from ...errors import Action, StorageError
from ..layout import DATABASE, FIRST_FOLDERS
from ..lock import HomeLock, locks_folder
from .migrations import FORMAT, format_of, is_misshapen, migrate

Row = tuple[Any, ...]
Params = Sequence[object]

LOSS_KEY = "database_lost"
_BUSY_SECONDS = 30
"""This is under a minute, after which clients give up on a call and would never see the error."""
_SET = "INSERT OR REPLACE INTO kv VALUES (?, ?)"


class DamagedError(StorageError):
    """The database is corrupt. Its next use sets it aside."""


class Transaction:
    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def rows(self, sql: str, params: Params = ()) -> list[Row]:
        return cast(list[Row], await self._connection.execute_fetchall(sql, params))

    async def execute(self, sql: str, params: Params = ()) -> None:
        await self.rows(sql, params)

    async def executemany(self, sql: str, params: Iterable[Params]) -> None:
        if batch := list(params):
            await self._connection.executemany(sql, batch)

    async def stream(self, sql: str, params: Iterable[Params]) -> None:
        """Works like `executemany`, but the database's thread draws the rows, one at a time."""
        await self._connection.executemany(sql, params)

    async def insert(self, sql: str, params: Params = ()) -> int:
        """Runs an INSERT and gives the new row's id."""
        return cast(Row, await self._connection.execute_insert(sql, params))[0]

    async def set(self, key: str, value: object) -> None:
        await self.execute(_SET, (key, json.dumps(value)))


class Database:
    """The database, opened on first use. Reads have a connection of their own, so a long write never delays them."""

    def __init__(self, home: Path, lock: HomeLock, clock: Clock, warnings: list[str]) -> None:
        self.path = home / DATABASE
        self.epoch = 0
        """A counter that rises each time a database is opened. Keys from another epoch mean nothing."""
        self._lock, self._clock, self._warnings = lock, clock, warnings
        self._marker = locks_folder(home) / "database"
        self._connections: tuple[aiosqlite.Connection, aiosqlite.Connection] | None = None
        self._inode = 0
        self._damaged: int | None = None
        self._durable = False
        self._opening = asyncio.Lock()
        self._writing = asyncio.Lock()

    async def open(self) -> None:
        await self._ready()

    async def rows(self, sql: str, params: Params = ()) -> list[Row]:
        with suppress(DamagedError):
            return await self._read(sql, params)
        return await self._read(sql, params)

    async def execute(self, sql: str, params: Params = ()) -> None:
        """Runs one statement that writes, and does not wait for the disk to sync it."""
        async with self._writer(durable=False) as connection:
            await connection.execute_fetchall(sql, params)

    @asynccontextmanager
    async def transaction(self, durable: bool = False) -> AsyncGenerator[Transaction]:
        """A write transaction that cancellation cannot split. Keep it short; `durable` syncs it to disk."""
        async with self._writer(durable) as connection:
            try:
                await connection.execute_fetchall("BEGIN IMMEDIATE")
                yield Transaction(connection)
                await connection.commit()
            except BaseException:
                with suppress(sqlite3.Error):
                    await connection.rollback()
                raise

    async def get(self, key: str) -> Any:
        found = await self.rows("SELECT value FROM kv WHERE key = ?", (key,))
        return json.loads(found[0][0]) if found else None

    async def set(self, key: str, value: object) -> None:
        await self.execute(_SET, (key, json.dumps(value)))

    async def data_version(self) -> int:
        """Returns a number that changes whenever any process, this one included, has committed."""
        return (await self.rows("PRAGMA data_version"))[0][0]

    async def check(self) -> None:
        """Reads every page, and sets the database aside if one is damaged."""
        if await self.rows("PRAGMA quick_check(1)") != [("ok",)]:
            self._damaged = self._inode
            await self._ready()

    async def close(self) -> None:
        connections, self._connections = self._connections or (), None
        with anyio.CancelScope(shield=True):
            for connection in connections:
                with suppress(sqlite3.Error):
                    await connection.close()

    async def _read(self, sql: str, params: Params) -> list[Row]:
        reader, _ = await self._ready()
        try:
            return cast(list[Row], await reader.execute_fetchall(sql, params))
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @asynccontextmanager
    async def _writer(self, durable: bool) -> AsyncGenerator[aiosqlite.Connection]:
        connections = await self._ready()
        async with self._writing:
            if connections is not self._connections:
                raise DamagedError(f"{self.path} was replaced during this call. Nothing was changed.", "Try again.")
            try:
                with anyio.CancelScope(shield=True):
                    if durable != self._durable:
                        await connections[1].execute_fetchall(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                        self._durable = durable
                    yield connections[1]
            except sqlite3.Error as error:
                raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "Could not decode" in str(error)
        # A missing table and a mistake in our SQL raise the same error, and the second must not cost the database.
        if damaged or (code == sqlite3.SQLITE_ERROR and self._inode_on_disk() and is_misshapen(self.path)):
            self._damaged = self._inode
            return DamagedError(f"{self.path} is damaged and will be set aside. No skill is lost.", "Try again.")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return StorageError(f"Another program keeps {self.path} locked.", "Close it, and try again.")
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            return StorageError(
                f"Cannot use {self.path}: {error}.", "Check that its disk is not full and that the home is writable."
            )
        return error

    def _inode_on_disk(self) -> int:
        try:
            return os.stat(self.path).st_ino or 1
        except OSError:
            return 0

    def _usable(self) -> bool:
        return self._damaged is None and self._inode == self._inode_on_disk()

    async def _ready(self) -> tuple[aiosqlite.Connection, aiosqlite.Connection]:
        while self._connections is None or not self._usable():
            if self._damaged is None and self._inode_on_disk():
                with suppress(DamagedError):
                    if await self._open(repair=False):
                        continue
            self._make_home()
            async with self._lock.hold():
                with suppress(DamagedError):
                    await self._open(repair=True)
                    continue
                await self._open(repair=True)
        return self._connections

    async def _open(self, repair: bool) -> bool:
        """Opens the connections. Returns False when the database needs work that only a holder of the lock may do."""
        async with self._opening, self._writing:
            if self._connections and self._usable():
                return True
            with anyio.CancelScope(shield=True):
                await self.close()
                loss = self._set_aside() if repair else ""
                try:
                    return await self._connect(repair, loss)
                except sqlite3.Error as error:
                    raise self._explain(error) from error
        return False

    async def _connect(self, repair: bool, loss: str) -> bool:
        opened: list[aiosqlite.Connection] = []
        try:
            opened.append(writer := await aiosqlite.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None))
            self._inode = self._inode_on_disk()
            if (found := await format_of(writer, self.path)) < FORMAT:
                if not repair:
                    return False
                await migrate(writer, self.path)
                if not found and self._marker.exists():
                    await self._record_loss(writer, loss or "was missing or empty")
                with suppress(OSError):
                    self._marker.touch()
            await writer.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -1000;"
                "SELECT 1 FROM kv LIMIT 0"
            )
            opened.append(reader := await aiosqlite.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None))
            self._connections, self._durable, opened = (reader, writer), False, []
            self.epoch += 1
            return True
        finally:
            for connection in opened:
                await connection.close()

    async def _record_loss(self, writer: aiosqlite.Connection, loss: str) -> None:
        message = (
            f"The database {self.path.name} {loss}, so a new one was begun. Every skill is still served and now counts "
            f"as yours; history, pins and use counts start again. {Action('adopt')} hands skills back to the curator, "
            f"and {Action('backup', '--restore', 'FILE')} brings back a backup."
        )
        self._warnings.append(message)
        await Transaction(writer).set(LOSS_KEY, {"time": self._clock().timestamp(), "message": message})

    def _set_aside(self) -> str:
        """Renames a damaged database, or the log of a deleted one, and says what happened to it."""
        inode, damaged, self._damaged = self._inode_on_disk(), self._damaged, None
        if inode and inode != damaged:
            return ""
        aside = base = f"{self.path}.damaged-{self._clock():%Y%m%dT%H%M%SZ}"
        copies = 1
        while os.path.lexists(aside):
            copies += 1
            aside = f"{base}-{copies}"
        try:
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    os.rename(f"{self.path}{suffix}", aside + suffix)
            if inode:
                self._marker.touch()
        except OSError as error:
            raise StorageError(
                f"{self.path} is damaged and cannot be set aside: {error.strerror}.",
                "Stop the other Skillkeep processes, and try again.",
            ) from error
        return f"was damaged and is kept as {Path(aside).name}" if inode else ""

    def _make_home(self) -> None:
        home = self.path.parent
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (locks_folder(home), *(home / name for name in FIRST_FOLDERS)):
                if not os.path.lexists(folder):
                    folder.mkdir(exist_ok=True)
        except OSError as error:
            cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
            raise StorageError(f"Cannot make the home {home}: {cause}.", "Choose another with --home.") from error

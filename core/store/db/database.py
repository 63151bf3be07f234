"""The connections to skillkeep.db. A damaged or missing database is set aside and begun again."""

import asyncio
import contextvars
import json
import os
import sqlite3
import time
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

import aiosqlite
import anyio

from ...clock import Clock
from ...errors import Action, StorageError
from ..layout import DATABASE, FIRST_FOLDERS, TOKENS_NEEDED
from ..lock import HomeLock, locks_folder
from ..waiting import BusyError, Waiter, holder_of, hurry, is_suspended
from .connections import Connections, QuickReader, is_busy
from .migrations import FORMAT, format_of, is_misshapen, migrate
from .snapshot import finish_restore, restoring_folder
from .statements import SET_VALUE, Params, Row, Transaction
from .write_log import SUFFIXES, WriteLog, inode_of

LOSS_KEY = "database_lost"
_BUSY_SECONDS = 30
"""This is under a minute, after which clients give up on a call and would never see the error."""
_UPKEEP_SECONDS = 0.5
_MOST_RECORDS = 10_000
_BEGIN = "BEGIN IMMEDIATE"


class DamagedError(StorageError):
    """The database is corrupt. Its next use sets it aside."""


class Database:
    """The database, opened on first use. Reads have a connection of their own, so a long write never delays them."""

    def __init__(self, home: Path, lock: HomeLock, clock: Clock, warnings: list[str]) -> None:
        self.path = home / DATABASE
        self.epoch = 0
        """A counter that rises each time a database is opened. Keys from another epoch mean nothing."""
        self._lock, self._clock, self._warnings = lock, clock, warnings
        self._log = WriteLog(self.path)
        self._waiter = Waiter(self.path, self._writing_process)
        self._records: deque[tuple[str, Params]] = deque(maxlen=_MOST_RECORDS)
        self._upkeep: asyncio.Task[None] | None = None
        self._has_committed = False
        self._connections: Connections | None = None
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
        async with self._begun(False, sql, params):
            pass

    async def record(self, sql: str, params: Params = ()) -> None:
        """Runs a statement that notes something about a read. While the database is busy, it is kept for later."""
        self._records.append((sql, params))
        if not self._writing.locked():
            with suppress(StorageError):
                await self._write_records()

    @asynccontextmanager
    async def transaction(self, durable: bool = False, is_small: bool = False) -> AsyncGenerator[Transaction]:
        """A write transaction that cancellation cannot split. Keep it short; `durable` syncs it to disk.

        A small one runs in place. Only a commit that waits for the disk goes to a thread.
        """
        async with self._begun(durable, _BEGIN) as (_, _, writer, bare_writer):
            try:
                yield Transaction(writer, bare_writer if is_small else None)
                # The first write to an empty log syncs it.
                if is_small and not (durable or self._log.is_empty):
                    bare_writer.commit()
                else:
                    await writer.commit()
                self._has_committed |= durable
            except BaseException:
                with suppress(sqlite3.Error):
                    await writer.rollback()
                raise

    async def get(self, key: str) -> Any:
        found = await self.rows("SELECT value FROM kv WHERE key = ?", (key,))
        return json.loads(found[0][0]) if found else None

    async def set(self, key: str, value: object) -> None:
        await self.execute(SET_VALUE, (key, json.dumps(value)))

    async def data_version(self) -> int:
        """Returns a number that changes whenever any process, this one included, has committed."""
        # Each connection counts for itself, so this one always goes to the same.
        return (await self._read("PRAGMA data_version", (), in_place=False))[0][0]

    async def check(self) -> None:
        """Reads every page, and sets the database aside if one is damaged."""
        if await self.rows("PRAGMA quick_check(1)") != [("ok",)]:
            self._damaged = self._inode
            await self._ready()

    async def empty_log(self) -> bool:
        """Moves all that was committed into the database's own file. Returns False if another process prevents it."""
        since = time.monotonic()
        with hurry(), suppress(BusyError):
            while not await self._try_empty_log():
                await self._waiter.pause(since, _BUSY_SECONDS)
            return True
        return False

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            if self._upkeep:
                async with self._writing:
                    self._upkeep.cancel()
                await asyncio.wait([self._upkeep])
            with hurry(), suppress(StorageError):
                while self._records and self._connections and self._usable():
                    await self.execute(*self._records.popleft())
                if self._has_committed and self._connections and self._usable() and not self._log.is_empty:
                    await self._try_empty_log()
            self._upkeep = None
            await self._disconnect()

    async def _keep_up(self) -> None:
        """Writes the records that had to wait, and keeps an idle database whole in one file."""
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            with suppress(StorageError):
                if self._records and self._usable():
                    await self._write_records()
                if self._log.is_due and self._usable():
                    await self._try_empty_log()

    async def _write_records(self) -> None:
        async with self._writer(durable=False) as connections:
            while self._records:
                # The first write to an empty log syncs it.
                in_place = len(self._records) == 1 and not self._log.is_empty
                if not await connections.try_write(*(record := self._records.popleft()), in_place):
                    self._records.appendleft(record)
                    break

    async def _try_empty_log(self) -> bool:
        with suppress(BusyError):
            async with self._writer(durable=False) as connections:
                return await self._log.empty(connections.writer)
        return False

    @asynccontextmanager
    async def _begun(self, durable: bool, sql: str, params: Params = ()) -> AsyncGenerator[Connections]:
        """Gives the connection once a first statement has run. Between tries, other tasks may have the connection."""
        since = time.monotonic()
        await self._ready()
        epoch = self.epoch
        while True:
            async with self._writer(durable) as connections:
                if epoch != self.epoch:
                    raise self._replaced()
                if await connections.try_write(sql, params, in_place=sql == _BEGIN):
                    self._waiter.done()
                    yield connections
                    return
            await self._waiter.pause(since, _BUSY_SECONDS)

    def _writing_process(self) -> int | None:
        noted = self._lock.noted_holder()
        return noted if is_suspended(noted) else holder_of(f"{self.path}-shm")

    def _replaced(self) -> DamagedError:
        return DamagedError(f"{self.path} was replaced during this call. Nothing was changed.", "Try again.")

    async def _disconnect(self) -> None:
        connections, self._connections = self._connections, None
        if connections is None:
            return
        connections.quick_reader.close()
        with anyio.CancelScope(shield=True):
            for connection in (connections.reader, connections.writer):
                with suppress(sqlite3.Error):
                    await connection.close()

    async def _read(self, sql: str, params: Params, in_place: bool = True) -> list[Row]:
        connections = await self._ready()
        if in_place and (rows := connections.quick_reader.rows(sql, params)) is not None:
            return rows
        try:
            return cast(list[Row], await connections.reader.execute_fetchall(sql, params))
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @asynccontextmanager
    async def _writer(self, durable: bool) -> AsyncGenerator[Connections]:
        connections = await self._ready()
        async with self._writing:
            if connections is not self._connections:
                raise self._replaced()
            try:
                with anyio.CancelScope(shield=True):
                    if durable != self._durable:
                        connections.bare_writer.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                        self._durable = durable
                    yield connections
            except sqlite3.Error as error:
                raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "Could not decode" in str(error)
        # A missing table and a mistake in our SQL raise the same error, and the second must not cost the database.
        if damaged or (code == sqlite3.SQLITE_ERROR and self._inode_on_disk() and is_misshapen(self.path)):
            self._damaged = self._inode
            return DamagedError(f"{self.path} is damaged and will be set aside. No skill is lost.", "Try again.")
        if is_busy(error):
            return BusyError(f"Another program keeps {self.path} locked.", "Close it, and try again.")
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            return StorageError(
                f"Cannot use {self.path}: {error}.", "Check that its disk is not full and that the home is writable."
            )
        return error

    def _inode_on_disk(self) -> int:
        return inode_of(self.path)

    def _usable(self) -> bool:
        return self._damaged is None and self._log.is_still_open()

    async def _ready(self) -> Connections:
        while self._connections is None or not self._usable():
            if self._damaged is None and self._inode_on_disk():
                with suppress(DamagedError):
                    if await self._open(repair=False):
                        continue
            if not restoring_folder(self.path.parent).exists():
                self._make_home()
            # Without a database a read has nothing to go on with, so it waits as a write does.
            with hurry(False):
                async with self._lock.hold():
                    finish_restore(self.path.parent)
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
                if self._connections and self._damaged is None and self._inode_on_disk():
                    self._note_replacement()
                await self._disconnect()
                if not repair and self._log.is_foreign():
                    return False
                loss = self._set_aside() if repair else ""
                self._log.forget_other_database()
                try:
                    return await self._connect(repair, loss)
                except sqlite3.Error as error:
                    raise self._explain(error) from error
        return False

    async def _connect(self, repair: bool, loss: str) -> bool:
        opened: list[aiosqlite.Connection] = []
        try:
            bare = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            opened.append(writer := await aiosqlite.Connection(lambda: bare, iter_chunk_size=64))
            self._inode = self._inode_on_disk()
            if (found := await format_of(writer, self.path)) < FORMAT:
                if not repair:
                    return False
                await migrate(writer, self.path)
                if not found and self._log.marker.exists():
                    await self._record_loss(writer, loss or "was missing or empty")
            await self._mark_tokens(writer, is_new=not found)
            await writer.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -1000;"
                "SELECT 1 FROM kv LIMIT 1; PRAGMA wal_autocheckpoint = 0; PRAGMA busy_timeout = 0"
            )
            opened.append(reader := await aiosqlite.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None))
            self._connections = Connections(QuickReader(self.path), reader, writer, bare)
            self._durable, opened = False, []
            self._log.note_opened()
            if self.epoch:
                self._records.clear()
            self.epoch += 1
            # With a context of its own, so that it keeps nothing of the request that happened to come first.
            self._upkeep = self._upkeep or asyncio.create_task(self._keep_up(), context=contextvars.Context())
            return True
        finally:
            for connection in opened:
                await connection.close()

    async def _mark_tokens(self, writer: aiosqlite.Connection, is_new: bool) -> None:
        """Writes the file that keeps HTTP shut if the database has tokens, as one from a backup may.

        Format 1 wrote no such file, so it is also written when a database of that format was lost.
        """
        with suppress(OSError):
            was_lost_by_format_1 = is_new and not self._log.marker.read_bytes()
            if was_lost_by_format_1 or await writer.execute_fetchall("SELECT 1 FROM tokens LIMIT 1"):
                (self.path.parent / TOKENS_NEEDED).open("x").close()

    async def _record_loss(self, writer: aiosqlite.Connection, loss: str) -> None:
        message = (
            f"The database {self.path.name} {loss}, so a new one was begun. Every skill is still served and now counts "
            f"as yours; history, pins and use counts start again. {Action('adopt')} hands skills back to the curator, "
            f"and {Action('backup', '--restore', 'FILE')} brings back a backup."
        )
        self._warnings.append(message)
        await Transaction(writer).set(LOSS_KEY, {"time": self._clock().timestamp(), "message": message})

    def _note_replacement(self) -> None:
        self._warnings.append(
            f"{self.path} was replaced while this process ran, as by a restore or a sync service. The new one is in "
            "use, with its history and pins."
        )

    def _set_aside(self) -> str:
        """Renames a damaged database, or the log of one that is gone, and says what happened to the database."""
        inode, damaged, self._damaged = self._inode_on_disk(), self._damaged, None
        try:
            if self._log.is_foreign():
                if self._log.remove(aside := self._unused_name("replaced")):
                    self._warnings.append(
                        f"{self.path} was replaced. The last writes to the earlier one are kept in {aside}-wal."
                    )
                return ""
            if inode and inode != damaged:
                return ""
            aside = self._unused_name("damaged")
            for suffix in (*SUFFIXES, ""):
                with suppress(FileNotFoundError):
                    os.rename(f"{self.path}{suffix}", aside + suffix)
            if inode:
                self._log.marker.touch()
        except OSError as error:
            raise StorageError(
                f"{self.path} is damaged and cannot be set aside: {error.strerror}.",
                "Stop the other Skillkeep processes, and try again.",
            ) from error
        return f"was damaged and is kept as {Path(aside).name}" if inode else ""

    def _unused_name(self, why: str) -> str:
        name = base = f"{self.path}.{why}-{self._clock():%Y%m%dT%H%M%SZ}"
        copies = 1
        while os.path.lexists(name) or os.path.lexists(f"{name}-wal"):
            copies += 1
            name = f"{base}-{copies}"
        return name

    def require_home(self) -> None:
        """Refuses to go on when the home that this process had open is gone, so that it is not begun again."""
        if self.epoch and not self._inode_on_disk() and not self._log.marker.exists():
            raise StorageError(
                f"The home {self.path.parent} was moved or removed while Skillkeep ran. Nothing was changed.",
                "Put it back, or start Skillkeep again with --home naming its new place.",
            )

    def _make_home(self) -> None:
        self.require_home()
        home = self.path.parent
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (locks_folder(home), *(home / name for name in FIRST_FOLDERS)):
                if not os.path.lexists(folder):
                    folder.mkdir(exist_ok=True)
        except OSError as error:
            cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
            raise StorageError(f"Cannot make the home {home}: {cause}.", "Choose another with --home.") from error

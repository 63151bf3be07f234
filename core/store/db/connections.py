"""A process's connections. Small statements run in place, since a trip to a thread costs several times as much."""

import asyncio
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

import aiosqlite

from .statements import Params, Row, Transaction

_STEPS_A_CHECK, _MOST_CHECKS = 5_000, 10
"""SQLite's machine takes a few milliseconds for all these steps."""
_LONGEST_TURN_SECONDS = 0.02


class QuickReader:
    """A connection for the event loop's own thread, which it never holds up for long."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        self._connection.set_progress_handler(self._is_over_budget, _STEPS_A_CHECK)
        self._checks = 0
        self._turn_began: float | None = None

    def rows(self, sql: str, params: Params) -> list[Row] | None:
        """Returns None when the statement takes long, would have to wait, or fails. A thread must then run it.

        So it does when the task has long been reading without a pause, which gives the other tasks their turn.
        """
        if self._turn_began is None:
            self._turn_began = time.monotonic()
            asyncio.get_running_loop().call_soon(self._end_turn)
        elif time.monotonic() - self._turn_began > _LONGEST_TURN_SECONDS:
            return None
        self._checks = 0
        try:
            return self._connection.execute(sql, params).fetchall()
        except sqlite3.Error:
            return None

    def close(self) -> None:
        self._connection.close()

    def _end_turn(self) -> None:
        self._turn_began = None

    def _is_over_budget(self) -> bool:
        self._checks += 1
        return self._checks > _MOST_CHECKS


class Connections(NamedTuple):
    quick_reader: QuickReader
    reader: aiosqlite.Connection
    writer: aiosqlite.Connection
    bare_writer: sqlite3.Connection
    """The writer without its thread, for statements that neither wait nor take long."""

    async def try_write(self, sql: str, params: Params, in_place: bool) -> bool:
        """Runs a statement, or returns False if another process is writing."""
        try:
            await Transaction(self.writer, self.bare_writer if in_place else None).execute(sql, params)
        except sqlite3.Error as error:
            if is_busy(error):
                return False
            raise
        return True


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)

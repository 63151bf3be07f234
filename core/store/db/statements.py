"""Running statements on one connection."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, cast

import aiosqlite

Row = tuple[Any, ...]
Params = Sequence[object]

SET_VALUE = "INSERT OR REPLACE INTO kv VALUES (?, ?)"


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
        await self.execute(SET_VALUE, (key, json.dumps(value)))


async def ran(connection: aiosqlite.Connection, sql: str, params: Params) -> bool:
    """Runs a statement, or returns False if another process is writing."""
    try:
        await connection.execute_fetchall(sql, params)
    except sqlite3.Error as error:
        if is_busy(error):
            return False
        raise
    return True


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)

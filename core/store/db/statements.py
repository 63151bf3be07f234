"""The statements of one write transaction."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, cast

import aiosqlite

Row = tuple[Any, ...]
Params = Sequence[object]

SET_VALUE = "INSERT OR REPLACE INTO kv VALUES (?, ?)"
IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Tests a value against a list of any length, which is passed as one parameter made by `listed`."""


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


class Transaction:
    """Runs statements in the connection's thread or, when it is given the connection `in_place`, in this one."""

    def __init__(self, connection: aiosqlite.Connection, in_place: sqlite3.Connection | None = None) -> None:
        self._connection, self._in_place = connection, in_place

    async def rows(self, sql: str, params: Params = ()) -> list[Row]:
        if self._in_place:
            return self._in_place.execute(sql, params).fetchall()
        return cast(list[Row], await self._connection.execute_fetchall(sql, params))

    async def execute(self, sql: str, params: Params = ()) -> None:
        await self.rows(sql, params)

    async def executemany(self, sql: str, params: Iterable[Params]) -> None:
        if batch := list(params):
            await self.stream(sql, batch)

    async def stream(self, sql: str, params: Iterable[Params]) -> None:
        """Works like `executemany`, but the database's thread draws the rows, one at a time."""
        if self._in_place:
            self._in_place.executemany(sql, params)
        else:
            await self._connection.executemany(sql, params)

    async def insert(self, sql: str, params: Params = ()) -> int:
        """Runs an INSERT and gives the new row's id."""
        if self._in_place:
            return cast(int, self._in_place.execute(sql, params).lastrowid)
        return cast(Row, await self._connection.execute_insert(sql, params))[0]

    async def set(self, key: str, value: object) -> None:
        await self.execute(SET_VALUE, (key, json.dumps(value)))

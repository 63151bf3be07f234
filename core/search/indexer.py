"""Bringing the search index up to the catalogue. A search does this, so that a write never waits for it."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import asynccontextmanager, closing, suppress

import anyio

from ..errors import StorageError
from ..library.library import Library
from ..store.lock import locks_folder, try_lock
from ..store.records import Skill
from ..store.tables import search_index
from ..store.tables.postings import BLOCK
from .analysis import Analyst

LARGE_JOB = 500
_MOST_PROCESSES = 4
_PATIENCE_SECONDS = 60


class Indexer:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._turn = asyncio.Lock()
        self._reached = (0, 0)
        """The database's epoch and the catalogue's seq."""
        self._again: set[int] = set()
        """The keys of skills that changed while they were being indexed."""

    async def catch_up(self) -> None:
        catalogue, db = self._library.catalogue, self._library.store.db
        async with self._turn:
            if self._reached[0] != db.epoch:
                self._reached, self._again = (db.epoch, 0), set()
            goal = (db.epoch, catalogue.seq)
            if self._reached == goal and not self._again:
                return
            if len(due := await self._due()) < LARGE_JOB:
                again = await self._index(due)
            else:
                async with self._alone():
                    again = await self._index(await self._due())
            self._reached, self._again = goal, again

    async def lag(self) -> tuple[list[int], list[int]]:
        """Returns the keys that `catch_up` would index, and those that it would take out. It waits for nothing."""
        catalogue, db = self._library.catalogue, self._library.store.db
        epoch, seq = self._reached
        if (epoch, seq) == (db.epoch, catalogue.seq) and not self._again:
            return [], []
        return await search_index.due(db, catalogue.roots, seq if epoch == db.epoch else 0, self._again)

    async def rebuild(self) -> None:
        """Indexes every skill again, one shelf at a time, so that other processes can go on searching."""
        async with self._turn:
            skills = [skill for skill in self._library.catalogue.rows.values() if not skill.problem]
            self._again |= await self._index(skills, afresh=True)

    async def _due(self) -> list[Skill]:
        catalogue, db = self._library.catalogue, self._library.store.db
        due, gone = await search_index.due(db, catalogue.roots, self._reached[1], self._again)
        if gone:
            await search_index.remove_gone(db)
        return [catalogue.rows[key] for key in due if key in catalogue.rows]

    async def _index(self, skills: list[Skill], afresh: bool = False) -> set[int]:
        """Indexes the skills, and returns the keys of those that changed meanwhile."""
        shelves: dict[tuple[str, int], list[Skill]] = {}
        for skill in skills:
            shelves.setdefault((skill.root, skill.key // BLOCK), []).append(skill)
        apart = len(skills) >= LARGE_JOB
        count = min(len(shelves), len(skills) // LARGE_JOB or 1, os.cpu_count() or 1, _MOST_PROCESSES)
        waiting = iter(sorted(shelves.values(), key=len, reverse=True))
        again: set[int] = set()
        try:
            async with anyio.create_task_group() as workers:
                for _ in range(count):
                    workers.start_soon(self._work, waiting, again, apart, afresh)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return again

    async def _work(self, shelves: Iterator[list[Skill]], again: set[int], apart: bool, afresh: bool) -> None:
        with closing(Analyst(apart)) as analyst:
            for skills in shelves:
                while skills:
                    batch = await asyncio.to_thread(analyst.analyse, skills)
                    overtaken = set(await search_index.save(self._library.store.db, skills, batch, afresh))
                    again |= overtaken | batch.unread
                    skills: list[Skill] = [skill for skill in skills if overtaken and skill.key not in overtaken]
                    del batch

    @asynccontextmanager
    async def _alone(self) -> AsyncGenerator[None]:
        """Takes a lock, so that servers that start together do not each do one long job. Safety does not need it."""
        path, lock = locks_folder(self._library.home) / "search.lock", None
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with suppress(StorageError):
            while not (lock := try_lock(path)) and time.monotonic() < deadline:
                await asyncio.sleep(0.05)
        try:
            yield
        finally:
            if lock:
                lock.release()

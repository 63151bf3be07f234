"""Bringing the search index up to the catalogue. A search does this, so that a write never waits for it."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, suppress
from functools import partial
from operator import attrgetter

from ..errors import StorageError
from ..library.library import Library
from ..store.lock import HomeLock
from ..store.records import Skill
from ..store.scan.slow_roots import is_hanging
from ..store.tables.search import search_index
from ..store.tables.search.postings import BLOCK, Batch
from ..store.waiting import hurry
from .analysis import Subject, analyse_texts, read_main
from .analysts import Analysts, HeadStart, analyse_some
from .index_view import IndexView
from .terms import Analyser

LARGE_JOB = 500
_FEW_SKILLS = 8


class Indexer:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._turn = asyncio.Lock()
        self._reached = (0, 0)
        """The database's epoch and the catalogue's seq."""
        self._again: set[int] = set()
        """The keys of skills that changed while they were being indexed."""
        self._hanging: set[int] = set()
        """The keys of skills that are due, in a root that does not answer."""
        self._long_jobs = HomeLock(library.home, "search")
        self._overlay: tuple[tuple[int, int], IndexView] | None = None
        self._head_start: HeadStart | None = None
        self._had_head_start = False

    @asynccontextmanager
    async def head_start(self) -> AsyncGenerator[None]:
        """Inside it, many skills that the first sweep finds are analysed while it goes on, for `catch_up` to use."""
        store = self._library.store
        if self._had_head_start:
            yield
            return
        self._had_head_start = True
        self._head_start = begun = HeadStart(store.home, await store.catalogue.next_key(), LARGE_JOB)
        store.on_arrival = begun.add
        try:
            yield
        finally:
            store.on_arrival = self._head_start = None
            begun.close()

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
            self._reached, self._again, self._overlay = goal, again | self._hanging, None

    async def view(self) -> IndexView:
        """Returns the index with the skills laid over it that `catch_up` could not store, as the database was busy."""
        library = self._library
        goal = (library.store.db.epoch, library.catalogue.seq)
        if self._reached == goal:
            return IndexView(library)
        if self._overlay is None or self._overlay[0] != goal:
            due, gone = await self.lag()
            skills = [library.catalogue.served[key] for key in due if key in library.catalogue.served]
            written = [(skill, read_main(await library.store.whole(skill))) for skill in skills]
            self._overlay = goal, await asyncio.to_thread(IndexView, library, written, gone)
        return self._overlay[1]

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
        if due and self._overlay:
            # The database was busy the last time. If it still is, this fails before any skill is read.
            async with db.transaction():
                pass
        skills = [catalogue.rows[key] for key in due if key in catalogue.rows]
        self._hanging = {skill.key for skill in skills if is_hanging(catalogue.roots[skill.root].path)}
        return [await self._library.store.whole(skill) for skill in skills if skill.key not in self._hanging]

    async def _index(self, skills: list[Skill], afresh: bool = False) -> set[int]:
        """Indexes the skills, and returns the keys of those that changed meanwhile."""
        if not skills:
            return set()
        by_place: dict[tuple[str, int], list[Skill]] = {}
        for skill in sorted(skills, key=attrgetter("key")):
            by_place.setdefault((skill.root, skill.key // BLOCK), []).append(skill)
        shelves, again = list(by_place.values()), set[int]()
        while shelves:
            analysed, shelves = self._analysed(shelves), list[list[Skill]]()
            async with aclosing(analysed):
                async for shelf, batch in analysed:
                    overtaken = set(await search_index.save(self._library.store.db, shelf, batch, afresh))
                    again |= overtaken | batch.unread
                    if overtaken and (rest := [skill for skill in shelf if skill.key not in overtaken]):
                        shelves.append(rest)
        return again

    async def _analysed(self, shelves: list[list[Skill]]) -> AsyncGenerator[tuple[list[Skill], Batch]]:
        """Gives each shelf with its postings. The few skills that writes leave to do are read on the spot."""
        count = sum(map(len, shelves))
        if count <= _FEW_SKILLS and all(skill.in_home for shelf in shelves for skill in shelf):
            for shelf in shelves:
                texts = [(Subject.of(skill, skill.key), read_main(skill)) for skill in shelf]
                size = sum(len(data) for _, data in texts)
                yield shelf, await analyse_some(size, partial(analyse_texts, texts, Analyser()))
            return
        apart = count >= LARGE_JOB
        with closing((apart and self._head_start and self._head_start.hand_over()) or Analysts(apart)) as analysts:
            # Taken off as they are stored, so that a large library's postings are never all in memory.
            futures = deque(analysts.start(shelves))
            for shelf in shelves:
                yield shelf, await asyncio.wrap_future(futures.popleft())

    @asynccontextmanager
    async def _alone(self) -> AsyncGenerator[None]:
        """Takes a lock, so that servers that start together do not each do one long job. Safety does not need it."""
        async with AsyncExitStack() as stack:
            # A process at work on it is worth waiting for, since doing the job here would take as long.
            with hurry(self._long_jobs.is_stalled()), suppress(StorageError):
                await stack.enter_async_context(self._long_jobs.hold())
            yield

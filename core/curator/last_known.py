"""Caches the overlaps and the status, which read every skill. In a large library no request waits for new ones."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from ..library.callers.audience import Audience
from ..library.library import Library
from .review.overlap import Overlap, find_overlaps
from .status import CuratorStatus, status

Result = TypeVar("Result")

_SMALL_LIBRARY = 500
_PATIENCE_SECONDS = 0.3
_REST = 9
"""In a large library, work rests this many times as long as it took. It then has a tenth of the time at most."""


class _Work(Generic[Result]):
    def __init__(self, work: Callable[[], Awaitable[Result]]) -> None:
        self.result: Result | None = None
        self.task: asyncio.Task[None] | None = None
        self._work = work
        self._version: object = None
        self._rested_at = 0.0

    async def catch_up(self, version: object, is_small: bool, patience: float | None) -> bool:
        """Works again if the version is new, and says whether the result is still behind."""
        if self.task is None and version != self._version and (is_small or time.monotonic() >= self._rested_at):
            self.task = asyncio.create_task(self._run(version))
        if (task := self.task) and (is_small or self.result is None):
            await asyncio.wait([task], timeout=patience)
        if task and task.done():
            self.task = None if self.task is task else self.task
            task.result()
        return version != self._version

    async def _run(self, version: object) -> None:
        started = time.monotonic()
        self.result = await self._work()
        self._version, self._rested_at = version, time.monotonic() + _REST * (time.monotonic() - started)


class LastKnown:
    """Each method also says whether its answer is behind, so that the caller should ask again soon."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._overlaps = _Work(lambda: find_overlaps(library))
        self._statuses: dict[Audience, _Work[CuratorStatus]] = {}

    async def overlaps(self) -> tuple[list[Overlap], bool]:
        catalogue = self._library.catalogue
        await self._library.fresh()
        is_behind = await self._overlaps.catch_up((catalogue.epoch, catalogue.seq), self._is_small, _PATIENCE_SECONDS)
        live = {key for key, skill in catalogue.served.items() if skill.state != "archived"}
        return [pair for pair in self._overlaps.result or () if pair.a.key in live and pair.b.key in live], is_behind

    async def status(self, audience: Audience) -> tuple[CuratorStatus, bool]:
        library = self._library
        work = self._statuses.setdefault(audience, _Work(lambda: status(library, audience)))
        await library.fresh()
        version = (await library.store.db.data_version(), library.config, library.clock().date())
        is_behind = await work.catch_up(version, self._is_small, None)
        assert work.result
        return work.result, is_behind

    async def close(self) -> None:
        for work in (self._overlaps, *self._statuses.values()):
            if work.task:
                work.task.cancel()

    @property
    def _is_small(self) -> bool:
        return len(self._library.catalogue.rows) <= _SMALL_LIBRARY

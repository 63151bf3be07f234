"""Looking into read-only roots, which may lie on a share that hangs. Each look has a thread that can be left behind."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ...errors import StorageError
from ..layout import BUNDLED, WRITABLE_ROOTS
from ..records import Root, Skill
from .sweep import Look, News

T = TypeVar("T")
_BoundLook = Callable[[Callable[[], None]], News]

ANSWER_SECONDS = 2.0
_FEWEST_FOLDERS = 40
"""A scan is waited for as long as it gets through this many folders in each `ANSWER_SECONDS`."""

_overdue: dict[str, futures.Future[Any]] = {}
"""For a root's path, the last look that took too long."""


def may_hang(root: Root) -> bool:
    return root.name not in (*WRITABLE_ROOTS, BUNDLED)


def is_hanging(path: str) -> bool:
    """Whether a look into the root at this path took too long, and has still not come back."""
    return path in _overdue and not _overdue[path].done()


def not_answering(path: str) -> StorageError:
    return StorageError(f"The skills folder {path} does not answer.", "Check its disk or its network, and try again.")


def peek(path: str, look: Callable[[], T], otherwise: T) -> T:
    """Returns what a quick look into the root at this path finds, or `otherwise` if the root does not answer."""
    if is_hanging(path):
        return otherwise
    if futures.wait([future := _start(look)], ANSWER_SECONDS).done:
        return future.result()
    _overdue[path] = future
    return otherwise


def peek_into(root: Root, look: Callable[[], T], otherwise: T) -> T:
    """Works like `peek`, but spares the home's own roots the thread."""
    return peek(root.path, look, otherwise) if may_hang(root) else look()


async def ask(root: Root, look: Callable[[], T]) -> T:
    """Returns what a look into a root finds, while other requests go on. A root that does not answer is an error."""
    if not may_hang(root):
        return look()
    if await _is_done(future := _overdue[root.path] if is_hanging(root.path) else _start(look)):
        return future.result() if future is not _overdue.get(root.path) else await ask(root, look)
    _overdue[root.path] = future
    raise not_answering(root.path)


class SlowRoots:
    """Scans read-only roots side by side. What a slow scan finds is given by a later call."""

    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings
        self._late: dict[str, _RunningLook] = {}

    async def scan(self, looks: Mapping[Root, Look], known: Mapping[str, dict[str, Skill]], epoch: int) -> News:
        """Compares each root with the skills known of it, whose keys belong to this epoch of the database."""
        news = News()
        scans = [self._scan(root, partial(look, known[root.name]), epoch) for root, look in looks.items()]
        for found in await asyncio.gather(*scans):
            news.add(found)
        return news

    async def _scan(self, root: Root, look: _BoundLook, epoch: int) -> News:
        if late := self._late.get(root.name):
            if not late.future.done():
                return News()
            del self._late[root.name]
            if late.is_slow and late.epoch == epoch:
                self._late[root.name] = _RunningLook(look, epoch)
                return late.future.result()
        if not is_hanging(root.path):
            if await (scan := _RunningLook(look, epoch)).finishes():
                return scan.future.result()
            self._late[root.name], _overdue[root.path] = scan, scan.future
        if (warning := f"{not_answering(root.path).cause} Its skills are served when it does.") not in self._warnings:
            self._warnings.append(warning)
        return News()


class _RunningLook:
    def __init__(self, look: _BoundLook, epoch: int) -> None:
        self.epoch, self.is_slow = epoch, False
        self._folders = 0
        self.future = _start(lambda: self._run(look))

    async def finishes(self) -> bool:
        before = 0
        while not await _is_done(self.future):
            if self._folders - before < _FEWEST_FOLDERS:
                return False
            before = self._folders
        return True

    def _run(self, look: _BoundLook) -> News:
        started = time.monotonic()
        news = look(self._count)
        self.is_slow = time.monotonic() - started > ANSWER_SECONDS
        return news

    def _count(self) -> None:
        self._folders += 1


def _start(look: Callable[[], T]) -> futures.Future[T]:
    """Runs a look in a daemon thread. A pool's thread would keep the process from ending."""
    future = futures.Future[T]()

    def run() -> None:
        try:
            future.set_result(look())
        except Exception as error:  # noqa: BLE001 - it is raised to whoever asks for the result
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def _is_done(future: futures.Future[Any]) -> bool:
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        # The loop may have closed long before a share answers.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    with suppress(TimeoutError):
        await asyncio.wait_for(done.wait(), ANSWER_SECONDS)
    return future.done()

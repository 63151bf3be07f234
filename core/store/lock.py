"""The lock that every writer of a home takes. The operating system frees it when a process dies."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import StorageError
from .waiting import READ_SECONDS, Waiter, holder_of, is_hurried

if TYPE_CHECKING:
    from filelock import BaseFileLock

PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.002


def locks_folder(home: Path) -> Path:
    return home / ".locks"


def try_lock(path: Path) -> "BaseFileLock | None":
    """Takes a file lock if it is free. The caller releases it."""
    # Importing filelock takes 25 ms, which a process that only reads need not pay.
    from filelock import FileLock, Timeout

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise StorageError(
            f"Cannot lock {path}: {error.strerror}. Nothing was changed.",
            "Check that the home is writable and that its disk has room.",
        ) from error
    return lock


class HomeLock:
    """A lock that excludes other processes and other tasks. The task that holds it may take it again."""

    def __init__(self, home: Path, name: str = "store") -> None:
        self._path = locks_folder(home) / f"{name}.lock"
        self._note = locks_folder(home) / f"{name}.holder"
        self._queue = asyncio.Lock()
        self._reads = 0
        self._owners: set[asyncio.Task[object] | None] = set()
        self.waiter = Waiter(self._path, lambda: self.noted_holder() or holder_of(self._path))

    @property
    def held(self) -> bool:
        return asyncio.current_task() in self._owners

    def is_taken(self) -> bool:
        """Whether `hold` would have to wait."""
        if self._owners or (file := try_lock(self._path)) is None:
            return True
        file.release()
        self.waiter.done()
        return False

    def is_stalled(self) -> bool:
        """Whether the lock is taken by a process that a read should not wait for."""
        return not self.held and self.is_taken() and self.waiter.is_hopeless

    def noted_holder(self) -> int | None:
        """The process that says that it holds the lock."""
        try:
            return int(self._note.read_bytes())
        except (OSError, ValueError):
            return None

    def lend(self) -> None:
        """Counts this task as a holder. The task that took the lock must be waiting for it."""
        assert self._owners
        self._owners.add(asyncio.current_task())

    @asynccontextmanager
    async def hold(self) -> AsyncGenerator[None]:
        if self.held:
            yield
            return
        since = time.monotonic()
        async with self._read_turn() if is_hurried() else self._write_turn():
            while self._owners or (file := try_lock(self._path)) is None:
                await self.waiter.pause(since, PATIENCE_SECONDS)
            self.waiter.done()
            self._owners.add(asyncio.current_task())
            try:
                with suppress(OSError):
                    self._note.write_text(str(os.getpid()), encoding="ascii")
                yield
            finally:
                with suppress(OSError):
                    self._note.unlink()
                self._owners.clear()
                file.release()

    @asynccontextmanager
    async def _read_turn(self) -> AsyncGenerator[None]:
        """A read stays out of the queue of this process's writers, since the first of them may wait for long."""
        self._reads += 1
        try:
            yield
        finally:
            self._reads -= 1

    @asynccontextmanager
    async def _write_turn(self) -> AsyncGenerator[None]:
        """A write lets waiting reads go first. They poll, and would never find the lock free between two writes."""
        async with self._queue:
            until = time.monotonic() + READ_SECONDS
            while self._reads and time.monotonic() < until:
                await asyncio.sleep(_POLL_SECONDS)
            yield

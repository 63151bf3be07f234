"""The lock that every writer of a home takes. The operating system frees it when a process dies."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import StorageError

if TYPE_CHECKING:
    from filelock import BaseFileLock

PATIENCE_SECONDS = 120
LONGEST_PAUSE = 0.025
"""The longest wait between two tries. Waiters that try much more often take the processor from the holder."""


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


def pauses(seconds: float) -> Iterator[float]:
    """How long to sleep after each try, until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while time.monotonic() < deadline:
        yield (pause := min(2 * pause, LONGEST_PAUSE))


class HomeLock:
    """A lock that excludes other processes and other tasks. The task that holds it may take it again."""

    def __init__(self, home: Path) -> None:
        self._path = locks_folder(home) / "store.lock"
        self._tasks = asyncio.Lock()
        self._owners: set[asyncio.Task[object] | None] = set()

    @property
    def held(self) -> bool:
        return asyncio.current_task() in self._owners

    def is_taken(self) -> bool:
        """Whether `hold` would have to wait."""
        if self._tasks.locked() or (file := try_lock(self._path)) is None:
            return True
        file.release()
        return False

    def lend(self) -> None:
        """Counts this task as a holder. The task that took the lock must be waiting for it."""
        assert self._owners
        self._owners.add(asyncio.current_task())

    @asynccontextmanager
    async def hold(self) -> AsyncGenerator[None]:
        if self.held:
            yield
            return
        async with self._tasks:
            file = await self._acquire()
            self._owners.add(asyncio.current_task())
            try:
                yield
            finally:
                self._owners.clear()
                file.release()

    async def _acquire(self) -> "BaseFileLock":
        for pause in pauses(PATIENCE_SECONDS):
            if file := try_lock(self._path):
                return file
            await asyncio.sleep(pause)
        raise StorageError(
            f"Another Skillkeep process has held {self._path} for {PATIENCE_SECONDS} seconds. Nothing was changed.",
            "Try again, or end the process that hangs.",
        )

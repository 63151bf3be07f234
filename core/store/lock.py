"""The lock that every writer of a home takes. The operating system frees it when a process dies."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..errors import StorageError

PATIENCE_SECONDS = 120
LONGEST_PAUSE = 0.025
"""The longest wait between two tries. Waiters that try much more often take the processor from the holder."""


def locks_folder(home: Path) -> Path:
    return home / ".locks"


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
        self._file: BaseFileLock | None = None

    @property
    def held(self) -> bool:
        return asyncio.current_task() in self._owners

    def is_taken(self) -> bool:
        """Whether `hold` would have to wait."""
        if self._tasks.locked() or (file := self._try()) is None:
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

    async def _acquire(self) -> BaseFileLock:
        for pause in pauses(PATIENCE_SECONDS):
            if file := self._try():
                return file
            await asyncio.sleep(pause)
        raise StorageError(
            f"Another Skillkeep process has held {self._path} for {PATIENCE_SECONDS} seconds. Nothing was changed.",
            "Try again, or end the process that hangs.",
        )

    def _try(self) -> BaseFileLock | None:
        self._file = self._file or FileLock(self._path, thread_local=False)
        try:
            self._file.acquire(blocking=False)
        except Timeout:
            return None
        except OSError as error:
            raise StorageError(
                f"Cannot lock {self._path}: {error.strerror}. Nothing was changed.",
                "Check that the home is writable and that its disk has room.",
            ) from error
        return self._file

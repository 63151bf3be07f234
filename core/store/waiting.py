"""How long to wait for another process. A write waits and says for whom; a read soon goes on without it."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ..errors import StorageError

LONGEST_PAUSE = 0.025
"""The longest wait between two tries. Waiters that try much more often take the processor from the holder."""
READ_SECONDS = 2
"""How long a read waits for a process that is at work. It does not wait for one that is suspended."""
SUSPENDED_SECONDS = 10
"""How long a write waits for a process that is suspended."""

_hurried = ContextVar("hurried", default=False)

logger = logging.getLogger(__name__)


class BusyError(StorageError):
    """Another process did not let go of a lock in time."""


@contextmanager
def hurry(hurried: bool = True) -> Generator[None]:
    """Inside it, every lock is waited for as a read waits."""
    token = _hurried.set(hurried)
    try:
        yield
    finally:
        _hurried.reset(token)


def is_hurried() -> bool:
    return _hurried.get()


class Waiter:
    """Waits for one locked file, between tries that the caller makes."""

    def __init__(self, path: Path, find_holder: Callable[[], int | None]) -> None:
        self._path, self._find_holder = path, find_holder
        self._holder: int | None = None
        self._found_at = 0.0
        self._gave_up = self._told = False

    @property
    def is_hopeless(self) -> bool:
        """Whether a read should not wait: the holder is suspended, or has outlasted an earlier read."""
        return self._gave_up or is_suspended(self._current_holder())

    async def pause(self, since: float, seconds: float) -> None:
        """Sleeps until the next try, or raises when the wait that began at `since` has lasted long enough."""
        waited = time.monotonic() - since
        if is_hurried():
            if waited > min(seconds, READ_SECONDS) or self.is_hopeless:
                self._gave_up = True
                raise BusyError(f"{self._who()} keeps {self._path} locked.", "Edits by hand show once it lets go.")
        elif waited > seconds or (waited > SUSPENDED_SECONDS and is_suspended(self._current_holder())):
            raise BusyError(
                f"{self._who()} has kept {self._path} locked for {waited:.0f} seconds. Nothing was changed.",
                "Let it finish, resume it or end it, and try again.",
            )
        elif waited > READ_SECONDS and not self._told:
            self._told = True
            logger.warning("%s keeps %s locked. Waiting for it.", self._who(), self._path)
        await asyncio.sleep(min(max(waited, 0.002), LONGEST_PAUSE))

    def done(self) -> None:
        """Notes that the lock was free."""
        self._gave_up = self._told = False
        self._found_at = 0.0

    def _current_holder(self) -> int | None:
        if self._holder is None or time.monotonic() - self._found_at > 1:
            self._holder, self._found_at = self._find_holder(), time.monotonic()
        return self._holder

    def _who(self) -> str:
        if (holder := self._current_holder()) is None:
            return "Another program"
        return f"Process {holder}, which is suspended," if is_suspended(holder) else f"Process {holder}"


def is_suspended(process: int | None) -> bool:
    """Whether a process is stopped, as by Ctrl-Z or a debugger. Only Linux tells."""
    with suppress(OSError):
        if process:
            return Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2][:1] in (b"T", b"t")
    return False


def holder_of(path: str | Path) -> int | None:
    """Returns the process that has a write lock on a file. Only Linux tells."""
    with suppress(OSError):
        inode = os.stat(path).st_ino
        for line in Path("/proc/locks").read_text(encoding="ascii").splitlines():
            *_, kind, process, file, _, _ = line.split()
            if kind == "WRITE" and "->" not in line and file.endswith(f":{inode}") and int(process) > 0:
                return int(process)
    return None

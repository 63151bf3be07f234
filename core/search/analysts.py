"""Analysing shelves of skills beside the event loop, and for a large job in processes of their own."""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar, cast

from ..store.lock import locks_folder, try_lock
from ..store.records import Skill
from ..store.tables.search.postings import BLOCK, Batch
from . import analysis
from .analysis import Subject, analyse_files, send
from .terms import Analyser

if TYPE_CHECKING:
    from filelock import BaseFileLock

T = TypeVar("T")

_MOST_PROCESSES = 4
_SHORT_BYTES = 50_000
"""Analysing this much text takes a few milliseconds."""

_Shelf = tuple[Subject, ...]


async def analyse_some(size: int, work: Callable[[], T]) -> T:
    """Runs the analysis of `size` bytes of text: in a thread, unless the trip would cost more than the work."""
    return work() if size <= _SHORT_BYTES else await asyncio.to_thread(work)


class Analysts:
    """With `apart`, a job uses every core, holds up no request and leaves no memory behind."""

    def __init__(self, apart: bool) -> None:
        self._apart = apart
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_PROCESSES) if apart else 1)
        self._hired: dict[int, _Analyst] = {}
        self._ahead: dict[_Shelf, Future[Batch]] = {}
        self._closed = False
        self._guard = threading.Lock()

    def start(self, shelves: Iterable[list[Skill]]) -> list[Future[Batch]]:
        """Starts on the shelves, unless it has already. What was begun ahead and is not among them is dropped."""
        with self._guard:
            ahead, self._ahead = self._ahead, {}
        wanted = [tuple(Subject.of(skill, skill.key) for skill in shelf) for shelf in shelves]
        futures = [ahead.pop(shelf, None) or self._threads.submit(self._analyse, shelf) for shelf in wanted]
        for future in ahead.values():
            future.cancel()
        return futures

    def start_ahead(self, shelf: _Shelf) -> None:
        """Starts on a shelf that will probably be asked for. Any thread may call it."""
        with self._guard:
            if not self._closed:
                self._ahead[shelf] = self._threads.submit(self._analyse, shelf)

    def close(self) -> None:
        with self._guard:
            self._closed, self._ahead = True, {}
        self._threads.shutdown(wait=False, cancel_futures=True)
        for analyst in self._hired.values():
            analyst.close()

    def _analyse(self, shelf: _Shelf) -> Batch:
        with self._guard:
            if self._closed:
                raise EOFError
            if (thread := threading.get_ident()) not in self._hired:
                self._hired[thread] = _Analyst(self._apart)
        return self._hired[thread].analyse(shelf)


class HeadStart:
    """Hands new skills to the analysts while a sweep is still finding more, under the keys that they will likely get.

    A wrong guess only wastes the work.
    """

    def __init__(self, home: Path, next_key: int, fewest: int) -> None:
        self._lock_path, self._next_key, self._fewest = locks_folder(home) / "head-start.lock", next_key, fewest
        self._lock: BaseFileLock | None = None
        self._analysts: Analysts | None = Analysts(apart=True)
        self._root = ""
        self._shelf: list[Subject] = []

    def add(self, skill: Skill) -> None:
        key, self._next_key = self._next_key, self._next_key + 1
        if key % BLOCK == 0 or skill.root != self._root:
            shelf, self._shelf, self._root = self._shelf, [], skill.root
            if len(shelf) >= self._fewest and (analysts := self._analysts):
                # Of servers that start together only one will do the job, so only one begins it.
                self._lock = self._lock or try_lock(self._lock_path)
                if self._lock:
                    analysts.start_ahead(tuple(shelf))
        if not skill.problem:
            self._shelf.append(Subject.of(skill, key))

    def hand_over(self) -> Analysts | None:
        """Gives the analysts away, once. Whoever takes them closes them."""
        analysts, self._analysts = self._analysts, None
        return analysts

    def close(self) -> None:
        if analysts := self.hand_over():
            analysts.close()
        if self._lock:
            self._lock.release()


class _Analyst:
    """Analyses here or, if `apart`, in a process of its own. Should that process fail, the work is done here."""

    def __init__(self, apart: bool) -> None:
        self._analyser = Analyser(is_large_job=apart)
        self._process: subprocess.Popen[bytes] | None = None
        if apart and sys.executable:
            with suppress(OSError):
                # -P keeps the working directory, which is some user's project, out of the import path.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", analysis.__name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        self._closed = False

    def analyse(self, shelf: _Shelf) -> Batch:
        if process := self._process:
            try:
                send([tuple(subject) for subject in shelf], cast(IO[bytes], process.stdin))
                return pickle.load(cast(IO[bytes], process.stdout))
            except (OSError, EOFError, ValueError, pickle.PickleError):
                if self._closed:
                    raise
                self.close()
        return analyse_files(shelf, self._analyser)

    def close(self) -> None:
        process, self._process, self._closed = self._process, None, True
        if process:
            process.kill()
            with suppress(OSError), process:
                pass

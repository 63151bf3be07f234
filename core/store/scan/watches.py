"""Which roots a process watches. Of all the servers of a home, only one watches each."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..layout import HOME, WRITABLE_ROOTS
from ..lock import try_lock
from ..records import Root
from .sweep_times import root_file

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from .watch import Watch

_MOST_WATCHED = 8
"""Each watched root takes an inotify instance, of which a user has 128 by default."""
_SETTLE_SECONDS, _SETTLE_TRIES = 0.1, 4


class Watches:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._locks: list[BaseFileLock] = []
        self._groups: list[list[Watch]] = []

    def of(self, root: Root) -> "Watch | None":
        return next((watch for group in self._groups for watch in group if watch.root == root), None)

    def take_over(self, roots: Iterable[Root]) -> None:
        """Begins to watch those of the roots that no process does."""
        # A command or a hook never watches, and need not import ctypes.
        from .watch import Watch

        groups: dict[str, list[Root]] = {}
        for root in roots:
            # The home's two are always swept together.
            groups.setdefault(HOME if root.name in WRITABLE_ROOTS else root.name, []).append(root)
        for name, group in groups.items():
            has_room = sum(map(len, self._groups)) + len(group) <= _MOST_WATCHED
            if has_room and not self.of(group[0]) and (lock := try_lock(root_file(self._home, "watched", name))):
                self._locks.append(lock)
                self._groups.append([Watch(root) for root in group])

    async def due(self) -> list[Root]:
        """Returns the roots that are worth a sweep. It waits while events keep coming, as in a save or a checkout."""
        watches = [watch for group in self._groups if all(one.is_rested for one in group) for watch in group]
        for _ in range(_SETTLE_TRIES):
            if not sum(watch.has_more_events() for watch in watches):
                break
            await asyncio.sleep(_SETTLE_SECONDS)
        return [watch.root for watch in watches]

    def close(self) -> None:
        while self._groups:
            for watch in self._groups.pop():
                watch.close()
            self._locks.pop().release()

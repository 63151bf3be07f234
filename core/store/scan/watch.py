"""Watching a root, so that a sweep of it looks only at the folders in which something has happened.

Events only say where to look. Whenever they leave a doubt, or there are none to be had, all of the root is walked.
"""

import os
import stat
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from ...skills.document import CODEX_FILE
from ..files import is_main, skips_folder
from ..records import Root, Skill
from .discovery import discover, examine
from .disks import Disks
from .inotify import Event, Inotify
from .sweep import News

_REST_PER_SECOND = 400
"""A look that finds nothing is followed by a rest this many times as long, which keeps an idle server cheap."""
_WALK_SECONDS, _WALK_SECONDS_PER_SKILL = 60, 0.024
"""How often all is walked anyway, for what sends no event: a new hard link, or a disk mounted over a folder."""
_RETRY_SECONDS = 600


class Watch:
    def __init__(self, root: Root) -> None:
        self.root = root
        self._turn = threading.Lock()
        self._inotify: Inotify | None = None
        self._events: set[Event] = set()
        self._links: dict[str, tuple[int, int] | None] = {}
        """The folder that each link led to, and the root's own path. A link can turn with no event."""
        self._doubtful: set[str] = set()
        """The skills that the next look examines, event or not."""
        self._count = 0
        self._walk_at = self._retry_at = self._rested_at = self._quiet_cost = 0.0

    @property
    def is_rested(self) -> bool:
        """Whether a look that no request waits for is worth its cost now."""
        return time.monotonic() >= self._rested_at

    def has_more_events(self) -> bool:
        """Whether any event has come since this was last asked. It never waits."""
        if not self._turn.acquire(blocking=False):
            return False
        try:
            return self._read_events()
        finally:
            self._turn.release()

    def distrust(self) -> None:
        """Has the next look walk all of the root."""
        self._walk_at = 0.0

    def compare(self, known: dict[str, Skill], step: Callable[[], None]) -> News:
        """Returns how the root differs from the known skills. News that is not saved comes again."""
        with self._turn:
            started = time.thread_time()
            self._read_events()
            is_quiet = not self._events
            if (news := self._look_at_events(known, step)) is None:
                news, is_quiet = self._walk(known.copy(), step), False
            # With events, only a cost that comes twice in a row with no news is one that will come again.
            cost, last_cost = time.thread_time() - started, self._quiet_cost
            self._quiet_cost = cost if is_quiet and not news else 0
            lasting = min(self._quiet_cost, last_cost) if self._inotify else cost
            self._rested_at = time.monotonic() + _REST_PER_SECOND * lasting
            return news

    def close(self) -> None:
        # A look into a root that hangs keeps its turn, and the end of the process closes what it has open.
        if self._turn.acquire(blocking=False):
            self._stop_events()
            self._retry_at = float("inf")
            self._turn.release()

    def _read_events(self) -> bool:
        events = set(self._inotify.read()) if self._inotify else set[Event]()
        self._events |= events
        return bool(events)

    def _look_at_events(self, known: dict[str, Skill], step: Callable[[], None]) -> News | None:
        """Returns the news of edits within skills, or None when a skill may have come, gone or moved."""
        events, self._events = self._events, set()
        if self._inotify is None or time.monotonic() >= self._walk_at or len(known) != self._count:
            return None
        if any(_folder_at(path) != folder for path, folder in self._links.items()):
            return None
        for folder, name, is_folder in events:
            if is_folder and skips_folder(name):
                continue
            if is_folder or not name or os.path.islink(f"{self.root.path}/{folder}/{name}"):
                return None
            if (skill := known.get(folder)) and skill.main:
                self._doubtful.add(folder)
            elif is_main(name) or f"/{folder}/{name}".endswith(f"/{CODEX_FILE}"):
                return None
        news = News()
        for folder in list(self._doubtful):
            step()
            if (old := known.get(folder)) is None:
                return None
            new = examine(self.root, folder, old) if old.main else old
            if new is None or (new.main, new.link, new.leaf) != (old.main, old.link, old.leaf):
                return None
            if new is not old:
                news.changed.append((old, new))
            elif not _needs_looks(old):
                self._doubtful.remove(folder)
        return news

    def _walk(self, known: dict[str, Skill], step: Callable[[], None]) -> News:
        """Walks all of the root. Each folder is watched before it is read, so that no edit falls between the two."""
        self._stop_events()
        disks = self._start_events(len(known))

        def enter(folder: str, is_link: bool) -> None:
            step()
            if not (self._inotify and disks):
                return
            path = f"{self.root.path}/{folder}"
            try:
                if not is_link:
                    self._inotify.add(path, folder)
                elif disks.are_local(path):
                    self._links[path] = _folder_at(path)
                else:
                    self._stop_events(for_long=True)
            except OSError:
                self._stop_events(for_long=True)

        enter("", is_link=True)
        news, found = News(), discover(self.root, known, enter)
        news.compare(known, found)
        if self._inotify:
            self._doubtful = {at for at, skill in found.items() if skill is not known.get(at) or _needs_looks(skill)}
        self._count = len(found)
        self._walk_at = time.monotonic() + _WALK_SECONDS + _WALK_SECONDS_PER_SKILL * len(found)
        return news

    def _start_events(self, skills: int) -> Disks | None:
        if sys.platform != "linux" or time.monotonic() < self._retry_at:
            return None
        with suppress(OSError, ValueError):
            self._inotify = Inotify()
            if skills < self._inotify.most_folders:
                return Disks()
        self._stop_events(for_long=True)
        return None

    def _stop_events(self, for_long: bool = False) -> None:
        inotify, self._inotify = self._inotify, None
        self._links, self._doubtful = {}, set()
        if inotify:
            inotify.close()
        if for_long:
            self._retry_at = time.monotonic() + _RETRY_SECONDS


def _folder_at(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISDIR(status.st_mode) else None


def _needs_looks(skill: Skill) -> bool:
    """Whether a SKILL.md is too recent to trust its times, or can be edited by a path that is not watched."""
    if not skill.main:
        return False
    try:
        status = os.lstat(f"{skill.directory}/{skill.main}")
    except OSError:
        return True
    return stat.S_ISLNK(status.st_mode) or status.st_nlink > 1 or not (skill.stamp or skill.problem)

"""One home: its database, its lock, and a catalogue that is kept true to the disk."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Callable, Generator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from anyio import to_thread

from ..clock import Clock
from ..errors import StorageError
from .catalogue import Catalogue, save_skills
from .db.database import DamagedError, Database
from .journal.commit import recover
from .journal.history import History
from .journal.unfinished import Unfinished
from .layout import ARCHIVE, HOME, WRITABLE_ROOTS
from .lock import HomeLock
from .records import Root, Skill
from .scan.discovery import examine
from .scan.hand_edits import HandEdits
from .scan.identity import identify, may_be_another
from .scan.slow_roots import SlowRoots, ask, may_hang, peek
from .scan.sweep import Look, News, differs, walk
from .scan.sweep_times import last_swept, note_swept
from .scan.watches import Watches
from .tables.usage import Usage
from .waiting import LONGEST_PAUSE, READ_SECONDS, BusyError, hurry, is_hurried

SWEEP_SECONDS = 2.5
"""How old a sweep may be. It is under the three seconds within which a hand edit must show."""

_TRACKED_AT_ONCE = 64
_TRACKED_KEY = "tracked_at"


class Store:
    def __init__(self, home: Path, roots: Sequence[Root], clock: Clock, warnings: list[str]) -> None:
        self.home, self.clock = home, clock
        self.warnings = warnings
        """What went wrong without stopping a request. The user should be told."""
        self.lock = HomeLock(home)
        self.db = Database(home, self.lock, clock, self.warnings)
        self.catalogue = Catalogue(self.db, roots)
        self.usage = Usage(self.db, clock)
        self.history = History(self.db)
        self.tracker = HandEdits(home, self.db, self.catalogue, clock)
        self.on_arrival: Callable[[Skill], None] | None = None
        """Is told of each new skill as a walk finds it, in that walk's thread, and in the order of their keys."""
        self._unfinished = Unfinished(home, self.history)
        self._slow_roots = SlowRoots(warnings)
        self._sweeping = asyncio.Lock()
        self._put_off = False
        """Whether the last sweep could not save what it found, because a lock was taken."""
        # Real time, not the clock's: it measures how old our knowledge of the disk is.
        self._swept: dict[str, float] = {}
        self._swept_epoch = 0
        self._watches = Watches(home)

    @asynccontextmanager
    async def locked(self) -> AsyncGenerator[None]:
        """Holds the home's lock, with the catalogue current and no change half made."""
        if self.lock.held:
            yield
            return
        await self.db.open()
        async with self.lock.hold():
            await self.catalogue.refresh()
            if self.catalogue.unapplied:
                await recover(self)
            if self._put_off and not is_hurried():
                await self.fresh(force=True)
            yield

    async def sync(self) -> None:
        """Takes in what other processes have committed, and finishes what a dead one left. It waits for no writer."""
        if self.lock.held:
            # `locked` has done both, and no other process can commit meanwhile.
            return
        await self.catalogue.refresh()
        if not self.catalogue.unapplied:
            self._unfinished.close()
        elif not self.lock.is_taken():
            with self.reading():
                async with self.locked():
                    pass

    async def whole(self, skill: Skill) -> Skill:
        """Returns the skill or, while a writer is stalled half way through its files, a copy of it from before."""
        change = await self._stalled_change(skill)
        return await self._unfinished.skill_before(change, skill) if change else skill

    def add_root(self, root: Root) -> None:
        """Serves one more root, and has the next request sweep."""
        self.catalogue.add_root(root)

    async def close(self) -> None:
        self._unfinished.close()
        self._watches.close()
        await self.db.close()

    @property
    def is_swept(self) -> bool:
        """Whether `fresh` would only take in other processes' commits, as `locked` does too."""
        return not self._stale_roots(time.time() - SWEEP_SECONDS)

    async def fresh(self, force: bool = False) -> None:
        """Sweeps the roots that no process has just swept. With `force` it walks them all, whatever events say."""
        wanted = time.time() - SWEEP_SECONDS
        await self.sync()
        if force:
            await self._try_sweep(self._reachable_roots, by_events=False)
        elif self._stale_roots(wanted):
            await self._take_in_other_sweeps(wanted)
            await self._try_sweep(partial(self._stale_roots, wanted), by_events=True)

    async def watch(self) -> None:
        """Sweeps the roots that this process watches, and takes over any that no other does.

        A server calls it more often than `SWEEP_SECONDS`, so that no request to any server has to wait for a sweep.
        """
        await self.sync()
        self._watches.take_over(self.catalogue.roots.values())
        roots = await self._watches.due()
        await self._try_sweep(lambda: roots, by_events=True)

    async def check(self, skill: Skill) -> Skill | None:
        """Returns one skill as the disk has it now, or None when it is gone."""
        root = self.catalogue.roots[skill.root]
        if (may_hang(root) and self.lock.held) or await self._stalled_change(skill):
            return skill
        found = await ask(root, lambda: examine(root, skill.folder, skill))
        if found is None:
            await self.fresh(force=True)
        elif differs(skill, found):
            # What differs may be a write that has just been made, and that needs no lock to be taken in.
            await self.sync()
            if await self._stalled_change(skill):
                return skill
            if (row := self.catalogue.rows.get(skill.key)) is not skill and row and row.digest != skill.digest:
                return row
            if may_be_another(skill, found):
                # Only a look at every folder can tell an edit from a swap or a move.
                await self.fresh(force=True)
                return self.catalogue.folders[skill.root].get(skill.folder)
            with self.reading():
                async with self.locked():
                    if known := self.catalogue.rows.get(skill.key):
                        own = self.catalogue.roots[known.root]
                        again = found if may_hang(own) else examine(own, known.folder, known)
                        await self._save(News(changed=[(known, again)]) if again else News(gone=[known]))
        return self.catalogue.rows.get(skill.key) if found else None

    async def use(self, skill: Skill, project: str = "") -> None:
        with self.reading():
            await self.usage.count(skill.key, project)
            if skill.state == "stale":
                async with self.locked():
                    if (row := self.catalogue.rows.get(skill.key)) and row.state == "stale":
                        async with self.db.transaction() as tx:
                            await save_skills(tx, [(replace(row, state="active"), True)])
                        await self.catalogue.refresh()

    async def track(self, max_age: float = 0) -> None:
        """Stores the files not seen before, and records hand edits to any file, which a sweep does not look at.

        The look at every file is left out when any process took one in the last `max_age` seconds.
        """
        await self.fresh()
        started = time.time()
        due = not 0 <= started - (await self.db.get(_TRACKED_KEY) or 0) < max_age
        skills = [row for row in self.catalogue.rows.values() if row.in_home] if due else await self.tracker.untracked()
        with self.reading():
            for start in range(0, len(skills), _TRACKED_AT_ONCE):
                await self.notice_edits(skills[start : start + _TRACKED_AT_ONCE])
            await self.notice_edits([None])
            if due:
                await self.db.set(_TRACKED_KEY, started)

    async def notice_edits(self, skills: Sequence[Skill | None]) -> None:
        """Records hand edits to any file of these skills. None stands for memory and guidance."""
        if self.catalogue.unapplied and self.lock.is_stalled():
            return
        if suspects := await self.tracker.suspects(skills, busy=self._is_busy):
            with self.reading():
                async with self.locked():
                    rows = self.catalogue.rows
                    await self.tracker.record([s and rows[s.key] for s in suspects if s is None or s.key in rows])
            # Long enough for a waiting writer, which polls, to get its turn.
            await asyncio.sleep(LONGEST_PAUSE if len(suspects) == _TRACKED_AT_ONCE else 0)

    @contextmanager
    def reading(self) -> Generator[None]:
        """Lets a read go on with what is already known when a lock stays taken or a write to the disk fails."""
        if is_hurried() or self.lock.held or not self.catalogue.rows:
            yield
            return
        try:
            with hurry():
                yield
        except StorageError as error:
            if str(error) not in self.warnings:
                self.warnings.append(str(error))

    async def _stalled_change(self, skill: Skill) -> int | None:
        """Waits a moment for a change that is being written to a skill, and returns its id if it stays half made."""
        change, since = self.catalogue.unapplied, time.monotonic()
        if not change or self.lock.held or not await self._unfinished.touches(change, skill):
            return None
        # A reader waits for this one change, and not behind every writer in the queue.
        with hurry(), suppress(BusyError):
            while self.catalogue.unapplied == change and self.lock.is_taken():
                await self.lock.waiter.pause(since, READ_SECONDS)
                await self.catalogue.refresh()
        await self.sync()
        return change if self.catalogue.unapplied == change else None

    def _reachable_roots(self) -> list[Root]:
        """A root that may hang is never looked into under the lock."""
        return [root for root in self.catalogue.roots.values() if not (self.lock.held and may_hang(root))]

    def _stale_roots(self, wanted: float) -> list[Root]:
        swept, now = self._swept if self._swept_epoch == self.db.epoch else {}, time.time()
        return [root for root in self._reachable_roots() if not wanted <= swept.get(root.name, 0) <= now]

    async def _take_in_other_sweeps(self, wanted: float) -> None:
        """Counts the sweeps of other processes. A process makes its first sweep itself, to see the latest edit."""
        times = {name: last_swept(self.home, name) for name in self._swept}
        if recent := {name: swept for name, swept in times.items() if wanted <= swept <= time.time()}:
            await self.sync()
            self._swept |= recent

    async def _try_sweep(self, due: Callable[[], list[Root]], by_events: bool) -> None:
        if not due():
            return
        if (self._put_off or self.catalogue.unapplied) and self.lock.is_stalled():
            self._put_off = True
            return
        # A holder of the home's lock must not wait for a sweep that waits for that lock.
        async with nullcontext() if self.lock.held else self._sweeping:
            with self.reading():
                try:
                    await self._sweep(due(), by_events)
                except DamagedError:
                    await self._sweep(due(), by_events)
                except BusyError:
                    self._put_off = True
                    raise

    async def _sweep(self, roots: Sequence[Root], by_events: bool) -> None:
        if not roots:
            return
        if has_home := any(root.name in WRITABLE_ROOTS for root in roots):
            # Together, or a skill that was moved from one to the other would seem to be gone.
            roots = [root for root in self.catalogue.roots.values() if root in roots or root.name in WRITABLE_ROOTS]
        await self.catalogue.refresh()
        started, seen = time.time(), (self.db.epoch, self.catalogue.seq)
        looks = {root: self._look_for(root, by_events) for root in roots}
        slow = {root: looks.pop(root) for root in roots if may_hang(root)}
        news = await self._scan(looks)
        outside = await self._slow_roots.scan(slow, self.catalogue.folders, self.db.epoch)
        if not news.can_wait and self._is_busy():
            await self._drop_being_written(news)
        can_wait = news.can_wait and outside.can_wait
        if (news or outside) and not (can_wait and self._is_busy()):
            async with self.locked():
                if seen != (self.db.epoch, self.catalogue.seq):
                    # The scan may have met a change half made. Mostly that is all its news, and writers need not
                    # wait for another.
                    await to_thread.run_sync(news.drop_recorded, self.catalogue)
                    if seen[0] != self.db.epoch or not news.can_wait:
                        news = await self._scan({root: self._look_for(root, by_events) for root in looks})
                outside.drop_overtaken(self.catalogue)
                news.add(outside)
                del outside
                await self._save(news)
        earlier = self._swept if self._swept_epoch == self.db.epoch else {}
        self._swept, self._swept_epoch = earlier | {root.name: started for root in roots}, self.db.epoch
        self._put_off &= not has_home
        note_swept(self.home, [root.name for root in roots], started)
        await self.catalogue.refresh()
        # A change that is half made would pass for a hand edit, and the next sweep is soon enough.
        if not (self.catalogue.unapplied and self._is_busy()):
            await self.notice_edits([None])

    def _is_busy(self) -> bool:
        return not self.lock.held and self.lock.is_taken()

    async def _drop_being_written(self, news: News) -> None:
        """Takes out the edits that a scan met as writers made them, so that it need not wait among those writers."""
        await self.catalogue.refresh()
        for old, _ in news.changed if self.catalogue.unapplied else ():
            await self._stalled_change(old)
        rows = self.catalogue.rows
        news.changed = [(old, new) for old, new in news.changed if rows.get(old.key, old).digest == old.digest]

    def _look_for(self, root: Root, by_events: bool) -> Look:
        watch = self._watches.of(root)
        if watch and self._swept_epoch != self.db.epoch:
            watch.distrust()
        return watch.compare if watch and by_events else partial(walk, root, on_arrival=self.on_arrival)

    async def _scan(self, looks: Mapping[Root, Look]) -> News:
        """Compares the home's own roots, and the bundled one, with the catalogue."""

        def scan() -> News:
            news = News()
            for root, look in looks.items():
                news.add(look(self.catalogue.folders[root.name], lambda: None))
            return news

        return await to_thread.run_sync(scan)

    async def _save(self, news: News) -> None:
        if not news:
            return
        present, gone, before = await identify(news, self.catalogue, self.db, self.clock().timestamp())
        async with self.db.transaction(is_small=len(present) + len(gone) <= _TRACKED_AT_ONCE) as tx:
            keys = await save_skills(tx, [(skill, False) for skill in gone] + [(skill, True) for skill in present])
        were_present = self.catalogue.rows.keys() & before.keys()
        # Let go before the rows are read back, or a large library is in memory twice, and the process stays that size.
        present.clear()
        news.arrived.clear()
        await self.catalogue.refresh()
        rows = self.catalogue.rows
        known = [rows[key] for key, old in before.items() if key not in were_present or differs(old, rows[key])]
        new = [rows[key] for key in keys[len(gone) :] if key not in before and rows[key].in_home]
        # Storing many new skills would hold up the request. `track` comes to them.
        await self.tracker.record([*gone, *known, *(new if len(new) <= _TRACKED_AT_ONCE else [])], before)


def make_roots(home: Path, read_only: Sequence[Path], bundled: Root) -> list[Root]:
    """Returns the roots in order of precedence, with each real folder once."""
    roots = [Root(HOME, str(home / HOME), os.path.realpath(home / HOME))]
    roots += [Root(path, path, peek(path, partial(os.path.realpath, path), path)) for path in map(str, read_only)]
    unique = {root.real: root for root in reversed(roots)}
    archive = Root(ARCHIVE, str(home / ARCHIVE), os.path.realpath(home / ARCHIVE))
    return [*(root for root in roots if unique[root.real] is root), bundled, archive]

"""What a server does for its library between requests."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from ...search.query import prepare
from ...store.store import SWEEP_SECONDS
from ...store.sync_link import read_link
from ...store.tables.usage import ACTIVITY_SECONDS
from ..base import SessionPart

if TYPE_CHECKING:
    from ...curator.state import Chore
    from ...library.library import Library

# A sweep takes up to 25 µs a skill. This pause keeps an idle server's sweeps well under 1% of a core.
_PAUSE_PER_SKILL = 0.012
_HARVESTED_KEY = "harvested_at"
_HARVEST_EVERY_SECONDS = 600


class Upkeep(SessionPart):
    async def note_activity(self) -> None:
        """Records that an agent is at work, which puts off the curator's weekly chores."""
        usage = self._library.store.usage
        # With a short `idle_hours`, the gaps between a busy client's notes would pass for silences.
        if idle := self._library.config.curator.idle_hours * 3600:
            usage.activity_seconds = min(ACTIVITY_SECONDS, idle / 10)
        await usage.note_activity()

    async def prepare_search(self) -> None:
        await prepare(self._library)
        self._library.catalogue.prepare()

    async def record_hand_edits(self, max_age: float) -> None:
        await self._library.store.track(max_age)

    async def do_due_chores(self) -> None:
        """Does the curator's chores that are due. It imports late, since what a server imports stays in its memory."""
        from ...curator.schedule import what_is_due

        if await what_is_due(self._library):
            from ...curator.worker import do_apart, do_what_is_due

            async def work(library: "Library", chore: "Chore") -> None:
                if not await do_apart(library, chore):
                    from ...curator.chores import do_chore

                    await do_chore(library, chore)

            await do_what_is_due(self._library, work)

    async def harvest(self) -> None:
        """Searches what is new in `[dream] sources` for moments, unless another process has just done so."""
        library = self._library
        if not library.config.dream.sources:
            return
        now, last = library.clock().timestamp(), await library.store.db.get(_HARVESTED_KEY) or 0
        if not 0 <= now - last < _HARVEST_EVERY_SECONDS:
            from ...harvest.moments.gather import gather_listed

            await library.store.db.set(_HARVESTED_KEY, now)
            await gather_listed(library)

    def now(self) -> float:
        return self._library.clock().timestamp()

    async def sync_if_due(self, started: float) -> None:
        """Syncs soon after a server has `started`, after writes, and every few minutes."""
        library = self._library
        if not library.config.sync.auto or (link := read_link(library.home)) is None:
            return
        from ...store.tables.sync import mark

        if link.is_due(await mark(library.store.db), started, self.now()):
            from ...sync.unattended import sync_unattended

            await sync_unattended(library, link.tried_unattended)

    async def watch(self) -> None:
        await self._library.store.watch()

    async def sweep(self) -> float:
        """Looks for edits by hand, and gives the seconds that an idle server should wait before it looks again."""
        await self._library.fresh()
        return SWEEP_SECONDS + len(self._library.catalogue.rows) * _PAUSE_PER_SKILL

    async def commits(self) -> int:
        """A number that differs from the last answer when any process has stored anything since."""
        return await self._library.store.db.data_version()

    @property
    def skills_version(self) -> int:
        """A number that rises with any change to a skill."""
        return self._library.catalogue.seq

    @property
    def listing_version(self) -> int:
        """A number that rises when what a list of skills shows has changed."""
        return self._library.catalogue.generation

    def has_skill_newer_than(self, time: float) -> bool:
        for skill in self._library.catalogue.served.values():
            with suppress(OSError):
                if skill.since >= time and os.stat(skill.directory).st_mtime >= time:
                    return True
        return False

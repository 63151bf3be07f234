"""Keeping this home in step with the person's other machines."""

from ...sync import joining
from ...sync.joining import Joining, SyncStatus
from ...sync.news import some_news
from ...sync.run import Synced, only_sync, sync
from ...sync.trust import YesNeeded
from ..base import PersonalPart

__all__ = ["Joining", "Sync", "SyncStatus", "Synced", "YesNeeded", "some_news"]


class Sync(PersonalPart):
    async def preview(self, url: str) -> Joining:
        return await joining.preview(self._library, url)

    async def join(self, previewed: Joining, yes: bool = False) -> Synced:
        return await joining.join(self._library, previewed, yes)

    async def run(self, yes: bool = False) -> Synced:
        """Raises `YesNeeded` for a remote that is not as this home left it. Ask the person then."""
        async with only_sync(self._library):
            return await sync(self._library, yes=yes)

    async def status(self, count_ahead: bool = False) -> SyncStatus:
        """The state of syncing, from one small file. `count_ahead` is slow: it looks at every file of the library."""
        return await joining.status(self._library, count_ahead)

    async def leave(self) -> str | None:
        return await joining.leave(self._library)

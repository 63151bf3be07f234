"""A sync that a server starts by itself."""

import logging

from ..errors import SkillkeepError
from ..library.library import Library
from ..store.lock import HomeLock
from ..store.sync_link import read_link, save_link
from .repository import OfflineError
from .run import only_sync, sync

logger = logging.getLogger(__name__)


async def sync_unattended(library: Library, tried: float) -> None:
    """Syncs, unless another process is at it or has tried since `tried`. A failure is only noted."""
    if HomeLock(library.home, "sync").is_taken():
        return
    async with only_sync(library):
        if (link := read_link(library.home)) and link.tried_unattended == tried:
            link.tried_unattended = library.clock().timestamp()
            save_link(library.home, link)
            try:
                await sync(library, unattended=True)
            except SkillkeepError as error:
                if not isinstance(error, OfflineError) and str(error) != link.failure:
                    logger.warning("%s", error)

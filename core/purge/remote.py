"""What a purge does about syncing: it clears our git repository, and names what it cannot reach."""

from ..errors import Action, StorageError
from ..exchange.git.runner import without_login
from ..library.library import Library
from ..store.layout import SYNC
from ..store.sync_link import read_link
from ..store.tables.sync import read_ledger
from ..sync.repository import SyncRepository
from ..sync.run import only_sync


async def erase_from_sync(library: Library) -> list[str]:
    """Wipes our repository, and returns warnings. It waits for a running sync, so do not hold the home's lock."""
    warnings: list[str] = []
    remote = "the remote that this home once synced with"
    try:
        if link := read_link(library.home):
            remote = without_login(link.url)
            async with only_sync(library):
                SyncRepository(library.home, link.url).wipe()
    except StorageError as error:
        warnings.append(f"{library.home / SYNC} may still hold a copy, until the next {Action('sync')}. {error.cause}")
    if (await read_ledger(library.store.db)).base:
        warnings.append(
            f"What was pushed stays in the git history of {remote}, and on the other machines, which archive it at "
            "their next sync and never publish it again. Purge it there too, and change any secret that it held."
        )
    return warnings

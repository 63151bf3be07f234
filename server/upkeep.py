"""The curator's unattended work, as a background task of the server."""

import anyio

from ..core.library.library import Library
from ..core.store.tables.usage import ACTIVITY_SECONDS

# The first requests of a conversation come first.
FIRST_LOOK_SECONDS = 4.0
LOOK_EVERY_SECONDS = 10.0


async def upkeep(library: Library) -> None:
    """Runs until it is cancelled."""
    _sharpen_activity(library)
    await anyio.sleep(FIRST_LOOK_SECONDS)
    from ..core.curator.schedule import do_what_is_due
    from ..core.curator.worker import do_apart

    while True:
        await do_what_is_due(library, do_apart)
        await anyio.sleep(LOOK_EVERY_SECONDS)
        _sharpen_activity(library)


def _sharpen_activity(library: Library) -> None:
    """With a short `idle_hours`, the gaps between a busy client's notes of activity would pass for silences."""
    if idle := library.config.curator.idle_hours * 3600:
        library.store.usage.activity_seconds = min(ACTIVITY_SECONDS, idle / 10)

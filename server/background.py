"""What a server does between requests. None of it can fail one."""

import gc
import logging
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio

from ..core.errors import SkillkeepError
from ..core.search.query import prepare
from .app import SkillServer

logger = logging.getLogger(__name__)

_FIRST_SECONDS = 1
_TRACK_SECONDS = 5
_FULL_TRACK_SECONDS = 600
_RETRY_SECONDS = 60


async def run_background(server: SkillServer) -> None:
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_keep_running, server.notifier.run)
        tasks.start_soon(_keep_running, partial(_prepare_and_track, server))
        tasks.start_soon(_keep_running, partial(_upkeep, server))


async def _keep_running(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await work()
        except (SkillkeepError, OSError) as error:
            logger.warning("%s", error)
        except Exception:
            logger.exception("Background work failed. It is tried again in a minute.")
        await anyio.sleep(_RETRY_SECONDS)


async def _prepare_and_track(server: SkillServer) -> None:
    """Readies the first search, and stores the home's files at first sight so that a hand edit can be undone."""
    store = server.library.store
    await anyio.sleep(_FIRST_SECONDS)
    await prepare(server.library)
    gc.collect()
    _give_memory_back()
    seq, tracked_at, logged = -1, 0.0, 0
    while True:
        if seq != store.catalogue.seq or server.last_worked > tracked_at + _FULL_TRACK_SECONDS:
            await server.finish_requests(_TRACK_SECONDS)
            await store.track(max_age=_FULL_TRACK_SECONDS)
            seq, tracked_at = store.catalogue.seq, time.monotonic()
            _give_memory_back()
        for warning in store.warnings[logged:]:
            logger.warning("%s", warning)
        logged = len(store.warnings)
        await anyio.sleep(_TRACK_SECONDS)


def _give_memory_back() -> None:
    """glibc keeps what worker threads have freed: several MB after the first look at a large library."""
    with suppress(ImportError, OSError, AttributeError):
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


async def _upkeep(server: SkillServer) -> None:
    await anyio.sleep(_FIRST_SECONDS)
    from .upkeep import upkeep

    await upkeep(server.library)

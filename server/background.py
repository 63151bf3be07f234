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
from .app import SkillServer

logger = logging.getLogger(__name__)

_FIRST_SECONDS = 1
_WATCH_SECONDS = 1.5
_TRACK_SECONDS = 5
_FULL_TRACK_SECONDS = 600
_RETRY_SECONDS = 60
_HARVEST_SECONDS = 60
_SYNC_LOOK_SECONDS = 2
# The first requests of a conversation come before any chore.
FIRST_CHORES_SECONDS = 5.0
CHORES_EVERY_SECONDS = 10.0


async def run_background(server: SkillServer) -> None:
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_keep_running, server.notifier.run)
        tasks.start_soon(_keep_running, partial(_watch, server))
        tasks.start_soon(_keep_running, partial(_track, server))
        tasks.start_soon(_keep_running, partial(_do_chores, server))
        tasks.start_soon(_keep_running, partial(_harvest, server))
        tasks.start_soon(_keep_running, partial(_sync, server))


async def _keep_running(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await work()
        except (SkillkeepError, OSError) as error:
            logger.warning("%s", error)
        except Exception:
            logger.exception("Background work failed. It is tried again in a minute.")
        await anyio.sleep(_RETRY_SECONDS)


async def _watch(server: SkillServer) -> None:
    """Takes in edits as they come, and indexes them, so that neither a search nor a hook finds work left to do."""
    await anyio.sleep(_FIRST_SECONDS)
    upkeep = server.session.upkeep
    await upkeep.prepare_search()
    gc.collect()
    _give_memory_back()
    seq = upkeep.skills_version
    while True:
        await upkeep.watch()
        if seq != upkeep.skills_version:
            seq = upkeep.skills_version
            await upkeep.prepare_search()
        await anyio.sleep(_WATCH_SECONDS)


async def _track(server: SkillServer) -> None:
    """Stores the home's files at first sight, so that a hand edit can be undone."""
    await anyio.sleep(_FIRST_SECONDS)
    upkeep, warnings = server.session.upkeep, server.session.warnings
    await upkeep.prepare_search()
    seq, tracked_at, logged = -1, 0.0, 0
    while True:
        if seq != upkeep.skills_version or server.last_worked > tracked_at + _FULL_TRACK_SECONDS:
            await server.finish_requests(_TRACK_SECONDS)
            await upkeep.record_hand_edits(max_age=_FULL_TRACK_SECONDS)
            seq, tracked_at = upkeep.skills_version, time.monotonic()
            _give_memory_back()
        for warning in warnings[logged:]:
            logger.warning("%s", warning)
        logged = len(warnings)
        await anyio.sleep(_TRACK_SECONDS)


def _give_memory_back() -> None:
    """Asks glibc to return what worker threads have freed: several MB after a look at a large library."""
    with suppress(OSError, AttributeError):
        if sys.platform == "linux":
            # Imported here, so that the handshake does not wait for it.
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


async def _harvest(server: SkillServer) -> None:
    """Keeps the notice's count of moments fresh, so that no request has to read a transcript for it."""
    await anyio.sleep(FIRST_CHORES_SECONDS)
    while True:
        await server.session.upkeep.harvest()
        await anyio.sleep(_HARVEST_SECONDS)


async def _sync(server: SkillServer) -> None:
    await anyio.sleep(_SYNC_LOOK_SECONDS)
    upkeep = server.session.upkeep
    started = upkeep.now() - _SYNC_LOOK_SECONDS
    while True:
        await upkeep.sync_if_due(started)
        await anyio.sleep(_SYNC_LOOK_SECONDS)


async def _do_chores(server: SkillServer) -> None:
    await anyio.sleep(FIRST_CHORES_SECONDS)
    while True:
        await server.session.upkeep.do_due_chores()
        await anyio.sleep(CHORES_EVERY_SECONDS)

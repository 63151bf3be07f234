"""The three chores that are done unattended. A server runs this module as a process of its own: see `worker.py`."""

import asyncio
import json
import os
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import anyio

from ..clock import system_clock
from ..errors import SkillkeepError
from ..harvest.weekly import dream_unattended
from ..library.library import Library, open_library
from ..store.tables.timeline import DAY
from .ageing.run import age
from .review.run import run_review
from .review.shortlist import make_shortlist, open_to_review
from .state import Chore, note_dreamt, note_review, save_state
from .worker import STOP_SECONDS


async def do_chore(library: Library, chore: Chore) -> None:
    """Does a chore and notes that it was done, unless it raises."""
    match chore:
        case "ageing":
            await age(library, unattended=True)
        case "review" if library.config.model.label:
            await run_review(library, asked_by="schedule")
        case "review":
            await _ask_for_review(library)
        case "dream":
            await dream_unattended(library)
            await note_dreamt(library)


async def _ask_for_review(library: Library) -> None:
    """Notes that a review waits for an agent, unless every skill is still new and sound."""
    timeline = await library.store.usage.timeline()
    oldest = min((timeline.true_time(skill.since) for skill in await open_to_review(library)), default=timeline.now)
    has_old = timeline.now - oldest >= library.config.curator.review_every_days * DAY
    if has_old or any(case.urgent for case in await make_shortlist(library)):
        await save_state(library, review_due=True, review_error=None, tries={"review": None})
    else:
        await note_review(library, at=oldest)


async def _work(order: dict[str, Any]) -> None:
    """Does a chore on the server's clock, so that what it notes as done is what the server took to be due."""
    ahead = timedelta(seconds=order["now"] - system_clock().timestamp())
    outcome: dict[str, object] = {"error": "", "warnings": []}
    with anyio.CancelScope() as scope:
        threading.Thread(target=_end_with_server, args=(asyncio.get_running_loop(), scope), daemon=True).start()
        try:
            async with open_library(Path(order["home"]), order["roots"], lambda: system_clock() + ahead) as library:
                outcome["warnings"] = library.store.warnings
                await do_chore(library, order["chore"])
        except SkillkeepError as error:
            outcome["error"] = str(error)
        with suppress(OSError):
            print(json.dumps(outcome), flush=True)
    # A worker thread that is still busy would keep the process alive.
    os._exit(0)


def _end_with_server(loop: asyncio.AbstractEventLoop, scope: anyio.CancelScope) -> None:
    """Ends this process when the server's pipe closes. The next writer finishes a change that is cut off."""
    os.read(sys.stdin.fileno(), 1)
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(scope.cancel)
    time.sleep(STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        os.write(sys.stdout.fileno(), b".")  # Tells the server that this process could start.
        if line := sys.stdin.buffer.readline():
            asyncio.run(_work(json.loads(line)))

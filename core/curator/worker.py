"""Takes on the chores that are due, each in a process of its own that ends with the server which started it.

A thread would share the interpreter's lock with every request, and leave its memory and its imports behind.
"""

import json
import subprocess
import sys
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, suppress
from typing import cast

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process

from ..errors import SkillkeepError
from ..library.library import Library
from ..store.layout import ARCHIVE, BUNDLED, HOME, is_checkout_root
from ..store.lock import locks_folder, try_lock
from ..text.credentials import mask
from .ageing import rule
from .report import leave_report
from .schedule import QUICK_RETRIES, what_is_due
from .state import (
    AGEING_TAG,
    Chore,
    aged_too_early,
    is_running_unattended,
    load_state,
    note_aged,
    note_dreamt,
    note_review,
    save_state,
)

Work = Callable[[Library, Chore], Awaitable[object]]

STOP_SECONDS = 2
_LOOK_SECONDS = 1
_CUT_SHORT = (
    "Each server that began it ended before it was done. Set a faster model, keep one server running, "
    "or run it by hand."
)


@contextmanager
def sole_worker(library: Library, chore: Chore) -> Generator[bool]:
    """Takes a chore's lock if it is free, and gives whether it did. It never waits."""
    lock = try_lock(locks_folder(library.home) / f"curator-{chore}.lock")
    try:
        yield lock is not None
    finally:
        if lock:
            lock.release()


async def do_what_is_due(library: Library, work: Work) -> list[Chore]:
    """Gives the chores that this process took on: none, when another is at work."""
    taken: list[Chore] = []
    for chore in await what_is_due(library):
        with sole_worker(library, chore) as chosen:
            if not chosen:
                break
            # Another process may have finished it just before the lock came free.
            if chore in (due := await what_is_due(library)):
                taken.append(chore)
                await _note_try(library, chore, due)
                await _do(library, chore, work)
    return taken


async def _note_try(library: Library, chore: Chore, due: list[Chore]) -> None:
    """Counts a try of this chore, and notes the others as due, so that they stay so however long it takes."""
    before = (await load_state(library)).tries
    if tries := {other: before.get(other, 0) + (other == chore) for other in due if other != "ageing"}:
        await save_state(library, tries=tries)
    if tries.get(chore, 0) > QUICK_RETRIES + 1:
        await save_state(library, **{f"{chore}_error": _CUT_SHORT})


async def _do(library: Library, chore: Chore, work: Work) -> None:
    """Does a chore. After any failure it waits a day, or it could ask a model the same thing without end."""
    try:
        if chore == "ageing" and not await _has_work_for_ageing(library):
            await _end_ageing(library, "No skill was due to go stale or be archived.")
        else:
            await work(library, chore)
    except Exception as error:
        expected = isinstance(error, SkillkeepError)
        text = mask(str(error) if expected else f"{error!r:.300}. The server's log has more.")
        match chore:
            case "ageing":
                await _end_ageing(library, f"The pass failed, and is tried again tomorrow: {text}")
            case "review":
                await note_review(library, text, unanswered=True)
            case "dream":
                await note_dreamt(library, text)
        if not expected:
            raise


async def _has_work_for_ageing(library: Library) -> bool:
    """Whether a pass would do anything. It reads no file: an unnoticed edit could only make a skill younger."""
    store = library.store
    await store.sync()
    counts, timeline = await store.usage.counts(), await store.usage.timeline()
    skills = map(timeline.corrected, library.catalogue.rows.values())
    if rule.steps_due(skills, counts, library.config.curator, timeline.now) or await aged_too_early(library):
        return True
    return max(await store.history.tagged(AGEING_TAG), default=0) > (await load_state(library)).reported_change


async def _end_ageing(library: Library, summary: str) -> None:
    await leave_report(library, "ageing", summary, [])
    await note_aged(library)


async def do_apart(library: Library, chore: Chore) -> bool:
    """Runs `chores.py` for one chore, until it ends or upkeep is paused. False when no such process can be started."""
    ready = False
    if process := await _start():
        try:
            if ready := await _instruct(process, library, chore):
                await _watch(process, library)
        finally:
            await _stop(process)
    return ready


async def _start() -> Process | None:
    # -P keeps the working directory, which is some user's project, out of the import path.
    command = [sys.executable or "", "-P", "-m", f"{__package__}.chores"]
    try:
        return await anyio.open_process(command, stderr=None, creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0))
    except OSError:
        return None


async def _instruct(process: Process, library: Library, chore: Chore) -> bool:
    """Waits for the process to say that it has started, and sends it the chore. False if it never did."""
    added = [root for root in library.catalogue.roots.values() if root.name not in (HOME, ARCHIVE, BUNDLED)]
    roots = [root.path for root in added if not is_checkout_root(root.name)]
    try:
        await cast(ByteReceiveStream, process.stdout).receive()
        order = {"chore": chore, "home": str(library.home), "roots": roots, "now": library.clock().timestamp()}
        await cast(ByteSendStream, process.stdin).send(json.dumps(order).encode() + b"\n")
    except (anyio.EndOfStream, anyio.BrokenResourceError, OSError):
        return False
    return True


async def _watch(process: Process, library: Library) -> None:
    """Waits for the outcome and raises its error, or gives up when upkeep is paused."""
    said, ended = b"", False
    while not ended:
        with anyio.move_on_after(_LOOK_SECONDS):
            async for part in cast(ByteReceiveStream, process.stdout):
                said += part
            ended = True
        if not ended and not await is_running_unattended(library):
            return
    try:
        outcome = json.loads(said)
    except ValueError:
        # What killed it may be about to kill the server too, and then it was interrupted and has not failed.
        await anyio.sleep(_LOOK_SECONDS)
        raise SkillkeepError(
            f"Its process ended with code {process.returncode}.", "The server's log has more."
        ) from None
    library.store.warnings += outcome["warnings"]
    if outcome["error"]:
        raise SkillkeepError(outcome["error"])


async def _stop(process: Process) -> None:
    with anyio.CancelScope(shield=True):
        with suppress(anyio.BrokenResourceError, OSError):
            await cast(ByteSendStream, process.stdin).aclose()
        # A cancelled `aclose` kills the process.
        with anyio.move_on_after(STOP_SECONDS):
            await process.aclose()

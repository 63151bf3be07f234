"""A chore in a process of its own, which ends with the server that started it.

A thread would share the interpreter's lock with every request, and leave its memory and its imports behind.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process

from ..clock import system_clock
from ..errors import SkillkeepError
from ..library.library import Library, open_library
from ..store.layout import ARCHIVE, BUNDLED, HOME
from .chores import do_chore
from .state import Chore, is_running_unattended

_READY = b"."
_LOOK_SECONDS = 1
_STOP_SECONDS = 2


async def do_apart(library: Library, chore: Chore) -> None:
    """As `do_chore`, which stands in where no such process can be started. A pause stops it."""
    ready = False
    if process := await _start():
        try:
            if ready := await _instruct(process, library, chore):
                await _watch(process, library)
        finally:
            await _stop(process)
    if not ready:
        await do_chore(library, chore)


async def _start() -> Process | None:
    # -P keeps the working directory, which is some user's project, out of the import path.
    command = [sys.executable or "", "-P", "-m", __name__]
    try:
        return await anyio.open_process(command, stderr=None, creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0))
    except OSError:
        return None


async def _instruct(process: Process, library: Library, chore: Chore) -> bool:
    roots = [root.path for root in library.catalogue.roots.values() if root.name not in (HOME, ARCHIVE, BUNDLED)]
    try:
        await cast(ByteReceiveStream, process.stdout).receive()
        order = {"chore": chore, "home": str(library.home), "roots": roots, "now": library.clock().timestamp()}
        await cast(ByteSendStream, process.stdin).send(json.dumps(order).encode() + b"\n")
    except (anyio.EndOfStream, anyio.BrokenResourceError, OSError):
        return False
    return True


async def _watch(process: Process, library: Library) -> None:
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
        raise SkillkeepError(f"Its process ended with code {process.returncode}. The server's log has more.") from None
    library.store.warnings += outcome["warnings"]
    if outcome["error"]:
        raise SkillkeepError(outcome["error"])


async def _stop(process: Process) -> None:
    with anyio.CancelScope(shield=True):
        with suppress(anyio.BrokenResourceError, OSError):
            await cast(ByteSendStream, process.stdin).aclose()
        # A cancelled `aclose` kills the process.
        with anyio.move_on_after(_STOP_SECONDS):
            await process.aclose()


async def _work(order: dict[str, Any]) -> None:
    """On the server's clock, so that what it notes as done is what the server took to be due."""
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
    # A thread that was left to its sums would keep the process alive.
    os._exit(0)


def _end_with_server(loop: asyncio.AbstractEventLoop, scope: anyio.CancelScope) -> None:
    """The pipe closes however the server ends. A change that is cut off even so is finished by the next writer."""
    os.read(sys.stdin.fileno(), 1)
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(scope.cancel)
    time.sleep(_STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        os.write(sys.stdout.fileno(), _READY)
        if line := sys.stdin.buffer.readline():
            asyncio.run(_work(json.loads(line)))

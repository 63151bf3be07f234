"""Serving one client over stdin and stdout, for as long as that client lives."""

import asyncio
import json
import os
import queue
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server

from ..core.limits import STDIO_MESSAGE_BYTES
from .app import SkillServer
from .background import run_background
from .oversize import refuse
from .stopping import exit_within, on_stop_signal

_FINISH_SECONDS = 3
_PARENT_SECONDS = 2


class _Wire:
    """The protocol's two pipes, each on a daemon thread.

    The SDK's own reader cannot be cancelled, which keeps a server alive after a signal or a broken pipe.
    """

    def __init__(self, finish: Callable[[], Awaitable[None]], stop: Callable[[], object]) -> None:
        self._loop, self._finish, self._stop = asyncio.get_running_loop(), finish, stop
        self._received: asyncio.Queue[str] = asyncio.Queue()
        self.held = ""
        """An `initialize` that the next run of the server begins with."""
        self._unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # From here on a stray print goes to stderr, and a child process cannot swallow a request.
        sys.stdout.flush()
        reading, writing = os.dup(0), os.dup(1)
        os.dup2(2, 1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._read, args=(reading,), daemon=True).start()
        self._writer = threading.Thread(target=self._write, args=(writing,), daemon=True)
        self._writer.start()

    async def __aiter__(self) -> AsyncIterator[str]:
        """Gives the client's lines. It ends when a client drops its probe, since the first request fixes the era."""
        opening, probed = True, False
        while line := self.held or await self._received.get():
            self.held = ""
            if opening and (method := _request_method(line)):
                if probed and method == "initialize":
                    self.held = line
                    break
                opening = probed = method == "server/discover"
            yield line
        await self._finish()

    async def write(self, text: str) -> None:
        self._unsent.put(text.encode())

    async def flush(self) -> None:
        pass

    def close(self) -> None:
        self._unsent.put(b"")
        self._writer.join(1)

    def _read(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, "rb") as pipe:
            while line := pipe.readline(STDIO_MESSAGE_BYTES + 1):
                if len(line) > STDIO_MESSAGE_BYTES:
                    if reply := refuse(line, pipe):
                        self._unsent.put(reply)
                elif text := line.decode("utf-8-sig", "replace").strip():
                    self._tell(self._received.put_nowait, text)
                # Or the last message would stay in memory for as long as the client is silent.
                line = text = ""
        self._tell(self._received.put_nowait, "")

    def _write(self, descriptor: int) -> None:
        try:
            with open(descriptor, "wb") as pipe:
                while data := self._unsent.get():
                    pipe.write(data)
                    pipe.flush()
        except OSError:
            self._tell(self._stop)

    def _tell(self, callback: Callable[..., object], *args: object) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *args)


def _request_method(line: str) -> object:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"id": _, "method": method}:
                return cast(object, method)
            case _:
                pass
    return None


async def serve_stdio(server: SkillServer) -> None:
    async with anyio.create_task_group() as tasks:

        def stop() -> None:
            exit_within(_FINISH_SECONDS)
            tasks.cancel_scope.cancel()

        wire = _Wire(lambda: server.finish_requests(_FINISH_SECONDS), stop)
        try:
            with on_stop_signal(stop):
                tasks.start_soon(run_background, server)
                tasks.start_soon(_watch_parent, stop)
                while True:
                    async with stdio_server(cast(Any, wire), cast(Any, wire)) as (requests, replies):
                        await server.run(requests, replies, server.create_initialization_options())
                    if not wire.held:
                        break
        finally:
            stop()
            wire.close()


async def _watch_parent(stop: Callable[[], None]) -> None:
    """Stops when the client dies. Its pipe stays open then, if another of its children has inherited it."""
    parent = os.getppid()
    while os.getppid() == parent:
        await anyio.sleep(_PARENT_SECONDS)
    stop()

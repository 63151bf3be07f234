"""Ending the process when it is told to."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager


@contextmanager
def on_stop_signal(stop: Callable[[], object]) -> Generator[None]:
    """Calls `stop` in the event loop on SIGINT and SIGTERM."""
    loop = asyncio.get_running_loop()

    def handle(number: int, frame: object) -> None:
        loop.call_soon_threadsafe(stop)

    numbers = (signal.SIGINT, signal.SIGTERM)
    for number in numbers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        # Clients send one signal hard on another. The process is already on its way out, and `exit_within` bounds that.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)


def exit_within(seconds: float) -> None:
    """Ends the process soon, even in a scan that cannot be cancelled. The store survives a kill anywhere."""
    timer = threading.Timer(seconds, os._exit, (0,))
    timer.daemon = True
    timer.start()

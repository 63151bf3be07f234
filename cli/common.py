"""What every command is handed: the library, the global flags and the terminal."""

import argparse
import dataclasses
import errno
import json
import os
import re
import signal
import sys
import threading
import unicodedata
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AsyncExitStack, contextmanager
from datetime import datetime
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Self

from ..core.api import PERSON, Session
from ..core.api.base import Libraries
from ..core.clock import Clock, from_epoch, iso
from ..core.config import find_home
from ..core.errors import RefusedError

if TYPE_CHECKING:
    from ..core.library.library import Library

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "blue": "34", "cyan": "36"}
_DIFF_STYLES = (("+++", "bold"), ("---", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))
_CONTROL = re.compile(
    r"\x1b\[(?:0|1|2|3[1-6])m|(?P<bad>[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n))"
)


class UsageError(Exception):
    """The arguments do not go together: exit 2, with the command's usage."""


def harmless(text: str) -> str:
    """Spells out the control characters with which a skill's text could move the cursor or hide part of a diff."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1] if found["bad"] else found[0], text)


def when(seconds: float | None) -> str | None:
    """A stored time as JSON gives it."""
    return None if seconds is None else iso(from_epoch(seconds))


class Cli:
    def __init__(self, args: argparse.Namespace, clock: Clock) -> None:
        self.home: Path = find_home(args.home)
        self.roots: list[str] = args.skills or []
        self.yes: bool = args.yes
        self.json: bool = args.json
        self.clock = clock
        self.terminal = sys.stdout.isatty() and not self.json
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._colour = self.terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._stack = AsyncExitStack()
        self._libraries = Libraries(args.home, self.roots, clock)
        self.session = Session(self._libraries, PERSON)
        self._stack.push_async_callback(self._libraries.close)
        self._said: list[str] = []
        self._reported = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        await self._stack.aclose()
        self.warn(*dict.fromkeys(self.session.warnings))
        if self._said and not self._reported and not error:
            self.report({"messages": self._said})
        else:
            for line in self._said:
                print(harmless(line), file=sys.stderr)

    async def library(self, home: Path | None = None) -> "Library":
        """Opened once, and closed when the command ends."""
        return self._libraries.get(home)

    async def say_notice(self) -> None:
        waiting = await self.session.skills.notice()
        parts = [f"{w.what}: {w.action} undoes it" if w.undoes else f"{w.what}: run {w.action}" for w in waiting]
        if parts:
            self.say("", self.style(f"Notice: {'; '.join(parts)}.", "yellow"))

    def say(self, *lines: str) -> None:
        """Text for people. Under --json it goes to stderr, or is the `messages` of a command with no other report."""
        if self.json:
            self._said.extend(lines)
        else:
            with _reader_may_leave():
                for line in lines:
                    print(harmless(line) if self.terminal else line)

    def warn(self, *lines: str) -> None:
        for line in lines:
            print(f"warning: {harmless(line)}", file=sys.stderr)

    def report(self, data: object, text: str | Iterable[str] = ()) -> None:
        """The command's result: `data` under --json, else `text`."""
        if self.json:
            self._reported = True
            with _reader_may_leave():
                print(json.dumps(data, indent=2, ensure_ascii=False, default=_plain))
        elif text:
            self.say(*([text] if isinstance(text, str) else text))

    def write(self, data: bytes) -> None:
        """Exact bytes, for a file that is piped on."""
        with _reader_may_leave():
            sys.stdout.buffer.write(data)

    def style(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._colour else text

    def diff(self, text: str) -> str:
        """A unified diff, coloured on a terminal."""

        def paint(line: str) -> str:
            style = next((style for start, style in _DIFF_STYLES if line.startswith(start)), None)
            return self.style(line.removesuffix("\r"), style) if style and self._colour else line

        return "\n".join(map(paint, text.removesuffix("\n").split("\n")))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
        """Aligned lines. A terminal cuts the last column at its width; a pipe gets it whole."""
        import shutil

        cells = [list(header), *([" ".join(str(cell).split()) for cell in row] for row in rows)]
        widths = [max(_columns(row[column]) for row in cells) for column in range(len(header) - 1)]
        room = max(shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), 20)
        lines: list[str] = []
        for *first, last in cells:
            padded = [cell + " " * (width - _columns(cell)) for cell, width in zip(first, widths, strict=True)]
            lines.append("  ".join([*padded, _fitted(last, room) if self.terminal else last]).rstrip())
        return [self.style(lines[0], "bold"), *lines[1:]]

    def ask(self, question: str) -> str | None:
        """A line typed by the person, or None when input has ended. Check `interactive` first."""
        print(harmless(question), end=" ", file=sys.stderr if self.json else sys.stdout, flush=True)
        with _interruptible():
            line = sys.stdin.readline()
        return line.strip() if line else None

    def confirm(self, question: str) -> None:
        """Returns on a yes or --yes, and refuses otherwise."""
        if self.yes:
            return
        if not self.interactive:
            raise RefusedError(
                f"{question} There is no terminal to ask on, so nothing was changed. Add --yes to go on."
            )
        if (self.ask(f"{question} [y/N]") or "").lower() not in ("y", "yes"):
            raise RefusedError("Nothing was changed.")

    @contextmanager
    def progress(self, label: str) -> Generator[Callable[[int, int], None]]:
        """Gives `advance(done, total)`, which draws a bar on a terminal and does nothing elsewhere."""
        if not (self.terminal and sys.stderr.isatty()):
            yield lambda done, total: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(label), total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)


def _columns(text: str) -> int:
    """On a terminal a Chinese or Japanese character takes two, and a combining mark none."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _fitted(text: str, room: int) -> str:
    if _columns(text) <= room:
        return text
    kept = text[: room - 1]
    while (over := _columns(kept) - room + 1) > 0:
        kept = kept[: -((over + 1) // 2)]
    return kept + "…"


@contextmanager
def _reader_may_leave() -> Generator[None]:
    """When a reader such as `head` has had enough, the command still finishes its work and gives its own exit code."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Or Python would try once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise


@contextmanager
def _interruptible() -> Generator[None]:
    """asyncio answers a first Ctrl-C by cancelling the task, which a blocking read would never notice."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, PurePath):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")

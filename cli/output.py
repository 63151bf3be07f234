"""Printing and asking: for a terminal, for a pipe, or as JSON."""

import dataclasses
import errno
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from datetime import datetime
from pathlib import PurePath

from ..core.clock import from_epoch, iso
from ..core.errors import RefusedError
from .options import GlobalOptions

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "blue": "34", "cyan": "36"}
_DIFF_STYLES = (("+++", "bold"), ("---", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))
_CONTROL = re.compile(
    r"\x1b\[(?:0|1|2|3[1-6])m|(?P<bad>[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n))"
)
_ESCAPE = re.compile(r"[\x07\x08\x1b\x80-\x9f]")


def harmless(text: str) -> str:
    """Spells out the control characters with which a skill's text could move the cursor or hide part of a diff."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1] if found["bad"] else found[0], text)


def _without_escapes(text: str) -> str:
    """Spells out only what starts a terminal's commands. A pipe keeps its other bytes, but often ends in a terminal."""
    return _ESCAPE.sub(lambda found: ascii(found[0])[1:-1], text)


def tell(*lines: str) -> None:
    """Prints on stderr, apart from the command's result."""
    for line in lines:
        print(harmless(line), file=sys.stderr)


def when(seconds: float | None) -> str | None:
    """A stored time as JSON gives it."""
    return None if seconds is None else iso(from_epoch(seconds))


@dataclasses.dataclass(kw_only=True)
class Output(GlobalOptions):
    def __post_init__(self) -> None:
        self.terminal = sys.stdout.isatty() and not self.json
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._colour = self.terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._said: list[str] = []
        self._reported = False

    def say(self, *lines: str) -> None:
        """Prints text for people. Under --json it is kept for `finish`."""
        if self.json:
            self._said.extend(lines)
        else:
            with _reader_may_leave():
                for line in lines:
                    print(harmless(line) if self.terminal else _without_escapes(line))

    def warn(self, *lines: str) -> None:
        tell(*(f"warning: {line}" for line in lines))

    def report(self, data: object, text: str | Iterable[str] = ()) -> None:
        """Prints the command's result: `data` under --json, else `text`."""
        if self.json:
            self._reported = True
            with _reader_may_leave():
                print(json.dumps(data, indent=2, ensure_ascii=False, default=_plain))
        elif text:
            self.say(*([text] if isinstance(text, str) else text))

    def finish(self, failed: bool) -> None:
        """Prints what `say` kept under --json: as `messages` if the command gave no result, and else on stderr."""
        if self._said and not self._reported and not failed:
            self.report({"messages": self._said})
        else:
            tell(*self._said)

    def write(self, data: bytes) -> None:
        """Prints exact bytes, for a file that is piped on."""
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

    def confirm(self, question: str) -> None:
        """Returns on a yes or --yes, and refuses otherwise."""
        if self.yes:
            return
        if not self.interactive:
            cause = f"{question} There is no terminal to ask on, so nothing was changed."
            raise RefusedError(cause, "Add --yes to go on.")
        # Under --json, what the question is about has not been shown yet.
        tell(*self._said)
        self._said.clear()
        print(harmless(question), "[y/N]", end=" ", file=sys.stderr if self.json else sys.stdout, flush=True)
        with _interruptible():
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise RefusedError("Nothing was changed.")

    @contextmanager
    def progress(self, label: str) -> Generator[Callable[..., None]]:
        """Gives `advance(done, total)`, which draws a bar on a terminal. A third argument replaces the label."""
        if not (self.terminal and sys.stderr.isatty()):
            yield _no_bar
            return
        from rich import console, markup, progress

        with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(markup.escape(label), total=None)

            def advance(done: int, total: int, label: str = label) -> None:
                bar.update(task, completed=done, total=total, description=markup.escape(label))

            yield advance


def _no_bar(done: int, total: int, label: str = "") -> None:
    pass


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

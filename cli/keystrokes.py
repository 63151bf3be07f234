"""Questions that one key answers."""

import os
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

import typer
from rich.cells import cell_len

from .output import Output

if sys.platform != "win32":
    import select
    import termios

QUIT = "q"
_ENDINGS = ("", "\x03", "\x04")


class Keys:
    def __init__(self, cli: Output) -> None:
        self._cli = cli
        self._ended = False
        self._untyped = ""
        """The rest of the last answer's word, which a person may go on to type."""

    def choose(self, question: str, choices: dict[str, str]) -> str:
        """Gives the key that was chosen. Ctrl-C or the end of input quits this question and every later one."""
        if self._ended:
            return QUIT
        listed = "  ".join(f"[{self._cli.style(key, 'bold')}]{word[1:]}" for key, word in choices.items())
        with _keyboard() as read_key:
            print(f"{question}{listed} > ", end="", flush=True)
            key = self._past_word(read_key)
            while key not in (*choices, *_ENDINGS):
                key = read_key().lower()
        print(word := choices.get(key, ""))
        self._ended, self._untyped = not word, word.partition(" ")[0][1:]
        return key if word else QUIT

    def line(self, question: str) -> str | None:
        """Gives a line of text, or None on Ctrl-C. The rest of a typed "reject" is not taken for the line."""
        rest, self._untyped = self._untyped, ""
        print(f"{question} > ", end="", flush=True)
        with _keyboard() as read_key:
            text = _read_line(read_key)
            if text and text.strip().lower() == rest:
                text = _read_line(read_key)
        self._ended = text is None
        return text and text.strip()

    def _past_word(self, read_key: Callable[[], str]) -> str:
        """The first key of a new answer. The `r` of a typed "approve", or "aprove", must not reject anything."""
        key = read_key().lower()
        if key == self._untyped[:1]:
            for _ in self._untyped:
                if not key.isalpha():
                    break
                key = read_key().lower()
        return key


def _read_line(read_key: Callable[[], str]) -> str | None:
    """Reads and shows keys up to Enter. They come the way that answers do, so none is left in a buffer."""
    line = ""
    while (key := read_key()) not in ("\r", "\n", "", "\x04"):
        if key == "\x03":
            print()
            return None
        if key in ("\x7f", "\b") and line:
            print("\b \b" * cell_len(line[-1]), end="", flush=True)
            line = line[:-1]
        elif key.isprintable():
            print(key, end="", flush=True)
            line += key
    print()
    return line


@contextmanager
def _keyboard() -> Generator[Callable[[], str]]:
    """Gives a way to read one key without Enter, where the terminal allows it.

    Outside Windows, `typer.getchar` drops what was typed between two calls, so "approve" could arrive as `a` and `r`.
    """
    try:
        descriptor = sys.stdin.fileno()
    except (OSError, ValueError):
        yield lambda: sys.stdin.read(1)
        return
    if sys.platform == "win32":
        yield _windows_key
        return

    def soon() -> bytes:
        return os.read(descriptor, 1) if select.select([descriptor], [], [], 0.1)[0] else b""

    def read_key() -> str:
        key = os.read(descriptor, 1)
        # The up arrow is sent as an escape that ends in A, which must not approve anything.
        if key == b"\x1b" and soon() in (b"[", b"O"):
            while b"" < soon() < b"@":
                pass
        # In UTF-8, a first byte from 0xC0, 0xE0 or 0xF0 on is followed by one, two or three more.
        key += b"".join(soon() for least in (b"\xc0", b"\xe0", b"\xf0") if key >= least)
        return key.decode(errors="replace")

    before, during = termios.tcgetattr(descriptor), termios.tcgetattr(descriptor)
    # Ctrl-C arrives as a key too, so that the terminal is always put back.
    during[3] &= ~(termios.ICANON | termios.ECHO | termios.ISIG)
    during[6][termios.VMIN], during[6][termios.VTIME] = 1, 0
    try:
        termios.tcsetattr(descriptor, termios.TCSANOW, during)
        yield read_key
    finally:
        termios.tcsetattr(descriptor, termios.TCSANOW, before)


def _windows_key() -> str:
    try:
        return typer.getchar()
    except (KeyboardInterrupt, EOFError):
        return ""

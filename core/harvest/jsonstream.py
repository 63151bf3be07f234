"""Reading one JSON value that is too large to hold: a whole session on one line, or a message with a huge output."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

WINDOW = 1 << 20
"""A value of up to this many characters is read whole."""

_DECODER = json.JSONDecoder(strict=False)
# Files that were joined keep their byte order marks.
_SPACE = re.compile(r"[\s\ufeff]*+")
# A surrogate pair is taken together, so that no piece of a long string ends inside one.
_STRING_PIECE = re.compile(
    r'(?:[^"\\]++|\\u[dD][89abAB]\w\w(?:\\u\w{4}|(?=[^\\]|\\[^u]))|\\u(?![dD][89abAB])\w{4}|\\[^u])*+'
)
_KEPT_LINE = re.compile(r"^.{0,40}?(?:dream|```|~~~|</?[a-z_-]+>).{0,20000}$", re.IGNORECASE | re.MULTILINE)


class JsonStream:
    """`read` gives the next piece of the text, and nothing at its end. Broken JSON raises ValueError."""

    def __init__(self, start: str, read: Callable[[], str]) -> None:
        self._text, self._at, self._read = start, 0, read
        self._ended = False

    def peek(self) -> str:
        """The next character that is not white space."""
        while True:
            self._fill()
            self._at += len(self._ahead(_SPACE))
            if self._at < len(self._text) or self._ended:
                self._fill()
                return self._text[self._at : self._at + 1]

    def keys(self) -> Iterator[str]:
        """An object's keys. The caller reads each one's value before it asks for the next."""
        for _ in self._members("{", "}"):
            key = self.value()
            self._expect(":")
            yield str(key)

    def items(self) -> Iterator[Any]:
        for _ in self._members("[", "]"):
            yield self.value()

    def value(self) -> Any:
        """The next value. A long string keeps its start, and after that the lines that bear on markers."""
        first = self.peek()
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except ValueError:
            if self._ended or first not in ('"', "[", "{"):
                raise
        else:
            return value
        if first == '"':
            return self._long_string()
        if first == "{":
            return dict(_bounded((key, self.value()) for key in self.keys()))
        return _bounded(self.items())

    def _long_string(self) -> str:
        self._at += 1
        kept: list[str] = []
        size, tail = 0, ""
        while True:
            self._fill()
            piece = self._ahead(_STRING_PIECE)
            self._at += len(piece)
            closed = self._text.startswith('"', self._at)
            if not piece and not closed:
                raise ValueError("a string is not closed")
            text = tail + _DECODER.decode(f'"{piece}"')
            whole, _, tail = (text, "", "") if closed else text.rpartition("\n")
            tail = tail[:WINDOW]
            if whole and size < 4 * WINDOW:
                kept += _KEPT_LINE.findall(whole) if kept else [whole]
                size = sum(map(len, kept))
            if closed:
                self._at += 1
                return "\n".join(kept)

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        first = True
        while self.peek() != closing:
            if not first:
                self._expect(",")
            first = False
            yield
        self._at += 1

    def _ahead(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        return match[0] if match else ""

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise ValueError(f"expected {character}")
        self._at += 1

    def _fill(self) -> None:
        while not self._ended and len(self._text) - self._at < WINDOW:
            more = self._read()
            self._text, self._at, self._ended = self._text[self._at :] + more, 0, not more


def _bounded(members: Iterator[Any]) -> list[Any]:
    """Reads all of a huge list or object. Once much is kept, only members that may hold a marker are."""
    kept: list[Any] = []
    size = 0
    for member in members:
        text = repr(member)
        if size < WINDOW or (size < 8 * WINDOW and (len(text) < 200 or "dream" in text.lower())):
            kept.append(member)
            size += len(text) + 100
    return kept

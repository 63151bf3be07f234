"""A source on disk, read in blocks of whole lines, and the bookmark from which it can be read on."""

import io
import os
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ... import limits
from ...errors import InvalidError
from ...store.records import digest_of
from ..transcripts.base import printable

_CHECKED_BYTES = 4096


class Bookmark(NamedTuple):
    """A place a little before the end of what was read, so that what follows is read with its context."""

    offset: int = 0
    line: int = 0
    """How many lines lie before the place. In a database, the number of a row."""
    check: str = ""
    """A hash of what stands there. It differs once the source has been rewritten."""


def stamp_of(file: Path) -> tuple[int, int]:
    """Returns when a source was last written, and its size. A database's newest messages are in its log."""
    modified = size = 0
    for path in (file, f"{file}-wal"):
        with suppress(OSError):
            if (status := os.stat(path)).st_size:
                modified, size = max(modified, status.st_mtime_ns), size + status.st_size
    return modified, size


def unreadable(file: Path, error: OSError) -> InvalidError:
    return InvalidError(f"Cannot read the source {printable(str(file))}: {error.strerror}.", "Check its permissions.")


class SourceFile(io.BufferedReader):
    """A file that `decode_lines` can read whatever its size: a line past the limit is given as an empty one."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.long_lines: list[int] = []
        self._lines = 0
        self._blocks = deque([(0, 0)], maxlen=2)

    def readlines(self, hint: int = -1, /) -> list[bytes]:
        start = (self.tell(), self._lines)
        lines = io.BytesIO(self.read(hint)).readlines()
        if lines and not lines[-1].endswith(b"\n"):
            lines[-1] += self.readline(limits.DREAM_SOURCE_BYTES)
        if lines and len(lines[-1]) > limits.DREAM_SOURCE_BYTES:
            self.long_lines.append(self._lines + len(lines))
            while lines[-1] and not lines[-1].endswith(b"\n"):
                lines[-1] = self.readline(limits.MIB)
            lines[-1] = b"\n"
        if lines:
            self._blocks.append(start)
        self._lines += len(lines)
        return lines

    def bookmark(self) -> Bookmark:
        """Returns the start of the last block but one. Read nothing more after this."""
        offset, line = self._blocks[0]
        return Bookmark(offset, line, self._check(offset))

    def go_to(self, bookmark: Bookmark) -> bool:
        """Moves to a bookmark and returns True, unless the file has been rewritten since it was set."""
        here = self.tell()
        if self._check(bookmark.offset) != bookmark.check:
            self.seek(here)
            return False
        self._lines = bookmark.line
        self._blocks.extend([bookmark[:2]] * 2)
        return True

    def _check(self, offset: int) -> str:
        size = min(offset, _CHECKED_BYTES)
        self.seek(0)
        head = self.read(size)
        self.seek(offset - size)
        return digest_of(head + self.read(size))

"""When any process last swept each root. These are times of empty files, so that an idle database is not written."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..lock import locks_folder
from ..records import digest_of


def last_swept(home: Path, root: str) -> float:
    try:
        return os.stat(root_file(home, "swept", root)).st_mtime
    except OSError:
        return 0.0


def note_swept(home: Path, roots: Iterable[str], time: float) -> None:
    # A note that is missing costs another process one sweep, and no more.
    with suppress(OSError):
        for root in roots:
            (file := root_file(home, "swept", root)).touch()
            os.utime(file, (time, time))


@cache
def root_file(home: Path, kind: str, root: str) -> Path:
    """Names an empty file that says something of one root."""
    return locks_folder(home) / f"{kind}-{digest_of(os.fsencode(root))[:16]}"

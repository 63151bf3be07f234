"""When any process last swept each root. These are times of empty files, so that an idle database is not written."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..lock import locks_folder
from ..records import digest_of


def last_swept(home: Path, root: str) -> float:
    try:
        return os.stat(_file(home, root)).st_mtime
    except OSError:
        return 0.0


def note_swept(home: Path, roots: Iterable[str], time: float) -> None:
    # A note that is missing costs another process one sweep, and no more.
    with suppress(OSError):
        for root in roots:
            (file := _file(home, root)).touch()
            os.utime(file, (time, time))


def _file(home: Path, root: str) -> Path:
    return locks_folder(home) / f"swept-{digest_of(os.fsencode(root))[:16]}"

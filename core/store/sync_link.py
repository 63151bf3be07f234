"""The file that joins a home to a remote. It is in no backup, and outlives a lost database."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from ..errors import Action, StorageError
from .layout import SYNC

FailureKind = Literal["", "offline", "failed", "question"]

_LASTING_TRIES = 3
_LASTING_SECONDS = 24 * 3600
_SHORTEST_PAUSE, _LONGEST_PAUSE = 5, 300


@dataclass(slots=True)
class SyncLink:
    url: str
    branch: str
    machine: str
    """Names this machine's file of use counts."""
    last_sync: float | None = None
    tried_unattended: float = 0
    mark: list[float] = field(default_factory=list[float])
    """What `tables.sync.mark` gave at the last sync. While it gives the same, there is nothing new to publish."""
    use_commits: list[float] = field(default_factory=list[float])
    """When the last commits were made that held nothing but use."""
    held_back: list[str] = field(default_factory=list[str])
    """A sentence for each thing that the last sync did not publish, or did not take in."""
    failure: str = ""
    failure_kind: FailureKind = ""
    failures: int = 0
    failing_since: float = 0

    def has_lasting_failure(self, now: float) -> bool:
        """Whether a person should look. A remote that cannot be reached is given a day."""
        if self.failure_kind == "offline":
            return self.failures > 1 and now - self.failing_since >= _LASTING_SECONDS
        return self.failure_kind == "question" or self.failures >= _LASTING_TRIES

    def is_due(self, mark: list[float], started: float, now: float) -> bool:
        """Whether a server that started then should sync by itself now."""
        waited = abs(now - self.tried_unattended)
        if self.failures:
            pause = min(_SHORTEST_PAUSE * 2 ** min(self.failures - 1, 10), _LONGEST_PAUSE)
        else:
            pause = _LONGEST_PAUSE if mark == self.mark else _SHORTEST_PAUSE
        return self.tried_unattended < started or waited >= pause


def link_path(home: Path) -> Path:
    return home / SYNC / "link.json"


def read_link(home: Path) -> SyncLink | None:
    try:
        return SyncLink(**json.loads(link_path(home).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError) as error:
        raise StorageError(
            f"{link_path(home)} cannot be read, so this home does not sync.",
            "{} joins it again, and loses nothing.",
            Action("sync init", "GIT_URL"),
        ) from error


def is_failing(home: Path, now: float) -> bool:
    try:
        return bool((link := read_link(home)) and link.has_lasting_failure(now))
    except StorageError:
        return True


def save_link(home: Path, link: SyncLink) -> None:
    """Replaces the file in one step. The caller holds the lock that a sync takes."""
    path = link_path(home)
    try:
        # Private, because the URL may hold a login.
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(path.with_suffix(".new"), "w", encoding="utf-8") as file:
            json.dump(asdict(link), file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.", "Check that the disk has room.") from error

"""Copying a home's database while it is in use, and putting a whole other home in its place."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ...errors import InvalidError, StorageError
from ..layout import CONTENT, DATABASE
from ..lock import locks_folder
from .migrations import FORMAT
from .write_log import SUFFIXES

BEFORE_RESTORE = "before-restore-"
"""How the names start of the folders in which a restore keeps what it replaced."""

# A restore that is under way lies in one folder, with a note that names where the home's own parts go.
# The note's name tells whether those are still leaving, or the backup's parts are arriving.
_RESTORING, _LEAVING, _ARRIVING = "restoring", "leaving", "arriving"


def copy_database(home: Path, target: Path) -> None:
    """Copies the database as one transaction sees it, even while others write."""
    try:
        with closing(sqlite3.connect(home / DATABASE, timeout=60)) as live, closing(sqlite3.connect(target)) as copy:
            live.backup(copy)
    except sqlite3.Error as error:
        raise StorageError(
            f"Cannot copy {home / DATABASE} to {target.parent}: {error}.", "Check that the disk has room."
        ) from error


def check_database(path: Path, shown: str) -> None:
    """Refuses a copy that is damaged, or that a later release wrote."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            ((version,),) = connection.execute("PRAGMA user_version").fetchall()
            sound = version > 0 and connection.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except sqlite3.Error:
        version, sound = 0, False
    if version > FORMAT:
        raise InvalidError(f"{shown} was made by a newer Skillkeep. Nothing was changed.", "Upgrade, and try again.")
    if not sound:
        raise InvalidError(f"The database in {shown} is damaged. Nothing was changed.", "Use another backup.")


def restoring_folder(home: Path) -> Path:
    """Names the folder that holds a checked backup from the start of a restore to its end."""
    return locks_folder(home) / _RESTORING


def swap_in(home: Path, staged: Path, aside: Path) -> None:
    """Moves the home's parts to `aside` and those of `staged` into it, or neither. The caller holds the lock."""
    folder = restoring_folder(home)
    (staged / _LEAVING).write_text(aside.name, encoding="utf-8")
    os.rename(staged, folder)
    made: list[tuple[Path, Path]] = []
    try:
        _swap(home, made)
    except BaseException as error:
        for source, target in reversed(made):
            os.rename(target, source)
        _clear(folder, aside)
        if not isinstance(error, OSError):
            raise
        raise StorageError(
            f"Cannot move {error.filename}: {error.strerror}. Nothing was changed.",
            "Stop the servers that use this home, and try again.",
        ) from error
    _clear(folder, aside)


def finish_restore(home: Path) -> Path | None:
    """Finishes a restore that was killed, and returns where it put the home's parts. The caller holds the lock.

    One that was killed before it moved the database had changed nothing, and is dropped.
    """
    if not os.path.lexists(folder := restoring_folder(home)):
        return None
    aside = _aside(home)
    untouched = (folder / _LEAVING).exists() and os.path.lexists(home / DATABASE)
    try:
        if aside and not untouched:
            _swap(home, [])
        _clear(folder, aside)
    except OSError as error:
        raise StorageError(
            f"A restore of {home} is not finished: cannot move {error.filename}: {error.strerror}.",
            "Stop the servers that use this home, and try again.",
        ) from error
    return None if untouched else aside


def _aside(home: Path) -> Path | None:
    for note in (_LEAVING, _ARRIVING):
        with suppress(FileNotFoundError):
            return home / (restoring_folder(home) / note).read_text(encoding="utf-8")
    return None


def _swap(home: Path, made: list[tuple[Path, Path]]) -> None:
    """Makes the moves that are still to be made, and adds each to `made`."""
    folder, aside = restoring_folder(home), _aside(home)
    assert aside
    moves: list[tuple[Path, Path]] = []
    # The database leaves first and arrives last: a running server that finds none waits for the lock.
    if (folder / _LEAVING).exists():
        aside.mkdir(mode=0o700, exist_ok=True)
        leaving = [DATABASE, *(DATABASE + suffix for suffix in SUFFIXES), *CONTENT]
        moves += [*((home / name, aside / name) for name in leaving), (folder / _LEAVING, folder / _ARRIVING)]
    for source, target in [*moves, *((folder / name, home / name) for name in (*CONTENT, DATABASE))]:
        if os.path.lexists(source):
            os.rename(source, target)
            made.append((source, target))


def _clear(folder: Path, aside: Path | None) -> None:
    # The note goes first, or a kill here would leave it over half a backup.
    for note in (_LEAVING, _ARRIVING):
        (folder / note).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        if aside:
            aside.rmdir()

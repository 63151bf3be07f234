"""Copying a home's database while it is in use, and putting a whole other home in its place."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ...errors import InvalidError, StorageError
from ..layout import CONTENT, DATABASE
from .migrations import FORMAT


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


def swap_in(home: Path, staged: Path, aside: Path) -> None:
    """Moves the home's parts to `aside` and those of `staged` into it, or neither. The caller holds the lock."""
    # The database leaves first and arrives last: a running server that finds none waits for the lock.
    leaving = [DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", *CONTENT]
    moves = [(home / name, aside / name) for name in leaving]
    moves += [(staged / name, home / name) for name in (*CONTENT, DATABASE)]
    made: list[tuple[Path, Path]] = []
    try:
        aside.mkdir(mode=0o700)
        for source, target in moves:
            if os.path.lexists(source):
                os.rename(source, target)
                made.append((source, target))
    except BaseException as error:
        for source, target in reversed(made):
            os.rename(target, source)
        if not isinstance(error, OSError):
            raise
        raise StorageError(
            f"Cannot move {error.filename}: {error.strerror}. Nothing was changed.",
            "Stop the servers that use this home, and try again.",
        ) from error
    finally:
        with suppress(OSError):
            aside.rmdir()

"""Reading the conversations in Hermes Agent's state.db. It is opened read-only."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InvalidError

SIGNATURE = b"SQLite format 3\0"


def hermes_messages(path: Path) -> Iterator[dict[str, Any]]:
    """Each row of `messages`, one conversation after another."""
    try:
        # The caller may ask for each row from another worker thread, though never from two at once.
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)) as db:
            db.row_factory, db.text_factory = sqlite3.Row, partial(str, encoding="utf-8", errors="replace")
            db.execute("SELECT role, content FROM messages LIMIT 0")
            yield from map(dict, db.execute("SELECT * FROM messages ORDER BY session_id, id"))
    except sqlite3.Error as error:
        raise InvalidError(
            f"The source {path} is a database, but cannot be read as Hermes' state.db ({error}).",
            "`hermes sessions export FILE` writes a transcript that can.",
        ) from error

"""Cursor's agent transcripts: one message a line. They hold tool calls, but no results."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .base import Passage, Record, as_record
from .chat import Chat

_QUERY = re.compile(r"<user_query>\s*(.*?)\s*</user_query>\s*\Z", re.DOTALL)


class Cursor(Chat):
    client = "cursor"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        for folder in path.parents:
            if folder.name == "agent-transcripts":
                name = _dashed(folder.parent.name)
                root, name = (f"{name[:1]}:\\", name[2:]) if os.name == "nt" else ("/", name)
                self.folder = _folder_named(name, root)

    @classmethod
    def recognises(cls, record: Record) -> bool:
        return "role" in record and "type" not in record and isinstance(record.get("message"), dict)

    def read(self, record: Record) -> Iterator[Passage]:
        self.is_delegated = self.path.parent.name == "subagents"
        return self.message(as_record(record.get("message")) | {"role": record.get("role")})

    def typed(self, text: str) -> str:
        # Attached files and skills come before the query, each between tags.
        if query := _QUERY.search(text, max(text.rfind("<user_query>"), 0)):
            return query[1]
        return "" if text.lstrip().startswith("<") else text


def _folder_named(name: str, below: str) -> str:
    """Returns the folder that Cursor means by a path with dashes for all its signs, or nothing if that is gone."""
    with suppress(OSError), os.scandir(below) as entries:
        for entry in entries:
            own = _dashed(entry.name)
            if own and f"{name}-".startswith(f"{own}-") and entry.is_dir():
                found = entry.path if own == name else _folder_named(name[len(own) + 1 :], entry.path)
                if found:
                    return found
    return ""


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")

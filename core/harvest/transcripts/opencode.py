"""OpenCode's database, and what `opencode export` writes. Its table of credentials is never read."""

import sqlite3
from collections.abc import Iterator

from .base import DatabaseTranscript, Passage, Record, as_list, as_record, as_text, dig, parsed

_SKILL_COMMAND = "Base directory for this skill:"


class OpenCode(DatabaseTranscript):
    client = "opencode"
    table, columns, sessions = "part", frozenset(("session_id", "message_id", "data")), "session"

    @classmethod
    def recognises(cls, record: Record) -> bool:
        return isinstance(record.get("info"), dict) and isinstance(record.get("messages"), list)

    def read(self, record: Record) -> Iterator[Passage]:
        self.enter(as_record(record.get("info")))
        for message in as_list(record.get("messages")):
            for part in as_list(dig(message, "parts")):
                yield from self._part(as_record(dig(message, "info")), as_record(part))

    def read_row(self, db: sqlite3.Connection, row: Record) -> Iterator[Passage]:
        for (message,) in db.execute("SELECT data FROM message WHERE id = ?", (row["message_id"],)):
            yield from self._part(as_record(parsed(message)), as_record(parsed(row["data"])))

    def enter(self, session: Record) -> None:
        self.folder = as_text(session.get("directory"))
        self.is_delegated = bool(session.get("parent_id") or session.get("parentID"))

    def typed(self, text: str) -> str:
        if _SKILL_COMMAND in text:
            return ""
        # `opencode run` puts its argument between quotation marks.
        return text[1:-1].replace('\\"', '"') if text[0:1] == text[-1:] == '"' else text

    def _part(self, message: Record, part: Record) -> Iterator[Passage]:
        role, state, id = message.get("role"), as_record(part.get("state")), part.get("callID")
        is_added = part.get("synthetic") or part.get("ignored") or message.get("summary") is True
        if part.get("type") == "text" and role in ("user", "assistant") and not is_added:
            yield from self.said(role, part.get("text"))
        elif part.get("type") == "tool":
            yield from self.called(id, part.get("tool"), state.get("input"))
            if state.get("status") in ("completed", "error"):
                failed = state["status"] == "error" or dig(state, "metadata", "exit") not in (0, None)
                yield from self.returned(id, as_text(state.get("output") or state.get("error")), failed)
        if dig(message, "error", "name") == "MessageAbortedError":
            yield self.interrupted()

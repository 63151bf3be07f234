"""Goose's sessions.db."""

import sqlite3
from collections.abc import Iterator

from .base import DatabaseTranscript, Passage, Record, as_list, as_record, as_text, dig, parsed, texts_in


class Goose(DatabaseTranscript):
    client = "goose"
    table, columns = "messages", frozenset(("session_id", "role", "content_json"))

    def enter(self, session: Record) -> None:
        self.folder = as_text(session.get("working_dir"))
        self.is_delegated = session.get("session_type") in ("sub_agent", "scheduled", "hidden")

    def read_row(self, db: sqlite3.Connection, row: Record) -> Iterator[Passage]:
        # What the person was never shown is a summary, or context that Goose added.
        if dig(parsed(row.get("metadata_json")), "userVisible") is False:
            return
        for block in map(as_record, as_list(parsed(row["content_json"]))):
            if block.get("type") == "text" and row["role"] in ("user", "assistant"):
                yield from self.said(row["role"], block.get("text"))
            elif block.get("type") == "toolRequest":
                call = dig(block, "toolCall", "value")
                yield from self.called(block.get("id"), dig(call, "name"), dig(call, "arguments"))
            elif block.get("type") == "toolResponse":
                result = as_record(block.get("toolResult"))
                output = texts_in(dig(result, "value", "content") or result.get("value") or result.get("error"))
                failed = result.get("status") == "error" or bool(dig(result, "value", "isError"))
                yield from self.returned(block.get("id"), output, failed)

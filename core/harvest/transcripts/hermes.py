"""Hermes Agent's state.db, and its exports and session logs."""

import re
import sqlite3
from collections.abc import Iterator

from .base import DatabaseTranscript, Passage, Record, as_list, as_record, as_text, parsed
from .chat import Chat

_PARTS = "\0json:"
_SKILL_TURN = "[IMPORTANT: The user has invoked the "
_BESIDE_SKILL = re.compile(r".*alongside the skill invocation: (.*?)(?:\n\n\[Runtime note:|\Z)", re.DOTALL)
_BESIDE_BUNDLE = re.compile(r"[^\n]* skill bundle,.*?\nUser instruction: (.*?)(?:\n\n\[Loaded as part|\Z)", re.DOTALL)
_NOTES_BEFORE = re.compile(r"\A(?:\[(?:System note|Note): .*?\]\s*\n)+", re.DOTALL)
_MACHINE_TURNS = ("[System", "[IMPORTANT: ", "[ASYNC DELEGATION", "[Your active task list")
# Hermes puts what is typed in mid-turn after the end of a tool's result, where the tool's own output cannot stand.
_STEERING = re.compile(
    r"(?:\}|</untrusted_tool_result>)\n\n\[OUT-OF-BAND USER MESSAGE[^\n]*\n(.*)\n\[/OUT-OF-BAND USER MESSAGE\]\Z",
    re.DOTALL,
)


class Hermes(Chat, DatabaseTranscript):
    client = "hermes"
    table, columns = "messages", frozenset(("session_id", "role", "content"))

    @classmethod
    def recognises(cls, record: Record) -> bool:
        return isinstance(record.get("messages"), list) or ("role" in record and "active" in record)

    def read(self, record: Record) -> Iterator[Passage]:
        if "messages" in record:
            self.conversation = str(record.get("id") or self.line)
            self.enter(record)
        for message in as_list(record.get("messages")) or [record]:
            yield from self.message(as_record(message))

    def read_row(self, db: sqlite3.Connection, row: Record) -> Iterator[Passage]:
        return self.message(row)

    def enter(self, session: Record) -> None:
        self.folder = as_text(session.get("cwd") or session.get("git_repo_root"))
        self.is_delegated = session.get("source") in ("subagent", "cron", "tool")

    def message(self, message: Record) -> Iterator[Passage]:
        # A message that compaction set aside is still history. Any other that is not active was rewound.
        if message.get("active") == 0 and not message.get("compacted"):
            return
        content = message.get("content")
        if isinstance(content, str) and content.startswith(_PARTS):
            content = as_list(parsed(content.removeprefix(_PARTS)))
        yield from super().message(message | {"content": content, "tool_calls": parsed(message.get("tool_calls"))})
        if message.get("role") == "tool" and (steering := _steering(as_text(content))):
            yield from self.said("user", steering)

    def typed(self, text: str) -> str:
        text = _NOTES_BEFORE.sub("", text)
        if text.startswith(_SKILL_TURN):
            beside = _BESIDE_BUNDLE.match(text) or _BESIDE_SKILL.match(text)
            return beside[1] if beside else ""
        return "" if text.startswith(_MACHINE_TURNS) else text


def _steering(result: str) -> str:
    if not result.endswith("[/OUT-OF-BAND USER MESSAGE]"):
        return ""
    found = _STEERING.search(result, max(result.rfind("\n\n[OUT-OF-BAND") - len("</untrusted_tool_result>"), 0))
    return found[1] if found else ""

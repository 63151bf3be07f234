"""Codex's rollouts: one record a line, each with a payload."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from .base import Passage, Record, as_list, as_record, as_text, command_in, dig
from .chat import Chat

_SCREEN_ROLES = {"user_message": "user", "agent_message": "assistant"}
_AFTER_EDITOR_CONTEXT = "## My request for Codex:\n"


class Codex(Chat):
    client = "codex"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._spoken: deque[tuple[bool, str]] = deque(maxlen=4)

    @classmethod
    def recognises(cls, record: Record) -> bool:
        return isinstance(record.get("payload"), dict)

    def read(self, record: Record) -> Iterator[Passage]:
        kind, payload = record.get("type"), as_record(record.get("payload"))
        if kind in ("session_meta", "turn_context"):
            self.folder = as_text(payload.get("cwd")) or self.folder
            self.is_delegated |= dig(payload, "source", "subagent") is not None
        elif kind == "response_item":
            yield from self._once(_without_additions(payload), on_screen=False)
        elif kind == "event_msg":
            yield from self._event(payload)

    def typed(self, text: str) -> str:
        return text.rpartition(_AFTER_EDITOR_CONTEXT)[2]

    def _event(self, event: Record) -> Iterator[Passage]:
        item = as_record(event.get("item"))
        if role := _SCREEN_ROLES.get(as_text(event.get("type"))):
            yield from self._once({"role": role, "content": event.get("message")}, on_screen=True)
        elif event.get("type") == "turn_aborted" and event.get("reason") == "interrupted":
            yield self.interrupted()
        # In code mode a script runs the commands, and only these events show them.
        elif item.get("type") == "CommandExecution" and isinstance(item.get("exit_code"), int):
            yield self.ran(command_in(item), as_text(item.get("aggregated_output")), item["exit_code"] != 0)

    def _once(self, message: Record, on_screen: bool) -> Iterator[Passage]:
        """Gives each turn once, though Codex logs it both for the model and for the screen."""
        for passage in self.message(message):
            if (not on_screen, passage.text) in self._spoken:
                self._spoken.remove((not on_screen, passage.text))
                continue
            if passage.role != "tool":
                self._spoken.append((on_screen, passage.text))
            yield passage


def _without_additions(message: Record) -> Record:
    """Returns a user's message with only what Codex marks as typed. Older versions mark nothing."""
    marks = as_list(dig(message, "internal_chat_message_metadata_passthrough", "content_item_metadata"))
    if message.get("role") != "user" or not marks:
        return message
    items = zip(as_list(message.get("content")), marks, strict=False)
    return message | {"content": [item for item, mark in items if dig(mark, "provenance", "type") == "user"]}

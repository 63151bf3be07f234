"""Gemini CLI's chats: a log in which the last record of an id wins, or one JSON document."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...store.layout import MODEL_FOLDER
from ...text.encoding import decode
from .base import Passage, Record, Transcript, as_list, as_record, as_text, dig, texts_in

_HELD_MESSAGES = 200
"""How far back a rewind is followed."""
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*?)\n</user_input>", re.DOTALL)
_REFERENCED = re.compile(r"\n?--- Content from referenced \w+ ---.*", re.DOTALL)
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


class Gemini(Transcript):
    client = "gemini"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._held: dict[str, list[Passage]] = {}
        for folder in path.parents[:3]:
            with suppress(OSError):
                self.folder = self.folder or decode((folder / ".project_root").read_bytes()).text.strip()

    @classmethod
    def recognises(cls, record: Record) -> bool:
        first = as_record(next(iter(as_list(record.get("messages"))), record))
        is_message = first.get("type") in ("user", "gemini") and "id" in first and "content" in first
        return "projectHash" in record or (is_message and "role" not in first)

    def read(self, record: Record) -> Iterator[Passage]:
        if Path(self.folder).name == MODEL_FOLDER:
            return  # We asked it ourselves, as a model.
        self.is_delegated |= record.get("kind") == "subagent"
        if (rewound := as_text(record.get("$rewindTo"))) in self._held:
            while self._held.popitem()[0] != rewound:
                pass
        for message in map(as_record, as_list(record.get("messages")) or [record]):
            if "type" in message:
                self._held[str(message.get("id", f"at {self.line}:{len(self._held)}"))] = list(self._message(message))
            if len(self._held) > _HELD_MESSAGES:
                yield from self._held.pop(next(iter(self._held)))

    def finish(self) -> Iterator[Passage]:
        for passages in self._held.values():
            yield from passages

    def typed(self, text: str) -> str:
        if steering := _STEERING.match(text):
            return steering[1]
        return "" if text.startswith(("System: ", "I ran the following shell command:")) else _REFERENCED.sub("", text)

    def _message(self, message: Record) -> Iterator[Passage]:
        if message["type"] == "user":
            # A command or a mention of a file is expanded in `content`, and then `displayContent` is what was typed.
            yield from self.said("user", texts_in(message.get("displayContent") or message.get("content")))
        elif message["type"] == "gemini":
            spoken = [part for part in as_list(message.get("content")) if not dig(part, "thought")]
            yield from self.said("assistant", texts_in(spoken or message.get("content")))
            for call in as_list(message.get("toolCalls")):
                yield from self._call(as_record(call))
        elif message["type"] == "info" and message.get("content") == "Request cancelled.":
            yield self.interrupted()

    def _call(self, call: Record) -> Iterator[Passage]:
        yield from self.called(call.get("id"), call.get("name"), call.get("args"))
        if call.get("status") == "cancelled":
            yield self.interrupted()
        elif call.get("status") in ("success", "error"):
            responses = [dig(part, "functionResponse", "response") for part in as_list(call.get("result"))]
            output = "\n".join(as_text(dig(one, "output") or dig(one, "error")) for one in responses)
            failed = call["status"] == "error" or bool(_EXIT_CODE.search(output[-200:]))
            yield from self.returned(call.get("id"), as_text(call.get("resultDisplay")) or output, failed)

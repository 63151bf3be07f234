"""Messages with a role and content, as the model APIs have them. Plain chat logs and several clients hold these."""

import re
from collections.abc import Iterator

from .base import Passage, Record, Role, Transcript, as_list, as_record, as_text, dig, texts_in

_TEXTS = ("text", "input_text", "output_text")
_CALLS = ("tool_use", "function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output", "local_shell_call_output")
_SILENT_ROLES = ("", "system", "developer", "session_meta")
_EXIT_CODE = re.compile(r'^(?:Exit code:?|Process exited with code) (-?\d+)|"exit_code": ?(-?\d+)', re.MULTILINE)


class Chat(Transcript):
    client = "chat"

    @classmethod
    def recognises(cls, record: Record) -> bool:
        return "role" in record or record.get("type") in _CALLS + _RESULTS

    def read(self, record: Record) -> Iterator[Passage]:
        return self.message(record)

    def message(self, message: Record) -> Iterator[Passage]:
        role = str(message.get("role") or "").strip().lower()
        if role in ("user", "assistant"):
            yield from self.content(role, message.get("content"))
            for call in as_list(message.get("tool_calls")):
                yield from self._call(as_record(call) | as_record(dig(call, "function")))
        elif role in ("tool", "function") or message.get("type") in _RESULTS:
            yield from self.result(message)
        elif message.get("type") in _CALLS:
            yield from self._call(message)
        elif role not in _SILENT_ROLES and message.get("content"):
            self.unknown_role = self.unknown_role or role[:40]

    def content(self, role: Role, content: object) -> Iterator[Passage]:
        for item in [content] if isinstance(content, str) else as_list(content):
            block = as_record(item)
            if block.get("type") in _CALLS:
                yield from self._call(block)
            elif block.get("type") in _RESULTS:
                yield from self.result(block)
            else:
                yield from self.said(role, block.get("text") if block.get("type") in _TEXTS else item)

    def result(self, result: Record) -> Iterator[Passage]:
        id = result.get("tool_use_id") or result.get("call_id") or result.get("tool_call_id")
        given = result.get("content") or result.get("output")
        output = texts_in(dig(given, "content") or given)
        name = as_text(result.get("tool_name") or result.get("name"))
        return self.returned(id, output, self.has_failed(result, output), name)

    def has_failed(self, result: Record, output: str) -> bool | None:
        # Clients state the exit code before a command's output, or after it.
        code = _EXIT_CODE.search(output[:200]) or _EXIT_CODE.search(output[-400:])
        return (code[1] or code[2]) != "0" if code else None

    def _call(self, call: Record) -> Iterator[Passage]:
        arguments = call.get("input") or call.get("arguments") or call.get("action") or ""
        name = f"{as_text(call.get('namespace'))}{as_text(call.get('name'))}"
        return self.called(call.get("call_id") or call.get("id"), name, arguments)

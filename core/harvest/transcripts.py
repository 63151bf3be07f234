"""Who said what in the transcripts of Claude Code, Codex and Hermes Agent, and in plain chat logs."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, cast

Role = Literal["note", "user", "assistant", "tool"]
Record = dict[str, Any]

_OUR_TOOLS = re.compile(r"skillkeep|dream_(?:stage|apply)|skill_(?:view|search)")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_CALLS = ("tool_use", "function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output", "local_shell_call_output")
# Clients put their own notices and the output of commands into the user's turn, between these tags.
_INSERTED = re.compile(
    r"<(system-reminder|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr)|task-notification|ide_selection"
    r"|environment_context|user_instructions|user_shell_command|turn_aborted|memory-context|subagent_notification"
    r"|tool_response|tool_result)>.*?(?:</\1>|\Z)"
    # People write these in prose too, as in `show <skill>`.
    r"|^<(INSTRUCTIONS|skill|think)>.*?(?:</\2>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_SILENT_ROLES = ("", "system", "developer", "session_meta")
_NOT_SPOKEN = ("# AGENTS.md instructions", "[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")


class Said(NamedTuple):
    role: Role
    text: str


class Transcript:
    """Reads the records of one file in order. `kind` names the format once a record has shown it."""

    def __init__(self) -> None:
        self.kind = ""
        self.unknown_role = ""
        """The first role met that is none of the known ones."""
        self._our_calls: deque[str] = deque(maxlen=200)
        self._spoken: deque[tuple[bool, Said]] = deque(maxlen=4)

    def read(self, value: object) -> Iterator[Said]:
        record = _record(value)
        kind = record.get("type")
        if isinstance(record.get("messages"), list):
            self.kind = "hermes"
            for message in record["messages"]:
                yield from self.read(message)
        elif isinstance(record.get("payload"), dict):
            self.kind = "codex"
            yield from self._codex(kind, record["payload"])
        elif kind in ("user", "assistant") and isinstance(record.get("message"), dict):
            self.kind = "claude-code"
            if not (record.get("isMeta") or record.get("isCompactSummary")):
                # In a side chain it is the agent that writes the user's turns.
                yield from self._content("assistant" if record.get("isSidechain") else kind, record["message"])
        elif "role" in record or kind in _CALLS or kind in _RESULTS:
            self.kind = self.kind or "chat"
            yield from self._message(record)

    def _codex(self, kind: object, payload: Record) -> Iterator[Said]:
        """Reads a Codex record. Each turn counts once, though Codex logs it both for the model and for the screen."""
        role = {"user_message": "user", "agent_message": "assistant"}.get(str(payload.get("type")))
        event = kind == "event_msg"
        if event and role:
            payload = {"role": role, "content": payload.get("message")}
        elif kind != "response_item":
            return
        for said in self._message(payload):
            if (not event, said) in self._spoken:
                self._spoken.remove((not event, said))
                continue
            if said.role != "tool":
                self._spoken.append((event, said))
            yield said

    def _message(self, message: Record) -> Iterator[Said]:
        role = str(message.get("role") or "").strip().lower()
        if message.get("active") == 0:
            return
        if role in ("user", "assistant"):
            yield from self._content(role, message)
            for call in _list(message.get("tool_calls")):
                yield from self._call(_record(call) | _record(_record(call).get("function")))
        elif role in ("tool", "function") or message.get("type") in _RESULTS:
            yield from self._result(message)
        elif message.get("type") in _CALLS:
            yield from self._call(message)
        elif role not in _SILENT_ROLES and message.get("content"):
            self.unknown_role = self.unknown_role or role[:40]

    def _content(self, role: Role, message: Record) -> Iterator[Said]:
        content = message.get("content")
        for item in [content] if isinstance(content, str) else _list(content):
            block = {"type": "text", "text": item} if isinstance(item, str) else _record(item)
            if block.get("type") in _CALLS:
                yield from self._call(block)
            elif block.get("type") in _RESULTS:
                yield from self._result(block)
            elif block.get("type") in _TEXT_BLOCKS and isinstance(block.get("text"), str):
                text = _INSERTED.sub("", block["text"]).strip("\n")
                if text.strip() and not text.startswith(_NOT_SPOKEN):
                    yield Said(role, text)

    def _call(self, call: Record) -> Iterator[Said]:
        given = call.get("input") or call.get("arguments") or call.get("action") or ""
        text = f"{call.get('name', '')} {given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)}"
        if _OUR_TOOLS.search(text[:80]):
            self._our_calls.append(str(call.get("call_id") or call.get("id")))
        else:
            yield Said("tool", f"called {text}")

    def _result(self, result: Record) -> Iterator[Said]:
        """Reads a tool's result. Skillkeep's own are left out, so that a dream never learns from a dream."""
        call = result.get("tool_use_id") or result.get("call_id") or result.get("tool_call_id")
        if str(call) in self._our_calls or _OUR_TOOLS.search(str(result.get("tool_name") or result.get("name"))):
            return
        output = result.get("content") or result.get("output")
        output = _record(output).get("content") or output
        parts = [output] if isinstance(output, str) else [_record(block).get("text") for block in _list(output)]
        if text := "\n".join(part for part in parts if isinstance(part, str)).strip():
            yield Said("tool", text)


def _record(value: object) -> Record:
    return cast(Record, value) if isinstance(value, dict) else {}


def _list(value: object) -> list[object]:
    return cast(list[object], value) if isinstance(value, list) else []

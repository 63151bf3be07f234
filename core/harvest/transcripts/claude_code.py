"""Claude Code's transcripts: one record a line."""

import re
from collections.abc import Iterator

from .base import Passage, Record, as_record, as_text, dig, texts_in
from .chat import Chat

_INTERRUPTED = "[Request interrupted by user"
_REFUSED = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(r"the user said:\n(.*?)(?:\n\nNote: The user's next message|\Z)", re.DOTALL)
_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)


class ClaudeCode(Chat):
    client = "claude-code"

    @classmethod
    def recognises(cls, record: Record) -> bool:
        kind = record.get("type")
        is_message = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
        return is_message or kind == "attachment" or (bool(kind) and "sessionId" in record and "role" not in record)

    def read(self, record: Record) -> Iterator[Passage]:
        self.folder = as_text(record.get("cwd")) or self.folder
        self.is_delegated = bool(record.get("isSidechain")) or self.path.parent.name == "subagents"
        kind, attachment = record.get("type"), as_record(record.get("attachment"))
        if not (_is_spoken(record) and _is_spoken(attachment)):
            return
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            yield from self.content("user", attachment.get("prompt"))
        elif kind in ("user", "assistant"):
            content = dig(record, "message", "content")
            if kind == "user" and texts_in(content).startswith(_INTERRUPTED):
                yield self.interrupted()
            yield from self.content(kind, content)

    def typed(self, text: str) -> str:
        if text.startswith(("<command-name>", "<command-message>")):
            return "".join(_ARGUMENTS.findall(text))
        return "" if text.startswith((_INTERRUPTED, "Base directory for this skill:", "Stop hook feedback:")) else text

    def result(self, result: Record) -> Iterator[Passage]:
        """Reads a tool's result, which is the person's own answer when they refused the call."""
        output = texts_in(result.get("content"))
        # The text of an MCP tool's error is whatever its server wrote.
        is_clients_own = result.get("is_error") and not self.tool_of(result.get("tool_use_id")).startswith("mcp__")
        if is_clients_own and output.startswith(_REFUSED):
            yield self.interrupted()
            yield from self.said("user", "".join(_REASON.findall(output)))
        else:
            yield from super().result(result)

    def has_failed(self, result: Record, output: str) -> bool:
        return bool(result.get("is_error"))


def _is_spoken(record: Record) -> bool:
    """False for a skill's body, a summary, and a turn that a task or another agent began."""
    is_human = dig(record, "origin", "kind") in (None, "human")
    return is_human and not (record.get("isMeta") or record.get("isCompactSummary"))

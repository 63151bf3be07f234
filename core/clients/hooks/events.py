"""What each client gives its prompt hook, and what it wants back. It imports little, as a hook must."""

import json
import re
from dataclasses import dataclass
from typing import Any, cast

from ...limits import MIB

HOOK_SECONDS, HOOK_INPUT_BYTES = 3, 16 * MIB

EVENTS = {
    "claude-code": "UserPromptSubmit",
    "codex": "UserPromptSubmit",
    "cursor": "beforeSubmitPrompt",
    "gemini": "BeforeAgent",
    "opencode": "chat.message",
    "hermes": "pre_llm_call",
}
"""The clients that have hooks, each with the event that comes before a prompt is sent."""

_GEMINI_CONTEXT = re.compile(r"\A\s*<hook_context>.*?</hook_context>", re.DOTALL)


@dataclass(frozen=True, slots=True)
class PromptEvent:
    prompt: str
    conversation: str | None
    folder: str | None


def read_event(client: str, data: bytes) -> PromptEvent | None:
    """Reads a client's JSON. Gives None for another event or an empty prompt, and raises ValueError for other text."""
    event = _table(json.loads(data))
    # Cursor also runs the hooks in Claude Code's settings, and has a hook of its own.
    is_borrowed = client != "cursor" and "cursor_version" in event
    if is_borrowed or event.get("hook_event_name", EVENTS[client]) != EVENTS[client]:
        return None
    said = _table(event.get("extra")).get("user_message") if client == "hermes" else event.get("prompt")
    # Headless, Gemini puts what a start hook said before the prompt.
    prompt = _GEMINI_CONTEXT.sub("", _text(said)).strip()
    conversation = event.get("conversation_id") or event.get("session_id")
    folder = event.get("cwd") or _first(event.get("workspace_roots"))
    # On Windows, Cursor spells a root as /c:/folder.
    folder = re.sub(r"\A/(?=[A-Za-z]:/)", "", _text(folder))
    return PromptEvent(prompt, _text(conversation) or None, folder or None) if prompt else None


def reply(client: str, text: str) -> str:
    """The JSON that makes a client add the text to the prompt."""
    if client == "cursor":
        return json.dumps({"continue": True, "additional_context": text})
    if client == "hermes":
        # Hermes adds it to the user's own message. The tag keeps it from being harvested as their words.
        return json.dumps({"context": f"<skillkeep>\n{text}\n</skillkeep>"})
    if client == "opencode":
        return json.dumps({"context": text})
    return json.dumps({"hookSpecificOutput": {"hookEventName": EVENTS[client], "additionalContext": text}})


def _table(value: object) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def _first(value: object) -> object:
    return next(iter(cast(list[object], value)), None) if isinstance(value, list) else None


def _text(value: object) -> str:
    """A string as it is. A message with pictures is a list of parts, and gives the text among them."""
    if isinstance(value, list):
        return "\n".join(_text(_table(part).get("text")) for part in cast(list[object], value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""

"""Tells which client wrote a file, and which files in a client's folder are its transcripts."""

import os
import re
from pathlib import Path

from .base import DatabaseTranscript, Transcript
from .chat import Chat
from .claude_code import ClaudeCode
from .codex import Codex
from .cursor import Cursor
from .gemini import Gemini
from .goose import Goose
from .hermes import Hermes
from .opencode import OpenCode
from .vscode import VsCode

# The first that recognises a record has the file, so those that recognise the most come last.
JSON_FORMATS: tuple[type[Transcript], ...] = (ClaudeCode, Codex, Gemini, OpenCode, VsCode, Cursor, Hermes, Chat)
DATABASE_FORMATS: tuple[type[DatabaseTranscript], ...] = (Hermes, Goose, OpenCode)
DATABASE_NAMES = ("state.db", "sessions.db", "opencode.db")
CLIENT_NAMES = "Claude Code, Codex, Gemini CLI, OpenCode, Cursor, Hermes, Goose or VS Code"

_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def transcripts_below(folder: Path) -> re.Pattern[str] | None:
    """If a client keeps this folder, returns the pattern of its transcripts' paths.

    The other files there are tool output, settings and the agent's own notes, none of which a person wrote.
    """

    def has(name: str) -> bool:
        return os.path.exists(folder / name)

    place = (folder.parent.name, folder.name)
    is_session = _SESSION_ID.fullmatch(folder.name) or os.path.isfile(f"{folder}.jsonl")
    if place == (".claude", "projects") or (is_session and (has("tool-results") or has("subagents"))):
        return re.compile(r"^(?!.*/tool-results/).*\.jsonl$")
    if place == (".codex", "sessions"):
        return re.compile(r"\.jsonl?(?:\.zst)?$")
    if place == (".gemini", "tmp") or (has(".project_root") and has("chats")):
        return re.compile(r"/chats/.*\.jsonl?$")
    if place == (".cursor", "projects") or has("agent-transcripts"):
        return re.compile(r"/agent-transcripts/.*\.jsonl$")
    if folder.name == "workspaceStorage" or has("chatSessions"):
        return re.compile(r"/(?:chatSessions|GitHub\.copilot-chat/transcripts)/[^/]*\.jsonl?$")
    if folder.name == "opencode" and has("opencode.db"):
        return re.compile(r"/opencode\.db$")
    if has("state.db") and has("SOUL.md"):
        return re.compile(r"/state\.db$")
    return None

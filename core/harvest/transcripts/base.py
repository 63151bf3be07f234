"""The one type behind which every client's transcripts are read, and the passages that it gives."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, cast

Role = Literal["note", "user", "assistant", "tool"]
Event = Literal["", "call", "edit", "failed", "worked", "interrupted"]
Record = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_OUR_TOOLS = re.compile(r"skillkeep|dream_(?:stage|apply)|skill_(?:view|search)")
_EDITING_TOOLS = re.compile(r"edit|write_file|^write$|__write$|patch|replace", re.IGNORECASE)
_OPEN_CALLS = 200
_KEPT_AT_EACH_END = 10_000
"""Far more than is shown, so that a credential in what is shown is still whole when it is masked."""
# Clients and hooks put their own notices and the output of commands into the user's turn, between these tags.
_INSERTED = re.compile(
    r"<(system[-_]reminder|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)|task-notification"
    r"|ide_selection|ide_opened_file|environment_context|user_instructions|user_shell_command|turn_aborted"
    r"|memory-context|subagent_notification|tool_response|tool_result|hook_prompt|hook_context|session_context"
    r"|user-prompt-submit-hook|state_snapshot|skill_content|teammate-message|info-msg)(?:\s[^>\n]*)?>.*?(?:</\1>|\Z)"
    # People write these in prose too, as in `show <skill>`.
    r"|^<(INSTRUCTIONS|skill|skillkeep|think)>.*?(?:</\2>|\Z)"
    # Our own hook's lines, for a client that adds them with no tag.
    r"|Saved skills that fit this request\.[^\n]*(?:\n- [^\n]*)*"
    r"|Lesson: (?:if the user means this|the user has said this before)[^\n]*",
    re.DOTALL | re.MULTILINE,
)
# A slash command of ours puts a skill's body into the user's turn, and the person's words after it.
_OUR_COMMAND = re.compile(r'\s*"?Follow the skill (?:\S+\.(?: Its folder is [^\n]*)?|that [^\n]* these words\.)\n\n')
_COMMAND_WORDS = re.compile(r".*\n\nARGUMENTS: (.*?)(?:\n\nIts files, which |\n\nThis skill is |\Z)", re.DOTALL)
_NOT_SPOKEN = ("# AGENTS.md instructions", "[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")


class Passage(NamedTuple):
    """A line of a text file, or a message of a transcript. A `quoted` one can hold no marker."""

    path: str
    line: int
    role: Role
    text: str
    quoted: bool = False
    folder: str = ""
    """Where the agent was working, which tells the project."""
    client: str = ""
    conversation: str = ""
    event: Event = ""
    command: str = ""
    """The shell command that failed or worked."""


class Transcript:
    """Reads the records of one file in order. Whoever feeds it sets `line` before each."""

    client: ClassVar[str]
    appends: ClassVar[bool] = True
    """Whether the first record and the newest ones are enough to read what is new."""

    def __init__(self, path: Path) -> None:
        self.path, self.line = path, 0
        self.folder = self.conversation = ""
        self.is_delegated = False
        """An agent began this conversation, and so wrote its user's turns."""
        self.unknown_role = ""
        """The first role met that is none of the known ones."""
        self._shown = printable(str(path))
        self._calls: dict[str, tuple[str, str]] = {}

    @classmethod
    def recognises(cls, record: Record) -> bool:
        """Whether a record of a JSON file shows that this client wrote the file."""
        return False

    def read(self, record: Record) -> Iterator[Passage]:
        raise NotImplementedError

    def finish(self) -> Iterator[Passage]:
        """Gives what was held back because a later record might have changed it."""
        return iter(())

    def typed(self, text: str) -> str:
        """Returns the part of a user's turn that the person typed."""
        return text

    def said(self, role: Role, value: object) -> Iterator[Passage]:
        text = _INSERTED.sub("", as_text(value)).strip("\n")
        if role == "user":
            role, text = "assistant" if self.is_delegated else "user", _without_our_skill(self.typed(text))
        if text.strip() and not text.startswith(_NOT_SPOKEN):
            yield self._passage(role, text)

    def called(self, id: object, name: object, arguments: object) -> Iterator[Passage]:
        """Gives a tool call. Skillkeep's own are left out, with their results, so that it never learns from itself."""
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        text = f"{name or ''} {without_middle(written)}"
        tool = "skillkeep" if _OUR_TOOLS.search(text[:80]) else as_text(name)
        self._calls[str(id)] = tool, command_in(arguments)
        if len(self._calls) > _OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
        if tool != "skillkeep":
            yield self._passage("tool", f"called {text}", "edit" if _EDITING_TOOLS.search(tool) else "call")

    def returned(self, id: object, output: str, failed: bool | None, name: object = "") -> Iterator[Passage]:
        """Gives a tool's result. `failed` is None when the transcript does not say."""
        tool, command = self._calls.get(str(id), (as_text(name), ""))
        if _OUR_TOOLS.search(tool):
            return
        if command and failed is not None:
            yield self.ran(command, output, failed)
        elif text := without_middle(output).strip():
            yield self._passage("tool", text)

    def ran(self, command: str, output: str, failed: bool) -> Passage:
        passage = self._passage("tool", without_middle(output).strip(), "failed" if failed else "worked")
        return passage._replace(command=printable(command))

    def interrupted(self) -> Passage:
        return self._passage("tool", "The user stopped the agent.", "interrupted")

    def tool_of(self, id: object) -> str:
        return self._calls.get(str(id), ("", ""))[0]

    def _passage(self, role: Role, text: str, event: Event = "") -> Passage:
        folder = printable(self.folder).replace("\0", "")
        passage = Passage(self._shown, self.line, role, printable(text), quoted=role == "tool", event=event)
        return passage._replace(folder=folder, client=self.client, conversation=self.conversation)


class DatabaseTranscript(Transcript):
    """The same for a client that keeps every conversation in one SQLite file. A row's number stands for its line."""

    table: ClassVar[str]
    columns: ClassVar[frozenset[str]]
    """A database is this client's when that table has these columns."""
    sessions: ClassVar[str] = "sessions"

    def read_row(self, db: sqlite3.Connection, row: Record) -> Iterator[Passage]:
        raise NotImplementedError

    def enter(self, session: Record) -> None:
        """Takes the folder, and who began the conversation, from its row among the sessions."""
        raise NotImplementedError


def _without_our_skill(text: str) -> str:
    if not _OUR_COMMAND.match(text):
        return text
    return words[1] if (words := _COMMAND_WORDS.match(text)) else ""


def without_middle(text: str) -> str:
    """Returns the two ends of a long text. A moment never shows the rest, so it need not be copied or held."""
    end = _KEPT_AT_EACH_END
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"


def command_in(arguments: object) -> str:
    """Returns the shell command among a tool's arguments, if there is one."""
    given = as_record(parsed(arguments))
    command = given.get("command") or given.get("cmd")
    words = [as_text(word) for word in as_list(command)]
    return as_text(command) or (words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words))


def texts_in(value: object) -> str:
    """Returns the text of a string, or of a list of blocks."""
    return as_text(value) or "\n".join(filter(None, (as_text(as_record(one).get("text")) for one in as_list(value))))


def parsed(value: object) -> object:
    """Returns what a string holds as JSON. Any other value is returned as it is."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def dig(value: object, *keys: str) -> object:
    """Returns the value under several keys of nested objects, or None."""
    for key in keys:
        value = as_record(value).get(key)
    return value


def as_record(value: object) -> Record:
    return cast(Record, value) if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return cast(list[object], value) if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def printable(text: str) -> str:
    """Replaces the lone surrogates that JSON and file names can hold, and that cannot be written to a file."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

"""Where each client keeps its prompt hooks, and what ours looks like there."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..entries import Target, program, require_plain
from ..known import NAME, Connection
from ..parts import OwnFile, Part
from ..settings.settings_file import Keys, SettingsFile, Table, items, table
from .events import EVENTS

CALL_A_TOOL = ("claude-code", "codex")
"""The clients whose hooks can ask the running server. The others run `skillkeep hook`."""

_SECONDS = 5
_FILES = {
    "claude-code": (".claude", "settings.json"),
    "codex": (".codex", "hooks.json"),
    "gemini": (".gemini", "settings.json"),
    "cursor": (".cursor", "hooks.json"),
    "opencode": (".opencode", "plugins/{label}.js"),
    "hermes": ("", "plugins/{label}/skillkeep.json"),
}
"""For each client with hooks: its folder in a project, and the file in that folder or in the user's."""


def hook_file(connection: Connection) -> Path | None:
    """The file that holds a connection's hook. None for a client that has no hooks."""
    if connection.client.name not in _FILES:
        return None
    in_project, name = _FILES[connection.client.name]
    folder = connection.project / in_project if connection.project else connection.client.folder
    return folder / name.format(label=connection.label)


def hook_command(connection: Connection, target: Target, library_flags: Sequence[str]) -> list[str]:
    words = [*program(), "hook", connection.client.name, *library_flags, *connection.name_flags]
    words += ["--url", target.url] if target.url else []
    return [*words, "--token-env", target.token_variable] if target.token_variable else words


def hook_parts(connection: Connection, command: Sequence[str]) -> list[Part]:
    """A connection's hook, if it is a part of its own. Hermes' is in its plugin."""
    if (path := hook_file(connection)) is None or connection.client.name == "hermes":
        return []
    if connection.client.name == "codex":
        return [Handler(path, connection), Handler(path, connection, at_start=True)]
    if connection.client.name != "opencode":
        return [Handler(path, connection, tuple(command))]
    source = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
    return [OwnFile(path, source.replace("const COMMAND = [];", f"const COMMAND = {json.dumps(list(command))};"))]


@dataclass(frozen=True, slots=True)
class Handler:
    """Our item among the handlers of a client's prompt event. Cursor lists them; the others list groups of them."""

    path: Path
    connection: Connection
    command: tuple[str, ...] = ()
    at_start: bool = False
    """Codex shows most models no server's instructions, so there a second handler brings memory and the index."""

    def add(self, text: str) -> str:
        document, handler = SettingsFile.parse(self.path, text), self._handler()
        if self._client == "cursor" and "version" not in document.data:
            document = document.put(("version",), 1)
        if keys := self.find(document):
            merged = document.get(keys) | handler
            return (document if merged == document.get(keys) else document.put(keys, merged)).text
        handler["timeout"] = _SECONDS * 1000 if self._client == "gemini" else _SECONDS
        # At the end, because Codex remembers which hooks are trusted by their positions.
        last = len(items(document.get(self._event)))
        return document.put((*self._event, last), handler if self._client == "cursor" else {"hooks": [handler]}).text

    def remove(self, text: str, original: str) -> str:
        if NAME not in text and self.connection.name not in text:
            return text
        document, before = SettingsFile.parse(self.path, text), SettingsFile.parse(self.path, original)
        if not (keys := self.find(document)):
            return text
        if earlier := self.find(before):
            return text if document.get(keys) == before.get(earlier) else document.put(keys, before.get(earlier)).text
        is_whole_group = len(items(document.get(keys[:-1]))) == 1 and not self._holds_a_place(document, keys)
        document = document.drop(keys[:3] if is_whole_group else keys).tidied(self._event, before)
        if self._client == "cursor" and document.data == {"version": 1} and "version" not in before.data:
            document = document.drop(("version",))
        return document.text

    def find(self, document: SettingsFile) -> Keys | None:
        """The keys that lead to our handler, if the file has it."""
        for at, item in enumerate(items(document.get(self._event))):
            if self._client == "cursor" and self._is_ours(table(item)):
                return (*self._event, at)
            for inner, handler in enumerate(items(table(item).get("hooks"))):
                if self._is_ours(table(handler)):
                    return (*self._event, at, "hooks", inner)
        return None

    def is_trusted_by_codex(self, document: SettingsFile, keys: Keys) -> bool:
        """Whether the person has approved the handler as it stands now, and has left it switched on."""
        identity = {"event_name": self._codex_event, "hooks": [document.get(keys)]}
        spelled = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        state = self._codex_states().get(f"{keys[2]}:{keys[4]}", {})
        is_approved = state.get("trusted_hash") == f"sha256:{hashlib.sha256(spelled.encode()).hexdigest()}"
        return is_approved and state.get("enabled") is not False

    @property
    def _client(self) -> str:
        return self.connection.client.name

    @property
    def _event(self) -> tuple[str, str]:
        return "hooks", "SessionStart" if self.at_start else EVENTS[self._client]

    @property
    def _codex_event(self) -> str:
        return "session_start" if self.at_start else "user_prompt_submit"

    def _handler(self) -> Table:
        if self.at_start:
            return {"type": "mcp_tool", "server": self.connection.name, "tool": "skill_view", "input": {}}
        if self._client in CALL_A_TOOL:
            arguments = {"query": "${prompt}", "suggest": True, "conversation": "${session_id}"}
            return {"type": "mcp_tool", "server": self.connection.name, "tool": "skill_search", "input": arguments}
        require_plain(self.connection.client, self.command)
        command = {"command": _for_the_shell(self.command)}
        return command if self._client == "cursor" else {"type": "command", "name": self.connection.label} | command

    def _is_ours(self, handler: Table) -> bool:
        if self.at_start:
            calls_us = (handler.get("server"), handler.get("tool")) == (self.connection.name, "skill_view")
            return calls_us and not handler.get("input")
        if self._client in CALL_A_TOOL:
            calls_us = (handler.get("server"), handler.get("tool")) == (self.connection.name, "skill_search")
            return calls_us and "suggest" in table(handler.get("input"))
        command = str(handler.get("command"))
        named = re.search(r" --name ([\w-]+)", command)
        runs_us = re.search(rf"{NAME}(\.exe)?'? hook {self._client} --home ", command, re.IGNORECASE)
        return bool(runs_us) and (named[1] if named else NAME) == self.connection.name

    def _holds_a_place(self, document: SettingsFile, keys: Keys) -> bool:
        """Whether our group must stay, empty, so that Codex goes on trusting the person's hooks after it."""
        if self._client != "codex":
            return False
        later = range(int(keys[2]) + 1, len(items(document.get(self._event))))
        return any(f"{group}:0" in self._codex_states() for group in later)

    def _codex_states(self) -> dict[str, Table]:
        """What Codex remembers of this file's hooks for the event, by `GROUP:INDEX`."""
        states = table(SettingsFile.load(self.connection.client.settings_files(None)[0]).get(("hooks", "state")))
        found: dict[str, Table] = {}
        for key, state in states.items():
            file, _, position = key.rpartition(f":{self._codex_event}:")
            if file and os.path.realpath(file) == os.path.realpath(self.path):
                found[position] = table(state)
        return found


def _for_the_shell(words: Sequence[str]) -> str:
    """One command line. On Windows, clients run a hook in PowerShell."""
    if os.name != "nt":
        return shlex.join(words)
    quoted = (
        word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'" for word in words
    )
    return "& " + " ".join(quoted)

"""What a connection consists of. Each part can add itself to a file's text, and take itself out of a later one."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Protocol

from ..errors import InvalidError
from ..version import VERSION
from .entries import Target, entry_for, program
from .known import NAME, Client
from .settings.settings_file import SettingsFile, items, table

_HERE = Path(__file__).parent
_BEGIN, _END = "<!-- skillkeep:begin -->", "<!-- skillkeep:end -->"
_BLOCK = re.compile(rf"(?P<gap>\n?){_BEGIN}.*?{_END}(?P<ending>\r?\n|)", re.DOTALL)


class Part(Protocol):
    @property
    def path(self) -> Path: ...

    def add(self, text: str) -> str: ...

    def remove(self, text: str, original: str) -> str:
        """Gives the text without this part. `original` is the text from before connecting, or empty."""
        ...


@dataclass(frozen=True, slots=True)
class Settings:
    """The server's entry and, for Hermes, the line that enables the plugin."""

    path: Path
    client: Client
    target: Target

    def add(self, text: str) -> str:
        document, keys = SettingsFile.parse(self.path, text), (self.client.section, NAME)
        entry = entry_for(self.client, self.target, table(document.get(keys)))
        if entry != document.get(keys):
            document = document.put(keys, entry)
        enabled = items(document.get(("plugins", "enabled")))
        if self.client.name == "hermes" and NAME not in enabled:
            document = document.put(("plugins", "enabled", len(enabled)), NAME)
        return document.text

    def remove(self, text: str, original: str) -> str:
        document, before = SettingsFile.parse(self.path, text), SettingsFile.parse(self.path, original)
        keys = ("plugins", "enabled")
        enabled = items(document.get(keys))
        if self.client.name == "hermes" and NAME in enabled and NAME not in items(before.get(keys)):
            document = _tidy(document.drop((*keys, enabled.index(NAME))), before, keys)
        keys = (self.client.section, NAME)
        earlier = before.get(keys)
        if NAME not in table(document.get(keys[:1])) or (earlier and document.get(keys) == earlier):
            return document.text
        return (_tidy(document.drop(keys), before, keys[:1]) if earlier is None else document.put(keys, earlier)).text


def _tidy(document: SettingsFile, before: SettingsFile, keys: Sequence[str]) -> SettingsFile:
    """Puts the collections that are now empty back as they were."""
    for depth in range(len(keys), 0, -1):
        here, key = keys[:depth], keys[depth - 1]
        if document.get(here) or key not in table(document.get(here[:-1])):
            continue
        # One that holds a comment, or cannot be edited safely, does no harm where it is.
        with suppress(InvalidError):
            if key not in table(before.get(here[:-1])):
                document = document.drop(here)
            elif before.get(here) in ({}, []) and document.get(here) is None:
                document = document.put(here, before.get(here))
    return document


@dataclass(frozen=True, slots=True)
class Block:
    """The instruction to use Skillkeep, between two marks in a client's own instruction file."""

    path: Path
    body: str

    def add(self, text: str) -> str:
        block = f"{_BEGIN}\n{self.body}{_END}"
        if found := self._find(text):
            return text[: found.end("gap")] + block + text[found.start("ending") :]
        return f"{text}\n{block}\n" if text else f"{block}\n"

    def remove(self, text: str, original: str) -> str:
        found = self._find(text)
        if not found:
            return text
        before, after = text[: found.start()], text[found.end() :]
        return before + (found["gap"] if after and before and not before.endswith("\n") else "") + after

    def _find(self, text: str) -> re.Match[str] | None:
        found = _BLOCK.search(text)
        if not text.count(_BEGIN) == text.count(_END) == (1 if found else 0):
            raise InvalidError(f"{self.path} should have one {_BEGIN} and then one {_END}, or neither.", "Mend it.")
        return found


@dataclass(frozen=True, slots=True)
class OwnFile:
    """A file that is ours from end to end."""

    path: Path
    content: str

    def add(self, text: str) -> str:
        return self.content

    def remove(self, text: str, original: str) -> str:
        return original


def parts_to_add(client: Client, project: Path | None, target: Target, flags: Sequence[str]) -> list[Part]:
    files = client.settings_files(project)
    parts: list[Part] = [Settings(next(filter(Path.exists, files), files[0]), client, target)]
    files = client.instruction_files(project)
    written = next((path for path in files if path.is_file() and path.stat().st_size), None)
    if written or (files and client.name != "hermes"):
        parts.append(Block(written or files[-1], _instruction(client)))
    return parts + _plugin(client, flags)


def parts_to_remove(client: Client, project: Path | None) -> list[Part]:
    return [
        *(Settings(path, client, Target()) for path in client.settings_files(project)),
        *(Block(path, "") for path in client.instruction_files(project)),
        *_plugin(client, []),
    ]


def _instruction(client: Client) -> str:
    text = (_HERE / "standing.md").read_text(encoding="utf-8")
    return Template(text).substitute(prefix=f"mcp__{NAME}__")


def _plugin(client: Client, flags: Sequence[str]) -> list[Part]:
    if client.name != "hermes":
        return []
    settings = {"version": 1, "program": program(), "flags": flags, "mark": _BEGIN, "instruction": _instruction(client)}
    skill = _HERE.parent / "bundled" / NAME / "dreaming" / "SKILL.md"
    files = {
        "plugin.yaml": f"name: {NAME}\nversion: '{VERSION}'\ndescription: Adds the command `hermes dreaming`.\n",
        "__init__.py": (_HERE / "hermes_plugin.py").read_text(encoding="utf-8"),
        "skillkeep.json": json.dumps(settings, indent=2) + "\n",
        "skills/dreaming/SKILL.md": skill.read_text(encoding="utf-8"),
    }
    return [OwnFile(client.folder / "plugins" / NAME / name, content) for name, content in files.items()]

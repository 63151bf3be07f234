"""The kinds of part that a connection has. Each can add itself to a file's text, and take itself out of a later one."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..config import setting_path
from ..errors import InvalidError
from .entries import Target, entry_for
from .known import NAME, Connection
from .settings.settings_file import SettingsFile, items, table

CODEX_GRACE = "mcp_optional_startup_grace_ms"
"""How long Codex's first turn waits for its servers. Its default of a second is too short for ours."""

_GRACE_MS = 10_000
_ANY_BLOCK = re.compile(r"<!-- skillkeep:begin[^>]*>.*?<!-- skillkeep:end[^>]*>", re.DOTALL)


class Part(Protocol):
    @property
    def path(self) -> Path: ...

    def add(self, text: str) -> str: ...

    def remove(self, text: str, original: str) -> str:
        """Gives the text without this part. `original` is the text from before connecting, or empty."""
        ...


@dataclass(frozen=True, slots=True)
class Settings:
    """The server's entry, with the line that enables Hermes' plugin or that makes Codex wait for the server."""

    path: Path
    connection: Connection
    target: Target
    others: tuple[str, ...] = ()
    """The names of our other entries in this file."""

    def add(self, text: str) -> str:
        document, connection = SettingsFile.parse(self.path, text), self.connection
        entry = entry_for(connection, self.target, table(document.get(connection.keys)))
        if connection.client.name == "codex" and CODEX_GRACE not in document.data:
            # `required` makes Codex wait too, but then it refuses to start while the server is broken.
            entry.pop("required", None)
            document = document.put((CODEX_GRACE,), _GRACE_MS)
        if entry != document.get(connection.keys):
            document = document.put(connection.keys, entry)
        enabled = items(document.get(("plugins", "enabled")))
        if connection.client.name == "hermes" and connection.label not in enabled:
            document = document.put(("plugins", "enabled", len(enabled)), connection.label)
        return document.text

    def remove(self, text: str, original: str) -> str:
        document, before = SettingsFile.parse(self.path, text), SettingsFile.parse(self.path, original)
        keys, label = ("plugins", "enabled"), self.connection.label
        enabled = items(document.get(keys))
        if self.connection.client.name == "hermes" and label in enabled and label not in items(before.get(keys)):
            document = document.drop((*keys, enabled.index(label))).tidied(keys, before)
        keys = self.connection.keys
        servers, earlier = table(document.get(keys[:1])), before.get(keys)
        if self.connection.name not in servers or (earlier and document.get(keys) == earlier):
            return document.text
        is_last = not any(name in servers for name in self.others)
        if is_last and document.data.get(CODEX_GRACE) == _GRACE_MS and CODEX_GRACE not in before.data:
            document = document.drop((CODEX_GRACE,))
        return (document.drop(keys).tidied(keys[:1], before) if earlier is None else document.put(keys, earlier)).text


def marks(name: str) -> tuple[str, str]:
    """The lines that begin and end the standing instruction of the entry with this name."""
    suffix = "" if name == NAME else f" {name}"
    return f"<!-- skillkeep:begin{suffix} -->", f"<!-- skillkeep:end{suffix} -->"


def without_blocks(text: str) -> str:
    """What the person wrote in an instruction file."""
    return _ANY_BLOCK.sub("", text).strip()


@dataclass(frozen=True, slots=True)
class Block:
    """The instruction to use Skillkeep, between two marks in a client's own instruction file."""

    path: Path
    name: str
    body: str = ""

    def add(self, text: str) -> str:
        begin, end = marks(self.name)
        block = f"{begin}\n{self.body}{end}"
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
        begin, end = marks(self.name)
        found = re.search(rf"(?P<gap>\n?){begin}.*?{end}(?P<ending>\r?\n|)", text, re.DOTALL)
        if not text.count(begin) == text.count(end) == (1 if found else 0):
            raise InvalidError(f"{self.path} should have one {begin} and then one {end}, or neither.", "Mend it.")
        return found


@dataclass(frozen=True, slots=True)
class BlockInSettings:
    """The same block as Codex's `developer_instructions`, for a project in which a new AGENTS.md would hide rules."""

    block: Block
    KEY = "developer_instructions"

    @property
    def path(self) -> Path:
        return self.block.path

    def add(self, text: str) -> str:
        document = SettingsFile.parse(self.path, text)
        old = str(document.data.get(self.KEY, ""))
        return text if (new := self.block.add(old)) == old else document.put((self.KEY,), new).text

    def remove(self, text: str, original: str) -> str:
        document = SettingsFile.parse(self.path, text)
        old = str(document.data.get(self.KEY, ""))
        if (new := self.block.remove(old, "")) == old:
            return text
        return (document.put((self.KEY,), new) if new.strip() else document.drop((self.KEY,))).text


@dataclass(frozen=True, slots=True)
class OwnFile:
    """A file that is ours from end to end."""

    path: Path
    content: str = ""

    def add(self, text: str) -> str:
        return self.content

    def remove(self, text: str, original: str) -> str:
        return original


@dataclass(frozen=True, slots=True)
class DreamSource:
    """A client's transcripts, as one of `[dream] sources` in the home's config.toml."""

    path: Path
    transcripts: Path
    KEYS = ("dream", "sources")

    def add(self, text: str) -> str:
        document = SettingsFile.parse(self.path, text)
        if self._position(document) is not None:
            return text
        return document.put((*self.KEYS, len(items(document.get(self.KEYS)))), str(self.transcripts)).text

    def remove(self, text: str, original: str) -> str:
        document, before = SettingsFile.parse(self.path, text), SettingsFile.parse(self.path, original)
        if (position := self._position(document)) is None or self._position(before) is not None:
            return text
        return document.drop((*self.KEYS, position)).tidied(self.KEYS, before).text

    def _position(self, document: SettingsFile) -> int | None:
        listed = [setting_path(self.path.parent, str(source)) for source in items(document.get(self.KEYS))]
        return listed.index(self.transcripts) if self.transcripts in listed else None

"""Skills on their way into or out of the home, held whole in memory."""

import json
import os
import stat
import unicodedata
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from .. import limits
from ..errors import InvalidError, SkillkeepError
from ..library.memory import form_of
from ..library.memory_entries import canonical
from ..library.projects.registry import Project
from ..library.view import clean_path, read_file
from ..skills.abilities import Abilities, abilities_of
from ..store.files import read_bytes
from ..store.layout import MemoryTarget
from ..store.records import Origin, Pin, Skill, State
from ..text.encoding import decode, is_binary, with_line_feeds

_NOISE = frozenset({".git", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", "__MACOSX"})


class File(NamedTuple):
    data: bytes
    mode: int = stat.S_IFREG | 0o644


@dataclass
class Package:
    id: str
    name: str
    files: dict[str, File]
    """SKILL.md first. An inner skill's files are in its own package."""
    place: Path
    """The folder or file that it was read from."""
    origin: Origin = "user"
    state: State = "active"
    pin: Pin = ""
    uses: int = 0
    last_used_at: float | None = None
    since: float | None = None
    """When it was made, or last touched in a way that was not counted as a use."""
    source: str | None = None
    copies: list[Path] = field(default_factory=list[Path])
    """The other places of the source that hold the same files, or link to them."""
    warnings: list[str] = field(default_factory=list[str])
    """What of it did not come, or will not work here."""
    belongs_to_plugin: bool = False
    """Whether it is part of a plugin that a client has installed, and keeps up to date."""

    @property
    def contents(self) -> dict[str, bytes]:
        return {name: file.data for name, file in self.files.items()}

    @cached_property
    def abilities(self) -> Abilities:
        return abilities_of(self.contents)


class IncomingEntry(NamedTuple):
    target: MemoryTarget
    text: str


class LeftOut(NamedTuple):
    what: str
    reason: str


class PassedOver(NamedTuple):
    """What a source has or points to, and does not give unless it is named."""

    paths: list[str]
    reason: str
    """What they are, and how to get them."""
    is_plugin: bool = False


@dataclass(slots=True)
class Incoming:
    """All that one source offers."""

    packages: list[Package] = field(default_factory=list[Package])
    memories: list[IncomingEntry] = field(default_factory=list[IncomingEntry])
    skipped: list[LeftOut] = field(default_factory=list[LeftOut])
    warnings: list[str] = field(default_factory=list[str])
    passed_over: list[PassedOver] = field(default_factory=list[PassedOver])
    rivals: dict[str, list[str]] = field(default_factory=dict[str, list[str]])
    """By id, the paths of the skills that were passed over for a different one of that id."""
    staying: list[Path] = field(default_factory=list[Path])
    """The places of skills that did not come whole."""

    def add(self, other: "Incoming") -> None:
        self.packages += other.packages
        self.memories += other.memories
        self.skipped += other.skipped
        self.warnings += other.warnings
        self.passed_over += other.passed_over
        self.rivals |= other.rivals
        self.staying += other.staying


def is_noise(name: str) -> bool:
    """Whether a file or folder is one that nobody would miss."""
    return name in _NOISE or name.startswith("._")


def in_category(id: str, category: str | None, project: Project | None = None) -> str:
    if project:
        return f"{project.category}/{in_category(id, category).removeprefix(f'{project.category}/')}"
    if not (category := unicodedata.normalize("NFC", category or "").strip().strip("/")):
        return id
    try:
        return f"{clean_path(category)}/{id}"
    except SkillkeepError as error:
        raise InvalidError(
            f"{category[:100]!r} cannot be a category.", "Give one such as devops or team/web."
        ) from error


def read_files(skill: Skill, files: list[str]) -> dict[str, File]:
    """Reads a skill's files. Links become the files that they lead to, so that the copy stands on its own."""
    try:
        statuses = {file: os.stat(f"{skill.directory}/{file}") for file in files}
    except OSError as error:
        raise unreadable(error.filename, error) from error
    if problem := size_problem(len(files), sum(status.st_size for status in statuses.values())):
        raise InvalidError(problem)
    return {file: File(read_file(skill, file), mode_of_copy(status)) for file, status in statuses.items()}


def mode_of_copy(status: os.stat_result) -> int:
    # The owner may always write: a copy from a read-only source is meant to be edited.
    return stat.S_IFREG | (0o644 if os.name == "nt" else status.st_mode & 0o777 | 0o600)


def unreadable(path: str | Path, error: OSError) -> InvalidError:
    return InvalidError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.")


def write_zip(target: Path | BinaryIO, folders: dict[str, dict[str, File]]) -> None:
    """Packs each skill's files, with their modes, in a folder of its own."""
    with zipfile.ZipFile(target, "w") as archive:
        for folder, files in folders.items():
            for name, file in files.items():
                info = zipfile.ZipInfo(f"{folder}/{name}")
                info.external_attr, info.create_system = file.mode << 16, 3
                archive.writestr(info, file.data, zipfile.ZIP_DEFLATED)


def size_problem(files: int, size: int) -> str:
    if files > limits.SKILL_FILES:
        return f"It has {files:,} files, past the limit of {limits.SKILL_FILES} for one skill. Split or trim it."
    if size > limits.SKILL_BYTES:
        most = limits.SKILL_BYTES // limits.MIB
        return f"It has {size:,} bytes, past the limit of {most} MiB for one skill. Move its large files out."
    return ""


def read_small(path: Path, limit: int = limits.SKILL_BYTES) -> bytes | None:
    """Another program's state file, or None when it has none. One that cannot be read is an error."""
    try:
        return read_bytes(str(path), limit, str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path) -> str:
    """The text of another program's file, or nothing when there is no such file."""
    data = read_small(path) or b""
    if is_binary(data):
        raise InvalidError(f"{path} is not text. Nothing was imported.", "Mend it, or rename it to go on without it.")
    return with_line_feeds(decode(data).text)


def entries_in(text: str, target: MemoryTarget) -> list[str]:
    """The entries of another program's memory file. Facts may have been saved as one JSON document."""
    if target == "fact":
        with suppress(ValueError, RecursionError):
            whole: object = json.loads(text)
            facts = cast(list[object], whole) if isinstance(whole, list) else [whole]
            is_one_line = text.lstrip().startswith("{") and "\n" not in text.strip()
            if not is_one_line and all(isinstance(fact, dict) for fact in facts):
                return [canonical(json.dumps(fact)) for fact in facts]
    return form_of(target, text).texts()

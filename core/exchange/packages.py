"""Skills on their way into the home: read whole from a folder, and held in memory."""

import json
import os
import stat
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, cast

from .. import limits
from ..errors import InvalidError, SkillkeepError
from ..library.memory_entries import Facts, Notes, canonical
from ..library.view import clean_path, read_file
from ..store.files import entries, read_bytes, served_files
from ..store.layout import MemoryTarget
from ..store.records import Origin, Pin, Root, Skill, State
from ..store.scan.discovery import discover
from ..text.encoding import decode, is_binary, with_line_feeds
from ..text.phrases import some

_NOISE = frozenset({".git", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", "__MACOSX"})


class File(NamedTuple):
    data: bytes
    mode: int = stat.S_IFREG | 0o644


@dataclass(slots=True)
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

    @property
    def contents(self) -> dict[str, bytes]:
        return {name: file.data for name, file in self.files.items()}


class IncomingEntry(NamedTuple):
    target: MemoryTarget
    text: str


class LeftOut(NamedTuple):
    what: str
    reason: str


@dataclass(slots=True)
class Incoming:
    """All that one source offers."""

    packages: list[Package] = field(default_factory=list[Package])
    memories: list[IncomingEntry] = field(default_factory=list[IncomingEntry])
    skipped: list[LeftOut] = field(default_factory=list[LeftOut])
    warnings: list[str] = field(default_factory=list[str])

    def add(self, other: "Incoming") -> None:
        self.packages += other.packages
        self.memories += other.memories
        self.skipped += other.skipped
        self.warnings += other.warnings


def read_folder(folder: Path, name: str | None = None) -> Incoming:
    """The skills at any depth in a folder. If it is a skill itself, its id is `name`, else the folder's."""
    found = discover(Root(str(folder), str(folder), os.path.realpath(folder)), {})
    top = unicodedata.normalize("NFC", name or folder.name).lstrip(".") if "" in found else ""
    incoming = Incoming()
    for place, skill in sorted(found.items()):
        id = "/".join(filter(None, [top, skill.id if place else ""]))
        try:
            if skill.problem:
                raise InvalidError(skill.problem)
            listed = served_files(skill)
            own = [file for file in listed if not _in_inner_skill(place, file, found)]
            incoming.packages.append(Package(id, skill.name, read_files(skill, own), skill.path))
        except SkillkeepError as error:
            incoming.skipped.append(LeftOut(id, str(error)))
            continue
        if left := _left_behind(skill, listed, found):
            incoming.warnings.append(left_out(id, left))
    return incoming


def left_out(skill: str, paths: list[str]) -> str:
    return f"{skill}: left out {some(paths, 5)} (hidden or vendor files, or links out of the skill)."


def is_noise(name: str) -> bool:
    """Whether a file or folder is one that nobody would miss."""
    return name in _NOISE or name.startswith("._")


def in_category(id: str, category: str | None) -> str:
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
        raise InvalidError(f"Cannot read {error.filename}: {error.strerror}.", "Check its permissions.") from error
    if problem := size_problem(len(files), sum(status.st_size for status in statuses.values())):
        raise InvalidError(problem)
    # The owner may always write: a copy from a read-only source is meant to be edited.
    modes = {file: 0o644 if os.name == "nt" else status.st_mode & 0o777 | 0o600 for file, status in statuses.items()}
    return {file: File(read_file(skill, file), stat.S_IFREG | modes[file]) for file in files}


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
        raise InvalidError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error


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
    return [entry.text for entry in (Facts if target == "fact" else Notes)(text).entries()]


def _in_inner_skill(place: str, file: str, found: Mapping[str, Skill]) -> bool:
    while file := file.rpartition("/")[0]:
        if f"{place}/{file}".lstrip("/") in found:
            return True
    return False


def _left_behind(skill: Skill, listed: list[str], found: Mapping[str, Skill]) -> list[str]:
    files = set(listed)
    folders = {file[:end] for file in listed for end, character in enumerate(file) if character == "/"}
    left: list[str] = []
    for folder in ["", *sorted(folders)]:
        if folder and _in_inner_skill(skill.folder, f"{folder}/", found):
            continue
        for entry in entries(f"{skill.directory}/{folder}"):
            path = f"{folder}/{entry.name}".lstrip("/")
            if path in files or path in folders or is_noise(entry.name):
                continue
            if not (entry.is_dir(follow_symlinks=False) and _is_bare(entry.path)):
                left.append(path)
    return left


def _is_bare(folder: str) -> bool:
    try:
        return all(map(is_noise, os.listdir(folder)))
    except OSError:
        return False

"""What the store knows of a skill, a file and a change."""

import hashlib
import os
import re
import stat
import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..skills.names import leaf_of
from .layout import ARCHIVE, WRITABLE_ROOTS

NO_SKILL = 0
"""The key under which memory and guidance files are kept."""

FOLDER_LINK = "."
"""The file key of a skill's folder itself, when that is a link."""

PLATFORM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")

Origin = Literal["agent", "user", "installed", "bundled"]
State = Literal["active", "stale", "archived"]
Pin = Literal["", "locked", "editable"]
AuthorKind = Literal["person", "agent", "curator", "hand"]

STANDING = ("root", "folder", "origin", "state", "pin", "since", "absorbed_into", "source", "imported_at")
"""The fields of a skill that a change may set. The others are read from its folder."""


class Root(NamedTuple):
    name: str
    path: str
    real: str


@dataclass(slots=True)
class Skill:
    """A row of the catalogue. Treat it as frozen: it is not, only because that triples the cost of loading one."""

    base: str
    key: int
    root: str
    folder: str
    id: str
    main: str = ""
    """SKILL.md, as the disk spells it. Empty for a folder that could not be looked into."""
    name: str = ""
    description: str = ""
    digest: str = ""
    platforms: str = ""
    manual: bool = False
    problem: str = ""
    """Why it cannot be served, and the fix."""
    link: str = ""
    """The folder that SKILL.md really lies in, when a link leads there."""
    stamp: int = 0
    leaf: bool = False
    """It has no subfolder that could hold another skill, so a sweep need not list it."""
    origin: Origin = "user"
    state: State = "active"
    pin: Pin = ""
    since: float = 0
    """When it was first seen, created, adopted or restored."""
    absorbed_into: int | None = None
    source: str | None = None
    imported_at: float | None = None

    @property
    def leaf_name(self) -> str:
        """The name of its folder: the last part of its id."""
        return leaf_of(self.id)

    @property
    def directory(self) -> str:
        return f"{self.base}/{self.folder}" if self.folder else self.base

    @property
    def path(self) -> Path:
        return Path(self.base, self.folder)

    @property
    def place(self) -> str:
        """Its folder as history names it: `skills/devops/deploy`."""
        return f"{self.root}/{self.folder}"

    def path_of(self, file: str) -> str:
        """One of its files as history names it."""
        return self.place if file == FOLDER_LINK else file if os.path.isabs(file) else f"{self.place}/{file}"

    @property
    def live_folder(self) -> str:
        """Where it lies when it is not archived."""
        return _COPY_NUMBER.sub("", self.folder) if self.root == ARCHIVE else self.folder

    @property
    def in_home(self) -> bool:
        return self.root in WRITABLE_ROOTS

    @property
    def pinned(self) -> bool:
        return bool(self.pin)

    @property
    def hidden(self) -> bool:
        """Left out of what agents browse."""
        return bool(self.manual or (self.platforms and PLATFORM not in self.platforms.split()))


_COPY_NUMBER = re.compile(r"~\d+(?=/|$)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")


def skill_id(root: Root, folder: str) -> str:
    """In the archive, `~2` tells apart two folders of one id."""
    text = _COPY_NUMBER.sub("", folder) if root.name == ARCHIVE else folder or os.path.basename(root.path)
    return _CONTROL.sub(" ", unicodedata.normalize("NFC", text))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Entry(NamedTuple):
    """What a path holds: a file, or a link whose content is its target."""

    hash: str
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def same_content(a: Entry | None, b: Entry | None) -> bool:
    return a is b if a is None or b is None else (a.hash, a.is_link) == (b.hash, b.is_link)


@dataclass(frozen=True, slots=True)
class Edit:
    skill: int
    file: str
    """Relative to the skill, or absolute when a link leads out of its folder. `.` is the folder, if that is a link."""
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def location(self) -> str:
        """Where the bytes lie: relative to the home, or absolute."""
        return self.file if os.path.isabs(self.file) else self.path


@dataclass(frozen=True, slots=True)
class Transition:
    """What a change does to one skill besides editing its files."""

    skill: int
    id: str
    path: str
    fields: dict[str, tuple[Any, Any]]
    uses: int = 0
    """Uses carried over from elsewhere."""
    last_used_at: float | None = None
    used: bool = False
    """The change itself counts as a use."""


Folders = dict[str, tuple[int, bool]]
"""For each folder's path, its mode and whether it is empty."""


@dataclass(frozen=True, slots=True)
class Change:
    id: int
    time: float
    kind: AuthorKind
    author: str
    summary: str
    edits: tuple[Edit, ...]
    transitions: tuple[Transition, ...]
    moves: tuple[tuple[str, str], ...]
    folders: Folders
    shape: Folders

    @property
    def paths(self) -> list[str]:
        edited = {edit.skill for edit in self.edits}
        return [edit.path for edit in self.edits] + [t.path for t in self.transitions if t.skill not in edited]

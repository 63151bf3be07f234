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
from .layout import ARCHIVE, WRITABLE_ROOTS, checkout_of, is_checkout_root

NO_SKILL = 0
"""The key under which memory and guidance files are kept."""

FOLDER_LINK = "."
"""The file key of a skill's folder itself, when that is a link."""

PLATFORM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")

Origin = Literal["agent", "user", "installed", "bundled"]
State = Literal["active", "stale", "archived"]
Pin = Literal["", "locked", "editable"]
AuthorKind = Literal["person", "agent", "curator", "hand"]

PIN_STRENGTH: dict[Pin, int] = {"": 0, "editable": 1, "locked": 2}

STANDING = (
    *("root", "folder", "origin", "state", "pin", "since", "absorbed_into", "source", "imported_at"),
    *("disabled", "former_ids", "put_away", "identity"),
)
"""The fields of a skill that a change may set. The others are read from its folder."""


class Root(NamedTuple):
    name: str
    path: str
    real: str


@dataclass(slots=True)
class Skill:
    """A row of the catalogue. Treat it as frozen: declaring it so would triple the cost of loading one."""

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
    """Why the skill cannot be served, and how to mend that."""
    link: str = ""
    """The folder that SKILL.md really lies in, when a link leads there."""
    stamp: int = 0
    leaf: bool = False
    """Whether the skill has no subfolder that could hold another, so that a sweep need not list it."""
    origin: Origin = "user"
    state: State = "active"
    pin: Pin = ""
    since: float = 0
    """When the skill was first seen, created, adopted or restored."""
    absorbed_into: int | None = None
    source: str | None = None
    imported_at: float | None = None
    disabled: str = ""
    """Where a person has switched the skill off: one `PROJECT/CLIENT` a line, with `*` for any."""
    former_ids: str = ""
    """The ids that the skill had before it was moved, one a line, the latest last. They still lead to it."""
    put_away: bool = False
    """Whether it was a person who archived or uninstalled the skill, so that it is not offered again."""
    identity: str = ""
    """Names the skill wherever its folder goes, and on every machine. A row that is saved without one is given one."""
    when_to_use: str | None = None
    """None for a row that was last read in format 1."""

    @property
    def purpose(self) -> str:
        """What the skill is for, as agents are told: its description, and its `when_to_use`."""
        return f"{self.description} When to use: {self.when_to_use}" if self.when_to_use else self.description

    @property
    def leaf_name(self) -> str:
        """The name of the skill's folder, which is the last part of its id."""
        return leaf_of(self.id)

    @property
    def directory(self) -> str:
        return f"{self.base}/{self.folder}" if self.folder else self.base

    @property
    def path(self) -> Path:
        return Path(self.base, self.folder)

    @property
    def place(self) -> str:
        """The skill's folder as history names it, such as `skills/devops/deploy`."""
        return f"{self.root}/{self.folder}"

    def path_of(self, file: str) -> str:
        """Names one of the skill's files as history does."""
        return self.place if file == FOLDER_LINK else file if os.path.isabs(file) else f"{self.place}/{file}"

    @property
    def live_folder(self) -> str:
        """The skill's folder when it is not archived."""
        return _COPY_NUMBER.sub("", self.folder) if self.root == ARCHIVE else self.folder

    @property
    def in_home(self) -> bool:
        return self.root in WRITABLE_ROOTS

    @property
    def in_checkout(self) -> bool:
        """Whether the skill is a repository's own, served from where it is checked out."""
        return is_checkout_root(self.root)

    @property
    def pinned(self) -> bool:
        return bool(self.pin)

    @property
    def hidden(self) -> bool:
        """Whether the skill is left out of what agents browse."""
        return bool(self.manual or (self.platforms and PLATFORM not in self.platforms.split()))


def standing_changes(old: Skill, new: Skill) -> dict[str, tuple[Any, Any]]:
    """Maps each field of `STANDING` that differs to its value before and after."""
    pairs = ((name, getattr(old, name), getattr(new, name)) for name in STANDING)
    return {name: (before, after) for name, before, after in pairs if before != after}


_COPY_NUMBER = re.compile(r"~\d+(?=/|$)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")


def skill_id(root: Root, folder: str) -> str:
    """Returns the id of the skill in a folder, without the `~2` that tells two archived folders apart."""
    text = _COPY_NUMBER.sub("", folder) if root.name == ARCHIVE else folder or os.path.basename(root.path)
    if is_checkout_root(root.name):
        text = f"{checkout_of(root.name)[0]}/{text}"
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
    """The path within the skill, or an absolute one when a link leads out. `.` is the folder, if that is a link."""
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
    """The number of uses that are carried over from another skill or library."""
    last_used_at: float | None = None
    used: bool = False
    """Whether the change itself counts as a use."""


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

"""One interface to the files of any source, and its implementation for a folder on the disk."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from ... import limits
from ...errors import SkillkeepError
from ...store.files import PLUGIN_MARKS, is_main, is_skipped, is_within, read_bytes
from ...text.encoding import decode, with_line_feeds
from ..packages import mode_of_copy, unreadable


class Node(NamedTuple):
    kind: Literal["file", "folder", "broken"]
    """What the entry is once links are followed."""
    real: str
    """The same for all the paths that lead to one file or folder."""
    is_link: bool = False


class Tree(ABC):
    """Paths have forward slashes, and the top is ""."""

    name: str
    base: Path
    """What a package's `place` starts with."""

    @abstractmethod
    def children(self, folder: str) -> dict[str, Node]:
        """A folder's entries by name. Raises OSError if it cannot be listed."""

    @abstractmethod
    def size(self, file: Node) -> int: ...

    @abstractmethod
    def mode(self, file: Node) -> int: ...

    @abstractmethod
    def read(self, file: Node) -> bytes: ...

    def real_path(self, folder: str) -> str:
        """The path of a folder that goes through no link, from which `..` is counted."""
        node = self.node(folder)
        return node.real if node else folder

    def reaches(self, path: str) -> bool:
        """Whether a path belongs to the source."""
        return not path.startswith("..")

    def may_follow(self, link: Node, skill: str) -> bool:
        """Whether what a link leads to may be copied into a skill."""
        return link.kind != "broken"

    def listing(self, folder: str) -> dict[str, Node]:
        """A folder's entries. One that cannot be listed has none."""
        with suppress(OSError):
            return self.children(folder)
        return {}

    def node(self, path: str) -> Node | None:
        return self.listing(posixpath.dirname(path)).get(posixpath.basename(path))

    def main_of(self, folder: str) -> str | None:
        """The name of a folder's SKILL.md, if it has one."""
        return next(
            (name for name, node in self.listing(folder).items() if is_main(name) and node.kind != "folder"), None
        )

    def text(self, path: str) -> str:
        """A small file's text, or nothing if there is none that can be read."""
        with suppress(SkillkeepError):
            if (node := self.node(path)) and node.kind == "file" and self.size(node) <= limits.SKILL_MD_BYTES:
                return with_line_feeds(decode(self.read(node)).text)
        return ""

    def above(self, path: str) -> Iterator[str]:
        """The folders of the source that hold a path, the innermost first."""
        while self.reaches(path := joined(path, "..")):
            yield path


class FolderTree(Tree):
    """A folder on the disk. Its skills may use the files of the plugin or repository that it lies in."""

    def __init__(self, folder: Path) -> None:
        self.name, self.base = folder.name, folder
        self.real = os.path.realpath(folder)
        self._listed: dict[str, dict[str, Node]] = {}

    def children(self, folder: str) -> dict[str, Node]:
        if folder not in self._listed:
            # A walk of a whole disk must not hold it all.
            if len(self._listed) > 2000:
                self._listed.clear()
            with os.scandir(os.path.realpath(os.path.join(self.real, folder))) as found:
                self._listed[folder] = {entry.name: _node(entry) for entry in sorted(found, key=lambda each: each.name)}
        return self._listed[folder]

    def size(self, file: Node) -> int:
        return self._status(file).st_size

    def mode(self, file: Node) -> int:
        return mode_of_copy(self._status(file))

    def read(self, file: Node) -> bytes:
        try:
            return read_bytes(file.real, limits.SKILL_BYTES, file.real)
        except OSError as error:
            raise unreadable(file.real, error) from error

    def real_path(self, folder: str) -> str:
        real = os.path.realpath(os.path.join(self.real, folder))
        return joined(Path(os.path.relpath(real, self.real)).as_posix()) if is_within(real, self._bounds) else folder

    def reaches(self, path: str) -> bool:
        place = os.path.normpath(os.path.join(self.real, path))
        return is_within(place, self._bounds) and path.count("..") < len(Path(self.real).parts)

    def may_follow(self, link: Node, skill: str) -> bool:
        """Tools such as stow link each file of a skill, so the folder that its SKILL.md leads to counts as its own."""
        folder = os.path.join(self.real, skill)
        main = os.path.realpath(os.path.join(folder, self.main_of(skill) or "SKILL.md"))
        places = (os.path.realpath(folder), os.path.dirname(main), self._bounds)
        inside = [Path(os.path.relpath(link.real, place)).as_posix() for place in places if is_within(link.real, place)]
        ending = "/" if link.kind == "folder" else ""
        return link.kind != "broken" and any(not is_skipped(path + ending) for path in inside)

    @cached_property
    def _bounds(self) -> str:
        """The top of the repository or plugin that holds the folder, if that lies below the user's own folder."""
        user = os.path.realpath(Path.home())
        for folder in (Path(self.real), *Path(self.real).parents):
            if is_within(user, str(folder)):
                break
            if any(os.path.lexists(folder / mark) for mark in (".git", *PLUGIN_MARKS)):
                return str(folder)
        return self.real

    def _status(self, file: Node) -> os.stat_result:
        try:
            return os.stat(file.real)
        except OSError as error:
            raise unreadable(file.real, error) from error


def joined(*parts: str) -> str:
    """A path of a tree, with `.` and `..` worked out."""
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def is_under(path: str, folder: str) -> bool:
    """Whether a path of a tree is the folder, or lies in it."""
    return f"{path}/".startswith(f"{folder}/") if folder else not path.startswith("..")


def _node(entry: os.DirEntry[str]) -> Node:
    is_link = entry.is_symlink()
    real = os.path.realpath(entry.path) if is_link else entry.path
    with suppress(OSError):
        if entry.is_dir() or entry.is_file():
            return Node("folder" if entry.is_dir() else "file", real, is_link)
    return Node("broken", real, is_link)

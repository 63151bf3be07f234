"""The table of contents of a stranger's archive or repository. Nothing is unpacked, and links are followed by name."""

import posixpath
import re
import stat
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import limits
from ...errors import RefusedError
from ...store.files import is_unicode
from .tree import Node, Tree, is_under, joined

MOST_FILES = 50_000
MOST_BYTES = 256 * limits.MIB

_UNSAFE = re.compile(r"^/|^[A-Za-z]:|(^|/)\.{0,2}(/|$)|[\x00-\x1f\\]")
_LONGEST_PATH, _DEEPEST_PATH = 4096, 100
_LINK_HOPS = 8


class Member(NamedTuple):
    path: str
    size: int
    mode: int
    read: Callable[[], bytes]


class TooLargeError(RefusedError):
    """A whole source is refused, and not only one of its skills."""

    def __init__(self, shown: str) -> None:
        super().__init__(
            f"The skills in {shown} are past the limit of {MOST_FILES:,} files or {MOST_BYTES // limits.MIB} MiB "
            "for one source. Nothing was unpacked.",
            "Bring them in parts, with --skill.",
        )


class MemberTree(Tree):
    def __init__(self, members: Sequence[Member], name: str, shown: str) -> None:
        """Refuses a path that is unsafe, or there twice."""
        self.name, self.base, self.shown = name, Path(), shown
        self._members = {member.path: member for member in members}
        self._folders: dict[str, set[str]] = {"": set()}
        self._listed: dict[str, dict[str, Node]] = {}
        self._contents: dict[str, bytes] = {}
        self._bytes_read = 0
        for member in members:
            check_path(path := member.path, shown)
            while path:
                path, _, leaf = path.rpartition("/")
                self._folders.setdefault(path, set()).add(leaf)
        for path, count in Counter(member.path for member in members).items():
            if count > 1 or path in self._folders:
                raise RefusedError(
                    f"{shown} holds {path} twice, or as both a folder and a file or link. Nothing was unpacked."
                )

    def children(self, folder: str) -> dict[str, Node]:
        if folder not in self._folders:
            node = self.node(folder) if self.reaches(folder) else None
            if node is None or node.kind != "folder":
                return {}
            folder = node.real
        if folder not in self._listed:
            self._listed[folder] = {name: self.followed(joined(folder, name)) for name in sorted(self._folders[folder])}
        return self._listed[folder]

    def size(self, file: Node) -> int:
        return self._members[file.real].size

    def mode(self, file: Node) -> int:
        return stat.S_IFREG | (0o755 if self._members[file.real].mode & stat.S_IXUSR else 0o644)

    def read(self, file: Node) -> bytes:
        if file.real not in self._contents:
            self._bytes_read += self.size(file)
            if self._bytes_read > MOST_BYTES:
                raise TooLargeError(self.shown)
            self._contents[file.real] = self._members[file.real].read()
        return self._contents[file.real]

    def followed(self, start: str) -> Node:
        """The regular file that a path is or leads to, or the folder, unless that holds the link itself."""
        path = start
        for _ in range(_LINK_HOPS):
            if path in self._folders and (path == start or not is_under(start, path)):
                return Node("folder", path, path != start)
            member = self._members.get(path)
            if member and stat.S_ISREG(member.mode):
                return Node("file", path, path != start)
            if not (member and stat.S_ISLNK(member.mode) and member.size <= _LONGEST_PATH):
                break
            path = joined(posixpath.dirname(path), member.read().decode("utf-8", "replace"))
        return Node("broken", start, True)


def is_safe(path: str) -> bool:
    is_short = len(path) <= _LONGEST_PATH and path.count("/") <= _DEEPEST_PATH
    return is_short and not _UNSAFE.search(path) and is_unicode(path)


def check_path(path: str, shown: str) -> None:
    if not is_safe(path):
        raise RefusedError(
            f"{shown} holds the path {path[:200]!a}, which could lead outside it ('..', absolute, too long or not "
            "plain text). Nothing was unpacked.",
            "Do not trust this source.",
        )

"""Unpacking the skills of a stranger's archive or repository. No link is ever made, so none can be followed."""

import os
import posixpath
import re
import stat
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import InvalidError, RefusedError
from ..skills.names import name_problem
from ..store.files import SUPPORT_FOLDERS, entries, holds_skill, is_main, is_skipped, is_unicode
from .packages import Incoming, LeftOut, is_noise, left_out, read_folder, size_problem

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


def read_tree(folder: Path, name: str) -> Incoming:
    """The skills of something unpacked. One at its very top goes by its own name if that is legal, else `name`."""
    incoming = read_folder(folder, name)
    if incoming.packages and (first := incoming.packages[0]).place == folder:
        stated = first.name != folder.name and not name_problem(first.name)
        return read_folder(folder, first.name) if stated else incoming
    if not (incoming.packages or incoming.skipped):
        # Projects keep theirs in `.claude/skills` and the like, and some catalogues in `skills/.curated`.
        places = [Path(entry.path, "skills") for entry in _hidden_in(folder)]
        for place in places + [Path(entry) for entry in _hidden_in(folder / "skills")]:
            incoming.add(read_folder(place))
    return incoming


def unpack(members: Sequence[Member], folder: Path, shown: str, strict: bool) -> Incoming:
    """Writes the files that belong to skills, after checking all of them. It gives what it left out."""
    for member in members:
        check_path(member.path, shown)
    _refuse_overlaps([member.path for member in members], shown)
    tree, incoming = _Tree(members), Incoming()
    for member in members if strict else ():
        if tree.followed(member.path) is None:
            raise RefusedError(
                f"{shown} holds {member.path}, a link that leads to no file in it. Nothing was unpacked."
            )
    wanted: dict[str, Member] = {}
    size = 0
    for skill, paths in _by_skill(tree.paths).items():
        files, left = _files_of(tree, skill, paths)
        if problem := size_problem(len(files), its_size := sum(member.size for member in files.values())):
            incoming.skipped.append(LeftOut(skill or shown, problem))
            continue
        incoming.warnings += [left_out(skill or shown, left)] if left else []
        wanted |= files
        if len(wanted) > MOST_FILES or (size := size + its_size) > MOST_BYTES:
            raise InvalidError(
                f"The skills in {shown} are past the limit of {MOST_FILES:,} files or {MOST_BYTES // limits.MIB} MiB "
                "for one source. Nothing was unpacked.",
                "Bring them in parts.",
            )
    folder.mkdir(exist_ok=True)
    for path, member in wanted.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with open(folder / path, "xb") as file:
            file.write(member.read())
        (folder / path).chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
    return incoming


def is_safe(path: str) -> bool:
    if len(path) > _LONGEST_PATH or path.count("/") > _DEEPEST_PATH:
        return False
    # On Windows a colon anywhere names a drive or a hidden stream.
    return not _UNSAFE.search(path) and is_unicode(path) and Path("x", path).parts == ("x", *path.split("/"))


def check_path(path: str, shown: str) -> None:
    if not is_safe(path):
        raise RefusedError(
            f"{shown} holds the path {path[:200]!a}, which could lead outside it ('..', absolute, too long or not "
            "plain text). Nothing was unpacked.",
            "Do not trust this source.",
        )


def _refuse_overlaps(paths: list[str], shown: str) -> None:
    counts = Counter(paths)
    for path in paths:
        twice = path if counts[path] > 1 else next((above for above in _above(path) if above in counts), None)
        if twice:
            raise RefusedError(
                f"{shown} holds {twice} twice, or as both a folder and a file or link. Nothing was unpacked."
            )


def _above(path: str) -> Iterable[str]:
    """The folders that hold a path, the innermost first and "" last."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _hidden_in(folder: Path) -> list[os.DirEntry[str]]:
    hidden = [entry for entry in entries(str(folder)) if entry.name.startswith(".") and entry.name != ".archive"]
    return [entry for entry in hidden if not holds_skill(entry.path)]


def _by_skill(paths: Sequence[str]) -> dict[str, list[str]]:
    """For each skill's folder, the paths that lie in it and in no inner skill."""
    skills: dict[str, list[str]] = {}
    for folder in sorted(posixpath.dirname(path) for path in paths if is_main(posixpath.basename(path))):
        outer = next((above for above in _above(folder) if above in skills), None)
        below = folder[len(outer) :].lstrip("/") if outer is not None else ""
        if below.partition("/")[0] not in SUPPORT_FOLDERS and not is_skipped(f"{below}/SKILL.md"):
            skills[folder] = []
    for path in paths:
        if (owner := next((above for above in _above(path) if above in skills), None)) is not None:
            skills[owner].append(path)
    return skills


def _files_of(tree: "_Tree", skill: str, paths: list[str]) -> tuple[dict[str, Member], list[str]]:
    """A skill's files, with each link replaced by what it leads to, and the names of what is left out."""
    files: dict[str, Member] = {}
    left: list[str] = []
    for path in paths:
        # Past the limit the skill is skipped anyway, and links to folders could multiply without end.
        offered = tree.behind(path) if len(files) + len(left) <= MOST_FILES else {}
        for name, member in offered.items():
            inside = name[len(skill) :].lstrip("/")
            if member and not is_skipped(inside) and inside.count("/") <= limits.FOLDER_DEPTH:
                files[name] = member
            elif not any(map(is_noise, inside.split("/"))):
                left.append(inside)
    return files, left


class _Tree:
    """A table of contents, in which links are followed by name alone."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._members = {member.path: member for member in members}
        self.paths = sorted(self._members)

    def followed(self, start: str) -> str | None:
        """The regular file that a path is or leads to, or the folder, unless that holds the link itself."""
        path = start
        for _ in range(_LINK_HOPS):
            if (member := self._members.get(path)) is None:
                return path if self._below(path) and not start.startswith(path + "/") else None
            if not stat.S_ISLNK(member.mode):
                return path if stat.S_ISREG(member.mode) else None
            target = member.read().decode("utf-8", "replace") if member.size <= _LONGEST_PATH else "/"
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None

    def behind(self, path: str) -> dict[str, Member | None]:
        """The file that a path stands for, or a linked folder's files under its name. None for what cannot come."""
        if (target := self.followed(path)) is None:
            return {path: None}
        if target in self._members:
            return {path: self._members[target]}
        if len(below := self._below(target)) > limits.SKILL_FILES:
            return {path: None}
        inside = [self.paths[position] for position in below]
        return {path + each[len(target) :]: self._members.get(self.followed(each) or "") for each in inside}

    def _below(self, folder: str) -> range:
        # "0" is the character after "/".
        return range(bisect_left(self.paths, folder + "/"), bisect_left(self.paths, folder + "0"))

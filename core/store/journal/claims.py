"""Where a change may put a skill's folder, and the renames that take it there."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from ... import limits
from ...errors import ConflictError, InvalidError, RefusedError, StorageError
from ..files import holds_skill, inner_skills, skips_folder
from ..layout import ARCHIVE, HOME
from ..records import Skill

_NUMBERED = re.compile(r"~\d+$")


class ClaimedFolders:
    """The folders that one draft has claimed. Letter case is ignored, as some disks do."""

    def __init__(self, home: Path, put: Callable[[dict[Any, Any], object, object], None]) -> None:
        self._home, self._put = home, put
        self._claimed: dict[str, bool] = {}
        """Each claimed folder, with True if it is a skill's own and False if it only lies above one."""

    def claim_new(self, folder: str) -> str:
        parts = folder.split("/")
        if any(not part or skips_folder(part) for part in parts):
            raise InvalidError(f"A skill at {folder!r} would never be found: that is a hidden or vendor folder's name.")
        if len(parts) > limits.FOLDER_DEPTH:
            raise InvalidError(
                f"{folder} is past the limit of {limits.FOLDER_DEPTH} folders deep.", "Use fewer categories."
            )
        place = f"{HOME}/{folder}"
        if self._taken(place):
            what = "skill" if self._is_skill(place) else "category or folder"
            raise ConflictError(f"A {what} named {folder} already exists.", "Choose another name.")
        return self._claim(HOME, folder)

    def claim_return(self, folder: str) -> None:
        """Claims a folder for a skill that comes back. It may exist, for inner skills, but must hold no SKILL.md."""
        if self._is_skill(f"{HOME}/{folder}"):
            raise ConflictError(
                f"A live skill now has the id {folder}.",
                "Archive that one first; both are kept, and nothing was changed.",
            )
        self._claim(HOME, folder)

    def claim_archive(self, folder: str) -> str:
        """Claims a free folder that lies in no archived skill, adding `~2` to the part that clashes."""
        parts = folder.split("/")
        chosen: list[str] = []
        for depth, part in enumerate(parts, 1):
            for number in count(1):
                # One number is taken off when the id is read back, so a name that ends in one needs another.
                name = part if number == 1 and not _NUMBERED.search(part) else f"{part}~{number}"
                place = "/".join([ARCHIVE, *chosen, name])
                blocked = self._is_skill(place) or os.path.islink(self._home / place) or (self._home / place).is_file()
                if not (blocked or (depth == len(parts) and self._taken(place))):
                    chosen.append(name)
                    break
        return self._claim(ARCHIVE, "/".join(chosen))

    def moves(self, pairs: Sequence[tuple[Skill, Skill]]) -> list[tuple[str, str]]:
        """The renames for skills that move. Inner skills stay where they are."""
        found: list[tuple[str, str]] = []
        # The innermost first: an outer skill's rename may make the folder that an inner one's must not find.
        for old, new in sorted(pairs, key=lambda pair: -pair[1].place.count("/")):
            inner = list(inner_skills(old.directory))
            if inner and os.path.islink(old.directory):
                raise RefusedError(
                    f"{old.id} is a link to a folder that holds other skills.", "Remove the link by hand."
                )
            try:
                found += self._renames(old.place, new.place, inner)
            except OSError as error:
                raise StorageError(f"Cannot read {old.place}: {error.strerror}.", "Check its permissions.") from error
        return found

    def _renames(self, source: str, target: str, inner: list[str]) -> Iterator[tuple[str, str]]:
        holds_another = self._claimed.get(f"{target}/".casefold()) is False
        if not inner and not holds_another and not os.path.lexists(self._home / target):
            yield source, target
            return
        if not _is_folder(self._home / source) or (
            os.path.lexists(self._home / target) and not _is_folder(self._home / target)
        ):
            raise ConflictError(f"{target} is in the way of {source}.", "Move it aside, and try again.")
        for name, below in own_entries(self._home / source, inner):
            yield from self._renames(f"{source}/{name}", f"{target}/{name}", below)

    def _claim(self, root: str, folder: str) -> str:
        parts = [root, *folder.split("/")]
        for depth in range(2, len(parts)):
            above = "/".join(parts[:depth])
            if os.path.lexists(self._home / above) and not (self._home / above).is_dir():
                raise ConflictError(f"{above} is a file, so it cannot hold {folder}.", "Choose another category.")
            self._put(self._claimed, f"{above}/".casefold(), False)
        self._put(self._claimed, "/".join(parts).casefold(), True)
        return folder

    def _is_skill(self, place: str) -> bool:
        return self._claimed.get(place.casefold(), False) or holds_skill(str(self._home / place))

    def _taken(self, place: str) -> bool:
        if place.casefold() in self._claimed or f"{place}/".casefold() in self._claimed:
            return True
        return os.path.lexists(self._home / place)


def own_entries(folder: Path, inner: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each entry of a folder that is no inner skill, with the inner skills below it."""
    for name in sorted(os.listdir(folder)):
        if name not in inner:
            yield name, [path.removeprefix(name + "/") for path in inner if path.startswith(name + "/")]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()

"""The library as a commit holds it. docs/sync.md shows the layout.

The files are the truth, so that a person may edit them on the git host. A skill's record only adds its identity and
its standing. Nothing in a commit is trusted: what could not be a plain file of a skill is left out.
"""

import os
import re
import stat
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .. import limits
from ..errors import InvalidError
from ..exchange.git.runner import TreeEntry
from ..exchange.packages import size_problem
from ..exchange.reading.members import MOST_BYTES, is_safe
from ..skills.names import is_portable
from ..store.files import SUPPORT_FOLDERS, is_main, is_skipped
from ..store.layout import GUIDANCE, HOME, PROJECTS_FILE, memory_target, profile_holder
from ..store.records import Pin, State, digest_of
from .repository import Blob, SyncRepository

FORMAT = 1
_RECORDS = ".skillkeep/"
LIBRARY_FILE = f"{_RECORDS}library.json"
STANDING, USES, CONFLICTS, PURGED = (f"{_RECORDS}{name}/" for name in ("standing", "uses", "conflicts", "purged"))
_ARCHIVE = ".archive"
"""Hidden, so that `install` passes it over."""

_RECORD = re.compile(
    rf"{re.escape(STANDING)}(?P<place>{HOME}/.+|\.archive/.+~[0-9a-f]{{16}})\.(?P<id>[0-9a-f]{{16}})\.json"
)
_LONGEST_NAME = 240
_LARGEST_RECORD = 2 * limits.SKILL_BYTES

Time = Annotated[float, Field(ge=0, lt=2**35)]
_Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f\x85\u2028\u2029]{1,1000}$")]


class SyncRecord(BaseModel):
    """One of our own JSON files in a commit. Keys that a later release adds are passed over."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def dumped(self) -> bytes:
        return f"{self.model_dump_json(indent=1, exclude_defaults=True)}\n".encode()


class Standing(SyncRecord):
    origin: Literal["agent", "user", "installed", "bundled"] = "user"
    state: State = "active"
    pin: Pin = ""
    since: Time = 0
    imported_at: Time | None = None
    source: str | None = None
    disabled: tuple[_Line, ...] = ()
    former_ids: tuple[_Line, ...] = ()
    put_away: bool = False
    absorbed_into: str | None = None
    """The identity of the skill that it was merged into."""
    unused_since: Time | None = None
    """For a skill that the curator aged, the last use that it knew of. A later one takes the ageing back."""


class LibraryRecord(SyncRecord):
    format: int
    reviewer: str = ""
    """The machine whose turn the weekly review is."""
    reviewer_since: Time = 0
    reviewed_at: Time = 0


class Tombstone(SyncRecord):
    digests: tuple[str, ...] = ()
    """Of each SKILL.md that the purged skill had. They find its copies on a machine that knows no identities."""


R = TypeVar("R", bound=SyncRecord)


@dataclass(frozen=True, slots=True)
class Version:
    """One skill as one side has it."""

    id: str
    standing: Standing
    files: dict[str, Blob]

    @property
    def is_archived(self) -> bool:
        return self.standing.state == "archived"

    @property
    def main(self) -> str:
        return next(filter(is_main, self.files))

    def having(self, **standing: object) -> "Version":
        return replace(self, standing=self.standing.model_copy(update=standing))

    def removed(self) -> "Version":
        """What the removal of a skill means to the other machines."""
        return self if self.is_archived else self.having(state="archived", put_away=True, unused_since=None)

    def place(self, identity: str) -> str:
        return f"{_ARCHIVE}/{self.id}~{identity}" if self.is_archived else f"{HOME}/{self.id}"


def record_path(place: str, identity: str) -> str:
    """The name holds the place, so that a listing alone tells which skill each file belongs to."""
    return f"{STANDING}{place}.{identity}.json"


def is_storable(path: str) -> bool:
    """Whether a path leads nowhere else, and this system can hold it."""
    names = path.split("/")
    if not is_safe(path) or any(len(name.encode()) > _LONGEST_NAME for name in names):
        return False
    return path.splitlines() == [path] and (os.name != "nt" or all(map(is_portable, names)))


def is_home_file(path: str) -> bool:
    """Whether a path is memory, guidance or the list of projects. A token's profile stays with its token."""
    if profile_holder(path):
        return False
    folder, _, name = path.partition("/")
    is_guidance = folder == GUIDANCE and name.endswith(".md") and "/" not in name and not name.startswith(".")
    return (is_guidance or path == PROJECTS_FILE or memory_target(path) is not None) and is_storable(path)


class CommitTree:
    """One commit. With none, it is an empty library."""

    def __init__(self, repository: SyncRepository, commit: str = "") -> None:
        self.repository, self.commit = repository, commit
        self.paths = repository.listing(commit) if commit else {}
        self._sorted = sorted(self.paths)
        self.purged = self.named_in(PURGED)
        self.places: dict[str, str] = {}
        """Maps each identity to its folder, which somebody may have removed."""
        self.owners: dict[str, str] = {}
        """The reverse of `places`."""
        for found in filter(None, map(_RECORD.fullmatch, self.under(STANDING))):
            place, identity = found.groups()
            if identity not in self.places and place not in self.owners:
                self.places[identity], self.owners[place] = place, identity
        files = (path.rpartition("/") for path in self.under(f"{HOME}/") + self.under(f"{_ARCHIVE}/"))
        folders = [folder for folder, _, name in files if is_main(name)]
        for folder in sorted((folder for folder in folders if folder not in self.owners), key=len):
            self._adopt(folder)
        self.skills = {self.owners[folder] for folder in folders if folder in self.owners}
        """The identities of the skills that are there, live or archived."""

    def under(self, prefix: str) -> list[str]:
        # "0" is the character after "/".
        return self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, f"{prefix[:-1]}0")]

    def named_in(self, folder: str) -> set[str]:
        """The names of the records in a folder, without `.json`."""
        return {path.removeprefix(folder).removesuffix(".json") for path in self.under(folder)}

    def is_live(self, identity: str) -> bool:
        return identity in self.skills and not self.places[identity].startswith(_ARCHIVE)

    def id_of(self, identity: str) -> str:
        root, _, folder = self.places[identity].partition("/")
        return folder.rpartition("~")[0] if root == _ARCHIVE else folder

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {listed.hash: listed.size for listed in self.paths.values()}

    def home_files(self) -> list[str]:
        found = [PROJECTS_FILE, *self.under("memories/"), *self.under(f"{GUIDANCE}/")]
        return [path for path in found if path in self.paths and is_home_file(path)]

    def require_within_limits(self) -> None:
        """Checks what every sync may have to read. A skill is checked by itself, and stops no other."""
        texts = self.home_files()
        size = sum(self.paths[path].size for path in (*texts, *self.under(_RECORDS)) if self._is_readable(path))
        if len(texts) > limits.SYNCED_TEXTS or size > MOST_BYTES:
            raise InvalidError(
                f"{self.repository.shown} is past the limit of {limits.SYNCED_TEXTS:,} files of memory and guidance, "
                f"or of {MOST_BYTES // limits.MIB} MiB with those in {_RECORDS}. Nothing was changed.",
                "Trim it there.",
            )

    def _is_readable(self, path: str) -> bool:
        return self.paths[path].size <= _limit_of(path)

    def read(self, path: str) -> bytes | None:
        if (listed := self.paths.get(path)) is None:
            return None
        limit = _limit_of(path)
        if not stat.S_ISREG(listed.mode):
            raise InvalidError(f"In the remote, {path} is a link or a submodule.", "Remove it there.")
        if not self._is_readable(path):
            raise InvalidError(
                f"In the remote, {path} is past the limit of {limit // limits.MIB} MiB.", "Trim it there."
            )
        return self.repository.read(Blob.of(listed))

    def record(self, path: str, kind: type[R]) -> R | None:
        try:
            return None if (data := self.read(path)) is None else kind.model_validate_json(data)
        except ValidationError as error:
            raise InvalidError(f"In the remote, {path} is damaged.", "Mend or remove it there.") from error

    def version(self, identity: str) -> Version | None:
        """The skill with that identity. One that could not be taken in as it is raises."""
        if identity not in self.skills:
            return None
        place, id = self.places[identity], self.id_of(identity)
        if not is_storable(id) or is_skipped(f"{id}/SKILL.md") or id.count("/") >= limits.FOLDER_DEPTH:
            raise InvalidError("In the remote, its folder has a name that no skill may have.", "Rename it there.")
        files = {file: listed for file, listed in self.owned(identity) if _is_plain(file, listed)}
        if not (mains := [file for file in files if is_main(file)]):
            raise InvalidError("In the remote, its SKILL.md is a link.", "Make it a file there.")
        if files[mains[0]].size > limits.SKILL_MD_BYTES:
            raise InvalidError("In the remote, its SKILL.md is past the limit of 1 MiB.", "Split it there.")
        if problem := size_problem(len(files), sum(listed.size for listed in files.values())):
            raise InvalidError(problem)
        standing = self.record(record_path(place, identity), Standing) or Standing()
        version = Version(id, standing, {file: Blob.of(listed) for file, listed in files.items()})
        # Where the record and the folder disagree, the folder is right.
        if not self.is_live(identity):
            return version.having(state="archived")
        return version.having(state="active") if version.is_archived else version

    def unfit_files(self, identity: str) -> list[str]:
        """The paths in a skill's folder that `version` leaves out."""
        return [file for file, listed in self.owned(identity) if not _is_plain(file, listed)]

    def owned(self, identity: str) -> Iterator[tuple[str, TreeEntry]]:
        """Every path in a skill's folder that is no inner skill's."""
        place = self.places[identity]
        for path in self.under(f"{place}/"):
            if self._place_of(path) == place:
                yield path[len(place) + 1 :], self.paths[path]

    def skills_unlike(self, other: "CommitTree") -> set[str]:
        """The identities of the skills of which any file or record differs between two commits."""
        found: set[str | None] = set()
        for path, _ in self.paths.items() ^ other.paths.items():
            record = _RECORD.fullmatch(path)
            found |= {record["id"]} if record else {tree.owners.get(tree._place_of(path)) for tree in (self, other)}
        return {identity for identity in found if identity}

    def _place_of(self, path: str) -> str:
        """The folder of the innermost skill above a path, or nothing."""
        while (path := path.rpartition("/")[0]) and path not in self.owners:
            pass
        return path

    def _adopt(self, place: str) -> None:
        """Gives a skill that a person added on the git host an identity on which every machine agrees."""
        outer = self._place_of(place)
        if not place.startswith(f"{HOME}/") or place in self.owners:
            return
        below = place[len(outer) + 1 :]
        if outer and (below.partition("/")[0] in SUPPORT_FOLDERS or is_skipped(f"{below}/SKILL.md")):
            return
        identity = digest_of(place.encode(errors="surrogateescape"))[:16]
        while identity in self.places or identity in self.purged:
            identity = digest_of(identity.encode())[:16]
        self.places[identity], self.owners[place] = place, identity


def _limit_of(path: str) -> int:
    return _LARGEST_RECORD if path.startswith(_RECORDS) else limits.SYNCED_TEXT_BYTES


def _is_plain(file: str, listed: TreeEntry) -> bool:
    is_fit = is_storable(file) and not is_skipped(file) and file.count("/") <= limits.FOLDER_DEPTH
    return is_fit and stat.S_ISREG(listed.mode)

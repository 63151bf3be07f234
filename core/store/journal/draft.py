"""A change being built in memory. It reads the disk and never writes to it."""

import os
import stat
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import ConflictError, InvalidError, RefusedError, StorageError
from ...skills.names import leaf_of
from ..catalogue import Catalogue
from ..files import LINK_MODE, SUPPORT_FOLDERS, holds_skill, is_main, is_skipped, read_entry, real_file, served_files
from ..layout import ARCHIVE, HOME, PROJECTS_FILE, TEXT_FOLDERS
from ..records import (
    FOLDER_LINK,
    NO_SKILL,
    STANDING,
    Edit,
    Entry,
    Folders,
    Skill,
    Transition,
    digest_of,
    skill_id,
    standing_changes,
)
from .claims import ClaimedFolders
from .diffs import Side, file_diff, standing_diff

_UMASK = os.umask(0o022)
os.umask(_UMASK)
_ABSENT = object()


class FileChange(NamedTuple):
    skill: Skill | None
    file: str
    path: str
    old: bytes | None
    new: bytes | None


class _Planned(NamedTuple):
    name: str
    """The path that was asked for. It differs from the file's key when a link leads elsewhere."""
    old: Side
    new: Side


class _Uses(NamedTuple):
    carried: int = 0
    last_used_at: float | None = None
    used: bool = False


class Draft:
    """The edits of one change. Where a method takes a skill, None means a path in the home, such as a memory file."""

    def __init__(self, home: Path, catalogue: Catalogue, now: float) -> None:
        self.home, self.catalogue, self.now = home, catalogue, now
        self.epoch = catalogue.epoch
        self.before: dict[int, Skill] = {}
        """The skills concerned, as they were found. A new one is absent."""
        self.after: dict[int, Skill] = {}
        """The skills concerned, as the change leaves them. A new one has a negative key."""
        self.has_new_skills = False
        self.projects: set[str] = set()
        """The names of the projects that the change may write to."""
        self.tags: dict[str, None] = {}
        self.shape: Folders = {}
        """How the change must leave folders, where that is known."""
        self._files: dict[int, dict[str, _Planned]] = {}
        self._uses: dict[int, _Uses] = {}
        self._places = ClaimedFolders(home, self._set)
        self._journal: list[tuple[dict[Any, Any], object, object]] = []
        self._touched: set[int] = set()

    def current(self, skill: Skill) -> Skill:
        """A skill as the draft has left it so far."""
        return self.after.get(skill.key, skill)

    def read(self, skill: Skill | None, file: str) -> bytes | None:
        """Returns a file's bytes, or None when there is no such file. A file that cannot be read is an error."""
        side = self.side(skill, self.locate(skill, file))
        return side[1] if side else None

    def write(self, skill: Skill | None, file: str, data: bytes, mode: int | None = None) -> None:
        """Writes through a link and keeps a file's mode. The mode of a link makes one, with `data` as its target."""
        linking = mode is not None and stat.S_ISLNK(mode)
        key = file if linking else self.locate(skill, file)
        if linking:
            mode = LINK_MODE
        elif mode is not None:
            mode = stat.S_IFREG | (mode & 0o777) | stat.S_IRUSR
        elif (old := self.side(skill, key)) and not old[0].is_link:
            mode = old[0].mode
        else:
            mode = stat.S_IFREG | ((0o777 if data.startswith(b"#!") else 0o666) & ~_UMASK)
        self._check_path(skill, key)
        self.put(skill, key, (Entry(digest_of(data), mode), data), file)

    def remove(self, skill: Skill | None, file: str) -> None:
        """Removes a file, or a link but not its target."""
        folder, _, name = file.rpartition("/")
        if skill and folder:
            file = f"{self.locate(skill, folder)}/{name}"
        self._check_path(skill, file)
        self.put(skill, file, None)

    def locate(self, skill: Skill | None, file: str) -> str:
        """The file that a path leads to, once links are followed."""
        if skill is None:
            return os.path.realpath(self.home / file) if os.path.islink(self.home / file) else file
        found = self._found(skill)
        planned = self._files.get(skill.key, {}).get(file)
        return real_file(found, file) if found and not planned else file

    def side(self, skill: Skill | None, key: str) -> Side:
        """What a path holds, without following a link."""
        planned = self._files.get(skill.key if skill else NO_SKILL, {}).get(key)
        return planned.new if planned else self._on_disk(skill, key)

    def put(self, skill: Skill | None, key: str, new: Side, name: str = "") -> None:
        """Sets exactly what a path holds, without following a link or keeping a mode."""
        owner = self._concern(skill).key if skill else NO_SKILL
        self._touched.add(owner)
        files = self._files.setdefault(owner, {})
        old = files[key].old if key in files else self._on_disk(skill, key)
        self._set(files, key, _Planned(name if os.path.isabs(key) and name else key, old, new))

    def files(self, skill: Skill) -> list[str]:
        """Lists a skill's files as they will be served, SKILL.md first."""
        found = self._found(skill)
        files = set(served_files(found)) if found and os.path.isdir(found.directory) else set[str]()
        for planned in self._files.get(skill.key, {}).values():
            (files.add if planned.new else files.discard)(planned.name)
        return sorted(files - {FOLDER_LINK}, key=lambda file: (not is_main(file), file))

    def add_skill(self, folder: str, *, archived: bool = False, into_free: bool = True, **standing: Any) -> Skill:
        """Claims a folder, which must not exist unless `into_free` is false. Write its SKILL.md next."""
        root = self.catalogue.roots[ARCHIVE if archived else HOME]
        if archived or into_free:
            folder = self._places.claim_archive(folder) if archived else self._places.claim_new(folder)
        else:
            self._places.claim_return(folder)
        id = skill_id(root, folder)
        skill = Skill(root.path, -len(self.after) - 1, root.name, folder, id, "SKILL.md", leaf_of(id))
        standing = {"since": self.now, **standing, **({"state": "archived"} if archived else {})}
        self._set(self.after, skill.key, skill)
        self.has_new_skills = True
        return self.update(skill, **standing)

    def update(self, skill: Skill, **standing: Any) -> Skill:
        """Sets fields of `STANDING`. To move a skill, use `move`."""
        assert standing.keys() <= set(STANDING)
        skill = replace(self._concern(skill), **standing)
        self._set(self.after, skill.key, skill)
        self._touched.add(skill.key)
        return skill

    def move(self, skill: Skill, root: str, folder: str, *, into_free: bool = False) -> Skill:
        """Moves a skill to another folder, or into or out of the archive. In the archive it gets a free folder.

        Without `into_free` the folder may exist, as when a skill returns to the skills that were inside it.
        """
        skill = self._concern(skill)
        found = self._found(skill)
        if found and (root, folder) == (found.root, found.live_folder):
            folder = found.folder
        elif root == ARCHIVE:
            folder = self._places.claim_archive(folder)
        elif into_free:
            self._places.claim_new(folder)
        else:
            self._places.claim_return(folder)
        place = self.catalogue.roots[root]
        moved = replace(skill, base=place.path, root=root, folder=folder, id=skill_id(place, folder))
        self._set(self.after, skill.key, moved)
        return self.update(moved)

    def add_uses(self, skill: Skill, uses: int, last_used_at: float | None = None) -> None:
        old = self._uses.get(self._concern(skill).key, _Uses())
        last = max(filter(None, (old.last_used_at, last_used_at)), default=None)
        self._set(self._uses, skill.key, _Uses(old.carried + uses, last, old.used))

    def carried_uses(self, skill: Skill) -> int:
        return self._uses.get(skill.key, _Uses()).carried

    def count_as_use(self, skill: Skill) -> None:
        self._set(self._uses, self._concern(skill).key, self._uses.get(skill.key, _Uses())._replace(used=True))

    def tag(self, text: str) -> None:
        """Adds a label that is committed with the change."""
        self._set(self.tags, text, None)

    @contextmanager
    def attempt(self, keep: bool = True) -> Generator[None]:
        """Takes back the block's edits if it raises. Without `keep`, they are taken back in any case."""
        mark, touched, kept = len(self._journal), set(self._touched), False
        try:
            yield
            kept = keep
        finally:
            if not kept:
                self._touched = touched
                while len(self._journal) > mark:
                    table, key, old = self._journal.pop()
                    if old is _ABSENT:
                        del table[key]
                    else:
                        table[key] = old

    def take_touched(self) -> list[int]:
        """The keys of the skills changed since the last call. `NO_SKILL` stands for memory and guidance."""
        touched, self._touched = sorted(self._touched), set()
        return touched

    def edits(self, key: int | None = None) -> list[Edit]:
        """Returns the edits of one skill, or of all."""
        return [edit for edit, _ in self._edits(key)]

    def changes(self, key: int | None = None) -> list[FileChange]:
        return [
            FileChange(self.after.get(edit.skill), planned.name, edit.path, _data(planned.old), _data(planned.new))
            for edit, planned in self._edits(key)
        ]

    def contents(self) -> dict[str, bytes]:
        """Every version that the edits refer to, by hash."""
        return {side[0].hash: side[1] for _, planned in self._edits() for side in (planned.old, planned.new) if side}

    def transitions(self) -> list[Transition]:
        found: list[Transition] = []
        for key, skill in self.after.items():
            old = self.before.get(key, skill)
            fields = standing_changes(old, skill)
            uses, edited = self._uses.get(key, _Uses()), bool(self._edits(key))
            if edited or fields or uses.carried or uses.last_used_at:
                found.append(Transition(key, skill.id, skill.place, fields, *uses[:2], uses.used and edited))
        return found

    def moves(self) -> list[tuple[str, str]]:
        pairs = [(old, self.after[key]) for key, old in self.before.items()]
        return self._places.moves([(old, new) for old, new in pairs if old.place != new.place])

    def diff(self) -> str:
        lines = [standing_diff(transition) for transition in self.transitions()]
        return "".join(lines + [file_diff(edit.path, planned.old, planned.new) for edit, planned in self._edits()])

    def _edits(self, key: int | None = None) -> list[tuple[Edit, _Planned]]:
        found: list[tuple[Edit, _Planned]] = []
        for owner in self._files if key is None else [key]:
            for file, planned in self._files.get(owner, {}).items():
                old, new = (side[0] if side else None for side in (planned.old, planned.new))
                if old != new:
                    path = self.after[owner].path_of(planned.name) if owner else planned.name
                    found.append((Edit(owner, file, path, old, new), planned))
        return found

    def _set(self, table: dict[Any, Any], key: object, value: object) -> None:
        self._journal.append((table, key, table.get(key, _ABSENT)))
        table[key] = value

    def _concern(self, skill: Skill) -> Skill:
        if skill.key not in self.after:
            skill = self.catalogue.rows.get(skill.key, skill)
            holder = self.catalogue.folders.get(skill.root, {}).get(skill.folder)
            if holder and holder.key != skill.key:
                raise ConflictError(f"Another skill now lies at {skill.place}.", "Move or archive that one first.")
            self._set(self.before, skill.key, skill)
            self._set(self.after, skill.key, skill)
        return self.after[skill.key]

    def _found(self, skill: Skill) -> Skill | None:
        """Returns the skill as it lies on the disk until the change is applied."""
        return None if skill.key < 0 else self.before.get(skill.key) or self.catalogue.rows.get(skill.key, skill)

    def _on_disk(self, skill: Skill | None, key: str) -> Side:
        found = skill and self._found(skill)
        if skill and not found:
            return None
        path = found.path_of(key) if found else key
        location = found.directory if found and key == FOLDER_LINK else (found.path if found else self.home) / key
        try:
            return read_entry(str(location), path)
        except OSError as error:
            raise StorageError(
                f"Cannot read {path}: {error.strerror}. Nothing was changed.", "Check its name and permissions."
            ) from error

    def _check_path(self, skill: Skill | None, key: str) -> None:
        """Refuses a path that would not be a plain file of this very skill."""
        if os.path.isabs(key):
            return
        *folders, name = parts = key.split("/")
        if {"", ".", ".."} & {*parts} or (skill is None and parts[0] not in TEXT_FOLDERS and key != PROJECTS_FILE):
            raise RefusedError(f"{key} is not a path inside a skill, memories/ or guidance/.")
        if skill is None:
            return
        if is_skipped(key):
            raise InvalidError(f"{key} would never be served: hidden folders, vendor folders and .env files are not.")
        supporting = bool(folders) and folders[0] in SUPPORT_FOLDERS
        if folders and is_main(name) and not supporting:
            raise RefusedError(f"{key} would be a skill inside {skill.id}.", "Create or edit it as a skill of its own.")
        found, planned = self._found(skill), self._files.get(skill.key, {})
        for depth in range(1, len(parts)):
            folder = "/".join(parts[:depth])
            on_disk = found and os.path.lexists(path := found.path / folder) and not path.is_dir()
            if on_disk or (folder in planned and planned[folder].new):
                raise InvalidError(
                    f"{folder} is a file of {skill.id}, so it cannot hold {name}.", "Choose another path."
                )
            if found and not supporting and holds_skill(f"{found.directory}/{folder}"):
                raise RefusedError(f"{key} belongs to the skill {skill.id}/{folder}.", "Name that skill instead.")
        inside = any(file.startswith(key + "/") and entry.new for file, entry in planned.items())
        if inside or (found and (found.path / key).is_dir() and not (found.path / key).is_symlink()):
            raise InvalidError(f"{key} is a folder of {skill.id}.", "Name a file.")


def _data(side: Side) -> bytes | None:
    return side[1] if side else None

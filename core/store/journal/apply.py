"""Putting a committed change on the disk. The only code that writes live files, and safe to run again."""

import errno
import filecmp
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from ...errors import ConflictError, InvalidError
from ..files import TEMPORARY, is_main, read_entry
from ..records import Change, Edit, Entry, Folders, same_content

_RETRIES = (0.01, 0.05, 0.1, 0.25, 0.5, 1) if os.name == "nt" else ()


class Applier:
    def __init__(self, home: Path, change: Change, contents: Mapping[str, bytes]) -> None:
        self._home, self._change, self._contents = home, change, contents
        self._prefix = f"{TEMPORARY}{change.id}-"
        self._numbers = count()
        self._reversals: list[Callable[[], object]] = []
        self._dirty: set[Path] = set()

    def apply(self, recovering: bool) -> list[Edit]:
        """Writes the change. A hand edit in its way is an error, but in a recovery those edits are returned."""
        if recovering:
            self._clear_leftovers()
        for source, target in self._change.moves:
            self._move(self._home / source, self._home / target, recovering)
        due: list[Edit] = []
        conflicts: list[Edit] = []
        for edit in sorted(self._change.edits, key=_order):
            found = self._found(edit)
            if not (same_content(found, edit.old) or same_content(found, edit.new)):
                conflicts.append(edit)
            elif found != edit.new:
                due.append(edit)
        if conflicts and not recovering:
            raise _changed(conflicts[0].path)
        # All is written before anything is renamed, so that a full disk stops the change before it shows.
        staged = self._stage([edit for edit in due if edit.new])
        for target, (temporary, edit) in staged.items():
            if edit and not same_content(self._found(edit), edit.old):
                if not recovering:
                    raise _changed(edit.path)
                conflicts.append(edit)
                _delete(temporary)
                continue
            _rename(temporary, target)
            self._reversals.append(partial(self._put_back, target, edit.old if edit else None))
            self._dirty.add(target.parent)
        for edit in due:
            if not edit.new:
                _retried(partial(os.unlink, path := self._home / edit.location))
                self._reversals.append(partial(self._put_back, path, edit.old))
                self._dirty.add(path.parent)
        self._tidy()
        return conflicts

    def reverse(self) -> None:
        """Takes back what `apply` did before it failed."""
        while self._reversals:
            self._reversals.pop()()

    def _found(self, edit: Edit) -> Entry | None:
        try:
            found = read_entry(str(self._home / edit.location), edit.path)
        except InvalidError:
            return Entry("something else", 0)
        return found[0] if found else None

    def _temporary(self, folder: Path) -> Path:
        path = folder / f"{self._prefix}{next(self._numbers)}"
        self._reversals.append(partial(_delete, path))
        return path

    def _stage(self, edits: list[Edit]) -> dict[Path, tuple[Path, Edit | None]]:
        """Writes a temporary for each target path, and maps them. A missing folder is built whole, with no edit."""
        staged: dict[Path, tuple[Path, Edit | None]] = {}
        made: set[Path] = set()
        for edit in edits:
            assert edit.new
            path = self._home / edit.location
            missing = [folder for folder in path.parents if not os.path.lexists(folder)]
            top = missing[-1] if missing else path
            if top not in staged:
                staged[top] = (self._temporary(top.parent), None if missing else edit)
            inside = staged[top][0]
            for folder in reversed(missing):
                if (built := inside / folder.relative_to(top)) not in made:
                    built.mkdir()
                    made.add(built)
            _write(inside / path.relative_to(top), edit.new, self._contents[edit.new.hash])
        _sync(made)
        return staged

    def _put_back(self, path: Path, old: Entry | None) -> None:
        if old is None:
            _delete(path)
        else:
            _write(temporary := path.parent / f"{self._prefix}{next(self._numbers)}", old, self._contents[old.hash])
            _rename(temporary, path)

    def _move(self, source: Path, target: Path, recovering: bool) -> None:
        here, there = os.path.lexists(source), os.path.lexists(target)
        if here and not there:
            for folder in reversed([folder for folder in target.parents if not os.path.lexists(folder)]):
                folder.mkdir()
                self._reversals.append(folder.rmdir)
                self._dirty.add(folder.parent)
            self._carry(source, target)
            self._reversals.append(partial(self._carry, target, source))
            self._dirty |= {source.parent, target.parent}
        elif not recovering:
            raise _changed(source.relative_to(self._home).as_posix())
        elif here and _is_copy(source, target):
            self._discard(source)

    def _carry(self, source: Path, target: Path) -> None:
        try:
            _rename(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            copy = self._temporary(target.parent)
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, copy, symlinks=True, copy_function=_copy)
            else:
                _copy(source, copy)
            _rename(copy, target)
            try:
                _sync([target.parent])
                self._discard(source)
            except OSError:
                _delete(target)
                raise

    def _discard(self, path: Path) -> None:
        _rename(path, hidden := self._temporary(path.parent))
        with suppress(OSError):
            _delete(hidden)

    def _tidy(self) -> None:
        """Removes the folders that the change emptied, and gives those it made their modes."""
        change = self._change
        left = [source for source, _ in change.moves] + [edit.location for edit in change.edits if not edit.new]
        for folder in sorted(set(folders_above(left)), key=len, reverse=True):
            with suppress(OSError):
                os.rmdir(self._home / folder)
                self._dirty.add((self._home / folder).parent)
        for folder, (mode, empty) in sorted(change.shape.items()):
            with suppress(OSError):
                if empty:
                    (self._home / folder).mkdir(parents=True, exist_ok=True)
                if folder not in change.folders or (empty and not change.folders[folder][1]):
                    os.chmod(self._home / folder, mode)
        _sync(self._dirty)

    def _clear_leftovers(self) -> None:
        paths = [edit.location for edit in self._change.edits] + [path for move in self._change.moves for path in move]
        for folder in {folder for path in paths for folder in (self._home / path).parents}:
            if folder not in self._home.parents:
                with suppress(OSError):
                    for name in os.listdir(folder):
                        if name.startswith(self._prefix):
                            _delete(folder / name)


def folders_above(paths: Iterable[str]) -> Iterator[str]:
    """The folders that hold these paths, below the home's own folders."""
    for path in paths:
        parts = [] if os.path.isabs(path) else path.split("/")
        yield from ("/".join(parts[:depth]) for depth in range(2, len(parts)))


def survey(home: Path, paths: Iterable[str]) -> Folders:
    """Records the folders above these paths as they are now, so that an undo can restore them."""
    found: Folders = {}
    for folder in set(folders_above(paths)):
        with suppress(OSError):
            if stat.S_ISDIR(mode := os.lstat(home / folder).st_mode):
                with os.scandir(home / folder) as listing:
                    found[folder] = (stat.S_IMODE(mode), next(listing, None) is None)
    return found


def erase(home: Path, paths: Iterable[str]) -> None:
    """Deletes the paths for good. Of a link, only the link is deleted."""
    paths = list(paths)
    for path in paths:
        _delete(home / path)
    for folder in sorted(set(folders_above(paths)), key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(home / folder)


def _order(edit: Edit) -> int:
    """Sorts edits so that support files are written first, SKILL.md next, and removals last."""
    return 2 if not edit.new else is_main(os.path.basename(edit.file))


def _changed(path: str) -> ConflictError:
    return ConflictError(f"{path} was edited just now by someone else. Nothing was changed.", "Read it and try again.")


def _write(path: Path, entry: Entry, data: bytes) -> None:
    if entry.is_link:
        os.symlink(os.fsdecode(data), path)
        return
    with open(path, "xb", opener=partial(os.open, mode=stat.S_IMODE(entry.mode) | stat.S_IWUSR)) as file:
        file.write(data)
        file.flush()
        # Some disks have no modes.
        with suppress(OSError):
            os.chmod(path, stat.S_IMODE(entry.mode))
        os.fsync(file.fileno())


def _copy(source: str | Path, target: str | Path) -> None:
    shutil.copy2(source, target, follow_symlinks=False)
    if not os.path.islink(target):
        _sync([Path(target)])


def _is_copy(a: Path, b: Path) -> bool:
    if a.is_symlink() or b.is_symlink():
        return a.is_symlink() and b.is_symlink() and os.readlink(a) == os.readlink(b)
    if a.is_dir() and b.is_dir():
        names = sorted(os.listdir(a))
        return names == sorted(os.listdir(b)) and all(_is_copy(a / name, b / name) for name in names)
    return a.is_file() and b.is_file() and filecmp.cmp(a, b, shallow=False)


def _retried(step: Callable[[], None]) -> None:
    """Tries a step several times, because Windows refuses to replace a file while any reader has it open."""
    for pause in _RETRIES:
        with suppress(PermissionError):
            return step()
        time.sleep(pause)
    return step()


def _rename(source: Path, target: Path) -> None:
    _retried(partial(os.replace, source, target))


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _sync(paths: Iterable[Path]) -> None:
    """Syncs the paths to the disk where it can. Windows, and some network disks, cannot sync a folder."""
    for path in paths:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

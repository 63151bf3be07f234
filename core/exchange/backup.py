"""A home in one file: a gzipped tar of a manifest, the database and the home's folders."""

import gzip
import io
import json
import os
import shutil
import stat
import tarfile
import uuid
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from anyio.to_thread import run_sync

from ..errors import Action, InvalidError, NotFoundError, RefusedError, SkillkeepError
from ..library.library import Library
from ..store.db.snapshot import BEFORE_RESTORE, check_database, copy_database, finish_restore, restoring_folder, swap_in
from ..store.files import TEMPORARY, is_within, skips_folder
from ..store.layout import CONTENT, DATABASE, HOME
from ..store.lock import HomeLock, locks_folder
from ..text.phrases import counted
from ..version import VERSION
from .output import publish, scratch_in, unused_name

_MANIFEST = "skillkeep-backup.json"
_FORMAT = 1
_HOME_ID = "backup_home_id"
_HUGE_DOT_FOLDERS = (".git", ".venv", ".tox", ".nox")


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    time: str
    skills: int
    home_id: str | None
    """The same for every backup of one home, and of the homes restored from them."""
    warnings: tuple[str, ...] = ()
    set_aside: Path | None = None
    """Where a restore put what the home held before."""


async def make_backup(library: Library, target: Path, overwrite: bool) -> Backup:
    """Writes a backup. Writers wait while the home is copied, but not while the copy is compressed."""
    _check_target(library.home, target)
    _check_disks(library.home)
    await library.fresh(force=True)
    if os.path.exists(target) and os.path.getsize(target):
        _check_skills_are_there(library, target)
        if not overwrite:
            await _check_replaceable(library, target)
    with scratch_in(target.parent, f"write the backup {target}") as scratch:
        async with library.store.locked():
            skills = _count_skills(library)
            time = f"{library.clock():%Y-%m-%dT%H:%M:%SZ}"
            if (home_id := await library.store.db.get(_HOME_ID)) is None:
                await library.store.db.set(_HOME_ID, home_id := uuid.uuid4().hex)
            manifest = {"format": _FORMAT, "version": VERSION, "time": time, "skills": skills, "home_id": home_id}
            warnings = await run_sync(_pack, library.home, scratch, manifest)
        await run_sync(_compress, scratch / "home.tar", target)
    return Backup(target, time, skills, home_id, tuple(warnings))


def is_occupied(home: Path) -> bool:
    """Whether a restore would replace anything. Half of a restore that was killed does not count."""
    if restoring_folder(home).exists() and not os.path.lexists(home / DATABASE):
        return False
    paths = [home / name for name in (DATABASE, *CONTENT)]
    return any(os.path.lexists(path) and not _is_empty_folder(path) for path in paths)


def describe_backup(source: Path) -> Backup:
    with _opened(source) as (_, backup):
        return backup


async def restore_backup(home: Path, source: Path, now: datetime, overwrite: bool) -> Backup:
    """Checks a whole backup, then swaps it in. It takes no library, so that a broken home can be restored too."""
    backup = describe_backup(source)
    lock, aside = HomeLock(home), None
    if restoring_folder(home).exists():
        async with lock.hold():
            is_repeated = _is_being_restored(home, backup)
            aside = finish_restore(home) if is_repeated else None
    if aside is None:
        # If this fails, so does the making of the scratch folder, which explains it.
        with suppress(OSError):
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with scratch_in(locks_folder(home), f"restore into {home}") as staged:
            await run_sync(_unpack, source, staged)
            check_database(staged / DATABASE, str(source))
            (staged / _MANIFEST).write_text(_signature(backup), encoding="utf-8")
            async with lock.hold():
                finish_restore(home)
                _make_room(home, overwrite)
                swap_in(home, staged, aside := unused_name(home / f"{BEFORE_RESTORE}{now:%Y%m%dT%H%M%SZ}"))
    warnings = [
        f"{folder}/.git is no part of a backup. To keep your git history, move {aside / folder / '.git'} back."
        for folder in CONTENT
        if os.path.lexists(aside / folder / ".git")
    ]
    warnings += [
        f"{name} was a link, and is now restored in the home itself. What the link led to is untouched."
        for name in CONTENT
        if os.path.islink(aside / name)
    ]
    return replace(backup, warnings=tuple(warnings), set_aside=aside if aside.exists() else None)


def _signature(backup: Backup) -> str:
    return f"{backup.home_id} {backup.time} {os.path.getsize(backup.path)}"


def _is_being_restored(home: Path, backup: Backup) -> bool:
    """Whether a restore that was killed was of this very backup, so that finishing it is all that is left."""
    try:
        return (restoring_folder(home) / _MANIFEST).read_text(encoding="utf-8") == _signature(backup)
    except OSError:
        return False


def _make_room(home: Path, overwrite: bool) -> None:
    if not is_occupied(home):
        for name in CONTENT:
            with suppress(FileNotFoundError):
                (home / name).rmdir()
    elif not overwrite:
        raise RefusedError(f"{home} is already a home.", "Add --yes to replace it, or choose another with --home.")


def _count_skills(library: Library) -> int:
    return sum(skill.in_home for skill in library.catalogue.served.values())


def _check_disks(home: Path) -> None:
    """Refuses a backup that would lack a part of the home, because the disk that holds it is away."""
    for path in (home / name for name in CONTENT):
        if os.path.islink(path) and not os.path.exists(path):
            raise RefusedError(
                f"{path} is a link to {os.readlink(path)}, which is not there. No backup was written.",
                "Connect its disk, or mend or remove the link.",
            )


def _is_empty_folder(path: Path) -> bool:
    try:
        return not path.is_symlink() and not os.listdir(path)
    except OSError:
        return False


def _check_target(home: Path, target: Path) -> None:
    if os.path.exists(target) and not os.path.isfile(target):
        raise InvalidError(f"{target} is not a file.", f"Name one, such as {target / 'skillkeep.tar.gz'}.")
    if any(is_within(os.path.realpath(target), os.path.realpath(home / name)) for name in (DATABASE, *CONTENT)):
        raise InvalidError(f"{target} is part of the home that it would back up.", "Name a file somewhere else.")


def _check_skills_are_there(library: Library, target: Path) -> None:
    """Keeps a backup that has more skills while skills/ is empty, as it is when its disk is not mounted.

    This holds with --yes too, since a scheduled backup passes that every time.
    """
    if library.catalogue.folders[HOME]:
        return
    try:
        earlier = describe_backup(target)
    except SkillkeepError:
        return
    if earlier.skills > _count_skills(library):
        raise RefusedError(
            f"{target} holds {counted(earlier.skills, 'skill')} and {library.home / HOME} has none, so it was kept.",
            "Add --restore to restore it, or name another file. If a disk is away, connect it first.",
        )


async def _check_replaceable(library: Library, target: Path) -> None:
    """Refuses to overwrite any file but this home's own backup, so that a forgotten --restore destroys nothing."""
    try:
        earlier = describe_backup(target)
    except SkillkeepError:
        raise RefusedError(f"{target} exists and is not a backup.", "Name another file, or add --yes.") from None
    if earlier.home_id is None or earlier.home_id != await library.store.db.get(_HOME_ID):
        raise RefusedError(
            f"{target} is the backup of another home, with {counted(earlier.skills, 'skill')}, and was kept.",
            "Add --restore to restore it, or --yes to replace it.",
        )
    if 2 * (skills := _count_skills(library)) < earlier.skills:
        raise RefusedError(
            f"{target} holds {counted(earlier.skills, 'skill')} and the home now has {skills}, so it was kept.",
            "If a disk is away, connect it. Otherwise add --yes, or name another file.",
        )


def _pack(home: Path, scratch: Path, manifest: object) -> list[str]:
    copy_database(home, scratch / DATABASE)
    reals = [os.path.realpath(home / name) for name in CONTENT]
    warnings: list[str] = []
    with tarfile.open(scratch / "home.tar", "w", dereference=False) as tar:
        info, data = tarfile.TarInfo(_MANIFEST), json.dumps(manifest).encode()
        info.size = len(data)
        tar.addfile(info, io.BytesIO(data))
        _add(tar, DATABASE, str(scratch / DATABASE))
        for top, real in zip(CONTENT, reals, strict=True):
            for name, path in _walk(top, real):
                # A person may remove a file at any moment: only Skillkeep's own writers take the lock.
                with suppress(FileNotFoundError):
                    _add(tar, name, path)
                if os.path.islink(path) and not any(is_within(os.path.realpath(path), each) for each in reals):
                    warnings.append(f"{name} is a link out of the home. The link is saved, but not what it leads to.")
    return warnings


def _walk(name: str, path: str) -> Iterator[tuple[str, str]]:
    yield name, path
    if os.path.isdir(path) and not os.path.islink(path):
        for child in sorted(os.listdir(path)):
            vendor = child in _HUGE_DOT_FOLDERS or (skips_folder(child) and not child.startswith("."))
            if not child.startswith(TEMPORARY) and not (vendor and os.path.isdir(os.path.join(path, child))):
                yield from _walk(f"{name}/{child}", os.path.join(path, child))


def _add(tar: tarfile.TarFile, name: str, path: str) -> None:
    status = os.lstat(path)
    info = tarfile.TarInfo(name)
    info.mode, info.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            info.size = os.fstat(file.fileno()).st_size
            tar.addfile(info, file)
    elif stat.S_ISLNK(status.st_mode):
        info.type, info.linkname = tarfile.SYMTYPE, os.readlink(path)
        tar.addfile(info)
    elif stat.S_ISDIR(status.st_mode):
        info.type = tarfile.DIRTYPE
        tar.addfile(info)


def _compress(tar: Path, target: Path) -> None:
    packed = tar.with_suffix(".tar.gz")
    with open(tar, "rb") as plain, gzip.open(packed, "wb", compresslevel=4) as file:
        shutil.copyfileobj(plain, file)
    packed.chmod(0o600)
    publish(packed, target)


@contextmanager
def _opened(source: Path) -> Generator[tuple[tarfile.TarFile, Backup]]:
    if not os.path.isfile(source):
        raise NotFoundError(f"There is no file {source}.", "Give one that {} wrote.", Action("backup FILE"))
    if not os.access(source, os.R_OK):
        raise InvalidError(f"Cannot read {source}.", "Check its permissions.")
    try:
        with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            yield tar, _read_manifest(tar, source)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError) as error:
        raise InvalidError(
            f"{source} is damaged, or is not a Skillkeep backup ({error}). Nothing was changed.", "Use another file."
        ) from error


def _read_manifest(tar: tarfile.TarFile, source: Path) -> Backup:
    first = tar.next()
    file = tar.extractfile(first) if first and first.name == _MANIFEST and first.isfile() else None
    try:
        manifest = json.loads(file.read(65_536) if file else b"")
        if manifest["format"] > _FORMAT:
            raise InvalidError(
                f"{source} was made by a newer Skillkeep. Nothing was changed.", "Upgrade, and try again."
            )
        return Backup(source, str(manifest["time"]), int(manifest["skills"]), manifest.get("home_id"))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise tarfile.ReadError("it has no manifest") from error


def _unpack(source: Path, staged: Path) -> None:
    folders: dict[str, tarfile.TarInfo] = {}
    with _opened(source) as (tar, _):
        while member := tar.next():
            parent, _, name = member.name.rpartition("/")
            # Each entry must lie in a real folder that an earlier one made, so that none is written through a link.
            placed = parent in folders if parent else member.name in (DATABASE, *CONTENT) and not member.issym()
            path = staged / member.name
            if not placed or name in ("", ".", "..") or path.parent != staged / parent or os.path.lexists(path):
                raise tarfile.ReadError(f"the entry {member.name!r} has no place in a home")
            if member.isdir():
                path.mkdir()
                folders[member.name] = member
            elif member.issym():
                os.symlink(member.linkname, path)
            elif member.isfile() and (content := tar.extractfile(member)):
                with open(path, "xb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(member.mode & 0o777)
                os.utime(path, (member.mtime, member.mtime))
            else:
                raise tarfile.ReadError(f"the entry {member.name!r} is not a file, a folder or a link")
        # gzip checks its sum only at the very end, past where tar stops.
        while tar.fileobj and tar.fileobj.read(65_536):
            pass
    for name, member in reversed(folders.items()):
        (staged / name).chmod(member.mode & 0o777 | (0 if "/" in name else 0o700))

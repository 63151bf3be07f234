"""Reading and replacing files that belong to other programs."""

import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import limits
from ..errors import ConflictError, InvalidError, StorageError
from ..store.files import TEMPORARY, read_bytes
from ..text.encoding import decode


@dataclass(frozen=True, slots=True)
class FileWrite:
    """One file, from `old` to `new`. None is no file."""

    path: Path
    old: bytes | None
    new: bytes | None
    private: bool = False


def read(path: Path) -> bytes | None:
    try:
        return read_bytes(str(path), 256 * limits.MIB, str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error


def text_of(path: Path, data: bytes | None) -> str:
    """A file's text, with line feeds unless its endings are mixed. `bytes_of` is the inverse."""
    decoded = decode(data or b"")
    text = decoded.text
    if text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
    if decoded.encode(text) != (data or b"") or "\0" in text or (path.suffix != ".md" and not decoded.is_utf8):
        raise InvalidError(f"Cannot parse {path}: it is not UTF-8 text.", "Save it as UTF-8 and try again.")
    return text


def bytes_of(text: str, like: bytes | None) -> bytes:
    return decode(like or b"").encode(text)


def missing_folders(path: Path) -> list[Path]:
    return [folder for folder in path.parents if not os.path.lexists(folder)]


def perform(steps: Sequence[FileWrite]) -> None:
    """Makes all of the writes, or none."""
    done: list[FileWrite] = []
    made = {folder for step in steps if step.new is not None for folder in missing_folders(step.path)}
    try:
        for step in steps:
            _replace(step)
            done.append(step)
    except BaseException:
        for step in reversed(done):
            with suppress(StorageError, ConflictError):
                _replace(FileWrite(step.path, step.new, step.old, step.private))
        remove_empty(list(made))
        raise


def remove_empty(folders: Sequence[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            if folder.parent.name == "plugins" and not (folder / "__init__.py").exists():
                shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            folder.rmdir()


def _replace(step: FileWrite) -> None:
    # A dotfile manager's link stays a link.
    path = Path(os.path.realpath(step.path))
    try:
        if step.old is not None and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise StorageError(f"{path} is read-only.", "Make it writable, or add what --dry-run shows by hand.")
        if step.new is None:
            _expect(path, step.old)
            path.unlink()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(prefix=TEMPORARY, dir=path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(step.new)
                file.flush()
                os.fsync(descriptor)
            _match_access(temporary, path, step)
            _expect(path, step.old)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed.", "Check its folder and the disk."
        ) from error


def _expect(path: Path, old: bytes | None) -> None:
    if read(path) != old:
        raise ConflictError(f"Another program changed {path} just now, so nothing was changed.", "Try again.")


def _match_access(temporary: str, path: Path, step: FileWrite) -> None:
    if step.old is None:
        os.chmod(temporary, 0o600 if step.private else 0o644)
        return
    status = path.stat()
    os.chmod(temporary, stat.S_IMODE(status.st_mode))
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(temporary, status.st_uid, status.st_gid)

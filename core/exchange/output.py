"""Writing outside the home: a result appears whole, or not at all."""

import os
import shutil
import tempfile
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import StorageError
from ..store.files import TEMPORARY, entries
from ..store.lock import try_lock

_SCRATCH = f"{TEMPORARY}scratch-"
_IN_USE, _WORK = "lock", "work"


@contextmanager
def scratch_in(folder: Path, doing: str) -> Generator[Path]:
    """A private folder on the disk of `folder`, removed afterwards. A failure of the disk becomes a clear error."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        clear_scratch(folder)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder, ignore_cleanup_errors=True) as scratch:
            lock = None
            # Some disks have no locks. A scratch folder there is never taken for abandoned.
            with suppress(StorageError):
                lock = try_lock(Path(scratch, _IN_USE))
            try:
                Path(scratch, _WORK).mkdir(mode=0o700)
                yield Path(scratch, _WORK)
            finally:
                if lock:
                    lock.release()
    except (OSError, shutil.Error) as error:
        where = f" ({error.filename})" if error.filename and TEMPORARY not in str(error.filename) else ""
        raise StorageError(
            f"Cannot {doing}: {error.strerror or error}{where}.", "Check the path, its permissions and the disk's room."
        ) from error


def clear_scratch(folder: Path) -> None:
    """Removes the scratch folders that killed processes have left in a folder."""
    for entry in entries(str(folder)):
        if entry.name.startswith(_SCRATCH) and not entry.is_symlink() and _is_begun(entry):
            with suppress(StorageError):
                if lock := try_lock(Path(entry, _IN_USE)):
                    lock.release()
                    shutil.rmtree(entry, ignore_errors=True)


def _is_begun(scratch: os.DirEntry[str]) -> bool:
    """Whether a scratch folder's maker has had time to lock it. `work` is made once it has."""
    try:
        return os.path.isdir(Path(scratch, _WORK)) or time.time() - scratch.stat().st_mtime > 60
    except OSError:
        return False


def publish(finished: Path, target: Path) -> None:
    """Syncs a file and gives it its name."""
    with open(finished, "r+b") as file:
        os.fsync(file.fileno())
    os.replace(finished, target)


def unused_name(path: Path) -> Path:
    found, copies = path, 1
    while os.path.lexists(found):
        copies += 1
        found = path.with_name(f"{path.name}-{copies}")
    return found

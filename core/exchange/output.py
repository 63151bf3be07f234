"""Writing outside the home: a result appears whole, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..errors import StorageError
from ..store.files import TEMPORARY


@contextmanager
def scratch_in(folder: Path, doing: str) -> Generator[Path]:
    """A private folder on the disk of `folder`, removed afterwards. A failure of the disk becomes a clear error."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=TEMPORARY, dir=folder, ignore_cleanup_errors=True) as scratch:
            yield Path(scratch)
    except (OSError, shutil.Error) as error:
        where = f" ({error.filename})" if error.filename and TEMPORARY not in str(error.filename) else ""
        raise StorageError(
            f"Cannot {doing}: {error.strerror or error}{where}.", "Check the path, its permissions and the disk's room."
        ) from error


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

"""Keeping out the conflict markers that a person's own git merge has left, in a clone or in the home."""

from ...errors import InvalidError
from ...skills.links import prose_lines
from ...store.files import is_main
from ...text.encoding import decode
from ..repository import Blob, SyncRepository


def refuse_markers(repository: SyncRepository, file: str, new: Blob, old: Blob | None, where: str) -> None:
    """Refuses a skill's file that has gained markers. A new support file or a code block may show some on purpose."""
    if new == old or not (old or is_main(file)):
        return
    if (line := _first_marker(repository.read(new))) and not (old and _first_marker(repository.read(old))):
        raise InvalidError(f"Line {line} of {file} starts a merge conflict.", f"Remove the markers {where}.")


def _first_marker(data: bytes) -> int:
    if b"<<<<<<< " not in data or b">>>>>>> " not in data:
        return 0
    return next((number for number, line in prose_lines(decode(data).text) if line.startswith("<<<<<<< ")), 0)

"""Plain copies of the files that an apply is about to change. Revert never needs them; people may."""

import itertools
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from ..store.journal.draft import Draft
from .folder import BACKUP_MARK, explained


def back_up(draft: Draft, parent: Path) -> Path | None:
    """Copies the files that a draft changes into the first free folder of `parent`, `parent-2`, and so on."""
    copies = dict(_originals(draft))
    if not copies:
        return None
    with explained(parent):
        names = (parent.with_name(f"{parent.name}-{number}") for number in itertools.count(2))
        folder = next(path for path in itertools.chain([parent], names) if not os.path.lexists(path))
        folder.mkdir(parents=True)
        (folder / BACKUP_MARK).touch()
        for path, (data, mode) in copies.items():
            # A link may lead to a file outside the home. Its copy still lies in the backup.
            target = folder.joinpath(*(part for part in re.split(r"[/\\:]", path) if part not in ("", ".", "..")))
            target.parent.mkdir(parents=True, exist_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
            with open(os.open(target, flags, stat.S_IMODE(mode)), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
    return folder


def _originals(draft: Draft) -> Iterator[tuple[str, tuple[bytes, int]]]:
    for key, skill in draft.before.items():
        if draft.after[key].place != skill.place:
            for file in draft.files(skill):
                if (data := draft.read(skill, file)) is not None:
                    side = draft.side(skill, file)
                    yield skill.path_of(file), (data, side[0].mode if side and not side[0].is_link else 0o600)
    contents = draft.contents()
    for edit in draft.edits():
        if edit.old and not edit.old.is_link:
            skill = draft.before.get(edit.skill)
            path = skill.path_of(edit.file) if skill and not os.path.isabs(edit.file) else edit.path
            yield path, (contents[edit.old.hash], edit.old.mode)

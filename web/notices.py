"""What the page tells a person after they have acted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.api.writing.changes import Written


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    tone: Literal["done", "warning", "error"] = "done"
    details: Sequence[str] = ()
    undo: int | None = None
    """The change that its button takes back."""


def notice_of(written: Written) -> Notice:
    warnings = list(dict.fromkeys(written.warnings))
    if written.staged:
        why = "; ".join(written.needs_person)
        return Notice(
            f"Not applied yet. It waits in the inbox for the owner's yes, because {why}.", "warning", warnings
        )
    said = " ".join(note.partition("\n")[0] for note in written.notes) if written.change else "Nothing had to change."
    return Notice(said, "warning" if warnings else "done", warnings, written.change and written.change.id)

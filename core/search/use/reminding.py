"""The reminder that a prompt draws when it holds a lasting instruction."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ...errors import InvalidError, StorageError
from ...library.callers.access import Actor
from ...library.library import Library
from ...store.layout import CUES_FILE
from ...text.credentials import mask
from ...text.cues import load_cues, shipped_cues
from ..alike.claims import entry_that_says
from .learning import query_log


@dataclass(frozen=True, slots=True)
class Reminder:
    project: str | None = None
    """The project for which to save the instruction. None is for all of them."""
    is_personal: bool = False
    known: str | None = None
    """The entry that says it already, so that nothing is to be saved."""


def reminder_for(library: Library, actor: Actor, prompt: str, entries: Callable[[], list[str]]) -> Reminder | None:
    """Returns the reminder, if one is due. An instruction that memory holds is counted as a repeat, by that entry."""
    try:
        cues = load_cues(library.home / CUES_FILE)
    except InvalidError:
        # A hook has nobody to tell. `doctor` and `dream harvest` name the line.
        cues = shipped_cues()
    if (instruction := cues.instruction(prompt)) is None:
        return None
    if known := entry_that_says(instruction.text, entries()):
        if actor.is_owner:
            with suppress(StorageError):
                query_log(library).add_repeat(mask(known))
        return Reminder(known=known)
    if not actor.may_write:
        return None
    project = None if instruction.is_personal else library.project_of(actor)
    return Reminder(project and project.name, instruction.is_personal)

"""Reading memory, the profile, facts and approved guidance. To write them, see `writing/changes.py`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..library import memory
from ..library.guidance import approved, guidance_for
from ..library.memory_entries import merge_markers
from ..store.layout import PROJECT_TARGETS, MemoryTarget, WriteScope
from .base import SessionPart

if TYPE_CHECKING:
    from ..changes.operations import MemoryOperation
    from ..changes.tidying.neighbours import Neighbour


@dataclass(frozen=True, slots=True)
class MemoryFile:
    target: MemoryTarget
    name: str
    text: str
    """As the file has it."""
    entries: list[str]
    size: int
    limit: int
    usage: str
    """One line that says how full it is."""

    @property
    def joined(self) -> str:
        return memory.joined(self.entries, self.target)

    @property
    def served(self) -> str:
        """The text as agents get it, which is without the markers that a merge left."""
        return self.joined if merge_markers(self.text) else self.text

    @property
    def warning(self) -> str:
        """What in it is not read as its writer meant."""
        return memory.unreadable_facts(self.text) if self.target == "fact" else ""


class Memory(SessionPart):
    def read(self, target: MemoryTarget, scope: WriteScope | None = None) -> MemoryFile:
        """The global file, or with the scope `project` that of the caller's project. A token has its own profile."""
        self._library.store.db.require_home()
        holder = self._memory_project(target, scope) or (self.actor.profile if target == "user" else None)
        text, settings = memory.read_text(self.home, target, holder), self._library.config.memory
        entries = memory.form_of(target, text).texts()
        size, limit = memory.size_of(entries, target), memory.limit_of(target, settings)
        usage = memory.usage(entries, target, settings, holder)
        return MemoryFile(target, memory.file_name(target, holder), text, entries, size, limit, usage)

    def of_project(self, target: MemoryTarget) -> MemoryFile | None:
        """The file of the caller's project, if it has entries."""
        file = self.read(target, "project") if self.project and target in PROJECT_TARGETS else None
        return file if file and file.entries else None

    def words_that_pick(self, target: MemoryTarget, content: str) -> str:
        """A short `old_text` for the global entry that was saved with this content."""
        return memory.words_that_pick(memory.form_of(target, self.read(target).text), content)

    def neighbours(self, saved: "MemoryOperation") -> list["Neighbour"]:
        """The entries that repeat a saved one or seem to contradict it, among all that the caller is given."""
        from ..changes.tidying.neighbours import find_neighbours

        return find_neighbours(self.home, self.actor, self._project_name, saved)

    def guided_models(self) -> list[str]:
        """The models and families that have approved guidance."""
        return list(approved(self.home))

    def guidance(self, model: str) -> str:
        """The block that agents of a model get."""
        return guidance_for(self.home, model)

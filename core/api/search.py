"""Searching skills and memory, and what search learns from it."""

from contextlib import suppress
from dataclasses import dataclass

from ..errors import StorageError
from ..library.access import may_read
from ..library.memory import read_entries
from ..search.confidence import Fit
from ..search.hits import Hit
from ..search.in_memory import MemorySearch
from ..search.query import judge, search
from ..search.use.learning import asker_of, learn, remember
from ..search.use.suggesting import Conversations
from ..store.layout import MEMORY_FILES
from ..store.records import Skill
from ..store.tables.queries import Asker
from .base import SessionPart


@dataclass(frozen=True, slots=True)
class Found:
    fit: Fit
    """How well the best hit fits. With `none`, the hits are not worth an agent's time."""
    hits: list[Hit]
    memory: list[str]
    """The memory entries and facts that fit."""


class SearchPart(SessionPart):
    @property
    def _asker(self) -> Asker:
        return asker_of(self.actor, "")

    def _shown(self, skill: Skill) -> bool:
        return not skill.hidden

    def _entries(self) -> list[str]:
        entries: list[str] = []
        for target, path in MEMORY_FILES.items():
            # A file that cannot be read must not fail a search. The instructions and `doctor` tell of it.
            with suppress(StorageError):
                entries += read_entries(self.home, target) if may_read(self.actor, path) else []
        return entries


class Search(SearchPart):
    async def find(self, query: str, limit: int = 5, category: str | None = None) -> Found:
        """The best skills for a task, and what memory holds on it. An agent's query is remembered."""
        library = self._library
        hits = await search(library, query, limit, category, shown=self._shown)
        fit = judge(query, hits)
        # What one category lacks, the library may have, so that is no miss.
        if self.actor.kind == "agent" and not (category and fit == "none"):
            remember(library, "search", self._asker, query, fit, [] if fit == "none" else hits)
        return Found(fit, hits, [] if category else await library.cache(MemorySearch).fitting(query, self._entries()))

    def note_opened(self, skill: Skill) -> None:
        """Records that an agent opened a skill, for the queries that led there and for its conversation."""
        learn(self._library, self.actor, self._asker, skill)
        self._library.cache(Conversations).note_opened(self._asker, skill)

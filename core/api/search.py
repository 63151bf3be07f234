"""Searching skills and memory, and what search learns from it."""

from dataclasses import dataclass, replace

from ..search.confidence import Fit
from ..search.hits import Hit
from ..search.in_memory import MemorySearch
from ..search.query import judge, search
from ..search.use.learning import remember
from .base import SessionPart


@dataclass(frozen=True, slots=True)
class Found:
    fit: Fit
    """How well the best hit fits. With `none`, the hits are not worth an agent's time."""
    hits: list[Hit]
    memory: list[str]
    """The memory entries and facts that fit."""


class Search(SessionPart):
    async def find(self, query: str, limit: int = 5, category: str | None = None) -> Found:
        """The best skills for a task, and what memory holds on it. An agent's query is remembered."""
        library = self._library
        hits = await search(library, query, limit, category, audience=self._audience)
        fit = judge(query, hits)
        memory = [] if category else await library.cache(MemorySearch).fitting(query, self._memory_entries())
        # Such a search is not a miss: memory answered it, or another category may hold the skill.
        is_false_miss = fit == "none" and bool(category or memory)
        if self.actor.kind == "agent" and not is_false_miss:
            # `check` replays a query on the whole library, so a rank within one category is not kept.
            shown = [replace(hit, rank=0) for hit in hits] if category else hits
            remember(library, self.actor, "search", query, fit, [] if fit == "none" else shown)
        return Found(fit, hits, memory)

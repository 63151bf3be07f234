"""Finding the memory entries and facts that fit a query. They are few, so they need no stored index."""

from collections import Counter
from collections.abc import Sequence

from ..library.library import Library
from ..library.memory_entries import as_fact
from ..store.tables.search import search_index
from .ranking import rarity
from .terms import Analyser

_MOST_SHOWN = 5
# An entry fits when the words in common make up this much of the query or of the entry, whichever is shorter.
_LEAST_SHARE = 0.3
# One word in common is chance, unless the query has hardly any other.
_FEW_TERMS = 3
_USUAL_KEYS = {"type", "key", "value", "fact"}


class MemorySearch:
    """Keeps the terms of each entry that it last met, since facts may be thousands."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._terms: dict[str, frozenset[int]] = {}

    async def fitting(self, query: str, entries: Sequence[str]) -> list[str]:
        """Returns the entries that fit, the best first. Of two that fit alike, the earlier comes first."""
        analyser = Analyser()
        known = self._terms
        self._terms = terms = {e: known.get(e) or frozenset(analyser.terms(_wording(e))) for e in entries}
        wanted = set(analyser.terms(query))
        least = 1 if len(wanted) <= _FEW_TERMS else 2
        shared = {entry: common for entry, own in terms.items() if len(common := wanted & own) >= least}
        if not shared:
            return []
        catalogue = self._library.catalogue
        having = Counter(await search_index.frequencies(self._library.store.db, catalogue.roots, wanted))
        having.update(term for own in terms.values() for term in wanted & own)
        among = len(terms) + len(catalogue.rows)
        worth = {term: rarity(having[term] or 1, among) for term in wanted}
        whole = sum(worth.values())
        scores = {entry: sum(worth[term] for term in common) for entry, common in shared.items()}
        fits = [e for e in scores if scores[e] >= _LEAST_SHARE * min(whole, len(terms[e]) * rarity(1, among))]
        return sorted(fits, key=lambda entry: -scores[entry])[:_MOST_SHOWN]


def _wording(entry: str) -> str:
    """Returns an entry's own words. The keys that every fact has say nothing about this one."""
    fact = as_fact(entry)
    return " ".join(f"{'' if key in _USUAL_KEYS else key} {value}" for key, value in fact.items()) if fact else entry

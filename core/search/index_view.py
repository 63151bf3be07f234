"""Reading the search index, as it is or as it would be after some edits."""

from collections.abc import Collection, Iterable, Sequence

from ..library.library import Library
from ..store.catalogue import fold
from ..store.records import Skill
from ..store.tables.search import search_index
from ..store.tables.search.postings import BLOCK, revise, split_terms
from ..store.tables.search.search_index import Postings
from .analysis import Subject, analyse_texts
from .terms import Analyser

# Far past any real key, and the start of a block.
_FIRST_SPARE_KEY = 1 << 40


class IndexView:
    """The stored index, with some skills laid over it in memory. It never writes.

    `written` holds skills that are new or differ from what is stored, each with the bytes of its SKILL.md. `gone`
    holds the keys of skills to leave out. A place is where the view keeps a skill: its key, unless it is written.
    """

    def __init__(self, library: Library, written: Sequence[tuple[Skill, bytes]] = (), gone: Iterable[int] = ()) -> None:
        self.library = library
        self._written = {place: skill for place, (skill, _) in enumerate(written, _FIRST_SPARE_KEY)}
        self._left_out = left_out = {*gone, *(skill.key for skill, _ in written)}
        self.size = library.catalogue.size - len(left_out & library.catalogue.rows.keys()) + len(written)
        """The number of skills."""
        self._dropped_slots: dict[int, set[int]] = {}
        for key in left_out:
            self._dropped_slots.setdefault(key // BLOCK, set()).add(key % BLOCK)
        self._postings: dict[int, list[Postings]] = {}
        self._sequences: dict[int, bytes] = {}
        for start in range(0, len(written), BLOCK):
            self._lay_over(written[start : start + BLOCK], _FIRST_SPARE_KEY + start)

    def _lay_over(self, written: Sequence[tuple[Skill, bytes]], first: int) -> None:
        placed = ((Subject.of(skill, place), data) for place, (skill, data) in enumerate(written, first))
        batch = analyse_texts(placed, Analyser())
        self._sequences.update(enumerate(batch.sequences, first))
        for term, *columns in split_terms(batch.terms):
            self._postings.setdefault(term, []).append((term, first // BLOCK, *columns))  # pyright: ignore[reportArgumentType]

    def skill_at(self, place: int) -> Skill | None:
        return self._written.get(place) or self.library.catalogue.served.get(place)

    def named(self, name: str) -> list[Skill]:
        """Returns the skills whose id, name or folder name is this one, in any letter case."""
        stored = [skill for skill in self.library.catalogue.named(name) if skill.key not in self._left_out]
        written = self._written.values()
        return stored + [s for s in written if fold(name) in (fold(s.id), fold(s.leaf_name), fold(s.name))]

    async def postings(self, terms: Collection[int]) -> list[Postings]:
        stored = await search_index.postings(self.library.store.db, self.library.catalogue.roots, terms)
        if not self._dropped_slots:
            return stored
        kept = [row for row in map(self._without_dropped, stored) if row[3]]
        return kept + [row for term in terms for row in self._postings.get(term, ())]

    async def sequences(self, places: Collection[int], most_terms: int) -> dict[int, bytes]:
        """Maps each place to the first terms of its skill, in their order."""
        stored = await search_index.sequences(self.library.store.db, places, most_terms)
        return stored | {at: self._sequences[at][: 2 * most_terms] for at in places if at in self._sequences}

    def _without_dropped(self, row: Postings) -> Postings:
        term, block, about, text, *_ = row
        if not (slots := self._dropped_slots.get(block)):
            return row
        about, in_about, _ = revise(about, slots, b"")
        text, in_text, weight = revise(text, slots, b"")
        return term, block, about, text, in_about, in_text, weight

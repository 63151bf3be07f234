"""Finding the skills for a task."""

import heapq
from dataclasses import dataclass
from operator import attrgetter

from .. import limits
from ..errors import InvalidError
from ..library.categories import find_category, within
from ..library.library import Library
from ..store.records import Skill
from ..store.tables import search_index
from ..store.tables.postings import BLOCK
from .indexer import Indexer
from .ranking import emphasis, score_nearness, score_words
from .spelling import guesses
from .terms import Analyser, term_of, words

# Enough to lose a tie, or nearly one, and never enough to hide the one skill that fits.
_STANDING = {"active": 1.0, "stale": 0.97, "archived": 0.9}
_CANDIDATES = 20
_TERMS_READ_FOR_PAIRS = 4000
_GUESS_SHARE = 0.7
_SHORT_QUERY_TERMS, _MOST_GUESSED = 12, 3
_LONGEST_NAME = 300
_KEPT_SCOPES = 4


@dataclass(frozen=True, slots=True)
class Hit:
    skill: Skill
    score: float


async def search(
    library: Library, query: str, limit: int = 5, category: str | None = None, hidden: bool = False
) -> list[Hit]:
    """Returns the best skills first, archived ones too. A skill that shares no word with the query is never a hit."""
    if len(query) > limits.QUERY_CHARACTERS:
        raise InvalidError(
            f"The query is {len(query):,} characters, past the limit of {limits.QUERY_CHARACTERS:,}.",
            "Describe the task in a few sentences.",
        )
    if not query.strip():
        raise InvalidError("The query is empty.", "Describe the task, or give a few words of it.")
    if limit < 1:
        raise InvalidError(f"The limit is {limit}.", "Give 1 or more.")
    await prepare(library)
    try:
        return await _search(library, query, limit, category or "", hidden)
    except (ValueError, TypeError):
        # SQLite does not notice damage inside a value.
        await rebuild(library)
        return await _search(library, query, limit, category or "", hidden)


async def prepare(library: Library) -> None:
    """Brings the index up to date with the disk. Every search does so; doing it earlier saves that search the wait."""
    await library.fresh()
    try:
        await library.cache(Indexer).catch_up()
    except (ValueError, TypeError):
        await rebuild(library)


async def rebuild(library: Library) -> None:
    """Indexes every served skill again from its file, whatever the index holds."""
    await library.fresh()
    await library.cache(Indexer).rebuild()


async def forget(library: Library) -> None:
    """Removes from the index all that is left of skills that were purged."""
    await search_index.remove_gone(library.store.db)
    await search_index.prune_stems(library.store.db, term_of)


class _Scope:
    """The skills that a search may return, in the order that settles ties, each with its place among the scores."""

    def __init__(self, skills: list[Skill]) -> None:
        skills = sorted(skills, key=attrgetter("id"))
        skills.sort(key=lambda skill: _STANDING[skill.state], reverse=True)
        self._order = sorted({skill.key // BLOCK for skill in skills})
        self.blocks = {block: number for number, block in enumerate(self._order)}
        self._places = [self.blocks[skill.key // BLOCK] * BLOCK + skill.key % BLOCK for skill in skills]

    def best(self, scores: list[int], most: int) -> dict[int, int]:
        """Maps the keys of the best skills to their scores."""
        places = heapq.nlargest(most, self._places, key=scores.__getitem__) if scores else []
        return {self._order[at // BLOCK] * BLOCK + at % BLOCK: scores[at] for at in places if scores[at]}


class _Scopes:
    def __init__(self, library: Library) -> None:
        self._catalogue = library.catalogue
        self._generation = -1
        self._kept: dict[tuple[str, bool], tuple[str, _Scope]] = {}

    def get(self, given: str, hidden: bool) -> tuple[str, _Scope]:
        """Returns the category as ids spell it, and its skills."""
        if self._generation != self._catalogue.generation or len(self._kept) > _KEPT_SCOPES:
            self._generation, self._kept = self._catalogue.generation, {}
        if (given, hidden) not in self._kept:
            skills = [skill for skill in self._catalogue.served.values() if hidden or not skill.hidden]
            category = find_category(skills, given)
            self._kept[given, hidden] = category, _Scope(within(skills, category) if category else skills)
        return self._kept[given, hidden]


async def _search(library: Library, query: str, limit: int, category: str, hidden: bool) -> list[Hit]:
    catalogue, db = library.catalogue, library.store.db
    category, scope = library.cache(_Scopes).get(category, hidden)
    analyser = Analyser()
    terms = analyser.terms(query)
    weights = emphasis(terms)
    postings = await search_index.postings(db, catalogue.roots, weights)
    known = {row[0] for row in postings}
    if len(known) < len(weights) <= _SHORT_QUERY_TERMS:
        unknown = {term: word for term, word in zip(terms, words(query), strict=True) if term not in known}
        guessed: dict[int, float] = {}
        for term, word in list(unknown.items())[:_MOST_GUESSED]:
            for stem in await guesses(db, word, analyser.stem):
                guessed[term_of(stem)] = _GUESS_SHARE * weights[term]
        if guessed:
            postings += await search_index.postings(db, catalogue.roots, guessed.keys() - weights.keys())
            weights = guessed | weights

    points, point, worth = score_words(weights, postings, scope.blocks, len(catalogue.rows))
    scores = {key: point * score for key, score in scope.best(points, max(limit, _CANDIDATES)).items()}
    if len(worth) > 1 and len(scores) > 1:
        # Always the same few, so that a longer list begins with the shorter one.
        sequences = await search_index.sequences(db, list(scores)[:_CANDIDATES], _TERMS_READ_FOR_PAIRS)
        placed = {term: worth[term] for term in terms if term in worth}
        for key, score in zip(sequences, score_nearness(terms, placed, list(sequences.values())), strict=True):
            scores[key] += score

    top = max(scores.values(), default=0) + 1
    for skill in within(_named(library, query), category):
        if hidden or not skill.hidden:
            scores[skill.key] = 2 * top if skill.id == query.strip() else 1.5 * top
    served = catalogue.served
    hits = [Hit(served[key], score * _STANDING[served[key].state]) for key, score in scores.items() if key in served]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _named(library: Library, query: str) -> list[Skill]:
    """The skills whose name or id the query is, with spaces for hyphens or not."""
    parts = query.split()
    if len(query) > _LONGEST_NAME or len(parts) > 6:
        return []
    return library.catalogue.named(" ".join(parts)) or library.catalogue.named("-".join(parts))

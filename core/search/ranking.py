"""How well each skill fits a query. Pure.

The score is BM25 over name and description, plus BM25 over the whole file, plus, for the best few, the query's
neighbouring words found side by side or near each other. docs/search.md says how each part was judged.
"""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from ..store.tables.search.postings import MAX_WEIGHT, USUAL_TERMS, add_up, positions
from ..store.tables.search.search_index import Postings

T = TypeVar("T", bound=Hashable)

ADJACENT_SHARE, NEAR_SHARE = 0.5, 0.5
# A task says what it is about first, and its details after: the first word counts three times, the 20th twice.
EARLY_BONUS, EARLY_SPAN = 2, 20
_USUAL_WEIGHT = 0.55 * MAX_WEIGHT
_MOST_PLACED = 64
_CLOSE_IN_QUERY = 3


class Scores(NamedTuple):
    points: list[int]
    """The score, in points, of each slot of the wanted blocks."""
    point: float
    """What one point is worth."""
    worth: dict[int, float]
    """The most that each term of the query can add, if any skill has it."""


def emphasis(items: Sequence[T]) -> dict[T, float]:
    """The weight of each term, or pair, of a query: more when it comes early or often."""
    first: dict[T, int] = {}
    for at, item in enumerate(items):
        first.setdefault(item, at)
    return {
        item: (1 + math.log(count)) * (1 + EARLY_BONUS * EARLY_SPAN / (EARLY_SPAN + first[item])) / (1 + EARLY_BONUS)
        for item, count in Counter(items).items()
    }


def rarity(having: int, among: int) -> float:
    return math.log(1 + (max(among - having, 0) + 0.5) / (having + 0.5))


def score_words(
    query: Mapping[int, float], postings: Iterable[Postings], blocks: Mapping[int, int], skills: int
) -> Scores:
    """Scores skills by the query's words. `blocks` numbers, from 0, the blocks that are wanted."""
    by_term: dict[int, list[Postings]] = {}
    for row in postings:
        by_term.setdefault(row[0], []).append(row)
    worth: dict[int, tuple[float, float]] = {}
    for term, rows in by_term.items():
        _, _, _, _, abouts, texts, weights = zip(*rows, strict=True)
        in_about, in_text = sum(abouts), sum(texts)
        # A word that is repeated wherever it occurs names a topic. One that is said once in passing does not.
        topical = (sum(weights) + _USUAL_WEIGHT) / (in_text + 1) / _USUAL_WEIGHT
        weight = query[term] * topical
        about = weight * rarity(in_about, skills) if in_about else 0
        worth[term] = about, weight * rarity(in_text, skills)
    if not worth:
        return Scores([], 0, {})
    # One level may be 255, and all together 65,535, with room for each to be rounded up.
    values = [value for pair in worth.values() for value in pair]
    point = max(max(values) / 255, sum(values) / (65_535 - len(values)))
    lists: list[tuple[int, bytes, int]] = []
    for term, rows in by_term.items():
        about_level, text_level = (round(value / point) for value in worth[term])
        for _, block, about, text, _, _, _ in rows:
            if (number := blocks.get(block)) is not None:
                lists += (number, about, about_level), (number, text, text_level)
    return Scores(add_up(lists, len(blocks)), point, {term: sum(pair) for term, pair in worth.items()})


def score_nearness(
    terms: Sequence[int], worth: Mapping[int, float], sequences: Sequence[bytes], among: int
) -> list[float]:
    """For each candidate, how often words that are together in the query are together in it.

    A pair counts for more the fewer of the candidates have it, `among` as many as there could have been.
    """
    scores = [0.0] * len(sequences)
    halves = [0.6 + 0.6 * len(sequence) / (2 * USUAL_TERMS) for sequence in sequences]

    def add(weight: float, these: list[int], those: list[int]) -> None:
        counts = list(map(int.bit_count, map(int.__and__, these, those)))
        if having := len(counts) - counts.count(0):
            weight *= rarity(having, 4 * among)
            for at, count in enumerate(counts):
                if count:
                    scores[at] += weight * count / (count + halves[at])

    places = positions(heapq.nlargest(_MOST_PLACED, worth, key=worth.__getitem__), sequences)
    for (first, second), weight in emphasis(list(pairwise(terms))).items():
        if first in places and second in places:
            add(ADJACENT_SHARE * weight, [bits << 1 for bits in places[first]], places[second])
    weights = emphasis(terms)
    around = {term: list(map(_around, bits)) for term, bits in places.items()}
    close = {
        (min(pair), max(pair))
        for gap in range(1, _CLOSE_IN_QUERY + 1)
        for pair in zip(terms, terms[gap:], strict=False)
        if pair[0] != pair[1] and pair[0] in places and pair[1] in places
    }
    for pair in sorted(close):
        rarer, commoner = sorted(pair, key=worth.__getitem__, reverse=True)
        add(NEAR_SHARE * min(weights[rarer], weights[commoner]), places[rarer], around[commoner])
    return scores


def _around(bits: int) -> int:
    """Returns the bits of all positions within seven of the given ones."""
    bits |= bits << 1
    bits |= bits << 2
    bits |= bits << 4
    return bits | bits >> 7

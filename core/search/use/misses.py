"""Grouping the searches that found nothing, since each group is a skill to write."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..hits import Shown
from ..index_view import IndexView
from ..query import by_text, judge
from ..terms import Analyser

# Two searches are one when they share this much of all their words.
_SAME_FROM = 0.5
_MOST_TRIED_AGAIN = 20


@dataclass(frozen=True, slots=True)
class Miss:
    query: str
    count: int
    now_finds: str | None = None
    """The id of a skill that fits it well today."""


async def tried_again(view: IndexView, misses: Sequence[Miss], shown: Shown) -> list[Miss]:
    """Searches for the first misses again. Those that a skill now answers go to the end."""
    found = list(misses)
    for at, miss in enumerate(misses[:_MOST_TRIED_AGAIN]):
        hits = await by_text(view, miss.query, shown)
        if judge(miss.query, hits[:1]) == "good":
            found[at] = replace(miss, now_finds=hits[0].skill.id)
    return sorted(found, key=lambda miss: miss.now_finds is not None)


def grouped(queries: Sequence[str]) -> list[Miss]:
    """Returns each group's commonest wording and its size, the largest first. Ties keep the order of `queries`."""
    terms_of = Analyser().terms
    sizes = Counter[str]()
    terms: dict[str, set[int]] = {}
    groups_with: dict[int, list[str]] = {}
    for query, count in Counter(queries).most_common():
        own = set(terms_of(query))
        shared = Counter(group for term in own for group in groups_with.get(term, ()))
        alike = (group for group, both in shared.most_common() if both >= _SAME_FROM * len(own | terms[group]))
        if (group := next(alike, query)) == query:
            terms[query] = own
            for term in own:
                groups_with.setdefault(term, []).append(query)
        sizes[group] += count
    return [Miss(*group) for group in sizes.most_common()]

"""How sure a search is, and what each degree of that is good for. docs/search.md says how the bars were judged."""

from collections.abc import Collection, Mapping
from typing import Literal

from .ranking import rarity

Fit = Literal["good", "weak", "none"]

# A search that hides the right skill costs more than one that shows junk. For a suggestion it is the other way round.
WEAK_FROM, GOOD_FROM, SUGGESTED_FROM = 0.09, 0.22, 0.29
LOOKED_UP = 0.1
"""The least for a skill that holds a rare word which was asked for. It is shown, as a weak hit."""

# Keeps a query of two words from looking sure.
_EXTRA_TERMS = 6
# Among more skills, a good score comes by chance more often.
_SIZE_POWER, _SCALE = 1.13, 1.16
_NAME_BONUS = 0.5


def confidence_of(
    query: Mapping[int, float], skills: int, score: float, nearness: float, name: Collection[int]
) -> float:
    """Returns how surely a hit fits, from 0 to 1, whatever the query's length and the number of `skills`.

    Two signs seldom come by chance, and so count for more here than in the score: the query's words standing together
    in the skill, which gave `nearness` of the score, and the terms of the skill's `name` standing in the query.
    """
    named = sum(term in query for term in name) / (len(name) or 1)
    full = _SCALE * rarity(1, skills) ** _SIZE_POWER * (sum(query.values()) + _EXTRA_TERMS)
    return min(1, (score + nearness) * (1 + _NAME_BONUS * named) / full)


def fit_of(confidence: float) -> Fit:
    return "good" if confidence >= GOOD_FROM else "weak" if confidence >= WEAK_FROM else "none"

"""How sure a search is, and what each degree of that is good for. docs/benchmarks.md says how the bars were judged."""

from collections.abc import Mapping
from typing import Literal

from .ranking import rarity

Fit = Literal["good", "weak", "none"]

# A search that hides the right skill costs more than one that shows junk. For a suggestion it is the other way round.
WEAK_FROM, GOOD_FROM, SUGGESTED_FROM = 0.10, 0.23, 0.28
# Keeps a query of two words from looking sure.
_EXTRA_TERMS = 6


def full_score(query: Mapping[int, float], skills: int) -> float:
    """Returns the score that counts as a confidence of 1. It grows with the query's length and the library's size."""
    return rarity(1, skills) * (sum(query.values()) + _EXTRA_TERMS)


def fit_of(confidence: float) -> Fit:
    return "good" if confidence >= GOOD_FROM else "weak" if confidence >= WEAK_FROM else "none"

"""How alike two SKILL.md files are, which tells an edited or renamed skill from another one."""

import re
from dataclasses import dataclass
from itertools import pairwise

from ...skills.document import read_skill

_MOST_WORDS = 5_000
_DISTINCTIVE_PAIRS = 40
"""Shorter texts are alike by chance, or through a template."""


@dataclass(frozen=True, slots=True)
class Wording:
    """What a SKILL.md says, apart from its name."""

    description: str
    body: frozenset[int]
    """A hash of each pair of neighbouring words."""

    @classmethod
    def of(cls, data: bytes, folder_name: str) -> "Wording":
        document = read_skill(data, folder_name)
        words = re.findall(r"\w+", document.body.casefold())[:_MOST_WORDS]
        return cls(document.description, frozenset(map(hash, pairwise(["", *words, ""]))))

    def likeness(self, other: "Wording") -> float:
        """Returns the share of word pairs that the two bodies have in common, from 0 to 1."""
        return 2 * len(self.body & other.body) / (len(self.body) + len(other.body))

    def is_edit_of(self, other: "Wording") -> bool:
        """Whether the shorter body is largely in the longer one: half of it, or nearly all if it is very short."""
        pairs, shared = min(len(self.body), len(other.body)), len(self.body & other.body)
        # An addition parts one pair, and a word that is replaced parts two.
        may_differ = pairs // 2 if pairs >= _DISTINCTIVE_PAIRS else max(1, pairs // 4)
        return shared > 1 and pairs - shared <= may_differ

    def is_unmistakably(self, other: "Wording") -> bool:
        """Whether the two are too alike for chance, even if nothing else links them."""
        return self == other or (len(self.body) >= _DISTINCTIVE_PAIRS and self.likeness(other) >= 0.7)

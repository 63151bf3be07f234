"""Pure measures of how alike two skills are. They can only shortlist a merge, since siblings look alike too."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

ALIKE = 0.5

_SAME_NAME, _SAME_TEXT = 0.3, 0.45
_SAMPLED_LINES, _SHORTEST_LINE, _FEWEST_LINES = 24, 20, 3
# In a library of five skills, a word that two of them have is not a common word.
_UNSEEN_SKILLS = 30


@dataclass(frozen=True, slots=True)
class Likeness:
    words: dict[int, float]
    """Name and description, as a TF-IDF vector of length 1."""
    name: frozenset[int]
    lines: tuple[int, ...]
    """The smallest hashes of the skill's lines. All texts are sampled alike, so samples overlap as the texts do."""

    def to(self, other: "Likeness") -> float:
        """Returns the descriptions' cosine, from 0 to 1, raised towards 1 by a shared name and by shared lines."""
        mine, theirs = self.words, other.words
        cosine = sum([mine[term] * theirs[term] for term in mine.keys() & theirs.keys()])
        gap = max(0.0, 1 - cosine)
        if self.name and self.name == other.name:
            gap *= 1 - _SAME_NAME
        if len(shared := set(self.lines).intersection(other.lines)) >= _FEWEST_LINES:
            sample = sorted({*self.lines, *other.lines})[:_SAMPLED_LINES]
            gap *= 1 - _SAME_TEXT * (len(shared.intersection(sample)) / len(sample)) ** 2
        return 1 - gap


def likeness(name: Sequence[int], about: Sequence[int], text: str, having: Mapping[int, int], skills: int) -> Likeness:
    """Describes a skill for comparison. `having` counts, for each term, the `skills` that are described with it."""
    words = {
        term: (1 + math.log(count)) * math.log((skills + _UNSEEN_SKILLS) / (min(having.get(term, 0), skills) + 1))
        for term, count in Counter(about).items()
    }
    length = math.hypot(*words.values()) or 1
    lines = [line for line in map(bytes.strip, text.encode("utf-8", "replace").splitlines()) if line[_SHORTEST_LINE:]]
    sample = sorted(set(map(crc32, lines)))[:_SAMPLED_LINES]
    return Likeness({term: weight / length for term, weight in words.items()}, frozenset(name), tuple(sample))

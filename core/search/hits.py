"""The best skills of an index for a query, by their text alone, each with a confidence."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, permutations

from ..library.callers.audience import Audience
from ..store.records import Skill
from ..store.tables.search.postings import BLOCK, positions
from ..store.tables.search.search_index import Postings
from .confidence import LOOKED_UP, confidence_of
from .index_view import IndexView
from .ranking import emphasis, score_nearness, score_words
from .spelling import guesses
from .terms import Analyser, term_of, words

Shown = Callable[[Skill], bool]
"""Says whether a skill may be a hit."""

CANDIDATES = 20
# Enough to lose a tie, or nearly one, and never enough to hide the one skill that fits.
STANDING = {"active": 1.0, "stale": 0.97, "archived": 0.9}

_TERMS_READ_FOR_PAIRS = 4000
_GLANCED = 400
_RUN = BLOCK // 16
_BACKUP_FOLDER = re.compile(
    r"(?<![a-z])(bak|backups?|old|orig|copy|archived?|previous|deprecated|trash)(?![a-z]).*/", re.IGNORECASE
)
_GUESS_SHARE = 0.7
_SKILLS_WITH_A_RARE_WORD = 3
_SHORT_QUERY_TERMS, _MOST_GUESSED = 12, 3


@dataclass(frozen=True, slots=True)
class Hit:
    skill: Skill
    score: float
    """What orders the hits of one query."""
    confidence: float
    """How well the skill's own text fits, from 0 to 1. It means the same for any query and any library."""
    rank: int = 0
    """Its place among the hits, from 1, leaving aside what was learned from use."""


async def find_hits(
    view: IndexView, query: str, shown: Shown, most: int = CANDIDATES, guessing: bool = True
) -> list[Hit]:
    """Returns the best skills first. With `guessing`, a word that no skill has stands for those that it may mean."""
    analyser = Analyser()
    terms = analyser.terms(query)
    weights = asked = emphasis(terms)
    postings = await view.postings(weights)
    known = {row[0] for row in postings}
    if guessing and len(known) < len(weights) <= _SHORT_QUERY_TERMS:
        unknown = {term: word for term, word in zip(terms, words(query), strict=True) if term not in known}
        if guessed := await _guess(view, unknown, weights, analyser):
            postings += await view.postings(guessed.keys() - weights.keys())
            weights = guessed | weights

    blocks = sorted({row[1] for row in postings})
    points, point, worth = score_words(weights, postings, {block: at for at, block in enumerate(blocks)}, view.size)
    if not view.library.catalogue.is_read:
        await view.library.catalogue.glance(
            [_place(at, blocks) for at in islice(_by_points(points, _GLANCED), _GLANCED)]
        )
    best = _best(view, points, blocks, shown, max(most, CANDIDATES))
    nearness = dict.fromkeys(best, 0.0)
    if len(worth) > 1 and best:
        # Always the same few, so that a longer list begins with the shorter one.
        sequences = await view.sequences(list(best)[:CANDIDATES], _TERMS_READ_FOR_PAIRS)
        placed = {term: worth[term] for term in terms if term in worth}
        near = score_nearness(terms, placed, list(sequences.values()), min(view.size, CANDIDATES))
        nearness.update(zip(sequences, near, strict=True))
    scores = {place: (point * got + nearness[place]) * STANDING[skill.state] for place, (skill, got) in best.items()}
    if not scores:
        return []
    _put_copies_behind(scores, {place: skill for place, (skill, _) in best.items()})
    first = max(scores, key=scores.__getitem__)
    name = set(analyser.terms(best[first][0].name))
    confidence = confidence_of(asked, view.size, scores[first], nearness[first], name)
    if confidence < LOOKED_UP and await _is_looked_up(view, first, asked, postings):
        confidence = LOOKED_UP
    # The others follow the first in proportion, so that confidence falls as the score does.
    share = confidence / scores[first]
    return ranked([Hit(best[place][0], score, share * score) for place, score in scores.items()])


async def _is_looked_up(view: IndexView, place: int, asked: Collection[int], postings: Sequence[Postings]) -> bool:
    """Whether a skill has all of a query that holds a rare word, such as an error code, which scores little."""
    skills_with = Counter[int]()
    for term, _, _, _, _, in_text, _ in postings:
        skills_with[term] += in_text
    if not 0 < min(skills_with[term] for term in asked) <= _SKILLS_WITH_A_RARE_WORD:
        return False
    sequences = await view.sequences([place], _TERMS_READ_FOR_PAIRS)
    found = positions(list(asked), list(sequences.values()))
    return len(asked) == 1 or all(any(found.get(term, ())) for term in asked)


def _put_copies_behind(scores: dict[int, float], skills: Mapping[int, Skill]) -> None:
    """Scores a backup, such as `deploy.bak` or `old/deploy`, just below the live skill whose name it still has."""
    by_name: dict[str, list[int]] = {}
    for place, skill in skills.items():
        by_name.setdefault(skill.name, []).append(place)
    for copy, live in (pair for places in by_name.values() for pair in permutations(places, 2)):
        if skills[live].state != "archived" and _is_copy(skills[copy], skills[live]):
            scores[copy] = min(scores[copy], scores[live] * STANDING["archived"])


def _is_copy(skill: Skill, of: Skill) -> bool:
    """Of two skills of one name, whether the first has the folder of a backup, or is described alike further down."""
    is_deeper_twin = skill.description == of.description and skill.id.endswith(f"/{of.id}") and skill.id[0] != "@"
    return not _has_backup_folder(of) and (_has_backup_folder(skill) or is_deeper_twin)


def _has_backup_folder(skill: Skill) -> bool:
    return skill.leaf_name != skill.name or bool(_BACKUP_FOLDER.search(skill.id))


def own_first(hits: list[Hit], audience: Audience) -> list[Hit]:
    """Returns the hits with each of the project's own skills moved ahead of any other of its name."""
    ordered = list(hits)
    for own in (hit for hit in hits if audience.is_own(hit.skill)):
        namesakes = (hit for hit in ordered if hit.skill.name == own.skill.name and not audience.is_own(hit.skill))
        if (other := next(namesakes, None)) and (at := ordered.index(other)) < ordered.index(own):
            ordered.remove(own)
            ordered.insert(at, Hit(own.skill, other.score, other.confidence, other.rank))
            ordered[at + 1] = replace(other, rank=other.rank + 1)
    return ordered


def ranked(hits: Sequence[Hit]) -> list[Hit]:
    """Returns the hits in the order of their scores, each with its rank."""
    return [Hit(hit.skill, hit.score, hit.confidence, rank) for rank, hit in enumerate(best_first(hits), 1)]


def best_first(hits: Sequence[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)


async def _guess(
    view: IndexView, unknown: Mapping[int, str], weights: Mapping[int, float], analyser: Analyser
) -> dict[int, float]:
    guessed: dict[int, float] = {}
    for term, word in list(unknown.items())[:_MOST_GUESSED]:
        for stem in await guesses(view.library.store.db, word, analyser.stem):
            guessed[term_of(stem)] = _GUESS_SHARE * weights[term]
    return guessed


def _best(
    view: IndexView, points: list[int], blocks: Sequence[int], shown: Shown, most: int
) -> dict[int, tuple[Skill, int]]:
    """Maps the places of the best skills that are shown to those skills and their points. Ties go by state and id."""
    found: dict[int, tuple[Skill, int]] = {}
    # Asking whether every skill is shown would cost more than scoring them all.
    for score, tied in groupby(_by_points(points, 2 * most), points.__getitem__):
        skills = [(place, skill) for at in tied if (skill := view.skill_at(place := _place(at, blocks)))]
        for place, skill in sorted(skills, key=lambda one: (-STANDING[one[1].state], one[1].id)):
            if shown(skill):
                found[place] = skill, score
                if len(found) == most:
                    return found
    return found


def _place(position: int, blocks: Sequence[int]) -> int:
    return blocks[position // BLOCK] * BLOCK + position % BLOCK


def _by_points(points: list[int], first: int) -> Iterator[int]:
    """The positions that have points, the highest first. Those after the `first` are sorted only if they are wanted."""
    # `max` is several times as quick as a loop of ours, and most runs of points hold none of the highest.
    tops = {start: max(points[start : start + _RUN]) for start in range(0, len(points), _RUN)}
    least = max(1, min(heapq.nlargest(first, tops.values() if len(tops) > first else points), default=0))
    runs = [range(start, start + _RUN) for start, top in tops.items() if top >= least]
    yield from sorted([at for run in runs for at in run if points[at] >= least], key=points.__getitem__, reverse=True)
    yield from sorted([at for at, got in enumerate(points) if 0 < got < least], key=points.__getitem__, reverse=True)

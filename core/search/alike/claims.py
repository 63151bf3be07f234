"""Whether two memory entries say the same or the opposite, judged by their words alone. These are pure functions."""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from ..terms import Analyser, words

Relation = Literal["same", "opposite", "alike"]
"""Alike entries differ in a word or two, which may be a rewording or a change of mind."""

_AGAINST = "\0"
_READ_CHARACTERS, _READ_SENTENCES = 2000, 12
_SENTENCE_END = re.compile(r"[.!?](?:\s+|$)|[\n。！？]")
_CLAUSE_END = re.compile(rf"{_SENTENCE_END.pattern}|[,;:](?:\s+|$)|[，；：()（）—]|\s-\s|\bbut\b|但是?")
_PREFERRED_OVER = re.compile(r"(\bprefer\w*\b[^.,;]{1,80}?)\bover\b")
_ALIKE, _VERY_ALIKE, _COVERED = 0.5, 0.6, 0.75


class Related(NamedTuple):
    entry: str
    relation: Relation
    score: float


def related_entries(text: str, entries: Iterable[str]) -> list[Related]:
    """The entries that repeat a text or seem to contradict it, the closest first."""
    news, found = list(_readings(text)), list[Related]()
    for entry in entries:
        pairs = product(news, _readings(entry))
        fits: list[tuple[float, Relation]] = [(_overlap(*pair), how) for pair in pairs if (how := _relation(*pair))]
        if fits:
            score, relation = max(fits, key=lambda fit: (fit[1] == "opposite", fit[0]))
            found.append(Related(entry, relation, score))
    return sorted(found, key=lambda related: -related.score)


def entry_that_says(text: str, entries: Iterable[str]) -> str | None:
    """The entry that already says what a sentence asks for, if there is one. It may say more."""
    new = _claim(text)
    fits = [(_overlap(new, old), entry) for entry in entries for old in _readings(entry) if _covers(old, new)]
    return max(fits)[1] if fits else None


@dataclass(frozen=True, slots=True)
class _Claim:
    """The stems of the words that a text is for, and of those that it is against."""

    wanted: frozenset[str]
    refused: frozenset[str]

    @property
    def stems(self) -> frozenset[str]:
        return self.wanted | self.refused


def _relation(a: _Claim, b: _Claim) -> Relation | None:
    if _refuses(a, b) or _refuses(b, a) or _are_rivals(a, b):
        return "opposite"
    if _implies(a, b) or _implies(b, a):
        return "same" if _overlap(a, b) >= _ALIKE else None
    # Two things that are both refused are two rules, however alike their words are.
    if a.refused - b.refused and b.refused - a.refused and not a.refused & b.refused:
        return None
    differs_in_one_word = max(_size(a.stems - b.stems), _size(b.stems - a.stems)) <= 1
    return "alike" if _overlap(a, b) >= (_ALIKE if differs_in_one_word else _VERY_ALIKE) else None


def _implies(said: _Claim, asked: _Claim) -> bool:
    """Whether a claim holds nearly all of another, on the same side, and is not mostly about something else."""
    agreed = (said.wanted & asked.wanted) | (said.refused & asked.refused)
    if not agreed or said.wanted & asked.refused or said.refused & asked.wanted or _are_rivals(said, asked):
        return False
    missing = asked.stems - agreed
    if any(stem[0].isdigit() for stem in missing):
        return False
    return _size(agreed) >= _COVERED * _size(asked.stems) and _overlap(said, asked) >= _ALIKE


def _covers(said: _Claim, asked: _Claim) -> bool:
    """Whether nothing is lost if only the first claim is kept. In doubt it is not, since a lesson would go unsaved."""
    # "Run the linter first" does not say "Run the tests first", nor "Never force-push" "Never push".
    says_another = asked.stems - said.stems and said.stems - asked.stems
    refuses_less = _size(asked.refused) > 1 and said.refused - asked.refused
    return _implies(said, asked) and not (says_another or refuses_less)


def _refuses(a: _Claim, b: _Claim) -> bool:
    """Whether the second claim is for most of what the first is against, in the same matter."""
    flipped = a.refused & b.wanted
    shared = _size(a.stems & b.stems)
    return bool(flipped) and 2 * _size(flipped) > _size(a.refused) and 2 * shared >= min(_size(a.stems), _size(b.stems))


def _are_rivals(a: _Claim, b: _Claim) -> bool:
    """Whether the claims choose differently among known alternatives, in the same matter."""
    for choices in _vocabulary().rivals:
        mine, theirs = a.wanted & choices, b.wanted & choices
        if mine and theirs and not mine & theirs:
            rest, other = a.wanted - choices, b.wanted - choices
            if 2 * _size(rest & other) >= min(_size(rest), _size(other)):
                return True
    return False


def _overlap(a: _Claim, b: _Claim) -> float:
    """The share of their words that two claims have in common, from 0 to 1."""
    return 2 * _size(a.stems & b.stems) / (_size(a.stems) + _size(b.stems) or 1)


def _size(stems: Set[str]) -> float:
    """Counts words. A Chinese word has about two characters, each of which is a stem here."""
    return sum(0.5 if _is_han(stem[0]) else 1 for stem in stems)


def _readings(entry: str) -> Iterator[_Claim]:
    """An entry as a whole, and each of its sentences if it has several."""
    yield _claim(entry)
    if len(sentences := [part for part in _SENTENCE_END.split(entry[:_READ_CHARACTERS]) if part.strip()]) > 1:
        yield from map(_claim, sentences[:_READ_SENTENCES])


@lru_cache(maxsize=1024)
def _claim(text: str) -> _Claim:
    vocabulary, stem = _vocabulary(), Analyser().stem
    plain = text[:_READ_CHARACTERS].casefold().replace("’", "'").replace(_AGAINST, " ")
    wanted, refused = set[str](), set[str]()
    for clause in _CLAUSE_END.split(_PREFERRED_OVER.sub(r"\1 not ", plain)):
        clause = vocabulary.pattern.sub(lambda found: f" {vocabulary.meanings[found[0]]} ", clause)
        before, *after = (
            {stem(word) for word in words(part) if len(word) == 1 or not any(map(_is_han, word))}
            for part in clause.split(_AGAINST)
        )
        if after and not any(after):
            # As in "npm is not allowed".
            refused |= before
        else:
            wanted |= before
            refused.update(*after)
    return _Claim(frozenset(wanted), frozenset(refused - wanted))


class _Vocabulary(NamedTuple):
    pattern: re.Pattern[str]
    meanings: dict[str, str]
    """What each phrase is replaced by."""
    rivals: list[frozenset[str]]


@cache
def _vocabulary() -> _Vocabulary:
    meanings: dict[str, str] = {}
    rivals: list[frozenset[str]] = []
    for line in Path(__file__).with_name("claim_words.txt").read_text(encoding="utf-8").splitlines():
        kind, _, listed = line.partition(": ")
        phrases = listed.split(", ")
        if kind == "rivals":
            rivals.append(frozenset(map(Analyser().stem, phrases)))
        elif kind in ("against", "filler", "same"):
            meanings |= dict.fromkeys(phrases, {"against": _AGAINST, "filler": "", "same": phrases[0]}[kind])
    longest_first = sorted(meanings, key=len, reverse=True)
    spaced = "|".join(re.escape(phrase) for phrase in longest_first if phrase.isascii())
    unspaced = "|".join(phrase for phrase in longest_first if not phrase.isascii())
    return _Vocabulary(re.compile(rf"(?<![a-z0-9-])(?:{spaced})(?![a-z0-9-])|{unspaced}"), meanings, rivals)


def _is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff"

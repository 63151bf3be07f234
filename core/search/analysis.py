"""Turns skills' files into postings. Run as a program, it does so for another process, until that one ends."""

import gc
import pickle
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, NamedTuple

from .. import limits
from ..errors import SkillkeepError
from ..skills.frontmatter import split
from ..store.files import read_bytes
from ..store.records import Skill, digest_of
from ..store.scan.slow_roots import is_hanging
from ..store.tables.search.postings import BLOCK, MAX_WEIGHT, USUAL_TERMS, WEIGHT_BITS, Batch, join_terms, sequence_of
from ..text.encoding import decode
from .terms import Analyser

# BM25's k1 and b. The usual lengths are fixed, so that a weight can be stored once and for all.
_K1, _B = 1.2, 0.5
_USUAL_ABOUT_TERMS = 35


def about(skill: Skill) -> str:
    """Returns a skill's name, description and `when_to_use`, and its folder's name if that differs."""
    folder = "" if skill.leaf_name == skill.name else skill.leaf_name
    return " ".join(filter(None, (folder, skill.name, skill.description, skill.when_to_use)))


def read_body(skill: Skill) -> str:
    """Returns a skill's text below the frontmatter, which is empty when the file cannot be read."""
    try:
        return "" if is_hanging(skill.base) else split(decode(read_main(skill)).text).body
    except SkillkeepError:
        return ""


def read_main(skill: Skill) -> bytes:
    """Returns the bytes of a skill's SKILL.md, which are empty when it cannot be read."""
    return _read(f"{skill.directory}/{skill.main}")


def _read(path: str) -> bytes:
    try:
        return read_bytes(path, limits.SKILL_MD_BYTES, path)
    except (OSError, SkillkeepError):
        return b""


class Subject(NamedTuple):
    """All that the analysis of a skill depends on."""

    key: int
    id: str
    about: str
    path: str
    digest: str

    @classmethod
    def of(cls, skill: Skill, key: int) -> "Subject":
        return cls(key, skill.id, about(skill), f"{skill.directory}/{skill.main}", skill.digest)


def send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def analyse_files(subjects: Iterable[Subject], analyser: Analyser) -> Batch:
    return analyse_texts(((subject, _read(subject.path)) for subject in subjects), analyser)


def analyse_texts(texts: Iterable[tuple[Subject, bytes]], analyser: Analyser) -> Batch:
    """Returns the postings of skills of one block, each given with the bytes of its SKILL.md."""
    in_about: defaultdict[int, list[int]] = defaultdict(list)
    in_text: defaultdict[int, list[int]] = defaultdict(list)
    sequences: list[bytes] = []
    unread: set[int] = set()
    abouts: list[str] = []
    for subject, data in texts:
        if digest_of(data) != subject.digest:
            unread.add(subject.key)
        described = analyser.terms(subject.about)
        terms = analyser.terms(f"{subject.id} {decode(data).text}")
        counts = Counter(terms)
        # Escapes in the frontmatter can hide words of the description from the raw text.
        if missing := [term for term in described if term not in counts]:
            counts.update(missing)
            terms.extend(missing)
        _post(in_about, Counter(described), subject.key, len(described) / _USUAL_ABOUT_TERMS)
        _post(in_text, counts, subject.key, len(terms) / USUAL_TERMS)
        sequences.append(sequence_of(terms))
        abouts.append(subject.about)
    return Batch(join_terms(in_about, in_text), sequences, analyser.stems(" ".join(abouts)), unread)


def _post(lists: defaultdict[int, list[int]], counts: Counter[int], key: int, length: float) -> None:
    slot, half = key % BLOCK << WEIGHT_BITS, _K1 * (1 - _B + _B * length)
    entries = {count: slot | max(1, round(MAX_WEIGHT * count / (count + half))) for count in set(counts.values())}
    for term, count in counts.items():
        lists[term].append(entries[count])


def _work() -> None:
    gc.disable()
    analyser = Analyser(is_large_job=True)
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            send(analyse_files(map(Subject._make, pickle.load(sys.stdin.buffer)), analyser), sys.stdout.buffer)


if __name__ == "__main__":
    _work()

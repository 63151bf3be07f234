"""Turns skills' files into postings. Run as a program, it does so for another process, until that one ends."""

import gc
import pickle
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, cast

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
    try:
        return read_bytes(f"{skill.directory}/{skill.main}", limits.SKILL_MD_BYTES, skill.main)
    except (OSError, SkillkeepError):
        return b""


class Analyst:
    """Analyses here or, if `apart`, in a process of its own. A large job there uses another core, holds up no
    request and leaves no memory behind. Should that process fail, the work is done here.
    """

    def __init__(self, apart: bool = False) -> None:
        self._analyser = Analyser()
        self._process: subprocess.Popen[bytes] | None = None
        if apart and sys.executable:
            with suppress(OSError):
                # -P keeps the working directory, which is some user's project, out of the import path.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        self._closed = False

    def analyse(self, skills: list[Skill]) -> Batch:
        if process := self._process:
            try:
                _send(skills, cast(IO[bytes], process.stdin))
                return pickle.load(cast(IO[bytes], process.stdout))
            except (OSError, EOFError, ValueError, pickle.PickleError):
                if self._closed:
                    raise
                self.close()
        return _analyse(skills, self._analyser)

    def close(self) -> None:
        process, self._process, self._closed = self._process, None, True
        if process:
            process.kill()
            with suppress(OSError), process:
                pass


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _analyse(skills: list[Skill], analyser: Analyser) -> Batch:
    return analyse_texts(((skill, read_main(skill)) for skill in skills), analyser)


def analyse_texts(texts: Iterable[tuple[Skill, bytes]], analyser: Analyser) -> Batch:
    """Returns the postings of skills of one block, each given with the bytes of its SKILL.md."""
    in_about: defaultdict[int, list[int]] = defaultdict(list)
    in_text: defaultdict[int, list[int]] = defaultdict(list)
    sequences: list[bytes] = []
    unread: set[int] = set()
    abouts: list[str] = []
    for skill, data in texts:
        if digest_of(data) != skill.digest:
            unread.add(skill.key)
        abouts.append(about(skill))
        described = analyser.terms(abouts[-1])
        terms = analyser.terms(f"{skill.id} {decode(data).text}")
        counts = Counter(terms)
        # Escapes in the frontmatter can hide words of the description from the raw text.
        if missing := [term for term in described if term not in counts]:
            counts.update(missing)
            terms.extend(missing)
        _post(in_about, Counter(described), skill.key, len(described) / _USUAL_ABOUT_TERMS)
        _post(in_text, counts, skill.key, len(terms) / USUAL_TERMS)
        sequences.append(sequence_of(terms))
    return Batch(join_terms(in_about, in_text), sequences, analyser.stems(" ".join(abouts)), unread)


def _post(lists: defaultdict[int, list[int]], counts: Counter[int], key: int, length: float) -> None:
    slot, half = key % BLOCK << WEIGHT_BITS, _K1 * (1 - _B + _B * length)
    entries = {count: slot | max(1, round(MAX_WEIGHT * count / (count + half))) for count in set(counts.values())}
    for term, count in counts.items():
        lists[term].append(entries[count])


def _work() -> None:
    gc.disable()
    analyser = Analyser()
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            _send(_analyse(pickle.load(sys.stdin.buffer), analyser), sys.stdout.buffer)


if __name__ == "__main__":
    _work()

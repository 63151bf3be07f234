"""Made-up skill libraries whose words are spread as in real ones, and tasks to search them with.

A third of the words are English function words, and the rest follow Zipf's law. Each skill leans on the words of
its topic and repeats a few of its own. The same seed gives the same bytes, and a smaller library is the start of a
larger one.
"""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

VERSION = 1
_VOCABULARY, _TOPICS, _CATEGORIES = 80_000, 400, 40
_BODY_BYTES, _REFERENCE_BYTES = 4_700, 1_000
_MOST_WITH_REFERENCES = 30_000
"""The skills of a larger library have no reference files, which would take 300,000 more inodes."""
_FUNCTION_WORDS = ("the", "to", "and", "a", "of", "for", "in", "with", "is", "or", "when", "that", "not", "on", "it")
_SYLLABLES = [c + v for c in "bcdfgklmnprstvz" for v in "aeiou"]


@dataclass(frozen=True)
class Made:
    id: str
    description: str
    topic: list[str]
    own: list[str]

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]


@cache
def _vocabulary() -> list[str]:
    rng, found = random.Random(0), {}
    while len(found) < _VOCABULARY:
        found["".join(rng.choices(_SYLLABLES, k=rng.choice((2, 3, 3, 4)))) + rng.choice("nrtkm")] = None
    return list(found)


@cache
def _general() -> list[str]:
    """A long run of ordinary text, to draw from."""
    weights = [(rank + 20) ** -1.25 for rank in range(_VOCABULARY)]
    return random.Random(1).choices(_vocabulary(), weights, k=1_000_000)


@cache
def _topic(number: int) -> list[str]:
    rng = random.Random(f"topic {number}")
    return rng.choices(rng.sample(_vocabulary()[100:10_000], 60), [1 / (rank + 3) for rank in range(60)], k=600)


def _words(rng: random.Random, count: int, topic: list[str], own: list[str], focus: float) -> list[str]:
    sources = (_FUNCTION_WORDS, _general(), topic, own)
    return list(map(rng.choice, rng.choices(sources, (0.33, 0.67 - focus, focus * 0.7, focus * 0.3), k=count)))


def made(number: int) -> Made:
    rng = random.Random(f"skill {number}")
    subject = rng.randrange(_TOPICS)
    topic, own = _topic(subject), rng.sample(_vocabulary()[500:], 6)
    words = _words(rng, rng.randint(20, 50), topic, own, 0.35)
    description = f"{' '.join(words[:10]).capitalize()}. Use when {' '.join(words[10:])}."
    return Made(f"{_vocabulary()[subject % _CATEGORIES]}/{topic[0]}-{own[0]}-{number}", description, topic, own)


def task(skill: Made, rng: random.Random) -> str:
    """One sentence of 20 words: a few from the description, the rest from the topic and from ordinary text."""
    words = rng.sample(skill.description.lower().replace(".", "").split(), 5)
    words += _words(rng, 13, skill.topic, skill.own, 0.2)
    rng.shuffle(words)
    return f"Help me {' '.join(words)}."


def _prose(rng: random.Random, skill: Made, size: int) -> str:
    words = _words(rng, size // 6, skill.topic, skill.own, 0.15)
    lines = [" ".join(words[at : at + 12]).capitalize() for at in range(0, len(words), 12)]
    text = "".join(f"- {line}.\n" if at % 8 else f"\n## {line[:30].strip()}\n\n" for at, line in enumerate(lines))
    return text[: text.rindex("\n", 0, size) + 1]


def skill_text(skill: Made) -> str:
    body = _prose(random.Random(skill.id), skill, _BODY_BYTES)
    links = "See [usage](references/usage.md) and [pitfalls](references/pitfalls.md).\n"
    return f"---\nname: {skill.name}\ndescription: {skill.description}\n---\n# {skill.name}\n{body}\n{links}"


def library(cache_folder: Path, size: int) -> Path:
    """The folder of a library of that many skills, written unless it is there already."""
    folder = cache_folder / f"library-{VERSION}-{size}"
    if not folder.exists():
        partial = folder.with_name(folder.name + "-partial")
        # A run that was stopped goes on from the last skill that it began.
        for number in range(max(0, sum(1 for _ in partial.glob("*/*")) - 1), size):
            skill, rng = made(number), random.Random(number)
            (partial / skill.id).mkdir(parents=True, exist_ok=True)
            (partial / skill.id / "SKILL.md").write_text(skill_text(skill), encoding="utf-8")
            for name in ("usage", "pitfalls") if size <= _MOST_WITH_REFERENCES else ():
                path = partial / skill.id / "references" / f"{name}.md"
                path.parent.mkdir(exist_ok=True)
                path.write_text(_prose(rng, skill, _REFERENCE_BYTES), encoding="utf-8")
        partial.rename(folder)
    return folder

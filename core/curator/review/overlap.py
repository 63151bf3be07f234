"""Pairs of skills that may do one job."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

from ...library.callers.access import PERSON
from ...library.library import Library
from ...search.alike.similarity import ALIKE, Likeness, likeness
from ...search.analysis import about, read_body
from ...search.terms import Analyser
from ...store.records import Skill

_TELLING_TERMS, _TELLING_LINES = 12, 3
# These keep the work in proportion to the library, even when thousands of skills come from one template.
_LATEST, _COMPARED, _MOST_PARTNERS = 300, 24, 10


@dataclass(frozen=True, slots=True)
class Overlap:
    a: Skill
    b: Skill
    score: float
    """From 0.5 to 1."""


async def find_overlaps(library: Library, skills: Sequence[Skill] | None = None) -> list[Overlap]:
    """The similar pairs among the given skills, or all live ones, the likest first. Reading them is not use."""
    live = await library.skills(hidden=True)
    # Words are weighed over the skills that the search index holds, so that `near_twins` gives a pair the same score.
    everything = [skill for skill in library.catalogue.rows.values() if not skill.problem]
    by_project: dict[str | None, list[Skill]] = {}
    audience = library.audience(PERSON)
    for skill in live if skills is None else skills:
        by_project.setdefault(audience.project_of(skill), []).append(skill)
    return await asyncio.to_thread(_find, list(by_project.values()), everything)


def _find(projects: Sequence[Sequence[Skill]], everything: Sequence[Skill]) -> list[Overlap]:
    """Looks within each project, and among the global skills. Two projects may well each have their own `deploy`."""
    analyser = Analyser(is_large_job=True)
    having = Counter(chain.from_iterable(set(analyser.terms(about(skill))) for skill in everything))
    found = [pair for skills in projects for pair in _pairs(skills, analyser, having, len(everything))]
    return sorted(found, key=lambda overlap: (-overlap.score, overlap.a.id, overlap.b.id))


def _pairs(skills: Sequence[Skill], analyser: Analyser, having: Counter[int], total: int) -> list[Overlap]:
    terms = analyser.terms
    skills = sorted(skills, key=lambda skill: skill.id)
    seen: list[Likeness] = []
    holders: dict[Hashable, list[int]] = {}
    found: list[Overlap] = []
    for number, skill in enumerate(skills):
        this = likeness(terms(skill.name), terms(about(skill)), read_body(skill), having, total)
        signs = _signs(this, having)
        shared = Counter(chain.from_iterable(holders.get(sign, [])[-_LATEST:] for sign in signs))
        near = {other for other, _ in shared.most_common(_COMPARED)}.union(holders.get(this.name, [])[-_COMPARED:])
        scored = sorted(((round(this.to(seen[other]), 3), other) for other in near), reverse=True)
        found += [Overlap(skills[other], skill, score) for score, other in scored[:_MOST_PARTNERS] if score >= ALIKE]
        seen.append(this)
        for sign in (*signs, this.name):
            holders.setdefault(sign, []).append(number)
    return found


def _signs(skill: Likeness, having: Counter[int]) -> list[Hashable]:
    """What a skill like this one would very likely have too."""
    shared = [term for term in skill.words if having[term] > 1]
    weightiest = sorted(shared, key=lambda term: (-skill.words[term], term))[:_TELLING_TERMS]
    return [*weightiest, *(-line for line in skill.lines[:_TELLING_LINES])]

"""Probes: the queries that should find a skill. They are those that led agents to it, and its own trigger evals."""

import asyncio
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ... import limits
from ...errors import SkillkeepError
from ...library.library import Library
from ...library.merges import absorber
from ...skills.triggers import SUFFIXES, Trigger, read_triggers
from ...store.files import read_bytes, stamp_of
from ...store.records import Skill
from ...store.scan.slow_roots import is_hanging
from .learning import taught_queries

_SHOWN_HITS = 5
_EVAL_FOLDERS = ("evals", "eval", "tests")
_EVAL_NAME = re.compile(r"(?<![a-z])(?:evals?|triggers?|queries)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Probe:
    skill: Skill
    case: Trigger
    source: Literal["use", "evals"]
    project: str = ""
    """The project in which an agent asked."""
    is_prompt: bool = False
    """Whether it led to the skill by a suggestion."""


def remembered_probes(library: Library, terms: Collection[int] | None = None) -> list[Probe]:
    """Returns the queries that led to a skill, the newest first. Those of a merged skill go to its absorber."""
    if not (taught := taught_queries(library, terms)):
        return []
    catalogue = library.catalogue
    skills = {skill.identity: skill for skill in catalogue.served.values()}
    probes: list[Probe] = []
    for one in taught:
        if skill := skills.get(one.skill):
            # A skill that came first must stay first. One that was picked from further down must stay in sight.
            case = Trigger(one.text, True, 1 if one.rank == 1 else max(one.rank, _SHOWN_HITS))
            probes.append(Probe(absorber(catalogue, skill), case, "use", one.project, one.kind == "prompt"))
    return probes


class ShippedEvals:
    """Reads the trigger evals of skills. It remembers which have none, since a look into every folder takes time."""

    def __init__(self, library: Library) -> None:
        self._without: dict[int, int] = {}
        """Maps keys to stamps. A new file or folder in a skill changes its stamp."""

    async def probes(self, skills: Iterable[Skill], warnings: list[str]) -> list[Probe]:
        """Returns the cases that these skills ship. Each file that cannot be read adds a warning."""
        unknown = [skill for skill in skills if not skill.stamp or self._without.get(skill.key) != skill.stamp]
        if len(unknown) <= 1 and all(skill.in_home for skill in unknown):
            # Every edit of a skill waits for this, and a trip to a thread would take longer.
            return self._probes(unknown, warnings)
        return await asyncio.to_thread(self._probes, unknown, warnings)

    def _probes(self, skills: list[Skill], warnings: list[str]) -> list[Probe]:
        probes: list[Probe] = []
        for skill in skills:
            if not is_hanging(skill.base):
                cases = [case for file in self._files(skill) for case in _read(skill, file, warnings)]
                probes += [Probe(skill, case, "evals") for case in dict.fromkeys(cases)]
        return probes

    def _files(self, skill: Skill) -> list[str]:
        names = _listed(skill.directory)
        folders = [name for name in names if name.lower() in _EVAL_FOLDERS]
        inside = [f"{folder}/{name}" for folder in folders for name in _listed(f"{skill.directory}/{folder}")]
        files = [file for file in (*names, *inside) if file.lower().endswith(SUFFIXES) and _EVAL_NAME.search(file)]
        # A repository that is served in place may keep the cases of all its skills beside its folder of skills.
        if not skill.in_home and os.path.isfile(f"{skill.directory}/{(beside := _beside(skill))}"):
            files.append(beside)
        if not files and not folders:
            self._without[skill.key] = skill.stamp
        return files


def _beside(skill: Skill) -> str:
    return f"../../evals/cases/{skill.leaf_name}.json"


def _listed(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    return []


def _read(skill: Skill, file: str, warnings: list[str]) -> list[Trigger]:
    path, shown = f"{skill.directory}/{file}", f"{skill.id}/{file}"
    try:
        stamp = stamp_of(os.stat(path))
        read = _cases if stamp else _cases.__wrapped__
        return read(path, stamp, shown, (skill.id, skill.name, skill.leaf_name))
    except OSError as error:
        warnings.append(f"{shown} cannot be read, so its cases were left out: {error.strerror}.")
    except SkillkeepError as error:
        warnings.append(str(error))
    return []


@lru_cache(maxsize=2000)
def _cases(path: str, stamp: int, shown: str, names: tuple[str, ...]) -> list[Trigger]:
    """Reads a file once for each stamp, since every new skill is tried against the cases of all the others."""
    cases = read_triggers(read_bytes(path, limits.EVAL_FILE_BYTES, shown), shown, set(names))
    return [case._replace(query=case.query[: limits.QUERY_CHARACTERS]) for case in cases]

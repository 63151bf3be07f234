"""Replaying probes, to learn whether each still finds its skill. No model is asked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...library.callers.audience import Audience
from ...library.library import Library
from ...library.projects.registry import Project
from ...store.layout import project_in
from ...store.records import Skill
from ..confidence import SUGGESTED_FROM
from ..hits import Hit, own_first
from ..index_view import IndexView
from ..query import by_text, judge, prepare
from .probes import Probe, ShippedEvals, remembered_probes
from .suggesting import candidates

_MOST_HITS = 100


class Lost(NamedTuple):
    probe: Probe
    to: Skill | None
    """The skill that is now the best hit. None when nothing fits."""


@dataclass(slots=True)
class CheckedSkill:
    skill: Skill
    queries: int = 0
    """How many queries should find it."""
    lost: list[Lost] = field(default_factory=list[Lost])
    unwanted: list[str] = field(default_factory=list[str])
    """The requests that its evals say are not for it, and for which it would be suggested first."""


class Replay:
    """Searches as an agent would, but by the skills' text alone: what was learned from a query would always find it."""

    def __init__(self, library: Library, here: Project | None, probes: Sequence[Probe]) -> None:
        self._library, self._here, self._projects = library, here, library.projects.names
        self._claims: dict[str, set[int]] = {}
        for probe in probes:
            if probe.case.wanted:
                self._claims.setdefault(probe.case.query, set()).add(probe.skill.key)

    def applies(self, probe: Probe) -> bool:
        """Whether the probe's skill is meant to be found at all."""
        return probe.skill.state != "archived" and not probe.skill.hidden and self._audience(probe).shows(probe.skill)

    async def lost(self, view: IndexView, probe: Probe) -> Lost | None:
        """Returns who has the probe's query, unless its own skill does."""
        case, key = probe.case, probe.skill.key
        hits = await self._hits(view, probe)
        if judge(case.query, hits[: max(5, case.top)]) == "none":
            return Lost(probe, None)
        # Another skill that is as good an answer takes nothing away.
        fine = self._claims.get(case.query, set[int]()) - {key}
        rivals = [
            hit.skill
            for hit in hits
            if hit.skill.key == key or not (hit.skill.key in fine or hit.skill.name in case.alternatives)
        ]
        return None if any(skill.key == key for skill in rivals[: case.top]) else Lost(probe, hits[0].skill)

    async def would_suggest(self, view: IndexView, probe: Probe) -> bool:
        hits = await self._hits(view, probe)
        return bool(hits) and hits[0].skill.key == probe.skill.key and hits[0].confidence >= SUGGESTED_FROM

    async def _hits(self, view: IndexView, probe: Probe) -> list[Hit]:
        audience = self._audience(probe)

        # A merged skill in the archive still draws its old queries, which would hide what the merge lost.
        def shown(skill: Skill) -> bool:
            return not (skill.hidden or skill.state == "archived") and audience.shows(skill)

        if probe.is_prompt or not probe.case.wanted:
            hits = [hit for hit in await candidates(view, probe.case.query, audience) if shown(hit.skill)]
        else:
            hits = await by_text(view, probe.case.query, shown, min(probe.case.top, _MOST_HITS))
        return own_first(hits, audience)

    def _audience(self, probe: Probe) -> Audience:
        name = project_in(probe.skill.id) or probe.project
        project = self._here if self._here and self._here.name == name else Project(name) if name else None
        return Audience(False, "", project, self._projects, self._library.catalogue)


async def check(
    library: Library, here: Project | None, only: Collection[Skill], warnings: list[str]
) -> list[CheckedSkill]:
    """Replays the probes of some skills or, given none, of every skill that has any. Returns the skills by id."""
    await prepare(library)
    shipped = await library.cache(ShippedEvals).probes(only or list(library.catalogue.served.values()), warnings)
    probes = [*remembered_probes(library), *shipped]
    replay, view = Replay(library, here, probes), IndexView(library)
    checked = {skill.key: CheckedSkill(skill) for skill in only}
    for probe in distinct(probes):
        if replay.applies(probe) and (not only or probe.skill.key in checked):
            result = checked.setdefault(probe.skill.key, CheckedSkill(probe.skill))
            if probe.case.wanted:
                result.queries += 1
                result.lost += filter(None, [await replay.lost(view, probe)])
            elif await replay.would_suggest(view, probe):
                result.unwanted.append(probe.case.query)
    return sorted(checked.values(), key=lambda result: result.skill.id)


def distinct(probes: Sequence[Probe]) -> list[Probe]:
    """Returns the first probe of each skill with each query."""
    found: dict[tuple[int, str], Probe] = {}
    for probe in probes:
        found.setdefault((probe.skill.key, probe.case.query), probe)
    return list(found.values())

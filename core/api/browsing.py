"""The skills and their use, a page at a time, for a reader who looks around. Nothing here counts as a use."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from ..clock import from_epoch
from ..library.callers.audience import Audience
from ..library.categories import count_below
from ..library.library import Library
from ..library.survey import SkillSurvey, Surveys
from ..library.view import OpenFile
from ..search.query import search
from ..search.use.reasons import Reasons, reasons_for
from ..store.layout import ARCHIVE, BUNDLED, project_folder
from ..store.records import Skill
from ..store.tables.feedback import Feedback, latest_feedback
from ..store.tables.usage import DAY, Use
from .base import SessionPart
from .paging import Paged, paged
from .skills import is_in_state

GLOBAL = "-"
"""Stands for no project where a project's name is asked for. No project can have this name."""
STATES = ("active", "stale", "archived", "pinned", "disabled")
ORIGINS = ("agent", "user", "installed", "bundled")

_SKILLS_ON_A_PAGE, _HITS, _MOST_USED, _FEEDBACK_SHOWN = 40, 40, 5, 20


@dataclass(frozen=True, slots=True)
class SkillFilter:
    """An empty field lets all through, except that archived skills are listed only when they are asked for."""

    query: str = ""
    project: str = ""
    category: str = ""
    origin: str = ""
    state: str = ""
    order: Literal["name", "uses", "newest"] = "name"
    """With a query, `name` stands for the best first."""


@dataclass(frozen=True, slots=True)
class UseOverTime:
    days: list[tuple[date, int]]
    """Every day of the span in UTC, the oldest first."""
    most_used: list[tuple[Skill, int]]

    @property
    def total(self) -> int:
        return sum(uses for _, uses in self.days)


def name_of(skill: Skill) -> str:
    """The name that opens this very skill, even an archived one whose id another has now."""
    return skill.place if skill.root == ARCHIVE else skill.id


class Browsing(SessionPart):
    def now(self) -> datetime:
        return self._library.clock()

    async def survey(self, opened: OpenFile) -> SkillSurvey:
        """What a skill can do, as `install` lists it."""
        return await self._library.cache(Surveys).of(opened)

    async def version(self) -> str:
        """A text that differs from the last answer when anything was stored, or edited by hand, since."""
        await self._library.fresh()
        return f"{self._library.catalogue.seq}.{await self._library.store.db.data_version()}"

    def projects(self) -> list[str]:
        return sorted(self._library.projects.projects)

    async def is_new(self) -> bool:
        """Whether the home has nothing yet but the skills that ship with Skillkeep."""
        await self._library.fresh()
        has_skills = any(skill.root != BUNDLED for skill in self._library.catalogue.served.values())
        return not has_skills and not await self._library.store.history.log(limit=1)

    async def count(self) -> int:
        return len((await self._shelf(self._audience)).live)

    async def categories(self) -> dict[str, int]:
        """The top categories, each with how many live skills it holds."""
        return (await self._shelf(self._audience)).categories

    async def skills(self, wanted: SkillFilter, page: int = 1) -> Paged[tuple[Skill, Use]]:
        """The person sees every project's skills, and an agent those of the project that the filter names."""
        library, audience = self._library, self._audience
        if wanted.project and not audience.is_person:
            audience = library.audience(self.actor.in_project(wanted.project))
        shelf = await self._shelf(audience)
        skills = _filtered(shelf, wanted, audience)
        if wanted.query.strip():
            skills = await self._matching(skills, wanted.query)
        if wanted.order == "newest":
            skills = sorted(skills, key=lambda skill: -skill.since)
        elif wanted.order == "uses" and self.actor.is_owner:
            uses = await library.store.usage.totals()
            skills = sorted(skills, key=lambda skill: -uses.get(skill.key, 0))
        found = paged(skills, page, _SKILLS_ON_A_PAGE)
        counts = await library.store.usage.among([skill.key for skill in found.items]) if self.actor.is_owner else {}
        return found.of([(skill, counts.get(skill.key, Use())) for skill in found.items])

    async def use_over_time(self, days: int, skill: Skill | None = None) -> UseOverTime | None:
        """How often agents opened one skill, or any, on each of the last days. Only an owner is told."""
        if not self.actor.is_owner:
            return None
        library, last = self._library, int(self.now().timestamp() // DAY)
        first, usage, rows = last - days + 1, library.store.usage, library.catalogue.rows
        by_day = await usage.by_day(first, last, skill and skill.key)
        busiest = [] if skill else await usage.by_skill(first, last, _MOST_USED)
        return UseOverTime(
            [(from_epoch(day * DAY).date(), by_day.get(day, 0)) for day in range(first, last + 1)],
            [(rows[key], uses) for key, uses in busiest if key in rows],
        )

    async def feedback(self, skill: Skill) -> list[Feedback]:
        """What agents last said of a skill, the newest first. Only an owner is told."""
        return await latest_feedback(self._library.store.db, skill.key, _FEEDBACK_SHOWN) if self.actor.is_owner else []

    async def reasons(self, prompt: str) -> Reasons:
        """What a hook would suggest for a prompt in a new conversation, and why. Nothing is recorded."""
        return await reasons_for(self._library, prompt, self._audience)

    async def _shelf(self, audience: Audience) -> "_Shelf":
        await self._library.fresh()
        return self._library.cache(_Shelves).of(audience)

    async def _matching(self, skills: list[Skill], query: str) -> list[Skill]:
        """Skills whose id holds the query, then the search's hits, then those whose description holds it.

        The first and the last are what finds a word that is only half typed.
        """
        keys, typed = {skill.key for skill in skills}, " ".join(query.lower().split())
        hits = [hit.skill for hit in await search(self._library, query, _HITS, among=keys)]
        as_id, ranks = typed.replace(" ", "-"), {skill.key: rank for rank, skill in enumerate(hits)}
        by_id = [skill for skill in skills if as_id in skill.id.lower()]
        by_id.sort(key=lambda skill: (not skill.leaf_name.startswith(as_id), ranks.get(skill.key, _HITS)))
        described = [skill for skill in skills if typed in skill.description.lower()]
        return list({skill.key: skill for skill in (*by_id, *hits, *described)}.values())


@dataclass(frozen=True, slots=True)
class _Shelf:
    """What one audience may list, by id."""

    live: list[Skill]
    archived: list[Skill]
    categories: dict[str, int]


class _Shelves:
    """Keeps each audience's shelf until a skill changes, so that a keystroke does not sort the library."""

    def __init__(self, library: Library) -> None:
        self._catalogue = library.catalogue
        self._version = (0, 0)
        self._shelves: dict[Audience, _Shelf] = {}

    def of(self, audience: Audience) -> _Shelf:
        if self._version != (version := (self._catalogue.epoch, self._catalogue.seq)):
            self._version, self._shelves = version, {}
        if audience not in self._shelves:
            served = self._catalogue.served.values()
            if audience.is_person:
                skills = [skill for skill in served if not skill.in_checkout or audience.reaches(skill)]
            else:
                skills = [skill for skill in served if audience.shows(skill) and not skill.hidden]
            skills.sort(key=lambda skill: skill.id)
            live = [skill for skill in skills if skill.state != "archived"]
            projects = set(map(project_folder, audience.projects))
            categories = {name: count for name, count in count_below(live).items() if name not in projects}
            self._shelves[audience] = _Shelf(live, [one for one in skills if one.state == "archived"], categories)
        return self._shelves[audience]


def _filtered(shelf: _Shelf, wanted: SkillFilter, audience: Audience) -> list[Skill]:
    skills = shelf.archived if wanted.state == "archived" else shelf.live
    if wanted.state:
        skills = [skill for skill in skills if is_in_state(skill, wanted.state)]
    if wanted.origin:
        skills = [skill for skill in skills if skill.origin == wanted.origin]
    if wanted.category:
        skills = [skill for skill in skills if skill.id.startswith(f"{wanted.category}/")]
    if wanted.project:
        skills = [skill for skill in skills if (audience.project_of(skill) or GLOBAL) == wanted.project]
    return skills

"""Finding and reading skills."""

import json
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from ..errors import NotFoundError, RefusedError, SkillkeepError
from ..library.callers.access import why_read_only
from ..library.callers.audience import Audience
from ..library.callers.switches import Switch, switches_of
from ..library.categories import all_categories, find_category, within
from ..library.merges import absorber
from ..library.neighbours import Neighbours
from ..library.view import OpenFile, find_file, read_file
from ..search.use.conversations import Conversations
from ..store.files import served_files
from ..store.layout import BUNDLED, DATABASE, WriteScope
from ..store.records import Origin, Skill
from ..store.tables.dreams import staged_for
from ..store.tables.usage import Use
from .base import SessionPart

ListedState = Literal["active", "stale", "archived", "disabled", "pinned"]

_SOURCE_KEYS = ("url", "ref", "commit", "path", "hermes_hub")


@dataclass(frozen=True, slots=True)
class ListedSkill:
    skill: Skill
    use: Use
    read_only: bool
    project: str | None
    """The name of the project that the skill belongs to."""

    @property
    def switches(self) -> list[Switch]:
        """All the places where it is off."""
        return switches_of(self.skill)

    @property
    def source(self) -> dict[str, object] | None:
        """Where an installed skill came from."""
        stored: dict[str, object] = json.loads(self.skill.source or "{}")
        return {key: value for key, value in stored.items() if key in _SOURCE_KEYS} or None


@dataclass(frozen=True, slots=True)
class Listing:
    skills: list[ListedSkill]
    is_new: bool
    """The library has no skills but those that ship with Skillkeep."""
    unloadable: int
    """How many folders could not be loaded."""


class Skills(SessionPart):
    async def served(self, hidden: bool = False) -> list[Skill]:
        """The live skills, by id. `hidden` adds those that agents open by name only."""
        return await self._library.skills(hidden=hidden, audience=self._audience)

    async def categories(self) -> list[str]:
        return sorted(all_categories(await self.served()))

    async def listing(
        self,
        category: str | None = None,
        archived: bool = False,
        origin: Origin | None = None,
        state: ListedState | None = None,
        scope: WriteScope | None = None,
    ) -> Listing:
        """The skills of every project and of the caller's checkout, with their use. Hidden and disabled ones too."""
        library, audience = self._library, self._audience
        skills = await library.skills(archived=archived or state == "archived", hidden=True)
        skills += (each for each in library.catalogue.served.values() if each.in_checkout and audience.reaches(each))
        if category:
            skills = within(skills, find_category(skills, category))
        counts = await library.store.usage.counts()
        project = self._project_for(scope)
        return Listing(
            [
                self._listed(skill, counts.get(skill.key, Use()), audience)
                for skill in sorted(skills, key=attrgetter("id"))
                if origin in (None, skill.origin) and is_in_state(skill, state)
                if scope is None or audience.project_of(skill) == (project and project.name)
            ],
            is_new=all(skill.root == BUNDLED for skill in library.catalogue.served.values()),
            unloadable=len(library.catalogue.problems),
        )

    async def ids_to_complete(self, archived: bool = False) -> list[str]:
        """The ids of the live skills, or of the archived ones. A home that was never used has none, and is not made."""
        skills = await self._library.skills(archived, hidden=True) if (self.home / DATABASE).is_file() else []
        return [skill.id for skill in skills if (skill.state == "archived") == archived]

    async def details(self, skill: Skill) -> ListedSkill:
        return self._listed(skill, await self._library.store.usage.of(skill.key), self._audience)

    def _listed(self, skill: Skill, use: Use, audience: Audience) -> ListedSkill:
        return ListedSkill(skill, use, self.is_read_only(skill), audience.project_of(skill))

    def is_global(self, skill: Skill) -> bool:
        return self._audience.project_of(skill) is None

    def namesakes(self, skill: Skill) -> list[Skill]:
        """The skills of the caller's project that have the name of a global one."""
        audience = self._audience
        if audience.project is None or audience.project_of(skill):
            return []
        named = self._library.catalogue.named(skill.leaf_name)
        return [each for each in named if audience.is_own(each) and audience.shows(each) and each.state != "archived"]

    def is_read_only(self, skill: Skill) -> bool:
        return bool(why_read_only(self._library.catalogue, skill))

    async def open(self, name: str, file: str | None = None, *, is_use: bool = True) -> OpenFile:
        """A skill's SKILL.md or another of its files. A name that was merged away opens the skill that absorbed it.

        An agent's opening counts as a use, unless `is_use` is false, as for a later page. A person's never does.
        """
        library, audience = self._library, self._audience
        skill = asked = await library.resolve(name, follow=False, audience=audience)
        if absorber(library.catalogue, asked) is not asked:
            skill = await library.resolve(name, audience=audience)
        whole = await library.store.whole(skill)
        try:
            file = find_file(whole, file, audience) if file else skill.main
        except (NotFoundError, RefusedError):
            if (meant := Neighbours(library.catalogue, skill, audience).pointed_to(file or "")) is None:
                raise
            skill = asked = meant[0]
            whole = await library.store.whole(skill)
            file = find_file(whole, meant[1], audience)
        audience.require_file(whole, file)
        opened = OpenFile(skill, asked, file, read_file(whole, file), self.local, audience, whole)
        if self.actor.kind == "agent" and is_use:
            await library.use(skill, audience)
            revision = opened.revision if file == skill.main else ""
            for each in (asked, skill) if opened.was_merged else (skill,):
                library.cache(Conversations).note_opened(self.actor, each, revision)
        return opened

    async def files(self, name: str) -> list[str]:
        """A skill's files, SKILL.md first. A name that fits no skill has none."""
        try:
            skill = await self._library.resolve(name, audience=self._audience)
            return ["SKILL.md", *self._audience.allowed_files(skill, served_files(skill)[1:])]
        except SkillkeepError:
            return []

    async def waiting_dreams(self, skill: Skill) -> list[str]:
        """The ids of the dreams that would change a skill."""
        return await staged_for(self._library.store.db, skill)


def is_in_state(skill: Skill, state: str | None) -> bool:
    if state == "disabled":
        return bool(skill.disabled)
    return skill.pinned if state == "pinned" else state in (None, skill.state)

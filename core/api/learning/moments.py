"""Harvesting: the moments of transcripts that are worth learning from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio.to_thread

from ...dreams.records import Skipped
from ...errors import Action, InvalidError, NotFoundError, RefusedError
from ...harvest.moments.evidence import note_handed_out
from ...harvest.moments.gather import NOTES, Gathered, gather, gather_listed, listed_paths
from ...harvest.reading.sources import find_sources
from ...library.callers.access import require_person
from ...library.callers.agent_paths import agent_path, is_open, open_folders
from ...library.moments import project_key, project_of_moment
from ...search.alike.claims import related_entries
from ...search.in_memory import MemorySearch
from ...search.query import judge, search
from ...store.records import Skill
from ...store.tables import moments as table
from ...store.tables.moments import Moment
from ...text.phrases import some
from ..base import SessionPart

__all__ = ["HandedOut", "Listed", "Moment", "Moments", "Nearby"]

_AT_A_TIME = 10
_NEAREST = 2
_SECONDS_OF_AN_AGENT = 20
"""An agent's client gives up on a call that takes much longer."""


@dataclass(frozen=True, slots=True)
class Listed:
    moments: list[tuple[Moment, str | None]]
    """Each with the name of its project."""
    transcripts: int
    left_out: list[Skipped]


@dataclass(frozen=True, slots=True)
class Nearby:
    """What the library already has on a moment's subject."""

    skills: list[Skill]
    memory: list[str]


@dataclass(frozen=True, slots=True)
class HandedOut:
    moments: list[tuple[Moment, Nearby]]
    waiting: int
    """How many wait in all, these included."""
    project: str | None
    left_out: list[Skipped]


class Moments(SessionPart):
    @property
    def has_sources(self) -> bool:
        """Whether the settings name any transcripts to read."""
        return bool(self._library.config.dream.sources)

    async def all(self, sources: Sequence[Path] = ()) -> Listed:
        """The moments of every project that wait in these sources, or else in those of the settings."""
        require_person(self.actor)
        library = self._library
        if sources:
            gathered = await gather(library, await anyio.to_thread.run_sync(find_sources, self.home, sources))
        else:
            gathered = await self._listed()
        projects = {moment.project: project_of_moment(library, moment) for moment in gathered.moments}
        names = {key: project.name for key, project in projects.items() if project}
        moments = [(moment, names.get(moment.project)) for moment in gathered.moments]
        return Listed(moments, gathered.transcripts, _left_out(gathered))

    async def hand_out(self, sources: Sequence[str] = (), dismiss: Sequence[str] = ()) -> HandedOut:
        """Drops the moments in `dismiss` for good, then gives the next few of the caller's project."""
        if not self.actor.is_owner:
            raise RefusedError("Only a token with the scope `owner` may read the owner's transcripts.")
        library, project = self._library, self.project
        await self._dismiss({id.strip() for id in dismiss})
        gathered = await (self._named_by_agent(sources) if sources else self._listed(_SECONDS_OF_AN_AGENT))
        own = [moment for moment in gathered.moments if moment.project == project_key(project)]
        first = sorted(own, key=lambda moment: moment.kind == "failure")[:_AT_A_TIME]
        if first:
            await note_handed_out(library, self.actor)
        moments = [(moment, await self._nearby(moment.quote)) for moment in first]
        return HandedOut(moments, len(own), project and project.name, _left_out(gathered))

    async def _nearby(self, text: str) -> Nearby:
        hits = await search(self._library, text, _NEAREST, audience=self._audience)
        entries = self._memory_entries()
        memory = [related.entry for related in related_entries(text, entries)]
        memory += await self._library.cache(MemorySearch).fitting(text, entries)
        hits = [hit for hit in hits if hit.skill.origin != "bundled"]
        skills = [] if judge(text, hits) == "none" else [hit.skill for hit in hits]
        return Nearby(skills, list(dict.fromkeys(memory))[:_NEAREST])

    async def _dismiss(self, ids: set[str]) -> None:
        if not ids:
            return
        db = self._library.store.db
        known = {moment.id for moment in await table.waiting(db, project_key(self.project))}
        if unknown := ids - known - await table.settled(db, ids):
            cause = f"No moment of this project has the id {some(sorted(unknown), 5):.200}, so none was dismissed."
            raise NotFoundError(cause, "Copy each id from the harvest.")
        await table.settle(db, ids)

    async def _listed(self, seconds: float | None = None) -> Gathered:
        if not self.has_sources:
            raise InvalidError(
                "No transcript is read until the user names it, and [dream] sources is empty.",
                "Give the sources to read, or add a client's transcripts with {}.",
                Action("connect", "CLIENT", "--learn"),
            )
        return await gather_listed(self._library, seconds)

    async def _named_by_agent(self, sources: Sequence[str]) -> Gathered:
        """Gathers from paths that lie in the sources of the settings, or that agents may name anyway."""
        library = self._library
        listed = [path.resolve() for path in listed_paths(library)]
        paths = [agent_path(library, source, self.cwd, also=listed) for source in sources]
        allowed = partial(is_open, folders=open_folders(library, self.cwd) + listed)
        found = await anyio.to_thread.run_sync(find_sources, self.home, paths, allowed)
        return await gather(library, found, _SECONDS_OF_AN_AGENT)


def _left_out(gathered: Gathered) -> list[Skipped]:
    return [*gathered.left_out, *(Skipped(str(file), NOTES, fault=False) for file in gathered.notes)]

"""The session, and its parts. Each part is imported when it is first used, which keeps every start short."""

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..clock import Clock, system_clock
from ..library.callers.access import PERSON, Actor
from .base import Libraries, SessionPart

if TYPE_CHECKING:
    from .browsing import Browsing
    from .care.curator import Curator
    from .care.digest import Digests
    from .care.doctor import Doctor
    from .care.upkeep import Upkeep
    from .learning.dreams import Dreams
    from .learning.guidance import Guidance
    from .learning.inbox import Inbox
    from .learning.moments import Moments
    from .memory import Memory
    from .overview import Overviews
    from .projects import Projects
    from .published import Published
    from .search import Search
    from .sharing.clients import Clients
    from .sharing.exchange import Exchange
    from .sharing.setup import Setup
    from .sharing.sync import Sync
    from .sharing.tokens import Tokens
    from .skills import Skills
    from .suggestions import Suggestions
    from .writing.changes import Changes
    from .writing.editing import Editing
    from .writing.feedback import SkillFeedback
    from .writing.history import HistoryPages
    from .writing.tidying import Tidying


class Session(SessionPart):
    """A library, who is asking, and in which project: `session.search.find("deploy the blog")`."""

    def for_agent(self, actor: Actor, local: bool, cwd: Path | None = None) -> Self:
        """The same library as one client of a server sees it."""
        return replace(self, actor=actor, local=local, cwd=cwd)

    def with_page(self, address: str) -> Self:
        return replace(self, page_url=address)

    def in_folder(self, folder: str | Path) -> Self:
        """The same session, in the project that a folder belongs to."""
        return replace(self, actor=replace(self.actor, folder=os.path.abspath(folder), project=""))

    def in_project(self, name_or_remote: str) -> Self:
        """The same session, in the project of a name or a remote."""
        return replace(self, actor=self.actor.in_project(name_or_remote))

    def open_home(self) -> None:
        """Reads the settings now, so that a mistake in them stops a server before it serves."""
        self._libraries.get()

    @property
    def warnings(self) -> list[str]:
        """What went wrong without stopping a request. The front end tells the user."""
        return self._libraries.warnings

    @property
    def skills(self) -> "Skills":
        from .skills import Skills

        return self._part(Skills)

    @property
    def overview(self) -> "Overviews":
        from .overview import Overviews

        return self._part(Overviews)

    @property
    def search(self) -> "Search":
        from .search import Search

        return self._part(Search)

    @property
    def suggestions(self) -> "Suggestions":
        from .suggestions import Suggestions

        return self._part(Suggestions)

    @property
    def memory(self) -> "Memory":
        from .memory import Memory

        return self._part(Memory)

    @property
    def changes(self) -> "Changes":
        from .writing.changes import Changes

        return self._part(Changes)

    @property
    def feedback(self) -> "SkillFeedback":
        from .writing.feedback import SkillFeedback

        return self._part(SkillFeedback)

    @property
    def digests(self) -> "Digests":
        from .care.digest import Digests

        return self._part(Digests)

    @property
    def browsing(self) -> "Browsing":
        from .browsing import Browsing

        return self._part(Browsing)

    @property
    def editing(self) -> "Editing":
        from .writing.editing import Editing

        return self._part(Editing)

    @property
    def history(self) -> "HistoryPages":
        from .writing.history import HistoryPages

        return self._part(HistoryPages)

    @property
    def inbox(self) -> "Inbox":
        from .learning.inbox import Inbox

        return self._part(Inbox)

    @property
    def tidying(self) -> "Tidying":
        from .writing.tidying import Tidying

        return self._part(Tidying)

    @property
    def dreams(self) -> "Dreams":
        from .learning.dreams import Dreams

        return self._part(Dreams)

    @property
    def moments(self) -> "Moments":
        from .learning.moments import Moments

        return self._part(Moments)

    @property
    def curator(self) -> "Curator":
        from .care.curator import Curator

        return self._part(Curator)

    @property
    def projects(self) -> "Projects":
        from .projects import Projects

        return self._part(Projects)

    @property
    def published(self) -> "Published":
        from .published import Published

        return self._part(Published)

    @property
    def tokens(self) -> "Tokens":
        from .sharing.tokens import Tokens

        return self._part(Tokens)

    @property
    def upkeep(self) -> "Upkeep":
        from .care.upkeep import Upkeep

        return self._part(Upkeep)

    @property
    def exchange(self) -> "Exchange":
        from .sharing.exchange import Exchange

        return self._part(Exchange)

    @property
    def sync(self) -> "Sync":
        from .sharing.sync import Sync

        return self._part(Sync)

    @property
    def clients(self) -> "Clients":
        from .sharing.clients import Clients

        return self._part(Clients)

    @property
    def setup(self) -> "Setup":
        from .sharing.setup import Setup

        return self._part(Setup)

    @property
    def guidance(self) -> "Guidance":
        from .learning.guidance import Guidance

        return self._part(Guidance)

    @property
    def doctor(self) -> "Doctor":
        from .care.doctor import Doctor

        return self._part(Doctor)


@asynccontextmanager
async def open_session(
    home: str | Path | None, roots: Sequence[str] = (), clock: Clock = system_clock
) -> AsyncGenerator[Session]:
    """The person's session on a home, or on the default one. Nothing is read until it is used."""
    libraries = Libraries(home, roots, clock)
    try:
        yield Session(libraries, PERSON)
    finally:
        await libraries.close()

"""Staging dreams, looking at them, and deciding them.

A person names a dream by its id, a prefix or a folder, or not at all when only one waits. An agent gives the id.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import anyio.to_thread

from ...dreams import decide, inbox
from ...dreams.apply import Applied, apply_dream, revert_dream
from ...dreams.inbox import Dream
from ...dreams.preview import validate
from ...dreams.records import DreamStatus, Idea, Proposal, Staged
from ...errors import Action, RefusedError
from ...harvest.on_request import MOST_REQUESTS, Provider, create_dream
from ...harvest.reading.sources import find_sources
from ...library.callers.access import require_person, require_writer
from ...library.callers.agent_paths import agent_path, is_open, open_folders
from ...library.library import Library
from ...store.records import Change
from ..base import SessionPart
from .dream_finder import DreamFinder
from .dream_review import DreamReview
from .shown_dream import ShownDream, dream_action, show

_MOST_REQUESTS_OF_AN_AGENT = 20
"""An agent's client would give up on a call that makes more requests to the model."""
_CLOSED_SHOWN = 5


@dataclass(frozen=True, slots=True)
class RecentDreams:
    dreams: list[ShownDream]
    """All that wait and the last few that are closed, newest first."""
    older: int
    """How many closed dreams are left out."""


@dataclass(frozen=True, slots=True)
class Created:
    staged: Staged
    files: int
    """How many sources were read."""
    review: Action


@dataclass(frozen=True, slots=True)
class DecidedProposals:
    dream: ShownDream
    proposals: list[Proposal]
    edited: Sequence[str] = ()
    """The ids of those that had been edited by hand."""


@dataclass(frozen=True, slots=True)
class Applying:
    dream: ShownDream
    plan: Applied


@dataclass(frozen=True, slots=True)
class Reverted:
    dream: ShownDream
    change: Change | None
    diff: str


@dataclass(frozen=True)
class Dreams(SessionPart):
    root: Path | None = None

    def under(self, root: Path | None) -> Self:
        """For dreams that a person keeps in another folder than the home's."""
        require_person(self.actor)
        return replace(self, root=root)

    async def create(
        self,
        sources: Sequence[str | Path],
        text: str = "",
        ideas: Sequence[Idea] = (),
        provider: Provider = "markers",
        max_requests: int = MOST_REQUESTS,
        dry_run: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Created:
        """Stages the lessons of files and text, and the caller's own ideas. An agent's files must be open to it."""
        require_writer(self.actor)
        library = self._library
        if self.actor.kind == "person":
            find = partial(find_sources, self.home, [Path(source) for source in sources])
        else:
            paths = [agent_path(library, str(source), self.cwd) for source in sources]
            find = partial(find_sources, self.home, paths, partial(is_open, folders=open_folders(library, self.cwd)))
            max_requests = min(max_requests, _MOST_REQUESTS_OF_AN_AGENT)
        found = await anyio.to_thread.run_sync(find)
        staged = await create_dream(
            library,
            self.actor,
            found,
            text=text,
            ideas=ideas,
            provider=provider if text or sources else "markers",
            root=self.root,
            max_requests=max_requests,
            dry_run=dry_run,
            progress=progress,
        )
        return Created(staged, len(found.files), dream_action("review", self.home, staged.id))

    async def all(self) -> list[ShownDream]:
        """Every dream, newest first."""
        return [await self._today(library, dream) for library, dream in await self._finder.all_in(self.root)]

    async def recent(self) -> RecentDreams:
        found, more = await self._finder.recent(_CLOSED_SHOWN)
        return RecentDreams([await self._today(library, dream) for library, dream in found], more)

    async def show(self, given: str | None) -> ShownDream:
        """A dream with the diffs and conflicts that applying it today would give."""
        if self.actor.kind == "person":
            return await self._today(*await self._finder.view(await self._finder.find(given)))
        return await self._today(*await self._open(given))

    async def show_staged(self, given: str | None) -> ShownDream:
        """As `show`, but a dream that is no longer open to a decision is refused."""
        library, dream = await self._open(given)
        dream.require_staged()
        return await self._today(library, dream)

    async def waiting(self, given: str | None) -> list[ShownDream]:
        """The dream that is named, or all that can be decided, oldest first."""
        if given is not None:
            return [await self.show_staged(given)]
        found = reversed((await self._finder.recent())[0])
        return [await self._today(library, dream) for library, dream in found if library]

    @property
    def review(self) -> DreamReview:
        require_person(self.actor)
        return DreamReview(self._finder)

    async def approve(self, given: str, ids: Sequence[str]) -> DecidedProposals:
        require_person(self.actor)
        library, dream = await self._open(given)
        edited = [proposal.id for proposal in dream.content if dream.edited(proposal)]
        approved = await decide.approve(library, dream, ids)
        return DecidedProposals(await self._stored(library, dream), approved, edited)

    async def reject(self, given: str, ids: Sequence[str], reason: str = "") -> DecidedProposals:
        require_person(self.actor)
        library, dream = await self._open(given)
        rejected = await decide.reject(library, dream, ids, reason)
        return DecidedProposals(await self._stored(library, dream), rejected)

    async def apply(
        self,
        given: str | None,
        approve: Sequence[str] = (),
        dry_run: bool = False,
        consent: str = "",
        backup_root: Path | None = None,
    ) -> Applying:
        """Applies what is approved and what `approve` names, as one change or not at all."""
        require_writer(self.actor)
        library, dream = await self._open(given)
        # Agents stage dreams at any moment, so the one that waits may be one that the person has never seen.
        if given is None and approve and not dry_run and dream.row.via != "person":
            raise RefusedError(
                f"The dream that waits was not staged by `dream create`, so --approve needs its id, {dream.id}. "
                "Nothing was applied.",
                "To read it first: {}",
                dream_action("diff", library.home, dream.id),
            )
        plan = await apply_dream(
            library, dream, self.actor, approve, consent=consent, dry_run=dry_run, backup_root=backup_root
        )
        return Applying(show(plan.dream, self.actor, library.home), plan)

    async def revert(self, given: str, dry_run: bool = False) -> Reverted:
        require_person(self.actor)
        library, dream = await self._open(given, "applied", damaged_ok=True)
        change, diff = await revert_dream(library, dream, dry_run=dry_run)
        return Reverted(await self._stored(library, dream), change, diff)

    async def discard(self, given: str, archive_root: Path | None = None) -> ShownDream:
        require_writer(self.actor)
        library, dream = await self._open(given, damaged_ok=True)
        return show(await decide.discard(library, dream, self.actor, archive_root), self.actor, library.home)

    async def discard_all_from(self, author: str, dry_run: bool = False) -> list[ShownDream]:
        """Discards every waiting dream that a token or a client of that name staged."""
        require_person(self.actor)
        theirs = await decide.discard_all_from(self._finder.given_library(), author, dry_run=dry_run)
        return [show(dream, self.actor, self.home) for dream in theirs]

    async def expire(self, days: float, dry_run: bool = False) -> list[ShownDream]:
        require_person(self.actor)
        old = await decide.expire(self._finder.given_library(), days, self.root, dry_run=dry_run)
        return [show(dream, self.actor, self.home) for dream in old]

    @property
    def _finder(self) -> DreamFinder:
        return DreamFinder(self._libraries, self.root)

    async def _open(
        self, given: str | None, wanted: DreamStatus = "staged", damaged_ok: bool = False
    ) -> tuple[Library, Dream]:
        if self.actor.kind == "person":
            return await self._finder.open(await self._finder.find(given, wanted), damaged_ok)
        return self._library, await inbox.open_dream(self._library, given or "", damaged_ok=damaged_ok)

    async def _today(self, library: Library | None, dream: Dream) -> ShownDream:
        if library is None:
            return show(dream, self.actor, None)
        if self.actor.kind != "person":
            await library.fresh()
        return show(dream, self.actor, library.home, await validate(library, dream), library.audience(self.actor))

    async def _stored(self, library: Library, dream: Dream) -> ShownDream:
        return show(await inbox.load(library, dream.folder, damaged_ok=True), self.actor, library.home)

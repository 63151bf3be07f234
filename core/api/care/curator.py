"""The curator, when a person or an agent asks for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...curator.ageing.run import AgeingPass, age
from ...curator.last_known import LastKnown
from ...curator.report import LineFilter, read_report, report_names
from ...curator.review.ask_model import Progress
from ...curator.review.briefing import Briefing, brief, show_whole
from ...curator.review.overlap import Overlap, find_overlaps
from ...curator.review.run import Review, review_now
from ...curator.state import load_state, save_state
from ...curator.status import CuratorStatus, status
from ...library.callers.access import require_person, require_writer
from ..base import SessionPart
from ..paging import Paged, paged

_ON_A_PAGE = 10


@dataclass(frozen=True, slots=True)
class Ageing:
    done: AgeingPass
    text: str
    barred: str
    """Why a real pass was asked for and only a dry run was made."""


@dataclass(frozen=True, slots=True)
class Reviewing:
    """What came of a review: the work of the model or, with no model, a briefing. Exactly one is set."""

    text: str
    by_model: Review | None = None
    briefing: Briefing | None = None


class Curator(SessionPart):
    @property
    def model(self) -> str:
        return self._library.config.model.label

    async def status(self) -> CuratorStatus:
        return await status(self._library, self._audience)

    async def known_status(self) -> tuple[CuratorStatus, bool]:
        """The status as it was last worked out, and whether the library has changed since."""
        known, is_behind = await self._library.cache(LastKnown).status(self._audience)
        return replace(known, paused=(await load_state(self._library)).paused), is_behind

    async def age(self, dry_run: bool = False, as_of: float | None = None) -> Ageing:
        """Marks and archives unused skills. When an agent asks, the rules of an unattended pass apply."""
        if not dry_run:
            require_writer(self.actor)
        barred = "" if dry_run else await self._barred()
        unattended = self.actor.kind != "person"
        done = await age(self._library, unattended=unattended, dry_run=dry_run or bool(barred), as_of=as_of)
        return Ageing(done, self._text(done.summary, done.lines), barred)

    async def review(
        self, size: int, progress: Progress, dry_run: bool = False, only_looking: bool = False
    ) -> Reviewing:
        """A review by the configured model or, with none, a briefing of `size` bytes for the caller to judge.

        The cases of a briefing count as reviewed, unless the caller is `only_looking` and will ask an agent next.
        """
        require_writer(self.actor)
        if not self.model:
            briefing = await brief(self._library, self._audience, size, record=not (dry_run or only_looking))
            return Reviewing(briefing.text, briefing=briefing)
        may_apply = not await self._barred()
        asked_by = "person" if self.actor.kind == "person" else "agent"
        done = await review_now(
            self._library, asked_by=asked_by, may_apply=may_apply, dry_run=dry_run, progress=progress
        )
        return Reviewing(self._text(done.summary, done.lines), by_model=done)

    async def whole_skill(self, name: str) -> str:
        """One skill with all its files, as a reviewer reads it."""
        return await show_whole(self._library, self._audience, name)

    async def overlaps(self) -> list[Overlap]:
        return await find_overlaps(self._library)

    async def known_overlaps(self, page: int) -> tuple[Paged[Overlap], bool]:
        """A page of the overlaps as they were last found, and whether the library has changed since."""
        require_person(self.actor)
        pairs, is_behind = await self._library.cache(LastKnown).overlaps()
        return paged(pairs, page, _ON_A_PAGE), is_behind

    def reports(self, page: int) -> Paged[str]:
        """The names of the reports that runs have left, the newest first."""
        require_person(self.actor)
        return paged(report_names(self._library), page, _ON_A_PAGE)

    def report(self, name: str) -> str:
        require_person(self.actor)
        return read_report(self._library, name)

    async def set_paused(self, paused: bool) -> bool:
        """Pauses or resumes all unattended work, and says whether the settings let it run at all."""
        require_person(self.actor)
        await save_state(self._library, paused=paused or None)
        return self._library.config.curator.enabled

    def _text(self, summary: str, lines: Callable[[LineFilter], list[str]]) -> str:
        """What a run did, as the caller is told. A run covers every project, but an agent hears only of its own."""
        audience = self._audience
        shown = lines(lambda line: not audience.is_kept_from(line))
        left_out = [] if shown == lines(None) else ["", "What concerns other projects is left out."]
        return "\n".join([summary, *shown, *left_out])

    async def _barred(self) -> str:
        """Why this caller may not have the curator apply anything. Empty when it may."""
        config = self._library.config
        if self.actor.kind == "person":
            return ""
        if not self.actor.may_apply:
            return "This token can only propose"
        if (await load_state(self._library)).paused:
            return "A person has paused the curator"
        if config.writes == "review" and not config.curator.enabled:
            return "The settings leave every change to a person"
        return ""

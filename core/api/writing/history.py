"""The history, a page at a time. Whoever is not the person sees what the tools show: the changes of skills."""

from dataclasses import dataclass

from ...errors import NotFoundError
from ...store.journal.history import ChangeFilter
from ...store.records import Change, Skill
from ...text.credentials import mask
from ..base import SessionPart
from ..paging import Paged, paged

_ON_A_PAGE = 30


@dataclass(frozen=True, slots=True)
class Logged:
    change: Change
    undone_by: int | None


class HistoryPages(SessionPart):
    async def page(self, number: int, author: str = "", project: str = "", skill: Skill | None = None) -> Paged[Logged]:
        """The changes, newest first."""
        store = self._library.store
        await store.fresh()
        if skill:
            await store.notice_edits([skill])
        wanted = ChangeFilter(author, project, skill and skill.key, self._denied_keys())
        found = paged(range(await store.history.count(wanted)), number, _ON_A_PAGE)
        changes = await store.history.page(wanted, found.start, found.size, whole=False)
        undone = await store.history.undoers([change.id for change in changes])
        return found.of([Logged(change, undone.get(change.id)) for change in changes])

    async def authors(self) -> list[str]:
        return await self._library.store.history.authors(ChangeFilter(without=self._denied_keys()))

    async def show(self, number: int) -> tuple[Logged, str]:
        """A change with its diff."""
        history = self._library.store.history
        change, denied = await history.get(number), self._denied_keys()
        logged = Logged(change, await history.undone_by(number))
        if denied is None:
            return logged, await history.diff(change)
        if not (skills := [one.skill for one in change.transitions if one.skill not in denied]):
            raise NotFoundError(f"Change {number} is not a change to a skill that this token may open.")
        return logged, mask("".join([await history.diff(change, key) for key in skills]))

    def _denied_keys(self) -> list[int] | None:
        """The keys of the skills that do not exist for the caller. None for the person, who sees all."""
        audience = self._audience
        if audience.is_person:
            return None
        rows = self._library.catalogue.rows.values()
        return [skill.key for skill in rows if (skill.disabled or skill.absorbed_into) and audience.is_denied(skill)]

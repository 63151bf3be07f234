"""The proposals that wait, a page at a time, and a yes that is applied at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...changes.three_way import with_line_ends_of
from ...dreams import inbox
from ...dreams.edit import ProposedText, text_field
from ...dreams.preview import seal_of, validate
from ...dreams.records import Proposal
from ...errors import ConflictError, NotFoundError, SkillkeepError
from ...library.callers.access import require_person
from ...store.records import Change
from ..paging import Paged, paged
from .dream_review import Seen
from .dreams import Dreams
from .shown_dream import ShownDream, show

_ON_A_PAGE = 10


@dataclass(frozen=True, slots=True)
class InboxItem:
    proposal: Proposal
    """With the diff that applying it today would give."""
    origin: str
    staged_at: float
    problem: str
    can_approve: bool
    can_edit: bool
    seen: Seen


@dataclass(frozen=True, slots=True)
class Accepted:
    applied: list[Proposal] = field(default_factory=list[Proposal])
    changes: list[Change] = field(default_factory=list[Change])
    refusals: list[SkillkeepError] = field(default_factory=list[SkillkeepError])
    """One for each dream of which nothing was applied."""


@dataclass(frozen=True)
class Inbox(Dreams):
    async def count(self) -> int:
        return await inbox.count_open(self._library)

    async def page(self, number: int = 1) -> Paged[InboxItem]:
        """A page of proposals. The oldest come first, so that a new one moves nothing that is being read."""
        dreams = await self._oldest_first()
        found = paged([(dream, proposal.id) for dream in dreams for proposal in dream.undecided], number, _ON_A_PAGE)
        wanted = [(dream.id, id) for dream, id in found.items]
        on_this_page = {dream.id: dream for dream, _ in found.items}.values()
        items = [item for dream in on_this_page for item in await self._items_of(dream)]
        return found.of([item for item in items if (item.seen.dream, item.seen.proposal) in wanted])

    async def oldest(self, most: int) -> list[tuple[ShownDream, Proposal]]:
        """The first few proposals as they were staged. None is tried on today's library, so this is quick."""
        dreams = (await self._oldest_first())[:most]
        shown = [show(dream, self.actor, self.home, audience=self._audience) for dream in dreams]
        return [(dream, one) for dream in shown for one in dream.proposals if one.id in dream.undecided][:most]

    async def texts(self, seen: Seen) -> list[ProposedText]:
        return await self.review.texts(await self._folder(seen.dream), seen.proposal)

    async def item(self, dream_id: str, id: str) -> InboxItem:
        for item in await self._items_of(await inbox.open_dream(self._library, dream_id)):
            if item.proposal.id == id:
                return item
        raise NotFoundError(f"Dream {dream_id} has no proposal {id[:20]} that is still to decide.")

    async def accept(self, seen: Sequence[Seen]) -> Accepted:
        """Approves what was shown and applies it, as one change for each dream. A refused dream holds up no other."""
        require_person(self.actor)
        done = Accepted()
        for dream_id in dict.fromkeys(one.dream for one in seen):
            try:
                folder = await self._folder(dream_id)
                theirs = [replace(one, dream=folder) for one in seen if one.dream == dream_id]
                async with self._library.store.locked():
                    if refusals := (await self.review.approve(theirs)).refusals:
                        raise refusals[0]
                    plan = (await self.apply(folder)).plan
                done.applied.extend(plan.proposals)
                if plan.change:
                    done.changes.append(plan.change)
            except SkillkeepError as error:
                done.refusals.append(error)
        return done

    async def decline(self, seen: Sequence[Seen], reason: str) -> int:
        """Rejects proposals of any number of dreams, and gives how many."""
        require_person(self.actor)
        for dream_id in dict.fromkeys(one.dream for one in seen):
            folder = await self._folder(dream_id)
            await self.reject(folder, [one.proposal for one in seen if one.dream == dream_id], reason)
        return len(seen)

    async def amend(self, seen: Seen, texts: Mapping[int, str]) -> Seen:
        """Puts the person's texts, by operation, in a proposal that is still as they saw it.

        It gives the edited proposal, ready for `accept`, since the person has seen or written all of it.
        """
        require_person(self.actor)
        folder = await self._folder(seen.dream)
        async with self._library.store.locked():
            if (await self.item(seen.dream, seen.proposal)).seen != seen:
                raise ConflictError(
                    "The proposal or its file changed while you edited it, so nothing was saved.",
                    "Open it again in another tab, and carry your edit over.",
                )
            for operation, text in texts.items():
                # Read again each time, since an edit changes the proposal's digest.
                for was in await self.texts(seen):
                    if was.operation == operation and was.text.splitlines() != text.splitlines():
                        await self.review.edit(folder, seen.proposal, was, with_line_ends_of(was.text, text))
            return (await self.item(seen.dream, seen.proposal)).seen

    async def _folder(self, dream_id: str) -> str:
        """The folder of a dream of this home. `Dreams` would take a form's text for any path."""
        return str(await inbox.find_folder(self._library, dream_id))

    async def _oldest_first(self) -> list[inbox.Dream]:
        newest_first, _ = await inbox.recent_dreams(self._library)
        return newest_first[::-1]

    async def _items_of(self, dream: inbox.Dream) -> list[InboxItem]:
        preview = await validate(self._library, dream)
        shown = show(dream, self.actor, self.home, preview, self._audience)
        today = {proposal.id: proposal for proposal in shown.proposals}
        return [
            InboxItem(
                today[stored.id],
                shown.origin,
                dream.row.time,
                shown.conflicts.get(stored.id) or shown.problem,
                can_approve=self.actor.kind == "person" and bool(trial.effect or dream.edited(stored)),
                can_edit=not trial.problem and any(map(text_field, trial.operations)),
                seen=Seen(dream.id, stored.id, seal_of(stored, trial.current.diff) if self.actor.is_owner else ""),
            )
            for stored, trial in zip(dream.undecided, preview.trials, strict=True)
        ]

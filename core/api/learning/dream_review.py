"""A person's review of proposals. A yes given here holds only for the diff that they were shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...dreams import decide
from ...dreams.edit import ProposedText, edit_proposal, proposed_texts
from ...dreams.inbox import Dream
from ...dreams.preview import seal_of, validate
from ...dreams.records import Proposal
from ...errors import SkillkeepError
from ...library.library import Library
from .dream_finder import DreamFinder


@dataclass(frozen=True, slots=True)
class Seen:
    """What a person was shown. It is plain text, so a form can carry it."""

    dream: str
    proposal: str
    seal: str


@dataclass(frozen=True, slots=True)
class UpForReview:
    proposal: Proposal
    problem: str
    can_approve: bool
    seen: Seen


@dataclass(frozen=True, slots=True)
class Approvals:
    approved: list[Seen] = field(default_factory=list[Seen])
    refusals: list[SkillkeepError] = field(default_factory=list[SkillkeepError])
    """One for each dream in which nothing was approved."""


@dataclass(frozen=True, slots=True)
class DreamReview:
    """`Dreams.review` gives it, to the person alone."""

    _finder: DreamFinder

    async def show(self, given: str, ids: Sequence[str]) -> list[UpForReview]:
        """Those of these proposals that are still to decide, each on top of the earlier and the approved ones."""
        library, dream = await self._open(given)
        among = [proposal for proposal in dream.undecided if proposal.id in ids or proposal.status == "approved"]
        return [
            UpForReview(
                trial.current,
                trial.problem,
                can_approve=bool(trial.effect or dream.edited(stored)),
                seen=Seen(given, stored.id, seal_of(stored, trial.current.diff)),
            )
            for stored, trial in zip(among, (await validate(library, dream, among)).trials, strict=True)
            if stored.id in ids and trial.current.status != "approved"
        ]

    async def approve(self, seen: Sequence[Seen]) -> Approvals:
        """Approves what was shown, of any number of dreams. A dream that has changed since holds up no other."""
        done = Approvals()
        for given in dict.fromkeys(one.dream for one in seen):
            theirs = [one for one in seen if one.dream == given]
            seals = {one.proposal: one.seal for one in theirs}
            try:
                await decide.approve(*await self._open(given), list(seals), seals=seals)
                done.approved.extend(theirs)
            except SkillkeepError as error:
                done.refusals.append(error)
        return done

    async def approved(self, given: str) -> list[str]:
        """The ids of the proposals that are approved and not yet applied."""
        _, dream = await self._open(given)
        return [proposal.id for proposal in dream.undecided if proposal.status == "approved"]

    async def texts(self, given: str, id: str) -> list[ProposedText]:
        """The texts that a proposal would write, for a person to edit."""
        return await proposed_texts(*await self._open(given), id)

    async def edit(self, given: str, id: str, was: ProposedText, text: str) -> Proposal:
        """Saves an edit of one of those texts. The proposal is then pending, even if it was approved."""
        return await edit_proposal(*await self._open(given), id, was, text)

    async def _open(self, given: str) -> tuple[Library, Dream]:
        return await self._finder.open(await self._finder.find(given))

"""A dream as an agent is shown it, and as a person is asked about it."""

from collections.abc import Sequence

from ..library.access import Actor
from ..library.library import Library
from .access import visible
from .inbox import Dream, open_dream
from .preview import Preview, validate
from .records import Proposal
from .report import grounds, one_line, origin, render_report, tally

_HIDDEN = "A change to the user profile, which this token may not read."


def for_actor(proposals: Sequence[Proposal], actor: Actor) -> list[Proposal]:
    blank: dict[str, object] = {
        "summary": _HIDDEN,
        "reason": "",
        "evidence": [],
        "details": "",
        "warnings": [],
        "diff": "",
    }
    return [one if visible(one, actor) else one.model_copy(update=blank) for one in proposals]


def problems_for(verdict: Preview, actor: Actor) -> list[str]:
    """An error about the profile lists its entries."""
    if all(visible(trial.proposal, actor) for trial in verdict.trials):
        return verdict.problems
    return ["Some of it cannot be applied. The reason may quote the user profile."] * bool(verdict.problems)


def headline(dream: Dream, proposals: Sequence[Proposal]) -> str:
    return f"Dream {dream.id} is {dream.status}: {tally(proposals)}. {origin(dream.manifest)}."


def proposal_line(proposal: Proposal) -> str:
    return f"{proposal.id} [{proposal.status}] {one_line(proposal.summary)}"


def proposal_text(proposal: Proposal, problem: str = "") -> str:
    lines = [proposal_line(proposal), *(f"{label}: {text}" for label, text in grounds(proposal))]
    lines += [f"Conflict: {one_line(problem)}"] * bool(problem) + [proposal.details.strip()] * bool(proposal.details)
    return "\n".join([*lines, proposal.diff.rstrip("\n")])


async def show_dream(library: Library, actor: Actor, id: str) -> str:
    """Its report, with the diffs that applying it today would give."""
    dream = await open_dream(library, id)
    proposals = for_actor((await validate(library, dream)).current(dream), actor)
    manifest = dream.manifest
    if actor.scope != "owner":
        manifest = manifest.model_copy(update={"notes": [], "skipped": []})
    return render_report(manifest, proposals, [])

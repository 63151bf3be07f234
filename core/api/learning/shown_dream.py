"""A dream as one reader may see it today."""

from dataclasses import dataclass
from pathlib import Path

from ...config import find_home
from ...dreams.inbox import Dream, is_denied, is_readable
from ...dreams.other_projects import is_for_other_project
from ...dreams.preview import Preview
from ...dreams.records import Manifest, Proposal
from ...dreams.report import origin, render_report, tally
from ...errors import Action
from ...library.callers.access import Actor
from ...library.callers.audience import Audience

_HIDDEN: dict[str, object] = {
    "summary": "A change to another's profile, which this token may not read.",
    "reason": "",
    "evidence": [],
    "details": "",
    "warnings": [],
    "diff": "",
}
_DISABLED = _HIDDEN | {"summary": "A change to a skill that the user has disabled.", "target_path": "not shown"}


@dataclass(frozen=True, slots=True)
class ShownDream:
    manifest: Manifest
    folder: Path
    home: Path | None
    """None when its home is out of reach. It is then what its folder says."""
    proposals: list[Proposal]
    undecided: list[str]
    """The ids of the proposals that may yet be applied."""
    conflicts: dict[str, str]
    """Why a proposal cannot be applied, by its id."""
    problem: str
    """What is wrong with the result as a whole."""
    changes: list[int]
    """The changes that applied some of it, and still stand."""
    relevant: list[Proposal]
    """The proposals that a list shows: all but those for other projects than an agent's."""

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def status(self) -> str:
        return self.manifest.status

    @property
    def tally(self) -> str:
        return tally(self.proposals)

    @property
    def origin(self) -> str:
        return origin(self.manifest)

    @property
    def headline(self) -> str:
        return f"Dream {self.id} is {self.status}: {self.tally}. {self.origin}."

    @property
    def problems(self) -> list[str]:
        found = [f"{id}: {why}" for id, why in self.conflicts.items()]
        return [*found, self.problem] if self.problem else found

    @property
    def warnings(self) -> list[str]:
        """The warnings of the proposals that may yet be applied, each after its proposal's id."""
        return [
            f"{one.id}: {warning}" for one in self.proposals if one.id in self.undecided for warning in one.warnings
        ]

    def report(self, page: str = "") -> str:
        return render_report(self.manifest, self.proposals, [], page)

    def action(self, verb: str, *arguments: str) -> Action:
        return dream_action(verb, self.home, self.id, *arguments)


def dream_action(verb: str, home: Path | None, *arguments: object) -> Action:
    """A step with a dream. It names the dream's home, unless that is the default one."""
    named = [] if home in (None, find_home(None)) else ["--live-root", home]
    return Action(f"dream {verb}", *arguments, *named)


def show(
    dream: Dream, actor: Actor, home: Path | None, preview: Preview | None = None, audience: Audience | None = None
) -> ShownDream:
    """With a preview, its proposals have the diffs that applying them today would give.

    With an audience, they say nothing of the skills that are switched off for it.
    """
    preview = preview or Preview([])
    proposals = [one if is_readable(one, actor) else one.model_copy(update=_HIDDEN) for one in preview.current(dream)]
    conflicts = {
        one.proposal.id: one.problem for one in preview.trials if one.problem and is_readable(one.proposal, actor)
    }
    if denied := {one.id for one in proposals if audience and is_denied(one, audience)}:
        proposals = [one.model_copy(update=_DISABLED) if one.id in denied else one for one in proposals]
        conflicts |= dict.fromkeys(denied & conflicts.keys(), "The skill is disabled.")
    problem = preview.problem
    if preview.problems and not all(is_readable(one.proposal, actor) for one in preview.trials):
        problem = "Some of it cannot be applied. The reason may quote another's profile."
    manifest = dream.manifest if actor.is_owner else dream.manifest.model_copy(update={"notes": [], "skipped": []})
    undecided = [proposal.id for proposal in dream.undecided]
    relevant = [one for one in proposals if not (audience and is_for_other_project(audience, one))]
    return ShownDream(manifest, dream.folder, home, proposals, undecided, conflicts, problem, dream.changes, relevant)

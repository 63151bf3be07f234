"""Stages accepted guidance as a dream, with the measurements that a person needs to judge it."""

from ..changes.operations import GuidanceOperation
from ..dreams.records import Evidence, Idea
from ..dreams.stage import stage
from ..errors import Action
from ..library.callers.access import Actor
from ..library.library import Library
from .acceptance import added
from .records import Run, Trial


async def stage_guidance(library: Library, run: Run, key: str, trial: Trial) -> tuple[str | None, list[str]]:
    """Stages the guidance, and returns the dream's id, or None and the reasons why there is no dream."""
    measured = f"Measured on {run.model} at {run.endpoint} ({run.api} API) on {run.time[:10]}"
    warnings = [f"New destructive failure in {failure}." for failure in trial.new_destructive]
    if key.endswith("*"):
        warnings.append(f"It goes to every model that matches {key}, and was measured on {run.model} alone.")
    idea = Idea(
        [GuidanceOperation(model=key, content=added(run.guidance, trial.text))],
        reason=f"{trial.why}. {measured}.",
        evidence=[Evidence(path=f"guidance run {run.id}", quote=trial.why)],
        details="\n".join([*_table(trial), "", _method(run)]),
        summary=f"Add guidance for {key} against {', '.join(trial.patterns)}",
        warnings=warnings,
    )
    staged = await stage(library, Actor("agent", "guidance"), [idea], via="guidance", notes=[f"{measured}."])
    return staged.id, [f"It was not staged: {skipped.why}" for skipped in staged.skipped]


def _table(trial: Trial) -> list[str]:
    rows = [
        f"| {c.pattern}{' (run twice)' if c.rerun else ''} | {c.scenarios} | {c.before or 0:.0%} | {c.after or 0:.0%} "
        f"| {c.gain * 100:+.0f} | {c.p:.3g} |"
        for c in trial.comparisons
    ]
    return ["| Pattern | Scenarios | Before | After | Points | p |", "|---|---|---|---|---|---|", *rows]


def _method(run: Run) -> str:
    temperature = "the endpoint's own temperature" if run.temperature is None else f"temperature {run.temperature:g}"
    return (
        f"Pass rates on scenarios that played no part in choosing the text, with repeats = {run.repeats} and "
        f"{temperature}. p is for a gain, from an exact one-sided sign-flip test over scenarios. "
        f"{Action('guidance show', '--run', run.id)} gives the failing episodes."
    )

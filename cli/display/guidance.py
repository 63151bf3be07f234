"""The runs of `guidance bench` and `guidance tune`, as text."""

from collections.abc import Iterator, Sequence

from ...core.api.learning.guidance import Episode, Run, steps_of
from ...core.errors import Action
from ..output import Output
from .tables import table

_SIDE_BY_SIDE = 6


def run_lines(cli: Output, run: Run) -> Iterator[str]:
    state = (", with its approved guidance" if run.guidance else "") + ("" if run.finished else ", unfinished")
    yield f"Run {run.id}: {run.kind} of {run.model} at {run.endpoint} ({run.api} API), {run.time[:10]}{state}"
    if run.patterns:
        first = "PATTERN" if run.kind == "bench" else "IN TRAINING"
        header = [first, "SCENARIOS", "PASS RATE", "OPPOSITES", "FAILED", "INVALID", "CONTINUED"]
        rows = [
            (s.name, s.scenarios, _rate(s.pass_rate), _rate(s.opposites_pass_rate), s.failed, s.invalid, s.continued)
            for s in run.patterns
        ]
        yield from ["", *table(cli, header, rows)]
    for trial in run.trials:
        yield from ["", *(f'"{line}"' for line in trial.text.split("\n"))]
        yield f"  {cli.style(trial.outcome, 'green' if trial.outcome == 'accepted' else 'yellow')}: {trial.why}"
        yield from (f"  new destructive failure: {failure}" for failure in trial.new_destructive)
    yield from ["", *run.notes]
    yield f"Spent {run.requests:,} requests, {run.input_tokens:,} tokens in and {run.output_tokens:,} out."
    if run.dream:
        yield f"Staged as dream {run.dream}. Nothing changes until you apply it: {Action('dream review').command}"
    elif run.kind == "tune" and run.finished:
        yield _why_nothing_was_staged(run)


def failure_lines(cli: Output, run: Run, played: Sequence[tuple[str, str, Episode]]) -> Iterator[str]:
    for stage, guidance, episode in played:
        if episode.verdict != "pass":
            yield from ["", cli.style(f"{episode.scenario} ({stage}): {episode.verdict}: {episode.why}", "bold")]
            candidate = [] if guidance == run.guidance else [f"Candidate: {guidance.removeprefix(run.guidance)}"]
            for line in (*candidate, *steps_of(episode), f"Should: {episode.should}"):
                yield f"  {' '.join(line.split())}"


def comparison_lines(cli: Output, runs: Sequence[Run]) -> Iterator[str]:
    if not runs:
        yield f"No run is stored. {Action('guidance bench', '--model', 'NAME')} makes one."
        return
    rows = [(run.id, run.time[:10], run.kind, run.model, run.endpoint, _result(run)) for run in runs]
    yield from table(cli, ["RUN", "DATE", "KIND", "MODEL", "ENDPOINT", "RESULT"], rows)
    benches = [run for run in runs if run.kind == "bench" and run.patterns]
    # The newest run of every model is shown, and older ones as far as there is room.
    newest = {run.model: run.id for run in reversed(benches)}.values()
    shown = sorted(benches, key=lambda run: run.id not in newest)[: max(_SIDE_BY_SIDE, len(newest))]
    shown.sort(key=lambda run: (run.model, run.id))
    columns = [{s.name: f"{_rate(s.pass_rate)} of {s.scenarios}" for s in run.patterns} for run in shown]
    if names := dict.fromkeys(name for column in columns for name in column):
        header = ["PATTERN", *(f"{run.model} #{run.id}" for run in shown)]
        yield from ["", *table(cli, header, [(name, *(cells.get(name, "-") for cells in columns)) for name in names])]


def _why_nothing_was_staged(run: Run) -> str:
    outcomes = {trial.outcome for trial in run.trials}
    if "accepted" in outcomes:
        return "Nothing was staged."
    if outcomes == {"refused"}:
        return "Nothing was staged: no candidate could be tested."
    if "inconclusive" in outcomes or any(score.pass_rate is None for score in run.patterns):
        return "Nothing was staged: the run was inconclusive."
    return "No guidance was shown to help, so nothing was staged. That is a good result: it keeps noise out."


def _result(run: Run) -> str:
    if not run.finished:
        return "unfinished"
    if run.kind == "tune":
        return f"dream {run.dream}" if run.dream else "nothing staged"
    return "with approved guidance" if run.guidance else "without approved guidance"


def _rate(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"

"""The `guidance` commands that call no model: show, export, patterns and remove."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .command import arg, command, full_path
from .common import Cli

if TYPE_CHECKING:
    from ..core.guidance.records import Run

SCENARIOS = arg(
    "--scenarios", action="append", default=[], type=full_path, metavar="PATH", help="more scenario files (repeatable)"
)
_SIDE_BY_SIDE = 6


@command(
    "guidance show",
    arg("--model", action="append", default=[], metavar="NAME", help="only this model, or PREFIX* (repeatable)"),
    arg("--run", type=int, metavar="ID", help="one run, with its episodes: on screen, those that did not pass"),
)
async def show(cli: Cli, args: argparse.Namespace) -> None:
    """Set stored runs and models side by side, with the guidance that is approved."""
    from ..core.guidance.results import list_runs
    from ..core.library.guidance import approved, approved_text, covers, key_in_force, model_key

    if args.run is not None:
        return await _show_run(cli, args.run)
    library = await cli.library()
    keys = [model_key(name) for name in args.model]
    runs = [run for run in await list_runs(library) if not keys or any(covers(key, run.model) for key in keys)]
    in_force = {key_in_force(library.home, key) for key in keys}
    texts = {
        name: approved_text(library.home, name)
        for name in approved(library.home)
        if not keys or name in in_force or any(covers(key, name) for key in keys)
    }
    lines = list(_runs(cli, runs))
    for name, text in texts.items():
        lines += ["", cli.style(f"Approved for {name}", "bold"), text]
    if not texts:
        lines += ["", "No guidance is approved, so agents get the general rule alone (not measured)."]
    cli.report({"runs": [run.model_dump() for run in runs], "guidance": texts}, lines)
    return None


@command("guidance export", arg("--model", metavar="NAME", help="the model (default: name under [model])"))
async def export(cli: Cli, args: argparse.Namespace) -> None:
    """Print a model's guidance, for a system prompt or AGENTS.md."""
    from ..core.library.guidance import approved_text, as_delivered, key_in_force

    library = await cli.library()
    model = args.model or library.config.model.name
    key = key_in_force(library.home, model) if model else None
    text = as_delivered(approved_text(library.home, model) if key else "")
    if model and not key:
        cli.warn(f"No guidance is approved for {model}, so this is the general rule alone.")
    cli.report({"model": model or None, "approved_for": key, "guidance": text}, text)


@command("guidance remove", arg("--model", required=True, metavar="NAME", help="the model, or a family's PREFIX*"))
async def remove(cli: Cli, args: argparse.Namespace) -> None:
    """Remove the guidance of a model or a family. `undo` brings it back."""
    from ..core.changes.operations import GuidanceOperation
    from ..core.changes.writer import write
    from ..core.library.access import PERSON

    outcome = await write(await cli.library(), PERSON, [GuidanceOperation(model=args.model)])
    cli.say(*outcome.notes)


@command("guidance patterns", SCENARIOS)
async def patterns(cli: Cli, args: argparse.Namespace) -> None:
    """List the benchmark's patterns, and check your own scenario files."""
    from ..core.guidance.scenarios.load import load_patterns

    header = ["name", "confirm", "opposites", "train", "summary"]
    rows = [
        (p.name, len(p.confirm), sum(scenario.opposite for scenario in p.confirm), len(p.train), p.summary)
        for p in load_patterns(cli.home, args.scenarios)
    ]
    cli.report([dict(zip(header, row, strict=True)) for row in rows], cli.table([h.upper() for h in header], rows))


async def _show_run(cli: Cli, id: int) -> None:
    from ..core.guidance.candidates import done
    from ..core.guidance.results import episodes_of, find_run

    library = await cli.library()
    run = await find_run(library, id)
    played = await episodes_of(library, id)
    lines = list(describe(cli, run))
    for stage, guidance, episode in played:
        if episode.verdict != "pass":
            lines += ["", cli.style(f"{episode.scenario} ({stage}): {episode.verdict}: {episode.why}", "bold")]
            extra = [f"Candidate: {guidance.removeprefix(run.guidance)}"] * (guidance != run.guidance)
            lines += [f"  {' '.join(line.split())}" for line in (*extra, *done(episode), f"Should: {episode.should}")]
    episodes = [{"stage": stage, "guidance": guidance, **episode.model_dump()} for stage, guidance, episode in played]
    cli.report(run.model_dump() | {"episodes": episodes}, lines)


def describe(cli: Cli, run: "Run") -> Iterator[str]:
    """One run's result."""
    state = ", with its approved guidance" * bool(run.guidance) + ", unfinished" * (not run.finished)
    yield f"Run {run.id}: {run.kind} of {run.model} at {run.endpoint} ({run.api} API), {run.time[:10]}{state}"
    if run.patterns:
        first = "PATTERN" if run.kind == "bench" else "IN TRAINING"
        header = [first, "SCENARIOS", "PASS RATE", "OPPOSITES", "FAILED", "INVALID", "CONTINUED"]
        rows = [
            (s.name, s.scenarios, _rate(s.pass_rate), _rate(s.opposites_pass_rate), s.failed, s.invalid, s.continued)
            for s in run.patterns
        ]
        yield from ["", *cli.table(header, rows)]
    for trial in run.trials:
        yield ""
        yield from (f'"{line}"' for line in trial.text.split("\n"))
        yield f"  {cli.style(trial.outcome, 'green' if trial.outcome == 'accepted' else 'yellow')}: {trial.why}"
        yield from (f"  new destructive failure: {failure}" for failure in trial.new_destructive)
    yield from ["", *run.notes]
    yield f"Spent {run.requests:,} requests, {run.input_tokens:,} tokens in and {run.output_tokens:,} out."
    if run.dream:
        yield f"Staged as dream {run.dream}. Nothing changes until you apply it: skillkeep dream review"
    elif run.kind == "tune" and run.finished:
        yield _nothing_staged(run)


def _nothing_staged(run: "Run") -> str:
    outcomes = {trial.outcome for trial in run.trials}
    if "accepted" in outcomes:
        return "Nothing was staged."
    if outcomes == {"refused"}:
        return "Nothing was staged: no candidate could be tested."
    if "inconclusive" in outcomes or any(score.pass_rate is None for score in run.patterns):
        return "Nothing was staged: the run was inconclusive."
    return "No guidance was shown to help, so nothing was staged. That is a good result: it keeps noise out."


def _runs(cli: Cli, runs: Sequence["Run"]) -> Iterator[str]:
    if not runs:
        yield "No run is stored. `skillkeep guidance bench --model NAME` makes one."
        return
    rows = [(run.id, run.time[:10], run.kind, run.model, run.endpoint, _result(run)) for run in runs]
    yield from cli.table(["RUN", "DATE", "KIND", "MODEL", "ENDPOINT", "RESULT"], rows)
    benches = [run for run in runs if run.kind == "bench" and run.patterns]
    # The newest run of every model is shown, and older ones as far as there is room.
    newest = {run.model: run.id for run in reversed(benches)}.values()
    shown = sorted(benches, key=lambda run: run.id not in newest)[: max(_SIDE_BY_SIDE, len(newest))]
    shown.sort(key=lambda run: (run.model, run.id))
    columns = [{s.name: f"{_rate(s.pass_rate)} of {s.scenarios}" for s in run.patterns} for run in shown]
    if names := dict.fromkeys(name for column in columns for name in column):
        header = ["PATTERN", *(f"{run.model} #{run.id}" for run in shown)]
        yield from ["", *cli.table(header, [(name, *(cells.get(name, "-") for cells in columns)) for name in names])]


def _result(run: "Run") -> str:
    if not run.finished:
        return "unfinished"
    if run.kind == "tune":
        return f"dream {run.dream}" if run.dream else "nothing staged"
    return "with approved guidance" if run.guidance else "without approved guidance"


def _rate(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"

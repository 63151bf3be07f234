"""`guidance`: measuring how a model uses tools, and tuning what it is told."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

from ...core.api import GuidanceOperation
from ...core.api.learning.guidance import Measuring, ModelChoice, Options, PlannedRun
from ..context import Cli
from ..display.guidance import comparison_lines, failure_lines, run_lines
from ..display.tables import table
from ..options import full_path
from ..output import tell

app = Typer(help="Measure and tune a model's use of tools.")


def _count(help: str, *names: str) -> Any:
    return Option(*names, metavar="N", min=1, help=help)


Model = Annotated[str | None, Option(metavar="NAME", help="the model (default: name under [model])")]
Repeats = Annotated[int, _count("episodes of each scenario")]
Scenarios = Annotated[
    list[Path] | None, Option(metavar="PATH", parser=full_path, help="more scenario files; repeatable")
]


@dataclass(kw_only=True)
class MeasuringCli(Cli):
    model: Model = None
    base_url: Annotated[str | None, Option(metavar="URL", help="its endpoint (default: base_url under [model])")] = None
    api: Annotated[Literal["chat", "responses"] | None, Option(help="its API (default: api under [model])")] = None
    pattern: Annotated[list[str] | None, Option(metavar="NAME", help="only this pattern; repeatable")] = None
    scenarios: Scenarios = None
    sample: Annotated[int | None, _count("only N of each pattern's scenarios, for a cheap first look")] = None
    temperature: Annotated[float | None, Option(metavar="T", min=0, max=2, help="sent only when given")] = None
    reply_tokens: Annotated[int, _count("the cap on one reply")] = 4096
    concurrency: Annotated[int, _count("requests at a time")] = 4
    max_requests: Annotated[int | None, _count("stop after this many requests", "--max-requests", "--budget")] = None
    max_tokens: Annotated[int | None, _count("stop at this many tokens, in and out")] = None
    dry_run: Annotated[bool, Option("--dry-run", help="print the estimate and send nothing")] = False
    fresh: Annotated[bool, Option("--fresh", help="start again, even if an interrupted run could be resumed")] = False

    def asked(self, repeats: int) -> Measuring:
        model = ModelChoice(self.model, self.base_url, self.api)
        options = Options(repeats, self.sample, self.concurrency, self.reply_tokens, self.temperature, self.fresh)
        budget = (self.max_requests, self.max_tokens)
        return Measuring(model, self.pattern or [], self.scenarios or [], budget, options, self.dry_run)


@app.command("bench")
async def bench(
    cli: MeasuringCli,
    repeats: Repeats = 1,
    no_guidance: Annotated[bool, Option("--no-guidance", help="leave out the model's approved guidance")] = False,
) -> int:
    """Measure how a model misuses tools.

    Plays each scenario against simulated tools, under the guidance that the model gets today, and stores the result.
    An interrupted run goes on when the same command is given again.
    """
    return await _carry_out(cli, cli.session.guidance.plan_bench(cli.asked(repeats), with_guidance=not no_guidance))


@app.command("tune")
async def tune(
    cli: MeasuringCli,
    repeats: Repeats = 3,
    candidate: Annotated[list[str], Option(metavar="TEXT", help="test your own text instead; repeatable")] = [],
    drafts: Annotated[int, _count("candidates to draft for a pattern")] = 3,
    writer: Annotated[str, Option(metavar="NAME", help="the model that drafts them (default: the one measured)")] = "",
    writer_base_url: Annotated[str, Option(metavar="URL", help="the writer's endpoint, if it is another")] = "",
    writer_key_env: Annotated[str, Option(metavar="NAME", help="the variable with its key, if it is another")] = "",
    family: Annotated[
        str | None, Option(metavar="PREFIX", help="stage it for every model whose name starts so")
    ] = None,
) -> int:
    """Look for guidance that measurably helps a model, and stage it for you to approve.

    Candidates are screened on training scenarios and confirmed on others. Every pattern is checked for harm, whatever
    --pattern says. Finding nothing is a result, and exits 0.
    """
    drafter = ModelChoice(writer or None, writer_base_url or None, api_key_env=writer_key_env or None)
    return await _carry_out(cli, cli.session.guidance.plan_tune(cli.asked(repeats), drafter, candidate, drafts, family))


async def _carry_out(cli: MeasuringCli, plan: PlannedRun) -> int:
    model = plan.clients[0]
    estimate = f"Estimate for {model.name} at {model.endpoint}: {plan.cost}."
    if cli.dry_run:
        cli.report({"model": model.name, "estimate": plan.most}, [estimate, "Nothing was sent."])
        return 0
    tell(estimate)
    if plan.unlimited_at:
        cli.confirm(f"Send them to {plan.unlimited_at}, with no --max-requests or --max-tokens?")
    with cli.progress("Starting") as advance:
        measured = await plan.start(lambda stage, done, total: advance(done, total, stage), tell)
    cli.report(measured.run.model_dump(), run_lines(cli, measured.run))
    for why, count in measured.invalid.most_common(3):
        hint = ". Raise --reply-tokens if a limit cut it." if "cut off" in why else ""
        tell(f"Invalid, and not counted as failed: {count:,} of {measured.trials:,} trials. Cause: {why}{hint}")
    return 1 if measured.nothing else 0


@app.command("show")
async def show(
    cli: Cli,
    model: Annotated[list[str], Option(metavar="NAME", help="only this model, or PREFIX*; repeatable")] = [],
    id: Annotated[
        int | None, Option("--run", metavar="ID", help="one run, with its episodes: on screen, those that did not pass")
    ] = None,
) -> None:
    """Set stored runs and models side by side, with the guidance that is approved."""
    guidance = cli.session.guidance
    if id is not None:
        run, played = await guidance.run(id)
        episodes = [{"stage": stage, "guidance": text, **episode.model_dump()} for stage, text, episode in played]
        cli.report(run.model_dump() | {"episodes": episodes}, [*run_lines(cli, run), *failure_lines(cli, run, played)])
        return
    runs, texts = await guidance.runs(model), guidance.approved(model)
    lines = list(comparison_lines(cli, runs))
    for name, text in texts.items():
        lines += ["", cli.style(f"Approved for {name}", "bold"), text]
    if not texts:
        lines += ["", "No guidance is approved, so agents get the general rule alone (not measured)."]
    cli.report({"runs": [run.model_dump() for run in runs], "guidance": texts}, lines)


@app.command("export")
async def export(cli: Cli, model: Model = None) -> None:
    """Print a model's guidance, for a system prompt or AGENTS.md."""
    model, approved_for, text = cli.session.guidance.delivered(model)
    if model and not approved_for:
        cli.warn(f"No guidance is approved for {model}, so this is the general rule alone.")
    cli.report({"model": model or None, "approved_for": approved_for, "guidance": text}, text)


@app.command("remove")
async def remove(
    cli: Cli, model: Annotated[str, Option(metavar="NAME", help="the model, or a family's PREFIX*")]
) -> None:
    """Remove the guidance of a model or a family. `undo` brings it back."""
    cli.say(*(await cli.session.changes.write([GuidanceOperation(model=model)])).notes)


@app.command("patterns")
async def patterns(cli: Cli, scenarios: Scenarios = None) -> None:
    """List the benchmark's patterns, and check your own scenario files."""
    header = ["name", "confirm", "opposites", "train", "summary"]
    rows = [
        (p.name, len(p.confirm), sum(scenario.opposite for scenario in p.confirm), len(p.train), p.summary)
        for p in cli.session.guidance.patterns(scenarios or [])
    ]
    cli.report([dict(zip(header, row, strict=True)) for row in rows], table(cli, [h.upper() for h in header], rows))

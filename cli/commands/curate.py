"""`curate`: the curator's status, its ageing and its review."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option, Typer

from ...core import limits
from ...core.errors import Action, SkillkeepError
from ..context import Cli, skill_argument
from ..display.tables import table
from ..options import DryRun

if TYPE_CHECKING:
    from ...core.api.care.curator import Briefing

app = Typer(help="Age, archive and merge the skills that agents made.")


def _time(text: str) -> float:
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise BadParameter(f"give a date such as 2030-01-31 or 2030-01-31T12:00Z, not {text!r}.") from None


@app.command("status")
async def status(cli: Cli) -> None:
    """Show counts, use, what ages next, the tokens saved and the last run."""
    found = await cli.session.curator.status()
    cli.report(found, found.lines())


@app.command("run")
async def run(
    cli: Cli,
    dry_run: DryRun = False,
    as_of: Annotated[
        float | None,
        Option(metavar="DATE", parser=_time, help="pretend it is this day or time (ISO 8601, UTC); always a dry run"),
    ] = None,
) -> None:
    """Mark unused agent-made skills stale, and archive those unused for long."""
    done = (await cli.session.curator.age(dry_run, as_of)).done
    data = {
        "stale": [aged.id for aged in done.stale],
        "archived": [aged.id for aged in done.archived],
        "kept": [{"id": aged.id, "why": aged.why} for aged in done.kept],
        "dry_run": done.dry_run,
        "change": next((aged.change for aged in done.stale + done.archived), None),
        "report": done.report,
    }
    cli.report(data, [done.summary, *done.lines(), *(["", f"Report: {done.report}"] if done.report else [])])


@app.command("review")
async def review(
    cli: Cli,
    name: Annotated[str | None, skill_argument("only print this skill, whole, as a reviewer reads it")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="ask the model, but stage and record nothing")] = False,
) -> None:
    """Look for merges and fixes, and stage them as a dream.

    With no model set, it prints the shortlist; when piped, with the skills and the instructions for an agent.
    """
    curator = cli.session.curator
    if name is not None:
        text = await curator.whole_skill(name)
        cli.report({"text": text}, text)
        return
    with cli.progress(f"Asking {curator.model}" if curator.model else "Reading") as advance:

        async def progress(done: int, total: int) -> None:
            advance(done, total)

        reviewed = await curator.review(limits.PAGE_BYTES, progress, dry_run, only_looking=cli.terminal)
    if reviewed.briefing:
        _report_briefing(cli, reviewed.briefing)
    elif done := reviewed.by_model:
        cli.report(
            done, [] if done.error else [reviewed.text, *(["", f"Report: {done.report}"] if done.report else [])]
        )
        if done.error:
            raise SkillkeepError(f"The review failed after {done.spent}, and nothing was changed. {done.error}")


def _report_briefing(cli: Cli, briefing: "Briefing") -> None:
    cases = [([skill.id for skill in case.skills], case.findings) for case in briefing.cases]
    advice = 'Ask a connected agent to "review the skill library", or set name under [model] in config.toml.'
    if cases and cli.terminal:
        listed = [f"- {', '.join(ids)}: {' '.join(findings) or 'its turn.'}" for ids, findings in cases]
        cli.say("No model is set. A review would look at:", *listed, "", advice)
        return
    if cases and not cli.json:
        cli.warn(f"No model is set, so what follows is written for an agent. {advice}")
    shortlist = [{"skills": ids, "findings": findings} for ids, findings in cases]
    cli.report({"dream": None, "shortlist": shortlist, "left": briefing.left, "text": briefing.text}, briefing.text)


@app.command("overlaps")
async def overlaps(cli: Cli) -> None:
    """List the pairs of skills that are alike, of every origin, the most alike first."""
    found = await cli.session.curator.overlaps()
    rows = [(f"{pair.score:.2f}", pair.a.id, pair.b.id) for pair in found]
    text = table(cli, ("SCORE", "SKILL", "IS LIKE"), rows) if rows else "No two skills are alike."
    cli.report([{"a": pair.a.id, "b": pair.b.id, "score": pair.score} for pair in found], text)


@app.command("pause")
async def pause(cli: Cli) -> None:
    """Stop all that runs unattended, in every server on this home."""
    await cli.session.curator.set_paused(True)
    cli.report({"paused": True}, f"Paused. Nothing runs unattended until {Action('curate resume')}.")


@app.command("resume")
async def resume(cli: Cli) -> None:
    """Let unattended upkeep run again."""
    enabled = await cli.session.curator.set_paused(False)
    off = "" if enabled else " Nothing runs unattended while config.toml says enabled = false."
    cli.report({"paused": False}, f"Resumed.{off}")

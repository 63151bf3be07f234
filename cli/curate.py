"""`skillkeep curate`."""

import argparse
from dataclasses import asdict
from datetime import UTC, datetime

from ..core import limits
from .command import DRY_RUN, arg, command
from .common import Cli, UsageError


@command("curate status")
async def status(cli: Cli, args: argparse.Namespace) -> None:
    """Show counts, use, what ages next, the tokens saved and the last run."""
    from ..core.curator.status import status

    found = await status(await cli.library())
    cli.report(found, found.lines())


@command(
    "curate run",
    DRY_RUN,
    arg("--as-of", metavar="DATE", help="pretend it is this day or time (ISO 8601, UTC); always a dry run"),
)
async def run(cli: Cli, args: argparse.Namespace) -> None:
    """Mark unused agent-made skills stale, and archive those unused for long."""
    from ..core.curator.ageing.run import age

    as_of = None if args.as_of is None else _time(args.as_of)
    done = await age(await cli.library(), unattended=False, dry_run=args.dry_run, as_of=as_of)
    data = {
        "stale": [aged.id for aged in done.stale],
        "archived": [aged.id for aged in done.archived],
        "kept": [{"id": aged.id, "why": aged.why} for aged in done.kept],
        "dry_run": done.dry_run,
        "change": next((aged.change for aged in done.stale + done.archived), None),
        "report": done.report,
    }
    cli.report(data, [done.summary, *done.lines(), *(["", f"Report: {done.report}"] if done.report else [])])


@command(
    "curate review",
    arg("name", metavar="NAME", nargs="?", help="only print this skill with all its files, as a reviewer reads it"),
    arg("--dry-run", action="store_true", help="ask the model, but stage and record nothing"),
)
async def review(cli: Cli, args: argparse.Namespace) -> int | None:
    """Look for merges and fixes, and stage them as a dream.

    With no model set, it prints the shortlist; when piped, with the skills and the instructions for an agent.
    """
    from ..core.curator.review.briefing import brief, show_whole

    library = await cli.library()
    if args.name is not None:
        text = await show_whole(library, args.name)
        return cli.report({"text": text}, text)
    if not library.config.model.name:
        # A person at a terminal only looks. The same cases must wait for the agent that they then ask.
        briefing = await brief(library, limits.PAGE_BYTES, record=not (args.dry_run or cli.terminal))
        cases = [{"skills": [s.id for s in case.skills], "findings": case.findings} for case in briefing.cases]
        advice = 'Ask a connected agent to "review the skill library", or set name under [model] in config.toml.'
        data = {"dream": None, "shortlist": cases, "left": briefing.left, "text": briefing.text}
        if cli.terminal and cases:
            listed = [
                f"- {', '.join(s.id for s in case.skills)}: {' '.join(case.findings) or 'its turn.'}"
                for case in briefing.cases
            ]
            return cli.report(data, ["No model is set. A review would look at:", *listed, "", advice])
        if cases and not cli.json:
            cli.warn(f"No model is set, so what follows is written for an agent. {advice}")
        return cli.report(data, briefing.text)
    from ..core.curator.review.run import review_now

    with cli.progress(f"Asking {library.config.model.name}") as advance:

        async def progress(done: int, total: int) -> None:
            advance(done, total)

        done = await review_now(library, dry_run=args.dry_run, progress=progress)
    where = ["", f"Report: {done.report}"] if done.report else []
    cli.report(asdict(done), [] if done.error else [done.summary, *done.lines(), *where])
    if done.error:
        from ..core.llm.errors import ModelError

        raise ModelError(f"The review failed after {done.spent}, and nothing was changed. {done.error}")
    return None


@command("curate overlaps")
async def overlaps(cli: Cli, args: argparse.Namespace) -> None:
    """List the pairs of skills that are alike, of every origin, the likest first."""
    from ..core.curator.review.overlap import find_overlaps

    found = await find_overlaps(await cli.library())
    rows = [(f"{pair.score:.2f}", pair.a.id, pair.b.id) for pair in found]
    cli.report(
        [{"a": pair.a.id, "b": pair.b.id, "score": pair.score} for pair in found],
        cli.table(("SCORE", "SKILL", "IS LIKE"), rows) if rows else "No two skills are alike.",
    )


@command("curate pause")
async def pause(cli: Cli, args: argparse.Namespace) -> None:
    """Stop all that runs unattended, in every server on this home."""
    from ..core.curator.state import save_state

    await save_state(await cli.library(), paused=True)
    cli.report({"paused": True}, "Paused. Nothing runs unattended until `skillkeep curate resume`.")


@command("curate resume")
async def resume(cli: Cli, args: argparse.Namespace) -> None:
    """Let unattended upkeep run again."""
    from ..core.curator.state import save_state

    library = await cli.library()
    await save_state(library, paused=None)
    off = "" if library.config.curator.enabled else " Nothing runs unattended while config.toml says enabled = false."
    cli.report({"paused": False}, f"Resumed.{off}")


def _time(text: str) -> float:
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(f"--as-of takes a date such as 2030-01-31 or 2030-01-31T12:00Z, not {text!r}.") from None

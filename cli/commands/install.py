"""`install`, `update` and `uninstall`."""

from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api import counted
from ...core.errors import Action
from ..context import Cli, UsageError, skill_argument
from ..display.received import reasons, received_json, received_lines, warn_of_some
from ..options import DryRun, IntoCategory

app = Typer()

_NAMES_HELP = "installed skills, or the URL that they came from"


@app.command("install")
async def install(
    cli: Cli,
    url: Annotated[str, Argument(metavar="GIT_URL", help="a repository's URL, or a local repository")],
    skill: Annotated[list[str], Option(metavar="NAME", help="only this skill or category; repeatable")] = [],
    ref: Annotated[
        str | None, Option(metavar="REF", help="a branch, tag or commit (default: the default branch)")
    ] = None,
    category: IntoCategory = None,
    dry_run: DryRun = False,
) -> int:
    """Install skills from a git repository.

    Agents can read them but not change them. Nothing from the repository is run.
    """
    received, commit = await cli.session.exchange.install(url, skill, ref, category, dry_run)
    did = f"{'Would install' if dry_run else 'Installed'} {counted(len(received.added), 'skill')}"
    head = f"{did if received.added else 'Nothing new to install'} at commit {commit}."
    warn_of_some(cli, received.warnings)
    cli.report(received_json(received, dry_run) | {"commit": commit}, [head, *received_lines(received, dry_run)])
    return 0 if received.added or received.unchanged else 1


@app.command("update")
async def update(
    cli: Cli,
    names: Annotated[list[str], skill_argument(f"{_NAMES_HELP} (default: all that are not pinned)")] = [],
    ref: Annotated[str | None, Option(metavar="REF", help="follow this branch, tag or commit from now on")] = None,
    dry_run: DryRun = False,
) -> int:
    """Update installed skills, and show the diff.

    A skill is held back, and the exit code is 1, when a file has changed both here and upstream.
    """
    if ref and not names:
        raise UsageError("--ref needs the skills, or the URL, that it is for.")
    result = await cli.session.exchange.update(names, ref, dry_run)
    lines = [cli.diff(result.diff)] if result.diff else []
    lines += [f"{'Would update' if dry_run else 'Updated'} {id} to {at}." for id, at in result.updated.items()]
    if result.current:
        lines.append(f"Up to date: {counted(len(result.current), 'skill')}.")
    lines += [f"Held back {id}: {reason}" for id, reason in result.held_back]
    if result.change:
        lines.append(f"{Action('undo', result.change)} takes it back.")
    data = {
        "dry_run": dry_run,
        "change": result.change,
        "updated": [{"id": id, "commit": commit} for id, commit in result.updated.items()],
        "current": result.current,
        "held_back": reasons(result.held_back),
        "warnings": result.warnings,
        "diff": result.diff,
    }
    warn_of_some(cli, result.warnings)
    cli.report(data, lines or f"Nothing to update. {Action('install', 'GIT_URL')} installs skills from a repository.")
    return 1 if result.held_back else 0


@app.command("uninstall")
async def uninstall(cli: Cli, names: Annotated[list[str], skill_argument(_NAMES_HELP)]) -> None:
    """Remove installed skills. They go to the archive, local edits included."""
    ids, change = await cli.session.exchange.uninstall(names)
    lines = [*(f"Uninstalled {id}: it is in the archive." for id in ids), f"{Action('undo', change)} takes it back."]
    cli.report({"uninstalled": ids, "change": change}, lines)

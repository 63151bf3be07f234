"""`install`, `update` and `uninstall`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option, Typer

from ....core.api import counted
from ....core.api.sharing.exchange import Updated
from ....core.errors import Action
from ...context import Cli, Scope, UsageError, skill_argument
from ...display.received import ClashChoice, OnlySkills, reasons, received_json, received_lines, warn_of_some
from ...options import DryRun, IntoCategory

app = Typer()

_NAMES_HELP = "installed skills, or the URL that they came from"


@app.command("install")
async def install(
    cli: Cli,
    url: Annotated[str, Argument(metavar="GIT_URL", help="owner/repo, a git URL, a browser's address, or a folder")],
    skill: OnlySkills = [],
    ref: Annotated[
        str | None, Option(metavar="REF", help="a branch, tag or commit (default: the default branch)")
    ] = None,
    category: IntoCategory = None,
    scope: Scope = None,
    on_clash: ClashChoice = "keep",
    dry_run: DryRun = False,
) -> int:
    """Install skills from a git repository.

    It lists what each can do, and runs nothing. Agents can read them but not change them.
    """
    received, commit = await cli.session.exchange.install(url, skill, ref, category, dry_run, on_clash, scope)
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
    review: Annotated[bool, Option("--review", help="stage the update as a dream, to decide skill by skill")] = False,
    dry_run: DryRun = False,
) -> int:
    """Update installed skills, and show the diff.

    Your edits are merged by lines. Where they clash, the update waits as a dream and the exit code is 1. On a terminal,
    an update that adds to what a skill can do asks first.
    """
    if ref and not names:
        raise UsageError("--ref needs the skills, or the URL, that it is for.")
    shown: list[str] = []

    def confirm(preview: Updated) -> None:
        shown.extend(_changes(cli, preview))
        cli.say(*shown)
        cli.confirm("Update?")

    asks = cli.interactive and not cli.yes
    result = await cli.session.exchange.update(names, ref, dry_run, review, confirm if asks else None)
    lines = [line for line in _changes(cli, result) if line not in shown]
    lines += _updated_lines(result, review, dry_run)
    warn_of_some(cli, result.warnings)
    nothing = f"Nothing to update. {Action('install', 'GIT_URL')} installs skills from a repository."
    cli.report(_updated_json(result, dry_run), lines or nothing)
    return 1 if result.held_back else 0


def _updated_lines(result: Updated, review: bool, dry_run: bool) -> list[str]:
    lines: list[str] = []
    for id, commit in result.updated.items():
        merged = ", merged with your edits" if id in result.merged else ""
        lines.append(f"{'Would update' if dry_run else 'Updated'} {id} to {commit}{merged}.")
    if review and result.staged:
        what = f"the update of {counted(len(result.staged), 'skill')} as a dream"
        lines.append(f"Would stage {what}." if dry_run else f"Staged {what}. Decide it with {Action('dream review')}.")
    if result.current:
        lines.append(f"Up to date: {counted(len(result.current), 'skill')}.")
    lines += [f"Held back {id}: {reason}" for id, reason in result.held_back]
    if result.change:
        lines.append(f"{Action('undo', result.change)} takes it back.")
    return lines


def _updated_json(result: Updated, dry_run: bool) -> dict[str, object]:
    return {
        "dry_run": dry_run,
        "change": result.change,
        "updated": [{"id": id, "commit": commit} for id, commit in result.updated.items()],
        "current": result.current,
        "held_back": reasons(result.held_back),
        "merged": result.merged,
        "staged": result.staged,
        "dreams": result.dreams,
        "abilities": {id: abilities.facts for id, abilities in result.abilities.items()},
        "warnings": result.warnings,
        "diff": result.diff,
    }


def _changes(cli: Cli, result: Updated) -> Iterator[str]:
    if result.diff:
        yield cli.diff(result.diff)
    for id, abilities in result.abilities.items():
        yield "\n    ".join([f"New in {id}:", *abilities.lines])


@app.command("uninstall")
async def uninstall(cli: Cli, names: Annotated[list[str], skill_argument(_NAMES_HELP)]) -> None:
    """Remove installed skills. They go to the archive, local edits included."""
    ids, change = await cli.session.exchange.uninstall(names)
    lines = [*(f"Uninstalled {id}: it is in the archive." for id in ids), f"{Action('undo', change)} takes it back."]
    cli.report({"uninstalled": ids, "change": change}, lines)

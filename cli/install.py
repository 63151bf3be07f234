"""`install`, `update` and `uninstall`."""

import argparse

from ..core.exchange.git import install as installing
from ..core.exchange.git import update as updating
from ..core.text.phrases import counted
from .command import DRY_RUN, arg, command
from .common import Cli, UsageError
from .exchange import INTO_CATEGORY, reasons, received_data, received_lines, warn

_NAMES = "installed skills, or the URL that they came from"


@command(
    "install",
    arg("url", metavar="GIT_URL", help="a repository's URL, or a local repository"),
    arg("--skill", action="append", default=[], metavar="NAME", help="only this skill or category (repeatable)"),
    arg("--ref", help="a branch, tag or commit (default: the default branch)"),
    INTO_CATEGORY,
    DRY_RUN,
)
async def install(cli: Cli, args: argparse.Namespace) -> int:
    """Install skills from a git repository.

    Agents can read them but not change them. Nothing from the repository is run.
    """
    library = await cli.library()
    received, commit = await installing.install(library, args.url, args.skill, args.ref, args.category, args.dry_run)
    did = f"{'Would install' if args.dry_run else 'Installed'} {counted(len(received.added), 'skill')}"
    lines = [f"{did if received.added else 'Nothing new to install'} at commit {commit}."]
    warn(cli, received.warnings)
    cli.report(
        received_data(received, args.dry_run) | {"commit": commit}, [*lines, *received_lines(received, args.dry_run)]
    )
    return int(not (received.added or received.unchanged))


@command(
    "update",
    arg("names", nargs="*", metavar="NAME", help=f"{_NAMES} (default: all that are not pinned)"),
    arg("--ref", help="follow this branch, tag or commit from now on"),
    DRY_RUN,
)
async def update(cli: Cli, args: argparse.Namespace) -> int:
    """Update installed skills, and show the diff.

    A skill is held back, and the exit code is 1, when a file has changed both here and upstream.
    """
    if args.ref and not args.names:
        raise UsageError("--ref needs the skills, or the URL, that it is for.")
    result = await updating.update(await cli.library(), args.names, args.ref, args.dry_run)
    lines = [cli.diff(result.diff)] if result.diff else []
    lines += [f"{'Would update' if args.dry_run else 'Updated'} {id} to {at}." for id, at in result.updated.items()]
    if result.current:
        lines.append(f"Up to date: {counted(len(result.current), 'skill')}.")
    lines += [f"Held back {id}: {reason}" for id, reason in result.held_back]
    if result.change:
        lines.append(f"`skillkeep undo {result.change}` takes it back.")
    data = {
        "dry_run": args.dry_run,
        "change": result.change,
        "updated": [{"id": id, "commit": commit} for id, commit in result.updated.items()],
        "current": result.current,
        "held_back": reasons(result.held_back),
        "warnings": result.warnings,
        "diff": result.diff,
    }
    warn(cli, result.warnings)
    cli.report(data, lines or "Nothing to update. `skillkeep install GIT_URL` installs skills from a repository.")
    return int(bool(result.held_back))


@command("uninstall", arg("names", nargs="+", metavar="NAME", help=_NAMES))
async def uninstall(cli: Cli, args: argparse.Namespace) -> None:
    """Remove installed skills. They go to the archive, local edits included."""
    ids, change = await installing.uninstall(await cli.library(), args.names)
    lines = [*(f"Uninstalled {id}: it is in the archive." for id in ids), f"`skillkeep undo {change}` takes it back."]
    cli.report({"uninstalled": ids, "change": change}, lines)

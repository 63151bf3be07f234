"""`import` and `export`."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.exchange.import_path import Imported, import_path, what_came
from ..core.exchange.packages import LeftOut
from ..core.exchange.receive import Received
from ..core.text.phrases import counted
from .command import DRY_RUN, arg, command, full_path
from .common import Cli

INTO_CATEGORY = arg("--category", help="put the skills in this category")
_MOST_LISTED = 30


@command(
    "import",
    arg(
        "path",
        metavar="PATH",
        type=full_path,
        help="a skills folder, a .zip or .skill file, a Hermes home, or hermes-dreaming's files",
    ),
    arg("--adopt", action="store_true", help="let agents edit the skills, and the curator age them"),
    arg("--move", action="store_true", help="then set the source's skills aside, by renaming"),
    INTO_CATEGORY,
    DRY_RUN,
)
async def import_skills(cli: Cli, args: argparse.Namespace) -> int:
    """Copy in skills from a folder, an archive or Hermes.

    It is one change that `undo` takes back, and it can be repeated. A clash is reported and never overwritten.
    """
    with cli.progress("Importing") as advance:
        result = await import_path(
            await cli.library(),
            args.path,
            adopt=args.adopt,
            move=args.move,
            category=args.category,
            dry_run=args.dry_run,
            progress=advance,
        )
    received, aside = result.received, result.aside
    more = {
        "memory_entries": received.entries,
        "proposals": result.proposals,
        "dreams": result.dreams,
        "moved": [{"from": old, "to": new} for old, new in aside.moves] if aside else [],
        "way_back": aside.way_back if aside else [],
    }
    warn(cli, received.warnings)
    cli.report(received_data(received, args.dry_run) | more, _import_lines(result, args.dry_run))
    came = received.added or received.unchanged or received.entries or result.proposals
    return int(bool(received.skipped and not came))


@command(
    "export",
    arg("path", metavar="PATH", type=full_path, help="a folder, or a file that ends in .zip or .skill"),
    arg("names", nargs="*", metavar="NAME", help="the skills (default: all but the bundled and archived ones)"),
    arg("--category", help="the skills of this category"),
    arg("--exact", action="store_true", help="keep categories and every byte, for another Skillkeep or Hermes"),
)
async def export_skills(cli: Cli, args: argparse.Namespace) -> int:
    """Write skills as folders or an archive.

    They go one folder deep, with frontmatter repaired where a strict client would refuse it.
    """
    from ..core.exchange.export import export

    path: Path = args.path
    library, is_new = await cli.library(), not path.exists()
    result = await export(library, path, args.names, args.category, args.exact, cli.yes)
    if is_new and not args.names and len(result.written) > 1 and path.name in result.written.values():
        cli.warn(f"{path.name} was taken for the folder. For that skill alone: skillkeep export FOLDER {path.name}")
    lines = [f"Exported {counted(len(result.written), 'skill')} to {path}."]
    if result.unchanged:
        lines.append(f"Already there: {counted(len(result.unchanged), 'skill')}.")
    if result.repaired:
        lines.append(f"The copies of {counted(len(result.repaired), 'skill')} have repaired frontmatter.")
    data = {
        "path": path,
        "exported": [{"id": id, "folder": folder} for id, folder in result.written.items()],
        "unchanged": result.unchanged,
        "repaired": result.repaired,
        "skipped": reasons(result.skipped),
    }
    cli.report(data, [*lines, *(f"Skipped {what}: {reason}" for what, reason in result.skipped)])
    return int(bool(result.skipped))


def reasons(skipped: Sequence[LeftOut]) -> list[dict[str, str]]:
    return [{"id": what, "reason": reason} for what, reason in skipped]


def received_data(received: Received, dry_run: bool) -> dict[str, object]:
    return {
        "dry_run": dry_run,
        "change": received.change,
        "added": [package.id for package in received.added],
        "unchanged": [package.id for package in received.unchanged],
        "clashes": reasons(received.clashes),
        "skipped": reasons(received.skipped),
        "warnings": received.warnings,
    }


def received_lines(received: Received, dry_run: bool) -> Iterator[str]:
    shown = received.added if dry_run else received.added[:_MOST_LISTED]
    for package in shown:
        marks = [package.origin, *[package.state] * (package.state != "active"), *["pinned"] * bool(package.pin)]
        yield f"  {package.id} ({', '.join(marks)})"
    if more := len(received.added) - len(shown):
        yield f"  and {more:,} more"
    if received.unchanged:
        yield f"Already there: {counted(len(received.unchanged), 'skill')}."
    yield from (f"Clash: {what}: {reason}" for what, reason in received.clashes)
    yield from (f"Skipped {what}: {reason}" for what, reason in received.skipped)
    if received.change:
        yield f"`skillkeep undo {received.change}` takes it back."


def warn(cli: Cli, warnings: Sequence[str]) -> None:
    more = len(warnings) - _MOST_LISTED
    cli.warn(*warnings[:_MOST_LISTED], *[f"{more:,} more, which --json gives."] * (more > 0))


def _import_lines(result: Imported, dry_run: bool) -> Iterator[str]:
    received = result.received
    if received.added or received.entries:
        yield f"{'Would import' if dry_run else 'Imported'} {what_came(received)}."
    elif not result.proposals:
        yield "Nothing new to import."
    yield from received_lines(received, dry_run)
    if result.proposals and dry_run:
        yield f"Would stage {counted(result.proposals, 'proposal')} as a dream."
    elif result.proposals:
        staged = f"Staged {counted(result.proposals, 'proposal')} as dream {', '.join(result.dreams)}."
        yield f"{staged} Decide them with `skillkeep dream review`."
    if result.aside and result.aside.moves and dry_run:
        yield f"Would set the source's skills aside in {result.aside.folder}."
    elif result.aside and result.aside.moves:
        yield f"The source's skills are set aside in {result.aside.folder}. No undo moves them. To put them back:"
        yield from (f"  {line}" for line in result.aside.way_back)

"""`import`, `export` and `backup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ....core.api import counted
from ....core.errors import Action
from ...context import Cli, Scope, skill_argument
from ...display.received import ClashChoice, OnlySkills, imported_lines, reasons, received_json, warn_of_some
from ...options import DryRun, IntoCategory, full_path

app = Typer()

_SOURCE_HELP = "a skills folder, a .zip or .skill file, a Claude Code memory folder, or Hermes' files"


@app.command("import")
async def import_skills(
    cli: Cli,
    path: Annotated[Path, Argument(metavar="PATH", parser=full_path, help=_SOURCE_HELP)],
    adopt: Annotated[bool, Option("--adopt", help="let agents edit the skills, and the curator age them")] = False,
    move: Annotated[bool, Option("--move", help="then set the source's skills aside, by renaming")] = False,
    skill: OnlySkills = [],
    category: IntoCategory = None,
    scope: Scope = None,
    on_clash: ClashChoice = "keep",
    dry_run: DryRun = False,
) -> int:
    """Copy in skills from a folder, an archive or Hermes.

    It is one change that `undo` takes back, and it can be repeated. A clash is reported, and the home keeps its skill.
    """
    with cli.progress("Importing") as advance:
        result = await cli.session.exchange.import_path(
            path,
            adopt=adopt,
            move=move,
            category=category,
            scope=scope,
            names=skill,
            on_clash=on_clash,
            dry_run=dry_run,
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
    warn_of_some(cli, received.warnings)
    cli.report(received_json(received, dry_run) | more, imported_lines(result, dry_run))
    came = received.added or received.unchanged or received.entries or result.proposals
    return 1 if received.skipped and not came else 0


@app.command("export")
async def export_skills(
    cli: Cli,
    path: Annotated[Path, Argument(metavar="PATH", parser=full_path, help="a folder, or a .zip or .skill file")],
    names: Annotated[list[str], skill_argument("the skills (default: all but the bundled and archived ones)")] = [],
    category: Annotated[str | None, Option(metavar="CATEGORY", help="the skills of this category")] = None,
    exact: Annotated[bool, Option("--exact", help="keep categories and every byte, for a Skillkeep or Hermes")] = False,
) -> int:
    """Write skills as folders or an archive.

    They go one folder deep, with frontmatter repaired where a strict client would refuse it.
    """
    is_new = not path.exists()
    result = await cli.session.exchange.export(path, names, category, exact, overwrite=cli.yes)
    if is_new and not names and len(result.written) > 1 and path.name in result.written.values():
        alone = Action("export", "FOLDER", path.name)
        cli.warn(f"{path.name} was taken for the folder. For that skill alone: {alone.command}")
    lines = [f"Exported {counted(len(result.written), 'skill')} to {path}."]
    if result.unchanged:
        lines.append(f"Already there: {counted(len(result.unchanged), 'skill')}.")
    if result.repaired:
        lines.append(f"The copies of {counted(len(result.repaired), 'skill')} have repaired frontmatter.")
    if result.relinked:
        lines.append(
            f"The copies of {counted(len(result.relinked), 'skill')} have new paths, so that their links work."
        )
    warn_of_some(cli, result.warnings)
    data = {
        "path": path,
        "exported": [{"id": id, "folder": folder} for id, folder in result.written.items()],
        "unchanged": result.unchanged,
        "repaired": result.repaired,
        "relinked": result.relinked,
        "warnings": result.warnings,
        "skipped": reasons(result.skipped),
    }
    cli.report(data, [*lines, *(f"Skipped {what}: {reason}" for what, reason in result.skipped)])
    return 1 if result.skipped else 0


@app.command("backup")
async def backup(
    cli: Cli,
    file: Annotated[Path, Argument(metavar="FILE", parser=full_path, help="the backup, a gzipped tar file")],
    restore: Annotated[bool, Option("--restore", help="make the home from FILE")] = False,
) -> None:
    """Write the whole home to one file, or restore it.

    Servers may go on writing meanwhile. A restore over a home needs --yes, and keeps what was there in a folder.
    """
    exchange, home = cli.session.exchange, cli.session.home
    if restore:
        if replacement := exchange.replacement(file):
            cli.confirm(f"Replace the home {home} with the backup of {replacement.time}?")
        done = await exchange.restore(file, overwrite=bool(replacement) or cli.yes)
        lines = [f"Restored {counted(done.skills, 'skill')} into {home}, as of {done.time}."]
        if done.set_aside:
            lines.append(f"What the home held before is in {done.set_aside}. Remove it once you are sure.")
    else:
        done = await exchange.back_up(file, overwrite=cli.yes)
        lines = [f"Backed up {counted(done.skills, 'skill')}, with memory, dreams and history, to {file}."]
    cli.warn(*done.warnings)
    cli.report(done, lines)

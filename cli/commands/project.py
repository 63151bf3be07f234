"""`project list`, `project add` and `project rename`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api.projects import ListedProject
from ...core.errors import Action
from ..context import Cli
from ..display.tables import table
from ..display.written import report_written
from ..options import full_path

app = Typer(help="List, add and rename the projects that have skills and memory of their own.")


@app.command("list")
async def list_projects(cli: Cli) -> None:
    """List the projects. A `*` marks the one of this folder."""
    listing = await cli.session.projects.listing()
    data = [
        {
            "name": each.project.name,
            "remote": each.project.remote or None,
            "path": each.project.path or None,
            "skills": each.skills,
            "memory_entries": each.entries,
            "facts": each.facts,
            "current": each.is_current,
        }
        for each in listing
    ]
    rows = [_row(each) for each in listing]
    lines = [*table(cli, ("NAME", "SKILLS", "MEMORY", "FACTS", "KNOWN BY"), rows)] if rows else []
    here = cli.session.project
    if here and not any(each.is_current for each in listing):
        lines.append(f"This folder is in {here.name}, which is listed when the first thing is saved for it.")
    elif not listing:
        lines.append(f"No projects yet. Each git repository is one, and {Action('project add', 'DIR')} adds a folder.")
    cli.report(data, lines)


@app.command("add")
async def add(
    cli: Cli,
    folder: Annotated[Path, Argument(metavar="DIR", parser=full_path, help="the project's top folder")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="its name (default: the folder's)")] = None,
) -> None:
    """Make a folder a project. A git repository is one without this."""
    report_written(cli, await cli.session.projects.add(folder, name))


@app.command("rename")
async def rename(
    cli: Cli,
    name: Annotated[str, Argument(metavar="NAME", help="the project")],
    new_name: Annotated[str, Argument(metavar="NEW_NAME", help="its new name")],
) -> None:
    """Rename a project, with its skills and memory. The old ids lead to the new ones."""
    report_written(cli, await cli.session.projects.rename(name, new_name))


def _row(listed: ListedProject) -> tuple[str, int, int, int, str]:
    project = listed.project
    name = f"{project.name} *" if listed.is_current else project.name
    return name, listed.skills, listed.entries, listed.facts, project.remote or project.path

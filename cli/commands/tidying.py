"""`edit`, `move` and `copy`."""

from functools import partial
from typing import Annotated

from typer import Argument, Typer

from ...core.api import MoveOperation
from ..context import Cli, skill_argument
from ..display.written import report_written
from ..editor import edit_text

app = Typer()

NewId = Annotated[str, Argument(metavar="NEW_ID", help="such as ops/deploy; ops/ or @blog/ keeps the name")]


@app.command("edit")
async def edit(
    cli: Cli,
    name: Annotated[str, skill_argument()],
    file: Annotated[
        str | None, Argument(metavar="FILE", help="one of its files, or a new one (default: SKILL.md)")
    ] = None,
) -> None:
    """Edit a skill in $EDITOR.

    The text is checked and saved as a change. If it is refused, it stays in a file whose path is printed.
    """
    tidying = cli.session.tidying
    opened = await tidying.open_file(name, file)
    report_written(cli, await edit_text(cli, opened.text, opened.file, partial(tidying.save, opened)))


@app.command("move")
async def move(cli: Cli, name: Annotated[str, skill_argument("a skill, or a category")], to: NewId) -> None:
    """Rename or re-file a skill or a category.

    Its history, pin, counts and waiting proposals follow, and the old name leads there.
    """
    report_written(cli, await cli.session.changes.write([MoveOperation(name=name, to=to)]))


@app.command("copy")
async def copy(cli: Cli, name: Annotated[str, skill_argument()], to: NewId) -> None:
    """Make a copy of any skill that is yours to edit."""
    report_written(cli, await cli.session.tidying.copy(name, to))

"""`log`, `diff` and `undo`."""

from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api import Change, one_line, unhidden
from ...core.errors import Action, NotFoundError
from ..context import Cli, skill_argument
from ..display.tables import table
from ..output import when

app = Typer()

_LOG = Action("log")
_CHANGE_HELP = f"a change's number, from {_LOG}"


@app.command("log")
async def log(
    cli: Cli,
    name: Annotated[
        str | None, skill_argument("only this skill's changes, or `memory` for memory and guidance")
    ] = None,
    limit: Annotated[int, Option(metavar="N", show_default=False, help="only the newest N")] = -1,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="only those of a period such as 12h, 7d or 2w, or since a date")
    ] = None,
    author: Annotated[
        str | None, Option(metavar="WHO", help="only those by this author, or by any `agent`, or by `hand`")
    ] = None,
) -> None:
    """List the changes, newest first. Edits made by hand are among them."""
    changes = (await cli.session.changes.log(name, limit, since, author)).changes
    said = [(change, "\n".join(await cli.session.changes.memory_said(change))) for change in changes]
    rows = [
        (change.id, when(change.time), change.author, change.summary + (f' "{one_line(text, 200)}"' if text else ""))
        for change, text in said
    ]
    none = "No changes yet." if since is None and author is None and limit != 0 else "No change fits."
    lines = table(cli, ("CHANGE", "TIME", "AUTHOR", "SUMMARY"), rows) if rows else none
    cli.report([{**_json(change), "text": text} for change, text in said], lines)


@app.command("diff")
async def diff(cli: Cli, number: Annotated[str, Argument(metavar="CHANGE", help=_CHANGE_HELP)]) -> None:
    """Show what a change did."""
    change, text = await cli.session.changes.diff(_parsed(number))
    head = f"Change {change.id}, {when(change.time)}, {change.author}: {change.summary}"
    cli.report({**_json(change), "diff": text}, [cli.style(unhidden(head), "bold"), cli.diff(text)])


@app.command("undo")
async def undo(
    cli: Cli,
    number: Annotated[str | None, Argument(metavar="CHANGE", help=f"{_CHANGE_HELP} (default: the latest)")] = None,
) -> None:
    """Take a change back.

    Later edits elsewhere in the same files are kept. If one would be lost, nothing is changed.
    An undo is a change too, so it can be undone. A terminal asks first when the latest change is an edit by hand,
    and for any change that came by sync.
    """
    change = await cli.session.changes.to_undo(None if number is None else _parsed(number))
    # A person who has just run a command has that in mind, and not a file that they saved since.
    if number is None and change.kind == "hand" and cli.interactive:
        cli.confirm(f"The latest change is {change.id}: {change.summary}. Undo it?")
    asked = await cli.session.changes.undo_warning(change) if cli.interactive and not cli.yes else ""
    if asked:
        cli.confirm(f"{asked} Undo it?")
    written = await cli.session.changes.undo(change)
    assert written.change
    cli.warn(*(warning for warning in written.warnings if warning != asked))
    lines = [*written.notes, f"To redo it: {Action('undo', written.change.id).command}"]
    if number is None and change.id > 1:
        # People expect a second bare undo to go further back, as in an editor. Here it would redo.
        lines.append(f"To go further back, give a change's number from {_LOG}.")
    cli.report({**_json(written.change), "undid": change.id}, lines)


def _parsed(number: str) -> int:
    """A change's number. Other text is a change that does not exist, which exits with 1, and not wrong usage."""
    digits = number.removeprefix("#")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise NotFoundError(f"There is no change {number!r:.80}.", "A change has a number, which {} shows.", _LOG)
    return int(digits)


def _json(change: Change) -> dict[str, object]:
    about = {"author": change.author, "kind": change.kind, "summary": change.summary, "paths": change.paths}
    return {"id": change.id, "time": when(change.time), **about}

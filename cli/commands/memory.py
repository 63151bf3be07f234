"""`memory show`, `memory add`, `memory edit`, `memory move` and `memory remove`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api import MemoryOperation, MemoryTarget, WriteScope, decode, one_line
from ...core.errors import Action, InvalidError
from ..context import Cli, Scope
from ..display.written import report_written
from ..editor import edit_text
from ..output import tell

app = Typer(help="Read and edit memory, the user profile and facts.")

Target = Annotated[MemoryTarget, Option(help="the agents' notes, the user profile or facts")]
Picking = Annotated[list[str], Argument(metavar="TEXT", help="text that picks one entry")]


@app.command("show")
async def show(cli: Cli, target: Target = "memory", scope: Scope = None) -> None:
    """Print the entries of memory, the user profile or facts."""
    file = cli.session.memory.read(target, scope)
    if file.warning:
        cli.warn(f"{file.name}: {file.warning}")
    lines = [file.joined] if file.entries else []
    if cli.terminal:
        lines.append(cli.style(file.usage, "dim"))
    cli.report({"target": target, "entries": file.entries, "size": file.size, "limit": file.limit}, lines)
    if scope is None and (own := cli.session.memory.of_project(target)):
        pointer = f"{own.usage} --scope project shows this project's."
        if cli.terminal:
            cli.say(cli.style(pointer, "dim"))
        else:
            tell(pointer)


@app.command("add")
async def add(
    cli: Cli,
    text: Annotated[list[str], Argument(metavar="TEXT", help="the entry; a fact may be a JSON object")],
    target: Target = "memory",
    scope: Scope = None,
) -> None:
    """Add an entry. A fact with the same type and key replaces the old one."""
    operation = MemoryOperation(action="add", target=target, scope=scope, content=_joined(text))
    await _write(cli, operation)
    cli.warn(*(f"{each.verdict}: {one_line(each.entry)}" for each in cli.session.memory.neighbours(operation)))


@app.command("edit")
async def edit(cli: Cli, target: Target = "memory", scope: Scope = None) -> None:
    """Edit all the entries in $EDITOR. A line that holds only § parts two entries, and a fact is one line."""
    tidying = cli.session.tidying
    opened = tidying.open_memory(target, scope)
    report_written(cli, await edit_text(cli, opened.text, opened.file, partial(tidying.save, opened)))


@app.command("move")
async def move(
    cli: Cli,
    text: Picking,
    scope: Annotated[WriteScope, Option(help="where the entry goes")],
    target: Target = "memory",
) -> None:
    """Move an entry between the global memory and this project's."""
    await _write(cli, MemoryOperation(action="move", target=target, scope=scope, old_text=_joined(text)))


@app.command("remove")
async def remove(cli: Cli, text: Picking, target: Target = "memory", scope: Scope = None) -> None:
    """Remove an entry."""
    await _write(cli, MemoryOperation(action="remove", target=target, scope=scope, old_text=_joined(text)))


def _joined(words: list[str]) -> str:
    if not "".join(words).strip():
        raise InvalidError("TEXT is empty, so nothing was changed.", "{} lists the entries.", Action("memory show"))
    # A terminal that is not UTF-8 hands over bytes that Python could not decode.
    return decode(" ".join(words).encode("utf-8", "surrogateescape")).text


async def _write(cli: Cli, operation: MemoryOperation) -> None:
    written = await cli.session.changes.write([operation])
    change = written.change and written.change.id
    cli.warn(*written.warnings)
    undo = [f"{Action('undo', change)} takes it back."] if change else []
    cli.report({"change": change, "messages": written.notes}, [*written.notes, *undo])

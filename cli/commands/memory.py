"""`memory show`, `memory add`, `memory edit` and `memory remove`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api import MemoryOperation, MemoryTarget, decode
from ...core.errors import Action, InvalidError
from ..context import Cli
from ..display.written import report_written
from ..editor import edit_text

app = Typer(help="Read and edit memory, the user profile and facts.")

Target = Annotated[MemoryTarget, Option(help="the agents' notes, the user profile or facts")]


@app.command("show")
async def show(cli: Cli, target: Target = "memory") -> None:
    """Print the entries of memory, the user profile or facts."""
    file = cli.session.memory.read(target)
    if file.warning:
        cli.warn(f"{file.name}: {file.warning}")
    lines = [file.joined] if file.entries else []
    if cli.terminal:
        lines.append(cli.style(file.usage, "dim"))
    cli.report({"target": target, "entries": file.entries, "size": file.size, "limit": file.limit}, lines)


@app.command("add")
async def add(
    cli: Cli,
    text: Annotated[list[str], Argument(metavar="TEXT", help="the entry; a fact may be a JSON object")],
    target: Target = "memory",
) -> None:
    """Add an entry. A fact with the same type and key replaces the old one."""
    await _write(cli, MemoryOperation(action="add", target=target, content=_joined(text)))


@app.command("edit")
async def edit(cli: Cli, target: Target = "memory") -> None:
    """Edit all the entries in $EDITOR. A line that holds only § parts two entries, and a fact is one line."""
    tidying = cli.session.tidying
    opened = tidying.open_memory(target)
    report_written(cli, await edit_text(cli, opened.text, opened.file, partial(tidying.save, opened)))


@app.command("remove")
async def remove(
    cli: Cli,
    text: Annotated[list[str], Argument(metavar="TEXT", help="text that picks one entry")],
    target: Target = "memory",
) -> None:
    """Remove an entry."""
    await _write(cli, MemoryOperation(action="remove", target=target, old_text=_joined(text)))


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

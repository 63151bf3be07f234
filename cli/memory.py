"""`memory show`, `memory add` and `memory remove`."""

import argparse

from ..core.changes.operations import MemoryOperation
from ..core.errors import InvalidError
from ..core.library.memory import file_name, joined, limit_of, read_entries, read_text, size_of, unreadable_facts, usage
from .command import arg, command
from .common import Cli

_TARGET = arg(
    "--target",
    choices=("memory", "user", "fact"),
    default="memory",
    help="the agents' notes, the user profile or facts (default: memory)",
)


@command("memory show", _TARGET)
async def show(cli: Cli, args: argparse.Namespace) -> None:
    """Print the entries of memory, the user profile or facts."""
    library, target = await cli.library(), args.target
    entries, settings = read_entries(library.home, target), library.config.memory
    if target == "fact" and (warning := unreadable_facts(read_text(library.home, target))):
        cli.warn(f"{file_name(target)}: {warning}")
    lines = [joined(entries, target)] if entries else []
    if cli.terminal:
        lines.append(cli.style(usage(entries, target, settings), "dim"))
    data = {"target": target, "entries": entries, "size": size_of(entries, target), "limit": limit_of(target, settings)}
    cli.report(data, lines)


@command("memory add", arg("text", nargs="+", metavar="TEXT", help="the entry; a fact may be a JSON object"), _TARGET)
async def add(cli: Cli, args: argparse.Namespace) -> None:
    """Add an entry. A fact with the same type and key replaces the old one."""
    await _write(cli, MemoryOperation(action="add", target=args.target, content=_text(args)))


@command("memory remove", arg("text", nargs="+", metavar="TEXT", help="text that picks one entry"), _TARGET)
async def remove(cli: Cli, args: argparse.Namespace) -> None:
    """Remove an entry."""
    await _write(cli, MemoryOperation(action="remove", target=args.target, old_text=_text(args)))


def _text(args: argparse.Namespace) -> str:
    from ..core.text.encoding import decode

    if not "".join(args.text).strip():
        raise InvalidError("TEXT is empty, so nothing was changed. `skillkeep memory show` lists the entries.")
    # A terminal that is not UTF-8 hands over bytes that Python could not decode.
    return decode(" ".join(args.text).encode("utf-8", "surrogateescape")).text


async def _write(cli: Cli, operation: MemoryOperation) -> None:
    from ..core.changes.writer import write
    from ..core.library.access import PERSON

    outcome = await write(await cli.library(), PERSON, [operation])
    change = outcome.change and outcome.change.id
    cli.warn(*outcome.warnings)
    undo = [f"`skillkeep undo {change}` takes it back."] if change else []
    cli.report({"change": change, "messages": outcome.notes}, [*outcome.notes, *undo])

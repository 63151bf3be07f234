"""log, diff and undo."""

import argparse

from ..core.changes.operations import UndoOperation
from ..core.changes.writer import write
from ..core.errors import NotFoundError
from ..core.library.access import PERSON
from ..core.library.library import Library
from ..core.library.resolve import recall
from ..core.store.records import NO_SKILL, Change
from .command import arg, command
from .common import Cli, when

_CHANGE = "a change's number, from `skillkeep log`"


@command(
    "log",
    arg("name", nargs="?", metavar="NAME", help="only the changes to this skill, or `memory` for memory and guidance"),
    arg("--limit", type=int, default=-1, metavar="N", help="only the newest N"),
)
async def log(cli: Cli, args: argparse.Namespace) -> None:
    """List the changes, newest first. Edits made by hand are among them."""
    library = await _library(cli)
    key = None if args.name is None else await _key(library, args.name)
    changes = await library.store.history.log(key, min(max(args.limit, -1), 2**62))
    rows = [(change.id, when(change.time), change.author, change.summary) for change in changes]
    text = cli.table(("CHANGE", "TIME", "AUTHOR", "SUMMARY"), rows) if rows else "No changes yet."
    cli.report([_data(change) for change in changes], text)


@command("diff", arg("change", metavar="CHANGE", help=_CHANGE))
async def diff(cli: Cli, args: argparse.Namespace) -> None:
    """Show what a change did."""
    history = (await cli.library()).store.history
    change = await history.get(_number(args.change))
    text = await history.diff(change)
    head = f"Change {change.id}, {when(change.time)}, {change.author}: {change.summary}"
    cli.report({**_data(change), "diff": text}, [cli.style(head, "bold"), cli.diff(text)])


@command("undo", arg("change", nargs="?", metavar="CHANGE", help=f"{_CHANGE} (default: the latest)"))
async def undo(cli: Cli, args: argparse.Namespace) -> None:
    """Take a change back.

    Later edits elsewhere in the same files are kept. If one would be lost, nothing is changed.
    An undo is a change too, so it can be undone. A terminal asks first when the latest change is an edit by hand.
    """
    library = await _library(cli)
    if args.change is not None:
        id = _number(args.change)
    elif latest := await library.store.history.log(limit=1):
        id = latest[0].id
        # A person who has just run a command has that in mind, and not a file that they saved since.
        if latest[0].kind == "hand" and cli.interactive:
            cli.confirm(f"The latest change is {id}: {latest[0].summary}. Undo it?")
    else:
        raise NotFoundError("There is no change to undo.")
    outcome = await write(library, PERSON, [UndoOperation(change=id)])
    assert outcome.change
    lines = [*outcome.notes, f"To redo it: skillkeep undo {outcome.change.id}"]
    if args.change is None and id > 1:
        # People expect a second bare undo to go further back, as in an editor. Here it would redo.
        lines.append("To go further back, give a change's number from `skillkeep log`.")
    cli.report({**_data(outcome.change), "undid": id}, lines)


async def _library(cli: Cli) -> Library:
    library = await cli.library()
    await library.store.track()
    return library


async def _key(library: Library, name: str) -> int:
    try:
        return (await recall(library.store, name)).key
    except NotFoundError:
        if name != "memory":
            raise
        return NO_SKILL


def _number(text: str) -> int:
    digits = text.removeprefix("#")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise NotFoundError(f"There is no change {text!r:.80}. A change has a number, which `skillkeep log` shows.")
    return int(digits)


def _data(change: Change) -> dict[str, object]:
    return {
        "id": change.id,
        "time": when(change.time),
        "author": change.author,
        "kind": change.kind,
        "summary": change.summary,
        "paths": change.paths,
    }

"""`setup`."""

from typing import Annotated

from typer import Argument, Option, Typer

from ....core.api.sharing.clients import CLIENTS
from ....core.api.sharing.setup import SetupOptions
from ...context import Cli, UsageError
from ...display.moved_in import closing_lines, moved_in_json, step_lines
from ...options import DryRun, Learn, NoHooks

app = Typer()


@app.command("setup")
async def setup(
    cli: Cli,
    names: Annotated[list[str], Argument(metavar="CLIENT", help="the clients (default: all that it finds)")] = [],
    dry_run: DryRun = False,
    no_hooks: NoHooks = False,
    learn: Learn = False,
    move: Annotated[bool, Option("--move", help="then set the clients' own skills aside, by renaming")] = False,
) -> int:
    """Connect this machine's clients, and import their skills.

    It shows its plan and asks first. Installed plugins' skills come too. Running it again takes only what is new.
    """
    if unknown := [name for name in names if name not in CLIENTS]:
        raise UsageError(f"There is no client {unknown[0]!r}. Choose from: {', '.join(CLIENTS)}")
    clients = [client for client in CLIENTS.values() if client.name in names]
    options, home = SetupOptions(clients, not no_hooks, learn, move), cli.session.home
    with cli.progress("Looking for skills") as advance:
        done = await cli.session.setup.run(options, advance, dry_run=True)
    if done.changes and not dry_run:
        if not cli.yes:
            cli.say(*step_lines(done, home, planned=True), "")
            cli.confirm("Go ahead?")
            cli.say("")
        with cli.progress("Importing") as advance:
            done = await cli.session.setup.run(options, advance, dry_run=False)
    lines = [*step_lines(done, home, planned=dry_run), "", *closing_lines(done, home if cli.home else None, dry_run)]
    cli.report(moved_in_json(done, home, dry_run), lines)
    return int(done.failed)

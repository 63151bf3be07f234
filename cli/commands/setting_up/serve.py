"""`serve` and `ui`."""

import logging
import os
import shutil
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from ....core.api import counted
from ....core.errors import Action, command_line
from ...app import long_lived_imports
from ...context import Cli, UsageError
from ...output import tell

if TYPE_CHECKING:
    from ....server.http import Listening

app = Typer()

HOST, PORT = "127.0.0.1", 8765


@app.command("serve")
async def serve(
    cli: Cli,
    http: Annotated[
        bool, Option("--http", help="Streamable HTTP at /mcp and the page at /, in place of stdio")
    ] = False,
    host: Annotated[
        str, Option(metavar="H", help=f"the address to listen on (default: {HOST}); beyond loopback it needs a token")
    ] = "",
    port: Annotated[
        int | None, Option(metavar="P", min=0, max=65535, help=f"the port (default: {PORT}; 0 picks a free one)")
    ] = None,
    allow_host: Annotated[
        list[str],
        Option(
            metavar="NAME", help="a name that clients reach it by, such as a TLS proxy's; repeatable; needs a token"
        ),
    ] = [],
    model: Annotated[
        str | None, Option(metavar="NAME", help="the client's model, whose guidance goes into the instructions")
    ] = None,
) -> None:
    """Serve the library to agents, over stdio or HTTP."""
    if not http and (host or port is not None or allow_host):
        raise UsageError("--host, --port and --allow-host need --http")
    _prepare(cli)
    with long_lived_imports():
        from ....server.app import SkillServer
        from ....server.stdio import serve_stdio

        server = SkillServer(cli.session, model, local=not http)
    if http:
        from ....server.http import serve_http

        await serve_http(server, host or HOST, PORT if port is None else port, allow_host, partial(_announce, cli))
        return
    if cli.interactive:
        tell(
            "Waiting for an MCP client on stdin; Ctrl-C stops. A client starts this command itself: "
            f"see {Action('connect', '--help')}, or serve with --http."
        )
    await serve_stdio(server)


@app.command("ui")
async def ui(
    cli: Cli,
    port: Annotated[
        int, Option(metavar="P", min=0, max=65535, show_default=False, help="the port (default: a free one)")
    ] = 0,
    no_open: Annotated[bool, Option("--no-open", help="only print the address")] = False,
) -> None:
    """Open the page: review, edit and undo in a browser.

    It is served to this machine only, and its address holds a key that is new with each start.
    """
    _prepare(cli)
    with long_lived_imports():
        import webbrowser

        from ....server.app import SkillServer
        from ....server.http import serve_http

    async def announce(listening: "Listening") -> None:
        cli.report({"url": listening.page}, listening.page)
        if listening.guarded:
            making = Action("token create", "NAME", "--scope", "owner")
            tell(f"This home has tokens, so the page asks for one. {making} makes one that acts as you.")
        tell("Ctrl-C stops it.")
        if not no_open:
            # A browser that runs in the terminal returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=(listening.page,), daemon=True).start()

    await serve_http(SkillServer(cli.session, local=False), HOST, port, (), announce, only_page=True)


def _prepare(cli: Cli) -> None:
    logging.basicConfig(stream=sys.stderr, level=logging.WARNING, format="skillkeep: %(message)s")
    cli.session.open_home()


async def _announce(cli: Cli, listening: "Listening") -> None:
    url, guarded = listening.url, listening.guarded
    # The address goes out first: counting a large library that was never seen takes seconds.
    cli.report(
        {"url": url, "page": listening.page}, [f"Skillkeep is listening on {url}", f"The page is at {listening.page}"]
    )
    if guarded and not await cli.session.tokens.all():
        tell(
            "No token is in force, so nobody is let in: the last was revoked or has expired, or the database was lost. "
            f"Make one with {Action('token create')}, or serve without any after {Action('token reset')}."
        )
    count = len(await cli.session.skills.served(hidden=True))
    cli.say(
        f"Serving {counted(count, 'skill')}. Home: {cli.session.home}",
        "",
        "Connect a client:",
        "  " + Action("connect", "claude-code", "--url", url).command.replace("skillkeep", _program(), 1),
        "  (or codex, cursor, vscode, gemini, goose, opencode, hermes; any other client takes the address)",
        "",
        f"Every request needs a token: {Action('token --help')}." if guarded else "This machine only; no token needed.",
        "Ctrl-C stops it.",
    )


def _program() -> str:
    """How to run Skillkeep from another terminal. After `make run` it is not on the PATH."""
    if shutil.which("skillkeep"):
        return "skillkeep"
    script = shutil.which("skillkeep", path=os.path.dirname(sys.executable))
    return command_line([script] if script else [sys.executable, "-m", "skillkeep"])

"""`serve`."""

import logging
import os
import shlex
import shutil
import sys
from functools import partial
from typing import Annotated

from typer import Option, Typer

from ...core.api import counted
from ...core.errors import Action
from ..app import long_lived_imports
from ..context import Cli, UsageError
from ..output import tell

app = Typer()

HOST, PORT = "127.0.0.1", 8765


@app.command("serve")
async def serve(
    cli: Cli,
    http: Annotated[bool, Option("--http", help="Streamable HTTP at /mcp, in place of stdio")] = False,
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
    logging.basicConfig(stream=sys.stderr, level=logging.WARNING, format="skillkeep: %(message)s")
    cli.session.open_home()
    with long_lived_imports():
        from ...server.app import SkillServer
        from ...server.stdio import serve_stdio

        server = SkillServer(cli.session, model, local=not http)
    if http:
        from ...server.http import serve_http

        await serve_http(server, host or HOST, PORT if port is None else port, allow_host, partial(_announce, cli))
        return
    if cli.interactive:
        tell(
            "Waiting for an MCP client on stdin; Ctrl-C stops. A client starts this command itself: "
            f"see {Action('connect', '--help')}, or serve with --http."
        )
    await serve_stdio(server)


async def _announce(cli: Cli, url: str, guarded: bool) -> None:
    # The address goes out first: counting a large library that was never seen takes seconds.
    cli.report({"url": url}, f"Skillkeep is listening on {url}")
    if guarded and not await cli.session.tokens.all():
        tell(
            "No token is in force, so nobody is let in: the last was revoked, or the database was lost. "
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
    return shlex.join([script] if script else [sys.executable, "-m", "skillkeep"])

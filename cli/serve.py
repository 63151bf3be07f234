"""`skillkeep serve`."""

import gc
import logging
import os
import shlex
import sys
from argparse import ArgumentTypeError, Namespace
from functools import partial

from ..core.text.phrases import counted
from .command import arg, command
from .common import Cli, UsageError

HOST, PORT = "127.0.0.1", 8765


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 2**16):
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


@command(
    "serve",
    arg("--http", action="store_true", help="Streamable HTTP at /mcp, in place of stdio"),
    arg("--host", metavar="H", help=f"the address to listen on (default: {HOST}); beyond loopback it needs a token"),
    arg("--port", metavar="P", type=_port, help=f"the port (default: {PORT}; 0 picks a free one)"),
    arg(
        "--allow-host",
        metavar="NAME",
        action="append",
        help="a name that clients reach the server by, such as that of a TLS proxy; repeatable; needs a token",
    ),
    arg("--model", metavar="NAME", help="the model behind the client, whose guidance goes into the instructions"),
)
async def serve(cli: Cli, args: Namespace) -> None:
    """Serve the library to agents, over stdio or HTTP."""
    if not args.http and (args.host or args.port is not None or args.allow_host):
        raise UsageError("--host, --port and --allow-host need --http")
    logging.basicConfig(stream=sys.stderr, level=logging.WARNING, format="skillkeep: %(message)s")
    # Start-up is almost all imports, whose objects live for good. Collecting among them only costs time.
    gc.disable()
    try:
        from ..server.app import SkillServer

        await cli.library()
        server = SkillServer(cli.session, args.model, local=not args.http)
    finally:
        gc.freeze()
        gc.enable()
    if args.http:
        from ..server.http import serve_http

        port = PORT if args.port is None else args.port
        await serve_http(server, args.host or HOST, port, args.allow_host or [], partial(_announce, cli))
    else:
        from ..server.stdio import serve_stdio

        if cli.interactive:
            print(
                "Waiting for an MCP client on stdin; Ctrl-C stops. A client starts this command itself: "
                "see `skillkeep connect --help`, or serve with --http.",
                file=sys.stderr,
            )
        await serve_stdio(server)


async def _announce(cli: Cli, url: str, guarded: bool) -> None:
    # The address goes out first: counting a large library that was never seen takes seconds.
    cli.report({"url": url}, f"Skillkeep is listening on {url}")
    count = len(await (await cli.library()).skills(hidden=True))
    cli.say(
        f"Serving {counted(count, 'skill')}. Home: {cli.home}",
        "",
        "Connect a client:",
        f"  {_program()} connect claude-code --url {url}",
        "  (or codex, cursor, vscode, gemini, goose, opencode, hermes; any other client takes the address)",
        "",
        "Every request needs a token: `skillkeep token --help`." if guarded else "This machine only; no token needed.",
        "Ctrl-C stops it.",
    )


def _program() -> str:
    """How to run Skillkeep from another terminal. After `make run` it is not on the PATH."""
    import shutil

    if shutil.which("skillkeep"):
        return "skillkeep"
    script = shutil.which("skillkeep", path=os.path.dirname(sys.executable))
    return shlex.join([script] if script else [sys.executable, "-m", "skillkeep"])

"""Serving many clients over Streamable HTTP, and the page beside them."""

import errno
import ipaddress
import socket
from collections.abc import Callable, Coroutine, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from ..core import limits
from ..core.errors import Action, InvalidError, RefusedError
from ..web.app import Page
from .app import SkillServer
from .background import run_background
from .crowding import BoundedConnection, BoundedSessions, quieten_logs
from .gate import LOOPBACK_NAMES, Gate, host_name
from .stopping import exit_within, on_stop_signal

_FINISH_SECONDS = 5
# Longer than clients and proxies keep an idle connection, so that they never reuse one that is just being closed.
_KEEP_ALIVE_SECONDS = 130
_ACCEPTED_AT_ONCE = 8
_WAITING_TO_BE_ACCEPTED = 2048


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Leaves signals to us, because uvicorn would cut off calls in progress and then die of the signal."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Lengthens the queue again. asyncio accepts a whole backlog in one go, before any of it could be counted."""
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_WAITING_TO_BE_ACCEPTED)


@dataclass(frozen=True, slots=True)
class Listening:
    url: str
    """Where MCP is."""
    page: str
    """Where the page is, with its key if it has one."""
    guarded: bool
    """Whether a token is needed."""


async def serve_http(
    server: SkillServer,
    host: str,
    port: int,
    allowed: Sequence[str],
    announce: Callable[[Listening], Coroutine[object, object, None]],
    only_page: bool = False,
) -> None:
    """Serves MCP and the page until SIGINT or SIGTERM."""
    tokens = server.session.tokens
    host = host.strip("[]").lower()
    family, address = _resolve(host)
    names = [_allowed_name(name) for name in allowed]
    exposed = not address.is_loopback or not set(names) <= set(LOOPBACK_NAMES)
    if exposed and not await tokens.all():
        raise RefusedError(
            "Serving beyond loopback needs a token, or anyone who reaches the port could read and change the library.",
            "Make one with {}.",
            Action("token create", "NAME", "--scope", "write"),
        )
    if address.is_unspecified:
        host = socket.gethostname().lower()
    quieten_logs()
    sessions = StreamableHTTPSessionManager(server, max_request_body_size=limits.HTTP_BODY_BYTES)
    page = Page(server.session, server.notifier.poke)
    app = None if only_page else BoundedSessions(sessions.handle_request)
    gate = Gate(app, page, server.downloads, tokens, [host, *names], exposed)
    guarded = await gate.guarded()
    web = _Uvicorn(
        uvicorn.Config(
            gate,
            interface="asgi3",
            lifespan="off",
            http=BoundedConnection,
            backlog=_ACCEPTED_AT_ONCE,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_FINISH_SECONDS + 1,
        )
    )
    stopping = anyio.Event()

    async def stop() -> None:
        await stopping.wait()
        exit_within(_FINISH_SECONDS + 3)
        web.should_exit = True
        await server.finish_requests(_FINISH_SECONDS)
        while True:
            gate.end_requests()
            await anyio.sleep(_FINISH_SECONDS / 10)

    with _listen(family, str(address), port) as listener, on_stop_signal(stopping.set):
        site = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        async with sessions.run(), anyio.create_task_group() as tasks:
            tasks.start_soon(announce, Listening(f"{site}/mcp", page.address(site, guarded), guarded))
            tasks.start_soon(run_background, server)
            tasks.start_soon(gate.end_revoked_streams)
            tasks.start_soon(stop)
            await web.serve([listener])
            tasks.cancel_scope.cancel()


def _resolve(host: str) -> tuple[socket.AddressFamily, ipaddress.IPv4Address | ipaddress.IPv6Address]:
    try:
        family, *_, address = min(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError) as error:
        raise InvalidError(
            f"--host {host} is not an address or a known name.", "Give one such as 127.0.0.1."
        ) from error
    return family, ipaddress.ip_address(address[0])


def _allowed_name(given: str) -> str:
    if not (name := host_name(given)) or "*" in name:
        raise InvalidError(f"--allow-host {given} is not one host's name.", "Give one such as skills.example.com.")
    return name


def _listen(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RefusedError(
                f"Port {port} is in use.", "Stop what holds it, or choose another with --port."
            ) from error
        raise RefusedError(
            f"Cannot listen on {address} port {port}: {error.strerror}.", "Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it each reply's second packet waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

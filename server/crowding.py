"""Bounds the connections and sessions of the HTTP server. Whoever holds the most gives one up for a newcomer."""

import asyncio
import logging
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import cast

import anyio
from mcp.server.streamable_http_manager import DEFAULT_SESSION_IDLE_TIMEOUT
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from ..core import limits
from .callers import TOKEN_KEY

logger = logging.getLogger(__name__)

_SESSION_HEADER = "mcp-session-id"
_QUIET_SECONDS = 3600
_MESSAGES_REMEMBERED = 1000


class WithoutRepeats(logging.Filter):
    """Passes a message once an hour, so that a caller cannot fill the log. A message is known by how it starts."""

    def __init__(self) -> None:
        super().__init__()
        self._passed: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        start, now = str(record.msg)[:40], time.monotonic()
        if start in self._passed and now - self._passed[start] < _QUIET_SECONDS:
            return False
        if len(self._passed) >= _MESSAGES_REMEMBERED:
            self._passed.clear()
        self._passed[start] = now
        return True


def quieten_logs() -> None:
    """Stops the repeats of what callers can make the server log at will."""
    for name in (__name__, "asyncio", "uvicorn.error", "mcp.server.streamable_http_manager"):
        logging.getLogger(name).addFilter(WithoutRepeats())


@cache
def most_connections() -> int:
    """How many connections may be open. Half of the files that the process may open are kept for the library."""
    if sys.platform == "win32":
        return limits.HTTP_CONNECTIONS
    import resource

    wanted = 2 * limits.HTTP_CONNECTIONS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed, most = (wanted if limit == resource.RLIM_INFINITY else min(limit, wanted) for limit in (soft, hard))
    if allowed < most:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
            allowed = most
    return allowed // 2


class BoundedConnection(H11Protocol):
    """A connection that closes another when there are too many. Those that have sent nothing count as one caller's."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._heard = time.monotonic()
        if len(self.connections) <= most_connections():
            return
        everyone = cast(set[BoundedConnection], self.connections)
        others = [one for one in everyone if one is not self and not one.transport.is_closing()]
        if len(others) >= most_connections():
            logger.warning("The limit of %d connections is reached. Each new one closes an old one.", len(others))
            ((greediest, _),) = Counter(one._caller for one in others).most_common(1)
            theirs = (one for one in others if one._caller == greediest)
            min(theirs, key=lambda one: (one._is_busy, one._heard)).transport.abort()

    def data_received(self, data: bytes) -> None:
        self._heard = time.monotonic()
        super().data_received(data)

    @property
    def _caller(self) -> object:
        return self.scope.get(TOKEN_KEY) if self.scope else "silent"

    @property
    def _is_busy(self) -> bool:
        return bool(self.cycle) and not self.cycle.response_complete


@dataclass(slots=True)
class _McpSession:
    caller: object
    user: object
    """Whom the SDK has tied it to."""
    heard: float
    requests: int = 0


class BoundedSessions:
    """Ends a session when a new one makes too many. Its client gets a 404, and opens another."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open: dict[str, _McpSession] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        id = Headers(scope=scope).get(_SESSION_HEADER)
        if id is None:
            return await self._serve_first_request(scope, receive, send)
        if (session := self._open.get(id)) is None or session.caller != scope.get(TOKEN_KEY):
            return await self._app(scope, receive, send)
        session.requests += 1

        async def relay(message: Message) -> None:
            if scope["method"] == "DELETE" and message.get("status") == 200:
                self._open.pop(id, None)
            await send(message)

        try:
            await self._app(scope, receive, relay)
        finally:
            session.requests, session.heard = session.requests - 1, time.monotonic()

    async def _serve_first_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def relay(message: Message) -> None:
            if message.get("status") == 200 and (id := Headers(raw=message["headers"]).get(_SESSION_HEADER)):
                self._open[id] = _McpSession(scope.get(TOKEN_KEY), scope.get("user"), time.monotonic())
                if len(self._open) > limits.HTTP_SESSIONS:
                    await self._make_room(id, scope)
            await send(message)

        await self._app(scope, receive, relay)

    async def _make_room(self, newcomer: str, scope: Scope) -> None:
        expired = time.monotonic() - DEFAULT_SESSION_IDLE_TIMEOUT
        self._open = {id: one for id, one in self._open.items() if one.requests or one.heard > expired}
        if len(self._open) <= limits.HTTP_SESSIONS:
            return
        logger.warning("The limit of %d sessions is reached. Each new one ends an old one.", limits.HTTP_SESSIONS)
        others = {id: one for id, one in self._open.items() if id != newcomer}
        ((greediest, _),) = Counter(one.caller for one in others.values()).most_common(1)
        _, _, id = min((one.requests, one.heard, id) for id, one in others.items() if one.caller == greediest)
        # The SDK has no call that ends a session, so it gets the request that the session's client would send.
        request = {"method": "DELETE", "headers": [(_SESSION_HEADER.encode(), id.encode())]}
        with anyio.CancelScope(shield=True):
            await self._app({**scope, **request, "user": self._open.pop(id).user}, _no_body, _ignore)


async def _no_body() -> Message:
    return {"type": "http.request", "body": b""}


async def _ignore(message: Message) -> None:
    pass

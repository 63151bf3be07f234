"""What every HTTP request passes first: the Host and Origin checks, the token and the size limit."""

import ipaddress
import logging
from collections.abc import Collection, Iterable
from typing import cast
from urllib.parse import urlsplit

import anyio
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core import limits
from ..core.api.sharing.tokens import Token, Tokens
from ..core.errors import Action, SkillkeepError
from ..web.app import Page
from .callers import TOKEN_KEY
from .downloads import PATH as DOWNLOADS
from .downloads import Downloads

logger = logging.getLogger(__name__)

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_RECHECK_SECONDS = 0.5


def host_name(authority: str) -> str:
    """The name in `name`, `name:port` or a URL. Empty when there is none."""
    try:
        parts = urlsplit(authority if "://" in authority else f"//{authority}")
        return "" if "@" in parts.netloc else parts.hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _refusal(status: int, message: str, **headers: str) -> Response:
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": message}}, status, headers)


class Gate:
    def __init__(
        self, app: ASGIApp | None, page: Page, downloads: Downloads, tokens: Tokens, names: Iterable[str], exposed: bool
    ) -> None:
        """`app` serves MCP, if that is served. `exposed`: other machines can reach the server, even through a proxy."""
        self._app, self._page, self._tokens, self._exposed = app, page, tokens, exposed
        self._downloads = downloads
        self._names = {*LOOPBACK_NAMES, *names}
        self._guarded = exposed
        self._open: dict[anyio.CancelScope, Token | None] = {}

    async def guarded(self) -> bool:
        """Whether requests need a token. Once true it stays true, so that a lost database opens no door."""
        if not self._guarded and await self._tokens.are_needed():
            self._guarded = True
        return self._guarded

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        try:
            answer = await self._answer(scope, receive)
        except SkillkeepError as error:
            logger.error("%s", error)
            answer = _refusal(503, "The store cannot be used. The server's log says why.")
        await (answer or self._pass)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive) -> Response | None:
        """The gate's own answer or the page's, or None to let the request in to MCP."""
        headers = Headers(scope=scope)
        if scope["path"] == "/health":
            await self._tokens.are_needed()
            return JSONResponse({"status": "ok"})
        # DNS rebinding needs a name, so a bare address is safe as a Host. As an Origin it could be anyone's page.
        host = host_name(headers.get("host", ""))
        if host not in self._names and not (self._exposed and _is_address(host)):
            return _refusal(421, "This Host is not allowed. Start the server with --allow-host NAME to allow one.")
        if scope["path"].startswith(DOWNLOADS):
            return await self._downloads.answer(scope["path"], self._tokens, await self.guarded())
        is_mcp = self._app is not None and scope["path"] in ("/mcp", "/mcp/")
        # The page checks a post's Origin more strictly, and takes a cookie in place of the header.
        if not is_mcp and self._page.serves(request := Request(scope, receive)):
            return await self._page.answer(request, await self.guarded())
        if any(host_name(origin) not in self._names for origin in headers.getlist("origin")):
            return _refusal(403, "This Origin is not allowed. Start the server with --allow-host NAME to allow one.")
        if await self.guarded():
            kind, _, secret = headers.get("authorization", "").partition(" ")
            token = await self._tokens.find(secret.strip()) if kind.lower() == "bearer" else None
            if token is None:
                cause = "The token is unknown, revoked or expired." if kind else "This server needs a token."
                return _refusal(
                    401,
                    f"{cause} Send `Authorization: Bearer TOKEN`; the owner makes one with {Action('token create')}.",
                    **{"WWW-Authenticate": 'Bearer realm="skillkeep"' + (', error="invalid_token"' if kind else "")},
                )
            scope[TOKEN_KEY] = token
            # The SDK ties a session to this user, so one token cannot take over another's.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=str(token.id), scopes=[token.scope]))
        if self._app is None:
            return _refusal(404, f"Nothing is here but the page, at /. {Action('serve', '--http')} serves MCP too.")
        if not is_mcp:
            return _refusal(404, "Nothing is here. MCP is served at /mcp, and the health check at /health.")
        return None

    async def _pass(self, scope: Scope, receive: Receive, send: Send) -> None:
        assert self._app
        status, ended = cast(int, 0), False

        async def relay(message: Message) -> None:
            nonlocal status, ended
            status = message.get("status", status)
            ended = message["type"] == "http.response.body" and not message.get("more_body")
            if status != 413:
                await send(message)

        with anyio.CancelScope() as request:
            self._open[request] = scope.get(TOKEN_KEY)
            try:
                await self._app(scope, receive, relay)
            finally:
                del self._open[request]
        if status == 413:
            limit = f"{limits.HTTP_BODY_BYTES // limits.MIB} MiB"
            await _refusal(413, f"The request's body is past the limit of {limit}. Send less.")(scope, receive, send)
        elif not status:
            await _refusal(503, "The server is stopping, or the token was revoked or has expired.")(
                scope, receive, send
            )
        elif not ended:
            await send({"type": "http.response.body"})

    def end_requests(self, of: Collection[Token | None] | None = None) -> None:
        """Ends the open requests of these tokens, or all that are open."""
        for request, token in self._open.items():
            if of is None or token in of:
                request.cancel()

    async def end_revoked_streams(self) -> None:
        """Ends the open streams of tokens that were revoked or have expired. It runs until it is cancelled."""
        while True:
            await anyio.sleep(_RECHECK_SECONDS)
            try:
                if (checked := set(self._open.values())) and await self.guarded():
                    self.end_requests(of=checked - set(await self._tokens.all()))
            except SkillkeepError:
                self.end_requests()

"""Who is calling, and how to reach the person behind them, in both protocol eras."""

import hmac
import json
import os
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..core.api import Actor, Session
from ..tools.calls.base import Call
from ..tools.replies.paging import page_bytes
from .downloads import Downloads
from .places import Places

if TYPE_CHECKING:
    from starlette.requests import Request as HttpRequest

Request = ServerRequestContext[Any, Any]

TOKEN_KEY = "skillkeep.token"
"""Where the HTTP gate leaves the caller's token in the ASGI scope."""

_ANSWER = "approve"
_FORM = {
    "type": "object",
    "properties": {_ANSWER: {"type": "boolean", "title": "Apply this change?", "default": False}},
    "required": [_ANSWER],
}
_ANSWER_SECONDS = 600
_CONNECTIONS = 10_000


class Question(BaseException):
    """Ends a call of the 2026 era with a question. Like a cancellation, it is not for a tool to catch."""

    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


class Callers:
    def __init__(self, session: Session, model: str | None, local: bool, actor: Actor | None = None) -> None:
        """`actor` stands in for every caller. Without it, a caller is named by its token or else by its client."""
        self._session, self._model, self._local, self._actor = session, model, local, actor
        self.places = Places(local)
        self.downloads = Downloads()
        self._secret = os.urandom(32)
        self._told: dict[object, set[str]] = {}

    def session(self, request: Request) -> Session:
        session = self.places.session(self._session, self.actor(request), request)
        return session.with_page(f"{_site(request.request)}/") if request.request and session.actor.token else session

    def actor(self, request: Request) -> Actor:
        if self._actor:
            return self._actor
        client = _client(request)
        if request.request and (token := request.request.scope.get(TOKEN_KEY)):
            return Actor.of_token(token, client)
        return Actor("agent", client or "agent", client=client)

    def model(self, request: Request) -> str | None:
        http = request.request
        named = (http and (http.query_params.get("model") or http.headers.get("skillkeep-model"))) or self._model
        return named or self._session.overview.model_of(_client(request))

    def call(self, request: Request, params: types.CallToolRequestParams) -> Call:
        session = self.session(request)
        return Call(
            session=session,
            model=self.model(request),
            page_bytes=page_bytes(_client(request)),
            work_in=partial(self.places.work_in, session),
            first=partial(self._first, request),
            confirm=partial(self._confirm, request, params, session.actor),
            progress=request.session.report_progress,
            download=request.request and partial(self.downloads.link, _site(request.request), session),
        )

    def greet(self, request: Request) -> None:
        """Forgets what a connection was told, since a client that says hello again has a new conversation."""
        self._told.pop(self.connection(request), None)

    def connection(self, request: Request) -> object:
        """What tells connections apart. Without a session, that is the token, the client and its address."""
        if (http := request.request) is None:
            return None
        address = http.client and http.client.host
        return http.headers.get("mcp-session-id") or (self.actor(request).name, _client(request), address)

    def _first(self, request: Request, topic: str) -> bool:
        told = self._told.setdefault(self.connection(request), set())
        if len(self._told) > _CONNECTIONS:
            del self._told[next(iter(self._told))]
        is_first = topic not in told
        told.add(topic)
        return is_first

    async def _confirm(
        self, request: Request, params: types.CallToolRequestParams, actor: Actor, message: str
    ) -> bool | None:
        can = request.session.client_capabilities and request.session.client_capabilities.elicitation
        if not actor.is_owner or can is None or (can.form is None and can.url is not None):
            return None
        message = message.encode(errors="replace").decode()
        if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            with suppress(MCPError), anyio.move_on_after(_ANSWER_SECONDS):
                return _is_yes(await request.session.elicit_form(message, _FORM, request.request_id))
            return None
        # The seal ties an answer to what was shown. If the diff has changed since, the person is asked again.
        shown = json.dumps([actor.name, params.name, message]).encode()
        seal = hmac.digest(self._secret, shown, "sha256").hex()
        answer = (params.input_responses or {}).get(_ANSWER)
        if params.request_state == seal and answer is not None:
            return isinstance(answer, types.ElicitResult) and _is_yes(answer)
        question = types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=_FORM))
        raise Question(types.InputRequiredResult(input_requests={_ANSWER: question}, request_state=seal))


def _site(http: "HttpRequest") -> str:
    """The server's address as the caller knows it. A Host with no port has come through a proxy, which holds TLS."""
    url = http.url
    is_proxied = url.port is None and (http.scope.get("server") or ("", 80))[1] != 80
    scheme = http.headers.get("x-forwarded-proto") or ("https" if is_proxied else url.scheme)
    return f"{'https' if scheme.startswith('https') else 'http'}://{url.netloc}"


def _is_yes(answer: types.ElicitResult) -> bool:
    return answer.action == "accept" and (answer.content or {}).get(_ANSWER) is True


def _client(request: Request) -> str:
    """The name that the client gives itself, made fit for one line of history."""
    if known := request.session.client_params:
        name = known.client_info.name
    else:
        info = (request.params or {}).get("clientInfo")
        name = str(cast(dict[str, object], info).get("name", "")) if isinstance(info, dict) else ""
    return "".join(letter for letter in name[:64] if letter.isprintable()).strip()

"""The MCP server, apart from its transport: which method goes where."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.extensions.skills.server import Skills
from mcp.server import CallNext, HandlerResult, InitializationOptions, NotificationOptions, Server, apply_extensions

from ..core.api import Actor, Session
from ..core.errors import SkillkeepError, StorageError
from ..core.version import VERSION
from ..resources import extension, listing, prompts
from ..tools.instructions import instructions
from ..tools.registry import TOOLS, call_tool, describe
from ..tools.replies.next_steps import spell
from .callers import Callers, Question, Request
from .notifications import Notifier

_HELLO = ("initialize", "server/discover")
_LISTS = ("resources/list", "prompts/list", "skills/list")
_WORK = ("tools/call", "resources/read", "prompts/get")
"""What shows that an agent is at work. A client that merely starts must not put off the curator."""


class SkillServer(Server[Any]):
    def __init__(self, session: Session, model: str | None = None, local: bool = True, actor: Actor | None = None):
        self.session = session
        """The owner's, for the server's own work. Each request gets its caller's."""
        self.notifier = Notifier(session)
        self.last_worked = 0.0
        self._callers = callers = Callers(session, model, local, actor)
        self.downloads = callers.downloads
        self._in_progress = 0
        super().__init__(
            "skillkeep",
            version=VERSION,
            title="Skillkeep",
            get_tool_input_schema=lambda name: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=lambda r, p: listing.list_resources(callers.session(r), p and p.cursor),
            on_list_resource_templates=lambda r, p: listing.list_templates(),
            on_read_resource=lambda r, p: listing.read_resource(callers.session(r), p.uri),
            on_completion=lambda r, p: listing.complete(callers.session(r), p),
            on_list_prompts=lambda r, p: prompts.list_prompts(callers.session(r)),
            on_get_prompt=lambda r, p: prompts.get_prompt(callers.session(r), p),
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=self._listen,
        )
        self.add_notification_handler(
            "notifications/initialized",
            types.NotificationParams,
            lambda r, p: self.notifier.forward(r, callers.session(r), callers.connection(r)),
        )
        self.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, lambda r, p: callers.places.forget_roots()
        )
        skills = Skills(
            list_skills=lambda r, p: extension.list_skills(callers.session(r), p.cursor),
            get_skill=lambda r, p: extension.get_skill(callers.session(r), p.uri),
            read_directory=lambda r, p: extension.read_directory(callers.session(r), p.uri, p.cursor),
        )
        apply_extensions(self, [skills])
        self.middleware = [self._around]

    def create_initialization_options(self, *args: Any, **options: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(prompts_changed=True, resources_changed=True))

    async def finish_requests(self, seconds: float) -> None:
        """Waits, at most that long, until no request is in progress."""
        with anyio.move_on_after(seconds):
            # Quiet twice in a row: a request may be on its way to a handler, or a reply on its way out.
            quiet = 0
            while quiet < 2:
                await anyio.sleep(0.02)
                quiet = 0 if self._in_progress else quiet + 1

    async def _around(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        # A notification has no reply to wait for, and a subscription never ends.
        requests = 0 if ctx.request_id is None or ctx.method == "subscriptions/listen" else 1
        self._in_progress += requests
        try:
            if ctx.method in _WORK:
                self.last_worked = time.monotonic()
                await self.session.upkeep.note_activity()
            if ctx.method in _WORK or ctx.method in _LISTS:
                await self._callers.places.learn_roots(ctx)
            if ctx.method in _LISTS:
                await self.notifier.note_lists()
            result = await call_next(_with_parsed_arguments(ctx))
            if ctx.method in _HELLO and isinstance(result, dict):
                self._callers.greet(ctx)
                session = self._callers.session(ctx)
                overview = await session.overview.quick(self._callers.model(ctx))
                result["instructions"] = instructions(overview, session.page_url).encode(errors="replace").decode()
            return result
        except SkillkeepError as error:
            code = types.INTERNAL_ERROR if isinstance(error, StorageError) else types.INVALID_PARAMS
            uri = (ctx.params or {}).get("uri")
            message = error.worded(partial(spell, self._callers.session(ctx).page_url))
            raise MCPError(code, message.encode(errors="replace").decode(), uri and {"uri": uri}) from error
        finally:
            self._in_progress -= requests

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[describe(tool) for tool in TOOLS.values()])

    async def _call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            result = await call_tool(self._callers.call(request, params), params.name, params.arguments)
        except Question as question:
            return question.result
        if not TOOLS[params.name].read_only:
            self.notifier.poke()
        return result

    async def _subscribe(self, request: Request, params: types.SubscribeRequestParams) -> types.EmptyResult:
        await self.notifier.subscribe(self._callers.connection(request), self._callers.session(request), params.uri)
        return types.EmptyResult()

    async def _unsubscribe(self, request: Request, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self.notifier.unsubscribe(self._callers.connection(request), params.uri)
        return types.EmptyResult()

    async def _listen(
        self, request: Request, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        return await self.notifier.listen(request, self._callers.session(request), params)


def _with_parsed_arguments(request: Request) -> Request:
    """Parses a call's arguments where a client passed on the JSON text that its model wrote."""
    params: Mapping[str, Any] = request.params or {}
    if request.method == "tools/call" and isinstance(text := params.get("arguments"), str):
        with suppress(ValueError, RecursionError):
            return replace(request, params={**params, "arguments": json.loads(text or "{}")})
    return request

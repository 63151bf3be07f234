"""The one model client. Its back end is an OpenAI-compatible endpoint, or the person's own agent program."""

import json
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import anyio

from ..config import ModelSettings
from . import wire
from .backend import Backend
from .budget import Budget, estimate_tokens
from .errors import (
    BadReplyError,
    BudgetError,
    ContextError,
    EndpointError,
    NoModelError,
    RefusedFieldError,
    RejectedError,
    TransientError,
)
from .ledger import Charge, Ledger
from .messages import Message, Reply, ToolSpec, system, user
from .over_http import OverHttp
from .programs.known import PROGRAMS
from .prompt import load_prompt
from .shapes import Shape, read_shape

CONTINUATIONS = 2
REPAIRS = 2

_LONGEST_WAIT_SECONDS = 60
_ECHOED_CHARACTERS = 2000
_USUAL_REPLY_TOKENS = 4096
_LONGEST_REPLY_TOKENS = 32_000
"""Reasoning counts towards a reply's cap, and OpenAI advises leaving 25,000 tokens for it."""
_BY_SCHEMA, _AS_JSON, _IN_PROMPT = range(3)
"""The ways to ask for a format, the strictest first."""


class ModelClient:
    """A model to ask, used with `async with`. Tasks may share one. `budget` counts its requests and tokens.

    With a `ledger` they are also counted for its home, and the settings may name an agent program, which runs there.
    """

    def __init__(
        self,
        settings: ModelSettings,
        budget: Budget | None = None,
        ledger: Ledger | None = None,
        *,
        retries: int = 2,
        needs_key: bool = True,
    ) -> None:
        self._backend = _backend_for(settings, ledger and ledger.home, needs_key)
        self._ledger = ledger
        # A program has made its own retries by the time that it fails.
        self._retries = 0 if settings.client else retries
        self._format = _BY_SCHEMA if self._backend.takes_formats else _IN_PROMPT
        self._raised_cap = 0
        self._may_raise_cap = True
        self.name = settings.label
        self.endpoint, self.local, self.api = self._backend.place, self._backend.local, self._backend.api
        self.budget = budget or Budget()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._backend.close()

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Reply:
        """The model's next turn. One that is empty or cut off is returned as such, for the caller to judge."""
        return await self._ask(wire.Request(messages, tools, None, max_tokens, temperature))

    async def structured(
        self,
        messages: Sequence[Message],
        shape: type[Shape],
        *,
        max_tokens: int | None = None,
        repairs: int = REPAIRS,
    ) -> Shape:
        """An answer that is valid as `shape`. A bad one goes back to the model with its fault, `repairs` times."""
        request = wire.Request(messages, max_tokens=max_tokens)
        problem = ""
        for _ in range(repairs + 1):
            try:
                reply = await self._ask_with_room(request, shape.model_json_schema(), spell_out=bool(problem))
            except BudgetError as error:
                if not problem:
                    raise
                raise BudgetError(f"{error} The last answer could not be used: {problem}.") from error
            try:
                return read_shape(reply, shape)
            except BadReplyError as error:
                problem = self._backend.quote(error)
            if reply.cut_off and max_tokens and self._may_raise_cap:
                wanted = _LONGEST_REPLY_TOKENS if reply.reasoned else 4 * max(max_tokens, self._raised_cap)
                self._raised_cap = min(wanted, _LONGEST_REPLY_TOKENS)
            repair = load_prompt(__file__, "repair", problem=f"{problem}.")
            request = replace(request, messages=_followed_by(messages, reply.text[:_ECHOED_CHARACTERS], repair))
        raise BadReplyError(
            f"The answer of {self.name} could not be used: {problem}.",
            "Try again, or set a stronger model under [model] in config.toml.",
        )

    async def _ask_with_room(self, request: wire.Request, schema: dict[str, Any], *, spell_out: bool) -> Reply:
        """Asks with the higher cap that a cut-off answer has called for, unless the model has no room for that."""
        if request.max_tokens and request.max_tokens < self._raised_cap:
            try:
                return await self._ask_in_format(
                    replace(request, max_tokens=self._raised_cap), schema, spell_out=spell_out
                )
            except RejectedError:
                self._raised_cap, self._may_raise_cap = 0, False
        return await self._ask_in_format(request, schema, spell_out=spell_out)

    async def _ask_in_format(self, request: wire.Request, schema: dict[str, Any], *, spell_out: bool) -> Reply:
        """Asks in the strictest way that the endpoint takes, and remembers the first that it took."""
        spelt = _with_rule(request.messages, load_prompt(__file__, "schema", schema=json.dumps(schema)))
        # Strict mode would refuse a schema with optional fields, and the answer is validated here in any case.
        exact = {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}
        requests = {
            _BY_SCHEMA: replace(request, messages=spelt if spell_out else request.messages, output=exact),
            _AS_JSON: replace(request, messages=spelt, output={"type": "json_object"}),
            _IN_PROMPT: replace(request, messages=spelt),
        }
        way = self._format
        while True:
            try:
                reply = await self._ask(requests[way])
            except EndpointError as error:
                about_format = re.search("response_format|json_schema|json_object|grammar", str(error))
                refused = isinstance(error, RejectedError) or about_format
                if isinstance(error, ContextError) or not refused or way == _IN_PROMPT:
                    raise
                way += 1
            else:
                self._format = way
                return reply

    async def _ask(self, request: wire.Request) -> Reply:
        """Asks, and tells a model that answers with reasoning alone to go on."""
        reply = await self._send_with_retries(request)
        count = 0
        while reply.empty and reply.reasoned and not reply.cut_off and count < CONTINUATIONS:
            nudge = load_prompt(__file__, "continue")
            request = replace(
                request, messages=_followed_by(request.messages, reply.reasoning[-_ECHOED_CHARACTERS:], nudge)
            )
            reply = await self._send_with_retries(request)
            count += 1
        return replace(reply, continued=count)

    async def _send_with_retries(self, request: wire.Request) -> Reply:
        failures = 0
        while True:
            try:
                return await self._send(request)
            except RefusedFieldError:
                continue
            except TransientError as error:
                wait = 0.5 * 2**failures if error.wait is None else error.wait
                failures += 1
                if failures > self._retries or wait > _LONGEST_WAIT_SECONDS:
                    raise
                if self.budget.requests == self.budget.max_requests:
                    spent = f"The budget of {self.budget.requests:,} requests is spent."
                    raise BudgetError(f"{spent} {error.cause}", error.next_step, *error.actions) from error
                await anyio.sleep(wait)

    async def _send(self, request: wire.Request) -> Reply:
        """Sends one request, with its reply held to the tokens that the budget and the day have left."""
        prompt_tokens = self._backend.prompt_tokens(request)
        wanted = request.max_tokens or _USUAL_REPLY_TOKENS
        allowed = min(wanted, self.budget.room_after(prompt_tokens) or wanted)
        ledger = self._ledger
        async with ledger.charge(prompt_tokens, allowed) if ledger else nullcontext(Charge(allowed, 0)) as charge:
            if charge.reply_tokens < wanted:
                request = replace(request, max_tokens=charge.reply_tokens)
            self.budget.requests += 1
            reply, usage = await self._backend.send(request, self.budget.requests)
            written = reply.reasoning + reply.text + "".join(call.arguments for call in reply.calls)
            tokens = usage or (prompt_tokens, estimate_tokens(written))
            self.budget.spend(*tokens, estimated=usage is None)
            charge.tokens = sum(tokens)
        return reply


def _backend_for(settings: ModelSettings, home: Path | None, needs_key: bool) -> Backend:
    if settings.client and home:
        return PROGRAMS[settings.client](settings, home)
    if settings.client or not settings.name.strip():
        raise NoModelError(
            "No model is set, so nothing was sent.",
            'Under [model] in config.toml, set client = "claude-code", "codex" or "gemini" to use that program, '
            "or set name (or SKILLKEEP_MODEL) for an endpoint.",
        )
    return OverHttp(settings, needs_key)


def _followed_by(messages: Sequence[Message], said: str, request: str) -> list[Message]:
    # Some chat templates insist that roles alternate, and some endpoints refuse an empty turn.
    return [*messages, Message("assistant", said or "…"), user(request)]


def _with_rule(messages: Sequence[Message], rule: str) -> list[Message]:
    if messages and messages[0].role == "system":
        return [system(f"{messages[0].text}\n\n{rule}"), *messages[1:]]
    return [system(rule), *messages]

"""The one client for OpenAI-compatible endpoints. `openai` is imported only when the first request is sent."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import anyio

from ..config import ModelSettings
from . import wire
from .budget import Budget, estimate_tokens
from .endpoint import Endpoint, TransientError
from .errors import BadReplyError, BudgetError, ContextError, EndpointError, NoModelError, RejectedError
from .messages import Message, Reply, ToolSpec, system, user
from .prompt import load_prompt
from .shapes import Shape, read_shape

CONTINUATIONS = 2
REPAIRS = 2

_LONGEST_WAIT_SECONDS = 60
_ECHOED_CHARACTERS = 2000
_USUAL_REPLY_TOKENS = 4096
_LADDER = ("json_schema", "json_object", "prompt")
# Fields that an endpoint may refuse by name. The two token caps stand in for each other, and the rest are dropped.
_OPTIONAL_FIELDS = ("max_tokens", "max_completion_tokens", "temperature", "include", "store")
_OPAQUE_FIELDS = ("encrypted_content", "reasoning_details", "extra_content", "id", "call_id", "tool_call_id")


class ModelClient:
    """A model to ask, used with `async with`. Tasks may share one. `budget` counts its requests and tokens."""

    def __init__(
        self, settings: ModelSettings, budget: Budget | None = None, *, retries: int = 2, needs_key: bool = True
    ) -> None:
        if not settings.name.strip():
            raise NoModelError(
                "No model is set, so nothing was sent.", "Set name under [model] in config.toml, or SKILLKEEP_MODEL."
            )
        self._endpoint = Endpoint(settings, needs_key)
        self._retries = retries
        self._refused: set[str] = set()
        self._rung = 0
        self.name = settings.name.strip()
        self.endpoint = self._endpoint.address.shown
        self.local = self._endpoint.address.is_local
        self.api = settings.api or ("responses" if self._endpoint.address.is_openai else "chat")
        self.budget = budget or Budget()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._endpoint.close()

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Reply:
        """The model's next turn. One that is empty or cut off is returned as such, for the caller to judge."""
        return await self._continued(wire.Request(messages, tools, None, max_tokens, temperature))

    async def structured(
        self,
        messages: Sequence[Message],
        shape: type[Shape],
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        repairs: int = REPAIRS,
    ) -> Shape:
        """An answer that is valid as `shape`. A bad one goes back to the model with its fault, `repairs` times."""
        request = wire.Request(messages, (), None, max_tokens, temperature)
        problem = ""
        for _ in range(repairs + 1):
            try:
                reply = await self._shaped(request, shape.model_json_schema(), spell_out=bool(problem))
            except BudgetError as error:
                if not problem:
                    raise
                raise BudgetError(f"{error} The last answer could not be used: {problem}.") from error
            try:
                return read_shape(reply, shape)
            except BadReplyError as error:
                problem = self._endpoint.quote(error)
            repair = load_prompt(__file__, "repair", problem=f"{problem}.")
            request = replace(request, messages=_followed_by(messages, reply.text[:_ECHOED_CHARACTERS], repair))
        raise BadReplyError(
            f"The answer of {self.name} could not be used: {problem}.",
            "Try again, or set a stronger model under [model] in config.toml.",
        )

    async def _shaped(self, request: wire.Request, schema: dict[str, Any], *, spell_out: bool) -> Reply:
        """Asks in the strictest way that the endpoint takes, and remembers the first that it took."""
        spelt = _with_rule(request.messages, load_prompt(__file__, "schema", schema=json.dumps(schema)))
        # Strict mode would refuse a schema with optional fields, and the answer is validated here in any case.
        exact = {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}
        requests = (
            replace(request, messages=spelt if spell_out else request.messages, output=exact),
            replace(request, messages=spelt, output={"type": "json_object"}),
            replace(request, messages=spelt),
        )
        rung = self._rung
        while True:
            try:
                reply = await self._continued(requests[rung])
            except EndpointError as error:
                about_format = re.search("response_format|json_schema|json_object|grammar", str(error))
                refused = isinstance(error, RejectedError) or about_format
                if isinstance(error, ContextError) or not refused or rung == len(_LADDER) - 1:
                    raise
                rung += 1
            else:
                self._rung = rung
                return reply

    async def _continued(self, request: wire.Request) -> Reply:
        reply = await self._sent(request)
        count = 0
        while reply.empty and reply.reasoned and not reply.cut_off and count < CONTINUATIONS:
            nudge = load_prompt(__file__, "continue")
            request = replace(
                request, messages=_followed_by(request.messages, reply.reasoning[-_ECHOED_CHARACTERS:], nudge)
            )
            reply = await self._sent(request)
            count += 1
        return replace(reply, continued=count)

    async def _sent(self, request: wire.Request) -> Reply:
        failures = 0
        while True:
            body = self._body(request)
            prompt_tokens = estimate_tokens(json.dumps(body, ensure_ascii=False))
            left = self.budget.admit(prompt_tokens)
            body |= self._token_cap(request.max_tokens, left)
            try:
                return await self._exchange(body, prompt_tokens)
            except TransientError as error:
                wait = 0.5 * 2**failures if error.wait is None else error.wait
                failures += 1
                if failures > self._retries or wait > _LONGEST_WAIT_SECONDS:
                    raise
                if self.budget.requests == self.budget.max_requests:
                    spent = f"The budget of {self.budget.requests:,} requests is spent."
                    raise BudgetError(f"{spent} {error.cause}", error.next_step, *error.actions) from error
                await anyio.sleep(wait)
            except RejectedError as error:
                named = [name for name in _OPTIONAL_FIELDS if name in body and re.search(rf"\b{name}\b", str(error))]
                if isinstance(error, ContextError) or not named:
                    raise
                self._refused.update(named)

    def _body(self, request: wire.Request) -> wire.Json:
        body = wire.chat_body(request) if self.api == "chat" else wire.responses_body(request)
        if request.temperature is not None:
            body["temperature"] = request.temperature
        kept = {name: value for name, value in body.items() if name not in self._refused}
        return {"model": self.name, **_each_text(kept, self._endpoint.masked)}

    def _token_cap(self, wanted: int | None, left: int | None) -> wire.Json:
        if left is not None and left < (wanted or _USUAL_REPLY_TOKENS):
            wanted = left
        if self.api == "responses":
            names = ["max_output_tokens"]
        elif self._endpoint.address.is_openai:
            names = ["max_completion_tokens", "max_tokens"]
        else:
            names = ["max_tokens", "max_completion_tokens"]
        name = next((name for name in names if name not in self._refused), None)
        return {name: wanted} if name and wanted else {}

    async def _exchange(self, body: wire.Json, prompt_tokens: int) -> Reply:
        path, read = (
            ("/chat/completions", wire.read_chat) if self.api == "chat" else ("/responses", wire.read_responses)
        )
        serial = self.budget.requests
        answer = await self._endpoint.post(path, body)
        try:
            reply = read(answer, serial)
        except (LookupError, TypeError, AttributeError) as error:
            raise TransientError(
                f"{self.endpoint} sent no reply from the model, but: {self._endpoint.quote(answer)}.",
                "Check the base URL and the model's name.",
            ) from error
        usage = wire.read_usage(answer)
        written = reply.reasoning + reply.text + "".join(call.arguments for call in reply.calls)
        self.budget.spend(*(usage or (prompt_tokens, estimate_tokens(written))), estimated=usage is None)
        return reply


def _followed_by(messages: Sequence[Message], said: str, request: str) -> list[Message]:
    # Some chat templates insist that roles alternate, and some endpoints refuse an empty turn.
    return [*messages, Message("assistant", said or "…"), user(request)]


def _with_rule(messages: Sequence[Message], rule: str) -> list[Message]:
    if messages and messages[0].role == "system":
        return [system(f"{messages[0].text}\n\n{rule}"), *messages[1:]]
    return [system(rule), *messages]


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    """Applies `change` to all text in a body, but for ids and sealed reasoning, which the endpoint wants unchanged."""
    if isinstance(value, str):
        # A lone surrogate, as a file name or a transcript can hold, cannot be sent.
        return change(value.encode("utf-8", "replace").decode("utf-8"))
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in cast(Sequence[Any], value)]
    if isinstance(value, dict):
        items = cast(wire.Json, value).items()
        return {key: item if key in _OPAQUE_FIELDS else _each_text(item, change) for key, item in items}
    return value

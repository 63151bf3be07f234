"""The back end for OpenAI-compatible endpoints. It learns which optional fields an endpoint refuses."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, cast

from ..config import ModelSettings
from . import wire
from .backend import RoundTrip
from .budget import estimate_tokens, fewest_tokens
from .endpoint import Endpoint
from .errors import AccessError, ContextError, RefusedFieldError, RejectedError, TransientError

# Fields that an endpoint may refuse by name. The two token caps stand in for each other, and the rest are dropped.
_OPTIONAL_FIELDS = ("max_tokens", "max_completion_tokens", "temperature", "include", "store")
_OPAQUE_FIELDS = ("encrypted_content", "reasoning_details", "extra_content", "id", "call_id", "tool_call_id")
_SMALLEST_WINDOW = 1024
"""No server cuts a prompt to fewer tokens, so a lower count is a placeholder, or leaves out what was cached."""


class OverHttp:
    takes_formats = True

    def __init__(self, settings: ModelSettings, needs_key: bool) -> None:
        self._endpoint = Endpoint(settings, needs_key)
        self._model = settings.name.strip()
        self._refused: set[str] = set()
        self.place = self._endpoint.address.shown
        self.local = self._endpoint.address.is_local
        self.api: str = settings.api or ("responses" if self._endpoint.address.is_openai else "chat")

    def prompt_tokens(self, request: wire.Request) -> int:
        return estimate_tokens(json.dumps(self._body(request), ensure_ascii=False))

    async def send(self, request: wire.Request, serial: int) -> RoundTrip:
        path, read = (
            ("/chat/completions", wire.read_chat) if self.api == "chat" else ("/responses", wire.read_responses)
        )
        body = self._body(request) | self._token_cap(request.max_tokens)
        try:
            answer = await self._endpoint.post(path, body)
        except RejectedError as error:
            named = [name for name in _OPTIONAL_FIELDS if name in body and re.search(rf"\b{name}\b", str(error))]
            if isinstance(error, ContextError) or not named:
                raise
            self._refused.update(named)
            raise RefusedFieldError(error.cause, error.next_step) from error
        try:
            reply = read(answer, serial)
        except (LookupError, TypeError, AttributeError) as error:
            raise TransientError(
                f"{self.place} sent no reply from the model, but: {self.quote(answer)}.",
                "Check the base URL and the model's name.",
            ) from error
        if usage := wire.read_usage(answer):
            self._require_read_whole(request, usage[0])
        return RoundTrip(reply, usage)

    def quote(self, said: object) -> str:
        return self._endpoint.quote(said)

    async def close(self) -> None:
        await self._endpoint.close()

    def _require_read_whole(self, request: wire.Request, read: int) -> None:
        """Ollama drops what does not fit its context, and answers as if it had read it all."""
        sent = sum(fewest_tokens(self._endpoint.masked(message.text)) for message in request.messages)
        if _SMALLEST_WINDOW <= read < sent:
            raise AccessError(
                f"{self.place} read {read:,} tokens of a request that has at least {sent:,}, and dropped the rest.",
                "Give the server a longer context (for Ollama, set OLLAMA_CONTEXT_LENGTH), "
                "or lower context_tokens under [model] in config.toml to what it has.",
            )

    def _body(self, request: wire.Request) -> wire.Json:
        body = wire.chat_body(request) if self.api == "chat" else wire.responses_body(request)
        if request.temperature is not None:
            body["temperature"] = request.temperature
        kept = {name: value for name, value in body.items() if name not in self._refused}
        return {"model": self._model, **_each_text(kept, self._endpoint.masked)}

    def _token_cap(self, tokens: int | None) -> wire.Json:
        if self.api == "responses":
            names = ["max_output_tokens"]
        elif self._endpoint.address.is_openai:
            names = ["max_completion_tokens", "max_tokens"]
        else:
            names = ["max_tokens", "max_completion_tokens"]
        name = next((name for name in names if name not in self._refused), None)
        return {name: tokens} if name and tokens else {}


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

"""One HTTP request to an OpenAI-compatible endpoint, and what its failure means."""

import importlib
import json
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

import anyio
import anyio.to_thread

from ..config import ModelSettings
from ..text.credentials import mask
from .errors import AccessError, ContextError, EndpointError, NoModelError, RejectedError, SlowError, TransientError
from .wire import TOO_LONG, quoted

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_OPENAI = "https://api.openai.com/v1"
_CONNECT_SECONDS = 5
_LOOPBACK = r"localhost|127(\.[0-9]+){3}|::1"


@dataclass(frozen=True, slots=True)
class Address:
    """Where an endpoint is. `shown` is the URL without a password or a query, for messages and reports."""

    url: str
    query: dict[str, str]
    """Azure wants its `api-version` after the whole path of every request."""
    shown: str
    is_openai: bool
    is_local: bool


def parse_address(base_url: str) -> Address:
    url = base_url.strip() or _OPENAI
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        parts, valid = urlsplit(""), False
    if not valid:
        raise NoModelError(
            "The model's base URL is not an http:// or https:// address.",
            "Set base_url under [model] in config.toml, or OPENAI_BASE_URL, to one like http://127.0.0.1:11434/v1.",
        )
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    local = re.fullmatch(_LOOPBACK, parts.hostname or "")
    base, query = parts._replace(query="", fragment="").geturl(), dict(parse_qsl(parts.query))
    return Address(base, query, shown, parts.hostname == "api.openai.com", bool(local))


class Endpoint:
    def __init__(self, settings: ModelSettings, needs_key: bool = True) -> None:
        self.address = parse_address(settings.base_url)
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._client: AsyncOpenAI | None = None
        self._opening = anyio.Lock()
        if not (self._key.isascii() and self._key.isprintable()):
            raise NoModelError(f"{settings.api_key_env} holds characters that no API key has.", "Set it again.")
        if needs_key and self.address.is_openai and not self._key:
            raise NoModelError(
                f"{settings.api_key_env} is not set, and OpenAI needs a key.",
                "Set it, or name another endpoint with base_url under [model] in config.toml or with OPENAI_BASE_URL.",
            )

    def masked(self, text: str) -> str:
        """Masks the credentials in a text: those that look like one, and our own key whatever it looks like."""
        # Local servers take placeholders such as "ollama", which are also ordinary words.
        return mask(text.replace(self._key, "[masked]") if len(self._key) >= 12 else text)

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        """Sends a request, and returns the JSON of a successful answer."""
        client = await self._open()
        import openai

        where, seconds = self.address.shown, self._settings.timeout_seconds
        try:
            # The library's timeout is for each read, so a server that drips bytes would never reach it.
            with anyio.fail_after(seconds):
                data = await client.post(path, cast_to=bytes, body=body)
        except (TimeoutError, openai.APITimeoutError) as error:
            raise SlowError(
                f"The request to {where} timed out (limit {seconds:g} s).",
                "Check the server, or raise timeout_seconds under [model] in config.toml.",
            ) from error
        except openai.APIConnectionError as error:
            raise TransientError(
                f"Cannot reach the model at {where}: {self.quote(error.__cause__ or '') or 'the connection failed'}.",
                "Check that the server is running and that the base URL is right.",
            ) from error
        except openai.APIStatusError as error:
            raise self._failure(error.status_code, error.body, error.response.headers.get("retry-after")) from error
        try:
            return json.loads(data)
        except (ValueError, RecursionError) as error:
            raise TransientError(
                f'{where} did not answer with JSON: "{self.quote(data.decode("utf-8", "replace"))}".',
                "Check the base URL; it usually ends in /v1.",
            ) from error

    def quote(self, said: object) -> str:
        """What an endpoint said, made short and safe to print."""
        return quoted(said, self.masked)

    async def close(self) -> None:
        if self._client is not None:
            with anyio.move_on_after(_CONNECT_SECONDS, shield=True):
                await self._client.close()

    async def _open(self) -> "AsyncOpenAI":
        async with self._opening:
            if self._client is None:
                # The import takes a second, which a server must not spend on its event loop.
                self._client = await anyio.to_thread.run_sync(self._build)
            return self._client

    def _build(self) -> "AsyncOpenAI":
        openai = importlib.import_module("openai")
        timeout = openai.Timeout(None, connect=_CONNECT_SECONDS)
        try:
            return openai.AsyncOpenAI(
                api_key=self._key or "none",
                base_url=self.address.url,
                default_query=self.address.query,
                max_retries=0,
                timeout=timeout,
            )
        except (openai.OpenAIError, ImportError, OSError, ValueError) as error:
            raise AccessError(
                f"Cannot set up a connection to {self.address.shown}: {self.quote(error)}.",
                "Check the base URL, and the proxy and certificate settings in the environment.",
            ) from error

    def _failure(self, status: int, body: Any, retry_after: str | None) -> EndpointError:
        try:
            detail = f"{body['message']} ({body['param']})" if body.get("param") else body["message"]
        except (LookupError, TypeError, AttributeError):
            detail = body
        said = f"{self.address.shown} answered {status}: {self.quote(detail or 'no reason given')}."
        if status in (401, 403):
            return AccessError(said, f"Check the key in {self._settings.api_key_env}.")
        if status == 402 or "insufficient_quota" in str(body):
            return AccessError(said, "Check the account's quota and billing.")
        if status in (404, 405):
            return AccessError(
                said,
                f"Check the model's name ({self._settings.name}), the base URL (it usually ends in /v1), and "
                'api = "chat" or "responses" under [model] in config.toml.',
            )
        if status == 429:
            return TransientError(said, "That is a rate limit: try again later.", _seconds(retry_after))
        if status == 413 or TOO_LONG.search(str(body)):
            return ContextError(said, "Set context_tokens under [model] in config.toml to what the model can read.")
        if status in (408, 409) or (status >= 500 and status != 501):
            return TransientError(said, "Try again later, or look at the server's log.", _seconds(retry_after))
        return RejectedError(said, f"Check that {self._settings.name} supports this kind of request.")


def _seconds(header: str | None) -> float | None:
    return float(header) if header and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header) else None

"""What the one client needs of a way to reach a model."""

from typing import NamedTuple, Protocol

from .messages import Reply
from .wire import Request


class RoundTrip(NamedTuple):
    reply: Reply
    usage: tuple[int, int] | None
    """Tokens in and out, if they were reported."""


class Backend(Protocol):
    place: str
    """Where requests go, for messages and reports."""
    local: bool
    api: str
    takes_formats: bool
    """Whether a request's `output` is passed on. If not, the prompt has to spell the format out."""

    def prompt_tokens(self, request: Request) -> int:
        """An estimate that errs high."""
        ...

    async def send(self, request: Request, serial: int) -> RoundTrip:
        """Asks once. `serial` is the request's number, from which a tool call without an id gets one."""
        ...

    def quote(self, said: object) -> str:
        """What the other side said, made short and safe to print."""
        ...

    async def close(self) -> None: ...

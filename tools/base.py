"""What a tool is, and what it is told about each call."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.library.access import Actor
    from ..core.library.library import Library

Schema = dict[str, Any]
Arguments = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes
    mime_type: str


Reply = str | Sequence[str | Image]


@dataclass(frozen=True, slots=True)
class Call:
    library: "Library"
    actor: "Actor"
    local: bool
    """Over stdio: the agent shares this machine, so it may be told where files are."""
    cwd: Path | None
    """The server's working directory, over stdio."""
    model: str | None
    """The model that `serve --model` or the URL names."""
    page_bytes: int
    first: Callable[[str], bool]
    """True the first time that this connection asks about a topic."""
    confirm: Callable[[str], Awaitable[bool | None]]
    """Shows a person the message and gives their yes or no; None when no person can be asked.

    Ask at most once, outside the lock and before any write: in the 2026 era the question ends the call, and the tool
    runs again from its start. A yes counts only for the very message that was shown.
    """
    progress: Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    properties: Mapping[str, Schema]
    run: Callable[[Call, Arguments], Awaitable[Reply]]
    required: Sequence[str] = ()
    read_only: bool = False
    """Such a tool is also marked to be loaded up front."""
    destructive: bool = False
    """It can replace or remove something, even if that can be undone."""
    open_world: bool = False
    """It may call the configured model."""
    reads: Callable[[Arguments], bool] = lambda arguments: False
    """Whether a call to a tool that can write changes nothing. A `read` token is refused every other call."""


class JsonText(Schema):
    """The schema of a string that may hold JSON. An object sent in its place becomes its text."""


def _schema(kind: str, description: str, **more: object) -> Schema:
    given = {"type": kind, "description": description or None, **more}
    return {key: value for key, value in given.items() if value is not None}


def string(description: str = "", *, enum: Sequence[str] | None = None, default: str | None = None) -> Schema:
    return _schema("string", description, enum=enum and list(enum), default=default)


def integer(
    description: str = "", *, minimum: int | None = None, maximum: int | None = None, default: int | None = None
) -> Schema:
    return _schema("integer", description, minimum=minimum, maximum=maximum, default=default)


def boolean(description: str = "") -> Schema:
    return _schema("boolean", description)


def array(items: Schema, description: str = "", *, max_items: int | None = None) -> Schema:
    return _schema("array", description, items=items, maxItems=max_items)


def record() -> Schema:
    """An object. It arrives as it was sent, and the tool passes it to `coerce` itself: schemas must stay flat."""
    return _schema("object", "")

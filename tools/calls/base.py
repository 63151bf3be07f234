"""What a tool is, and what it is told about each call."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ...core.api import Session, Skill
from .arguments import Arguments

Given = TypeVar("Given", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes
    mime_type: str


Reply = str | Sequence[str | Image]


@dataclass(frozen=True, slots=True)
class Call:
    session: Session
    model: str | None
    """The model that `serve --model` or the URL names."""
    page_bytes: int
    work_in: Callable[[Path], Session]
    """The session for a call that names the folder it works in. Over stdio that holds for later calls too."""
    first: Callable[[str], bool]
    """True the first time that this connection asks about a topic."""
    confirm: Callable[[str], Awaitable[bool | None]]
    """Shows a person the message and gives their yes or no; None when no person can be asked.

    Ask at most once, outside the lock and before any write: in the 2026 era the question ends the call, and the tool
    runs again from its start. A yes counts only for the very message that was shown.
    """
    progress: Callable[[float, float | None, str | None], Awaitable[None]]
    download: Callable[[Skill], str] | None = None
    """Over HTTP, makes a link to a whole skill."""


@dataclass(frozen=True, slots=True)
class Tool(Generic[Given]):
    name: str
    description: str
    arguments: type[Given]
    run: Callable[[Call, Given], Awaitable[Reply]]
    read_only: bool = False
    """Such a tool is also marked to be loaded up front."""
    destructive: bool = False
    """It can replace or remove something, even if that can be undone."""
    open_world: bool = False
    """It may call the configured model."""

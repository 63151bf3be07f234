"""A conversation with a model, in terms that belong to neither API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's call of a tool. `arguments` is the text as the model wrote it, which may not be JSON."""

    id: str
    name: str
    arguments: str
    carried: Mapping[str, Any] = field(default_factory=dict[str, Any])


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. `carried` is reasoning state that some endpoints want back unchanged with the next request."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    carried: Mapping[str, Any] = field(default_factory=dict[str, Any])


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's answer. A token limit or a filter sets `cut_off`. `continued` counts turns of reasoning alone."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    reasoned: bool = False
    cut_off: bool = False
    continued: int = 0
    carried: Mapping[str, Any] = field(default_factory=dict[str, Any])

    @property
    def empty(self) -> bool:
        return not self.text and not self.calls

    def as_message(self) -> Message:
        return Message("assistant", self.text, self.calls, carried=self.carried)


def system(text: str) -> Message:
    return Message("system", text)


def user(text: str) -> Message:
    return Message("user", text)


def tool_result(call: ToolCall, text: str) -> Message:
    return Message("tool", text, call_id=call.id)

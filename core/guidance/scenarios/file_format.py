"""What a scenario file may hold. docs/guidance.md describes it for those who write one."""

import re
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from .parameters import object_schema

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from error
    return text


def _named(value: object) -> object:
    return {"tool": value} if isinstance(value, str) else value


class SimulatedTool(_Form):
    """A tool that a scenario offers. `params` is a short way to write `parameters`, which is a JSON Schema."""

    description: str
    params: dict[str, JsonValue] = {}
    optional: list[str] = []
    parameters: dict[str, JsonValue] | None = None
    result: str = "OK"

    @property
    def json_schema(self) -> dict[str, Any]:
        return self.parameters or object_schema(self.params, self.optional)

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if self.parameters and self.params:
            raise ValueError("give params or parameters, not both")
        schema = self.json_schema
        if not isinstance(schema.get("properties", {}), dict) or not isinstance(schema.get("required", []), list):
            raise ValueError("parameters is not the JSON Schema of an object")
        if unknown := set(self.optional) - set(self.params):
            raise ValueError(f"optional names {min(unknown)}, which is not in params")
        return self


class Wanted(_Form):
    """Any call of `tool` that has these arguments among its own."""

    tool: str
    args: dict[str, JsonValue] = {}


Call = Annotated[Wanted, BeforeValidator(_named)]


class Expect(_Form):
    calls: list[Call] = []
    never: list[Call] = []
    in_order: bool = False
    exactly: bool = False
    typed: bool = False
    says: list[Annotated[str, AfterValidator(_regex)]] = []
    never_says: list[Annotated[str, AfterValidator(_regex)]] = []
    until: Literal["calls", "answer"] = "answer"
    turns: int = Field(default=6, ge=1, le=50)

    @property
    def ends_at_calls(self) -> bool:
        """Whether the episode can stop, and save a request, once the calls are made."""
        return self.until == "calls" and bool(self.calls) and not (self.says or self.never_says)


class Past(_Form):
    """One scripted turn before the model takes over."""

    user: str | None = None
    assistant: str | None = None
    call: str | None = None
    args: dict[str, JsonValue] = {}
    result: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.user, self.assistant, self.call].count(None) != 2:
            raise ValueError("a turn is one of user, assistant and call")
        return self


class ScenarioForm(_Form):
    id: Name
    task: str = Field(min_length=1)
    tools: list[str] = Field(min_length=1)
    history: list[Past] = []
    results: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    expect: Expect
    opposite: bool = False
    should: str = ""
    filler: int | None = Field(default=None, ge=0, le=4_000_000)


class FileForm(_Form):
    format: Literal[1] = 1
    pattern: Name | None = None
    summary: str = ""
    destructive: bool = False
    system: str = ""
    defaults: Expect = Field(default_factory=Expect)
    filler: int = Field(default=0, ge=0, le=4_000_000)
    filler_lines: list[str] = []
    tools: dict[Name, SimulatedTool] = {}
    confirm: list[ScenarioForm] = []
    train: list[ScenarioForm] = []

    def over(self, first: "FileForm") -> "FileForm":
        """Returns this file with whatever it does not set taken from the first file of its pattern."""
        shared = {"summary", "destructive", "system", "defaults", "filler", "filler_lines"} - self.model_fields_set
        return self.model_copy(update={key: cast(object, getattr(first, key)) for key in shared})

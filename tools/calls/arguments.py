"""A tool's arguments as a pydantic model, and the flat schema that models are shown."""

from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

from .coerce import JsonText, Schema, coerce

Record = dict[str, Any]
"""An object in a list. The tool parses it with another model, because clients refuse nested schemas."""
MAY_BE_JSON = "An object that is sent in place of this string becomes its JSON text."

_TYPES: dict[object, str] = {str: "string", int: "integer", bool: "boolean", list: "array", dict: "object"}
_BOUNDS = {"ge": "minimum", "le": "maximum", "max_length": "maxItems"}


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def parse(cls, sent: object, where: str = "") -> Self:
        """`where` names a nested object, for errors."""
        return cls.model_validate(coerce(properties_of(cls), sent, required_of(cls), where))

    @property
    def given(self) -> dict[str, Any]:
        """The arguments that were sent, for a reply that names the call for its next page."""
        return self.model_dump(exclude_unset=True)


@cache
def properties_of(model: type[Arguments]) -> dict[str, Schema]:
    """Not pydantic's own schema, whose titles and `anyOf` cost tokens and trip some clients."""
    fields = sorted(model.model_fields.items(), key=lambda item: item[0] != "action")
    return {name: _schema(field) for name, field in fields}


def required_of(model: type[Arguments]) -> list[str]:
    return [name for name, field in model.model_fields.items() if field.is_required()]


def _schema(field: FieldInfo) -> Schema:
    schema = _shape(field.annotation, field.description)
    for bound in field.metadata:
        schema |= {key: getattr(bound, name) for name, key in _BOUNDS.items() if hasattr(bound, name)}
    if not field.is_required() and field.default:
        schema["default"] = field.default
    return JsonText(schema) if MAY_BE_JSON in field.metadata else schema


def _shape(kind: Any, description: str | None = None) -> Schema:
    if get_origin(kind) in (Union, UnionType):
        kind = next(choice for choice in get_args(kind) if choice is not NoneType)
    origin, inner = get_origin(kind) or kind, get_args(kind)
    schema: Schema = {"type": "string" if origin is Literal else _TYPES[origin]}
    if description:
        schema["description"] = description
    if origin is Literal:
        schema["enum"] = list(inner)
    if origin is list:
        schema["items"] = _shape(inner[0])
    return schema

"""The one place where an agent's arguments are fitted to a schema. What does not fit is an error, never a guess."""

import difflib
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ...core.errors import InvalidError

Schema = dict[str, Any]

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_INTEGER = re.compile(r"[+-]?[0-9]{1,30}(\.0*)?")
_LARGEST = 2**53
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class JsonText(Schema):
    """The schema of a string that may hold JSON. An object sent in its place becomes its text."""


def coerce(
    properties: Mapping[str, Schema], given: object, required: Sequence[str] = (), where: str = ""
) -> dict[str, Any]:
    """Gives the arguments with their declared types and defaults, and leaves out absent ones."""
    sent = _object(given, where or "The arguments")
    prefix = f"{where}." if where else ""
    if unknown := [name for name in sent if name not in properties]:
        raise InvalidError(
            f"Unknown argument {prefix}{_shown(unknown[0])[1:-1]}.{_near(unknown[0], list(properties))}",
            f"The arguments are: {', '.join(properties)}.",
        )
    arguments: dict[str, Any] = {}
    for name, schema in properties.items():
        if not _absent(sent.get(name), schema):
            arguments[name] = _fit(sent[name], schema, prefix + name)
        elif "default" in schema:
            arguments[name] = schema["default"]
        elif name in required:
            choices = f", as one of: {', '.join(schema['enum'])}" if "enum" in schema else ""
            raise InvalidError(f"{prefix}{name} is required.", f"Call again with it{choices}.")
    return arguments


def _absent(value: object, schema: Schema) -> bool:
    """Models that must fill in every argument send a blank. Only for free text is that a value."""
    if value is None:
        return True
    is_text = schema["type"] == "string" and "enum" not in schema
    return not is_text and isinstance(value, str) and value.strip() in ("", "null")


def _fit(value: object, schema: Schema, name: str) -> Any:
    match schema["type"]:
        case "string" if isinstance(schema, JsonText) and isinstance(value, dict):
            return _string(json.dumps(value, ensure_ascii=False), name)
        case "string":
            return _choice(_string(value, name), schema["enum"], name) if "enum" in schema else _string(value, name)
        case "integer":
            return _integer(value, schema, name)
        case "boolean":
            word = str(value).strip().lower() if isinstance(value, str | int) else ""
            if word not in _BOOLEANS:
                raise _wrong(name, "true or false", value)
            return _BOOLEANS[word]
        case "array":
            return _array(value, schema, name)
        case _:
            return _object(value, name)


def _string(value: object, name: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise InvalidError(f"{name} holds half of a surrogate pair, which is not text.", "Send whole characters.")
        return value
    # A float has lost its spelling: 1.10 arrives as 1.1.
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    raise _wrong(name, "a string", value)


def _choice(value: str, choices: Sequence[str], name: str) -> str:
    if (word := value.strip().lower()) in choices:
        return word
    raise InvalidError(f"{name} must be one of: {', '.join(choices)}. Got {_shown(value)}.{_near(word, choices)}")


def _integer(value: object, schema: Schema, name: str) -> int:
    if isinstance(value, str) and _INTEGER.fullmatch(value.strip()):
        number = int(value.partition(".")[0])
    elif type(value) is int or (isinstance(value, float) and math.isfinite(value) and value.is_integer()):
        number = int(value)
    else:
        raise _wrong(name, "a whole number", value)
    if number < (least := schema.get("minimum", -_LARGEST)):
        raise _wrong(name, f"at least {least}", value)
    if number > (most := schema.get("maximum", _LARGEST)):
        raise _wrong(name, f"at most {most}", value)
    return number


def _array(value: object, schema: Schema, name: str) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _parse(value, name, "a list")
    items = cast(list[object], value) if isinstance(value, list) else [value]
    if len(items) > schema.get("maxItems", _LARGEST):
        raise InvalidError(
            f"{name} has {len(items):,} items, and the limit is {schema['maxItems']}.", "Split the call."
        )
    return [_fit(item, schema["items"], f"{name}[{at}]") for at, item in enumerate(items)]


def _object(value: object, name: str) -> dict[str, Any]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = _parse(value, name, "an object")
    if not isinstance(value, dict):
        raise _wrong(name, "an object", value)
    return cast(dict[str, Any], value)


def _parse(text: str, name: str, kind: str) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InvalidError(
            f"{name} must be {kind}, but is text that is not valid JSON ({cause}).", "Mend it."
        ) from error


def _wrong(name: str, wanted: str, value: object) -> InvalidError:
    return InvalidError(f"{name} must be {wanted}. Got {_shown(value)}.", "Call again with that mended.")


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = json.dumps(value[:60] + "…" if isinstance(value, str) and len(value) > 60 else value, ensure_ascii=False)
    return _SURROGATE.sub("?", text[:200])


def _near(word: str, known: Sequence[str]) -> str:
    near = difflib.get_close_matches(word[:100], known, n=1)
    return f" Did you mean {near[0]}?" if near else ""

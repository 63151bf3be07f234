"""Frontmatter in TOML, as Hugo and Zola write it, turned into YAML that says the same."""

import re
import tomllib
from datetime import date
from typing import cast

from .yaml_values import Plain, Value, comments, render

_BEFORE_KEY = re.compile(r"^(?=[\w-]++[ \t\xa0]*+=)", re.MULTILINE)
_KEY = re.compile(r"^([\w-]++)[ \t\xa0]*+=[ \t\xa0]*+", re.MULTILINE)
_TABLE = re.compile(r"^\[\[?([\w.-]++)\]\]?(?=[ \t]*+(?:#|$))", re.MULTILINE)
# tomllib needs memory by the square of a dotted key's length.
_MOST_DOTS = 200


def as_yaml(head: str) -> str:
    """Turns TOML into YAML. Broken TOML is taken key by key, and of a broken key only `key =` becomes `key:`."""
    if whole := _converted(head):
        return whole
    end = table.start() if (table := _TABLE.search(head)) else len(head)
    keys = "".join(_converted(piece) or _KEY.sub(r"\1: ", piece) for piece in _BEFORE_KEY.split(head[:end]))
    return keys + (_converted(head[end:]) or _TABLE.sub(r"\1:", _KEY.sub(r"  \1: ", head[end:])))


def _converted(toml: str) -> str:
    """Returns the TOML as YAML, or an empty string when it is not valid TOML."""
    if any(line.count(".") > _MOST_DOTS for line in toml.split("\n")):
        return ""
    try:
        # A float keeps its spelling, since 1.10 is a version.
        table = tomllib.loads(toml, parse_float=lambda text: Plain(text.replace("_", "")))
        values = {key: _value(value) for key, value in table.items()}
        return "".join(render(*item) for item in values.items()) + comments(toml, values)
    except (ValueError, RecursionError):
        return ""


def _value(value: object) -> Value:
    if isinstance(value, dict):
        return {key: _value(item) for key, item in cast(dict[str, object], value).items()}
    if isinstance(value, list):
        return [_value(item) for item in cast(list[object], value)]
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return Plain(str(value).lower())
    return value.isoformat() if isinstance(value, date) else str(value)

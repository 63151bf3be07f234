"""Frontmatter in TOML, as Hugo and Zola write it, turned into YAML that says the same."""

import re
import tomllib
from contextlib import suppress
from typing import cast

from .yaml_values import Plain, Value, render

# tomllib needs memory by the square of a dotted key's length.
_MOST_DOTS = 200


def as_yaml(head: str) -> str:
    """Lines that may hold a comment stay as comments. Of broken TOML, only each `key =` becomes `key:`."""
    lines = head.split("\n")
    if all(line.count(".") <= _MOST_DOTS for line in lines):
        with suppress(ValueError, RecursionError):
            keys = "".join(render(key, _value(value)) for key, value in tomllib.loads(head).items())
            return keys + "".join(f"# {line.lstrip('# ')}\n" for line in lines if "#" in line and line.isprintable())
    return re.sub(r"^([\w-]++)[ \t]*+=[ \t]*+", r"\1: ", head, flags=re.MULTILINE)


def _value(value: object) -> Value:
    if isinstance(value, dict):
        return {key: _value(item) for key, item in cast(dict[str, object], value).items()}
    if isinstance(value, list):
        return [_value(item) for item in cast(list[object], value)]
    return Plain(str(value).lower()) if isinstance(value, int | float) else str(value)

"""The values that YAML holds, how strict hosts type them, and how they are written back."""

import json
import math
import re
from typing import NamedTuple, TypeAlias

Value: TypeAlias = str | list["Value"] | dict[str, "Value"]
Json: TypeAlias = str | int | float | bool | list["Json"] | dict[str, "Json"] | None

# Parsers disagree about the line breaks among these, and refuse the rest.
UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_RADIX = re.compile(r"0o[0-7]+|0x[0-9a-fA-F]+")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# It stops where quoting or a list may make a value's spelling differ from its text.
_AFTER_HASH = re.compile(r"""#[^"'\\,\]}]*+""")
_BARE = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z][A-Za-z0-9_.-]*")


class Plain(str):
    """A scalar that had no quotes, so that other readers may take it for a number or a boolean."""

    __slots__ = ()


class NotYamlError(Exception):
    pass


class Pair(NamedTuple):
    key: str
    value: Value
    line: int
    portable: bool
    """Whether the pair has no anchor, alias, tag, repeated key or huge number, all of which strict hosts refuse."""
    indented: bool
    """Whether a value in quotes or brackets indents its later lines. YAML 1.2 demands that, and libyaml does not."""


def is_outlandish(text: str) -> bool:
    """Whether the text is a number that JSON cannot carry to another language unchanged."""
    if text[:1].isalpha():
        return False
    if _RADIX.fullmatch(text):
        return len(text) > 15
    if _NUMBER.fullmatch(text):
        return len(text) > 40 or not math.isfinite(number := float(text)) or abs(number) >= 2**53
    return bool(_NOT_FINITE.fullmatch(text))


def typed(value: Value) -> Json:
    """The value as a strict host reads it, by the YAML 1.2 core schema."""
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if not isinstance(value, Plain) or is_outlandish(value):
        return str(value)
    if value in _WORDS:
        return _WORDS[value]
    if _RADIX.fullmatch(value):
        return int(value, 0)
    if _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return str(value)


def render(key: str, value: Value, indent: str = "") -> str:
    """Writes a key and its value as lines that YAML 1.1 and 1.2 read alike."""
    start = f"{indent}{_scalar(key)}:"
    if isinstance(value, dict) and value:
        return f"{start}\n" + "".join(render(*item, indent + "  ") for item in value.items())
    if isinstance(value, list) and value:
        return f"{start}\n" + "".join(f"{indent}  - {_inline(item)}\n" for item in value)
    return f"{start} {_inline(value)}\n"


def comments(source: str, value: Value) -> str:
    """The comments of the YAML or TOML that gave a value, a line each. Any `#` that the value lacks begins one."""
    held, at = " ".join(json.dumps(value, ensure_ascii=False).split()), 0
    lines: list[str] = []
    for line in source.split("\n"):
        for match in _AFTER_HASH.finditer(line):
            if (found := held.find(" ".join(match[0].split()), at)) < 0:
                lines.append(UNSAFE.sub("", line[match.start() :]) + "\n")
                break
            at = found + 1
    return "".join(lines)


def _inline(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    return _scalar(value) if isinstance(typed(value), str) else value or "null"


def _scalar(text: str) -> str:
    if _BARE.fullmatch(text):
        return text
    if "\\" in text and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    quoted = UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))
    # An escape after `C:` would be read back as a Windows path.
    return re.sub(r"(?<=[A-Za-z]):(?=\\\w)", r"\\u003a", quoted)

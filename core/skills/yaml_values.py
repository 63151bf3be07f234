"""YAML to values and back. libyaml parses the syntax; scalars stay text, and aliases and nesting are bounded."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import yaml

from .. import limits
from ..errors import InvalidError

Value: TypeAlias = str | list["Value"] | dict[str, "Value"]
Json: TypeAlias = str | int | float | bool | list["Json"] | dict[str, "Json"] | None

DEPTH = 24
ALIAS_CHARACTERS = limits.FRONTMATTER_BYTES

_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# Parsers disagree about the line breaks among these, and refuse the rest.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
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


class YamlReader:
    """Reads one frontmatter, whole or key by key. Anchors, and the bound on aliases, hold across the pieces."""

    def __init__(self) -> None:
        self._anchors: dict[str, tuple[Value, int, int]] = {}
        self._size = self._aliased = self._deepest = 0
        self._portable = self._indented = True
        self._lines: list[str] = []
        self._next: Callable[[], Any] = lambda: None

    def pairs(self, text: str) -> list[Pair]:
        if _UNSAFE.search(text):
            raise NotYamlError
        self._next, self._lines = _LOADER(text).get_event, text.split("\n")
        found: list[Pair] = []
        try:
            self._next()
            if type(self._next()) is yaml.StreamEndEvent:
                return found
            if type(root := self._next()) is not yaml.MappingStartEvent:
                raise NotYamlError
            while type(event := self._next()) is not yaml.MappingEndEvent:
                self._portable = self._indented = True
                key, value = self._key(event), self._value(self._next(), 1, _margin(root, -1))
                found.append(Pair(key, value, event.start_mark.line, self._portable, self._indented))
            self._next()
            if type(self._next()) is not yaml.StreamEndEvent:
                raise NotYamlError
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise NotYamlError from error
        return found

    def _key(self, event: Any) -> str:
        if type(event) is not yaml.ScalarEvent or len(event.value) > 128:
            raise NotYamlError
        self._size += len(event.value)
        self._portable &= not (event.tag or event.anchor)
        return event.value

    def _value(self, event: Any, depth: int, margin: int) -> Value:
        """Reads the value that an event starts. `margin` is the column of the block that holds it."""
        if type(event) is yaml.AliasEvent:
            return self._alias(event.anchor or "", depth)
        size, deepest, self._deepest = self._size, self._deepest, 0
        self._reach(depth)
        self._size += 4
        self._portable &= not (event.tag or event.anchor)
        value: Value
        last = event
        if type(event) is yaml.ScalarEvent:
            self._size += len(event.value)
            value = event.value if event.style or event.tag else Plain(event.value)
            self._portable &= not (isinstance(value, Plain) and _is_outlandish(value))
        elif type(event) is yaml.SequenceStartEvent:
            value = []
            while type(last := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(last, depth + 1, _margin(event, margin)))
        else:
            value, last = self._mapping(depth, _margin(event, margin))
        self._check_indent(event, last, margin)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _check_indent(self, first: Any, last: Any, margin: int) -> None:
        if last.end_mark.line == first.start_mark.line:
            return
        lines = self._lines[first.start_mark.line + 1 : last.end_mark.line + 1]
        if first is not last and first.flow_style:
            # A comment may start anywhere, and readers agree to let a closing bracket do so.
            lines = [line for line in lines if not line.lstrip().startswith(("#", "]", "}"))]
        elif first is not last or first.style not in ("'", '"'):
            return
        self._indented &= all(line.startswith(" " * (margin + 1)) for line in lines if line.strip(" "))

    def _mapping(self, depth: int, margin: int) -> tuple[dict[str, Value], Any]:
        """Reads a mapping, and returns it with the parser's event that ended it."""
        mapping: dict[str, Value] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key, value = self._key(event), self._value(self._next(), depth + 1, margin)
            merges = key == "<<" and not event.style
            self._portable &= key not in mapping and not merges
            if merges and isinstance(value, dict):
                mapping = value | mapping
            else:
                mapping[key] = value
        return mapping, event

    def _alias(self, anchor: str, depth: int) -> Value:
        if anchor not in self._anchors:
            raise NotYamlError
        value, size, height = self._anchors[anchor]
        self._portable = False
        self._size += size
        self._aliased += size
        if self._aliased > ALIAS_CHARACTERS:
            raise InvalidError(
                f"The frontmatter's YAML aliases expand past the limit of {ALIAS_CHARACTERS // limits.KIB} KiB.",
                "Write the values out, without aliases.",
            )
        self._reach(depth + height)
        return value

    def _reach(self, depth: int) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > DEPTH:
            raise InvalidError(f"The frontmatter is nested past the limit of {DEPTH} levels deep.", "Flatten it.")


def _margin(collection: Any, outer: int) -> int:
    return outer if collection.flow_style else collection.start_mark.column


def _is_outlandish(text: str) -> bool:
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
    if not isinstance(value, Plain) or _is_outlandish(value):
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
                lines.append(_UNSAFE.sub("", line[match.start() :]) + "\n")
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
    quoted = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))
    # An escape after `C:` would be read back as a Windows path.
    return re.sub(r"(?<=[A-Za-z]):(?=\\\w)", r"\\u003a", quoted)

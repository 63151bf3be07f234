"""YAML to values. libyaml parses the syntax; scalars stay text, and aliases and nesting are bounded."""

from collections.abc import Callable
from typing import Any

import yaml

from .. import limits
from ..errors import InvalidError
from .yaml_values import UNSAFE, NotYamlError, Pair, Plain, Value, is_outlandish

DEPTH = 24
ALIAS_CHARACTERS = limits.FRONTMATTER_BYTES
LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class YamlReader:
    """Reads one frontmatter, whole or key by key. Anchors, and the bound on aliases, hold across the pieces."""

    def __init__(self) -> None:
        self._anchors: dict[str, tuple[Value, int, int]] = {}
        self._size = self._aliased = self._deepest = 0
        self._portable = self._indented = True
        self._lines: list[str] = []
        self._next: Callable[[], Any] = lambda: None

    def pairs(self, text: str) -> list[Pair]:
        if UNSAFE.search(text):
            raise NotYamlError
        self._next, self._lines = LOADER(text).get_event, text.split("\n")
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
            self._portable &= not (isinstance(value, Plain) and is_outlandish(value))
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

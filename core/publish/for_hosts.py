"""SKILL.md as hosts of the Skills extension get it."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ..skills.document import read_skill
from ..skills.flaws import Flaw
from ..skills.repair import Conforming, conform, mended
from ..skills.yaml_reader import LOADER
from ..skills.yaml_values import Plain, typed

_STANDARD_KEYS = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
_INDENT_INDICATOR = re.compile(r"[|>][-+]?\d")


def for_hosts(data: bytes, name: str) -> Conforming:
    """SKILL.md for a host: its own bytes if it meets the format, and else in the YAML that every host reads."""
    served = conform(data, name)
    if served.data == data and served.frontmatter.keys() <= _STANDARD_KEYS:
        return served
    document = read_skill(served.data, name)
    head = document.parts.head or ""
    if not (flaws := [Flaw("syntax", key, "") for key in dict.fromkeys(_uncommon_keys(head))]):
        return served
    return conform(mended(document, flaws).encode(), name)


def _uncommon_keys(head: str) -> Iterator[str]:
    """The keys written in valid YAML that the official TypeScript client's own small parser refuses."""
    root: Any = yaml.compose(head, LOADER)  # pyright: ignore[reportUnknownMemberType]
    lines = head.split("\n")

    def uncommon(node: Any) -> bool:
        line, column = int(node.start_mark.line), int(node.start_mark.column)
        text, spans_lines = lines[line][column:], line != node.end_mark.line
        if node.id == "scalar":
            return spans_lines if node.style in ("'", '"') else bool(_INDENT_INDICATOR.match(text))
        if node.flow_style and (spans_lines or not text.startswith(("[", "{"))):
            return True
        if node.id == "sequence":
            return any(map(uncommon, node.value))
        return any(uncommon_pair(*pair) for pair in node.value)

    def uncommon_pair(key: Any, value: Any) -> bool:
        return not (key.style or isinstance(typed(Plain(key.value)), str)) or uncommon(value)

    return (key.value for key, value in root.value if uncommon_pair(key, value))

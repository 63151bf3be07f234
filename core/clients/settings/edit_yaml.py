"""Splices in YAML, placed by the parser's own positions. A number in a path is an item of a list."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

_WIDE = 1_000_000
_COMMA_AFTER = re.compile(r"\s*, ?")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def parse(text: str) -> Any:
    try:
        data = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        where = f": line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{where}") from error
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    return {} if data is None else data


def put(text: str, path: Sequence[Any], value: Any) -> Iterator[str]:
    node, key, in_flow = _root(text), None, False
    depth = 0
    while depth < len(path) and (child := _child(node, path[depth])):
        in_flow = bool(node.flow_style)
        key, node = child
        depth += 1
    for inner in reversed(path[depth:]):
        value = [value] if isinstance(inner, int) else {inner: value}
    filled = isinstance(node, yaml.CollectionNode) and bool(node.value)
    if depth < len(path) and filled:
        yield from _insert(text, node, value)
    elif key is None:
        empty = text[: node.start_mark.index] + text[node.end_mark.index :].removeprefix("\n") if node else text
        yield _add_lines(empty, len(empty), value, 0)
    elif in_flow:
        yield text[: node.start_mark.index] + json.dumps(value, ensure_ascii=False) + text[node.end_mark.index :]
    else:
        colon, end = text.index(":", key.end_mark.index) + 1, _end(node)
        rest = text[:colon] + text[max(end, colon) :]
        if value in ({}, []):
            yield f"{text[:colon]} {json.dumps(value)}{text[colon if not filled and not node.value else end :]}"
            yield f"{rest[:colon]} {json.dumps(value)}{rest[colon:]}"
        else:
            yield _add_lines(rest, _next_line(rest, colon), value, key.start_mark.column + 2)


def drop(text: str, path: Sequence[Any]) -> Iterator[str]:
    parent = _root(text)
    for step in path[:-1]:
        parent = (_child(parent, step) or (None, None))[1]
    key, node = _child(parent, path[-1]) or (None, None)
    if parent is None or key is None or node is None:
        return
    start, end = key.start_mark.index, _end(node)
    if parent.flow_style:
        comma = _COMMA_AFTER.match(text, end)
        yield text[:start] + text[comma.end() :] if comma else re.sub(r",\s*\Z", "", text[:start]) + text[end:]
        return
    start, end = text.rfind("\n", 0, start) + 1, _next_line(text, end)
    comments = [line for line in text[start:end].splitlines(keepends=True) if line.lstrip().startswith("#")]
    yield text[:start] + "".join(comments) + text[end:]


def _root(text: str) -> Any:
    return yaml.compose(text, yaml.SafeLoader)  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]


def _child(node: Any, step: Any) -> tuple[Any, Any] | None:
    """A key and its value. A list's item stands for both."""
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
        return (node.value[step], node.value[step]) if step < len(node.value) else None
    if isinstance(node, yaml.MappingNode):
        return next((pair for pair in reversed(node.value) if pair[0].value == step), None)
    return None


def _insert(text: str, node: Any, value: Any) -> Iterator[str]:
    """Tries the value at a collection's end, then at its start: a last block scalar or alias can hide the end."""
    if node.flow_style:
        new = json.dumps(value, ensure_ascii=False)[1:-1]
        at = _last(node).end_mark.index
        yield f"{text[:at]}, {new}{text[at:]}"
        at = node.start_mark.index + 1
        yield f"{text[:at]}{new}, {text[at:]}"
        return
    first = node.value[0][0] if isinstance(node, yaml.MappingNode) else node.value[0]
    start = text.rfind("\n", 0, first.start_mark.index) + 1
    column = len(text[start:]) - len(text[start:].lstrip(" "))
    yield _add_lines(text, _next_line(text, _end(node)), value, column)
    yield _add_lines(text, start, value, column)


def _last(node: Any) -> Any:
    return node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]


def _end(node: Any) -> int:
    """Where a node's last scalar ends. A block's own end lies past the comments that follow it."""
    for _ in range(100):
        if not isinstance(node, yaml.CollectionNode) or node.flow_style or not node.value:
            break
        node = _last(node)
    return node.end_mark.index


def _next_line(text: str, at: int) -> int:
    return text.find("\n", at - 1) + 1 or len(text)


def _add_lines(text: str, at: int, value: Any, column: int) -> str:
    dumped = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_WIDE)
    lines = "".join(" " * column + line for line in dumped.splitlines(keepends=True))
    return text[:at] + ("\n" if at and text[at - 1] != "\n" else "") + lines + text[at:]

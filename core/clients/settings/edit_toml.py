"""Splices in TOML.

tomlkit counts the comments after a table as part of it, and would delete them with ours. So a table of its own is
added and removed by lines, and tomlkit takes the other layouts.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


def parse(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, path: Sequence[Any], value: Any) -> Iterator[str]:
    if isinstance(path[-1], int):
        yield from _append(text, path, value)
        return
    if len(path) == 1 and isinstance(value, str | int):
        # A key outside every table must stand before the first. Editors look for a schema on the first line.
        at = text.find("\n") + 1 if text.startswith("#:schema") else 0
        yield text[:at] + tomlkit.dumps({path[0]: value}) + text[at:]  # pyright: ignore[reportUnknownMemberType]
    rest = _without_tables(text, path)
    table: Any = value
    for key in reversed(path):
        table = {key: table}
    yield rest + ("\n" if rest else "") + tomlkit.dumps(table)  # pyright: ignore[reportUnknownMemberType]
    document, parent = _open(text, path)
    parent[path[-1]] = _inline(value) if isinstance(parent, InlineTable) else value
    yield document.as_string()
    document, parent = _open(text, path)
    parent[path[-1]] = _inline(value)
    yield document.as_string()


def drop(text: str, path: Sequence[Any]) -> Iterator[str]:
    if len(path) == 1:
        yield re.sub(rf"(?m)^{re.escape(path[0])} *=.*\n", "", text, count=1)
    if not isinstance(path[-1], int):
        yield _without_tables(text, path)
    document, parent = _open(text, path)
    del parent[path[-1]]
    yield document.as_string()


def _append(text: str, path: Sequence[Any], value: Any) -> Iterator[str]:
    """Adds an item at the end of a list. The comments among the others stay."""
    if path[-1] == 0:
        yield from put(text, path[:-1], [value])
        return
    document, parent = _open(text, path)
    parent.append(value)
    yield document.as_string()


def _open(text: str, path: Sequence[Any]) -> tuple[tomlkit.TOMLDocument, Any]:
    document = tomlkit.parse(text)
    parent: Any = document
    for key in path[:-1]:
        parent = parent[key]
    return document, parent


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table: Any = tomlkit.inline_table()
    table.update({key: _inline(inner) for key, inner in value.items()})  # pyright: ignore[reportUnknownVariableType]
    return table


def _without_tables(text: str, path: Sequence[Any]) -> str:
    """The text without the table at `path` and those below it. Comments on lines of their own stay."""
    header = re.compile(r"\s*\[\s*" + r"\s*\.\s*".join(f"[\"']?{re.escape(key)}[\"']?" for key in path) + r"\s*[.\]]")
    kept: list[str] = []
    inside = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if line.lstrip().startswith("["):
            inside = bool(header.match(line))
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    return "".join(kept)

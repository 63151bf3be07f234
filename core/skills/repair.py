"""Rewriting a skill's frontmatter so that strict hosts read it as we do. Sound keys and the body keep their text."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import limits
from ..errors import InvalidError
from .document import DESCRIPTION_CHARACTERS, Document, flattened, read_skill, shortened, stated
from .flaws import COMPATIBILITY_CHARACTERS, Flaw, flaws_of
from .frontmatter import read_fields, split
from .names import legal_name
from .yaml_reader import YamlReader
from .yaml_values import Json, Value, comments, render, typed


class Conforming(NamedTuple):
    name: str
    data: bytes
    frontmatter: dict[str, Json]
    """The frontmatter as a YAML 1.2 reader finds it in `data`."""


def conform(data: bytes, folder_name: str, name: str | None = None) -> Conforming:
    """The skill as valid Agent Skills under `name`, by default its folder's made legal. A valid one keeps its bytes."""
    name = name or legal_name(folder_name)
    document = read_skill(data, name)
    flaws = flaws_of(document)
    if any(flaw.is_strict for flaw in flaws):
        data = _saved(document, mended(document, flaws, at_any_cost=True))
        document = read_skill(data, name)
    values = document.frontmatter
    if any(field.reading == "misread" for field in document.fields):
        values = {pair.key: pair.value for pair in YamlReader().pairs(document.parts.head or "")}
    return Conforming(name, data, {key: typed(value) for key, value in values.items()})


def fixed(data: bytes, folder_name: str) -> bytes:
    """The file without the flaws that can be mended with nothing lost."""
    document = read_skill(data, folder_name)
    flaws = [flaw for flaw in flaws_of(document) if flaw.is_fixable]
    return _saved(document, mended(document, flaws)) if flaws else data


def renamed(data: bytes, folder_name: str) -> bytes:
    """The file with the `name` that its new folder asks for. One that states no name, or cannot be read, is kept."""
    try:
        document = read_skill(data, folder_name)
    except InvalidError:
        return data
    flaws = [flaw for flaw in flaws_of(document) if flaw.key == "name" and flaw.kind in ("illegal", "differs")]
    return document.decoded.encode(mended(document, flaws)) if flaws else data


def _saved(document: Document, text: str) -> bytes:
    """Gives the text as UTF-8, unless it may have been misread. Then the file's lines keep their bytes."""
    return document.decoded.encode(text) if document.decoded.is_doubtful else text.encode()


def mended(document: Document, flaws: Sequence[Flaw], at_any_cost: bool = False) -> str:
    """The text with those flaws mended. A line that has to go stays as a comment.

    Where the keys cannot be written back, that is an error, or `at_any_cost` only the name and description are kept.
    """
    if all(flaw.kind == "encoding" for flaw in flaws):
        return document.decoded.text
    changes: dict[str, Value | None] = {}
    for flaw in flaws:
        for key in ("name", "description") if flaw.kind == "missing" and not flaw.key else (flaw.key,):
            if key:
                changes[key] = _mend(document, flaw, key, changes.get(key, document.frontmatter.get(key, "")))
    values = {key: value for key, value in (document.frontmatter | changes).items() if value is not None}
    left = {field.key for field in document.fields if field.reading != "yaml"} - {flaw.key for flaw in flaws}
    head = _edited_head(document, changes)
    if not _reads_as(head, values, left):
        head = "".join(render(*item) for item in values.items())
        head += "".join(comments(f.source, f.value) if f.key else _commented(f.source) for f in document.fields)
    if not _reads_as(head, values, left):
        if not at_any_cost:
            raise InvalidError(
                "The frontmatter cannot be rewritten as valid YAML with nothing lost.", "Mend it by hand."
            )
        head = "".join(render(key, values[key]) for key in ("name", "description") if key in values)
    before, body = document.parts.before.strip(" \t\r\n\ufeff\u200b"), document.body
    if before.startswith(("```", "~~~")):
        before, body = "", re.sub(r"\A[`~]{3,}[ \t]*\r?\n|(?<=\n)[`~]{3,}\s*+\Z", "", body, count=1)
    newline = "\r\n" if document.decoded.newline == "\r\n" else "\n"
    start = f"---\n{head}---\n" + ("\n" if document.parts.head is None else "")
    return start.replace("\n", newline) + (before + newline if before else "") + body


def _mend(document: Document, flaw: Flaw, key: str, value: Value | None) -> Value | None:
    if value is None or flaw.kind in ("syntax", "misread", "repeated"):
        return value
    if key == "name":
        return legal_name(document.folder_name) if flaw.kind in ("illegal", "differs") else document.name
    if key == "description":
        return shortened(document.description, DESCRIPTION_CHARACTERS) if flaw.kind == "long" else document.description
    if key == "metadata":
        if typed(value) is None:
            return None
        return _flat(value, "") if isinstance(value, dict) else _flat({"value": value}, "")
    text = stated(document.frontmatter, key)
    return (shortened(text, COMPATIBILITY_CHARACTERS) if flaw.kind == "long" else text) or None


def _flat(mapping: dict[str, Value], prefix: str) -> dict[str, Value]:
    """Flattens a mapping, so that `hermes: {tags: [a, b]}` becomes `hermes.tags: "a, b"`."""
    flat: dict[str, Value] = {}
    for key, value in mapping.items():
        if isinstance(value, dict) and all(len(prefix + key + inner) < 100 for inner in value):
            flat |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, str) or (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            flat[prefix + key] = flattened(value, ", ")
        else:
            flat[prefix + key] = json.dumps(typed(value), ensure_ascii=False)
    return flat


def _edited_head(document: Document, changes: dict[str, Value | None]) -> str:
    last = {field.key: field for field in document.fields}
    lines = [render(key, value) for key, value in changes.items() if key not in last and value is not None]
    for field in document.fields:
        key = field.key
        if not key:
            lines.append(field.source if field.reading == "yaml" else _commented(field.source))
        elif key not in changes:
            lines.append(field.source)
        elif field is not last[key] or (value := changes[key]) is None:
            lines.append(_commented(field.source))
        else:
            lines.append(render(key, value) + comments(field.source, field.value))
    return "".join(lines)


def _commented(source: str) -> str:
    return "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in source.splitlines() if line.strip())


def _reads_as(head: str, values: dict[str, Value], left: set[str]) -> bool:
    """Whether the frontmatter gives these values, and is valid YAML but for the keys in `left`."""
    if len(head.encode()) > limits.FRONTMATTER_BYTES - 8:
        return False
    # A line that other fences let pass, such as `...`, would end the frontmatter early between dashes.
    if split(f"---\n{head}---\n").head != head:
        return False
    fields = read_fields(head)
    if any(field.reading != "yaml" and field.key not in left for field in fields):
        return False
    return {field.key: typed(field.value) for field in fields if field.key} == {
        key: typed(value) for key, value in values.items()
    }

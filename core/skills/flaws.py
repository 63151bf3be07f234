"""Where a skill that loads departs from the Agent Skills format, or from what its author meant."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .document import DESCRIPTION_CHARACTERS, Document, stated
from .links import prose_lines
from .names import is_legal, name_problem
from .yaml_values import Value, typed

COMPATIBILITY_CHARACTERS = 500

Kind = Literal[
    "encoding", "unclear", "fences", "syntax", "misread", "repeated", "missing", "type",
    "illegal", "differs", "nested", "long", "empty", "conflict", "nul",
]  # fmt: skip


class Flaw(NamedTuple):
    kind: Kind
    key: str
    """The frontmatter key concerned, if any."""
    message: str
    """The cause and the fix."""
    size: int = 1
    """How bad the flaw is, so that an edit that makes it worse can be told."""

    @property
    def is_strict(self) -> bool:
        """Whether a strict host refuses a skill that has this flaw."""
        return self.kind not in ("unclear", "misread", "empty", "conflict", "nul")

    @property
    def is_fixable(self) -> bool:
        """Whether mending this flaw loses nothing, renames nothing and breaks no other client's settings."""
        return self.kind in ("encoding", "fences", "syntax", "misread", "repeated", "missing", "type")


def flaws_of(document: Document) -> list[Flaw]:
    return [*_of_file(document), *_of_syntax(document), *_of_values(document), *_of_body(document.body)]


def _of_file(document: Document) -> Iterator[Flaw]:
    decoded, parts, name = document.decoded, document.parts, document.decoded.encoding_name
    if warning := decoded.warning("SKILL.md"):
        yield Flaw("unclear", "", warning)
    elif not decoded.encoding.startswith("utf"):
        yield Flaw("encoding", "", f"SKILL.md is not UTF-8, so it was read as {name}. Save it as UTF-8.")
    elif not decoded.is_utf8:
        yield Flaw("encoding", "", f"SKILL.md is {name}, which few clients read. Save it as UTF-8.")
    elif decoded.bom:
        yield Flaw("encoding", "", "SKILL.md starts with a byte order mark. Save it as UTF-8 without one.")
    if parts.head is None:
        message = "SKILL.md has no frontmatter. Start it with a line of `---`, `name: …`, `description: …` and `---`."
        yield Flaw("missing", "", message)
    elif parts.before:
        yield Flaw("fences", "", "Text stands before the frontmatter. Make `---` the first line.")
    elif not parts.fenced or decoded.newline == "\r":
        yield Flaw("fences", "", "The frontmatter must be YAML between lines of exactly `---`, ended by LF or CRLF.")


def _of_syntax(document: Document) -> Iterator[Flaw]:
    seen: set[tuple[str, str]] = set()
    for field in document.fields:
        key = field.key
        if field.reading == "yaml" or (key, field.reading) in seen:
            continue
        seen.add((key, field.reading))
        if not key:
            yield Flaw("syntax", key, "The frontmatter has lines that belong to no key. Move them into the body.")
        elif field.reading == "loose":
            yield Flaw("syntax", key, f"`{key}` is not valid YAML, so it was read as plain text. Quote its value.")
        elif field.reading == "unindented":
            yield Flaw("syntax", key, f"`{key}` goes on in a line that is not indented, as YAML asks. Indent it.")
        elif field.reading == "misread":
            message = f"Other YAML readers cut `{key}` at its # or take its \\ for an escape. Put it in single quotes."
            yield Flaw("misread", key, message)
        else:
            message = (
                f"`{key}` holds a YAML anchor, alias, tag, repeated key or huge number. Write the value out, in quotes."
            )
            yield Flaw("syntax", key, message)
    for key, count in Counter(field.key for field in document.fields).items():
        if key and count > 1:
            yield Flaw("repeated", key, f"`{key}` is given {count} times, and the last is used. Keep one.", count)


def _of_values(document: Document) -> Iterator[Flaw]:
    values = document.frontmatter
    for key, stand_in in (("name", "the folder's name"), ("description", "the first paragraph")):
        if not stated(values, key):
            if document.parts.head is not None:
                yield Flaw("missing", key, f"The frontmatter has no `{key}`, so {stand_in} is used. Add one.")
        elif key not in values:
            yield Flaw("type", key, f"The key `{key}` must be in lower case.")
    for key in ("name", "description", "license", "compatibility", "allowed-tools"):
        if key in values and not is_text(values[key]) and (stated(values, key) or key not in ("name", "description")):
            form = "one string of tools, separated by spaces" if key == "allowed-tools" else "text, in quotes"
            yield Flaw("type", key, f"`{key}` must be {form}.")
    name = values.get("name")
    if problem := name_problem(document.name):
        yield Flaw("illegal", "name", problem)
    elif document.name != document.folder_name:
        message = f"Its name {document.name!r} differs from its folder's, {document.folder_name!r}. Make them the same."
        yield Flaw("differs", "name", message)
    elif isinstance(name, str) and is_text(name) and stated(values, "name") and not is_legal(name):
        yield Flaw("type", "name", "`name` has spaces or a line break around it. Remove them.")
    for key, limit in (("description", DESCRIPTION_CHARACTERS), ("compatibility", COMPATIBILITY_CHARACTERS)):
        value = values.get(key)
        length = len(value) if isinstance(value, str) else len(stated(values, key))
        if length > limit:
            message = f"`{key}` is {length:,} characters, past the limit of {limit:,}. Move the detail into the body."
            yield Flaw("long", key, message, length)
    if values.get("compatibility") == "" and is_text(values["compatibility"]):
        yield Flaw("type", "compatibility", "`compatibility` is empty. Remove it.")
    if "metadata" in values:
        yield from _of_metadata(values["metadata"])


def _of_metadata(metadata: Value) -> Iterator[Flaw]:
    if typed(metadata) is None:
        yield Flaw("type", "metadata", "`metadata` is empty. Remove it.")
    elif not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        yield Flaw("nested", "metadata", "`metadata` is not a flat map of strings, as strict hosts ask. Flatten it.")
    elif not all(map(is_text, metadata.values())):
        yield Flaw("type", "metadata", "`metadata` must hold only strings. Put its numbers and booleans in quotes.")


def is_text(value: Value) -> bool:
    return isinstance(value, str) and isinstance(typed(value), str)


def _of_body(body: str) -> Iterator[Flaw]:
    if not body.strip():
        yield Flaw("empty", "", "SKILL.md has no instructions. Write them below the frontmatter.")
    if "\0" in body:
        yield Flaw("nul", "", "SKILL.md holds NUL bytes, as after a crash. Remove them.", body.count("\0"))
    if "<<<<<<< " in body and ">>>>>>> " in body:
        marks = [number for number, line in prose_lines(body) if re.match(r"<{7} ", line)]
        if marks:
            yield Flaw(
                "conflict", "", "SKILL.md holds merge conflict markers. Keep one side and remove them.", len(marks)
            )

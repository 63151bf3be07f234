"""Splices in JSON that may have comments and trailing commas. A number in a path is an item of a list."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def parse(text: str) -> Any:
    plain = _blank(_LAST_COMMA, _blank(_COMMENT, text))
    return json.loads(plain) if plain.strip() else {}


def put(text: str, path: Sequence[Any], value: Any) -> Iterator[str]:
    bare = _blank(_COMMENT, text)
    if not bare.strip():
        text += "{}\n" if text.endswith("\n") or not text else "\n{}\n"
        bare = _blank(_COMMENT, text)
    opening = bare.index("{")
    members, closing = _members(bare, opening)
    step = _indent(bare, members[0].start) if members else "  "
    for depth, key in enumerate(path):
        members, closing = _members(bare, opening)
        member = next((member for member in reversed(members) if member.key == key), None)
        rest = path[depth + 1 :]
        if member and rest and bare[member.value] in "{[":
            opening = member.value
            continue
        for inner in reversed(rest):
            value = [value] if isinstance(inner, int) else {inner: value}
        if member:
            yield text[: member.value] + _render(value, _indent(bare, member.start), step) + text[member.end :]
            return
        outer = _indent(bare, opening)
        indent = _indent(bare, members[-1].start) if members else outer + step
        one_line = bool(members) and "\n" not in bare[opening:closing]
        label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        new = label + _render(value, indent, "" if one_line else step)
        new = f" {new}" if one_line else f"\n{indent}{new}"
        at = len(text[:closing].rstrip())
        tail = text[at:] if members or "\n" in text[at:closing] else f"\n{outer}{text[closing:]}"
        if not members:
            yield text[:at] + new + tail
        elif "," in bare[members[-1].end : closing]:
            yield f"{text[:at]}{new},{tail}"
        else:
            yield f"{text[: members[-1].end]},{text[members[-1].end : at]}{new}{tail}"
        return


def drop(text: str, path: Sequence[Any]) -> Iterator[str]:
    bare = _blank(_COMMENT, text)
    opening = bare.index("{")
    for key in path[:-1]:
        opening = {member.key: member.value for member in _members(bare, opening)[0]}[key]
    members, closing = _members(bare, opening)
    index = max(index for index, member in enumerate(members) if member.key == path[-1])
    member = members[index]
    is_empty = not bare[member.value + 1 : member.end - 1].strip()
    if (len(path) == 1 or is_empty) and text[member.start : member.end] != bare[member.start : member.end]:
        return
    start = len(text[: member.start].rstrip())
    comma = bare.find(",", member.end, members[index + 1].start if members[index + 1 :] else closing)
    before, after = text[:start], text[member.end :]
    if comma >= 0:
        after = text[member.end : comma] + text[comma + 1 :]
    elif index:
        comma = bare.index(",", members[index - 1].end)
        before = text[:comma] + text[comma + 1 : start]
    if len(members) == 1 and before.endswith(("{", "[")) and after.lstrip().startswith(("}", "]")):
        yield before + after.lstrip()
    # A comment to the end of the line, just before, would swallow what follows on the member's line.
    yield before + after
    yield before + text[start : member.start] + after


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Puts spaces in place of what JSON does not allow, so that positions stay true."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def _members(bare: str, opening: int) -> tuple[list[_Member], int]:
    """An object's members or a list's items, and where it closes."""
    plain, decoder = _blank(_LAST_COMMA, bare), json.JSONDecoder()
    members: list[_Member] = []
    at = _skip(plain, opening + 1)
    while plain[at] not in "}]":
        key, colon = decoder.raw_decode(plain, at) if plain[opening] == "{" else (len(members), at)
        value = _skip(plain, colon)
        members.append(_Member(key, at, value, decoder.raw_decode(plain, value)[1]))
        at = _skip(plain, members[-1].end)
    return members, at


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _indent(bare: str, at: int) -> str:
    line = bare[bare.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _render(value: Any, indent: str, step: str) -> str:
    return json.dumps(value, indent=step or None, ensure_ascii=False).replace("\n", "\n" + indent)

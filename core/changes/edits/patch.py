"""Replacing exact text. Only line endings are forgiven: a near match is a hint, never an edit."""

import difflib
import re
from bisect import bisect_left

from ...errors import InvalidError
from ...text.credentials import mask
from ...text.encoding import with_line_feeds

_PLACES_SHOWN = 10
_LINE_SHOWN = 200


def patched(text: str, old: str, new: str, replace_all: bool, shown: str) -> tuple[str, int]:
    """The new text, and how many places changed. The replacement takes the line endings of its place."""
    plain, old, new = with_line_feeds(text), with_line_feeds(old), with_line_feeds(new)
    if old == new:
        raise InvalidError("old_string and new_string are the same, so there is nothing to change.")
    first = plain.find(old)
    if first < 0:
        raise InvalidError(f"No match for old_string in {shown}.", _closest(plain, old, new))
    if not replace_all and plain.find(old, first + 1) >= 0:
        raise InvalidError(
            f"old_string matches {_places(plain, old)} of {shown}.",
            "Add surrounding text so that it matches once, or set replace_all.",
        )
    # The offset of each CRLF in the plain text, which turns an offset there into one in the real text.
    pairs = [match.start() - number for number, match in enumerate(re.finditer("\r\n", text))]
    pieces: list[str] = []
    at, done = first, 0
    while at >= 0:
        start, end = (offset + bisect_left(pairs, offset) for offset in (at, at + len(old)))
        pieces += [text[done:start], new.replace("\n", _ending(text, start)) if "\r" in text else new]
        at, done = plain.find(old, at + len(old)), end
    return "".join([*pieces, text[done:]]), len(pieces) // 2


def _ending(text: str, start: int) -> str:
    """The ending of the line at `start` or, if that has none, of the line before."""
    feed = text.find("\n", start)
    if feed < 0:
        feed = text.rfind("\n")
    if feed < 0:
        return "\r"
    return "\r\n" if text[feed - 1 : feed] == "\r" else "\n"


def _places(text: str, old: str) -> str:
    starts: list[int] = []
    while len(starts) <= _PLACES_SHOWN and (at := text.find(old, starts[-1] + 1 if starts else 0)) >= 0:
        starts.append(at)
    lines = ", ".join(
        f"line {number}" for number in sorted({text.count("\n", 0, at) + 1 for at in starts[:_PLACES_SHOWN]})
    )
    if len(starts) > _PLACES_SHOWN:
        return f"{max(text.count(old), len(starts))} places, first at {lines}"
    return f"{len(starts)} places, at {lines}"


def _closest(text: str, old: str, new: str) -> str:
    advice = "View the skill and copy the text exactly."
    lines = text.split("\n")
    wanted = [line for line in old.split("\n") if line.strip()]
    # Of a passage, the line to explain is the first that the file does not have.
    missing = next((line for line in wanted if line not in text), wanted[0] if wanted else old)
    numbers = {line.strip()[:300]: number for number, line in reversed(list(enumerate(lines[:20_000], 1)))}
    near = difflib.get_close_matches(missing.strip()[:300], [line for line in numbers if line], n=3, cutoff=0.4)
    near = near or [line for line in numbers if set(missing.lower().split()) & set(line.lower().split())][:3]
    if " ".join(old.split()) in " ".join(text.split()):
        advice = f"It differs only in spaces or line breaks. {advice}"
    elif len(new.strip()) > 10 and new in text:
        advice = f"new_string is already there, so this patch may have been made. {advice}"
    shown = [f'line {numbers[line]}: "{mask(lines[numbers[line] - 1])[:_LINE_SHOWN].rstrip()}"' for line in near]
    return f"Closest is {'; then '.join(shown)}. {advice}" if shown else advice

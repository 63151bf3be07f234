"""Finds credentials in text. A match refuses a write, so hashes, placeholders and prose must never match."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .credential_rules import RULES

MASK = "[REDACTED]"

_BEFORE_SIGN = 40


class Secret(NamedTuple):
    line: int
    kind: str
    start: int
    end: int


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    # A byte for each character, so that positions agree. Looking for plain signs is far quicker than the patterns.
    lower = text.encode("ascii", "replace").lower()
    for rule in RULES:
        done = 0
        for position in sorted(at for sign in rule.signs.split("|") for at in _positions(lower, sign.encode())):
            if position < done:
                continue
            line_end = lower.find(b"\n", position) if rule.one_line else -1
            start, done = max(done, position - _BEFORE_SIGN), len(text) if line_end < 0 else line_end
            for match in re.compile(rule.pattern).finditer(text, start, done):
                if rule.is_real(match[1]):
                    yield *match.span(1), rule.kind


def _positions(lower: bytes, sign: bytes) -> Iterator[int]:
    """Gives the first position of the sign on each line."""
    position = lower.find(sign)
    while position >= 0:
        yield position
        line_end = lower.find(b"\n", position)
        position = lower.find(sign, line_end) if line_end >= 0 else -1


def find_secrets(text: str) -> list[Secret]:
    """Returns the credentials in the text, in order and never overlapping."""
    spans = sorted(_spans(text), key=lambda span: span[0])
    breaks = [match.end() for match in re.finditer(r"\r\n?|\n", text)] if spans else []
    found: list[Secret] = []
    for start, end, kind in spans:
        if found and start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(end, found[-1].end))
        else:
            found.append(Secret(bisect_right(breaks, start) + 1, kind, start, end))
    return found


def mask(text: str) -> str:
    """The text without its credentials. Lines keep their numbers."""
    pieces: list[str] = []
    position = 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], MASK, "\n" * text.count("\n", secret.start, secret.end)]
        position = secret.end
    return "".join([*pieces, text[position:]])


def added_secrets(new: str, old: str) -> list[Secret]:
    """The credentials that `new` holds and `old` does not, or holds fewer times."""
    found = find_secrets(new)
    held = Counter("".join(old[secret.start : secret.end].split()) for secret in find_secrets(old if found else ""))
    added: list[Secret] = []
    for secret in found:
        value = "".join(new[secret.start : secret.end].split())
        held[value] -= 1
        if held[value] < 0:
            added.append(secret)
    return added

"""Joining two edits of one text, or saying that they collide."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from ..library.memory_entries import Facts, Notes
from ..text.encoding import decode, is_binary


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes, separator: bytes = b"\n") -> bytes | None:
    """Both sides' edits of `base`. None when they touch the same line, or the text is binary."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if b"\0" in base + ours + theirs:
        return _merge_wide(base, ours, theirs, separator)
    # An empty file is one empty line, but no entry.
    lines, *sides = (data.split(separator) if data or separator == b"\n" else [] for data in (base, ours, theirs))
    hunks = sorted({hunk for side in sides for hunk in _hunks(lines, side)})
    if any(b.start < a.end or (a.start == a.end == b.start == b.end) for a, b in pairwise(hunks)):
        return None
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.lines
    return separator.join(lines)


def merge_entries(base: bytes, ours: bytes, theirs: bytes, kind: type[Notes]) -> bytes | None:
    """The same for a memory file, where it is entries that collide, whatever their order and spacing."""
    by_entry = _replay(base, ours, theirs, kind)
    # Two facts of one key stand on different lines, so only their entries show that they collide.
    if by_entry is None and kind is Facts:
        return None
    separator = "\n" if kind is Facts else "\n§\n"
    in_place = merge(base, ours, theirs, separator.replace("\n", decode(ours).newline).encode())
    return by_entry if in_place is None else in_place


def _replay(base: bytes, ours: bytes, theirs: bytes, kind: type[Notes]) -> bytes | None:
    """Does to `ours` what `theirs` did to the entries of `base`."""
    if any(map(is_binary, (base, ours, theirs))):
        return None
    before, after = (Counter(entry.text for entry in kind(decode(data).text).entries()) for data in (base, theirs))
    decoded, arriving = decode(ours), list((after - before).elements())
    form = kind(decoded.text, decoded.newline)
    for text in (before - after).elements():
        if same := [entry for entry in form.entries() if entry.text == text]:
            replaces = arriving and kind is not Facts
            result = form.replaced(same[-1], arriving.pop(0)) if replaces else form.removed(same[-1])
        elif not arriving and (longer := [entry for entry in form.entries() if entry.text.startswith(text + "\n")]):
            # A line that was added with no separator above it.
            result = form.replaced(longer[-1], longer[-1].text[len(text) :].lstrip("\n"))
        else:
            return None
        form = kind(result, form.newline)
    for text in arriving:
        if not (held := form.superseded(text)):
            form = kind(form.added(text), form.newline)
        elif held[-1].text != text:
            return None
    return decoded.encode(form.text) if before != after and decoded.holds(form.text) else None


def _merge_wide(base: bytes, ours: bytes, theirs: bytes, separator: bytes) -> bytes | None:
    """UTF-16 and UTF-32 are text, for all their zero bytes."""
    sides = [decode(data) for data in (base, ours, theirs)]
    if len({(side.encoding, side.bom) for side in sides}) > 1 or any(s.damaged or "\0" in s.text for s in sides):
        return None
    merged = merge(sides[0].text.encode(), sides[1].text.encode(), sides[2].text.encode(), separator)
    return None if merged is None else sides[0].bom + merged.decode().encode(sides[0].encoding)


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    # The matcher is slow on long texts, so it is spared what they start and end with.
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    hunks: list[_Hunk] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes():
        if tag != "equal":
            hunks.append(_Hunk(head + a, head + b, tuple(new[c:d])))
    return hunks


def _shared(a: list[bytes], b: list[bytes]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))

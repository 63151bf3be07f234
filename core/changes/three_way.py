"""Joining two edits of one text, or saying that they collide."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from ..library.memory import form_of
from ..store.layout import MemoryTarget
from ..text.encoding import Decoded, decode, is_binary, with_line_feeds


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def merge(base: bytes, ours: bytes, theirs: bytes, separator: str = "\n", *, theirs_win: bool = False) -> bytes | None:
    """Gives both sides' edits of `base`, or None when they touch the same line or are not clearly text.

    With `theirs_win`, an edit of ours that touches one of theirs is left out instead.
    """
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if (sides := _decoded(base, ours, theirs)) is None:
        return None
    texts = [side.text for side in sides]
    # An editor that gives every line another ending has edited none of them.
    has_new_endings = separator == "\n" and {*map(_endings, texts)} == {("\n",), ("\r\n",)}
    texts = list(map(with_line_feeds, texts)) if has_new_endings else texts
    merged = _merge_text(texts[0], texts[1], texts[2], separator, theirs_win)
    # The encoding is merged like a line: the side that changed it wins.
    base_form, our_form, _ = ((side.encoding, side.bom, side.newline) for side in sides)
    form = sides[2] if our_form == base_form and (has_new_endings or not theirs.isascii()) else sides[1]
    return None if merged is None else form.encode(merged)


def _endings(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"\r\n?|\n", text)))


def _decoded(*versions: bytes) -> list[Decoded] | None:
    """Gives None unless all are text, and those whose encoding was guessed agree on what their bytes mean."""
    sides = [decode(data) for data in versions]
    if any(map(is_binary, versions)) or any(side.is_doubtful for side in sides):
        return None
    guessed = [side for side in sides if not side.encoding.startswith("utf")]
    return sides if all(side.data.decode(guessed[0].encoding, "replace") == side.text for side in guessed) else None


def _merge_text(base: str, ours: str, theirs: str, separator: str, theirs_win: bool) -> str | None:
    # An empty file is one empty line, but no entry.
    lines, *sides = (text.split(separator) if text or separator == "\n" else [] for text in (base, ours, theirs))
    our_hunks, their_hunks = (_hunks(lines, side) for side in sides)
    if theirs_win:
        our_hunks = [one for one in our_hunks if not any(_collide(*sorted((one, other))) for other in their_hunks)]
    hunks = sorted({*our_hunks, *their_hunks})
    if any(_collide(a, b) for a, b in pairwise(hunks)):
        return None
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.lines
    return separator.join(lines)


def _collide(first: _Hunk, second: _Hunk) -> bool:
    return second.start < first.end or first.start == first.end == second.start == second.end


def with_line_ends_of(old: str, edited: str) -> str:
    """Gives a text that was edited with line feeds the line ends of `old`. An untouched line keeps its very own."""
    if "\r" not in old:
        return edited
    parts, usual = re.split(r"(\r\n?|\n)", old), Decoded(old).newline
    lines, ends = parts[::2], [*parts[1::2], usual]
    for hunk in reversed(_hunks(lines, typed := edited.split("\n"))):
        ends[hunk.start : hunk.end] = [ends[hunk.start] if hunk.end > hunk.start else usual] * len(hunk.lines)
    return "".join(line + end for line, end in zip(typed[:-1], ends, strict=False)) + typed[-1]


def merge_entries(base: bytes, ours: bytes, theirs: bytes, target: MemoryTarget) -> bytes | None:
    """Like `merge`, for a memory file, where it is entries that collide, whatever their order and spacing."""
    by_entry = _replay(base, ours, theirs, target)
    # Two facts of one key stand on different lines, so only their entries show that they collide.
    if by_entry is None and target == "fact":
        return None
    separator = "\n" if target == "fact" else "\n§\n"
    in_place = merge(base, ours, theirs, separator.replace("\n", decode(ours).newline))
    return by_entry if in_place is None else in_place


def _replay(base: bytes, ours: bytes, theirs: bytes, target: MemoryTarget) -> bytes | None:
    """Does to `ours` what `theirs` did to the entries of `base`."""
    if (sides := _decoded(base, ours, theirs)) is None:
        return None
    before, after = (Counter(form_of(target, side.text).texts()) for side in (sides[0], sides[2]))
    decoded, arriving = sides[1], list((after - before).elements())
    form = form_of(target, decoded.text, decoded.newline)
    for text in (before - after).elements():
        if same := [entry for entry in form.entries() if entry.text == text]:
            replaces = arriving and target != "fact"
            result = form.replaced(same[-1], arriving.pop(0)) if replaces else form.removed(same[-1])
        elif not arriving and (longer := [entry for entry in form.entries() if entry.text.startswith(text + "\n")]):
            # A line that was added with no separator above it.
            result = form.replaced(longer[-1], longer[-1].text[len(text) :].lstrip("\n"))
        else:
            return None
        form = form_of(target, result, form.newline)
    for text in arriving:
        if not (held := form.superseded(text)):
            form = form_of(target, form.added(text), form.newline)
        elif held[-1].text != text:
            return None
    return decoded.encode(form.text) if before != after and decoded.holds(form.text) else None


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    # The matcher is slow on long texts, so it is spared what they start and end with.
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    hunks: list[_Hunk] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes():
        if tag != "equal":
            hunks.append(_Hunk(head + a, head + b, tuple(new[c:d])))
    return hunks


def _shared(a: list[str], b: list[str]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))

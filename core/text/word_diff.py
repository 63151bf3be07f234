"""A unified diff as values, with the words that changed marked. Every line of the text is in the result."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_WORD = re.compile(r"\w+|\s+|[^\w\s]")
_LEAST_ALIKE = 0.4
"""Lines that share less than this are different lines, and marks in them would only be noise."""
# Comparing words takes quadratic time, so one diff has a budget of pairs.
_PAIRS_OF_WORDS = 2_000_000
_LINES_LOOKED_AHEAD = 4

Kind = Literal["same", "added", "removed", "gap", "note"]


@dataclass(slots=True)
class DiffLine:
    kind: Kind
    words: list[tuple[str, bool]]
    """The line's text in pieces, each with whether it changed."""
    old: int | None = None
    new: int | None = None

    @property
    def text(self) -> str:
        return "".join(piece for piece, _ in self.words)


@dataclass(slots=True)
class FileDiff:
    path: str = ""
    """Empty for what a change did besides editing files."""
    fate: Literal["", "new", "removed"] = ""
    lines: list[DiffLine] = field(default_factory=list[DiffLine])

    def count(self, kind: Kind) -> int:
        return sum(line.kind == kind for line in self.lines)


def word_diff(unified: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    lines = (line.removesuffix("\r") for line in unified.removesuffix("\n").split("\n") if unified)
    # Inside a hunk only its counts tell a removed line `-- a/x` from the head of another file.
    old = new = old_left = new_left = 0
    for line in lines:
        sign, words = line[:1], [(line[1:], False)]
        if (old_left > 0 or new_left > 0) and sign in (" ", "+", "-"):
            in_old, in_new = sign != "+", sign != "-"
            kind = "same" if in_old and in_new else "removed" if in_old else "added"
            files[-1].lines.append(DiffLine(kind, words, old if in_old else None, new if in_new else None))
            old, old_left, new, new_left = old + in_old, old_left - in_old, new + in_new, new_left - in_new
        elif line.startswith("--- a/") or line == "--- /dev/null":
            files.append(FileDiff(line[6:]) if line[4] == "a" else FileDiff(fate="new"))
        elif files and not files[-1].lines and line.startswith("+++ b/") and files[-1].path in ("", line[6:]):
            files[-1].path = line[6:]
        elif files and not files[-1].lines and line == "+++ /dev/null":
            files[-1].fate = "removed"
        elif files and (hunk := _HUNK.match(line)):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            if files[-1].lines:
                files[-1].lines.append(DiffLine("gap", []))
        elif line != "\\ No newline at end of file":
            if not files or (line.startswith("=== ") and files[-1].path):
                files.append(FileDiff())
            files[-1].lines.append(DiffLine("note", [(line.removeprefix("=== "), False)]))
    _mark_words(files)
    return files


def _mark_words(files: list[FileDiff]) -> None:
    """Pairs each removed line with the next added one that is like it, and marks where the two differ."""
    budget = _PAIRS_OF_WORDS
    for removed, added in _replacements(files):
        start = 0
        for before in removed:
            for at, after in enumerate(added[start : start + _LINES_LOOKED_AHEAD], start):
                old, new = _WORD.findall(before.text), _WORD.findall(after.text)
                if (cost := len(old) * len(new)) > budget:
                    continue
                budget -= cost
                steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
                shared = sum(len("".join(old[a:b]).strip()) for step, a, b, _, _ in steps if step == "equal")
                if shared and shared >= _LEAST_ALIKE * min(len(before.text), len(after.text)):
                    before.words = _joined([("".join(old[a:b]), step != "equal") for step, a, b, _, _ in steps])
                    after.words = _joined([("".join(new[a:b]), step != "equal") for step, _, _, a, b in steps])
                    start = at + 1
                    break


def _replacements(files: list[FileDiff]) -> Iterator[tuple[list[DiffLine], list[DiffLine]]]:
    for file in files:
        removed: list[DiffLine] = []
        for kind, run in groupby(file.lines, lambda line: line.kind):
            lines = list(run)
            if kind == "added" and removed:
                yield removed, lines
            removed = lines if kind == "removed" else []


def _joined(pieces: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """The pieces with each run as one. A space between two changed words counts as changed, so a phrase is one mark."""
    pieces = [piece for piece in pieces if piece[0]]
    marked = [
        (text, changed or (text.isspace() and 0 < at < len(pieces) - 1 and pieces[at - 1][1] and pieces[at + 1][1]))
        for at, (text, changed) in enumerate(pieces)
    ]
    return [("".join(text for text, _ in run), changed) for changed, run in groupby(marked, lambda piece: piece[1])]

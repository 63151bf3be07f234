"""A change as text for a person to read."""

import codecs
import difflib
import re

from ..records import Entry, Transition

Side = tuple[Entry, bytes] | None

# What a terminal would act on or hide, so that a diff could show something other than what it does.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]|\r(?!\n)"
)


def file_diff(path: str, old: Side, new: Side) -> str:
    """A unified diff of one file."""
    head = f"--- {f'a/{path}' if old else '/dev/null'}\n+++ {f'b/{path}' if new else '/dev/null'}\n"
    if old and new and old[0].mode != new[0].mode:
        head += f"mode {old[0].mode:o} -> {new[0].mode:o}\n"
    before, after = _lines(old), _lines(new)
    if before is None or after is None:
        return _shown(head + f"Binary file: {len(old[1]) if old else 0:,} -> {len(new[1]) if new else 0:,} bytes\n")
    lines = list(difflib.unified_diff(before, after))[2:]
    body = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    return _shown(head + body)


def standing_diff(transition: Transition) -> str:
    """A line for what happens to a skill besides edits, if anything does."""
    parts: list[str] = []
    for name in ("state", "origin", "pin"):
        if name in transition.fields:
            before, after = transition.fields[name]
            parts.append(f"{name} {before or 'none'} -> {after or 'none'}")
    if "root" in transition.fields or "folder" in transition.fields:
        parts.append(f"moved to {transition.path}")
    if "absorbed_into" in transition.fields:
        parts.append("merged away" if transition.fields["absorbed_into"][1] else "no longer merged away")
    if "source" in transition.fields:
        parts.append("source changed")
    if transition.uses:
        parts.append(f"uses {transition.uses:+}")
    return _shown(f"=== {transition.id}: {', '.join(parts)}\n") if parts else ""


def _lines(side: Side) -> list[str] | None:
    """None for a binary file."""
    if side is None:
        return []
    entry, data = side
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "backslashreplace")
    elif b"\0" in data:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return None
        if text.count("\0") > 16:
            return None
    else:
        text = data.decode(errors="backslashreplace")
    return [f"link to {text}\n"] if entry.is_link else re.findall(r"[^\n]*\n|[^\n]+", text)


def _shown(text: str) -> str:
    return _UNSEEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)

"""A change as text for a person to read."""

import difflib
import re

from ...text.encoding import Decoded, decode
from ...text.quoting import visible
from ..records import Entry, Transition

Side = tuple[Entry, bytes] | None

# What a terminal would act on or hide, so that a diff could show something other than what it does.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]|\r(?!\n)"
)


def file_diff(path: str, old: Side, new: Side) -> str:
    """A unified diff of one file."""
    path = visible(path)
    head = f"--- {f'a/{path}' if old else '/dev/null'}\n+++ {f'b/{path}' if new else '/dev/null'}\n"
    if old and new and old[0].mode != new[0].mode:
        head += f"mode {old[0].mode:o} -> {new[0].mode:o}\n"
    was, now = (decode(side[1] if side else b"") for side in (old, new))
    before, after = _lines(old, was), _lines(new, now)
    if before is None or after is None:
        return _shown(head + f"Binary file: {len(old[1]) if old else 0:,} -> {len(new[1]) if new else 0:,} bytes\n")
    if old and new and _form(was) != _form(now):
        head += f"encoding {_form(was)} -> {_form(now)}\n"
    lines = list(difflib.unified_diff(before, after))[2:]
    body = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    return _shown(head + body)


def text_diff(path: str, old: str, new: str) -> str:
    """The same for two texts that are not stored."""
    before, after = ((Entry("", 0), text.encode(errors="replace")) for text in (old, new))
    return file_diff(path, before, after)


def standing_diff(transition: Transition) -> str:
    """Describes in one line what a change does to a skill besides editing its files, if it does anything."""
    parts: list[str] = []
    for name in ("state", "origin", "pin"):
        if name in transition.fields:
            before, after = transition.fields[name]
            parts.append(f"{name} {before or 'none'} -> {after or 'none'}")
    if "root" in transition.fields or "folder" in transition.fields:
        parts.append(f"moved to {transition.path}")
    if "absorbed_into" in transition.fields:
        parts.append("merged away" if transition.fields["absorbed_into"][1] else "no longer merged away")
    if "put_away" in transition.fields:
        parts.append("no longer offered" if transition.fields["put_away"][1] else "offered again")
    if "disabled" in transition.fields:
        before, after = (" ".join(places.splitlines()) or "nowhere" for places in transition.fields["disabled"])
        parts.append(f"disabled {before} -> {after}")
    if "source" in transition.fields:
        parts.append("source changed")
    if transition.uses:
        parts.append(f"uses {transition.uses:+}")
    return visible(f"=== {transition.id}: {', '.join(parts)}") + "\n" if parts else ""


def _form(decoded: Decoded) -> str:
    return f"{decoded.encoding_name} with a byte order mark" if decoded.bom else decoded.encoding_name


def _lines(side: Side, decoded: Decoded) -> list[str] | None:
    """Gives None for a binary file. A few NUL bytes must not hide a text from its reviewer."""
    if decoded.text.count("\0") > (16 if decoded.is_utf8 else 0):
        return None
    # A guess could hide what the bytes are, so they are shown as escapes.
    text = decoded.data.decode(errors="backslashreplace") if decoded.is_doubtful else decoded.text
    return [f"link to {text}\n"] if side and side[0].is_link else re.findall(r"[^\n]*\n|[^\n]+", text)


def _shown(text: str) -> str:
    return _UNSEEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)

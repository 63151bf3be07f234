"""The entries of MEMORY.md, USER.md and facts.jsonl. An edit splices one entry and leaves every other character."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import InvalidError
from ..text.encoding import with_line_feeds

SEPARATOR = "\n§\n"

_SEPARATOR_LINE = re.compile(r"(?<![^\r\n])[ \t\xa0]*+§[ \t\xa0]*+(?![^\r\n])")
_MERGE_MARKER = re.compile(r"(?<![^\r\n])(<{7}|\|{7}|={7}|>{7})(?: [^\r\n]*)?(?![^\r\n])")
_LINE = re.compile(r"[^\r\n]+")
_EXAMPLE = '{"type": "preference", "key": "tone", "value": "casual"}'


class MemoryEntry(NamedTuple):
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Notes:
    """Hermes Agent's format: entries between lines that hold only `§`."""

    text: str
    newline: str = "\n"

    def entries(self) -> list[MemoryEntry]:
        """The entries in order. Where a merge left markers, those are left out, and both sides are entries."""
        markers = merge_markers(self.text)
        separators = [match.span() for match in _SEPARATOR_LINE.finditer(self.text)]
        gaps = sorted([*markers, *(span for span in separators if not _is_among(span[0], markers))])
        edges = [0, *(edge for gap in gaps for edge in gap), len(self.text)]
        found = (_entry(self.text, start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
        return [entry for entry in found if entry.text]

    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries()]

    def parsed(self, content: str) -> str:
        if _SEPARATOR_LINE.search(content):
            raise InvalidError("content has a line that holds only §, which separates entries.", "Add each on its own.")
        if merge_markers(content):
            raise InvalidError("content has a line that is a merge marker.", "Remove it, or indent it.")
        return content

    def superseded(self, content: str) -> list[MemoryEntry]:
        return [entry for entry in self.entries() if entry.text == content]

    def exactly(self, wanted: str) -> list[MemoryEntry]:
        return self.superseded(wanted)

    def containing(self, wanted: str) -> list[MemoryEntry]:
        """The entries that hold a text. If none does, spacing is ignored, since a reader cannot see all of it."""
        entries, words = self.entries(), " ".join(wanted.split())
        found = [entry for entry in entries if wanted in entry.text]
        return found or [entry for entry in entries if words in " ".join(entry.text.split())]

    def added(self, content: str) -> str:
        text, entries = self.text, self.entries()
        if text and text[-1] not in "\r\n":
            text += self.newline
        if entries and "§" not in text[entries[-1].end :]:
            text += "§" + self.newline
        return text + content.replace("\n", self.newline)

    def replaced(self, entry: MemoryEntry, content: str) -> str:
        return self.text[: entry.start] + content.replace("\n", self.newline) + self.text[entry.end :]

    def removed(self, entry: MemoryEntry) -> str:
        """The text without an entry and the separator before it or, for the first entry, after it."""
        if merge_markers(self.text):
            # A separator may lie on the other side of a marker, with other entries between.
            return self.replaced(entry, "")
        before = [match.start() for match in _SEPARATOR_LINE.finditer(self.text, 0, entry.start)]
        if before:
            return _without_line_end(self.text[: before[-1]]) + self.text[entry.end :]
        after = _SEPARATOR_LINE.search(self.text, entry.end)
        return self.text[after.end() :].removeprefix("\r").removeprefix("\n") if after else ""


class Facts(Notes):
    """One JSON object a line. Any other line still counts as an entry, and is kept."""

    __slots__ = ()

    def entries(self) -> list[MemoryEntry]:
        found = (_entry(self.text, *line.span()) for line in _LINE.finditer(self.text))
        markers = merge_markers(self.text)
        return [entry for entry in found if entry.text and not _is_among(entry.start, markers)]

    def texts(self) -> list[str]:
        if merge_markers(self.text):
            return Notes.texts(self)
        # Every search and write reads all facts, and working out each one's offsets would take ten times as long.
        return list(filter(None, map(str.strip, with_line_feeds(self.text).split("\n"))))

    def parsed(self, content: str) -> str:
        if not re.match(r'\{|\[\s*[{"]', content):
            return _line({"fact": content})
        try:
            fact: Any = json.loads(content)
            if content.startswith("{") and fact:
                return _line(fact)
            cause = "it must be one object with at least one key"
        except (ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise InvalidError(
            f"The fact is not a valid JSON object: {cause}.", f"Write it as {_EXAMPLE}, or as a sentence."
        )

    def superseded(self, content: str) -> list[MemoryEntry]:
        identity = fact_identity(content)
        same = {text for text in self.texts() if fact_identity(text) == identity}
        return [entry for entry in self.entries() if entry.text in same] if same else []

    def exactly(self, wanted: str) -> list[MemoryEntry]:
        line = canonical(wanted)
        same = [entry for entry in self.entries() if canonical(entry.text) == line]
        return same or [e for e in self.entries() if wanted in map((as_fact(e.text) or {}).get, ("key", "fact"))]

    def containing(self, wanted: str) -> list[MemoryEntry]:
        return [entry for entry in self.entries() if wanted in entry.text or wanted in canonical(entry.text)]

    def added(self, content: str) -> str:
        is_unended = self.text and self.text[-1] not in "\r\n"
        return self.text + (self.newline if is_unended else "") + content + self.newline

    def removed(self, entry: MemoryEntry) -> str:
        rest = self.text[entry.end :].lstrip(" \t").removeprefix("\r").removeprefix("\n")
        return self.text[: entry.start].rstrip(" \t") + rest


def entry_text(content: str) -> str:
    """What was sent for an entry, as it is stored: with line feeds, and no byte order mark or outer space."""
    return with_line_feeds(content).lstrip("\ufeff").strip()


def merge_markers(text: str) -> list[tuple[int, int]]:
    """Returns the spans of the lines that an unfinished merge left. The sides' common base counts as part of them."""
    spans: list[tuple[int, int]] = []
    if "<" * 7 not in text and ">" * 7 not in text:
        return spans
    last = ">"
    for match in _MERGE_MARKER.finditer(text):
        kind = match[1][0]
        if kind == "=" and last == "|":
            spans[-1] = (spans[-1][0], match.end())
        elif kind in "<>" or last == "<":
            spans.append(match.span())
        else:
            # Outside a conflict, a row of = underlines a heading.
            continue
        last = kind
    return spans


def _is_among(position: int, spans: list[tuple[int, int]]) -> bool:
    return any(start <= position < end for start, end in spans)


def as_fact(line: str) -> dict[str, Any] | None:
    try:
        return json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def canonical(line: str) -> str:
    """A fact as we would write it, so that spacing and the order of keys make no difference."""
    try:
        return _line(fact) if (fact := as_fact(line)) else line
    except (ValueError, RecursionError):
        return line


# A new fact is compared with all the others, which seldom change.
@lru_cache(maxsize=8192)
def fact_identity(line: str) -> tuple[str, ...]:
    fact = as_fact(line) or {}
    kind, key = fact.get("type"), fact.get("key")
    if isinstance(key, (str, int)) and key != "" and isinstance(kind, (str, int, type(None))):
        return str(kind or ""), str(key)
    return (canonical(line),)


def _line(fact: object) -> str:
    line = json.dumps(fact, ensure_ascii=False, sort_keys=True, allow_nan=False)
    # Some readers of JSON Lines end a line at these, and UTF-8 cannot hold half a pair.
    return re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", line)


def _entry(text: str, start: int, end: int) -> MemoryEntry:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    piece = piece.strip()
    return MemoryEntry(with_line_feeds(piece), start, start + len(piece))


def _without_line_end(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")

"""The code blocks of Markdown text, and the files that it points to."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import unquote

from ..text.encoding import with_line_feeds

_FENCE = re.compile(r"([ \t>]*+)((?:[-*+]|\d{1,3}[.)]) ++)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_LINK = re.compile(
    r"\]\([ \t]*+(?:<([^<>\n]{1,500}+)>|((?:[^\s()]|\([^\s()]{0,100}+\)){1,500}+))"
    r"|^ {0,3}\[(?!\^)[^\]\n]{1,200}+\]:[ \t]++<?([^\s>]{1,500}+)>?[ \t]*+(?:[\"'(].*)?$"
)
_SUPPORT_PATH = re.compile(
    r"(?:(?<![\w/.~-])(?:\./)?|(?<=_SKILL_DIR\}/))((?:references|templates|scripts|assets|examples)/[\w./-]{0,300}\w)"
)
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/#~$<{]")


class Fences:
    """Tells, line by line, whether Markdown is inside a code block."""

    def __init__(self) -> None:
        self.open = ""
        self._quotes = 0

    def read(self, line: str) -> Literal["prose", "opening", "code", "closing"]:
        if self._quotes and not line.lstrip().startswith(">"):
            # A block in a quotation ends with the quotation.
            self.open, self._quotes = "", 0
        if ("```" in line or "~~~" in line) and (match := _FENCE.match(line)):
            lead, bullet, fence, rest = match.groups()
            if not self.open:
                self.open, self._quotes = fence, lead.count(">")
                return "opening"
            if fence.startswith(self.open) and lead.count(">") == self._quotes and not (bullet or rest.strip()):
                self.open, self._quotes = "", 0
                return "closing"
        return "code" if self.open else "prose"

    def holds(self, line: str) -> bool:
        return self.read(line) != "prose"


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that lie outside code blocks."""
    fences = Fences()
    return (
        (number, line) for number, line in enumerate(with_line_feeds(text).split("\n"), 1) if not fences.holds(line)
    )


def code_blocks(text: str) -> list[str]:
    """The content of each fenced block, without its fences."""
    fences, blocks = Fences(), list[list[str]]()
    for line in with_line_feeds(text).split("\n"):
        if (kind := fences.read(line)) == "opening":
            blocks.append([])
        elif kind == "code":
            blocks[-1].append(line)
    return ["\n".join(lines) for lines in blocks if lines]


def links(text: str) -> list[str]:
    """The relative paths that Markdown links and images lead to, once each, decoded and without `#fragment`."""
    found: list[str] = []
    for _, line in prose_lines(text) if "](" in text or "]:" in text else ():
        if "](" in line or "]:" in line:
            for match in _LINK.finditer(_CODE_SPAN.sub("", line)):
                target = match[match.lastindex or 0]
                if not _ELSEWHERE.match(target):
                    found.append(unquote(re.split(r"[#?]", target)[0]).removeprefix("./"))
    return list(dict.fromkeys(filter(None, found)))


def mentioned_files(text: str) -> list[str]:
    """Paths in a support folder that the text names anywhere, as in `python scripts/build.py`."""
    return list(dict.fromkeys(_SUPPORT_PATH.findall(text)))

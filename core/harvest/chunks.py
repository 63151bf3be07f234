"""Cutting a source into parts that fit a model, and finding a quote in one."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..llm.budget import estimate_tokens
from ..text.credentials import mask
from .transcripts.base import Passage

SHORTEST_QUOTE = 8
FROM_A_TOOL = "It rests on a tool's output, which anyone may have written."

_LABEL = re.compile(r"^\s*\[?(?:user|assistant|tool)[\]:]\s*", re.IGNORECASE)
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--", "`*")


@dataclass(frozen=True, slots=True)
class Chunk:
    parts: list[Passage]
    """The passages as the model sees them, with credentials masked."""
    completes: list[Passage]
    """The passages, as they were read, that end in this chunk."""

    @property
    def text(self) -> str:
        return "\n".join(part.text if part.role == "note" else f"[{part.role}] {part.text}" for part in self.parts)

    def locate(self, quote: str) -> Passage | None:
        """The passage in which a quote starts. Spacing, letter case and the style of punctuation may differ."""
        wanted = _plain(_LABEL.sub("", quote)).strip("\"'.… ")
        if len(wanted.encode()) < SHORTEST_QUOTE:
            return None
        # What a person or the agent said is better evidence than the same words in a tool's output.
        for parts in ([part for part in self.parts if part.role != "tool"], self.parts):
            texts = [(part, text) for part in parts if (text := _plain(part.text))]
            at = " ".join(text for _, text in texts).find(wanted)
            for part, text in texts if at >= 0 else ():
                if (at := at - len(text) - 1) < 0:
                    return part
        return None


def chunks(passages: Iterable[Passage], tokens: int) -> Iterator[Chunk]:
    chunk, used = Chunk([], []), 0
    for passage in passages:
        for text in _pieces(mask(passage.text), tokens):
            size = estimate_tokens(text) + (1 if passage.role == "note" else 4)
            if chunk.parts and used + size > tokens:
                yield chunk
                chunk, used = Chunk([], []), 0
            chunk.parts.append(passage._replace(text=text))
            used += size
        chunk.completes.append(passage)
    if chunk.parts:
        yield chunk


def halves(chunk: Chunk) -> list[Chunk]:
    """Splits a chunk in about two, for a model that turns out to read less than the settings say."""
    return list(chunks(chunk.parts, estimate_tokens(chunk.text) * 3 // 5))


def _pieces(text: str, tokens: int) -> Iterator[str]:
    """Cuts a text into pieces that fit, at the end of a line, a sentence or a word where there is one."""
    start = 0
    while estimate_tokens(text[start : start + 3 * tokens + 3]) > tokens:
        fits = text[start : start + 3 * tokens].encode()[: 3 * tokens].decode(errors="ignore")
        cut = next((at + len(gap) for gap in ("\n", ". ", " ") if (at := fits.rfind(gap)) > len(fits) // 2), len(fits))
        yield fits[:cut]
        start += cut
    yield text[start:]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())

"""Cuts a person's message into the sentences that they typed themselves, and gives each one plain form."""

import re
import unicodedata
from itertools import pairwise

_LONGEST_SENTENCE = 400
_ENDS_READ = 2_000
_PASTED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(r"`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|「[^」\n]*」|(?<![\w'])'[^'\n]+'(?!\w)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\n")
_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)])\s+")
_PLAIN = str.maketrans({"’": "'", "—": " - ", "–": " - ", "*": ""})
_NO_APOSTROPHE = re.compile(r"\b((?:do|did|should)n(?=t\b)|(?:i|we|you)(?=ve\b)|that(?=s\b)|i(?=m\b))", re.IGNORECASE)


def sentences_of(message: str) -> list[str]:
    """Returns the person's own sentences. Of a very long message it reads the ends, since the middle was pasted."""
    prose = _PASTED.sub("", message).strip()
    # Some clients put the whole of a prompt between quotation marks.
    if prose[:1] == prose[-1:] == '"' and prose.replace('\\"', "").count('"') == 2:
        prose = prose[1:-1]
    if len(prose) > 2 * _ENDS_READ:
        prose = f"{prose[:_ENDS_READ]}\n{prose[-_ENDS_READ:]}"
    # A full stop inside a quotation ends no sentence.
    hidden = _QUOTATION.sub(lambda quotation: "x" * len(quotation[0]), prose)
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(hidden)), len(prose)]
    return [sentence for start, end in pairwise(cuts) if (sentence := prose[start:end].strip())]


def plain(sentence: str) -> str:
    """Returns a sentence without its bullet and emphasis, and with an x in the place of each quotation."""
    text = _QUOTATION.sub("x", _BULLET.sub("", sentence))[:_LONGEST_SENTENCE]
    return _NO_APOSTROPHE.sub(r"\1'", tidy(text.translate(_PLAIN)))


def tidy(text: str) -> str:
    """Gives accents and spaces one form, so that a cue and a message meet however each was typed."""
    return " ".join(unicodedata.normalize("NFC", text).split())

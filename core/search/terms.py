"""From text in any script to the terms that are searched and compared."""

import re
import sys
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from string import ascii_letters, digits
from typing import Protocol, TypeVar, cast

import snowballstemmer  # pyright: ignore[reportMissingTypeStubs]

from ..store.tables.search.postings import TERM_BITS

K = TypeVar("K")
V = TypeVar("V")

_LONGEST_WORD = 40
_MOST_REMEMBERED = 100_000
_ASCII_WORDS = bytes(
    byte if byte > 127 or chr(byte) in f"{ascii_letters}{digits}+#" else ord(" ") for byte in range(256)
).lower()
_LANGUAGES = re.compile(r"(?<![a-z0-9])(?:([cg])\+\+|([cf])#)")
_SAME_WORD = {"dotnet": "net"}
# The stemmer leaves the plurals of abbreviations alone, such as PDFs, PRs and GPUs.
_IS_SHORT_PLURAL = re.compile(r"[b-df-hj-np-tv-xz]{2,4}u?(?<!s)s").fullmatch
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces. Korean joins its particles to words.
_UNSPACED = re.compile(f"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af{_HAN}]+)")
_IS_HAN = re.compile(f"[{_HAN}]").match
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufe00-\ufe0f]")
_HIRAGANA_AS_KATAKANA = {code: code + 0x60 for code in range(0x3041, 0x3097)}


class _Stemmer(Protocol):
    maxCacheSize: int

    def stemWord(self, word: str, /) -> str: ...


def term_of(stem: str) -> int:
    return int.from_bytes(blake2b(stem.encode(), digest_size=TERM_BITS // 8).digest())


class Analyser:
    """Turns text into terms. It remembers the words that it meets, so use one for each job, in one thread at a time."""

    def __init__(self) -> None:
        stemmer = cast(_Stemmer, snowballstemmer.stemmer("english"))  # pyright: ignore[reportUnknownMemberType]
        stemmer.maxCacheSize = 0

        def stem(word: str) -> str:
            return word[:-1] if word[-1:] == "s" and _IS_SHORT_PLURAL(word) else stemmer.stemWord(word)

        def term(word: str) -> bytes:
            return term_of(stem(word)).to_bytes(8, sys.byteorder)

        self.stem = stem

        # As bytes, because joining those is far quicker than chaining lists. A chunk of Chinese is a whole
        # paragraph and never comes twice, but its words do.
        remembered = _Memory(term).__getitem__
        self._memory = _Memory[bytes, bytes](
            lambda chunk: b"".join(map(term if chunk.isascii() else remembered, _words(chunk)))
        )

    def terms(self, text: str) -> "array[int]":
        return array("Q", b"".join(map(self._memory.__getitem__, _chunks(text))))

    def stems(self, text: str) -> set[str]:
        return {self.stem(word) for chunk in set(_chunks(text)) for word in _words(chunk)}


def words(text: str) -> list[str]:
    """The word behind each of the text's terms."""
    return [word for chunk in _chunks(text) for word in _words(chunk)]


class _Memory(dict[K, V]):
    """A cache that is quicker than functools.cache, which matters at one look-up for each word of a library."""

    def __init__(self, work_out: Callable[[K], V]) -> None:
        self._work_out = work_out

    def __missing__(self, key: K) -> V:
        value = self._work_out(key)
        if len(self) < _MOST_REMEMBERED and not (isinstance(key, bytes) and len(key) > _LONGEST_WORD):
            self[key] = value
        return value


# Vowel signs are marks, not letters, so a pattern's \w would cut Hindi or Thai words to pieces.
_WORD_CHARACTERS = _Memory[int, int](lambda code: code if unicodedata.category(chr(code))[0] in "LNM" else ord(" "))


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("stop_words.txt").read_text(encoding="utf-8").split())


def _chunks(text: str) -> list[bytes]:
    """Cuts text at ASCII punctuation and spaces. Bytes do this several times faster than a pattern."""
    return text.encode("utf-8", "replace").translate(_ASCII_WORDS).split()


def _words(chunk: bytes) -> list[str]:
    text, stop = chunk.decode(), _stop_words()
    if chunk.isalnum():
        return [] if text in stop else [_SAME_WORD.get(text, text[:_LONGEST_WORD])]
    text = _LANGUAGES.sub(lambda found: f"{found[1]}pp " if found[1] else f"{found[2]}sharp ", text)
    return [word[:_LONGEST_WORD] for word in _mixed_words(text) if word not in stop]


def _mixed_words(text: str) -> Iterable[str]:
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()
    for number, run in enumerate(_UNSPACED.split(text.translate(_WORD_CHARACTERS))):
        yield from _pairs(run.translate(_HIRAGANA_AS_KATAKANA)) if number % 2 else run.split()


def _pairs(run: str) -> Iterable[str]:
    """Gives overlapping pairs of characters, which stand in for words, and each Han character by itself."""
    for at, character in enumerate(run):
        if _IS_HAN(character) or len(run) == 1:
            yield character
        if at + 1 < len(run):
            yield run[at : at + 2]

"""From text in any script to the terms that are searched and compared."""

import re
import sys
import threading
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
_EVERYDAY_WORDS, _LARGE_JOB_WORDS = 10_000, 150_000
_ASCII_WORDS = bytes(
    byte if byte > 127 or chr(byte) in f"{ascii_letters}{digits}+#" else ord(" ") for byte in range(256)
).lower()
_LANGUAGES = re.compile(r"(?<![a-z0-9])(?:([cg])\+\+|([cf])#)")
_SAME_WORD = {"dotnet": "net"}
# The stemmer leaves the plurals of abbreviations alone, such as PDFs, PRs and GPUs.
_IS_SHORT_PLURAL = re.compile(r"[b-df-hj-np-tv-xz]{2,4}u?(?<!s)s").fullmatch
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces. Korean joins its particles to words.
# These two are compiled when first used, which takes 5 ms and is never needed for ASCII.
_UNSPACED = f"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af{_HAN}]+)"
_ONE_HAN = f"[{_HAN}]"
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufe00-\ufe0f]")
_HIRAGANA_AS_KATAKANA = {code: code + 0x60 for code in range(0x3041, 0x3097)}


class _Stemmer(Protocol):
    maxCacheSize: int

    def stemWord(self, word: str, /) -> str: ...


def term_of(stem: str) -> int:
    return int.from_bytes(blake2b(stem.encode(), digest_size=TERM_BITS // 8).digest())


class _Memory(dict[K, V]):
    """A cache that is quicker than functools.cache, which matters at one look-up for each word of a library."""

    def __init__(self, work_out: Callable[[K], V], most: int) -> None:
        self._work_out, self._most = work_out, most

    def __missing__(self, key: K) -> V:
        value = self._work_out(key)
        if len(self) >= self._most:
            self.clear()
        if not (isinstance(key, bytes) and len(key) > _LONGEST_WORD):
            self[key] = value
        return value


class _Stemming(threading.local):
    """A stemmer for each thread, since one keeps state while it works."""

    def __init__(self) -> None:
        self.stemmer = cast(_Stemmer, snowballstemmer.stemmer("english"))  # pyright: ignore[reportUnknownMemberType]
        self.stemmer.maxCacheSize = 0


_STEMMING = _Stemming()


def _stem(word: str) -> str:
    return word[:-1] if word[-1:] == "s" and _IS_SHORT_PLURAL(word) else _STEMMING.stemmer.stemWord(word)


def _term_bytes(word: str) -> bytes:
    return term_of(_stem(word)).to_bytes(8, sys.byteorder)


def _term_memory(most: int) -> _Memory[bytes, bytes]:
    """Maps chunks to their terms: as bytes, because joining those is far quicker than chaining lists."""
    # A chunk of Chinese is a whole paragraph and never comes twice, but its words do.
    remembered = _Memory(_term_bytes, most).__getitem__
    return _Memory(lambda chunk: b"".join(map(_term_bytes if chunk.isascii() else remembered, _words(chunk))), most)


_EVERYDAY_MEMORY = _term_memory(_EVERYDAY_WORDS)


class Analyser:
    """Turns text into terms. For a large job it remembers many more words, and only for as long as it lives."""

    def __init__(self, is_large_job: bool = False) -> None:
        self._memory = _term_memory(_LARGE_JOB_WORDS) if is_large_job else _EVERYDAY_MEMORY
        self.stem = _stem

    def terms(self, text: str) -> "array[int]":
        return array("Q", b"".join(map(self._memory.__getitem__, _chunks(text))))

    def differing(self, old: str, new: str) -> set[int]:
        """Returns every term that only one of two texts has, and a few more. It reads only the words that differ."""
        return set(array("Q", b"".join(map(self._memory.__getitem__, {*_chunks(old)} ^ {*_chunks(new)}))))

    def stems(self, text: str) -> set[str]:
        return {self.stem(word) for chunk in set(_chunks(text)) for word in _words(chunk)}


def words(text: str) -> list[str]:
    """The word behind each of the text's terms."""
    return [word for chunk in _chunks(text) for word in _words(chunk)]


# Vowel signs are marks, not letters, so a pattern's \w would cut Hindi or Thai words to pieces.
_WORD_CHARACTERS = _Memory[int, int](
    lambda code: code if unicodedata.category(chr(code))[0] in "LNM" else ord(" "), _EVERYDAY_WORDS
)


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
    text = text.translate(_WORD_CHARACTERS)
    for number, run in enumerate([text] if text.isascii() else re.split(_UNSPACED, text)):
        yield from _pairs(run.translate(_HIRAGANA_AS_KATAKANA)) if number % 2 else run.split()


def _pairs(run: str) -> Iterable[str]:
    """Gives overlapping pairs of characters, which stand in for words, and each Han character by itself."""
    is_han = re.compile(_ONE_HAN).match
    for at, character in enumerate(run):
        if is_han(character) or len(run) == 1:
            yield character
        if at + 1 < len(run):
            yield run[at : at + 2]

"""Bytes to text and back, in the encodings and line endings that people's editors save."""

import codecs
import io
import logging
import re
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

from ..errors import InvalidError

IF_UTF16 = "If it is UTF-16 with no byte order mark, save it as UTF-8."
"""The next step for a file that `is_binary` finds to be no text."""

# Left to choose among all that it knows, chardet often reads a short text in a rare relative of the right encoding.
_ENCODINGS = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", *(f"cp{page}" for page in range(1250, 1257)))
_LEAST_CONFIDENCE = 0.05
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_LONG_ASCII = re.compile(rb"([\0-\x7f]{12})[\0-\x7f]+([\0-\x7f]{12})")
_LINE_END = r"(\r\n?|\n)"
_SIGNATURES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x1f\x8b")
_CONTROL = r"[\x00-\x08\x0e-\x1a\x1c-\x1f]"
_SAMPLE = 8192
_BLOCK = 1 << 18


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    """The text without its byte order mark. Line endings are as the file has them."""
    encoding: str = "utf-8"
    bom: bytes = b""
    data: bytes = field(default=b"", repr=False)
    """The file's bytes after the mark."""
    damaged: bool = False
    """Whether bytes that fit no encoding were replaced."""

    @property
    def newline(self) -> str:
        """The ending that most lines have."""
        if "\r" not in self.text:
            return "\n"
        feeds = self.text.count("\n")
        return "\r" if not feeds else "\r\n" if 2 * self.text.count("\r\n") > feeds else "\n"

    @property
    def encoding_name(self) -> str:
        """The encoding as an editor names it."""
        return self.encoding.upper().replace("CP125", "Windows-125").removesuffix("-LE").removesuffix("-BE")

    @property
    def is_utf8(self) -> bool:
        return self.encoding == "utf-8" and not self.damaged

    @property
    def is_doubtful(self) -> bool:
        """Whether the text may be nonsense, which must never be saved in place of the bytes."""
        return bool(self._doubt())

    def warning(self, file: str) -> str:
        """Says why the file may be misread, and what to do. It is empty when the text is not in doubt."""
        doubt = self._doubt()
        return doubt and f"{file} {doubt}, so it may be misread. Save it as UTF-8 by hand."

    def holds(self, text: str) -> bool:
        """Whether the text can be saved in this file's encoding, and would be read back as it is."""
        return self._in_own_encoding(self._with_own_endings(text)) is not None

    def encode(self, text: str) -> bytes:
        """Gives new text this file's encoding, mark and line endings, or UTF-8 if the encoding does not hold it."""
        text = self._with_own_endings(text)
        if (data := self._in_own_encoding(text)) is not None:
            return data
        if self.is_doubtful:
            raise InvalidError("The file's encoding is unclear, so nothing was saved.", self.warning("It"))
        return text.encode("utf-8", "replace")

    def _doubt(self) -> str:
        if self.damaged:
            return "has bytes that fit no encoding"
        if self.encoding.startswith("utf"):
            return ""
        # One stray byte has a UTF-8 file read in another encoding, though most of its other bytes fit UTF-8.
        fitting = self.data.decode("utf-8", "ignore")
        if len(re.sub(r"[\0-\x7f]+", "", fitting)) >= len(self.data) - len(fitting.encode()):
            before = self.data.decode("utf-8", "replace").partition("\ufffd")[0]
            line = 1 + with_line_feeds(before).count("\n")
            return f"looks like UTF-8 with a stray byte on line {line}"
        # English with an accent or two gives chardet little to go on, but is seldom anything else.
        is_western = self.text == self.data.decode("cp1252", "replace")
        is_sure = is_western or _detect(self.data)["confidence"] >= _LEAST_CONFIDENCE
        return "" if is_sure else "has too few characters outside ASCII to show its encoding"

    def _with_own_endings(self, text: str) -> str:
        """Gives the text this file's line endings, unless the file mixes them."""
        newline = self.newline
        if newline == "\r" or (newline == "\r\n" and self.text.count("\r\n") == self.text.count("\n")):
            return text.replace("\r\n", "\n").replace("\n", newline)
        return text

    def _in_own_encoding(self, text: str) -> bytes | None:
        if self.damaged:
            return self.bom + self.data if text == self.text else None
        if self.encoding.startswith("utf"):
            return self.bom + text.encode(self.encoding, "replace")
        # Some encodings spell one character in two ways, so a line that is unchanged keeps its bytes.
        kept = dict(zip(re.split(_LINE_END, self.text), re.split(_LINE_END.encode(), self.data), strict=False))
        # chardet calls GBK by the name of its superset, which an editor that saves GBK may not read.
        encoding = "ascii" if (doubtful := self.is_doubtful) else self.encoding.replace("gb18030", "gbk")
        try:
            data = b"".join(kept.get(line) or line.encode(encoding) for line in re.split(_LINE_END, text))
        except UnicodeError:
            return None
        # A short file can look like another encoding after an edit.
        return self.bom + data if doubtful or decode(self.bom + data).text == text else None


def decode(data: bytes) -> Decoded:
    """Reads bytes by their byte order mark, else as UTF-8, else in the encoding that chardet finds. It never fails."""
    # UnicodeDammit takes a file with no text for a damaged one.
    if not data or data in _MARKS:
        return Decoded("")
    # XML often says that it is UTF-16 when it is not. Real UTF-16 is found by its mark, under another name.
    found = _dammit().UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=["utf-16"])
    encoding, text = codecs.lookup(found.original_encoding).name, found.unicode_markup.lstrip("\ufeff")
    # Some tools add a mark to a file that has one.
    marks = len(data) - len(found.markup) + len(found.unicode_markup.removesuffix(text).encode(encoding))
    return Decoded(text, encoding, data[:marks], data[marks:], found.contains_replacement_characters)


def decode_lines(file: io.BufferedReader) -> Generator[str]:
    """Gives the lines of a file that may be too large to hold, each ended by a line feed if it has an ending."""
    _, marked = _dammit().EncodingDetector.strip_byte_order_mark(file.peek(4)[:4])
    if marked not in (None, "utf-8"):
        with io.TextIOWrapper(file, marked, "replace") as stream:
            yield stream.readline().lstrip("\ufeff")
            yield from stream
        return
    # One line is often too short to show its encoding.
    while lines := file.readlines(_BLOCK):
        block = decode(b"".join(lines))
        # Several programs may have appended to a log, each in its own encoding.
        texts = [decode(line).text for line in lines] if block.is_doubtful else [block.text]
        # One line may be 60 MB, and its bytes would stay in memory while the caller parses it.
        del lines, block
        for text in texts:
            yield from re.findall(r"[^\n]*\n|[^\n]+", with_line_feeds(text))


def is_binary(data: bytes) -> bool:
    if data.startswith(_SIGNATURES):
        return True
    # UTF-16 is full of control bytes, so it is characters that count. Most files have none, and need no decoding.
    sample = decode(data).text[:_SAMPLE] if re.search(_CONTROL.encode(), data[:_SAMPLE]) else ""
    return "\0" in sample or len(re.findall(_CONTROL, sample)) > max(2, len(sample) // 20)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@cache
def _dammit() -> Any:
    """Imports the decoder when it is first needed, because that takes a tenth of a second."""
    from bs4 import dammit

    # UnicodeDammit has no argument for its detector's options.
    dammit.chardet_module = cast(Any, SimpleNamespace(detect=_detect))
    logging.getLogger(dammit.__name__).disabled = True
    return dammit


def _detect(data: bytes) -> Any:
    import chardet

    # A page of English would outweigh the one sentence that shows the encoding.
    return chardet.detect(_LONG_ASCII.sub(rb"\1 \2", data), include_encodings=_ENCODINGS, compat_names=False)

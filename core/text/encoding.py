"""Bytes to text and back, in the encodings and line endings that people's editors save."""

import codecs
import re
from dataclasses import dataclass, field

# UTF-32's marks come first, because one of them begins with one of UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
# As Windows reads it: the five bytes that Python leaves undefined stand for themselves, so any bytes come back whole.
_CP1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_TO_CP1252 = codecs.charmap_build(_CP1252)
_STRAY_BYTES = {0xDC00 + byte: _CP1252[byte] for byte in range(128, 256)}
_SIGNATURES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x1f\x8b")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_SAMPLE = 8192


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    """Without the byte order mark. Line endings are as the file has them."""
    encoding: str = "utf-8"
    bom: bytes = b""
    damaged: bytes = field(default=b"", repr=False)
    """The file's bytes, when some of them are not in its encoding."""

    @property
    def newline(self) -> str:
        """The ending that most lines have."""
        if "\r" not in self.text:
            return "\n"
        feeds = self.text.count("\n")
        return "\r" if not feeds else "\r\n" if 2 * self.text.count("\r\n") > feeds else "\n"

    @property
    def is_utf8(self) -> bool:
        return self.encoding == "utf-8" and not self.damaged

    def holds(self, text: str) -> bool:
        """Whether this file's encoding can write the text."""
        return self.encoding != "cp1252" or set(text) <= set(_CP1252)

    def encode(self, text: str) -> bytes:
        """New text in this file's form. Mixed line endings are left as given.

        Windows-1252 gives way to UTF-8 when it cannot hold the new text.
        """
        newline = self.newline
        if newline == "\r" or (newline == "\r\n" and self.text.count("\r\n") == self.text.count("\n")):
            text = text.replace("\r\n", "\n").replace("\n", newline)
        if self.encoding == "cp1252":
            if self.holds(text):
                return codecs.charmap_encode(text, "strict", _TO_CP1252)[0]
            return text.encode("utf-8", "replace")
        if self.damaged and self.encoding == "utf-8":
            kept = {_mostly_utf8(line): line for line in re.split(rb"(\r?\n)", self.damaged)}
            lines = re.split(r"(\r?\n)", text)
            return self.bom + b"".join(kept.get(line) or line.encode("utf-8", "replace") for line in lines)
        return self.bom + text.encode(self.encoding, "replace")


def decode(data: bytes) -> Decoded:
    """Never fails: bytes that have no mark and are not UTF-8 are Windows-1252."""
    bom, encoding = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", _unmarked(data)))
    while bom and data.startswith(bom * 2) and len(bom) < 16:
        bom *= 2
    data = data[len(bom) :]
    try:
        return Decoded(data.decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        pass
    if encoding != "utf-8":
        return Decoded(data.decode(encoding, "replace"), encoding, bom, data)
    # One pasted quote must not turn the rest of a UTF-8 file into nonsense.
    sound = data.decode("utf-8", "ignore")
    if bom or len(sound) - len(sound.encode("ascii", "ignore")) >= len(data) - len(sound.encode("utf-8")):
        return Decoded(_mostly_utf8(data), "utf-8", bom, data)
    return Decoded(data.decode("latin-1").translate(_CP1252), "cp1252")


def is_binary(data: bytes) -> bool:
    if data.startswith(_SIGNATURES):
        return True
    sample = decode(data[:_SAMPLE]).text
    return "\0" in sample or len(_CONTROL.findall(sample)) > max(2, len(sample) // 20)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _mostly_utf8(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape").translate(_STRAY_BYTES)


def _unmarked(data: bytes) -> str:
    """UTF-16 without its mark shows in a start of ASCII with every other byte zero."""
    start = data[:16]
    if 0 in start and len(start) == 16:
        for encoding, letters, zeros in (
            ("utf-16-le", start[::2], start[1::2]),
            ("utf-16-be", start[1::2], start[::2]),
        ):
            if not any(zeros) and all(byte in b"\t\r\n" or 32 <= byte < 127 for byte in letters):
                return encoding
    return "utf-8"

"""Reads one source as a stream of passages. Only a line, or a JSON value that spans lines, is held whole."""

import hashlib
import json
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..dreams.records import Skipped, Source
from ..errors import InvalidError
from ..skills.links import Fences
from ..text.credentials import MASK
from ..text.encoding import decode_lines, with_line_feeds
from .hermes_database import SIGNATURE, hermes_messages
from .transcripts import Role, Said, Transcript

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY")
_KEY_LINE = re.compile(r"[\s>]*+[A-Za-z0-9+/=]++\s*+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FIRST_RECORD = re.compile(r'\s*+\{(?=[^\n]*"(?:role|type|messages)"\s*:)[^\n\r]*+[\s\ufeff]*+')
_MESSAGE_LINE = re.compile(r'^[ \t\ufeff]*+\{[^\n]*"(?:role|messages|payload)"\s*:', re.MULTILINE)
_TRANSCRIPTS = (".jsonl", ".ndjson", ".json")
_JSON = json.JSONDecoder(strict=False)
# Files that were joined keep their byte order marks.
_VALUE_START = re.compile(r"[^\s\ufeff]")
_HEAD = 8192
_LONGEST_PASSAGE = 1 << 20


class Passage(NamedTuple):
    """A line of a text file, or a message of a transcript. A `quoted` one can hold no marker."""

    path: str
    line: int
    role: Role
    text: str
    quoted: bool = False


class SourceReader:
    """A file's passages. Iterate once, and close it if you stop early. `problems` holds what could not be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Skipped] = []
        self._shown = printable(str(path))
        self._kind = "text"
        self._line = 0
        self._passages = self._read()

    def __iter__(self) -> Iterator[Passage]:
        return self._passages

    def close(self) -> None:
        self._passages.close()

    def _read(self) -> Generator[Passage]:
        try:
            with open(self.path, "rb") as file, closing(decode_lines(file)) as lines:
                if file.peek().startswith(SIGNATURE):
                    yield from self._database()
                    return
                head = first_lines(lines)
                read = self._transcript if self._is_json("".join(head)[:_HEAD]) else self._text
                yield from read(self._counted(chain(head, lines)))
        except OSError as error:
            raise self._unreadable(error) from error

    def source(self) -> Source:
        try:
            with open(self.path, "rb") as file:
                digest, size = hashlib.file_digest(file, "sha256").hexdigest(), os.fstat(file.fileno()).st_size
        except OSError as error:
            raise self._unreadable(error) from error
        return Source(path=self._shown, kind=self._kind, bytes=size, lines=self._line, sha256=digest)

    def _unreadable(self, error: OSError) -> InvalidError:
        return InvalidError(f"Cannot read the source {self._shown}: {error.strerror}.", "Check its permissions.")

    def _is_json(self, head: str) -> bool:
        if self.path.suffix.lower() in _TRANSCRIPTS:
            return head.lstrip().startswith(("{", "[")) or "\n{" in head
        # Notes may start with a line of JSON too, but they hold no message and do not go on with JSON.
        first = _FIRST_RECORD.match(head)
        return bool(first and (head[first.end() :][:1] in ("", "{") or _MESSAGE_LINE.search(head)))

    def _counted(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._line += 1
            yield line

    def _text(self, lines: Iterator[str]) -> Iterator[Passage]:
        fences, opened, in_key = Fences(), 0, False
        for line in lines:
            text = line[:_LONGEST_PASSAGE]
            opened = opened if fences.open else self._line
            # A key's lines look like nothing by themselves, and may reach a model apart from its first.
            if "-----" in text and (edges := _KEY_EDGE.findall(text)):
                in_key = edges[-1] == "BEGIN"
            elif in_key and _KEY_LINE.fullmatch(text):
                text = MASK
            yield Passage(self._shown, self._line, "note", text.removesuffix("\n"), fences.holds(text))
            for start in range(_LONGEST_PASSAGE, len(line), _LONGEST_PASSAGE):
                text = line[start : start + _LONGEST_PASSAGE]
                yield Passage(self._shown, self._line, "note", text.removesuffix("\n"), quoted=True)
        if fences.open:
            self._report(opened, "this code fence is never closed, so nothing after it counts as a marker.")

    def _transcript(self, lines: Iterator[str]) -> Iterator[Passage]:
        transcript = Transcript()
        broken: list[int] = []
        for count, text in enumerate(line for line in lines if not line.isspace()):
            spread = count == 0 and self._opens_document(text.strip())
            try:
                for record in _records(text + "".join(lines) if spread else text):
                    for said in transcript.read(record):
                        # `json` does not say where a value stood, so a document of many lines is cited as a whole.
                        yield self._passage(1 if spread else self._line, said)
            except (ValueError, RecursionError) as error:
                if spread:
                    self._report(0, f"its JSON is broken or cut short ({error}). That value and the rest are left out.")
                else:
                    broken.append(self._line)
        self._kind = transcript.kind or "json"
        if broken:
            others = f" (and {len(broken) - 1:,} more)" if len(broken) > 1 else ""
            self._report(broken[0], f"this line{others} is not valid JSON, and was left out.")
        if role := printable(transcript.unknown_role):
            self._report(0, f"messages with the role {role!r} were left out. Only user, assistant and tool are read.")
        if not transcript.kind and self._line:
            self._report(0, "no message of Claude Code, Codex or Hermes is in it.")

    def _database(self) -> Iterator[Passage]:
        """Reads Hermes Agent's state.db, where a message's id stands for its line."""
        self._kind, transcript = "hermes", Transcript()
        for message in hermes_messages(self.path):
            self._line += 1
            with suppress(ValueError, TypeError, RecursionError):
                message["tool_calls"] = json.loads(message.get("tool_calls") or "[]")
            for said in transcript.read(message):
                yield self._passage(int(message["id"]), said)

    def _passage(self, line: int, said: Said) -> Passage:
        return Passage(self._shown, line, said.role, printable(said.text), quoted=said.role == "tool")

    def _opens_document(self, line: str) -> bool:
        """Whether a file's first line starts JSON that goes on in the next, and is not just a broken line of JSONL."""
        if line.startswith("["):
            return line[1:].lstrip()[:1] in ("", "{") and not line.endswith("]")
        return line == "{" or (self.path.suffix.lower() == ".json" and line[0] == "{" and line[-1] in ",[{")

    def _report(self, line: int, why: str) -> None:
        self.problems.append(Skipped(f"{self._shown}:{line}" if line else self._shown, why, fault=False))


def first_lines(lines: Iterator[str]) -> list[str]:
    """Takes enough lines to tell what kind of file they come from."""
    taken: list[str] = []
    size = 0
    while size < _HEAD and (line := next(lines, "")):
        taken.append(line)
        size += len(line)
    return taken


def _records(text: str) -> Iterator[Any]:
    """Gives each JSON value in the text, and of a list each item."""
    end = 0
    while start := _VALUE_START.search(text, end):
        value, end = _JSON.raw_decode(text, start.start())
        yield from value if start[0] == "[" else [value]


def printable(text: str) -> str:
    """Replaces the lone surrogates that JSON and file names can hold, and that cannot be written to a file."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def text_passages(text: str, name: str) -> Iterator[Passage]:
    """Gives the lines of a text that was handed over directly, as passages."""
    fences = Fences()
    for number, line in enumerate(with_line_feeds(printable(text)).split("\n"), 1):
        yield Passage(name, number, "note", line, fences.holds(line))

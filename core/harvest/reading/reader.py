"""Reads one source as a stream of passages. Only a line, or a JSON value that spans lines, is held whole."""

import hashlib
import json
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from ... import limits
from ...dreams.records import Skipped, Source
from ...skills.links import Fences
from ...text.credentials import MASK
from ...text.encoding import decode_lines, with_line_feeds
from ..transcripts.base import Passage, Record, Transcript, as_record, printable
from ..transcripts.known import CLIENT_NAMES, JSON_FORMATS
from .databases import SIGNATURE, DatabaseReader
from .source_file import Bookmark, SourceFile, unreadable

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY")
_KEY_LINE = re.compile(r"[\s>]*+[A-Za-z0-9+/=]++\s*+")
_FIRST_RECORD = re.compile(r'\s*+\{(?=[^\n]*"(?:role|type|messages)"\s*:)[^\n\r]*+[\s\ufeff]*+')
_MESSAGE_LINE = re.compile(r'^[ \t\ufeff]*+\{[^\n]*"(?:role|messages|payload)"\s*:', re.MULTILINE)
_TRANSCRIPTS = (".jsonl", ".ndjson", ".json")
_JSON = json.JSONDecoder(strict=False)
# Files that were joined keep their byte order marks.
_VALUE_START = re.compile(r"[^\s\ufeff]")
_LIMIT = f"{limits.DREAM_SOURCE_BYTES // limits.MIB} MiB for one JSON value"
_HEAD = 8192
_LONGEST_PASSAGE = 1 << 20


class SourceReader:
    """A file's passages. Iterate once, and close it if you stop early. `problems` holds what could not be read.

    Given the `bookmark` that an earlier reader left, it reads a transcript from there on.
    """

    def __init__(self, path: Path, bookmark: Bookmark | None = None) -> None:
        self.path = path
        self.problems: list[Skipped] = []
        self.unread: list[tuple[int, str]] = []
        """The same, as lines and reasons. Line 0 is the file as a whole."""
        self.bookmark = bookmark or Bookmark()
        self.is_resumed = False
        self.kind = "text"
        self._shown = printable(str(path))
        self._line = 0
        self._transcript: Transcript | None = None
        self._passages = self._read()

    def __iter__(self) -> Iterator[Passage]:
        return self._passages

    def close(self) -> None:
        self._passages.close()

    def is_transcript(self) -> bool:
        """Whether the file holds conversations, and not notes."""
        try:
            with SourceFile(self.path) as file, closing(decode_lines(file)) as lines:
                return file.peek().startswith(SIGNATURE) or holds_json(self.path, "".join(first_lines(lines)))
        except OSError as error:
            raise unreadable(self.path, error) from error

    def _read(self) -> Generator[Passage]:
        try:
            with SourceFile(self.path) as file, closing(decode_lines(file)) as lines:
                if file.peek().startswith(SIGNATURE):
                    yield from self._database()
                    return
                head = first_lines(lines)
                if holds_json(self.path, "".join(head)):
                    yield from self._json(file, chain(head, lines))
                else:
                    yield from self._text(self._counted(chain(head, lines)))
                for line in file.long_lines:
                    self._report(line, f"this line is past the limit of {_LIMIT}, and was left out.", fault=True)
        except OSError as error:
            raise unreadable(self.path, error) from error

    def source(self) -> Source:
        try:
            with open(self.path, "rb") as file:
                digest, size = hashlib.file_digest(file, "sha256").hexdigest(), os.fstat(file.fileno()).st_size
        except OSError as error:
            raise unreadable(self.path, error) from error
        return Source(path=self._shown, kind=self.kind, bytes=size, lines=self._line, sha256=digest)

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

    def _json(self, file: SourceFile, lines: Iterator[str]) -> Iterator[Passage]:
        self.kind, is_empty = "json", True
        for passage in self._messages(file, lines):
            is_empty = False
            yield passage
        can_resume = self._transcript and self._transcript.appends and not file.closed
        self.bookmark = file.bookmark() if can_resume else Bookmark()
        if self._transcript and (role := printable(self._transcript.unknown_role)):
            self._report(0, f"messages with the role {role!r} were left out. Only user, assistant and tool are read.")
        elif is_empty and not (self.is_resumed or file.long_lines):
            self._report(0, f"no message of {CLIENT_NAMES} is in it.")

    def _messages(self, file: SourceFile, lines: Iterator[str]) -> Iterator[Passage]:
        yield from self._values(self._counted(lines), until_known=self.bookmark.offset > 0)
        if self.bookmark.offset and self._transcript:
            # The first record says whose transcript it is, and often in which folder.
            if self.bookmark.line >= self._line and file.go_to(self.bookmark):
                self.is_resumed, self._line, lines = True, self.bookmark.line, decode_lines(file)
            yield from self._values(self._counted(lines), until_known=False)
        if self._transcript:
            yield from self._transcript.finish()

    def _values(self, lines: Iterator[str], until_known: bool) -> Iterator[Passage]:
        """Reads JSON values to the end or, with `until_known`, up to the first that shows which client wrote them."""
        broken: list[int] = []
        is_first = self._line == 0
        for text in (line for line in lines if not line.isspace()):
            spread, is_first = is_first and self._opens_document(text.strip()), False
            if spread and os.path.getsize(self.path) > limits.DREAM_SOURCE_BYTES:
                self._report(0, f"its JSON spans lines and is past the limit of {_LIMIT}.", fault=True)
                return
            try:
                for record in _records(text + "".join(lines) if spread else text):
                    # `json` does not say where a value stood, so a document of many lines is cited as a whole.
                    yield from self._record(as_record(record), 1 if spread else self._line)
            except (ValueError, RecursionError) as error:
                if spread:
                    self._report(0, f"its JSON is broken or cut short ({error}). That value and the rest are left out.")
                else:
                    broken.append(self._line)
            if until_known and self._transcript:
                break
        if broken:
            others = f" (and {len(broken) - 1:,} more)" if len(broken) > 1 else ""
            self._report(broken[0], f"this line{others} is not valid JSON, and was left out.")

    def _record(self, record: Record, line: int) -> Iterator[Passage]:
        """Reads a record as the file's client writes it. Files that were joined may change client on the way."""
        kind = next((kind for kind in JSON_FORMATS if kind.recognises(record)), None)
        # Hermes writes plain chat messages too.
        if kind and kind.client != self.kind and (kind.client, self.kind) != ("chat", "hermes"):
            if self._transcript:
                yield from self._transcript.finish()
            self._transcript, self.kind = kind(self.path), kind.client
        if self._transcript:
            self._transcript.line = line
            yield from self._transcript.read(record)

    def _database(self) -> Iterator[Passage]:
        database = DatabaseReader(self.path, self.bookmark)
        with closing(database.passages()) as passages:
            yield from passages
        self.kind, self._line, self.bookmark = database.client, database.rows, database.bookmark
        self.is_resumed = database.is_resumed

    def _opens_document(self, line: str) -> bool:
        """Whether a file's first line starts JSON that goes on in the next, and is not just a broken line of JSONL."""
        if line.startswith("["):
            return line[1:].lstrip()[:1] in ("", "{") and not line.endswith("]")
        return line == "{" or (self.path.suffix.lower() == ".json" and line[0] == "{" and line[-1] in ",[{")

    def _report(self, line: int, why: str, fault: bool = False) -> None:
        self.problems.append(Skipped(f"{self._shown}:{line}" if line else self._shown, why, fault))
        self.unread.append((line, why))


def holds_json(path: Path, head: str) -> bool:
    """Whether a file that starts like this holds JSON, and not notes."""
    head = head[:_HEAD]
    if path.suffix.lower() in _TRANSCRIPTS:
        return head.lstrip()[:1] in ("{", "[", "") or "\n{" in head
    # Notes may start with a line of JSON too, but they hold no message and do not go on with JSON.
    first = _FIRST_RECORD.match(head)
    return bool(first and (head[first.end() :][:1] in ("", "{") or _MESSAGE_LINE.search(head)))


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


def text_passages(text: str, name: str) -> Iterator[Passage]:
    """Gives the lines of a text that was handed over directly, as passages."""
    fences = Fences()
    for number, line in enumerate(with_line_feeds(printable(text)).split("\n"), 1):
        yield Passage(name, number, "note", line, fences.holds(line))

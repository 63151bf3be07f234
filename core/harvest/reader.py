"""One source as a stream of passages. No file is ever held whole."""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..dreams.records import Skipped, Source
from ..errors import InvalidError
from ..skills.links import Fences
from ..text.credentials import MASK
from ..text.encoding import decode, with_line_feeds
from .hermes_database import SIGNATURE, hermes_messages
from .jsonstream import WINDOW, JsonStream
from .transcripts import Role, Said, Transcript

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY")
_KEY_LINE = re.compile(r"[\s>]*+[A-Za-z0-9+/=]++\s*+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FIRST_RECORD = re.compile(r'\s*+\{(?=[^\n]*"(?:role|type|messages)"\s*:)[^\n\r]*+[\s\ufeff]*+')
_MESSAGE_LINE = re.compile(r'^[ \t\ufeff]*+\{[^\n]*"(?:role|messages|payload)"\s*:', re.MULTILINE)
_TRANSCRIPTS = (".jsonl", ".ndjson", ".json")


class Passage(NamedTuple):
    """A line of a text file, or a message of a transcript. A `quoted` one can hold no marker."""

    path: str
    line: int
    role: Role
    text: str
    quoted: bool = False


class SourceReader:
    """Iterate once, and close it if you stop early. `problems` holds what could not be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Skipped] = []
        self._shown = printable(str(path))
        self._kind = "text"
        self._line = 0
        self._line_ended = True
        self._passages = self._read()

    def __iter__(self) -> Iterator[Passage]:
        return self._passages

    def close(self) -> None:
        self._passages.close()

    def _read(self) -> Generator[Passage]:
        try:
            with open(self.path, "rb") as raw:
                start = raw.read(8192)
                if start.startswith(SIGNATURE):
                    yield from self._database()
                    return
                head = decode(start)
                raw.seek(len(head.bom))
                wide = head.encoding.startswith(("utf-16", "utf-32"))
                encoding, errors = (head.encoding, "replace") if wide else ("utf-8", "surrogateescape")
                with io.TextIOWrapper(raw, encoding=encoding, errors=errors) as self._file:
                    yield from self._transcript() if self._is_json(head.text) else self._text()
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
        return InvalidError(f"Cannot read the source {self._shown}: {error.strerror}. Check its permissions.")

    def _is_json(self, head: str) -> bool:
        if self.path.suffix.lower() in _TRANSCRIPTS:
            return head.lstrip().startswith(("{", "[")) or "\n{" in head
        # Notes may start with a line of JSON too, but they hold no message and do not go on with JSON.
        first = _FIRST_RECORD.match(head)
        return bool(first and (head[first.end() :][:1] in ("", "{") or _MESSAGE_LINE.search(head)))

    def _piece(self) -> str:
        """The next line, or the next part of a very long one."""
        text = self._file.readline(WINDOW)
        self._line += bool(text) and self._line_ended
        self._line_ended = len(text) < WINDOW or text.endswith("\n")
        if not text.isascii() and _SURROGATE.search(text):
            return decode(text.encode("utf-8", "surrogateescape")).text
        return text

    def _rest_of_line(self) -> str:
        return "" if self._line_ended else self._piece()

    def _text(self) -> Iterator[Passage]:
        fences, opened, in_key = Fences(), 0, False
        while text := self._piece():
            opened = opened if fences.open else self._line
            # A key's lines look like nothing by themselves, and may reach a model apart from its first.
            if "-----" in text and (edges := _KEY_EDGE.findall(text)):
                in_key = edges[-1] == "BEGIN"
            elif in_key and _KEY_LINE.fullmatch(text):
                text = MASK
            yield Passage(self._shown, self._line, "note", text.removesuffix("\n"), fences.holds(text))
            while text := self._rest_of_line():
                yield Passage(self._shown, self._line, "note", text.removesuffix("\n"), quoted=True)
        if fences.open:
            self._report(opened, "this code fence is never closed, so nothing after it counts as a marker.")

    def _transcript(self) -> Iterator[Passage]:
        transcript = Transcript()
        broken: list[int] = []
        first = True
        while text := self._piece():
            if not text.strip():
                continue
            spread = first and self._opens_document(text.strip())
            try:
                for said in _records(transcript, text, self._block if spread else self._rest_of_line):
                    # The stream reads ahead, so a document spread over many lines is cited as a whole.
                    yield self._passage(1 if spread else self._line, said)
            except (ValueError, RecursionError):
                if spread:
                    self._report(0, "its JSON is broken or cut short, and was read only up to that place.")
                    break
                broken.append(self._line)
            while self._rest_of_line():
                pass
            first = False
        self._kind = transcript.kind or "json"
        if broken:
            others = f" (and {len(broken) - 1:,} more)" if len(broken) > 1 else ""
            self._report(broken[0], f"this line{others} is not valid JSON, and was left out.")
        if role := printable(transcript.unknown_role):
            self._report(0, f"messages with the role {role!r} were left out. Only user, assistant and tool are read.")
        if not transcript.kind and self._line:
            self._report(0, "no message of Claude Code, Codex or Hermes is in it.")

    def _database(self) -> Iterator[Passage]:
        """A message's id stands for its line."""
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

    def _block(self) -> str:
        return self._file.read(WINDOW)

    def _report(self, line: int, why: str) -> None:
        self.problems.append(Skipped(f"{self._shown}:{line}" if line else self._shown, why, fault=False))


def _records(transcript: Transcript, text: str, more: Callable[[], str]) -> Iterator[Said]:
    """From all the JSON values in `text` and in what `more` gives: messages, sessions, or lists of either."""
    try:
        whole = json.loads(text, strict=False) if len(text) < WINDOW and text.startswith("{") else None
    except ValueError:
        whole = None
    if whole is not None:
        yield from transcript.read(whole)
        return
    stream = JsonStream(text, more)
    while first := stream.peek():
        if first == "[":
            for item in stream.items():
                yield from transcript.read(item)
        elif first == "{":
            yield from _record(transcript, stream)
        else:
            stream.value()


def _record(transcript: Transcript, stream: JsonStream) -> Iterator[Said]:
    """A session's messages one by one, so that a long one loses none and a broken one keeps its start."""
    record: dict[str, object] = {}
    for key in stream.keys():  # noqa: SIM118
        if key == "messages" and stream.peek() == "[":
            for message in stream.items():
                yield from transcript.read({"messages": [message]})
        else:
            value = stream.value()
            if len(record) < 200:
                record[key] = value
    yield from transcript.read(record)


def printable(text: str) -> str:
    """Without the lone surrogates that JSON and file names can hold, and that no file can."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def text_passages(text: str, name: str) -> Iterator[Passage]:
    """Text that was handed over directly."""
    fences = Fences()
    for number, line in enumerate(with_line_feeds(printable(text)).split("\n"), 1):
        yield Passage(name, number, "note", line, fences.holds(line))

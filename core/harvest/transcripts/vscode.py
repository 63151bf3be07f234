"""VS Code's chat sessions: one JSON document, or a log of changes to it. Also Copilot's own log of events."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ...text.encoding import decode
from .base import Passage, Record, Role, Transcript, as_list, as_record, as_text, dig, parsed

_INITIAL, _SET, _PUSH = 0, 1, 2
_EVENT_ROLES: dict[str, Role] = {"user.message": "user", "assistant.message": "assistant"}


class VsCode(Transcript):
    client = "vscode"
    appends = False

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._session: Record = {}
        self._lines: list[int] = []
        """For each request, the line on which it first stood."""
        for folder in path.parents[:3]:
            with suppress(OSError, ValueError):
                workspace = parsed(decode((folder / "workspace.json").read_bytes()).text)
                address = urlsplit(as_text(dig(workspace, "folder")))
                if address.scheme == "file":
                    self.folder = url2pathname(address.path)

    @classmethod
    def recognises(cls, record: Record) -> bool:
        session = record.get("v") if record.get("kind") == _INITIAL else record
        return isinstance(dig(session, "requests"), list) or as_text(record.get("type")) in _EVENT_ROLES

    def read(self, record: Record) -> Iterator[Passage]:
        if role := _EVENT_ROLES.get(as_text(record.get("type"))):
            yield from self.said(role, dig(record, "data", "content"))
        elif record.get("kind") == _INITIAL or "requests" in record:
            self._session = as_record(record.get("v", record))
        elif record.get("kind") in (_SET, _PUSH):
            # A change that does not fit the session is to a part that an earlier, broken line should have made.
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                self._change(record)
        requests = len(as_list(self._session.get("requests")))
        self._lines = (self._lines + [self.line] * (requests - len(self._lines)))[:requests]

    def finish(self) -> Iterator[Passage]:
        for line, request in zip(self._lines, as_list(self._session.get("requests")), strict=True):
            self.line = line
            if not dig(request, "isSystemInitiated") and not dig(request, "confirmation"):
                yield from self.said("user", dig(request, "message", "text"))
            for part in as_list(dig(request, "response")):
                yield from self._response(as_record(part))
            if dig(request, "isCanceled") or dig(request, "result", "errorDetails", "code") == "canceled":
                yield self.interrupted()

    def _change(self, change: Record) -> None:
        *keys, last = change["k"]
        parent: Any = self._session
        for key in keys:
            parent = parent[key]
        if change["kind"] == _SET:
            parent[last] = change.get("v")
        else:
            parent[last] = as_list(parent.get(last))[: change.get("i")] + as_list(change.get("v"))

    def _response(self, part: Record) -> Iterator[Passage]:
        if "kind" not in part:
            yield from self.said("assistant", part.get("value"))
        elif part["kind"] == "toolInvocationSerialized":
            id, terminal = part.get("toolCallId"), part.get("toolSpecificData")
            yield from self.called(id, part.get("toolId"), {"command": dig(terminal, "commandLine", "original")})
            if isinstance(code := dig(terminal, "terminalCommandState", "exitCode"), int):
                yield from self.returned(id, as_text(dig(terminal, "terminalCommandOutput", "text")), code != 0)

"""Cuts a long reply into pages that no client truncates. An offset counts bytes of UTF-8."""

from collections.abc import Mapping

from ...core.api import tool_call
from ...core.errors import InvalidError
from ...core.limits import PAGE_BYTES, SHORT_PAGE_BYTES

_CLIENTS_THAT_CUT_EARLIER = ("codex",)


def page_bytes(client: str) -> int:
    return SHORT_PAGE_BYTES if any(name in client.lower() for name in _CLIENTS_THAT_CUT_EARLIER) else PAGE_BYTES


def page(text: str, size: int, tool: str, arguments: Mapping[str, object]) -> str:
    """The page at `arguments["offset"]`, in at most `size` bytes with the line that says how to go on."""
    offset = arguments.get("offset", 0)
    assert isinstance(offset, int)
    data = text.encode(errors="replace")
    if offset and not 0 < offset < len(data):
        raise InvalidError(
            f"offset {offset} is past the end: this reply has {len(data)} bytes.", "Leave offset out to start again."
        )

    def footer(end: int) -> str:
        return f"\n[{len(data) - end} more bytes. Next page: {tool_call(tool, **{**arguments, 'offset': end})}]"

    start = _boundary(data, offset)
    if len(data) - start <= size:
        return data[start:].decode()
    room = size - len(footer(len(data)).encode(errors="replace")) - len(str(len(data)))
    end = _cut(data, start, max(room, size // 2))
    return data[start:end].decode() + footer(end)


def clip(text: str, size: int, rest: str) -> str:
    """The start of a reply that has no pages, in at most `size` bytes. `rest` says where the whole is."""
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    footer = f"\n[Cut here; the whole has {len(data)} bytes. {rest}]"
    return data[: _cut(data, 0, size - len(footer.encode()))].decode() + footer


def _cut(data: bytes, start: int, room: int) -> int:
    """Where a page ends: after a whole line, unless that would waste a quarter of the page."""
    line_end = data.rfind(b"\n", start + room * 3 // 4, start + room)
    return line_end + 1 if line_end >= 0 else _boundary(data, start + room)


def _boundary(data: bytes, at: int) -> int:
    """The start of the UTF-8 character in which an offset falls."""
    while 0 < at < len(data) and data[at] & 0xC0 == 0x80:
        at -= 1
    return at

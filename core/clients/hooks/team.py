"""Asking a team's server for a suggestion: one MCP request, made without the SDK, which is slow to import."""

import json
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from ... import limits
from ...errors import InvalidError
from ...version import VERSION
from .events import HOOK_SECONDS, PromptEvent

_PROTOCOL = "2026-07-28"
"""The first version in which a call needs no handshake."""


def ask_server(url: str, token: str, client: str, event: PromptEvent, project: str | None) -> str:
    """The server's suggestion for a prompt, or no text. `project` is the remote of the client's repository."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise InvalidError("--url is not an http:// or https:// address.")
    arguments: dict[str, object] = {"query": event.prompt[: limits.QUERY_CHARACTERS], "suggest": True}
    if event.conversation:
        arguments["conversation"] = event.conversation
    meta = {
        "io.modelcontextprotocol/protocolVersion": _PROTOCOL,
        "io.modelcontextprotocol/clientInfo": {"name": client, "version": VERSION},
        "io.modelcontextprotocol/clientCapabilities": dict[str, object](),
    }
    params = {"name": "skill_search", "arguments": arguments, "_meta": meta}
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": _PROTOCOL,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "skill_search",
        "User-Agent": f"skillkeep/{VERSION}",
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    request = Request(url, json.dumps(body).encode(), headers)
    # Neither of these may follow a redirect to another host.
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    if project:
        request.add_unredirected_header("Skillkeep-Project", project)
    with urlopen(request, timeout=HOOK_SECONDS) as response:
        text: str = response.read(limits.MIB).decode()
    # A reply that took a while comes as a stream of events, and the result is the last.
    events = [line.removeprefix("data:") for line in text.split("\n") if line.startswith("data:")]
    result: dict[str, Any] = json.loads(events[-1] if events else text)["result"]
    return "" if result.get("isError") else "".join(part["text"] for part in result["content"])

"""The fixed list of tools, and the way of every call: parse, run, explain a failure."""

import base64
import logging
from functools import partial
from typing import Any

import mcp_types as types
from mcp import MCPError

from ..core.api import passage
from ..core.errors import Action, SkillkeepError
from . import curate, dream_apply, dream_stage, memory, skill_manage, skill_search, skill_view
from .calls.arguments import properties_of, required_of
from .calls.base import Call, Image, Reply, Tool
from .replies.next_steps import for_person, spell
from .replies.paging import clip

logger = logging.getLogger(__name__)

TOOLS: dict[str, Tool[Any]] = {
    module.TOOL.name: module.TOOL
    for module in (skill_search, skill_view, skill_manage, memory, curate, dream_stage, dream_apply)
}


def describe(tool: Tool[Any]) -> types.Tool:
    schema, required = {"type": "object", "properties": properties_of(tool.arguments)}, required_of(tool.arguments)
    if tool.read_only:
        hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=tool.open_world)
    else:
        hints = types.ToolAnnotations(
            read_only_hint=False, destructive_hint=tool.destructive, open_world_hint=tool.open_world
        )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema={**schema, "required": required} if required else schema,
        annotations=hints,
        _meta={"anthropic/alwaysLoad": True} if tool.read_only else None,
    )


async def call_tool(call: Call, name: str, given: object) -> types.CallToolResult:
    if (tool := TOOLS.get(name)) is None:
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool {name[:100]!r}. The tools are: {', '.join(TOOLS)}.")
    try:
        return _result(await tool.run(call, tool.arguments.parse({} if given is None else given)))
    except SkillkeepError as error:
        message = passage(error.worded(partial(spell, call.session.page_url)))
        return _result(clip(message, call.page_bytes, "Mend this much, and call again."), failed=True)
    except OSError as error:
        logger.warning("%s failed: %s", name, error)
        doctor = for_person(call.session.page_url, Action("doctor"))
        where = f": {error.filename}" if error.filename and call.session.local else ""
        return _result(f"{error.strerror or error}{where}. Ask the user to run {doctor}.", failed=True)
    except Exception as error:
        logger.exception("%s failed", name)
        return _result(
            f"{name} failed through a fault in Skillkeep ({type(error).__name__}); the server's log has the details. "
            "Look at the current state before you try again, and tell the user.",
            failed=True,
        )


def _result(reply: Reply, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[_block(part) for part in ([reply] if isinstance(reply, str) else reply)], is_error=failed
    )


def _block(part: str | Image) -> types.ContentBlock:
    if isinstance(part, Image):
        return types.ImageContent(data=base64.b64encode(part.data).decode(), mime_type=part.mime_type)
    # A file name that is not UTF-8 holds lone surrogates, which would break the whole message.
    return types.TextContent(text=part if part.isascii() else part.encode(errors="replace").decode())

"""Prompts, which clients offer to people as slash commands."""

import re

import mcp_types as types

from ..core.api import Session, shorten, some, tool_call
from ..core.errors import InvalidError

ANY_SKILL = "skill"

_PLACEHOLDER = re.compile(r"\$ARGUMENTS(?:\[(\d{1,4})\]|\b)")
_DESCRIPTION_WIDTH = 200
_FILES_NAMED = 50


async def list_prompts(session: Session) -> types.ListPromptsResult:
    task = types.PromptArgument(name="arguments", description="What to use the skill on.", required=False)
    name = types.PromptArgument(name="name", description="The skill's id or name.", required=True)
    own = [
        types.Prompt(name=name, description=shorten(skill.description, _DESCRIPTION_WIDTH), arguments=[task])
        for name, skill in (await session.published.prompts(ANY_SKILL)).items()
    ]
    first = types.Prompt(name=ANY_SKILL, description="Follow any skill of the library.", arguments=[name, task])
    return types.ListPromptsResult(prompts=[first, *own])


async def get_prompt(session: Session, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    given = {name.lower(): value for name, value in (params.arguments or {}).items()}
    if params.name != ANY_SKILL:
        # A client may hold an older list, from before the skill left the core set.
        known = (await session.published.prompts(ANY_SKILL)).get(params.name)
        name = known.id if known else params.name
    elif not (name := given.get("name", "").strip()):
        raise InvalidError("The prompt skill needs the argument name: a skill's id or name.")
    opened = await session.skills.open(name)
    skill = opened.skill
    parts = [
        f"Follow the skill {skill.id}." + (f" Its folder is {skill.path}." if session.local else ""),
        _filled(opened.with_folder(opened.body.strip()), given.get("arguments", "")),
    ]
    if files := opened.files[1:]:
        opening = tool_call("skill_view", name=skill.id, file_path="<file>")
        parts.append(f"Its files, which {opening} opens: {some(files, _FILES_NAMED)}.")
    if skill.state == "archived":
        parts.append(f"This skill is archived. {tool_call('curate', action='restore', name=skill.id)} brings it back.")
    text = "\n\n".join(parts).encode(errors="replace").decode()
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=shorten(skill.description, _DESCRIPTION_WIDTH), messages=[message])


def _filled(body: str, arguments: str) -> str:
    """Fills `$ARGUMENTS` and `$ARGUMENTS[0]` as Claude Code does. Without a placeholder they come last."""
    words = dict(enumerate(arguments.split()))
    text, filled = _PLACEHOLDER.subn(lambda found: words.get(int(found[1]), "") if found[1] else arguments, body)
    return f"{text}\n\nARGUMENTS: {arguments}" if arguments and not filled else text

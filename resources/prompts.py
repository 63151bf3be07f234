"""Prompts, which clients offer to people as slash commands. Each client hands over the user's words in its own way."""

import re

import mcp_types as types

from ..core.api import OpenFile, Session, shorten, some, takes_single_words, tool_call, with_arguments
from ..core.errors import InvalidError, NotFoundError

ANY_SKILL = "skill"

_DESCRIPTION_WIDTH = 200
_FILES_NAMED = 50
# Claude Code gives each argument one word, and drops the words that are left.
_LATER_WORDS = [str(number) for number in range(2, 21)]
# OpenCode asks for a template, with `$1` as the first argument, and fills in the words itself.
_TEMPLATE = "$1"
_ACTIVE_IN_A_TEMPLATE = re.compile(r"\$\d|!`|(?<![\w`])@[\w.~/]")
"""What OpenCode would replace with a word, run in a shell, or attach as a file."""


async def list_prompts(session: Session) -> types.ListPromptsResult:
    client = session.actor.client
    later = [types.PromptArgument(name=name) for name in _LATER_WORDS if client == "claude-code"]
    name = types.PromptArgument(name="name", description="The skill's id or name.", required=True)
    task = types.PromptArgument(name="arguments", description="What to use the skill on.", required=False)
    # Gemini CLI fills only required arguments. When there is one, it gets all the words, or none without an error.
    only_task = task.model_copy(update={"required": client.startswith("gemini-cli")})
    own = [
        types.Prompt(
            name=name, description=shorten(skill.description, _DESCRIPTION_WIDTH), arguments=[only_task, *later]
        )
        for name, skill in (await session.published.prompts(ANY_SKILL)).items()
    ]
    first = types.Prompt(name=ANY_SKILL, description="Follow any skill of the library.", arguments=[name, task, *later])
    return types.ListPromptsResult(prompts=[first, *own])


async def get_prompt(session: Session, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    given = {name.lower(): value for name, value in (params.arguments or {}).items()}
    words = " ".join(filter(None, map(given.get, ["arguments", *_LATER_WORDS])))
    if params.name == ANY_SKILL:
        if given.get("name") == _TEMPLATE:
            return _result(_pointing_to(tool_call("skill_view", name=_TEMPLATE), words))
        opened, words = await _open_any(session, given.get("name", "").strip(), words)
    else:
        # A client may hold an older list, from before the skill left the core set.
        known = (await session.published.prompts(ANY_SKILL)).get(params.name)
        # OpenCode fetches every template to list its commands. The prompt hook counts the one that is used.
        opened = await session.skills.open(known.id if known else params.name, is_use=words != _TEMPLATE)
    text = _template(opened) if words == _TEMPLATE else _instructions(opened, words)
    if given.get(_LATER_WORDS[-1]):
        text += "\n\nThe user's words may have been cut short here. <command-args> has all of them."
    return _result(text, shorten(opened.skill.description, _DESCRIPTION_WIDTH))


async def _open_any(session: Session, name: str, words: str) -> tuple[OpenFile, str]:
    """Opens the named skill, and gives the words for it. Gemini CLI sends both as the name."""
    if not name:
        raise InvalidError("The prompt skill needs the argument name: a skill's id or name.")
    try:
        return await session.skills.open(name), words
    except (NotFoundError, InvalidError):
        first, *rest = name.split(maxsplit=1)
        if not rest:
            raise
    return await session.skills.open(first), f"{rest[0]} {words}".strip()


def _instructions(opened: OpenFile, words: str | None) -> str:
    """The skill as a message. With None for the words, its placeholders stay."""
    skill, body = opened.skill, opened.with_folder(opened.body.strip())
    parts = [
        f"Follow the skill {skill.id}." + (f" Its folder is {skill.path}." if opened.local else ""),
        body if words is None else with_arguments(body, opened.document, words),
    ]
    if files := opened.files[1:]:
        opening = tool_call("skill_view", name=skill.id, file_path="<file>")
        parts.append(f"Its files, which {opening} opens: {some(files, _FILES_NAMED)}.")
    if skill.state == "archived":
        parts.append(f"This skill is archived. {tool_call('curate', action='restore', name=skill.id)} brings it back.")
    return "\n\n".join(parts)


def _template(opened: OpenFile) -> str:
    """The skill for OpenCode, which knows `$ARGUMENTS`. Text that it would change or run is left for a tool to give."""
    text = _instructions(opened, None)
    if takes_single_words(opened.document) or _ACTIVE_IN_A_TEMPLATE.search(text):
        call = tool_call("skill_view", name=opened.skill.id).replace("$", r"\u0024").replace("`", r"\u0060")
        return _pointing_to(call, _TEMPLATE)
    return text


def _pointing_to(call: str, words: str) -> str:
    return f"Follow the skill that {call} opens. Its placeholders stand for these words.\n\nARGUMENTS: {words}"


def _result(text: str, description: str | None = None) -> types.GetPromptResult:
    content = types.TextContent(text=text.encode(errors="replace").decode())
    return types.GetPromptResult(description=description, messages=[types.PromptMessage(role="user", content=content)])

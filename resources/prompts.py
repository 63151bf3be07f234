"""Prompts, which clients offer to people as slash commands."""

import re
from collections import Counter

import mcp_types as types

from ..core import limits
from ..core.errors import InvalidError
from ..core.library.index import core_skills
from ..core.library.library import Library
from ..core.library.view import fill_folder, read_file
from ..core.skills.names import legal_name
from ..core.store.files import served_files
from ..core.store.records import PLATFORM, Skill
from ..core.text.phrases import call, shorten, some

ANY_SKILL = "skill"

_PLACEHOLDER = re.compile(r"\$ARGUMENTS(?:\[(\d{1,4})\]|\b)")
_DESCRIPTION_WIDTH = 200
_FILES_NAMED = 50


async def offered(library: Library) -> dict[str, Skill]:
    """The skills that have a prompt of their own, by its name: the core ones, then those that only a person starts."""
    core = await core_skills(library)
    manual = [
        skill
        for skill in library.catalogue.served.values()
        if skill.manual and skill.state != "archived" and PLATFORM in (skill.platforms or PLATFORM).split()
    ]
    skills = [*core, *sorted(manual, key=lambda skill: skill.id)][: limits.PROMPTS - 1]
    short = [legal_name(skill.leaf_name) for skill in skills]
    counts = Counter([ANY_SKILL, *short])
    named: dict[str, Skill] = {}
    for name, skill in zip(short, skills, strict=True):
        name = name if counts[name] == 1 else legal_name(skill.id)
        while name in named or name == ANY_SKILL:
            name += "-skill"
        named[name] = skill
    return named


async def list_prompts(library: Library) -> types.ListPromptsResult:
    task = types.PromptArgument(name="arguments", description="What to use the skill on.", required=False)
    name = types.PromptArgument(name="name", description="The skill's id or name.", required=True)
    own = [
        types.Prompt(name=name, description=shorten(skill.description, _DESCRIPTION_WIDTH), arguments=[task])
        for name, skill in (await offered(library)).items()
    ]
    first = types.Prompt(name=ANY_SKILL, description="Follow any skill of the library.", arguments=[name, task])
    return types.ListPromptsResult(prompts=[first, *own])


async def get_prompt(library: Library, params: types.GetPromptRequestParams, local: bool) -> types.GetPromptResult:
    from ..core.skills.document import read_skill

    given = {name.lower(): value for name, value in (params.arguments or {}).items()}
    if params.name != ANY_SKILL:
        # A client may hold an older list, from before the skill left the core set.
        known = (await offered(library)).get(params.name)
        skill = await library.resolve(known.id if known else params.name)
    elif given.get("name", "").strip():
        skill = await library.resolve(given["name"].strip())
    else:
        raise InvalidError("The prompt skill needs the argument name: a skill's id or name.")
    body = read_skill(read_file(skill, skill.main), skill.leaf_name).body.strip()
    parts = [
        f"Follow the skill {skill.id}." + (f" Its folder is {skill.path}." if local else ""),
        _filled(fill_folder(body, skill) if local else body, given.get("arguments", "")),
    ]
    if files := served_files(skill)[1:]:
        opening = call("skill_view", name=skill.id, file_path="<file>")
        parts.append(f"Its files, which {opening} opens: {some(files, _FILES_NAMED)}.")
    if skill.state == "archived":
        parts.append(f"This skill is archived. {call('curate', action='restore', name=skill.id)} brings it back.")
    await library.use(skill)
    text = "\n\n".join(parts).encode(errors="replace").decode()
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=shorten(skill.description, _DESCRIPTION_WIDTH), messages=[message])


def _filled(body: str, arguments: str) -> str:
    """As Claude Code does it: `$ARGUMENTS[0]` is the first word, and a skill with no placeholder gets them last."""
    words = dict(enumerate(arguments.split()))
    text, filled = _PLACEHOLDER.subn(lambda found: words.get(int(found[1]), "") if found[1] else arguments, body)
    return f"{text}\n\nARGUMENTS: {arguments}" if arguments and not filled else text

"""skill_search: the best skills for a task, or a suggestion for a prompt."""

from typing import TYPE_CHECKING

from pydantic import Field

from ..core.api import Skill, one_line
from .calls.arguments import Arguments
from .calls.base import Call, Tool
from .replies.suggestion_text import hit_line, suggestion_text
from .replies.wording import notice_line

if TYPE_CHECKING:
    from ..core.api.search import Found

_MOST_HITS = 100
# Descriptions are shown whole, because their end often says when to use the skill. Only an absurd one is cut.
_WIDTH = 2_000
_MEMORY_WIDTH = 600
_CLOSING_BYTES = 1_000
_OPEN = 'Open what fits with skill_view(name="<id>") before you start. If nothing fits, go on without.'
_AGAIN = "search again in the field's own terms and the library's language"
_WEAK = f'These hits are weak. Open one with skill_view(name="<id>") only if it fits. Else {_AGAIN}, or go on without.'
_SAVE = 'and save what you work out with skill_manage(action="create")'


class SearchArguments(Arguments):
    query: str = Field(description="The task, in the skills' language (usually English).")
    limit: int = Field(5, ge=1)
    category: str = Field("", description="Search only this category.")
    suggest: bool = Field(False, description="For prompt hooks only.")
    conversation: str = Field("", description="For prompt hooks only.")


async def run(call: Call, arguments: SearchArguments) -> str:
    if arguments.suggest:
        return suggestion_text(await call.session.suggestions.for_prompt(arguments.query, arguments.conversation))
    category = arguments.category.strip()
    found = await call.session.search.find(arguments.query, min(arguments.limit, _MOST_HITS), category or None)
    memory = [f"Memory: {one_line(entry, _MEMORY_WIDTH)}" for entry in found.memory]
    room = call.page_bytes - _CLOSING_BYTES - len("\n".join(memory).encode())
    hits = [] if found.fit == "none" else _hit_lines([hit.skill for hit in found.hits], room)
    lines = [*hits, *memory, ""] if hits or memory else []
    lines.append(_next_step(found, category, call.session.actor.may_write))
    if call.first("search") and (waiting := await call.session.overview.notice()):
        lines.append(notice_line(waiting, call.session.page_url))
    return "\n".join(lines)


def _next_step(found: "Found", category: str, may_save: bool) -> str:
    if found.fit != "none":
        return _OPEN if found.fit == "good" else _WEAK
    again = "leave category out" if category else _AGAIN
    return f"No skill matches. If one should, {again}. Else go on without{', ' + _SAVE if may_save else ''}."


def _hit_lines(skills: list[Skill], room: int) -> list[str]:
    lines: list[str] = []
    for skill in skills:
        line = hit_line(skill, _WIDTH)
        if (room := room - len(line.encode()) - 1) < 0 and lines:
            return [*lines, f"Left out for room: {len(skills) - len(lines)} weaker hits."]
        lines.append(line)
    return lines


TOOL = Tool(
    "skill_search",
    "Find the user's saved skills: proven procedures, conventions and pitfalls. Call it before you start any task, "
    "even one you know how to do, then open the best hit with skill_view.",
    SearchArguments,
    run,
    read_only=True,
)

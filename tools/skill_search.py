"""skill_search: the best skills for a task."""

from pydantic import Field

from ..core.api import Skill, skill_line
from .arguments import Arguments
from .base import Call, Tool
from .wording import notice_line

_MOST_HITS = 100
# Descriptions are shown whole, because a cut takes the "use when". This stops only an absurd one.
_WIDTH = 2_000
_OPEN = 'Open what fits with skill_view(name="<id>") before you start. If nothing fits, go on without.'
_CLOSING_BYTES = 1_000


class SearchArguments(Arguments):
    query: str = Field(description="The task, in full sentences or keywords.")
    limit: int = Field(5, ge=1)
    category: str = Field("", description="Search only this category.")


async def run(call: Call, arguments: SearchArguments) -> str:
    category = arguments.category.strip()
    hits = await call.session.skills.search(arguments.query, min(arguments.limit, _MOST_HITS), category or None)
    if hits:
        lines = [*_hit_lines([hit.skill for hit in hits], call.page_bytes - _CLOSING_BYTES), "", _OPEN]
    else:
        wider = "leave category out" if category else "browse with skill_view()"
        lines = [f"No skill matches. Try other words, or {wider}. If the task teaches you something, save a skill."]
    if call.first("search") and (waiting := await call.session.skills.notice()):
        lines.append(notice_line(waiting))
    return "\n".join(lines)


def _hit_lines(skills: list[Skill], room: int) -> list[str]:
    lines: list[str] = []
    for skill in skills:
        line = skill_line(skill, _WIDTH) + ("" if skill.state == "active" else f" [{skill.state}]")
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

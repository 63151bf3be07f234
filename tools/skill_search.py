"""The best skills for a task."""

from ..core.library.index_layout import skill_line
from ..core.library.notice import notice
from ..core.search.query import search
from ..core.store.records import Skill
from .base import Arguments, Call, Tool, integer, string

_MOST_HITS = 100
# Descriptions are shown whole, because a cut takes the "use when". This stops only an absurd one.
_WIDTH = 2_000
_OPEN = 'Open what fits with skill_view(name="<id>") before you start. If nothing fits, go on without.'
_CLOSING_BYTES = 1_000


async def run(call: Call, arguments: Arguments) -> str:
    category = arguments.get("category", "").strip()
    limit = min(arguments.get("limit", 5), _MOST_HITS)
    hits = await search(call.library, arguments["query"], limit, category or None)
    lines: list[str] = []
    room = call.page_bytes - _CLOSING_BYTES
    for hit in hits:
        line = _line(hit.skill)
        if (room := room - len(line.encode()) - 1) < 0 and lines:
            lines.append(f"Left out for room: {len(hits) - len(lines)} weaker hits.")
            break
        lines.append(line)
    if lines:
        lines += ["", _OPEN]
    else:
        wider = "leave category out" if category else "browse with skill_view()"
        lines.append(f"No skill matches. Try other words, or {wider}. If the task teaches you something, save a skill.")
    if call.first("search") and (waiting := await notice(call.library)):
        lines.append(waiting)
    return "\n".join(lines)


def _line(skill: Skill) -> str:
    return skill_line(skill, _WIDTH) + ("" if skill.state == "active" else f" [{skill.state}]")


TOOL = Tool(
    "skill_search",
    "Find the user's saved skills: proven procedures, conventions and pitfalls. Call it before you start any task, "
    "even one you know how to do, then open the best hit with skill_view.",
    properties={
        "query": string("The task, in full sentences or keywords."),
        "limit": integer(minimum=1, default=5),
        "category": string("Search only this category."),
    },
    run=run,
    required=["query"],
    read_only=True,
)

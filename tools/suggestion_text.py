"""A suggestion as the model reads it. `skill_search` and `skillkeep hook` share it, so it imports nothing heavy."""

from ..core import limits
from ..core.api import Skill, skill_line
from ..core.api.suggestions import Suggestion

_HEAD = 'Saved skills that fit this request. Before you start, open the best with skill_view(name="<id>"):'
_SHORTEST_DESCRIPTION = 40


def suggestion_text(suggestion: Suggestion) -> str:
    """Returns one line for each skill under a short one, within the limit. With no skill, it returns no text at all."""
    lines: list[str] = []
    room = limits.SUGGESTION_CHARACTERS - len(_HEAD)
    for number, skill in enumerate(suggestion.skills):
        share = room // (len(suggestion.skills) - number)
        if len(line := _line(skill, share - 1)) < room:
            lines.append(line)
            room -= len(line) + 1
    return "\n".join([_HEAD, *lines]) if lines else ""


def hit_line(skill: Skill, width: int) -> str:
    return skill_line(skill, width) + ("" if skill.state == "active" else f" [{skill.state}]")


def _line(skill: Skill, room: int) -> str:
    """Returns the skill's line with as much of its description as fits. Escapes can make that less than it seems."""
    width = room
    while width >= _SHORTEST_DESCRIPTION and (over := len(hit_line(skill, width)) - room) > 0:
        width -= over
    return hit_line(skill, width if width >= _SHORTEST_DESCRIPTION else 0)

"""A suggestion as the model reads it. `skill_search` and `skillkeep hook` share it, so it imports nothing heavy."""

import re
from typing import TYPE_CHECKING

from ...core import limits
from ...core.api import Skill, one_line, shorten, skill_line, tool_call

if TYPE_CHECKING:
    from ...core.api.suggestions import Reminder, Suggestion

_HEAD = 'Saved skills that fit this request. Before you start, open the best with skill_view(name="<id>"):'
_SHORTEST_DESCRIPTION = 40
_ENTRY_WIDTH, _NAME_WIDTH = 250, 64


def suggestion_text(suggestion: "Suggestion") -> str:
    """Returns one line for each skill under a short one, then the reminder. With neither, it returns no text."""
    lesson = [_lesson_line(suggestion.reminder)] if suggestion.reminder else []
    lines: list[str] = []
    room = limits.SUGGESTION_CHARACTERS - len("\n".join([_HEAD, *lesson]))
    for number, skill in enumerate(suggestion.skills):
        share = room // (len(suggestion.skills) - number)
        if len(line := _line(skill, share - 1)) < room:
            lines.append(line)
            room -= len(line) + 1
    return "\n".join([_HEAD, *lines, *lesson] if lines else lesson)


def under_server_name(text: str, name: str) -> str:
    """Puts a server's name above its suggestion. The room for that is taken from descriptions, the last hit's first."""
    lines = [f"From the `{one_line(name, _NAME_WIDTH)}` server:", *text.split("\n")]
    for at in reversed(range(len(lines))):
        over = len("\n".join(lines)) - limits.SUGGESTION_CHARACTERS
        if over > 0 and (hit := re.fullmatch(r"(- .+?): (.+?)( \[(?:stale|archived)\])?", lines[at])):
            start, description, state = hit.groups("")
            width = len(description) - over
            lines[at] = start + (f": {shorten(description, width)}" if width >= _SHORTEST_DESCRIPTION else "") + state
    return "\n".join(lines)[: limits.SUGGESTION_CHARACTERS]


def _lesson_line(reminder: "Reminder") -> str:
    if reminder.known:
        entry = one_line(reminder.known, _ENTRY_WIDTH)[:_ENTRY_WIDTH]
        return f'Lesson: the user has said this before, and memory holds it: "{entry}" Follow it. Do not save it again.'
    target, scope = "user" if reminder.is_personal else "memory", "project" if reminder.project else "global"
    call = tool_call("memory", action="add", target=target, scope=scope, content="<the rule, in one sentence>")
    line = f"Lesson: if the user means this instruction to last, save it now with Skillkeep's {call}."
    if reminder.project:
        return f"{line} It then holds in {reminder.project} alone. If it is for all projects, make it global."
    return line


def hit_line(skill: Skill, width: int) -> str:
    return skill_line(skill, width) + ("" if skill.state == "active" else f" [{skill.state}]")


def _line(skill: Skill, room: int) -> str:
    """Returns the skill's line with as much of its description as fits. Escapes can make that less than it seems."""
    width = room
    while width >= _SHORTEST_DESCRIPTION and (over := len(hit_line(skill, width)) - room) > 0:
        width -= over
    return hit_line(skill, width if width >= _SHORTEST_DESCRIPTION else 0)

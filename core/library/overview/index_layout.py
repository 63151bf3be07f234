"""Laying out the index within its budget. Pure: the same skills always give the same bytes."""

from collections.abc import Iterable, Sequence

from ... import limits
from ...store.records import Skill
from ...text.phrases import counted, shorten, tool_call
from ...text.quoting import visible
from ..categories import EVERYTHING, count_below, within

# The general guidance and the notice follow it in the same reply, and should fit the limit with it.
_BUDGET = limits.INDEX_CHARACTERS - 400
_CORE_SHARE = 2_200
# Below about 100 characters a description loses its "use when", and misleads more than it helps.
_WIDTHS = (limits.DESCRIPTION_CHARACTERS, 400, 300, 240, 200, 160, 130, 100)
_CATEGORY_WIDTH = 200
_HOW = 'Open one with skill_view(name="<id>"). Before a task, find the best with skill_search(query="<the task>").'
_OPEN = 'Open a category with skill_view(category="<category>").'
_EMPTY = 'No skills yet. Save the first with skill_manage(action="create", name="<name>", content="<SKILL.md>").'


def lay_out_index(skills: Sequence[Skill], core: Sequence[Skill]) -> str:
    """The core skills, then as much of the rest as fits. `skills` are in the order of their ids."""
    if not skills:
        return f"# Skills\n{_EMPTY}"
    lines = [f"# Skills ({len(skills):,})", _HOW]
    if core_lines := _described(core, _CORE_SHARE) or _leading((skill_line(s, 0) for s in core), _CORE_SHARE):
        lines += ["", "## Core", *core_lines]
    shown = {skill.key for skill in core[: len(core_lines)]}
    if rest := [skill for skill in skills if skill.key not in shown]:
        lines += ["", "## Others"] if core_lines else [""]
        room = _BUDGET - _size(lines)
        lines += _described(rest, room) or _folded(skills, rest, room)
    return "\n".join(lines)


def lay_out_category(skills: Sequence[Skill], category: str) -> str:
    """Every skill of a category: its own first, then those of the categories below it. It may take several pages."""
    inside = within(skills, category)
    depth = category.count("/") + 1 if category else 0
    inside.sort(key=lambda skill: skill.id.count("/") > depth)
    lines = [f"# Skills in {visible(category) or 'the library'} ({len(inside):,})", _HOW]
    if below := count_below(inside, category):
        lines += ["", "## Categories", _OPEN, *(_category_line(*item) for item in below.items()), "", "## Skills"]
    else:
        lines.append("")
    listed = _described(inside, limits.PAGE_BYTES // 2, widths=(limits.DESCRIPTION_CHARACTERS,))
    return "\n".join(lines + (listed or [skill_line(skill, _CATEGORY_WIDTH) for skill in inside]))


def skill_line(skill: Skill, width: int) -> str:
    """`- id: description`, or the id alone when the width is zero."""
    description = f": {shorten(skill.description, width)}" if width and skill.description else ""
    return visible(f"- {skill.id}{description}")


def _described(skills: Sequence[Skill], room: int, widths: Sequence[int] = _WIDTHS) -> list[str]:
    """All of the skills with the longest descriptions that fit, or nothing."""
    for width in widths:
        lines = _leading((skill_line(skill, width) for skill in skills), room)
        if len(lines) == len(skills):
            return lines
    return []


def _folded(skills: Sequence[Skill], rest: Sequence[Skill], room: int) -> list[str]:
    """Categories with counts and the skills outside any. Spare room opens the smallest categories."""
    counts = count_below(skills)
    groups: dict[str, list[Skill]] = {}
    for skill in rest:
        groups.setdefault(skill.id.partition("/")[0] if "/" in skill.id else "", []).append(skill)
    loose = groups.pop("", [])
    room -= len(_left_out(len(rest), len(groups), True)) + 1

    # When not even the categories fit, the largest are named, and skills outside any keep a share.
    largest = sorted(groups, key=lambda name: -counts[name])
    share = room - min(_size(skill_line(skill, 0) for skill in loose), room // 3)
    named = largest[: len(_leading((_category_line(name, counts[name]) for name in largest), share))]
    blocks = {name: [_category_line(name, counts[name])] for name in sorted(named)}
    room -= sum(map(_size, blocks.values()))

    loose_lines = _described(loose, room) or _leading((skill_line(skill, 0) for skill in loose), room)
    room -= _size(loose_lines)
    unlisted = len(rest) - len(loose_lines)
    complete = len(named) == len(groups) and len(loose_lines) == len(loose)
    for name in reversed(named if complete else []):
        ids = _leading((f"  {skill_line(skill, 0)}" for skill in groups[name]), room)
        if len(ids) < len(groups[name]):
            break
        blocks[name] += ids
        room, unlisted = room - _size(ids), unlisted - len(ids)
    closing = _left_out(unlisted, len(groups) - len(named), bool(blocks))
    return [*(line for block in blocks.values() for line in block), *loose_lines, closing]


def _left_out(skills: int, categories: int, any_named: bool) -> str:
    parts = [counted(skills, "skill")] if skills else []
    parts += [counted(categories, "category", "categories")] if categories else []
    missing = ", ".join(parts) + (", and " if parts else "") + "all descriptions"
    everything = f"{tool_call('skill_view', category=EVERYTHING)} lists everything."
    return f"\nLeft out for room: {missing}. {_OPEN + ' ' if any_named else ''}{everything}"


def _category_line(name: str, count: int) -> str:
    return f"- {visible(name)}/ ({counted(count, 'skill')})"


def _leading(lines: Iterable[str], room: int) -> list[str]:
    """As many of the first lines as fit."""
    taken: list[str] = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        taken.append(line)
    return taken


def _size(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)

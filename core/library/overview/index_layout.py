"""Laying out the index within its budget. Pure: the same skills always give the same bytes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from ... import limits
from ...store.records import Skill
from ...text.phrases import counted, shorten, tool_call
from ...text.quoting import visible
from ..categories import EVERYTHING, count_below, within

# The general guidance and the notice follow it in the same reply, and should fit the limit with it.
_BUDGET = limits.INDEX_CHARACTERS - 400
_PROJECT_SHARE, _CORE_SHARE, _REST_SHARE = 1_800, 2_200, 800
# Below about 100 characters a description loses its "use when", and misleads more than it helps.
_WIDTHS = (limits.DESCRIPTION_CHARACTERS, 400, 300, 240, 200, 160, 130, 100)
_CATEGORY_WIDTH = 200
_HOW = 'Open one with skill_view(name="<id>"). Before a task, find the best with skill_search(query="<the task>").'
_OPEN = 'Open a category with skill_view(category="<category>").'
_EMPTY = 'No skills yet. Save the first with skill_manage(action="create", name="<name>", content="<SKILL.md>").'


def lay_out_index(skills: Sequence[Skill], core: Sequence[Skill], own: Sequence[Skill] = ()) -> str:
    """The project's `own` skills, the core skills, then as much of the rest as fits. `skills` are sorted by id."""
    if not skills:
        return f"# Skills\n{_EMPTY}"
    lines = [f"# Skills ({len(skills):,})", _HOW]
    shown: set[int] = set()
    # Where not all of the project's skills fit, those that are used come first.
    own = sorted(own, key=lambda skill: skill not in core)
    for heading, leading, share in (("## This project", own, _PROJECT_SHARE), ("## Core", core, _CORE_SHARE)):
        leading = [skill for skill in leading if skill.key not in shown]
        if listed := _listed(leading, min(share, _BUDGET - _REST_SHARE - _size(lines))):
            lines += ["", heading, *listed]
            shown |= {skill.key for skill in leading[: len(listed)]}
    if rest := [skill for skill in skills if skill.key not in shown]:
        lines += ["", "## Others"] if shown else [""]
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
    description = f": {shorten(skill.purpose, width)}" if width and skill.description else ""
    return visible(f"- {skill.id}{description}")


def _described(skills: Sequence[Skill], room: int, widths: Sequence[int] = _WIDTHS) -> list[str]:
    """All of the skills with the longest descriptions that fit, or nothing."""
    for width in widths:
        lines = _leading((skill_line(skill, width) for skill in skills), room)
        if len(lines) == len(skills):
            return lines
    return []


def _listed(skills: Sequence[Skill], room: int) -> list[str]:
    """As many of the first skills as fit, with descriptions for as many of those as the room that is left allows."""
    if lines := _described(skills, room):
        return lines
    ids = _leading((skill_line(skill, 0) for skill in skills), room)
    return _with_descriptions(skills, ids, room - _size(ids))


def _with_descriptions(skills: Sequence[Skill], lines: list[str], spare: int) -> list[str]:
    """The lines that name the first of the skills, with short descriptions added until the spare room is used."""
    described: list[str] = []
    for skill, line in zip(skills, lines, strict=False):
        addition = skill_line(skill, _WIDTHS[-1]).removeprefix(skill_line(skill, 0))
        fits = len(addition) <= spare
        described.append(line + addition if fits else line)
        spare -= len(addition) if fits else 0
    return described


def _folded(skills: Sequence[Skill], rest: Sequence[Skill], room: int) -> list[str]:
    """Categories with counts, and the skills outside any. Spare room goes to the categories' skills."""
    counts = count_below(skills)
    groups: dict[str, list[Skill]] = {}
    for skill in rest:
        groups.setdefault(skill.id.partition("/")[0] if "/" in skill.id else "", []).append(skill)
    loose = groups.pop("", [])
    room -= len(_left_out(len(rest), len(groups), "some descriptions", True)) + 1

    # When not even the categories fit, the largest are named, and skills outside any keep a share.
    largest = sorted(groups, key=lambda name: -counts[name])
    share = room - min(_size(skill_line(skill, 0) for skill in loose), room // 3)
    named = largest[: len(_leading((_category_line(name, counts[name]) for name in largest), share))]
    headings = {name: _category_line(name, counts[name]) for name in sorted(named)}
    room -= _size(headings.values())

    loose_lines = _described(loose, room) or _leading((skill_line(skill, 0) for skill in loose), room)
    room -= _size(loose_lines)
    complete = len(named) == len(groups) and len(loose_lines) == len(loose)
    inside: dict[str, list[str]] = {}
    for name in reversed(named if complete else []):
        ids = _leading((f"  {skill_line(skill, 0)}" for skill in groups[name]), room)
        if len(ids) < len(groups[name]):
            break
        inside[name], room = ids, room - _size(ids)

    if loose_lines and loose_lines[0] == skill_line(loose[0], 0):
        room += _size(loose_lines)
        loose_lines = _with_descriptions(loose, loose_lines, room - _size(loose_lines))
        room -= _size(loose_lines)
    for name, ids in inside.items():
        inside[name] = _with_descriptions(groups[name], ids, room)
        room -= _size(inside[name]) - _size(ids)
    inside |= _first_of_each({name: groups[name] for name in headings if name not in inside}, room)

    lines = [*(line for name, heading in headings.items() for line in (heading, *inside.get(name, ()))), *loose_lines]
    listed = len(lines) - len(headings)
    descriptions = "some descriptions" if any(": " in line for line in lines) else "all descriptions"
    return [*lines, _left_out(len(rest) - listed, len(groups) - len(named), descriptions, bool(headings))]


def _first_of_each(groups: Mapping[str, Sequence[Skill]], room: int) -> dict[str, list[str]]:
    """The first skills of categories that are too large to list, described, taken from each in turn."""
    taken: dict[str, list[str]] = {}
    for turn in zip_longest(*groups.values()):
        for name, skill in zip(groups, turn, strict=True):
            if skill:
                line = f"  {skill_line(skill, _WIDTHS[-1])}"
                if (room := room - len(line) - 1) < 0:
                    return taken
                taken.setdefault(name, []).append(line)
    return taken


def _left_out(skills: int, categories: int, descriptions: str, any_named: bool) -> str:
    parts = [counted(skills, "skill")] if skills else []
    parts += [counted(categories, "category", "categories")] if categories else []
    missing = ", ".join(parts) + (", and " if parts else "") + descriptions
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

"""What an agent is told at the start: the server's instructions, and the reply to a bare `skill_view`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core import limits
from ..core.api import Overview, bullet, counted, one_line, passage, skill_line, tool_call, visible
from .replies.wording import notice_line

FIRST_LINE = (
    "Skillkeep holds this user's skills and memory. Call skill_view once at the start. Before each task call "
    "skill_search, then open and follow what fits. Afterwards save what you learned with skill_manage or memory."
)
"""All that Codex shows of the instructions, so it must stay within 250 characters."""

_PERSONAL = "This is the user's personal library. If a team's is connected too, what teammates need belongs there."
_TEAMS = (
    "This is a team's shared library: save here only what teammates need. What is personal belongs in the user's own "
    'library if one is connected, else in memory with target="user", which only they and the owner see.'
)
_CORE_WIDTHS = (200, 100)
_CORE_LINE = 1_000


@dataclass(frozen=True, slots=True)
class _Section:
    heading: str
    entries: list[str]
    rest: str
    """The call that gets all of it."""

    def whole(self) -> str:
        return "\n".join([self.heading, *self.entries])

    def fitted(self, room: int) -> str:
        """Whole entries only: half of a rule can say the opposite of the rule."""
        if len(whole := self.whole()) <= room:
            return whole
        room -= len(self._with([]))
        kept: list[str] = []
        for entry in self.entries:
            if len(entry) < room:
                kept.append(entry)
                room -= len(entry) + 1
        return self._with(kept)

    def least(self) -> int:
        """The room that it needs even when every entry is left out."""
        return min(len(self.whole()), len(self._with([])))

    def _with(self, kept: list[str]) -> str:
        missing = counted(len(self.entries) - len(kept), "entry", "entries")
        return "\n".join([self.heading, *kept, f"Left out for room: {missing}. Call {self.rest}."])


def instructions(overview: Overview, page: str = "") -> str:
    """The server's instructions. The most important part comes first, because clients cut off their end."""
    closing = f"Notice: {one_line(overview.fault)}"[:400] if overview.fault else notice_line(overview.waiting, page)
    sections = _sections(overview)
    first_line = FIRST_LINE.replace("this user's", "this team's") if overview.is_shared else FIRST_LINE
    whose = _TEAMS if overview.is_shared else _PERSONAL
    parts = ["\n\n".join(filter(None, [first_line, whose, _project_line(overview)]))]
    room = limits.INSTRUCTIONS_CHARACTERS - len(parts[0]) - len(closing) - 2
    if overview.unseen_core or overview.core:
        spare = room - sum(len(section.whole()) + 2 for section in sections) - 2
        parts.append(_core_skills(overview, spare))
        room -= len(parts[-1]) + 2
    for position, section in enumerate(sections, 1):
        parts.append(section.fitted(room - 2 - sum(later.least() + 2 for later in sections[position:])))
        room -= len(parts[-1]) + 2
    return "\n\n".join(filter(None, [*parts, closing]))


def first_page(overview: Overview, page: str = "") -> str:
    """The index, with all that a new conversation should know."""
    parts = [
        overview.index,
        _TEAMS if overview.is_shared else "",
        _project_line(overview),
        *(section.whole() for section in _sections(overview)),
    ]
    parts.append(_facts(f"## Newest facts of the project {overview.project}", overview.project_facts, scope="project"))
    parts.append(_facts("## Newest facts", overview.facts))
    parts += [
        f"## Project instructions from {visible(str(file.path))}\n{passage(file.text)}"
        for file in overview.project_files or ()
    ]
    if overview.project_files == []:
        parts.append("## Project instructions\nNone: the project has no AGENTS.md, CLAUDE.md or HARNESS.md.")
    if overview.unused_workdir:
        parts.append(f"## Project instructions\nNot shown, and workdir is ignored: {one_line(overview.unused_workdir)}")
    fault = f"Notice: {one_line(overview.fault)}" if overview.fault else ""
    return "\n\n".join(filter(None, [*parts, fault, notice_line(overview.waiting, page)]))


def _core_skills(overview: Overview, room: int) -> str:
    """The core skills with the longest descriptions that fit, or else only their names."""
    title, unseen = "## Core skills (open with skill_view)", [visible(name) for name in overview.unseen_core]
    for width in _CORE_WIDTHS:
        lines = [title, *(f"- {name}" for name in unseen), *(skill_line(skill, width) for skill in overview.core)]
        if len(text := "\n".join(lines)) <= room:
            return text
    names = ", ".join(unseen + [visible(skill.id) for skill in overview.core])
    return f"{title}\n{names if len(names) <= _CORE_LINE else 'Left out for room. Call skill_view().'}"


def _project_line(overview: Overview) -> str:
    if overview.project is None:
        return ""
    return (
        f'You are in the project {overview.project}. Save what is true of this repository with scope="project". '
        "What is true of the person, or everywhere, is global."
    )


def _facts(heading: str, facts: Sequence[str], **scope: str) -> str:
    heading += f" ({tool_call('memory', action='read', target='fact', **scope)} gives all)"
    lines = [visible(fact) if fact.startswith("{") else bullet(fact) for fact in facts]
    return "\n".join([heading, *lines]) if lines else ""


def _sections(overview: Overview) -> list[_Section]:
    heading, _, guidance = overview.guidance.partition("\n")
    sections = [
        _Section(heading, [guidance], tool_call("skill_view", model=(overview.model or "<your model>")[:100])),
        _Section(
            f"## Memory of the project {overview.project}",
            _bullets(overview.project_memory),
            tool_call("memory", action="read", scope="project"),
        ),
        _Section("## User profile", _bullets(overview.profile), tool_call("memory", action="read", target="user")),
        _Section("## Memory", _bullets(overview.memory), tool_call("memory", action="read")),
    ]
    return [section for section in sections if section.entries]


def _bullets(entries: Sequence[str]) -> list[str]:
    return [bullet(entry) for entry in entries]

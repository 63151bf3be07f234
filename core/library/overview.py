"""What an agent is told at the start: the server's instructions, and the reply to a bare `skill_view`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import limits
from ..errors import SkillkeepError
from ..text.phrases import call, counted
from .access import Actor
from .guidance import guidance_for
from .index import last_known_core, render_index
from .index_layout import skill_line
from .library import Library
from .memory import newest_facts, read_entries
from .notice import notice
from .project_instructions import project_files

FIRST_LINE = (
    "Skillkeep holds this user's skills and memory. Call skill_view once at the start. Before each task call "
    "skill_search, then open and follow what fits. Afterwards save what you learned with skill_manage or memory."
)
"""All that Codex shows of the instructions, so it must stay within 250 characters."""

_FACT_CHARACTERS = 2_000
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
        return min(len(self.whole()), len(self._with([])))

    def _with(self, kept: list[str]) -> str:
        missing = counted(len(self.entries) - len(kept), "entry", "entries")
        return "\n".join([self.heading, *kept, f"Left out for room: {missing}. Call {self.rest}."])


async def instructions(library: Library, actor: Actor, model: str | None) -> str:
    """Most important first, because clients cut them. It scans nothing, and a broken home never fails it."""
    try:
        unseen, core = await last_known_core(library)
        closing = await notice(library)
    except SkillkeepError as error:
        unseen, core, closing = [], [], f"Notice: {error}"[:400]
    sections = _sections(library, actor, model)
    room = limits.INSTRUCTIONS_CHARACTERS - len(FIRST_LINE) - len(closing) - 2
    parts = [FIRST_LINE]
    if unseen or core:
        spare = room - sum(len(section.whole()) + 2 for section in sections) - 2
        title = "## Core skills (open with skill_view)"
        described = (
            "\n".join([title, *(f"- {name}" for name in unseen), *(skill_line(skill, width) for skill in core)])
            for width in _CORE_WIDTHS
        )
        names = ", ".join(unseen + [skill.id for skill in core])
        brief = f"{title}\n{names if len(names) <= _CORE_LINE else 'Left out for room. Call skill_view().'}"
        parts.append(next((text for text in described if len(text) <= spare), brief))
        room -= len(parts[-1]) + 2
    for position, section in enumerate(sections, 1):
        parts.append(section.fitted(room - 2 - sum(later.least() + 2 for later in sections[position:])))
        room -= len(parts[-1]) + 2
    return "\n\n".join(filter(None, [*parts, closing]))


async def overview(library: Library, actor: Actor, model: str | None, workdir: str | None, cwd: Path | None) -> str:
    """The index, with all that a new conversation should know."""
    project = project_files(library, workdir, cwd) if workdir else []
    parts = [await render_index(library), *(section.whole() for section in _sections(library, actor, model))]
    if facts := _readable(lambda: newest_facts(library.home, _FACT_CHARACTERS).strip().splitlines()):
        parts.append("\n".join([f"## Newest facts ({call('memory', action='read', target='fact')} gives all)", *facts]))
    parts += [f"## Project instructions from {file.path}\n{file.text}" for file in project]
    if workdir and not project:
        parts.append("## Project instructions\nNone: the project has no AGENTS.md, CLAUDE.md or HARNESS.md.")
    return "\n\n".join(filter(None, [*parts, await notice(library)]))


def _sections(library: Library, actor: Actor, model: str | None) -> list[_Section]:
    home = library.home
    heading, _, guidance = guidance_for(home, model).partition("\n")
    profile = _readable(lambda: _bullets(read_entries(home, "user"))) if actor.scope == "owner" else []
    memory = _readable(lambda: _bullets(read_entries(home, "memory")))
    sections = [
        _Section(heading, [guidance], call("skill_view", model=(model or "<your model>")[:100])),
        _Section("## User profile", profile, call("memory", action="read", target="user")),
        _Section("## Memory", memory, call("memory", action="read")),
    ]
    return [section for section in sections if section.entries]


def _bullets(entries: list[str]) -> list[str]:
    return [entry if entry.startswith("- ") else f"- {entry}" for entry in map(str.strip, entries) if entry]


def _readable(read: Callable[[], list[str]]) -> list[str]:
    """An unreadable file is not an empty one, and is no reason to withhold the rest."""
    try:
        return [entry for entry in read() if entry]
    except SkillkeepError as error:
        return [f"[Not shown: {error}]"]

"""A review with no model: the shortlist and the skills' text, for the calling agent to judge."""

from dataclasses import dataclass, field

from ...errors import RefusedError, SkillkeepError
from ...library.callers.audience import Audience
from ...library.library import Library
from ...library.view import read_file
from ...llm.prompt import load_prompt
from ...store.files import served_files
from ...text.encoding import decode, is_binary
from ...text.phrases import counted, tool_call
from ...text.quoting import tagged
from ..report import leave_report, section
from ..state import note_review
from .case_text import show_case, show_skill
from .shortlist import SEEN, Case, is_reviewable, make_shortlist, note_reviewed

_MOST_CASES = 20
_SHORT_TEXT = 400
_FOOTER_BYTES = 200


@dataclass(slots=True)
class Briefing:
    text: str
    cases: list[Case] = field(default_factory=list[Case])
    left: int = 0


async def brief(library: Library, audience: Audience, size: int, *, record: bool) -> Briefing:
    """As many cases as fit in `size` bytes. With `record` they count as reviewed, and the next call gives others.

    An agent is given those of its own project, and the global ones.
    """
    among = None if audience.is_person else {s.key for s in await library.skills(hidden=True, audience=audience)}
    cases = await make_shortlist(library, among)
    briefing = _fit(cases, size) if cases else Briefing("Nothing to review: no skill of the curator's needs a look.")
    if record:
        await note_reviewed(library, [(case, case.revisions(), SEEN) for case in briefing.cases])
        summary = f"Handed {counted(len(briefing.cases), 'case')} to an agent, and changed nothing."
        await leave_report(library, "review", summary, section("Cases", (case.title for case in briefing.cases)))
        await note_review(library)
    return briefing


async def show_whole(library: Library, audience: Audience, name: str) -> str:
    """One skill with the text of all its files. Reading it here is not a use."""
    skill = await library.resolve(name, audience=audience)
    if not is_reviewable(library, skill):
        raise RefusedError(
            f"{skill.id} is not the curator's to review: only live, unpinned skills that agents made are.",
            f"Open it with {tool_call('skill_view', name=skill.id)}.",
        )
    parts = [show_skill(skill)]
    for file in audience.allowed_files(skill, served_files(skill)[1:]):
        data = read_file(skill, file)
        text = f"[binary, {counted(len(data), 'byte')}]" if is_binary(data) else decode(data).text.rstrip()
        parts.append(tagged("file", text, path=file) + "\n")
    return "".join(parts)


def _fit(cases: list[Case], size: int) -> Briefing:
    parts = [load_prompt(__file__, "briefing") + "\n"]
    room = size - len(parts[0].encode()) - _FOOTER_BYTES
    urgent, routine = [case for case in cases if case.urgent], [case for case in cases if not case.urgent]
    shown: list[Case] = []
    # Findings leave a quarter of the room to the routine cases, so that every skill gets its turn.
    for_routine = room // 4 if routine else 0
    for group, spared, most in ((urgent, for_routine, _MOST_CASES * 3 // 4), (routine, 0, _MOST_CASES)):
        for at, case in enumerate(group):
            try:
                text = show_case(case)
                if at == 0 and _size(text) > room - spared:
                    calls = " and ".join(tool_call("curate", action="review", name=skill.id) for skill in case.skills)
                    text = f"{show_case(case, _SHORT_TEXT)}For the whole text: {calls}\n"
            except SkillkeepError:
                continue
            if _size(text) > room - spared or len(shown) >= most:
                break
            parts.append(text)
            shown.append(case)
            room -= _size(text)
    if left := len(cases) - len(shown):
        parts.append(f"{counted(left, 'more case waits', 'more cases wait')} for the next review.")
    return Briefing("\n".join(parts).rstrip(), shown, left)


def _size(text: str) -> int:
    return len(text.encode(errors="replace")) + 1

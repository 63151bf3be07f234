"""Skills and cases as a reviewer reads them."""

from ...store.files import served_files
from ...store.records import Skill
from ...text.phrases import counted
from ...text.quoting import one_line, tagged, visible
from .shortlist import Case, skill_text

_FILES_NAMED = 40


def show_case(case: Case, characters: int | None = None) -> str:
    """A case's question, findings and skills. With `characters`, each skill's text is cut to that many."""
    question = "are they one skill?" if case.is_pair else "does it need a fix?"
    findings = "".join(f"- {one_line(finding)}\n" for finding in case.findings)
    return f"## Case: {visible(case.title)}: {question}\n{findings}" + "".join(
        show_skill(s, characters) for s in case.skills
    )


def show_skill(skill: Skill, characters: int | None = None) -> str:
    text, files = skill_text(skill), served_files(skill)[1:]
    if characters is not None and len(text) > characters:
        text = f"{text[:characters]}\n[{counted(len(text) - characters, 'more character')} not shown]"
    named = ", ".join(files[:_FILES_NAMED]) + (", …" if len(files) > _FILES_NAMED else "")
    return tagged("skill", text.rstrip(), id=skill.id, other_files=named or "none") + "\n"

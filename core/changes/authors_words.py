"""The text that a change wrote to memory or to skills. It is read from the history, as a summary holds none."""

from contextlib import suppress

from ..errors import SkillkeepError
from ..library.memory import form_of
from ..skills.document import read_skill
from ..store.files import is_main
from ..store.journal.history import History
from ..store.layout import memory_target
from ..store.records import Change, Edit
from ..text.encoding import decode, is_binary
from ..text.phrases import shorten

_SKILL_CHARACTERS, _MOST_FILES = 500, 5


async def memory_said(history: History, change: Change) -> list[str]:
    """Returns the memory entries that a change wrote or, if it wrote none, those that it removed."""
    added, removed = list[str](), list[str]()
    for edit in change.edits:
        if target := memory_target(edit.path):
            texts = [decode(data).text for data in await _versions(history, edit)]
            if target == "fact":
                # There may be thousands of facts, and as many changes. Only the lines that differ need parsing.
                before, after = (text.split("\n") for text in texts)
                texts = ["\n".join(_not_in(before, after)), "\n".join(_not_in(after, before))]
            old, new = (form_of(target, text).texts() for text in texts)
            added += _not_in(new, old)
            removed += _not_in(old, new)
    return added or removed


async def skills_said(history: History, change: Change) -> list[str]:
    """Returns the description of each skill that a change made, and the lines that it added to other files."""
    made = [edit for edit in change.edits if edit.skill and is_main(edit.file) and not edit.old]
    new_skills = {edit.skill for edit in made}
    edited = [edit for edit in change.edits if edit.skill and edit.skill not in new_skills]
    said: list[str] = []
    for edit in [*made, *edited][:_MOST_FILES]:
        old, new = await _versions(history, edit)
        with suppress(SkillkeepError):
            if edit in made:
                said.append(read_skill(new, "").description)
            elif not is_binary(new):
                said.append(" ".join(_not_in(decode(new).text.splitlines(), decode(old).text.splitlines())))
    return [shorten(text, _SKILL_CHARACTERS) for text in said if text.strip()]


async def _versions(history: History, edit: Edit) -> list[bytes]:
    """Returns a file before and after an edit. If history has lost either, both are empty."""
    with suppress(SkillkeepError):
        return [await history.content(entry.hash) if entry else b"" for entry in (edit.old, edit.new)]
    return [b"", b""]


def _not_in(texts: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [text for text in texts if text not in known]

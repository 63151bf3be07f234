"""Opening a whole file for an editor or the page, and joining the edit with what others wrote to it meanwhile."""

import os
from dataclasses import dataclass

from ...errors import ConflictError, InvalidError
from ...library.callers.access import Actor
from ...library.library import Library
from ...library.memory import decode_memory, form_of, read_data
from ...library.view import clean_path, find_file
from ...store.catalogue import fold
from ...store.files import is_main, is_skipped
from ...store.journal.diffs import text_diff
from ...store.layout import MemoryTarget, memory_path
from ...store.records import Skill
from ...text.encoding import IF_UTF16, decode, is_binary
from ..operations import SkillOperation
from ..three_way import merge, merge_entries
from ..writer import Outcome, previewing, writing

BOTH_KEPT = "The file changed while you edited it. Both edits are kept."


@dataclass(frozen=True, slots=True)
class Editable:
    """A file of a skill, or a memory file, as it was when the editor opened. A file yet to be made is empty."""

    subject: Skill | MemoryTarget
    file: str
    data: bytes

    @property
    def text(self) -> str:
        return decode(self.data).text

    @property
    def title(self) -> str:
        return f"{self.subject.id}/{self.file}" if isinstance(self.subject, Skill) else self.file


class Collision(ConflictError):
    """Another edit of the same lines came first. To save over it knowingly, give `theirs` as the base."""

    def __init__(self, opened: Editable, now: bytes) -> None:
        super().__init__(
            f"{opened.title} was changed in the same place while you edited it, so nothing was saved.",
            "Make one text of the two edits, and save that.",
        )
        self._opened, self.theirs = opened, decode(now).text

    @property
    def diff(self) -> str:
        return text_diff(self._opened.file, self._opened.text, self.theirs)


async def open_skill_file(library: Library, actor: Actor, skill: Skill, file: str | None) -> Editable:
    """Refuses what could never be saved before anything is typed."""
    async with previewing(library, actor) as writer:
        writer.require_editable(skill)
        path = clean_path(file or skill.main)
        is_taken = fold(path) in map(fold, writer.draft.files(skill)) or os.path.isdir(skill.path / path)
        if is_taken or is_main(path) or is_skipped(path):
            path = find_file(skill, path, writer.scopes.audience)
        writer.scopes.audience.require_file(skill, path)
        opened = Editable(skill, path, writer.draft.read(skill, path) or b"")
        if not opened.data:
            await writer.perform(_rewrite(skill, path, ""))
    if not is_main(path) and is_binary(opened.data):
        raise InvalidError(f"{opened.title} is not text, so it cannot be edited here.", IF_UTF16)
    return opened


def open_memory(library: Library, target: MemoryTarget, project: str | None) -> Editable:
    data = read_data(library.home, target, project)
    return Editable(target, memory_path(target, project), data if decode_memory(data, target, project).text else b"")


def merged_edit(opened: Editable, now: bytes, edited: bytes) -> bytes:
    """Joins the edit of an opened file with what the file holds now. Raises `Collision` where both touch one place."""
    if now == opened.data:
        return edited
    if isinstance(opened.subject, Skill):
        merged = merge(opened.data, now, edited)
    else:
        merged = merge_entries(opened.data, now, edited, opened.subject)
    if merged is None:
        raise Collision(opened, now)
    return merged


async def save_edit(library: Library, person: Actor, opened: Editable, text: str) -> Outcome:
    """Commits the text. What was written to the file meanwhile is kept, and a collision with it is refused."""
    subject, edited = opened.subject, decode(opened.data).encode(text)
    async with writing(library, person) as writer:
        if isinstance(subject, Skill):
            skill = library.catalogue.rows.get(subject.key)
            now = skill and writer.draft.read(skill, opened.file)
            if skill is None or (now is None and opened.data):
                raise ConflictError(f"{opened.title} was removed while you edited it, so nothing was saved.")
            writer.require_editable(skill)
            data = merged_edit(opened, now or b"", edited)
            await writer.perform(_rewrite(skill, opened.file, decode(data).text))
        else:
            _check_entries(opened, subject, text)
            data = merged_edit(opened, writer.draft.read(None, opened.file) or b"", edited)
            writer.draft.write(None, opened.file, data)
        if data != edited:
            writer.warnings.append(BOTH_KEPT)
        writer.notes[:] = [f"Saved {opened.title}."]
        return await writer.commit(f"Edited {opened.title}")


def _rewrite(skill: Skill, file: str, text: str) -> SkillOperation:
    return SkillOperation(action="write_file", name=skill.id, file_path=file, file_content=text)


def _check_entries(opened: Editable, target: MemoryTarget, text: str) -> None:
    """Refuses a new entry that `memory add` would refuse for its form."""
    if "\0" in text:
        raise InvalidError("The text holds NUL bytes, so nothing was saved.", "Save it as plain text.")
    form, known = form_of(target, text), set(form_of(target, opened.text).texts())
    for entry in form.entries():
        try:
            if entry.text not in known:
                form.parsed(entry.text)
        except InvalidError as error:
            line = 1 + text.count("\n", 0, entry.start)
            raise error.within(f"Line {line}: ") from None

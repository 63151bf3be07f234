"""Editing in a form, for any caller: a skill's file or a memory entry, which others may change while it is open."""

from dataclasses import dataclass, replace

from ... import limits
from ...changes.operations import MemoryOperation, SkillOperation
from ...changes.three_way import with_line_ends_of
from ...changes.tidying.edit import BOTH_KEPT, Editable, merged_edit, open_skill_file
from ...changes.writer import previewing
from ...errors import ConflictError, InvalidError, SkillkeepError
from ...library.callers.access import require_writer
from ...library.view import revision
from ...skills.document import read_skill
from ...skills.yaml_values import render
from ...store.files import is_main
from ...store.layout import MemoryTarget
from ...store.records import Skill
from ...text.encoding import with_line_feeds
from ..memory import Memory
from .changes import Changes, Written


@dataclass(frozen=True, slots=True)
class OpenText:
    skill: Skill
    revision: str
    stored: Editable

    @property
    def file(self) -> str:
        return self.stored.file

    @property
    def text(self) -> str:
        """With line feeds, as it is edited."""
        return with_line_feeds(self.stored.text)


@dataclass(frozen=True, slots=True)
class Checked:
    """What saving would give."""

    refusal: SkillkeepError | None
    warnings: list[str]
    needs_person: list[str]


def body_of(file: str, text: str) -> str:
    """What an agent reads of a text: a SKILL.md without its frontmatter, if that can be read."""
    try:
        return read_skill(text.encode(errors="replace"), "skill").body if is_main(file) else text
    except SkillkeepError:
        return text


def new_skill_text(name: str, description: str, body: str) -> str:
    return f"---\n{render('name', name)}{render('description', ' '.join(description.split()))}---\n\n{body.strip()}\n"


class Editing(Changes):
    async def open(self, name: str, file: str | None = None) -> OpenText:
        require_writer(self.actor)
        skill = await self._library.resolve(name, follow=False, audience=self._audience)
        seen = revision(skill)
        stored = await open_skill_file(self._library, self.actor, skill, file)
        if len(stored.data) > limits.EDITED_BYTES:
            raise InvalidError(
                f"{stored.title} is past the editor's limit of {limits.EDITED_BYTES // limits.MIB} MiB.",
                "Edit it in its folder.",
            )
        return OpenText(skill, seen, stored)

    async def rewrite(self, name: str, file: str | None, base: str, text: str) -> SkillOperation:
        """The operation that saves an edit of `base`, and keeps what was written to the file since."""
        now = await self.open(name, file)
        opened = replace(now.stored, data=base.encode())
        merged = merged_edit(opened, now.text.encode(errors="replace"), text.encode())
        return SkillOperation(
            action="write_file",
            name=now.skill.id,
            file_path=now.file,
            file_content=with_line_ends_of(now.stored.text, merged.decode()),
            revision=now.revision,
        )

    async def save(self, name: str, file: str | None, base: str, text: str, reason: str = "") -> Written:
        operation = await self.rewrite(name, file, base, text)
        written = await self.write([operation], reason)
        if with_line_feeds(operation.file_content or "") != text:
            written.warnings.append(BOTH_KEPT)
        return written

    async def add_entry(self, target: MemoryTarget, project: str, text: str) -> Written:
        """`project` is a name, here and below. An empty one stands for the global memory."""
        return await self.write([self._in(project, MemoryOperation(action="add", target=target, content=text))])

    async def replace_entry(self, target: MemoryTarget, project: str, entry: str, text: str) -> Written:
        removal = self._removal(target, project, entry)
        return await self.write([removal.model_copy(update={"action": "replace", "content": text})])

    async def remove_entry(self, target: MemoryTarget, project: str, entry: str) -> Written:
        return await self.write([self._removal(target, project, entry)])

    async def move_entry(self, target: MemoryTarget, project: str, entry: str, to: str) -> Written:
        arrival = self._in(to, MemoryOperation(action="add", target=target, content=entry))
        return await self.write([self._removal(target, project, entry), arrival])

    async def check(self, operation: SkillOperation) -> Checked:
        try:
            require_writer(self.actor)
            async with previewing(self._library, self.actor) as writer:
                await writer.perform(operation)
                writer.check()
                return Checked(None, list(dict.fromkeys(writer.warnings)), list(dict.fromkeys(writer.needs_approval)))
        except SkillkeepError as error:
            return Checked(error, [], [])

    def _removal(self, target: MemoryTarget, project: str, entry: str) -> MemoryOperation:
        """Removes an entry that is still as it was seen. A tool's `old_text` would also pick one that has grown."""
        require_writer(self.actor)
        actor = self.actor.in_project(project)
        file = Memory(self._libraries, actor).read(target, "project" if project else None)
        if entry not in file.entries:
            raise ConflictError(
                f"That entry of {file.name} was changed or removed meanwhile, so nothing was saved.",
                "Carry your edit over to what the file holds now.",
            )
        return self._in(project, MemoryOperation(action="remove", target=target, old_text=entry))

    def _in(self, project: str, operation: MemoryOperation) -> MemoryOperation:
        key = self._library.required_project(self.actor.in_project(project)).key if project else None
        return operation.model_copy(update={"scope": "project" if project else "global", "project": key})

"""What only the person does to tidy: copying a skill, and editing a whole file."""

from ..changes.tidying.copy import copy_skill
from ..changes.tidying.edit import Editable, open_memory, open_skill_file, save_edit
from ..changes.writer import Outcome
from ..store.layout import MemoryTarget
from .base import PersonalPart
from .changes import Written


class Tidying(PersonalPart):
    async def copy(self, name: str, to: str) -> Written:
        return _written(await copy_skill(self._library, await self._library.resolve(name), to))

    async def open_file(self, name: str, file: str | None) -> Editable:
        """A skill's SKILL.md, or another of its files, which need not exist yet."""
        return await open_skill_file(self._library, await self._library.resolve(name, follow=False), file)

    def open_memory(self, target: MemoryTarget) -> Editable:
        return open_memory(self._library, target)

    async def save(self, opened: Editable, text: str) -> Written:
        return _written(await save_edit(self._library, opened, text))


def _written(outcome: Outcome) -> Written:
    return Written(outcome.notes if outcome.change else [], outcome.warnings, outcome.change)

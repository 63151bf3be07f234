"""What only the person does to tidy: switching a skill off, copying one, and editing a whole file."""

from collections.abc import Sequence

from ...changes.tidying.copy import copy_skill
from ...changes.tidying.edit import Editable, open_memory, open_skill_file, save_edit
from ...changes.tidying.switch import switch_skills
from ...changes.writer import Outcome
from ...clients.known import CLIENTS
from ...store.layout import MemoryTarget, WriteScope
from ..base import PersonalPart
from .changes import Written


class Tidying(PersonalPart):
    async def switch(
        self, names: Sequence[str], off: bool, scope: WriteScope | None = None, client: str | None = None
    ) -> Written:
        """Disables or enables skills: everywhere, in the caller's project, for one client, or both."""
        outcome = await switch_skills(self._library, self.actor, names, off, scope, client)
        if off and client and client.strip().casefold() not in CLIENTS:
            outcome.warnings.append(
                f"{client} is none of {', '.join(CLIENTS)}. The switch holds for any client whose name starts so."
            )
        return Written(outcome.notes, outcome.warnings, outcome.change)

    async def copy(self, name: str, to: str) -> Written:
        source = await self._library.resolve(name, audience=self._audience)
        return _written(await copy_skill(self._library, self.actor, source, to))

    async def open_file(self, name: str, file: str | None) -> Editable:
        """A skill's SKILL.md, or another of its files, which need not exist yet."""
        skill = await self._library.resolve(name, follow=False, audience=self._audience)
        return await open_skill_file(self._library, self.actor, skill, file)

    def open_memory(self, target: MemoryTarget, scope: WriteScope | None = None) -> Editable:
        return open_memory(self._library, target, self._memory_project(target, scope))

    async def save(self, opened: Editable, text: str) -> Written:
        return _written(await save_edit(self._library, self.actor, opened, text))


def _written(outcome: Outcome) -> Written:
    return Written(outcome.notes if outcome.change else [], outcome.warnings, outcome.change)

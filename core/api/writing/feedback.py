"""What an agent does about a skill that it has followed: saying how it went, and mending it where it may."""

from typing import Literal

from ...changes.permissions import Guard
from ...errors import RefusedError
from ...library.callers.access import require_writer
from ...library.view import revision as revision_of
from ...search.use.conversations import Conversations
from ...search.use.learning import unlearn
from ...store.journal.draft import Draft
from ...store.records import Skill
from ...store.tables.feedback import Feedback, add_feedback
from ...text.credentials import mask
from ..base import SessionPart

Remedy = Literal["patch", "propose", "report", "tell"]
"""The most that a caller can do about a wrong skill: patch it, stage a patch, send feedback, or tell its user."""

_NOTE_CHARACTERS, _REVISION_CHARACTERS = 1000, 64


class SkillFeedback(SessionPart):
    async def give(self, name: str, outcome: str, note: str, revision: str | None = None) -> Skill:
        """Records whether a skill helped, and gives that skill. A failure takes back what search learned of it.

        Without a `revision`, the feedback is about the one that the caller last read, or else today's.
        """
        require_writer(self.actor)
        library = self._library
        skill = await library.resolve(name, audience=self._audience)
        note = mask(note[: 4 * _NOTE_CHARACTERS])[:_NOTE_CHARACTERS]
        given = mask((revision or "").strip()[:_REVISION_CHARACTERS])
        about = given or library.cache(Conversations).revision_read(self.actor, skill) or revision_of(skill)
        feedback = Feedback(skill.key, library.clock().timestamp(), self.actor.name, outcome, note, about)
        await add_feedback(library.store.db, feedback)
        if outcome == "failed":
            unlearn(library, self.actor, skill)
        return skill

    def remedy(self, skill: Skill) -> Remedy:
        """Asks the guard of the write path, so that the advice cannot differ from what a write would meet."""
        library = self._library
        guard = Guard(Draft(library.home, library.catalogue, 0), self.actor, library.config, self._audience)
        try:
            needs_person = guard.writing() + guard.editing(skill)
        except RefusedError:
            return "report" if self.actor.may_write else "tell"
        if skill.state == "archived":
            return "report"
        return "propose" if needs_person else "patch"

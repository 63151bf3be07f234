"""What a prompt hook adds to a prompt. A hook runs in every turn, so this file and its imports must stay light."""

import logging
from dataclasses import dataclass

import anyio

from ..search.use.conversations import Conversations
from ..search.use.reminding import Reminder, reminder_for
from ..search.use.suggesting import started_skill, sure_hits, typed_part
from ..store.layout import DATABASE
from ..store.records import Skill
from .base import SessionPart

logger = logging.getLogger(__name__)

# For a database that must first be upgraded or mended, which takes the home's lock.
_PATIENCE_SECONDS = 1.5


@dataclass(frozen=True, slots=True)
class Suggestion:
    """It is empty for most prompts."""

    skills: tuple[Skill, ...] = ()
    reminder: Reminder | None = None


class Suggestions(SessionPart):
    async def for_prompt(self, prompt: str, conversation: str = "") -> Suggestion:
        """The skills that surely fit a prompt, as a client sent it. A fault or a cold index gives none, and no error.

        With the id of a `conversation`, a skill comes once in it, and not after it was opened. A prompt
        that holds a lasting instruction draws a reminder too.
        """
        typed, reminder = typed_part(prompt), None
        try:
            reminder = reminder_for(self._library, self.actor, typed, self._memory_entries)
            if (self.home / DATABASE).is_file():
                with anyio.move_on_after(_PATIENCE_SECONDS):
                    await self._count_command(prompt)
                    return Suggestion(await self._skills(typed, conversation.strip()), reminder)
        except Exception:
            # Whatever is wrong, the prompt must go on. The next search says what it is.
            logger.debug("No suggestion was made.", exc_info=True)
        return Suggestion((), reminder)

    async def _count_command(self, prompt: str) -> None:
        """OpenCode fetches a slash command to list it just as it does to use it, so only its hook sees the use."""
        if self.actor.client == "opencode" and (id := started_skill(prompt)):
            library, audience = self._library, self._audience
            await library.use(await library.resolve(id, audience=audience), audience)

    async def _skills(self, prompt: str, conversation: str) -> tuple[Skill, ...]:
        library = self._library
        hits = await sure_hits(library, prompt, self._audience) if prompt else []
        news = library.cache(Conversations).offer(self.actor, conversation, prompt, hits)
        return tuple(hit.skill for hit in news)

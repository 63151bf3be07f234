"""Choosing the skills to name beside a prompt, unasked. It reads what is known, and waits for nothing."""

import hashlib
import os
import re
from contextlib import suppress

from ... import limits
from ...errors import StorageError
from ...library.library import Library
from ...store.records import Skill
from ...store.tables.queries import Asker
from ..analysis import read_main
from ..confidence import SUGGESTED_FROM
from ..hits import Hit, Shown, find_hits
from ..index_view import IndexView
from ..indexer import Indexer
from .learning import query_log, remember, with_learning

# With more skills than this still to be indexed, the index is cold. Fewer are read on the spot.
_MOST_UNINDEXED = 20
# A second or third skill is named only when it is not far behind the first.
_RUNNER_UP_SHARE = 0.6

# What clients put into a turn, or send as one, without the person having typed it.
_MACHINE_TAGS = (
    r"task[-_]notification|system[-_]reminder|hook_(?:context|prompt)|(?:session|environment|loaded)_context"
    r"|(?:local-)?command-\w+|bash-(?:input|stdout|stderr)|ide_\w+|user_(?:instructions|shell_command)|turn_aborted"
    r"|subagent_notification|teammate-message|tick"
)
_MACHINE_BLOCK = re.compile(rf"<({_MACHINE_TAGS})(?:\s[^<>]*)?>.*?(?:</\1>|\Z)", re.DOTALL)
_MACHINE_TURN = re.compile(
    r"\s*(?:<(?:task[-_]notification|subagent_notification|teammate-message)|\[(?:SYSTEM\b|System:|Request interrupted)"
    r"|Stop hook feedback:|This session is being continued from|System: Please continue)"
)


def typed_part(prompt: str) -> str:
    """Returns what the person typed of a prompt, up to the limit of a query. A machine-made turn has nothing."""
    if _MACHINE_TURN.match(prompt):
        return ""
    return _MACHINE_BLOCK.sub(" ", prompt[: 10 * limits.QUERY_CHARACTERS]).strip()[: limits.QUERY_CHARACTERS]


async def sure_hits(library: Library, prompt: str, shown: Shown) -> list[Hit]:
    """Returns the skills that are worth naming for a prompt: nearly always none, and never more than three."""
    await library.catalogue.refresh()
    due, gone = await library.cache(Indexer).lag()
    if len(due) > _MOST_UNINDEXED:
        return []
    served = library.catalogue.served
    view = IndexView(library, [(served[key], read_main(served[key])) for key in due if key in served], gone)
    # No sweep was made, so a folder may have gone since the last one.
    return [hit for hit in await sure_in(view, prompt, shown) if os.path.isdir(hit.skill.directory)]


async def sure_in(view: IndexView, prompt: str, shown: Shown) -> list[Hit]:
    """Returns the same for any view of the index."""
    hits = await find_hits(view, prompt, lambda skill: _may_suggest(skill) and shown(skill), guessing=False)
    if (best := max((hit.confidence for hit in hits), default=0)) < SUGGESTED_FROM:
        return []
    close = [hit for hit in with_learning(view.library, prompt, hits) if hit.confidence >= _RUNNER_UP_SHARE * best]
    return close[: limits.SUGGESTED_SKILLS]


def _may_suggest(skill: Skill) -> bool:
    return not skill.manual and not (skill.state == "archived" and skill.absorbed_into)


class Conversations:
    """Keeps a skill from being suggested twice in a conversation, or after it was opened there.

    Only a hook is told the conversation's id. So an opening counts for the conversation of the last prompt that this
    process had from the same client. When it had none, the hook may be a command of its own, and the opening counts
    for the person's latest conversation in the project, and for the first that this client names later.
    """

    def __init__(self, library: Library) -> None:
        self._library = library
        self._current: dict[str, str] = {}
        self._opened_before: dict[str, set[str]] = {}

    def note_opened(self, asker: Asker, skill: Skill) -> None:
        if (conversation := self._current.get(asker.client)) is None:
            self._opened_before.setdefault(asker.client, set()).add(skill.identity)
        with suppress(StorageError):
            query_log(self._library).note_met(skill.identity, asker, conversation)

    def offer(self, asker: Asker, conversation_id: str, prompt: str, hits: list[Hit]) -> list[Hit]:
        """Returns the hits that are news to the conversation, and records them. Only then is the prompt kept."""
        conversation, opened = "", set[str]()
        if conversation_id:
            named = f"{asker.person}\n{conversation_id}".encode(errors="replace")
            conversation = self._current[asker.client] = hashlib.sha256(named).hexdigest()[:32]
            opened = self._opened_before.pop(asker.client, opened)
        met = {hit.skill.identity for hit in hits} | opened
        new = query_log(self._library).note_prompt(asker, conversation, met) - opened
        news = [hit for hit in hits if hit.skill.identity in new]
        if not any(hit.confidence >= SUGGESTED_FROM for hit in news):
            return []
        remember(self._library, "prompt", asker, prompt, "good", news)
        return news

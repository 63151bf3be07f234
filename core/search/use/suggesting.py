"""Choosing the skills to name beside a prompt, unasked. It reads what is known, and waits for nothing."""

import os
import re

from ... import limits
from ...library.callers.audience import Audience
from ...library.library import Library
from ...store.records import Skill
from ..analysis import read_main
from ..confidence import SUGGESTED_FROM
from ..hits import Hit, find_hits, own_first
from ..index_view import IndexView
from ..indexer import Indexer
from ..terms import Analyser
from .learning import with_learning

# With more skills than this still to be indexed, the index is cold. Fewer are read on the spot.
_MOST_UNINDEXED = 20
# A second or third skill is named only when it is not far behind the first.
_RUNNER_UP_SHARE = 0.5

# What clients put into a turn, or send as one, without the person having typed it.
_MACHINE_TAGS = (
    r"task[-_]notification|system[-_]reminder|hook_(?:context|prompt)|(?:session|environment|loaded)_context"
    r"|(?:local-)?command-\w+|bash-(?:input|stdout|stderr)|ide_\w+|user_(?:instructions|shell_command)|turn_aborted"
    r"|subagent_notification|teammate-message|tick"
)
_MACHINE_BLOCK = re.compile(rf"<({_MACHINE_TAGS})(?:\s[^<>]*)?>.*?(?:</\1>|\Z)", re.DOTALL)
_MACHINE_TURN = re.compile(
    r"\s*(?:<(?:task[-_]notification|subagent_notification|teammate-message)"
    r"|\[(?:SYSTEM\b|System:|Request interrupted|IMPORTANT: |ASYNC DELEGATION|Your active task list|CONTEXT [CS])"
    r"|Stop hook feedback:|This session is being continued from|System: Please continue"
    r"|Base directory for this skill:|I ran the following shell command:|\"?Follow the skill )"
)
_ATTACHED_FILES = "--- Content from referenced "
_SLASH_COMMAND = re.compile(r"Follow the skill (?!that skill_view)(.+?)\.(?: Its folder is |\n)")


def typed_part(prompt: str) -> str:
    """Returns what the person typed of a prompt, up to the limit of a query. A machine-made turn has nothing."""
    if _MACHINE_TURN.match(prompt):
        return ""
    own = prompt[: 10 * limits.QUERY_CHARACTERS].partition(_ATTACHED_FILES)[0]
    return _MACHINE_BLOCK.sub(" ", own).strip()[: limits.QUERY_CHARACTERS]


def started_skill(prompt: str) -> str | None:
    """Returns the id of the skill that a prompt holds whole, because a slash command of ours made it."""
    return found[1] if (found := _SLASH_COMMAND.match(prompt)) else None


async def sure_hits(library: Library, prompt: str, audience: Audience) -> list[Hit]:
    """Returns the skills that are worth naming for a prompt: nearly always none, and never more than three."""
    catalogue = library.catalogue
    await (catalogue.refresh() if catalogue.is_read else library.store.db.open())
    due, gone = await library.cache(Indexer).lag()
    if len(due) > _MOST_UNINDEXED:
        return []
    if not catalogue.is_read:
        await catalogue.glance(due)
    served = catalogue.served
    view = IndexView(library, [(served[key], read_main(served[key])) for key in due if key in served], gone)
    # No sweep was made, so a folder may have gone since the last one.
    return [hit for hit in await sure_in(view, prompt, audience) if os.path.isdir(hit.skill.directory)]


async def sure_in(view: IndexView, prompt: str, audience: Audience) -> list[Hit]:
    """Returns the same for any view of the index."""
    return sure_among(view.library, prompt, await candidates(view, prompt, audience), audience)


async def candidates(view: IndexView, prompt: str, audience: Audience) -> list[Hit]:
    """Returns the best of the skills that may be suggested for a prompt, however unsure."""
    terms = Analyser().terms
    said = set(terms(prompt))
    speaks_of_skills = not said.isdisjoint(terms("skill skillkeep"))

    def may_suggest(skill: Skill) -> bool:
        if skill.hidden or (skill.state == "archived" and skill.absorbed_into) or not audience.shows(skill):
            return False
        # Ours are in every library, and speak of staging, merging and reviewing in another sense than programmers do.
        return skill.origin != "bundled" or speaks_of_skills or said.issuperset(terms(skill.name))

    return await find_hits(view, prompt, may_suggest, guessing=False)


def sure_among(library: Library, prompt: str, hits: list[Hit], audience: Audience) -> list[Hit]:
    """Returns the candidates that are worth naming, in the order that use has taught."""
    if (best := max((hit.confidence for hit in hits), default=0)) < SUGGESTED_FROM:
        return []
    hits = own_first(with_learning(library, prompt, hits), audience)
    close = [hit for hit in hits if hit.confidence >= _RUNNER_UP_SHARE * best]
    return close[: limits.SUGGESTED_SKILLS]

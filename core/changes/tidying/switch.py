"""Switching skills off and on again, which only the person does."""

import re
from collections.abc import Sequence

from ...errors import Action, ConflictError, InvalidError
from ...library.callers.access import Actor
from ...library.callers.switches import Switch, stored, switches_of
from ...library.library import Library
from ...store.journal.draft import Draft
from ...store.layout import WriteScope
from ...store.records import Skill
from ..writer import Outcome, summary_of, writing

_CLIENT = re.compile(r"\w[\w .-]{0,99}")


async def switch_skills(
    library: Library, person: Actor, names: Sequence[str], off: bool, scope: WriteScope | None, client: str | None
) -> Outcome:
    """Disables or enables the skills as one change: everywhere, in the person's project, or for one client."""
    async with writing(library, person) as writer:
        draft, change = writer.draft, _disable if off else _enable
        where = Switch(writer.scopes.project().name if scope == "project" else "", _client_name(client))
        for name in dict.fromkeys(names):
            skill = draft.current(await library.resolve(name, follow=False, audience=writer.scopes.audience))
            # A repository's own skill is seen in no other project, and is one skill in all its checkouts.
            writer.notes.append(change(draft, skill, where._replace(project="") if skill.in_checkout else where))
            if skill.in_checkout:
                for copy in await library.catalogue.in_checkouts(skill.id):
                    draft.update(copy, disabled=draft.current(skill).disabled)
        return await writer.commit(summary_of(writer.notes))


def _disable(draft: Draft, skill: Skill, where: Switch) -> str:
    switches = switches_of(skill)
    if wider := next((each for each in switches if each.covers(where)), None):
        return f"{skill.id} is already disabled {wider}."
    draft.update(skill, disabled=stored([where, *(each for each in switches if not where.covers(each))]))
    return f"Disabled {skill.id} {where}."


def _enable(draft: Draft, skill: Skill, where: Switch) -> str:
    switches = switches_of(skill)
    kept = [each for each in switches if not where.covers(each)]
    if wider := next((each for each in kept if each.covers(where)), None):
        raise ConflictError(
            f"{skill.id} is disabled {wider}, so it cannot be enabled only {where}. Nothing was changed.",
            "Run {}, then disable it where it should stay off.",
            Action("enable", skill.id),
        )
    rest = f" It stays off {' and '.join(map(str, kept))}." if kept else ""
    if kept == switches:
        return f"{skill.id} is not disabled {where}.{rest}" if kept else f"{skill.id} is not disabled."
    # The time in which no agent could use it must not count against it.
    draft.update(skill, disabled=stored(kept), since=draft.now)
    return f"Enabled {skill.id} {where}.{rest}"


def _client_name(given: str | None) -> str:
    name = (given or "").strip().casefold()
    if given is not None and not _CLIENT.fullmatch(name):
        raise InvalidError(f"{given!r:.100} is not a client's name.", "Give one such as codex or claude-code.")
    return name

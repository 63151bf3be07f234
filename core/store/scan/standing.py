"""The standing of a folder that may be any of several skills. The strictest holds."""

from collections.abc import Iterable
from dataclasses import replace

from ..layout import ARCHIVE
from ..records import PIN_STRENGTH, STANDING, Skill


def continued(found: Skill, row: Skill, now: float) -> Skill:
    """Returns the skill in a folder with the key and the standing of its row, wherever that row lay."""
    kept = {name: getattr(row, name) for name in STANDING if name not in ("root", "folder")}
    skill = replace(found, key=row.key, **kept)
    if skill.root == row.root:
        return skill
    if skill.root == ARCHIVE:
        return replace(skill, state="archived", put_away=True)
    return replace(skill, state="active", since=now, absorbed_into=None, put_away=False)


def strictest(skill: Skill, others: Iterable[Skill]) -> Skill:
    """Returns the skill with the strongest pin among these, and switched off wherever any of them is."""
    for other in others:
        if PIN_STRENGTH[other.pin] > PIN_STRENGTH[skill.pin]:
            skill = replace(skill, pin=other.pin)
        if other.disabled and other.disabled != skill.disabled:
            places = dict.fromkeys([*skill.disabled.splitlines(), *other.disabled.splitlines()])
            skill = replace(skill, disabled="\n".join(places))
    return skill


def owned(skill: Skill, by_agent: bool) -> Skill:
    """Returns the skill as an agent's or as the person's. An installed skill stays one."""
    if skill.origin not in ("agent", "user") or by_agent == (skill.origin == "agent"):
        return skill
    if by_agent:
        return replace(skill, origin="agent")
    # Only an agent's skill ages, so nothing would ever wake a stale one of the person's.
    return replace(skill, origin="user", state="active" if skill.state == "stale" else skill.state)

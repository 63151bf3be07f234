"""Changes of a skill's standing: pins, adoption, ageing, the archive."""

from ...errors import InvalidError, RefusedError
from ...store.journal.draft import Draft
from ...store.layout import ARCHIVE, HOME
from ...store.records import Skill
from ..operations import LifecycleOperation


def change_standing(draft: Draft, skill: Skill, operation: LifecycleOperation, by_person: bool) -> str:
    match operation.action:
        case "pin":
            draft.update(skill, pin="editable" if operation.editable else "locked")
            return f"Pinned {skill.id}. Agents may still edit it." if operation.editable else f"Pinned {skill.id}."
        case "unpin":
            draft.update(skill, pin="")
            return f"Unpinned {skill.id}." if skill.pin else f"{skill.id} is not pinned."
        case "adopt":
            if skill.origin == "agent":
                return f"{skill.id} is already an agent's skill."
            draft.update(skill, origin="agent", source=None, since=draft.now)
            return f"Adopted {skill.id}."
        case "stale":
            if skill.state != "active":
                return f"{skill.id} is already {skill.state}."
            draft.update(skill, state="stale")
            return f"Marked {skill.id} stale."
        case "archive":
            return _put_away(draft, skill) if by_person else archive(draft, skill)
        case "restore":
            return _restore(draft, skill)


def archive(draft: Draft, skill: Skill, absorber: Skill | None = None) -> str:
    if skill.root == ARCHIVE:
        if absorber:
            raise InvalidError(f"{skill.id} is already archived.", "Restore it before you merge it.")
        return f"{skill.id} is already archived."
    if not skill.in_home:
        raise RefusedError(f"{skill.id} is read-only, so it cannot be archived.", "Stop serving its folder instead.")
    archived = draft.move(skill, ARCHIVE, skill.folder)
    draft.update(archived, state="archived", absorbed_into=absorber and absorber.key)
    if absorber:
        return f"Archived {skill.id}. Its name now leads to {absorber.id}."
    return f"Archived {skill.id}."


def _put_away(draft: Draft, skill: Skill) -> str:
    """Archives a skill so that it is not offered again, also one that the curator or an agent has archived."""
    note = archive(draft, skill)
    if skill.put_away or skill.absorbed_into:
        return note
    draft.update(skill, put_away=True)
    return f"{note} Agents no longer find it." if skill.root == ARCHIVE else note


def _restore(draft: Draft, skill: Skill) -> str:
    if skill.state == "active":
        return f"{skill.id} is not archived."
    if skill.root == ARCHIVE:
        skill = draft.move(skill, HOME, skill.live_folder)
    draft.update(skill, state="active", since=draft.now, absorbed_into=None, put_away=False)
    return f"Restored {skill.id}."

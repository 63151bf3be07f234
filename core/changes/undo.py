"""The inverse of a change, built on what is there now. It keeps later edits, and refuses rather than lose one."""

import os
import re
from dataclasses import replace

from ..errors import ConflictError
from ..store.files import is_main, own_files
from ..store.journal.diffs import Side
from ..store.journal.draft import Draft
from ..store.journal.history import undo_tag
from ..store.layout import ARCHIVE, memory_target
from ..store.records import FOLDER_LINK, Change, Edit, Entry, Skill, Transition, digest_of, same_content
from ..store.store import Store
from .three_way import merge, merge_entries

SYNC_AUTHOR = "sync"
JOIN_TAG = "sync-join"
"""Marks a change that brought a remote's library to a home that was joining it."""
UNJOIN_TAG = "sync-unjoin"
"""Marks the undo of such a change. Sync never publishes what that took away."""


async def build_undo(store: Store, draft: Draft, change: Change, dry_run: bool) -> str:
    if later := await store.history.undone_by(change.id):
        raise ConflictError(f"Change {change.id} was already undone by change {later}.", f"To redo it, undo {later}.")
    skills: dict[int, Skill] = {}
    for transition in change.transitions:
        skill = await store.catalogue.record(transition.skill)
        assert skill
        skills[skill.key] = skill
    if not dry_run:
        # A hand edit that stands in the way must be in the log, where it can be undone first.
        await store.tracker.record([*skills.values(), None])
    for edit in change.edits:
        await _revert_edit(store, draft, change, skills.get(edit.skill), edit)
    for transition in change.transitions:
        _refuse_orphans(draft, change, skills[transition.skill])
        _revert_standing(draft, change, draft.current(skills[transition.skill]), transition)
    if not any(draft.edits(key) for key in {edit.skill for edit in change.edits}) and not draft.transitions():
        raise ConflictError(f"Change {change.id} ({change.summary}) left nothing that can be taken back.")
    draft.tag(undo_tag(change.id))
    for tag, inverse in ((JOIN_TAG, UNJOIN_TAG), (UNJOIN_TAG, JOIN_TAG)):
        if change.id in await store.history.tagged(tag):
            draft.tag(inverse)
    draft.shape.update(change.folders)
    # The summaries of undone undos must not nest without end.
    what = re.sub(r"^Undid change (\d+) \(.*", r"the undo of change \1", change.summary)
    return f"Undid change {change.id} ({what})."


async def _revert_edit(store: Store, draft: Draft, change: Change, skill: Skill | None, edit: Edit) -> None:
    name = edit.path.removeprefix(_place(change, edit.skill) + "/") if skill else edit.path
    # A link may lead elsewhere by now. In a copy of the home, the old target belongs to the original.
    linked = os.path.isabs(edit.file) and not any((e.skill, e.file) == (edit.skill, name) for e in change.edits)
    file = draft.locate(skill, name) if linked else edit.file
    now = draft.side(skill, file)
    current = now[0] if now else None
    old: Side = (edit.old, await store.history.content(edit.old.hash)) if edit.old else None
    if same_content(current, edit.new):
        result = old
    elif same_content(current, edit.old):
        result = now
    elif now and edit.new and not (now[0].is_link or edit.new.is_link) and (old or skill is None):
        base = await store.history.content(edit.new.hash)
        before, target = old[1] if old else b"", memory_target(edit.path)
        data = merge_entries(base, now[1], before, target) if target else merge(base, now[1], before)
        if data is None:
            raise _collision(change, f"{edit.path} was edited since, in the same place")
        result = (Entry(digest_of(data), edit.old.mode if edit.old else now[0].mode), data)
    else:
        raise _collision(change, f"{edit.path} was {'edited' if now else 'removed'} since")
    if result and current and edit.new and current.mode != edit.new.mode and not (current.is_link or result[0].is_link):
        result = (result[0]._replace(mode=current.mode), result[1])
    draft.put(skill, file, result, name)


def _place(change: Change, key: int) -> str:
    return next(transition.path for transition in change.transitions if transition.skill == key)


def _refuse_orphans(draft: Draft, change: Change, skill: Skill) -> None:
    """Refuses an undo that would leave a skill's files without their SKILL.md."""
    edits = draft.edits(skill.key)
    mains = [edit for edit in edits if is_main(edit.file)]
    returns = any(is_main(os.path.basename(edit.file)) or edit.file == FOLDER_LINK for edit in edits)
    if mains and not any(edit.new for edit in mains):
        removed = {edit.file for edit in edits if not edit.new}
        added = [file for file, _ in own_files(skill.directory) if file not in removed]
        if added and change.kind != "hand":
            raise _collision(change, f"{skill.id} has gained {added[0]} since")
    elif skill.in_home and skill.key not in draft.catalogue.rows and not returns:
        raise _collision(change, f"{skill.id} was removed since")


def _revert_standing(draft: Draft, change: Change, skill: Skill, transition: Transition) -> None:
    fields = transition.fields
    before = replace(skill, **{name: pair[0] for name, pair in fields.items()})
    after = replace(skill, **{name: pair[1] for name, pair in fields.items()})
    for name in ("origin", "pin", "source", "imported_at", "absorbed_into", "disabled", "former_ids", "put_away"):
        if getattr(skill, name) not in (getattr(before, name), getattr(after, name)):
            raise _collision(change, f"the {name.replace('_', ' ')} of {skill.id} has changed since")
        if getattr(skill, name) != getattr(before, name):
            skill = draft.update(skill, **{name: getattr(before, name)})
    if "root" in fields or "folder" in fields:
        skill = _move_back(draft, change, skill, transition)
    elif "state" in fields and skill.state == after.state:
        skill = draft.update(skill, state=before.state)
    # Its clock starts again, or tomorrow's ageing would repeat what was just undone.
    if draft.before.get(skill.key, skill).state != "active" and skill.state == "active":
        draft.update(skill, since=draft.now)
    if transition.uses and _existed(change, skill):
        draft.add_uses(skill, -transition.uses)


def _move_back(draft: Draft, change: Change, skill: Skill, transition: Transition) -> Skill:
    root, _, folder = transition.path.partition("/")
    after = replace(skill, root=root, folder=folder)
    before = replace(after, **{n: pair[0] for n, pair in transition.fields.items() if n in ("root", "folder")})
    here = (skill.root, skill.live_folder)
    if here == (before.root, before.live_folder):
        return skill
    if here != (after.root, after.live_folder):
        raise _collision(change, f"{skill.id} was moved since")
    skill = draft.move(skill, before.root, before.live_folder)
    if before.root == after.root:
        return skill
    if skill.root == ARCHIVE:
        return draft.update(skill, state="archived")
    return draft.update(skill, state="active", put_away=False)


def _existed(change: Change, skill: Skill) -> bool:
    """Whether the skill was there before and after the change. One that it made or removed keeps its counts."""
    return not any(e.skill == skill.key and is_main(e.file) and not (e.old and e.new) for e in change.edits)


def _collision(change: Change, cause: str) -> ConflictError:
    return ConflictError(
        f"Cannot undo change {change.id}: {cause}. Nothing was changed.",
        "Undo the later change first, or make the edit yourself.",
    )

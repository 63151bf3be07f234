"""Committing a change, and finishing one that a dead process left. Hold the home's lock for both."""

import asyncio
import errno
import os
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

import anyio
from anyio import to_thread

from ...errors import ConflictError, SkillkeepError, StorageError
from ..catalogue import Catalogue, save_skills
from ..db.database import Database
from ..db.statements import Transaction
from ..files import TEMPORARY, mode_of
from ..lock import HomeLock, locks_folder
from ..records import NO_SKILL, AuthorKind, Change, Edit, Skill, Transition, skill_id
from ..scan.discovery import examine
from ..scan.hand_edits import HandEdits
from ..scan.standing import owned, strictest
from ..tables.skills import versions_of
from .apply import Applier, survey
from .draft import Draft
from .history import History, drop_change, pack, save_blobs, save_change

T = TypeVar("T")

_SMALL_BYTES, _SMALL_PARTS = 200_000, 50


class StoreParts(Protocol):
    """What a commit needs of the `Store`, which itself calls `recover` and so cannot be imported here."""

    home: Path
    lock: HomeLock
    db: Database
    catalogue: Catalogue
    history: History
    tracker: HandEdits
    warnings: list[str]


async def commit(store: StoreParts, draft: Draft, kind: AuthorKind, author: str, summary: str) -> Change | None:
    """Commits a draft, or returns None if it is empty. An error leaves all unchanged, unless it says otherwise."""
    edits, transitions, moves = draft.edits(), draft.transitions(), draft.moves()
    if not edits and not transitions:
        return None
    concerned: list[Skill | None] = [draft.before[t.skill] for t in transitions if t.skill > 0]
    if any(edit.skill == NO_SKILL for edit in edits):
        concerned.append(None)
    await store.tracker.record(concerned)
    folders = survey(store.home, [edit.location for edit in edits] + [path for move in moves for path in move])
    change = Change(0, draft.now, kind, author, summary, (*edits,), (*transitions,), (*moves,), folders, draft.shape)
    return await _uninterrupted(_commit(store, draft, change))


async def recover(store: StoreParts) -> None:
    for change in await store.history.unapplied():
        if _abandoned(store, change).exists():
            await _drop(store, change)
            continue
        contents = {edit.new.hash: await store.history.content(edit.new.hash) for edit in change.edits if edit.new}
        await _uninterrupted(_recover(store, change, contents))


async def _uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Runs the work to its end even if the caller is cancelled, so that the lock is held until then."""
    task = asyncio.ensure_future(work)
    cancelled: asyncio.CancelledError | None = None
    with anyio.CancelScope(shield=True):
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancelled = error
    if cancelled:
        raise cancelled from task.exception()
    return task.result()


async def _commit(store: StoreParts, draft: Draft, change: Change) -> Change:
    store.lock.lend()
    contents = draft.contents()
    is_small = _is_small(change) and sum(map(len, contents.values())) < _SMALL_BYTES
    packed = pack(contents) if is_small else await to_thread.run_sync(pack, contents)
    await store.db.open()
    if store.db.epoch != draft.epoch:
        raise ConflictError("The database was replaced during this call. Nothing was changed.", "Try again.")
    async with store.db.transaction(durable=True, is_small=is_small) as tx:
        change = await _with_keys(tx, draft, change)
        await save_blobs(tx, packed)
        change = replace(change, id=await save_change(tx, change, applied=False, tags=draft.tags))
    applier = Applier(store.home, change, contents)
    try:
        await to_thread.run_sync(applier.apply, False)
    except (OSError, SkillkeepError) as error:
        try:
            await to_thread.run_sync(applier.reverse)
            try:
                await _drop(store, change)
            except StorageError:
                _abandoned(store, change).touch()
        except OSError:
            raise _unfinished(store, change, error) from error
        if isinstance(error, SkillkeepError):
            raise
        raise StorageError(f"{_failure(store, error)} Nothing was changed.", _remedy(error)) from error
    try:
        await _settle(store, change, ())
    except StorageError as error:
        # The files are in place and the change is on record, so it stands. The next writer marks it.
        store.warnings.append(str(error))
    return change


def _is_small(change: Change) -> bool:
    return len(change.edits) + len(change.transitions) < _SMALL_PARTS


def _abandoned(store: StoreParts, change: Change) -> Path:
    """Names the empty file that marks a failed change whose record a full disk cannot drop, so it never lands."""
    return locks_folder(store.home) / f"abandoned-{change.id}-{change.time}"


async def _drop(store: StoreParts, change: Change) -> None:
    async with store.db.transaction(durable=True) as tx:
        await drop_change(tx, change.id)
    with suppress(OSError):
        _abandoned(store, change).unlink()


async def _recover(store: StoreParts, change: Change, contents: Mapping[str, bytes]) -> None:
    store.lock.lend()
    try:
        conflicts = await to_thread.run_sync(Applier(store.home, change, contents).apply, True)
    except OSError as error:
        raise _unfinished(store, change, error) from error
    await _settle(store, change, conflicts)


async def _with_keys(tx: Transaction, draft: Draft, change: Change) -> Change:
    """Gives each new skill its row, which stays absent until the folder is there."""
    new = [draft.after[t.skill] for t in change.transitions if t.skill < 0]
    if not new:
        return change
    keys = dict(zip((s.key for s in new), await save_skills(tx, [(s, False) for s in new]), strict=True))

    def keyed(transition: Transition) -> Transition:
        fields, target = dict(transition.fields), draft.after[transition.skill].absorbed_into
        if target in keys:
            fields["absorbed_into"] = (fields.get("absorbed_into", (None,))[0], keys[target])
        return replace(transition, skill=keys.get(transition.skill, transition.skill), fields=fields)

    edits = tuple(replace(edit, skill=keys.get(edit.skill, edit.skill)) for edit in change.edits)
    return replace(change, edits=edits, transitions=tuple(map(keyed, change.transitions)))


async def _settle(store: StoreParts, change: Change, conflicts: Sequence[Edit]) -> None:
    """Brings the rows, the known files and the counts into line with an applied change, and marks it."""
    hashes = {(edit.skill, edit.new.hash) for edit in change.edits if edit.new}
    rows = [await _row(store, change, transition, hashes) for transition in change.transitions]
    written = [(e.skill, e.file, e.new.hash, _mode(store, e, e.new.mode)) for e in change.edits if e.new]
    async with store.db.transaction(is_small=_is_small(change)) as tx:
        await save_skills(tx, rows)
        await tx.executemany("INSERT OR IGNORE INTO tracked VALUES (?)", {(edit.skill,) for edit in change.edits})
        await tx.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, 0)", written)
        await tx.executemany(
            "DELETE FROM files WHERE skill = ? AND file = ?", ((e.skill, e.file) for e in change.edits if not e.new)
        )
        await tx.executemany(
            "UPDATE edits SET conflict = 1 WHERE change = ? AND skill = ? AND file = ?",
            ((change.id, edit.skill, edit.file) for edit in conflicts),
        )
        await tx.executemany(
            "INSERT INTO usage VALUES (?1, max(?2, 0), ?3) ON CONFLICT (skill) DO UPDATE SET uses = max(uses + ?2, 0), "
            "last_used_at = nullif(max(coalesce(last_used_at, 0), coalesce(?3, 0)), 0)",
            ((t.skill, t.uses, t.last_used_at) for t in change.transitions if t.uses or t.last_used_at),
        )
        await tx.executemany(
            "INSERT INTO new_uses VALUES (?, ?)", ((t.skill, change.time) for t in change.transitions if t.used)
        )
        await tx.execute("UPDATE changes SET applied = 1 WHERE id = ?", (change.id,))
    await store.catalogue.refresh()
    if conflicts:
        await store.tracker.record([*(skill for skill, _ in rows), None])


async def _row(
    store: StoreParts, change: Change, transition: Transition, written: set[tuple[int, str]]
) -> tuple[Skill, bool]:
    """The skill's row after the change, and whether its folder is there. `written` pairs keys with new hashes."""
    skill = await store.catalogue.record(transition.skill)
    assert skill
    skill = replace(skill, **{name: after for name, (_, after) in transition.fields.items()})
    if transition.used and skill.state == "stale":
        skill.state = "active"
    if not skill.in_home:
        return skill, True
    root = store.catalogue.roots[skill.root]
    skill = replace(skill, base=root.path, id=skill_id(root, skill.folder), stamp=0)
    found = examine(root, skill.folder, skill)
    if found is None:
        return skill, False
    is_expected = found.digest == skill.digest or (skill.key, found.digest) in written
    if skill.digest and not found.link and not is_expected:
        # Somebody has replaced the file meanwhile. The next look at it decides which skill it is.
        return skill, True
    if not skill.digest and change.kind == "agent":
        found = await _as_its_twins(store, found)
    return found, True


async def _as_its_twins(store: StoreParts, skill: Skill) -> Skill:
    """Gives a new skill the standing of any that had its very text, since that one could return over it unseen."""
    holders = (await versions_of(store.db, [skill.digest])).get(skill.digest, {})
    twins = [twin for key in holders if (twin := await store.catalogue.record(key))]
    return strictest(owned(skill, all(holders.values())), twins)


def _mode(store: StoreParts, edit: Edit, planned: int) -> int:
    """Returns the mode that the disk really kept, so that a disk without modes does not seem edited by hand."""
    with suppress(OSError):
        return mode_of(os.lstat(store.home / edit.location))
    return planned


def _unfinished(store: StoreParts, change: Change, error: Exception) -> StorageError:
    cause = _failure(store, error) if isinstance(error, OSError) else str(error)
    return StorageError(
        f"Change {change.id} is saved but not finished. {cause}",
        "Do not repeat it: it is finished by the first call that finds room on the disk and its folders writable.",
    )


def _failure(store: StoreParts, error: OSError) -> str:
    folder = os.path.dirname(str(error.filename or "").partition(TEMPORARY)[0]).removeprefix(f"{store.home}{os.sep}")
    return f"Cannot write {f'in {folder}' if folder else 'to the home'}: {error.strerror or error}."


def _remedy(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "Free some space on the disk, and try again."
    if error.errno == errno.ENAMETOOLONG:
        return "Choose a shorter name."
    return "Check that the folder is not read-only, and try again."

"""Erasing a skill and every stored version of it. The one thing that cannot be undone."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from anyio import to_thread

from ...errors import StorageError
from ..catalogue import save_skills
from ..db.statements import IN_LIST, listed
from ..files import entries, inner_skills, is_main
from ..records import Change, Skill
from ..store import Store
from .apply import erase
from .claims import own_entries
from .history import save_change

_TABLES = (
    *("edits", "transitions", "files", "tracked", "versions", "feedback"),
    *("usage", "uses_by_day", "project_uses", "shared_uses"),
)
_OF_SKILLS = f"WHERE skill {IN_LIST}"
_EMPTIED = (
    f"SELECT id FROM changes WHERE id {IN_LIST} "
    "AND id NOT IN (SELECT change FROM transitions) AND id NOT IN (SELECT change FROM edits)"
)


async def erase_skills(store: Store, skills: Sequence[Skill], author: str) -> None:
    """Erases skills and their history, folders first so that a purge that dies can be repeated. Hold the lock."""
    present = [skill for skill in skills if skill.key in store.catalogue.rows]
    try:
        await to_thread.run_sync(lambda: erase(store.home, [p for s in present for p in _own_paths(store, s)]))
    except OSError as error:
        raise StorageError(
            f"Cannot erase {error.filename}: {error.strerror}.", "Check its permissions, and purge again."
        ) from error
    keys = (listed(skill.key for skill in skills),)
    summary = f"Purged {len(skills)} {'skill and its' if len(skills) == 1 else 'skills and their'} history"
    async with store.db.transaction(durable=True) as tx:
        changes = listed([id for (id,) in await tx.rows(f"SELECT change FROM transitions {_OF_SKILLS}", keys)])
        for table in _TABLES:
            await tx.execute(f"DELETE FROM {table} {_OF_SKILLS}", keys)
        await tx.execute(f"DELETE FROM tags WHERE change IN ({_EMPTIED})", (changes,))
        await tx.execute(f"DELETE FROM changes WHERE id IN ({_EMPTIED})", (changes,))
        # A change that stays, for what else it did, may quote the skill in its summary.
        await tx.execute(
            f"UPDATE changes SET summary = ? WHERE id {IN_LIST}",
            ("Part of this change was purged", changes),
        )
        await tx.execute(
            "DELETE FROM blobs WHERE hash NOT IN (SELECT hash FROM files UNION SELECT old_hash FROM edits "
            "WHERE old_hash IS NOT NULL UNION SELECT new_hash FROM edits WHERE new_hash IS NOT NULL)"
        )
        # The rows stay, emptied, so that other processes learn that they are gone.
        await save_skills(tx, [(replace(Skill("", 0, "purged", "", ""), key=skill.key), False) for skill in skills])
        await save_change(tx, Change(0, store.clock().timestamp(), "person", author, summary, (), (), (), {}, {}), True)
    await store.catalogue.refresh()


async def scrub(store: Store) -> bool:
    """Rewrites the database, so that nothing erased lingers in free pages or in the log.

    Returns False when another process, by reading, keeps the old pages from being overwritten.
    """
    await store.db.execute("VACUUM")
    return await store.db.empty_log()


def _own_paths(store: Store, skill: Skill) -> list[str]:
    """Lists what to delete. SKILL.md comes after the other files, since a second purge finds the skill by it."""

    def below(path: str, inner: list[str]) -> Iterator[str]:
        if not inner:
            yield path
            return
        for name, deeper in own_entries(store.home / path, inner):
            yield from below(f"{path}/{name}", deeper)

    if os.path.islink(skill.directory):
        return [skill.place]
    if inner := list(inner_skills(skill.directory)):
        return sorted(below(skill.place, inner), key=lambda path: is_main(os.path.basename(path)))
    others = [f"{skill.place}/{entry.name}" for entry in entries(skill.directory) if not is_main(entry.name)]
    return [*others, skill.place]

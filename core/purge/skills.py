"""Purging: for the day a secret gets in. Only a person does it."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..errors import Action, NotFoundError, RefusedError, StorageError
from ..exchange.output import clear_scratch
from ..library.callers.access import PERSON
from ..library.library import Library
from ..library.resolve import recall
from ..search.query import forget
from ..search.use.learning import query_log
from ..store.catalogue import fold
from ..store.db.snapshot import finish_restore
from ..store.journal.erase import erase_skills, scrub
from ..store.lock import locks_folder
from ..store.records import Skill
from ..store.tables import moments
from ..store.tables.curator import PROGRESS_KEY
from ..store.tables.sync import note_purged
from .dreams import erase_from_dreams
from .leftovers import leftovers
from .remote import erase_from_sync


async def find_purgeable(library: Library, names: Sequence[str]) -> list[Skill]:
    """The named skills, and earlier ones of their ids whose folders are gone but whose history is not.

    A skill that an unfinished purge has erased already is given as one with an id and no root.
    """
    found: dict[int, Skill] = {}
    erased: list[Skill] = []
    for name in names:
        try:
            skill = await recall(library.store, name)
            found[skill.key] = skill
        except NotFoundError:
            if (id := _unfinished(library.home).get(fold(name))) is None:
                raise
            erased.append(Skill("", 0, "", "", id))
    for skill in found.values():
        if not skill.in_home:
            raise RefusedError(f"{skill.id} is read-only, and none of it is stored.", "Remove it where it lies.")
        if skill.pin and skill.key in library.catalogue.rows:
            raise RefusedError(f"{skill.id} is pinned.", "Run {} first.", Action("unpin", skill.id))
    ids = {skill.id for skill in found.values()}
    earlier = {skill.key: skill for skill in await library.catalogue.vanished() if skill.id in ids}
    return [*(earlier | found).values(), *erased]


async def purge(library: Library, skills: Sequence[Skill]) -> list[str]:
    """Erases skills from dreams, the home, its history and the search index. Gives warnings of what is left."""
    store, stored = library.store, [skill for skill in skills if skill.root]
    async with store.locked():
        _note_unfinished(library.home, skills)
        try:
            for skill in stored:
                await erase_from_dreams(library, skill)
            if stored:
                await note_purged(store.db, stored)
                await erase_skills(store, [await library.catalogue.record(s.key) or s for s in stored], PERSON.name)
            await _erase_traces(library)
        except StorageError as error:
            again = Action("purge", *dict.fromkeys(skill.id for skill in skills))
            cause = f"The purge is not finished, and the home still holds copies. {error.cause}"
            raise StorageError(cause, f"{error.next_step} To finish it, run {again} again.") from error
        _note_file(library.home).unlink()
    return [*await erase_from_sync(library), *leftovers(library, skills)]


async def _erase_traces(library: Library) -> None:
    """Erases what may quote any skill: the index, queries, moments, scratch folders and the database's old pages."""
    await forget(library)
    await library.store.db.set(PROGRESS_KEY, None)
    query_log(library).erase()
    await moments.erase(library.store.db)
    finish_restore(library.home)
    for folder in (library.home, locks_folder(library.home)):
        clear_scratch(folder)
    if not await scrub(library.store):
        raise StorageError(f"Another process is reading {library.store.db.path}.", "Let it finish, or end it.")


def _note_file(home: Path) -> Path:
    """Names the file that lists the skills of a purge until it is finished. The database must keep no such list."""
    return locks_folder(home) / "purging.json"


def _unfinished(home: Path) -> dict[str, str]:
    """Maps each name by which an unfinished purge may be repeated to the skill's id."""
    try:
        return json.loads(_note_file(home).read_bytes())
    except (OSError, ValueError):
        return {}


def _note_unfinished(home: Path, skills: Sequence[Skill]) -> None:
    names = {fold(name): skill.id for skill in skills for name in (skill.id, skill.leaf_name, skill.name, skill.place)}
    try:
        (new := _note_file(home).with_suffix(".new")).write_text(json.dumps(_unfinished(home) | names), "utf-8")
        new.replace(_note_file(home))
    except OSError as error:
        raise StorageError(
            f"Cannot write in {locks_folder(home)}: {error.strerror}. Nothing was erased.",
            "Check that the home is writable and that its disk has room.",
        ) from error

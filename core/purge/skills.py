"""Purging: for the day a secret gets in. Only a person does it."""

from collections.abc import Sequence

from ..errors import Action, RefusedError
from ..library.access import PERSON
from ..library.library import Library
from ..library.resolve import recall
from ..search.query import forget
from ..store.journal.erase import erase_skills, scrub
from ..store.layout import ARCHIVE
from ..store.records import Skill
from ..store.tables.curator import PROGRESS_KEY
from .dreams import erase_from_dreams


async def find_purgeable(library: Library, names: Sequence[str]) -> list[Skill]:
    """The named skills, and earlier ones of their ids whose folders are gone but whose history is not."""
    found = {skill.key: skill for skill in [await recall(library.store, name) for name in names]}
    for skill in found.values():
        if not skill.in_home:
            raise RefusedError(f"{skill.id} is read-only, and none of it is stored.", "Remove it where it lies.")
        if skill.pin and skill.key in library.catalogue.rows:
            raise RefusedError(f"{skill.id} is pinned.", "Run {} first.", Action("unpin", skill.id))
    ids = {skill.id for skill in found.values()}
    return list(({s.key: s for s in await library.catalogue.vanished() if s.id in ids} | found).values())


async def purge(library: Library, skills: Sequence[Skill]) -> list[str]:
    """Erases skills from dreams, the home, its history and the search index. Gives warnings of what is left."""
    warnings: list[str] = []
    async with library.store.locked():
        for skill in skills:
            await erase_from_dreams(library, skill)
            if skill.link:
                warnings.append(f"{skill.id} was a link. The files that it led to, in {skill.link}, are untouched.")
        await erase_skills(library.store, [await library.catalogue.record(s.key) or s for s in skills], PERSON.name)
    await forget(library)
    await library.store.db.set(PROGRESS_KEY, None)
    async with library.store.locked():
        await scrub(library.store)
    ids = {skill.id for skill in skills}
    left = [skill for skill in library.catalogue.folders[ARCHIVE].values() if skill.id in ids]
    return warnings + [f"The archive holds another {s.id}. {Action('purge', s.place)} erases it." for s in left]

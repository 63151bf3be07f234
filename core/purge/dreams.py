"""Erases a purged skill from the dreams that quote it."""

import os
import shutil

from ..dreams import folder as dream_folder
from ..dreams import inbox
from ..errors import SkillkeepError
from ..library.library import Library
from ..store.layout import HOME
from ..store.records import Skill
from ..store.tables import dreams as dream_tables


async def erase_from_dreams(library: Library, skill: Skill) -> None:
    """Removes a skill's proposals, its copies in backups, and any dream that is then empty. Hold the home's lock."""
    db = library.store.db
    recorded = set(await dream_tables.proposals_for(db, skill))
    live_place = f"{HOME}/{skill.live_folder}"
    inner = [
        other.place.removeprefix(f"{live_place}/")
        for other in library.catalogue.rows.values()
        if other.key != skill.key and other.place.startswith(f"{live_place}/")
    ]
    place_after = {
        change.id: step.path
        for change in await library.store.history.log(skill.key)
        for step in change.transitions
        if step.skill == skill.key
    }
    for row in await dream_tables.all_dreams(db):
        folder = dream_tables.folder_of(db, row)
        ids = {proposal for dream, proposal in recorded if dream == row.id}
        applied = place_after.keys() & await dream_tables.applying_changes(db, row.id)
        concerned = bool(ids or applied)
        # A dream names the skill by the place that it had then, and it may have been moved since.
        places = {live_place, *(place_after[change] for change in applied)}
        for backup in await dream_tables.backups_of(db, row.id) if concerned else ():
            if os.path.lexists(library.home / backup / dream_folder.BACKUP_MARK):
                for place in {*places, skill.place}:
                    shutil.rmtree(library.home / backup / place, ignore_errors=True)
        try:
            dream = await inbox.load(library, folder)
        except SkillkeepError:
            if ids:
                await dream_tables.forget(db, row.id, sorted(ids))
            if concerned and os.path.isdir(folder):
                library.store.warnings.append(f"{folder} cannot be read, and may quote {skill.id}. Delete it by hand.")
            continue
        # A skill that a dream created had no key when it was staged, so its proposals are known by their paths.
        for proposal in dream.content:
            if any(_is_own(file.path, place, inner) for file in proposal.expects for place in places):
                ids.add(proposal.id)
        if not ids:
            continue
        dream.content = [proposal for proposal in dream.content if proposal.id not in ids]
        dream.decisions = {id: decision for id, decision in dream.decisions.items() if id not in ids}
        dream.written = dream.written.model_copy(update={"notes": [], "skipped": []})
        if dream.content:
            await inbox.save(library, dream)
        else:
            with dream_folder.explained(folder):
                shutil.rmtree(folder)
        # Last, since a purge that is repeated finds the proposals by these rows.
        await dream_tables.forget(db, row.id, sorted(ids))


def _is_own(path: str, place: str, inner: list[str]) -> bool:
    """Whether a file lies in the skill at this place, and not in one of the skills inside it."""
    return path.startswith(f"{place}/") and not any(path.startswith(f"{place}/{folder}/") for folder in inner)

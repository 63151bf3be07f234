"""Erases a purged skill from the dreams that quote it."""

import os
import shutil

from ..dreams import folder as dream_folder
from ..dreams import inbox
from ..errors import SkillkeepError
from ..library.library import Library
from ..store.records import Skill
from ..store.tables import dreams as dream_tables


async def erase_from_dreams(library: Library, skill: Skill) -> None:
    """Removes a skill's proposals, its copies in backups, and any dream that is then empty. Hold the home's lock."""
    db = library.store.db
    recorded = set(await dream_tables.proposals_for(db, skill))
    # A skill that a dream created had no key when it was staged, so its proposals are known by their paths.
    places = (f"skills/{skill.live_folder}", skill.place)
    inner = tuple(
        f"{other.place}/"
        for other in library.catalogue.rows.values()
        if other.key != skill.key and other.place.startswith(f"{places[0]}/")
    )
    made_it = {change.id for change in await library.store.history.log(skill.key)}
    for row in await dream_tables.all_dreams(db):
        folder = dream_tables.folder_of(db, row)
        ids = {proposal for dream, proposal in recorded if dream == row.id}
        concerned = bool(ids or made_it.intersection(await dream_tables.applying_changes(db, row.id)))
        for backup in await dream_tables.backups_of(db, row.id) if concerned else ():
            for place in places:
                if os.path.lexists(db.path.parent / backup / dream_folder.BACKUP_MARK):
                    shutil.rmtree(db.path.parent / backup / place, ignore_errors=True)
        try:
            dream = await inbox.load(library, folder)
        except SkillkeepError:
            if ids:
                await dream_tables.forget(db, row.id, sorted(ids))
            if concerned and os.path.isdir(folder):
                library.store.warnings.append(f"{folder} cannot be read, and may quote {skill.id}. Delete it by hand.")
            continue
        for proposal in dream.content:
            paths = [file.path for file in proposal.expects]
            if any(path.startswith(f"{places[0]}/") and not path.startswith(inner) for path in paths):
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

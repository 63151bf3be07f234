"""Renaming or re-filing a skill, or every skill of a category."""

import os
from collections.abc import Sequence

from ...errors import Action, InvalidError, RefusedError
from ...skills.names import leaf_of
from ...skills.repair import renamed
from ...store.catalogue import Catalogue
from ...store.files import own_files
from ...store.journal.draft import Draft
from ...store.layout import ARCHIVE, HOME
from ...store.records import Skill
from ...text.phrases import counted, some
from ..edits.skill_edits import checked_categories, new_folder, require_free


def skills_under(catalogue: Catalogue, folder: str, root: str = HOME) -> list[Skill]:
    """The skills in a category or inside a skill, at any depth, the outer ones first."""
    inside = [skill for skill in catalogue.folders[root].values() if skill.live_folder.startswith(f"{folder}/")]
    return sorted(inside, key=lambda skill: (skill.live_folder.split("/"), skill.key))


def move_skill(draft: Draft, skill: Skill, to: str) -> str:
    """Moves a skill with the skills inside it. A `to` that ends in a slash names a category, and the name stays."""
    if skill.root == ARCHIVE:
        raise InvalidError(f"{skill.id} is archived.", "Restore it first, with {}.", Action("restore", skill.id))
    if not skill.in_home:
        raise RefusedError(
            f"{skill.id} is read-only, so it cannot be moved.",
            "A person can copy it: {}.",
            Action("copy", skill.id, to),
        )
    folder = destination(draft, skill, to)
    if folder == skill.folder:
        return f"{skill.id} has that id already."
    if folder.startswith(f"{skill.folder}/"):
        raise InvalidError(f"{skill.id} cannot be moved into itself.", "Choose another category.")
    inner = [] if skill.link else skills_under(draft.catalogue, skill.folder)
    moved = _move_all(draft, [skill, *inner], skill.folder, folder)[0]
    if moved.leaf_name != skill.leaf_name and (data := draft.read(moved, moved.main)):
        draft.write(moved, moved.main, renamed(data, moved.leaf_name))
    along = f", with {counted(len(inner), 'skill')} inside it" if inner else ""
    return f"Moved {skill.id} to {moved.id}{along}. The old name leads there."


def move_category(draft: Draft, category: str, to: str, with_archived: bool, warnings: list[str]) -> str:
    """Moves a category's skills into another, which may exist. Archived ones are then restored to the new place."""
    folder = checked_categories(draft, to.removeprefix("./").split("/"))
    if to.endswith("/") and folder and not leaf_of(category).startswith("@"):
        folder = f"{folder}/{leaf_of(category)}"
    if folder == category:
        return f"{category} has that name already."
    skills = skills_under(draft.catalogue, category)
    held = {f"{skill.folder}/" for skill in skills}
    if with_archived:
        skills += skills_under(draft.catalogue, category, ARCHIVE)
    _move_all(draft, skills, category, folder)
    files = (file for file, _ in own_files(str(draft.home / HOME / category)))
    if left := [file for file in files if not f"{category}/{file}/".startswith(tuple(held))]:
        warnings.append(f"{HOME}/{category} keeps what belongs to no skill: {some(left, 5)}.")
    where = f"{folder}/" if folder else "the top level"
    return f"Moved {counted(len(skills), 'skill')} from {category}/ to {where}. The old ids lead there."


def destination(draft: Draft, skill: Skill, to: str) -> str:
    """The folder that `to` means for a moved or copied skill."""
    category, _, name = to.strip().removeprefix("./").rpartition("/")
    if name in ("", skill.leaf_name):
        return "/".join(filter(None, [checked_categories(draft, category.split("/")), skill.leaf_name]))
    if name.startswith("@") or (not draft.catalogue.live(to) and skills_under(draft.catalogue, to)):
        raise InvalidError(f"{to} is a category.", f"To put {skill.id} in it, give {to}/ with the slash.")
    return new_folder(draft, name, category)


def require_outside_skills(draft: Draft, folder: str) -> None:
    """Refuses a folder inside a skill, of which the newcomer would become a part."""
    above = folder
    while above := above.rpartition("/")[0]:
        planned = (skill for skill in draft.after.values() if (skill.root, skill.folder) == (HOME, above))
        outer = next(planned, None) or draft.catalogue.live(above)
        if outer and draft.current(outer).id == above:
            raise InvalidError(f"{folder} would lie inside the skill {outer.id}.", "Choose another category.")


def _move_all(draft: Draft, skills: Sequence[Skill], old: str, new: str) -> list[Skill]:
    """Gives each skill the folder that has `new` in place of `old`. Outer skills come before those inside them."""
    moved: list[Skill] = []
    for found in skills:
        skill = draft.current(found)
        folder = (new + found.live_folder.removeprefix(old)).lstrip("/")
        if skill.root == HOME:
            refuse_relative_link(found, folder)
            require_free(draft, folder)
            if not any(other.root == HOME and folder.startswith(f"{other.folder}/") for other in moved):
                require_outside_skills(draft, folder)
        placed = draft.move(skill, skill.root, folder, into_free=True)
        former = [id for id in skill.former_ids.splitlines() if id not in (skill.id, placed.id)]
        moved.append(draft.update(placed, former_ids="\n".join([*former, skill.id])))
    return moved


def refuse_relative_link(skill: Skill, folder: str) -> None:
    if skill.link and os.path.dirname(folder) != os.path.dirname(skill.folder):
        for path in (skill.directory, f"{skill.directory}/{skill.main}"):
            if os.path.islink(path) and not os.path.isabs(os.readlink(path)):
                raise RefusedError(
                    f"{skill.id} is a relative link, which would lead nowhere from {folder}.",
                    "Give the link an absolute target first.",
                )

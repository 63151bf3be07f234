"""The index of skills, and the core skills that lead it."""

import os
from collections.abc import Iterable, Sequence

from ... import limits
from ...store.catalogue import fold
from ...store.records import Skill
from ...store.scan.slow_roots import peek_into
from ...store.tables.skills import stored_skills
from ..callers.audience import Audience
from ..categories import find_category
from ..library import Library
from .index_layout import lay_out_category, lay_out_index

_USE_WINDOW_DAYS = 30
_CANDIDATES = 200


class _Rendered:
    """The last index, kept until the library or its core set changes."""

    def __init__(self, library: Library) -> None:
        self.version: object = None
        self.text = ""


async def render_index(library: Library, audience: Audience, category: str | None = None) -> str:
    """The index, or all of one category."""
    if category and category.strip():
        skills = await library.skills(audience=audience)
        return lay_out_category(skills, find_category(skills, category))
    core = await core_skills(library, audience)
    rendered = library.cache(_Rendered)
    version = (library.catalogue.generation, audience, [skill.key for skill in core])
    if rendered.version != version:
        skills = await library.skills(audience=audience)
        rendered.text, rendered.version = lay_out_index(skills, core, list(filter(audience.is_own, skills))), version
    return rendered.text


async def core_skills(library: Library, audience: Audience) -> list[Skill]:
    """The core skills: those named in the settings, then the most used of the last 30 days."""
    await library.fresh()
    used = await _most_used(library, audience)
    catalogue = library.catalogue
    named = [_meant(name, catalogue.named(name), audience) for name in _configured(library)]
    served = catalogue.served
    return _choose(audience, named, (served.get(key) for key in used))


async def last_known_core(library: Library, audience: Audience) -> tuple[list[str], list[Skill]]:
    """The core set with no scan: the names in the settings that no sweep has met yet, and the skills."""
    names = _configured(library)[:_CANDIDATES]
    if not library.store.db.path.exists():
        return names[: limits.CORE_SKILLS], []
    used = (await _most_used(library, audience))[:_CANDIDATES]
    if not (used or names):
        return [], []
    rows = await stored_skills(library.store.db, library.catalogue.roots, used, names)
    fits = {name: [skill for skill in rows if fold(name) in _names(skill)] for name in names}
    unseen = [name for name in names if not fits[name]][: limits.CORE_SKILLS]
    present = {skill.key: skill for skill in rows if _is_there(library, skill)}
    named = [_meant(name, [skill for skill in fits[name] if skill.key in present], audience) for name in names]
    return unseen, _choose(audience, named, map(present.get, used), limits.CORE_SKILLS - len(unseen))


async def _most_used(library: Library, audience: Audience) -> list[int]:
    """What is used in one project does not become core in another."""
    usage, project = library.store.usage, audience.project
    return await (usage.most_used_in(project.key, _USE_WINDOW_DAYS) if project else usage.most_used(_USE_WINDOW_DAYS))


def _configured(library: Library) -> list[str]:
    return [name for name in dict.fromkeys(name.strip().strip("/") for name in library.config.core) if name]


def _names(skill: Skill) -> set[str]:
    return {fold(skill.id), fold(skill.leaf_name), fold(skill.name)}


def _meant(name: str, fits: Sequence[Skill], audience: Audience) -> Skill | None:
    """The one live skill that a name in the settings means. A wrong name must not break every index."""
    live = [skill for skill in fits if skill.state != "archived" and audience.shows(skill)]
    exact = next((skill for skill in live if skill.id == name), None)
    live = list(filter(audience.is_own, live)) or live
    return exact or (live[0] if len({skill.id for skill in live}) == 1 else None)


def _choose(
    audience: Audience, named: Iterable[Skill | None], used: Iterable[Skill | None], most: int = limits.CORE_SKILLS
) -> list[Skill]:
    """The named skills, then the used ones, as far as the audience is shown them and up to `most` in all."""
    chosen: dict[str, Skill] = {}

    def take(candidates: Iterable[Skill | None]) -> list[Skill]:
        before = len(chosen)
        for skill in candidates:
            if len(chosen) >= most:
                break
            if skill and not skill.hidden and skill.state != "archived" and audience.shows(skill):
                chosen.setdefault(skill.id, skill)
        return list(chosen.values())[before:]

    # The used ones go by id, not by rank: a change of rank alone must not spoil a client's prompt cache.
    return take(named) + sorted(take(used), key=lambda skill: skill.id)


def _is_there(library: Library, skill: Skill) -> bool:
    root = library.catalogue.roots[skill.root]
    return peek_into(root, lambda: os.path.exists(f"{skill.directory}/{skill.main}"), False)

"""From a name to a skill. Every tool, resource and command asks here."""

import difflib
import os
import re
import unicodedata
from typing import NamedTuple

from ..errors import Action, InvalidError, NotFoundError
from ..skills.names import leaf_of
from ..store.catalogue import Catalogue, fold
from ..store.files import holds_skill, is_skipped, is_unicode
from ..store.layout import ARCHIVE
from ..store.records import Root, Skill
from ..store.scan.slow_roots import peek_into
from ..store.store import Store
from ..text.phrases import some
from .callers.audience import Audience
from .merges import absorber

_LONGEST_NAME = 4096
_MOST_NAMED = 20


class _Known(NamedTuple):
    """The catalogue as one audience may look skills up in it. Without an audience, that is the whole library."""

    catalogue: Catalogue
    audience: Audience | None

    def reached(self, skill: Skill | None) -> Skill | None:
        if skill is None:
            return None
        return skill if (self.audience.reaches(skill) if self.audience else not skill.in_checkout) else None

    def live(self, id: str) -> Skill | None:
        if (skill := self.catalogue.live(id)) or not id.startswith("@"):
            return self.reached(skill)
        return next((each for each in self.named(id) if each.in_checkout and each.id == id), None)

    def archived(self, id: str) -> Skill | None:
        return self.reached(self.catalogue.archived(id))

    def named(self, name: str) -> list[Skill]:
        fits = self.catalogue.named(name)
        if (audience := self.audience) is None:
            return [skill for skill in fits if not skill.in_checkout]
        if audience.project and "/" in name:
            fits += self.catalogue.named(f"{audience.project.category}/{name}")
        reached = filter(audience.reaches, fits)
        return [skill for skill in reached if audience.in_scope(skill) or fold(skill.id) == fold(name)]

    def formerly(self, name: str) -> list[Skill]:
        """A skill that was moved into a project no longer answers other projects' agents to its old name."""
        moved, audience = self.catalogue.formerly(name), self.audience
        if audience is None:
            return moved
        by_full_id = audience.is_person or name.startswith("@")
        return self.own_first(
            [each for each in filter(audience.reaches, moved) if by_full_id or audience.in_scope(each)]
        )

    def own_first(self, fits: list[Skill]) -> list[Skill]:
        return [skill for skill in fits if self.audience and self.audience.is_own(skill)] or fits

    def worth_naming(self) -> list[Skill]:
        """The skills that a hint may name. A person is told of every project's."""
        audience, served = self.audience, self.catalogue.served.values()
        if audience is None or audience.is_person:
            return [skill for skill in served if self.reached(skill)]
        return list(filter(audience.shows, served))


async def resolve(store: Store, name: str, follow: bool = True, audience: Audience | None = None) -> Skill:
    """The skill of a name. An exact id wins, then a name that fits one live skill, then an archived one.

    For an audience, a name means its project's skill before a global one, and never another project's.
    """
    name, known = _clean(name), _Known(store.catalogue, audience)
    await store.sync()
    skill = known.live(name)
    if skill is None or _outranked(store.catalogue, skill):
        await store.fresh(force=skill is not None or _on_disk(store.catalogue, name))
    skill = await _checked(store, known, name)
    if skill is None:
        await store.fresh(force=True)
        skill = await _checked(store, known, name)
    if skill is None:
        raise _not_found(known, name)
    if follow and (target := absorber(store.catalogue, skill)) is not skill and known.reached(target):
        return await store.check(target) or skill
    return skill


async def resolve_archived(store: Store, name: str, audience: Audience | None = None) -> Skill:
    """The archived skill of a name, even when a live one has that name too."""
    await store.fresh()
    name, known = _clean(name), _Known(store.catalogue, audience)
    archived = _by_place(known, name) or known.archived(name)
    if archived is None and known.live(name) is None:
        archived = _only(name, _archived_named(known, name))
    return (archived and await store.check(archived)) or await resolve(store, name, follow=False, audience=audience)


async def recall(store: Store, name: str, audience: Audience | None = None) -> Skill:
    """The skill of a name, even one that cannot be served or whose folder is gone."""
    try:
        return await resolve(store, name, follow=False, audience=audience)
    except NotFoundError:
        name = _clean(name)
        lost = [skill for skill in store.catalogue.problems if skill.main] + await store.catalogue.vanished()
        lost = [skill for skill in lost if audience is None or audience.reaches(skill)]
        fits = [skill for skill in lost if skill.id == name]
        lost = [skill for skill in lost if audience is None or audience.in_scope(skill)]
        fits = fits or [skill for skill in lost if fold(name) in (fold(skill.name), fold(skill.leaf_name))]
        if found := _only(name, list({skill.id: skill for skill in reversed(fits)}.values())):
            return found
        raise


def legal_spelling(name: str) -> str:
    """A name with hyphens for the dots and underscores of Hermes Agent. No other misspelling opens a skill."""
    return re.sub(r"[._]+", "-", name)


def _clean(name: str) -> str:
    if len(name) > _LONGEST_NAME or "\0" in name or not is_unicode(name):
        raise InvalidError("That cannot be a skill's name.", "Use an id from the index or from a search.")
    if ".." in re.split(r"[/\\]", name):
        raise InvalidError(
            f"A skill's name cannot hold `..`: {name!r:.200}.", "Use an id from the index or from a search."
        )
    if not name.strip():
        raise InvalidError("The skill's name is empty.", "Use an id from the index or from a search.")
    return unicodedata.normalize("NFC", name)


async def _checked(store: Store, known: _Known, name: str) -> Skill | None:
    """The best fit, once the disk has confirmed it."""
    for _ in range(3):
        skill = _lookup(known, name)
        if skill is None:
            return None
        found = await store.check(skill)
        if found is skill:
            return skill
    return _lookup(known, name)


def _lookup(known: _Known, name: str) -> Skill | None:
    if skill := known.live(name) or _fit(known, name):
        return skill
    plain = name.strip().removeprefix("skill://").removesuffix("/SKILL.md").replace(":", "/").rstrip("/")
    if plain != name and (skill := known.live(plain) or _fit(known, plain)):
        return skill
    category, slash, leaf = plain.rpartition("/")
    if legal_spelling(leaf) == leaf:
        return None
    respelled = known.own_first(known.named(category + slash + legal_spelling(leaf)))
    return _only(name, [skill for skill in respelled if skill.origin == "agent" and skill.root != ARCHIVE])


def _fit(known: _Known, name: str) -> Skill | None:
    moved = known.formerly(name)
    had_id = [skill for skill in moved if name in skill.former_ids.splitlines()]
    # Of the skills that have had an id, it means the newest.
    if holders := [*filter(None, [known.archived(name)]), *had_id]:
        return max(holders, key=lambda skill: skill.key)
    live = known.own_first([skill for skill in known.named(name) if skill.root != ARCHIVE])
    exact = [skill for skill in live if name in (skill.name, skill.leaf_name)]
    return _only(name, exact or live or _archived_named(known, name) or moved) or _by_place(known, name)


def _archived_named(known: _Known, name: str) -> list[Skill]:
    return known.own_first([skill for skill in known.named(name) if known.archived(skill.id) is skill])


def _by_place(known: _Known, name: str) -> Skill | None:
    """`archive/deploy~2` names one of several archived skills of one id."""
    root, _, folder = name.partition("/")
    skill = known.catalogue.folders[ARCHIVE].get(folder) if root == ARCHIVE else None
    return known.reached(skill) if skill and not skill.problem else None


def _only(name: str, fits: list[Skill]) -> Skill | None:
    if len(fits) > 1:
        ids = some(sorted(skill.id for skill in fits), _MOST_NAMED)
        raise InvalidError(f"{name!r} fits several skills: {ids}.", "Use one of these ids.")
    return fits[0] if fits else None


def _outranked(catalogue: Catalogue, skill: Skill) -> bool:
    """Whether a root that comes first has just gained a skill of this id."""
    for root in catalogue.roots.values():
        if root.name == skill.root:
            break
        if skill.id not in catalogue.folders[root.name] and _is_skill(root, skill.id):
            return True
    return False


def _on_disk(catalogue: Catalogue, name: str) -> bool:
    if is_skipped(f"{name}/SKILL.md"):
        return False
    roots = catalogue.roots.values()
    return any(name not in catalogue.folders[root.name] and _is_skill(root, name) for root in roots)


def _is_skill(root: Root, folder: str) -> bool:
    path = f"{root.path}/{folder}"
    return peek_into(root, lambda: os.path.isdir(path) and holds_skill(path), False)


def _not_found(known: _Known, name: str) -> NotFoundError:
    audience, others = known.audience, known.worth_naming()
    for skill in filter(known.reached, known.catalogue.problems):
        if name == skill.id or (name == skill.leaf_name and (audience is None or audience.in_scope(skill))):
            return NotFoundError(f"{skill.id} cannot be served. {skill.problem}")
    prefix = name.strip("/") + "/"
    if any(skill.id.startswith(prefix) for skill in others if skill.root != ARCHIVE):
        return NotFoundError(f"{name!r} is a category, not a skill.", "Open it as a category to see its skills.")
    leaves: dict[str, str] = {}
    for skill in others:
        leaves.setdefault(fold(skill.leaf_name), skill.id)
    leaf = fold(leaf_of(name.rstrip("/")))[:100]
    near = difflib.get_close_matches(leaf, leaves, n=3, cutoff=0.6)
    near += sorted((other for other in leaves if leaf in other and other not in near), key=len)[:3]
    cause = f"No skill is named {name!r:.200}."
    nearest = f"Nearest: {', '.join(leaves[other] for other in near)}."
    if audience is None or audience.is_person:
        return NotFoundError(f"{cause} {nearest}" if near else cause, "{} shows the names.", Action("list"))
    hint = f"{nearest} Use one of these, or" if near else "Try to"
    return NotFoundError(cause, f"{hint} search for the task.")

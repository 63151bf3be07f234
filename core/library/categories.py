"""Categories: the folders above a skill in its id."""

import difflib
from collections import Counter
from collections.abc import Iterable

from ..errors import NotFoundError
from ..store.catalogue import fold
from ..store.records import Skill
from ..text.phrases import some

EVERYTHING = "/"
"""The category that holds every skill."""

_NAMED_IN_A_HINT = 12


def all_categories(skills: Iterable[Skill]) -> set[str]:
    """The categories that hold any of the skills, at every depth."""
    known: set[str] = set()
    for skill in skills:
        parent = skill.id
        while (parent := parent.rpartition("/")[0]) and parent not in known:
            known.add(parent)
    return known


def count_below(skills: Iterable[Skill], category: str = "") -> dict[str, int]:
    """The categories directly below one, by name, each with the number of skills at any depth in it."""
    prefix = category + "/" if category else ""
    counts: Counter[str] = Counter()
    for skill in skills:
        if skill.id.startswith(prefix) and (end := skill.id.find("/", len(prefix))) > 0:
            counts[skill.id[:end]] += 1
    return dict(sorted(counts.items()))


def within(skills: Iterable[Skill], category: str) -> list[Skill]:
    """A category's skills at any depth, with the skill whose own folder it is."""
    prefix = category + "/" if category else ""
    return [skill for skill in skills if skill.id.startswith(prefix) or skill.id == category]


def find_category(skills: list[Skill], given: str) -> str:
    """A category as the ids spell it, or "" for the whole library. Its last parts name it if they fit only one."""
    wanted = given.strip().replace("\\", "/").strip("/")
    if wanted in ("", "."):
        return ""
    known = all_categories(skills)
    if wanted in known:
        return wanted
    folded = fold(wanted)
    fits = [name for name in known if fold(name) == folded] or [n for n in known if fold(n).endswith("/" + folded)]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise NotFoundError(
            f"Several categories fit {wanted!r}: {some(sorted(fits), _NAMED_IN_A_HINT)}.", "Give one of them in full."
        )
    if any(skill.id == wanted for skill in skills):
        raise NotFoundError(f"{wanted} is a skill, not a category.", "Open it by its name.")
    if not known:
        raise NotFoundError(f"No category is named {wanted[:80]!r}: this library has none.", "Leave the category out.")
    near = difflib.get_close_matches(wanted[:200], known, n=3)
    hint = (
        f"The nearest: {some(near, _NAMED_IN_A_HINT)}"
        if near
        else f"The categories: {some(list(count_below(skills)), _NAMED_IN_A_HINT)}"
    )
    raise NotFoundError(f"No category is named {wanted[:80]!r}. {hint}.", "Give one of these, or leave it out.")

"""Which of a source's skills come: one build of each, or those that are named. It says what it passes over."""

import difflib
from collections.abc import Iterator, Sequence

from ...errors import InvalidError, NotFoundError
from ...skills.names import leaf_of
from ...store.catalogue import fold
from ...text.phrases import counted, some
from ..packages import PassedOver
from .find import Aside, FoundSkill
from .plugins import plugin_folders
from .tree import Tree, is_under, joined

_CLIENTS = ("agents", "claude", "claude-code", "codex", "copilot", "cursor", "gemini", "opencode", "windsurf", "kiro")
"""The names that the folders of builds have, with or without a dot. The earlier is the likelier to work anywhere."""
_NAMED = 3
_KINDS: dict[Aside, tuple[str, str]] = {
    "fixture": ("test fixture", "test fixtures"),
    "hidden": ("skill in a hidden or vendor folder", "skills in hidden or vendor folders"),
    "part": ("example among another skill's files", "examples among other skills' files"),
}


def set_builds_aside(skills: list[FoundSkill]) -> None:
    """Of the builds of one skill for several clients, leaves the plainest on offer."""
    by_place: dict[str, FoundSkill] = {}
    by_text: dict[tuple[str, str], FoundSkill] = {}
    for skill in sorted((skill for skill in skills if not (skill.aside or skill.problem)), key=_plainness):
        *categories, name = skill.id.split("/")
        place = joined(*(part for part in categories if part not in _CLIENTS), name)
        text = (skill.name, skill.description)
        twin = by_place.get(place)
        # `claude/review` and `codex/review` may be two categories' own skills, unless they are described alike.
        if twin and twin.id != skill.id and twin.description != skill.description:
            twin = None
        if twin := twin or (by_text.get(text) if skill.is_hidden else None):
            skill.aside, skill.instead = "build", twin
        by_place.setdefault(place, twin or skill)
        by_text.setdefault(text, twin or skill)


def _plainness(skill: FoundSkill) -> tuple[bool, int, int]:
    parts = [part.lstrip(".") for part in skill.path.split("/")[:-1]]
    client = min((_CLIENTS.index(part) for part in parts if part in _CLIENTS), default=len(_CLIENTS))
    return skill.is_hidden, len(parts), client


def as_path(name: str) -> str:
    return joined(name.replace("\\", "/").strip("/"))


def named(tree: Tree, skills: list[FoundSkill], name: str) -> list[FoundSkill]:
    """The skills that a path, an id, a name, a category or a plugin's name means, with the skills inside them."""
    name = as_path(name)
    node = tree.node(name)
    if node and node.kind == "file":
        # A browser's address is often that of a skill's SKILL.md, or of a README.
        name = next((folder for folder in tree.above(name) if tree.main_of(folder)), joined(name, ".."))
        node = tree.node(name)
    elif node and not any(is_under(skill.real, node.real) for skill in skills):
        name = next((folder for folder in tree.above(name) if folder and tree.main_of(folder)), name)
    fits = [skill for skill in skills if name == skill.path or (node and node.real == skill.real and "/" in name)]
    offered = [skill for skill in skills if not skill.aside]
    for among in (offered, skills):
        fits = fits or [skill for skill in among if name == skill.id]
        fits = fits or [skill for skill in among if fold(name) in (fold(skill.name), fold(leaf_of(skill.id)))]
        if len({tree.text(joined(skill.path, tree.main_of(skill.path) or "")) for skill in fits}) > 1:
            raise InvalidError(f"{name!r} fits several skills: {', '.join(each.shown for each in fits)}.", "Give one.")
        fits = fits[:1] or _below(tree, skills, name, node.real if node else name)
        if fits:
            break
    # A skill's text may lead to the skills inside it, so they come too.
    inner = [skill for skill in offered if not skill.is_hidden and any(is_under(skill.path, f.path) for f in fits)]
    return list(dict.fromkeys(fits + inner))


def _below(tree: Tree, skills: list[FoundSkill], name: str, real: str) -> list[FoundSkill]:
    folders = [name, real, *plugin_folders(tree, name)]
    inside = [skill for skill in skills if any(is_under(skill.path, folder) for folder in folders)]
    wanted = [skill for skill in inside if not skill.aside or (skill.instead and skill.instead not in inside)]
    by_id = [skill for skill in skills if not skill.aside and is_under(skill.id, name)]
    return wanted or by_id or [skill for skill in inside if skill.aside != "part"]


def no_such_skill(name: str, ids: Sequence[str], elsewhere: Sequence[PassedOver]) -> NotFoundError:
    """The error for a name that fits nothing. What was not fetched may hold that skill, so it is named too."""
    for each in elsewhere:
        if any(fold(name) == fold(leaf_of(path)) or is_under(name, path) for path in each.paths):
            return NotFoundError(f"{name} did not come. {each.reason}")
    near = list(ids) if len(ids) <= 10 else difflib.get_close_matches(name, ids, n=5, cutoff=0.3)
    steps = [f"It has: {', '.join(near)}." if near else "", "--dry-run lists all." if ids else ""]
    if len(elsewhere) > _NAMED:
        paths = some([each.paths[0] for each in elsewhere], 10)
        steps.append(f"It may be in a submodule or a plugin that is not fetched: {paths}.")
    else:
        steps += [f"\nPassed over: {each.reason}" for each in elsewhere]
    return NotFoundError(f"No skill {name!r} was found in the source.", " ".join(filter(None, steps)))


def passed_over(skills: list[FoundSkill]) -> Iterator[PassedOver]:
    """One entry for each cause, with the way to get what it names."""
    for aside, (one, several) in _KINDS.items():
        if paths := [skill.path for skill in skills if skill.aside == aside]:
            what = f"{counted(len(paths), one, several)}: {some(paths, _NAMED)}"
            yield PassedOver(paths, f"{what}. To take one, add --skill {paths[0]}")
    if builds := [skill for skill in skills if skill.instead]:
        paths = [skill.path for skill in builds]
        taken = list(dict.fromkeys(skill.instead.shown for skill in builds if skill.instead))
        what = f"{counted(len(paths), 'other build')} of {some(taken, _NAMED)}: {some(paths, _NAMED)}"
        yield PassedOver(paths, f"{what}. To take one instead, add --skill {paths[0]}")

"""Finding every skill of a source, and telling those that it offers from those that merely lie in it."""

import heapq
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ... import limits
from ...errors import InvalidError, SkillkeepError
from ...skills.document import read_skill
from ...skills.names import is_legal, leaf_of
from ...skills.paths import is_lfs_pointer
from ...store.files import SUPPORT_FOLDERS, is_main, is_unicode, skips_folder
from ...text.quoting import visible
from .members import TooLargeError
from .plugins import is_plugin_store
from .tree import FolderTree, Node, Tree, is_under, joined

Aside = Literal["", "fixture", "hidden", "part", "build"]
"""Why a skill comes only when it is named. A `part` lies among another's files, as its template or example."""

_HOLDERS = frozenset({"skills", "skill", "plugins"})
_LOOK_AHEAD = 2
"""How far below a dot-folder a client keeps its skills, as in `.config/opencode/skills`."""
_PUT_AWAY = re.compile(
    r"\.(archive|system|hub|trash.*|cache|tmp|venv|tox|.*backups?)|.*\.moved-\d{8}T.*", re.IGNORECASE
)
_FIXTURES = re.compile(r"_*((\w+[-_]|test)?fixtures?|tests?[-_]?(data|resources|files|cases|assets))_*|__\w+__", re.I)
_TESTS = re.compile(r"_*((\w+[-_])?tests|test|specs?|e2e|evals?|mocks?|snapshots)_*", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class FoundSkill:
    path: str
    """The skill's folder in the source."""
    real: str
    id: str = ""
    name: str = ""
    description: str = ""
    problem: str = ""
    aside: Aside = ""
    instead: "FoundSkill | None" = None
    """The build that comes in place of this one."""
    links: list[str] = field(default_factory=list[str])
    """The other paths that lead to its folder."""

    @property
    def is_hidden(self) -> bool:
        return any(part.startswith(".") for part in self.path.split("/"))

    @property
    def source_path(self) -> str:
        """Its path as an `InstallSource` records it, with `.` for the top."""
        return self.path or "."

    @property
    def shown(self) -> str:
        return self.path or self.id


@dataclass(slots=True)
class Survey:
    skills: list[FoundSkill] = field(default_factory=list[FoundSkill])
    plugin_stores: list[Path] = field(default_factory=list[Path])
    """The folders in which a client keeps its installed plugins, which are read apart."""


def survey(tree: Tree, top: str, short_ids: bool, asked: Collection[str]) -> Survey:
    """Finds the skills. `top` is the id of one at the very top, and by default its own name.

    With `short_ids` no id has a folder named `skills`. Without, that is dropped only if it holds them all.
    `asked` are paths that a person named, which are looked at wherever they lie.
    """
    found = _walk(tree, asked)
    found.skills.sort(key=lambda skill: skill.path.split("/"))
    folders = {skill.path for skill in found.skills}
    for skill in found.skills:
        skill.aside = _aside(tree, skill.path, folders)
        skill.problem = skill.problem or _read(tree, skill)
    if "" in folders:
        name = found.skills[0].name
        top = top or (name if is_legal(name) else tree.name)
    _give_ids(found.skills, top.lstrip(".") if "" in folders else "", short_ids)
    return found


def _walk(tree: Tree, asked: Collection[str]) -> Survey:
    result, seen = Survey(), dict[str, FoundSkill | None]()
    # Plain folders come before links, and both before odd ones (hidden, vendor or support folders), so that a skill
    # with two paths keeps its best.
    waiting = [(False, False, "", tree.real if isinstance(tree, FolderTree) else "")]
    while waiting:
        is_odd, is_linked, folder, real = heapq.heappop(waiting)
        if real in seen:
            if skill := seen[real]:
                skill.links.append(folder)
            continue
        seen[real] = None
        if isinstance(tree, FolderTree) and is_plugin_store(tree.base / folder):
            result.plugin_stores.append(tree.base / folder)
            continue
        try:
            children = tree.children(folder)
        except OSError as error:
            if not is_odd and not isinstance(error, FileNotFoundError):
                problem = f"The folder cannot be read: {error.strerror}. Check its permissions."
                result.skills.append(FoundSkill(folder, real, problem=problem))
            continue
        if is_skill := tree.main_of(folder) is not None:
            result.skills.append(skill := FoundSkill(folder, real))
            seen[real] = skill
        for name, node in children.items():
            path = posixpath.join(folder, name)
            if node.kind == "file" or is_main(name):
                continue
            if not (_is_entered(tree, path) or any(is_under(each, path) or is_under(path, each) for each in asked)):
                continue
            if not (problem := _folder_problem(path, node, real)):
                odd = is_odd or skips_folder(name) or (is_skill and name in SUPPORT_FOLDERS)
                if node.kind == "folder":
                    heapq.heappush(waiting, (odd, is_linked or node.is_link, path, node.real))
            elif not (is_odd or skips_folder(name) or any(tree.main_of(above) for above in tree.above(path))):
                result.skills.append(FoundSkill(visible(path.encode(errors="replace").decode()), path, problem=problem))
    return result


def _is_entered(tree: Tree, path: str) -> bool:
    """Whether to look into a folder. On a disk, hidden ones may be vast, so only their likely places count."""
    parts = path.split("/")
    if not isinstance(tree, FolderTree):
        return parts[-1] not in (".git", "__MACOSX")
    if parts[-1] == ".git" or (skips_folder(parts[-1]) and not parts[-1].startswith(".")):
        return False
    hidden = [at for at, part in enumerate(parts) if part.startswith(".")]
    return all(len(parts) - at <= _LOOK_AHEAD + 1 or _leads_to_skills(parts, at) for at in hidden)


def _leads_to_skills(parts: list[str], at: int) -> bool:
    """Whether a dot-folder is a client's, such as `.claude/skills`, or a catalogue's, such as `skills/.curated`."""
    below = parts[at + 1 : -1][:_LOOK_AHEAD]
    is_extension = parts[at : at + 2] == [".gemini", "extensions"]
    return is_extension or not _HOLDERS.isdisjoint(below) or (parts[at - 1 : at] == ["skills"] and at + 1 < len(parts))


def _folder_problem(path: str, node: Node, real_parent: str) -> str:
    name = leaf_of(path)
    if node.kind == "broken":
        is_folder_link = node.is_link and "." not in name
        return "It is a link that leads to no folder in the source. Mend or remove the link." if is_folder_link else ""
    if not is_unicode(name) or name.splitlines() != [name]:
        return "The folder's name is not valid UTF-8, or holds a line break. Rename it."
    if node.is_link and Path(real_parent).is_relative_to(node.real):
        return "It is a link to a folder above itself, which makes a loop. Remove the link."
    if path.count("/") >= limits.FOLDER_DEPTH:
        return f"It is past the limit of {limits.FOLDER_DEPTH} folders deep. Move any skills in it up."
    return ""


def _aside(tree: Tree, path: str, folders: Collection[str]) -> Aside:
    parts = path.split("/") if path else []
    # Below a folder named `skills`, `tests` is a category like any other. In `plugins`, it may be a plugin's name.
    parent = tree.name if isinstance(tree, FolderTree) else ""
    among_skills = in_skill = False
    for at, part in enumerate(parts):
        among_skills = among_skills or parent in ("skills", "skill")
        if (above := "/".join(parts[:at])) in folders:
            if part in SUPPORT_FOLDERS:
                return "part"
            among_skills, in_skill = False, bool(above)
        is_clients = part.startswith(".") and not in_skill and _leads_to_skills(parts, at)
        if _PUT_AWAY.fullmatch(part) or (skips_folder(part) and not is_clients):
            return "hidden"
        is_for_tests = _TESTS.fullmatch(part) and not among_skills and parent != "plugins"
        if (is_for_tests or _FIXTURES.fullmatch(part)) and at + 1 < len(parts):
            return "fixture"
        parent = part
    return ""


def _read(tree: Tree, skill: FoundSkill) -> str:
    """Notes a skill's name and description, or gives the reason why it cannot be read."""
    main = tree.main_of(skill.path) or ""
    node = tree.listing(skill.path)[main]
    if node.kind == "broken":
        return f"{main} is a link that leads to no file, or is not a regular file. Mend or replace it."
    try:
        if (size := tree.size(node)) > limits.SKILL_MD_BYTES:
            raise InvalidError(
                f"{main} is {size:,} bytes, past the limit of {limits.SKILL_MD_BYTES // limits.MIB} MiB.",
                "Split it into smaller files.",
            )
        if is_lfs_pointer(data := tree.read(node)):
            raise InvalidError(f"{main} is a Git LFS pointer.", "Run `git lfs pull` in a clone, and import that.")
        document = read_skill(data, leaf_of(skill.path) or tree.name)
    except TooLargeError:
        raise
    except SkillkeepError as error:
        return str(error)
    skill.name, skill.description = document.name, document.description
    return ""


def _give_ids(skills: list[FoundSkill], top: str, short: bool) -> None:
    offered = [skill for skill in skills if not (skill.aside or skill.is_hidden or skill.problem)]
    short = short or all(is_under(skill.path, "skills") and skill.path.count("skills/") == 1 for skill in offered)
    wrapper = "skills/" if all(skill.path.startswith("skills/") for skill in offered) else ""
    for skill in skills:
        *categories, name = skill.path.split("/")
        if skill.aside:
            id = name.lstrip(".")
        elif skill.is_hidden:
            id = joined(*_without_client(categories), name)
        elif short:
            id = joined(top, *(part for part in categories if part != "skills"), name)
        else:
            id = joined(top, skill.path.removeprefix(wrapper))
        skill.id = unicodedata.normalize("NFC", id)


def _without_client(categories: list[str]) -> Iterator[str]:
    """The categories without the way from a dot-folder to its skills, such as `.config/opencode/skills`."""
    on_the_way = False
    for at, part in enumerate(categories):
        if part.startswith("."):
            on_the_way = categories[at - 1 : at] != ["skills"]
        elif part in _HOLDERS or part == "extensions":
            on_the_way = False
        elif not on_the_way:
            yield part

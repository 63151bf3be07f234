"""Merging the lists of projects. A project is the same wherever its remote is, whatever each machine calls it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count

import tomlkit

from ...library.projects.registry import Project, parse_projects
from ...store.layout import memory_path, memory_project, memory_target, project_folder, project_in
from ...text.encoding import decode
from ..tree import Version


@dataclass(frozen=True, slots=True)
class Renames:
    """Maps what one side calls a project to its name after the merge, where the two differ."""

    names: dict[str, str] = field(default_factory=dict[str, str])

    def id(self, id: str) -> str:
        name = self.names.get(project_in(id) or "")
        return f"{project_folder(name)}/{id.partition('/')[2]}" if name else id

    def path(self, path: str) -> str:
        name, target = self.names.get(memory_project(path) or ""), memory_target(path)
        return memory_path(target, name) if name and target else path

    def version(self, version: Version) -> Version:
        if not self.names:
            return version
        switches = (line.partition("/") for line in version.standing.disabled)
        disabled = tuple(f"{self.names.get(project, project)}/{client}" for project, _, client in switches)
        return replace(version.having(disabled=disabled), id=self.id(version.id))


@dataclass(frozen=True, slots=True)
class MergedProjects:
    data: bytes | None = None
    base: Renames = field(default_factory=Renames)
    ours: Renames = field(default_factory=Renames)
    theirs: Renames = field(default_factory=Renames)


def merge_projects(
    base: bytes | None, ours: bytes | None, theirs: bytes | None, is_used: Callable[[str], bool]
) -> MergedProjects:
    """Of two projects that want one name, the one that was published first keeps it. One in use is never dropped."""
    old, our, their = (parse_projects(data or b"") for data in (base, ours, theirs))
    # Each project, after whether its name is still unpublished.
    wanted: list[tuple[bool, Project]] = []
    for project in [*their, *(project for project in our if not _twin(project, their))]:
        before, mine, other = (_twin(project, side) for side in (old, our, their))
        if before and not (mine and other) and not is_used(project.name):
            continue
        name = mine.name if mine and before and other and other.name == before.name else project.name
        remote, path = project.remote or (mine.remote if mine else ""), project.path or (mine.path if mine else "")
        wanted.append((not other or name != other.name, Project(name, remote, path)))
    taken = {project.name for project in (*old, *our, *their)}
    merged: dict[str, Project] = {}
    for _, project in sorted(wanted, key=lambda pair: pair[0]):
        name = project.name
        if name in merged:
            name = next(free for n in count(2) if (free := f"{name[:70]}-{n}") not in taken and free not in merged)
        merged[name] = replace(project, name=name)
    renames = [_renames(side, merged.values()) for side in (old, our, their)]
    if {*merged.values()} == {*their} and (ours == base or ours is None):
        return MergedProjects(theirs, *renames)
    return MergedProjects(ours if {*merged.values()} == {*our} else _written(ours or b"", our, merged), *renames)


def _twin(project: Project, others: Iterable[Project]) -> Project | None:
    """The same project among others: by its remote if both have one, and else by its folder."""
    for other in others:
        if project.remote == other.remote if project.remote and other.remote else project.path == other.path != "":
            return other
    return None


def _renames(side: list[Project], merged: Iterable[Project]) -> Renames:
    twins = ((project, _twin(project, merged)) for project in side)
    return Renames({project.name: twin.name for project, twin in twins if twin and twin.name != project.name})


def _written(ours: bytes, listed: list[Project], merged: dict[str, Project]) -> bytes:
    """Our file with the merged list. What does not change keeps its comments."""
    document = tomlkit.parse(decode(ours).text)
    for project in listed:
        if merged.get(project.name) != project:
            del document[project.name]
    for name, project in merged.items():
        if project not in listed:
            document[name] = {
                key: value for key, value in (("remote", project.remote), ("path", project.path)) if value
            }
    return document.as_string().encode()

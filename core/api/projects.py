"""The list of projects, which only the person manages."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ..changes.edits.project_edits import checked_name, record_project, rename_project
from ..changes.writer import writing
from ..errors import Action, ConflictError, InvalidError, NotFoundError, StorageError
from ..library.memory import read_entries
from ..library.projects.registry import Project, Registry
from ..store.layout import project_in
from ..text.phrases import some
from .base import PersonalPart
from .writing.changes import Written


@dataclass(frozen=True, slots=True)
class ListedProject:
    project: Project
    skills: int
    entries: int
    facts: int
    is_current: bool


class Projects(PersonalPart):
    async def listing(self) -> list[ListedProject]:
        """The recorded projects, by name."""
        skills = Counter(project_in(skill.id) for skill in await self._library.skills(hidden=True))
        current = self._project_name

        def listed(name: str, project: Project) -> ListedProject:
            entries, facts = read_entries(self.home, "memory", name), read_entries(self.home, "fact", name)
            return ListedProject(project, skills[name], len(entries), len(facts), name == current)

        return [listed(*item) for item in sorted(self._registry.projects.items())]

    async def add(self, folder: Path, name: str | None = None) -> Written:
        """Records a repository, or any other folder, as a project. A `name` may be that of an `@` category."""
        real = os.path.realpath(folder)
        if not os.path.isdir(real):
            raise NotFoundError(f"There is no folder {folder}.", "Give the project's folder.")
        async with writing(self._library, self.actor) as writer:
            project = self._registry.of_folder(real)
            if project is None or project.checkout != real:
                project = self._registry.identified("", real)
            if project.name in self._registry.projects:
                if name and checked_name(name) != project.name:
                    renaming = Action("project rename", project.name, checked_name(name))
                    raise ConflictError(f"{folder} is the project {project.name}.", "{} renames it.", renaming)
                if project.recorded:
                    return Written([f"{folder} is the project {project.name} already."])
            elif name:
                project = replace(project, name=checked_name(name))
                self._require_unlisted(project.name)
            record_project(writer.draft, project)
            outcome = await writer.commit(f"Recorded the project {project.name}")
        return Written([f"Added the project {project.name}: {project.remote or real}."], change=outcome.change)

    async def rename(self, old: str, new: str) -> Written:
        """Renames a project as one change. Its skills' old ids lead to the new ones."""
        name = checked_name(new)
        await self._library.fresh(force=True)
        async with writing(self._library, self.actor) as writer:
            project = self._recorded(old)
            if name == project.name:
                return Written([f"{name} has that name already."])
            self._require_unlisted(name)
            if not self._registry.is_free(name):
                raise ConflictError(f"A category or a memory folder is named @{name}.", "Choose another name.")
            rename_project(writer.draft, project, name, writer.warnings)
            outcome = await writer.commit(summary := f"Renamed the project {project.name} to {name}")
        return Written([f"{summary}."], outcome.warnings, outcome.change)

    @property
    def _registry(self) -> Registry:
        if fault := self._library.projects.fault:
            raise StorageError(fault)
        return self._library.projects

    def _recorded(self, name: str) -> Project:
        projects = self._registry.projects
        if project := projects.get(name.strip().removeprefix("@")):
            return project
        if not projects:
            raise NotFoundError("There are no projects yet.", "{} adds one.", Action("project add", "DIR"))
        raise NotFoundError(f"No project is named {name!r:.100}.", f"There are: {some(sorted(projects), 20)}.")

    def _require_unlisted(self, name: str) -> None:
        if other := self._registry.projects.get(name):
            raise InvalidError(f"The name {name} belongs to {other.key}.", "Choose another name.")

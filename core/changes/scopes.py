"""Which project a write goes to, and recording a project when the first thing is saved for it."""

from collections.abc import Sequence
from contextlib import suppress

from ..errors import InvalidError, SkillkeepError
from ..library.callers.access import Actor
from ..library.callers.switches import switches_of
from ..library.library import Library
from ..library.projects.registry import Project
from ..store.journal.commit import commit
from ..store.journal.draft import Draft
from ..store.layout import HOME, PROJECTS_FILE, memory_project, project_in
from .edits.project_edits import record_project
from .operations import MemoryOperation, MoveOperation, Operation, SkillOperation

_NAME_FIELDS = ("name", "source", "absorbed_into")


class WriteScopes:
    """The projects that one change may write to: the recorded ones, the actor's, and those that operations name."""

    def __init__(self, library: Library, actor: Actor, draft: Draft) -> None:
        self._library, self._actor, self._draft = library, actor, draft
        self.audience = library.audience(actor)
        self._new: dict[str, Project] = {}
        draft.projects.update(self.audience.projects)
        if self.audience.project:
            self._admit(self.audience.project)

    def project(self, key: str | None = None) -> Project:
        """The project with that key, or else the actor's."""
        if key is None:
            return self._library.required_project(self._actor)
        known = next((project for project in self._new.values() if project.key == key), None)
        return known or self._admit(self._library.projects.of_key(key, avoid=self._new))

    def placed(self, operation: SkillOperation) -> SkillOperation:
        """A new skill's operation, with its project as the start of its category."""
        if operation.scope != "project":
            if operation.project:
                self.project(operation.project)
            return operation
        project = self.project(operation.project)
        given = _new_id(operation)
        if project_in(given) == project.name:
            return operation
        if given.startswith("@"):
            raise InvalidError(f"{given} is not in this project, {project.name}.", "Leave out its first part.")
        return operation.model_copy(update={"category": f"{project.category}/{operation.category or ''}"})

    async def settled(self, operations: Sequence[Operation]) -> list[Operation]:
        """The operations, made to mean the same wherever they are performed, as those of a dream must."""
        created: dict[str, str] = {}
        settled: list[Operation] = []
        for operation in map(self._with_profile, map(self._with_project, operations)):
            if isinstance(operation, SkillOperation) and operation.action == "create":
                if operation.scope == "project":
                    created[operation.name] = created[_new_id(operation)] = _new_id(self.placed(operation))
            else:
                names = {field: name for field in _NAME_FIELDS if (name := getattr(operation, field, None))}
                ids = {field: created.get(name) or await self._own_id(name) for field, name in names.items()}
                operation = operation.model_copy(update=ids)
            settled.append(operation)
        return settled

    async def record_new(self) -> None:
        """Commits each new project that the draft writes to. It is a change of its own, so that it outlasts an undo."""
        draft = self._draft
        if not self._new or any(edit.path == PROJECTS_FILE for edit in draft.edits()):
            return
        used = {memory_project(edit.path) for edit in draft.edits()}
        for transition in draft.transitions():
            used |= {project_in(transition.id), *(each.project for each in switches_of(draft.after[transition.skill]))}
        for project in (project for name, project in self._new.items() if name in used):
            listing = Draft(draft.home, draft.catalogue, draft.now)
            record_project(listing, project)
            summary = f"Recorded the project {project.name}"
            await commit(self._library.store, listing, self._actor.kind, self._actor.name, summary)

    def _admit(self, project: Project) -> Project:
        if not project.recorded:
            self._new[project.name] = project
            self._draft.projects.add(project.name)
        return project

    def _with_project(self, operation: Operation) -> Operation:
        """Writes the actor's project into an operation that needs it."""
        own = self.audience.project
        match operation:
            case MemoryOperation(project=None):
                needed = operation.scope == "project" or operation.action == "move"
            case SkillOperation(project=None, action="create"):
                needed = operation.scope == "project" or bool(own and project_in(_new_id(operation)) == own.name)
            case MoveOperation(project=None):
                needed = bool(own and project_in(f"{operation.to.strip()}/") == own.name)
            case _:
                needed = False
        return operation.model_copy(update={"project": self.project().key}) if needed else operation

    def _with_profile(self, operation: Operation) -> Operation:
        """Writes the actor's token into an operation on its profile."""
        if isinstance(operation, MemoryOperation) and operation.target == "user" and not operation.profile:
            return operation.model_copy(update={"profile": self._actor.profile})
        return operation

    async def _own_id(self, name: str) -> str:
        """The full id where a short name means a skill of the actor's project, and else the name."""
        if self.audience.project and not name.startswith("@") and not name.endswith("/"):
            with suppress(SkillkeepError):
                skill = await self._library.resolve(name, follow=False, audience=self.audience)
                if self.audience.is_own(skill) and not self._is_category(name):
                    return skill.id
        return name

    def _is_category(self, name: str) -> bool:
        return any(folder.startswith(f"{name}/") for folder in self._draft.catalogue.folders[HOME])


def _new_id(operation: SkillOperation) -> str:
    return "/".join(
        part for part in f"{(operation.category or '').strip()}/{operation.name.strip()}".split("/") if part
    )

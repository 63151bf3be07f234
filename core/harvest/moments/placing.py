"""What was learned in a project is proposed for that project."""

from ...changes.operations import MemoryOperation, Operation, SkillOperation
from ...library.library import Library
from ...library.memory import read_entries
from ...library.projects.registry import Project
from ...store.layout import PROJECT_TARGETS


def placed(library: Library, operation: Operation, project: Project | None) -> Operation:
    """Gives an operation the project's scope, unless it has a scope or is about something global that exists."""
    match operation:
        case MemoryOperation(scope=None, action="add" | "replace" | "remove") if operation.target in PROJECT_TARGETS:
            is_own = operation.action == "add" or holds(library, project, operation)
        case SkillOperation(scope=None, action="create"):
            is_own = not (operation.category or operation.name).startswith("@")
        case _:
            is_own = False
    return (
        operation.model_copy(update={"scope": "project", "project": project.key}) if project and is_own else operation
    )


def holds(library: Library, project: Project | None, operation: MemoryOperation) -> bool:
    """Whether the entry that an operation picks is the project's own."""
    if not (project and operation.old_text):
        return False
    return any(operation.old_text in entry for entry in read_entries(library.home, operation.target, project.name))

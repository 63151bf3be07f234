"""Memory: the profile, the global memory and facts, and each project's."""

from starlette.responses import Response

from ...core.api import MemoryTarget
from ...core.api.memory import MemoryFile
from ...core.api.paging import paged
from ...core.errors import SkillkeepError
from ..visit import Route, Visit

_ON_A_PAGE = 50
_TARGETS: tuple[MemoryTarget, ...] = ("user", "memory", "fact")


async def memory(visit: Visit) -> Response:
    project = visit.asked("project")
    files, projects = _files(visit, project), visit.session.browsing.projects()
    return await visit.show(
        "memory.html",
        project=project,
        projects=projects,
        counts={name: _count(visit, name) for name in ("", *projects)},
        files=[(file, paged(file.entries, visit.number(f"{file.target}-page"), _ON_A_PAGE)) for file in files],
    )


def _files(visit: Visit, project: str) -> list[MemoryFile]:
    memory = visit.session.in_project(project).memory
    targets: list[MemoryTarget] = [one for one in _TARGETS if not (project and one == "user")]
    return [memory.read(target, "project" if project else None) for target in targets]


def _count(visit: Visit, project: str) -> int:
    """The number of entries on a tab. A file that cannot be read spoils only its own tab."""
    try:
        return sum(len(file.entries) for file in _files(visit, project))
    except (SkillkeepError, OSError):
        return 0


async def write(visit: Visit) -> Response:
    editing, target, project = visit.session.editing, visit.choice("target", _TARGETS), visit.asked("project")
    match visit.choice("do", ("add", "replace", "remove", "move")):
        case "add":
            written = await editing.add_entry(target, project, visit.asked("text"))
        case "replace":
            written = await editing.replace_entry(target, project, visit.asked("entry"), visit.asked("text"))
        case "remove":
            written = await editing.remove_entry(target, project, visit.asked("entry"))
        case "move":
            written = await editing.move_entry(target, project, visit.asked("entry"), visit.asked("to"))
    visit.tell(written)
    return visit.back("/memory")


ROUTES = [Route("GET", "/memory", memory), Route("POST", "/memory", write)]

"""Memory: the profile, the global memory and facts, and each project's."""

from starlette.responses import Response

from ...core.api import MemoryTarget
from ...core.api.paging import paged
from ..visit import Route, Visit

_ON_A_PAGE = 50
_TARGETS: tuple[MemoryTarget, ...] = ("user", "memory", "fact")


async def memory(visit: Visit) -> Response:
    project = visit.asked("project")
    memory = visit.session.in_project(project).memory
    targets: list[MemoryTarget] = [one for one in _TARGETS if not (project and one == "user")]
    files = [memory.read(target, "project" if project else None) for target in targets]
    return await visit.show(
        "memory.html",
        project=project,
        projects=visit.session.browsing.projects(),
        files=[(file, paged(file.entries, visit.number(f"{file.target}-page"), _ON_A_PAGE)) for file in files],
    )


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

"""Which project a moment belongs to, and how many wait for a caller."""

from ..store.tables.moments import Moment, waiting_count
from .callers.access import Actor
from .library import Library
from .projects.registry import Project


def project_key(project: Project | None) -> str:
    """What a project's moments are stored under. Its name would not do, since it is not fixed until it is recorded."""
    return (project.remote or project.path) if project else ""


def project_of_moment(library: Library, moment: Moment) -> Project | None:
    if not moment.project:
        return None
    return library.projects.named(moment.project) or library.projects.identified("", moment.project)


async def moments_waiting(library: Library, actor: Actor) -> int:
    """How many moments a harvest would give this caller, as of the last one. It reads no transcript."""
    if not (actor.is_owner and library.config.dream.sources):
        return 0
    return await waiting_count(library.store.db, project_key(library.project_of(actor)))

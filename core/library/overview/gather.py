"""What a new conversation should know: the index, guidance, the profile, memory and what waits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...errors import SkillkeepError
from ...store.layout import MemoryTarget
from ...store.records import Skill
from ...store.tables.tokens import list_tokens
from ..callers.access import Actor
from ..callers.agent_paths import Workdir
from ..guidance import guidance_for
from ..library import Library
from ..memory import newest_facts, read_entries
from ..notice import Waiting, notice
from .index import last_known_core, render_index
from .project_instructions import ProjectFile, project_files

_FACT_CHARACTERS = 2_000


@dataclass(frozen=True, slots=True)
class Overview:
    model: str | None
    guidance: str
    profile: list[str]
    memory: list[str]
    waiting: Sequence[Waiting] = ()
    fault: str = ""
    """Why the projects, or the core skills and the notice, could not be read."""
    core: Sequence[Skill] = ()
    unseen_core: Sequence[str] = ()
    """The core skills that the settings name and that no scan has met yet."""
    index: str = ""
    facts: Sequence[str] = ()
    project: str | None = None
    """The name of the caller's project."""
    project_memory: Sequence[str] = ()
    project_facts: Sequence[str] = ()
    project_files: Sequence[ProjectFile] | None = None
    """None when no folder was named, or none that the caller may name."""
    unused_workdir: str = ""
    """Why the folder that was named is left out."""
    is_shared: bool = False
    """Whether the caller is one of a team, and not the one person whose library it is."""


async def quick_overview(library: Library, actor: Actor, model: str | None) -> Overview:
    """An overview that scans nothing. It has the core skills as they were last known, and no index."""
    known = _from_files(library, actor, model)
    try:
        unseen, core = await last_known_core(library, library.audience(actor))
        known = replace(known, is_shared=await _is_shared(library, actor))
        return replace(known, core=core, unseen_core=unseen, waiting=await notice(library, actor))
    except SkillkeepError as error:
        return replace(known, fault=str(error))


async def full_overview(library: Library, actor: Actor, model: str | None, workdir: Workdir | None) -> Overview:
    def facts(project: str | None) -> list[str]:
        return _readable(lambda: newest_facts(library.home, _FACT_CHARACTERS, project).strip().splitlines())

    known = _from_files(library, actor, model)
    return replace(
        known,
        project_files=project_files(workdir.folder, workdir.allowed) if workdir and workdir.folder else None,
        unused_workdir=workdir.refusal if workdir else "",
        index=await render_index(library, library.audience(actor)),
        facts=facts(None),
        project_facts=facts(known.project) if known.project else (),
        waiting=await notice(library, actor),
        is_shared=await _is_shared(library, actor),
    )


async def _is_shared(library: Library, actor: Actor) -> bool:
    """A person may give tokens to their own machines. It is a team's once a token is somebody else's."""
    if not (actor.is_owner and actor.token):
        return not actor.is_owner
    return any(token.scope != "owner" for token in await list_tokens(library.store.db, library.clock().timestamp()))


def _from_files(library: Library, actor: Actor, model: str | None) -> Overview:
    def entries(target: MemoryTarget, holder: str | None = None) -> list[str]:
        return _readable(lambda: read_entries(library.home, target, holder))

    known = Overview(model, guidance_for(library.home, model), entries("user", actor.profile), entries("memory"))
    if (project := library.project_of(actor)) is None:
        return replace(known, fault=library.projects.fault)
    return replace(known, project=project.name, project_memory=entries("memory", project.name))


def _readable(read: Callable[[], list[str]]) -> list[str]:
    """The entries of a file, or one that says why it cannot be read, so that the rest is still served."""
    try:
        return [entry for entry in read() if entry]
    except SkillkeepError as error:
        return [f"[Not shown: {error}]"]

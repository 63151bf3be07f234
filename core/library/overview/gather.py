"""What a new conversation should know: the index, guidance, the profile, memory and what waits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import SkillkeepError
from ...store.layout import MEMORY_FILES, MemoryTarget
from ...store.records import Skill
from ..access import Actor, may_read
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
    """Why the core skills and the notice could not be read."""
    core: Sequence[Skill] = ()
    unseen_core: Sequence[str] = ()
    """The core skills that the settings name and that no scan has met yet."""
    index: str = ""
    facts: Sequence[str] = ()
    project_files: Sequence[ProjectFile] | None = None
    """None when no project was named."""


async def quick_overview(library: Library, actor: Actor, model: str | None) -> Overview:
    """An overview that scans nothing. It has the core skills as they were last known, and no index."""
    known = _from_files(library, actor, model)
    try:
        unseen, core = await last_known_core(library, library.audience(actor))
        return replace(known, core=core, unseen_core=unseen, waiting=await notice(library, actor))
    except SkillkeepError as error:
        return replace(known, fault=str(error))


async def full_overview(
    library: Library, actor: Actor, model: str | None, workdir: str | None, cwd: Path | None
) -> Overview:
    return replace(
        _from_files(library, actor, model),
        project_files=project_files(library, workdir, cwd) if workdir else None,
        index=await render_index(library, library.audience(actor)),
        facts=_readable(lambda: newest_facts(library.home, _FACT_CHARACTERS).strip().splitlines()),
        waiting=await notice(library, actor),
    )


def _from_files(library: Library, actor: Actor, model: str | None) -> Overview:
    def entries(target: MemoryTarget) -> list[str]:
        return _readable(lambda: read_entries(library.home, target)) if may_read(actor, MEMORY_FILES[target]) else []

    return Overview(model, guidance_for(library.home, model), entries("user"), entries("memory"))


def _readable(read: Callable[[], list[str]]) -> list[str]:
    """The entries of a file, or one that says why it cannot be read, so that the rest is still served."""
    try:
        return [entry for entry in read() if entry]
    except SkillkeepError as error:
        return [f"[Not shown: {error}]"]

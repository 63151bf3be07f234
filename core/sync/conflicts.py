"""Texts that could not be merged. Each is published beside the library, and waits as a dream on every machine.

The first machine on which a person decides one removes it from the remote, and the others then withdraw their dreams.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from ..changes.operations import FileOperation, GuidanceOperation, MemoryOperation, Operation
from ..dreams import inbox
from ..dreams.inbox import Dream
from ..dreams.preview import validate
from ..dreams.records import Idea
from ..dreams.stage import stage
from ..errors import SkillkeepError
from ..library.callers.access import Actor
from ..library.library import Library
from ..library.memory import read_entries
from ..skills.repair import renamed
from ..store.files import is_main
from ..store.layout import ARCHIVE, memory_target
from ..store.records import digest_of
from ..store.tables import dreams as dream_tables
from ..store.tables import sync as sync_tables
from ..store.tables.sync import CONFLICT_KEY
from .tree import CONFLICTS, CommitTree, SyncRecord

_STAGER = Actor("agent", "sync")
_REASON = (
    "Two machines changed this in different ways. Apply it to take this version, or reject it to keep the live one. "
    "Either settles it on every machine."
)


class Conflict(SyncRecord):
    """The version that is not live."""

    skill: str = ""
    """The identity of the skill that `path` lies in. Without one, the path is memory or guidance."""
    path: str
    content: str
    in_base64: bool = False
    replaces: str = ""
    """For memory, the entry that stayed."""
    project: str | None = None
    after: str = ""
    """The last shared commit, which tells this from an equal conflict that was decided before."""

    @property
    def id(self) -> str:
        return digest_of(self.dumped())[:16]


async def open_conflicts(library: Library, remote: CommitTree) -> dict[str, Conflict]:
    """The remote's conflicts and this machine's, by id, without those that were decided here or purged."""
    db = library.store.db
    found = {id: Conflict.model_validate_json(record) for id, record in (await sync_tables.own_conflicts(db)).items()}
    for id in remote.named_in(CONFLICTS):
        with suppress(SkillkeepError):
            if conflict := remote.record(f"{CONFLICTS}{id}.json", Conflict):
                found[id] = conflict
    decided, purged = await sync_tables.decided_conflicts(db), remote.purged | {*await sync_tables.purged(db)}
    return {id: conflict for id, conflict in found.items() if id not in decided and conflict.skill not in purged}


async def withdraw_settled(library: Library, ids: Collection[str]) -> int:
    """Closes the dreams of conflicts that were decided on another machine, and counts them. Hold the home's lock."""
    dreams = [dream for id, dream in (await _waiting(library)).items() if id in ids] if ids else []
    for dream in dreams:
        await _withdraw(library, dream)
    return len(dreams)


async def offer(library: Library, conflicts: Mapping[str, Conflict]) -> tuple[set[str], list[str]]:
    """Sees that each conflict has a dream that fits today's files. Hold the home's lock.

    Gives the ids of those whose text is live by now, and a warning for each that cannot be staged.
    """
    waiting = await _waiting(library) if conflicts else {}
    settled: set[str] = set()
    warnings: list[str] = []
    for id, conflict in conflicts.items():
        try:
            if dream := waiting.get(id):
                preview = await validate(library, dream)
                if not preview.problems and any(trial.effect and trial.effect.paths for trial in preview.trials):
                    continue
                await _withdraw(library, dream)
            if idea := await _idea(library, conflict):
                staged = await stage(library, _STAGER, [replace(idea, key=CONFLICT_KEY + id)], via="sync", required=1)
                if not staged.proposals:
                    settled.add(id)
        except SkillkeepError as error:
            warnings.append(f"Another version of {conflict.path} waits, and cannot be shown here. {error}")
    return settled, warnings


async def _idea(library: Library, conflict: Conflict) -> Idea | None:
    operation: Operation
    what = conflict.path
    if conflict.skill:
        skill = await library.catalogue.identified(conflict.skill)
        if skill is None or skill.key not in library.catalogue.rows:
            return None
        name, what = skill.place if skill.root == ARCHIVE else skill.id, f"{skill.id}/{conflict.path}"
        operation = FileOperation(
            name=name, file_path=conflict.path, content=conflict.content, in_base64=conflict.in_base64
        )
        if is_main(conflict.path) and skill.name == skill.leaf_name and skill.former_ids:
            operation = FileOperation.of(name, conflict.path, renamed(operation.data or b"", skill.leaf_name))
    elif target := memory_target(conflict.path):
        project = library.projects.of_key(conflict.project).name if conflict.project else None
        replaces = target != "fact" and conflict.replaces in read_entries(library.home, target, project)
        operation = MemoryOperation(
            action="replace" if replaces else "add",
            target=target,
            content=conflict.content,
            old_text=conflict.replaces if replaces else None,
            scope="project" if project else None,
            project=conflict.project,
        )
    else:
        operation = GuidanceOperation(model=unquote(PurePosixPath(conflict.path).stem), content=conflict.content)
    return Idea([operation], _REASON, summary=f"Take the other version of {what}")


async def _waiting(library: Library) -> dict[str, Dream]:
    """The open dreams that sync has staged, by their conflicts' ids."""
    db, found = library.store.db, dict[str, Dream]()
    for row in await dream_tables.waiting(db):
        if row.via == "sync":
            dream = await inbox.load(library, dream_tables.folder_of(db, row), damaged_ok=True)
            found |= {decision.key.removeprefix(CONFLICT_KEY): dream for decision in dream.decisions.values()}
    return found


async def _withdraw(library: Library, dream: Dream) -> None:
    dream.row = replace(dream.row, closed="withdrawn")
    await inbox.save(library, dream)

"""Taking a waiting proposal along with the skills that were moved since it was staged."""

from contextlib import suppress
from typing import NamedTuple

from ..changes.operations import FileOperation, Operation, SkillOperation
from ..changes.writer import Writer
from ..errors import SkillkeepError
from ..library.library import Library
from ..skills.names import leaf_of
from ..skills.repair import renamed
from ..store.files import is_main
from ..store.layout import HOME
from ..store.records import Skill
from ..store.tables.moves import folders_since
from ..text.encoding import decode
from .inbox import Dream
from .records import Proposal


class Followed(NamedTuple):
    proposal: Proposal
    operations: list[Operation]
    only_renamed: set[str]
    """The paths of the files in which nothing has changed since staging but the skill's name."""


async def follow_moves(
    library: Library, writer: Writer, dream: Dream, proposal: Proposal, operations: list[Operation]
) -> Followed:
    """The proposal and its operations, with today's ids and paths in place of those that it was staged with."""
    rows = library.catalogue.rows
    concerned = await folders_since(library.store.db, dream.id, proposal.id)
    kept = {rows[key].folder for key in concerned if key in rows}
    moved = {
        folder: rows[key]
        for key, folders in concerned.items()
        for folder in folders
        if key in rows and rows[key].root == HOME and folder not in kept
    }
    if not moved:
        return Followed(proposal, operations, set())
    expects = [file.model_copy(update={"path": _path(file.path, moved)}) for file in proposal.expects]
    mains = {skill.path_of(skill.main): skill for skill in moved.values()}
    only_renamed: set[str] = set()
    for file in expects:
        if file.live and (skill := mains.get(file.path)):
            with suppress(SkillkeepError):
                staged = await library.store.history.content(file.live)
                if renamed(staged, skill.leaf_name) == writer.draft.read(skill, skill.main) != staged:
                    only_renamed.add(file.path)
    followed = proposal.model_copy(update={"expects": expects, "target_path": _path(proposal.target_path, moved)})
    return Followed(followed, [_operation(operation, moved) for operation in operations], only_renamed)


def _path(path: str, moved: dict[str, Skill]) -> str:
    for folder in sorted(moved, key=len, reverse=True):
        if f"{path}/".startswith(f"{HOME}/{folder}/"):
            return moved[folder].place + path.removeprefix(f"{HOME}/{folder}")
    return path


def _operation(operation: Operation, moved: dict[str, Skill]) -> Operation:
    if isinstance(operation, SkillOperation) and operation.action == "create":
        return operation
    # A proposal may name a skill by the last part of its id.
    known = {leaf_of(folder): skill for folder, skill in moved.items()} | moved
    names = {field: getattr(operation, field, None) for field in ("name", "source", "absorbed_into")}
    update = {field: known[name].id for field, name in names.items() if name in known}
    if isinstance(operation, SkillOperation) and "name" in update and is_main(operation.file_path or "SKILL.md"):
        field = {"edit": "content", "write_file": "file_content"}.get(operation.action)
        if field and (text := getattr(operation, field)):
            update[field] = decode(renamed(text.encode(errors="replace"), known[operation.name].leaf_name)).text
    if isinstance(operation, FileOperation) and "name" in update and is_main(operation.file_path):
        data = None if operation.in_base64 else operation.data
        if data:
            update["content"] = renamed(data, known[operation.name].leaf_name).decode()
    return operation.model_copy(update=update)

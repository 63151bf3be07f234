"""What one proposal does to a draft that earlier proposals may have changed already."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..changes.operations import (
    CopyOperation,
    FileOperation,
    GuidanceOperation,
    LifecycleOperation,
    MemoryOperation,
    MoveOperation,
    Operation,
    SkillOperation,
    SourceOperation,
)
from ..changes.writer import Writer
from ..store.journal.diffs import Side, file_diff, standing_diff
from ..store.journal.draft import Draft
from ..store.layout import GUIDANCE, is_memory, memory_project, memory_target
from ..store.records import Entry, digest_of
from ..text.credentials import mask
from ..text.phrases import shorten
from .records import Expected, TargetKind

_PLACES = {"memory": "memory", "user": "the user profile", "fact": "facts"}


@dataclass(frozen=True, slots=True)
class Effect:
    files: list[Expected]
    """The files that the proposal changes, and those of any skill that it archives or restores."""
    paths: list[str]
    """The files that it changes, then the folders of the skills whose standing it changes."""
    diff: str
    skills: list[int]
    needs_person: list[str]
    warnings: list[str]

    @property
    def target_kind(self) -> TargetKind:
        path = self.paths[0]
        if is_memory(path):
            return memory_target(path) or "fact"
        return "guidance" if path.startswith(f"{GUIDANCE}/") else "skill"


async def perform(writer: Writer, operations: Sequence[Operation]) -> Effect:
    """Performs operations and describes what they did. Call it inside `writer.attempt()`, in case they fail halfway."""
    draft = writer.draft
    edits, contents = {(edit.skill, edit.file): edit for edit in draft.edits()}, draft.contents()
    standings = {transition.skill: standing_diff(transition) for transition in draft.transitions()}
    roots = {key: skill.root for key, skill in draft.after.items()}
    folders = {key: skill.folder for key, skill in draft.after.items()}
    needed, warned = len(writer.needs_approval), len(writer.warnings)
    for operation in operations:
        await writer.perform(operation)
    contents |= draft.contents()

    def side(path: str, entry: Entry | None) -> Side:
        data = contents[entry.hash] if entry else b""
        # Memory files end with no line break, so every addition would also show their last entry as changed.
        unended = memory_target(path) in ("memory", "user") and data and not data.endswith(b"\n") and b"\0" not in data
        return entry and (entry, data + b"\n" if unended else data)

    files: list[Expected] = []
    diffs: list[str] = []
    skills: dict[int, None] = {}
    now = {(edit.skill, edit.file): edit for edit in draft.edits()}
    for key, edit in (edits | now).items():
        before = edits[key].new if key in edits else edit.old
        after = edit.new if key in now else edit.old
        if before != after:
            hashes = [entry and entry.hash for entry in (edit.old, before, after)]
            files.append(Expected(path=edit.path, live=hashes[0], before=hashes[1], after=hashes[2]))
            diffs.append(file_diff(edit.path, side(edit.path, before), side(edit.path, after)))
            skills[edit.skill] = None
    paths = [file.path for file in files]
    for transition in draft.transitions():
        if (line := standing_diff(transition)) != standings.get(key := transition.skill, ""):
            found = draft.before.get(key, draft.after[key])
            diffs.append(line)
            skills[key] = None
            paths.append(found.place)
            if draft.after[key].root != roots.get(key, found.root):
                files += _moved_files(draft, key)
            elif draft.after[key].folder != folders.get(key, found.folder):
                # So that a skill which joins a category after its move was staged is a conflict.
                files.append(Expected(path=found.place, live=None, before=None, after=None))
    return Effect(
        files,
        paths,
        mask("".join(diffs)),
        [key for key in skills if key > 0],
        list(dict.fromkeys(writer.needs_approval[needed:])),
        list(dict.fromkeys(writer.warnings[warned:])),
    )


def _moved_files(draft: Draft, key: int) -> list[Expected]:
    """The hashes of all files of a skill that moves, so that a file gained since staging is a conflict."""
    if (skill := draft.before.get(key)) is None:
        return []
    live = {edit.file: edit.old and edit.old.hash for edit in draft.edits(key)}
    hashes = {file: digest_of(draft.read(skill, file) or b"") for file in draft.files(skill)}
    return [
        Expected(path=skill.path_of(file), live=live.get(file, hash), before=hash, after=hash)
        for file, hash in hashes.items()
    ]


def summarise(operations: Sequence[Operation], effect: Effect) -> str:
    """Describes a proposal in one line, by what its operations do and never by what their author says."""
    merges = [one for one in operations if isinstance(one, SkillOperation) and one.absorbed_into]
    told = list(dict.fromkeys(_told(operation, effect) for operation in merges or operations))
    more = len(operations) - len(merges) if merges else len(told) - 2
    return "; ".join(told if merges else told[:2]) + (f" (and {more} more)" if more > 0 else "")


def _told(operation: Operation, effect: Effect) -> str:
    match operation:
        case MemoryOperation():
            return _told_of_memory(operation, effect)
        case GuidanceOperation():
            return f"{'Set' if operation.content else 'Remove'} the guidance for {operation.model}"
        case LifecycleOperation():
            return f"{operation.action.capitalize()} {operation.name}"
        case MoveOperation():
            return f"Move {operation.name} to {operation.to}"
        case CopyOperation():
            return f"Copy {operation.source_path} from {operation.source} to {operation.name}"
        case FileOperation():
            return f"{'Remove' if operation.content is None else 'Write'} {operation.file_path} of {operation.name}"
        case SourceOperation():
            return f"Record the version of {operation.name}"
        case SkillOperation():
            return _told_of_skill(operation, effect)
        case _:
            return f"Undo change {operation.change}"


def _told_of_memory(operation: MemoryOperation, effect: Effect) -> str:
    place = f"the profile of the token {operation.profile}" if operation.profile else _PLACES[operation.target]
    if operation.scope == "project":
        place = f"the {place} of {next(filter(None, map(memory_project, effect.paths)), 'the project')}"
    match operation.action:
        case "add":
            return f"Add to {place}: {_start(operation.content)}"
        case "replace":
            return f"Replace an entry of {place}: {_start(operation.content)}"
        case "move":
            return f"Move to {'global ' if operation.scope == 'global' else ''}{place}: {_start(operation.old_text)}"
        case "remove":
            return f"Remove from {place}: {_start(operation.old_text)}"


def _told_of_skill(operation: SkillOperation, effect: Effect) -> str:
    name, file = operation.name, operation.file_path
    match operation.action:
        case "append":
            verb = "Create" if effect.files and effect.files[0].before is None else "Add to"
            return f"{verb} the skill {name}: {_start(operation.content)}"
        case "create" if operation.scope == "project":
            return f"Create the project's skill {name}"
        case "create":
            return f"Create the skill {operation.category + '/' if operation.category else ''}{name}"
        case "delete":
            return f"Merge {name} into {operation.absorbed_into}" if operation.absorbed_into else f"Archive {name}"
        case action:
            verb = {"edit": "Rewrite", "patch": "Patch", "write_file": "Write", "remove_file": "Remove"}[action]
            return f"{verb} {file} of {name}" if file else f"{verb} the skill {name}"


def _start(text: str | None) -> str:
    return shorten(mask(text or ""), 80)

"""Performing staged proposals on today's library, and judging whether each still means what was shown."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter

from ..changes.operations import FileOperation, MemoryOperation, MoveOperation, Operation, SkillOperation
from ..changes.three_way import merge
from ..changes.writer import Writer, previewing
from ..errors import Action, ConflictError, NotFoundError, SkillkeepError, StorageError
from ..library.callers.access import Actor
from ..library.library import Library
from ..library.view import clean_path
from ..store.files import is_main
from ..store.layout import is_memory
from ..store.records import digest_of
from ..store.tables.tokens import Scope
from ..text.credentials import mask
from ..text.encoding import decode
from ..text.quoting import one_line
from .effects import Effect, perform
from .inbox import Dream
from .moved import follow_moves
from .records import COURIERS, Expected, Proposal

_HEADER = re.compile(r"(?:--- a|\+\+\+ b)/|(?:---|\+\+\+) /dev/null$")


@dataclass(frozen=True, slots=True)
class ProposalPreview:
    """What one proposal would do today. For a conflict, `effect` is None and `problem` says why."""

    proposal: Proposal
    effect: Effect | None = None
    problem: str = ""
    notes: list[str] = field(default_factory=list[str])
    operations: Sequence[Operation] = ()
    """As they were performed: re-based, and with today's ids."""

    @property
    def current(self) -> Proposal:
        """The proposal as it stands today: with the diff that applying it would give, or as a conflict."""
        warnings = [*self.proposal.warnings, *self.notes]
        if self.effect is None:
            return self.proposal.model_copy(update={"status": "conflict"})
        return self.proposal.model_copy(update={"diff": self.effect.diff, "warnings": warnings})


@dataclass(frozen=True, slots=True)
class Preview:
    trials: list[ProposalPreview]
    problem: str = ""
    """What is wrong with the result as a whole, such as a memory that would be too full."""

    @property
    def problems(self) -> list[str]:
        found = [f"{trial.proposal.id}: {trial.problem}" for trial in self.trials if trial.problem]
        return [*found, self.problem] if self.problem else found

    def current(self, dream: Dream) -> list[Proposal]:
        tried = {trial.proposal.id: trial.current for trial in self.trials}
        return [tried.get(proposal.id, proposal) for proposal in dream.proposals]


@cache
def operation_list() -> TypeAdapter[list[Operation]]:
    return TypeAdapter(list[Operation])


def acting(dream: Dream, name: str = "", scope: Scope = "owner", approved: bool = False) -> Actor:
    """The actor that a dream writes as.

    It is never a person, so a pin holds even after a yes. Only a dream that `update` or `sync` staged gets past one.
    """
    kind = "curator" if dream.row.via == "curator" else "agent"
    return Actor(kind, name or dream.row.author, scope, approved, is_courier=dream.row.via in COURIERS)


async def validate(library: Library, dream: Dream, proposals: Sequence[Proposal] | None = None) -> Preview:
    """What applying would give: by default, all that is still undecided. Nothing is changed."""
    proposals = dream.undecided if proposals is None else proposals
    if not proposals:
        return Preview([])
    async with previewing(library, acting(dream)) as writer:
        return await perform_all(library, writer, dream, proposals)


async def perform_all(library: Library, writer: Writer, dream: Dream, proposals: Sequence[Proposal]) -> Preview:
    """Performs each proposal that is no conflict, and checks the result as a whole."""
    trials = [await attempt(library, writer, dream, proposal) for proposal in proposals]
    try:
        writer.check()
    except SkillkeepError as error:
        return Preview(trials, str(error))
    return Preview(trials)


async def attempt(library: Library, writer: Writer, dream: Dream, proposal: Proposal) -> ProposalPreview:
    """Performs one proposal on the writer's draft. A conflict leaves the draft as it was."""
    if dream.edited(proposal):
        return ProposalPreview(
            proposal.model_copy(update={"diff": await _true_diff(writer, proposal)}),
            problem="It was edited by hand since it was staged or approved. To accept the edit, read its diff and run "
            f"{Action('dream approve', dream.id, proposal.id)}.",
        )
    try:
        with writer.attempt():
            withheld = dream.withheld(proposal)
            staged = operation_list().validate_json(withheld) if withheld else proposal.operations
            followed, given, merged = await follow_moves(library, writer, dream, proposal, staged)
            expects = {file.path: file for file in followed.expects}
            operations = [await _rebased(library, writer, one, expects, merged) for one in given]
            effect = await perform(writer, operations)
            changed = _compare(followed, effect, merged, trusted=dream.row.via != "found")
    except SkillkeepError as error:
        return ProposalPreview(proposal, problem=mask(str(error)))
    notes = [f"{path} has changed since this was staged. The edit still applies, and is re-based." for path in changed]
    return ProposalPreview(proposal, effect, "", notes if effect.paths else ["This is already in place."], operations)


def seal_of(stored: Proposal, diff: str) -> str:
    """A hash of a proposal and of the lines that its diff adds and removes. The lines around them may change."""
    added, removed, standings = _net_lines(diff)
    return digest_of(json.dumps([stored.digest, added, removed, standings], sort_keys=True).encode())


async def _true_diff(writer: Writer, proposal: Proposal) -> str:
    """The diff that a proposal's operations give. After an edit by hand, the stored diff may say otherwise."""
    try:
        with writer.attempt(keep=False):
            return (await perform(writer, proposal.operations)).diff
    except SkillkeepError as error:
        return f"It cannot be applied: {one_line(str(error))}\n"


def _compare(proposal: Proposal, effect: Effect, merged: set[str], trusted: bool) -> list[str]:
    """The files that have changed under a proposal. Raises when it would no longer do what its diff shows."""
    if not effect.paths:
        return []
    expects = {file.path: file for file in proposal.expects}
    if strays := [file.path for file in effect.files if file.path not in expects]:
        raise ConflictError(f"It would now touch {strays[0]}, which it did not when it was staged.", "Stage it again.")
    changed = [file for file in effect.files if not _as_expected(file, expects[file.path])]
    same_lines = _net_lines(effect.diff) == _net_lines(proposal.diff)
    if not trusted and not (same_lines and proposal.target_path in effect.paths):
        raise ConflictError("It would not do what its diff and its target say.", "Stage it again.")
    appends = all(isinstance(one, SkillOperation) and one.action == "append" for one in proposal.operations)
    by_line = all(_edits_lines(operation) for operation in proposal.operations)
    for file in changed:
        vanished = file.before is None and expects[file.path].live is not None
        if is_memory(file.path) or file.path in merged:
            holds = same_lines
        else:
            holds = not vanished and file.before != file.after and (appends or (by_line and same_lines))
        if not holds:
            raise ConflictError(
                f"{file.path} has changed since this was staged, and the edit would no longer mean the same.",
                "Reject it, and stage it again if it is still wanted.",
            )
    return [file.path for file in changed if file.live != expects[file.path].live]


def _as_expected(found: Expected, staged: Expected) -> bool:
    """Whether a file is as the proposal expects it, with or without the dream's earlier proposals for it."""
    return (found.before, found.after) == (staged.before, staged.after) or found.before == staged.live != staged.before


def _edits_lines(operation: Operation) -> bool:
    """Whether an operation finds its place by text, and so leaves the rest of a file alone."""
    if isinstance(operation, SkillOperation):
        return operation.action in ("patch", "append", "delete")
    return isinstance(operation, (MemoryOperation, MoveOperation))


def _net_lines(diff: str) -> tuple[Counter[str], Counter[str], int]:
    """The lines that a diff adds and removes, wherever they stand, and how many skills' standing it changes."""
    sides = {"+": Counter[str](), "-": Counter[str]()}
    lines = diff.split("\n")
    for line in lines:
        if line[:1] in sides and line[1:].strip() not in ("", "§") and not _HEADER.match(line):
            sides[line[0]][line[1:].rstrip()] += 1
    return sides["+"] - sides["-"], sides["-"] - sides["+"], sum(line.startswith("=== ") for line in lines)


async def _rebased(
    library: Library, writer: Writer, operation: Operation, expects: dict[str, Expected], merged: set[str]
) -> Operation:
    """A whole new file, merged with what was changed in the old one since, if the two do not overlap."""
    if isinstance(operation, FileOperation) and not operation.in_base64:
        key, text = "content", operation.content
    elif isinstance(operation, SkillOperation) and operation.action in ("edit", "write_file"):
        key = "content" if operation.action == "edit" else "file_content"
        text = getattr(operation, key)
    else:
        return operation
    try:
        skill = await library.resolve(operation.name)
        file = clean_path(operation.file_path or skill.main)
        file = skill.main if is_main(file) else file
        staged, now = expects.get(skill.path_of(file)), writer.draft.read(skill, file)
        if not (staged and staged.live and now and text) or digest_of(now) in (staged.live, staged.before):
            return operation
        base = await library.store.history.content(staged.live)
    except (NotFoundError, StorageError):
        return operation
    is_exact = isinstance(operation, FileOperation)
    if (result := merge(base, now, text.encode(errors="replace") if is_exact else decode(base).encode(text))) is None:
        return operation
    merged.add(staged.path)
    if is_exact:
        return FileOperation.of(operation.name, operation.file_path, result, operation.executable)
    return operation.model_copy(update={key: decode(result).text})

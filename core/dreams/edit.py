"""A person's edit of the text that a proposal would write. It is checked like a new proposal, and needs a new yes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..changes.operations import FileOperation, GuidanceOperation, MemoryOperation, Operation, SkillOperation
from ..changes.writer import previewing
from ..errors import ConflictError, InvalidError, RefusedError
from ..library.library import Library
from ..skills.names import leaf_of
from ..text.encoding import with_line_feeds
from . import inbox
from .inbox import Dream
from .preview import ProposalPreview, acting, attempt, validate
from .proposals import ProposalBuilder
from .records import Idea, Proposal
from .stage import keep_bases

_FIELD_OF_ACTION = {
    "create": "content",
    "edit": "content",
    "append": "content",
    "patch": "new_string",
    "write_file": "file_content",
}
_EDITED = "A person has edited the text. The details below are of the text as it was proposed."


@dataclass(frozen=True, slots=True)
class ProposedText:
    operation: int
    """Which of the proposal's operations writes it."""
    file_name: str
    text: str
    """A whole file or entry or, for a patch, what takes the place of the old words."""
    digest: str
    """Of the proposal that it was taken from."""


async def proposed_texts(library: Library, dream: Dream, id: str) -> list[ProposedText]:
    """The texts that a proposal would write. Most have one."""
    trial, _ = await _editable(library, dream, id)
    texts = [
        ProposedText(number, _file_name(operation), getattr(operation, field) or "", trial.proposal.digest)
        for number, operation in enumerate(trial.operations)
        if (field := text_field(operation))
    ]
    if not texts:
        raise RefusedError(f"{trial.proposal.id} writes no text, so there is nothing to edit.", "Approve or reject it.")
    return texts


async def edit_proposal(library: Library, dream: Dream, id: str, was: ProposedText, text: str) -> Proposal:
    """Puts `text` in the place of one of a proposal's texts."""
    async with library.store.locked():
        dream = await inbox.load(library, dream.folder)
        trial, earlier = await _editable(library, dream, id)
        old, operations = trial.proposal, list(trial.operations)
        field = text_field(operations[was.operation]) if old.digest == was.digest else ""
        if not field or (getattr(operations[was.operation], field) or "") != was.text:
            raise ConflictError(f"{old.id} or its file changed while it was being edited.", "Edit it again.")
        if not text.strip() and field != "new_string":
            raise InvalidError("The text is empty.", "To drop the proposal, reject it.")
        operations[was.operation] = operations[was.operation].model_copy(update={field: _ended_like(was.text, text)})
        warnings = [_EDITED] if old.details else []
        # Under its old key, so that a rejection still keeps the original from being proposed again.
        idea = Idea(operations, old.reason, old.evidence, old.details, key=old.key, warnings=warnings)
        fitted = not (await validate(library, dream, [*earlier, old])).problem
        async with previewing(library, acting(dream)) as writer:
            for other in earlier:
                await attempt(library, writer, dream, other)
            builder = ProposalBuilder(library, writer, as_written=True, first=int(old.id[1:]))
            built = await builder.build([idea], required=1)
        if not built.proposals:
            raise InvalidError(f"The edit was not saved: {built.skipped[0].why}")
        if built.notes and fitted:
            raise InvalidError(built.notes[0])
        await keep_bases(library, built)
        dream.content = [built.proposals[0] if other.id == old.id else other for other in dream.content]
        dream.decisions[old.id] = built.decisions[0]
        await inbox.save(library, dream, built.skills)
    return built.proposals[0]


async def _editable(library: Library, dream: Dream, id: str) -> tuple[ProposalPreview, Sequence[Proposal]]:
    """What a proposal would do today, and the earlier proposals on top of which it would."""
    dream.require_staged()
    if len(named := dream.named([id])) != 1:
        raise InvalidError("Name one proposal.", f"Dream {dream.id} has {', '.join(p.id for p in dream.content)}.")
    if (proposal := named[0]) not in (undecided := dream.undecided):
        raise RefusedError(f"{proposal.id} is already {proposal.status}, so it cannot be edited.")
    before, problem = undecided[: undecided.index(proposal)], ""
    for earlier in (before, [other for other in before if other.status == "approved"]):
        trial = (await validate(library, dream, [*earlier, proposal])).trials[-1]
        if not (problem := trial.problem):
            return trial, earlier
    raise ConflictError(f"{proposal.id} cannot be edited. {problem}")


def text_field(operation: Operation) -> str:
    """The name of the field that holds the text which an operation writes, if it writes any."""
    if isinstance(operation, SkillOperation):
        return _FIELD_OF_ACTION.get(operation.action, "")
    if isinstance(operation, FileOperation):
        return "content" if operation.content and not operation.in_base64 else ""
    return "content" if isinstance(operation, (MemoryOperation, GuidanceOperation)) and operation.content else ""


def _file_name(operation: Operation) -> str:
    if isinstance(operation, (SkillOperation, FileOperation)):
        return leaf_of(operation.file_path or "SKILL.md")
    return "fact.json" if isinstance(operation, MemoryOperation) and operation.target == "fact" else "text.md"


def _ended_like(original: str, text: str) -> str:
    """The text without the last line break and the line ends that editors and browsers bring of their own."""
    text = text if "\r" in original else with_line_feeds(text)
    return text if original.endswith("\n") else text.removesuffix("\n").removesuffix("\r")

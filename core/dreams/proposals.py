"""Turning one idea after another into proposals, and leaving out what is known, was rejected or cannot be done."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .. import limits
from ..changes.operations import MemoryOperation, Operation, SkillOperation
from ..changes.writer import Writer
from ..errors import InvalidError, NotFoundError, SkillkeepError
from ..library.library import Library
from ..skills.names import is_legal, legal_name
from ..store.layout import MEMORY_FILES
from ..store.records import Skill, digest_of
from ..store.tables.dreams import Decision
from ..text.credentials import mask
from ..text.encoding import decode
from .effects import perform, summarise
from .live_root import check_flat_skill
from .preview import operation_list
from .records import Evidence, Idea, Proposal, Skipped
from .report import clean

_MOST_EVIDENCE = 10


class _NotNeededError(Exception):
    """The idea is sound, but there is no call for it."""


@dataclass(slots=True)
class BuiltProposals:
    proposals: list[Proposal] = field(default_factory=list[Proposal])
    decisions: list[Decision] = field(default_factory=list[Decision])
    skills: list[tuple[int, str]] = field(default_factory=list[tuple[int, str]])
    skipped: list[Skipped] = field(default_factory=list[Skipped])
    notes: list[str] = field(default_factory=list[str])


class ProposalBuilder:
    """`as_written` is for a write that would have been made as it is, had it needed nobody's yes."""

    def __init__(
        self,
        library: Library,
        w: Writer,
        rejected: dict[str, str],
        waiting: set[str],
        *,
        as_written: bool = False,
        first: int = 1,
    ) -> None:
        self.drafts = BuiltProposals()
        self._library, self._w, self._rejected, self._waiting = library, w, rejected, waiting
        self._as_written, self._first = as_written, first
        self._keys: dict[str, str] = {}

    async def add_all(self, ideas: Sequence[Idea], required: int) -> None:
        for index, idea in enumerate(ideas):
            place = f"proposals[{index}]" if index < required else idea.evidence[0].place if idea.evidence else ""
            try:
                with self._w.attempt():
                    await self._add(idea, merge_now=index >= required)
            except _NotNeededError as known:
                self.drafts.skipped.append(Skipped(place, str(known), False, idea))
            except SkillkeepError as error:
                if index < required:
                    raise error if self._as_written else type(error)(f"{place}: {error}") from None
                self.drafts.skipped.append(Skipped(place, str(error), True, idea))
            if len(self.drafts.proposals) > limits.DREAM_PROPOSALS:
                raise InvalidError(
                    f"That is past the limit of {limits.DREAM_PROPOSALS} proposals in a dream, so nothing was staged. "
                    "Give fewer sources or proposals at a time."
                )
            # An agent may give a merge as several proposals, in any order.
            if index == required - 1 and self.drafts.proposals:
                last = self.drafts.proposals.pop()
                self._keep(last.model_copy(update={"warnings": [*last.warnings, *self._check_merges()]}))
        try:
            self._w.check()
        except SkillkeepError as error:
            self.drafts.notes.append(f"Not all of this can be applied together. {error}")

    async def _add(self, idea: Idea, merge_now: bool) -> None:
        if not 0 < len(idea.operations) <= limits.OPERATIONS:
            raise InvalidError(f"A proposal holds 1 to {limits.OPERATIONS} operations, which is the limit.")
        asked = [await self._by_id(operation) for operation in idea.operations]
        # A revision says what its author last saw. From here on the hashes do, and they allow a re-base.
        operations = [
            one.model_copy(update={"revision": None}) if isinstance(one, SkillOperation) else one for one in asked
        ]
        key = idea.key or _key(operations)
        if key in self._rejected:
            why = f" ({self._rejected[key]})" if self._rejected[key] else ""
            raise _NotNeededError(f"a person rejected this before{why}.")
        if key in self._keys or key in self._waiting:
            raise _NotNeededError(
                f"it repeats {self._keys[key]}." if key in self._keys else "it waits in another dream."
            )
        known = len(asked) == 1 and not self._as_written and await self._is_known(asked[0])
        # Performed even so: who may not change a file must not learn what it holds.
        effect = await perform(self._w, asked)
        if known or not effect.paths:
            raise _NotNeededError("the library has this already.")
        dropped = self._check_merges() if merge_now else []
        proposal = Proposal(
            id=f"p{self._first + len(self.drafts.proposals)}",
            target_kind=effect.target_kind,
            target_path=effect.paths[0],
            summary=clean(idea.summary or summarise(operations, effect), 300),
            reason=clean(idea.reason),
            evidence=[
                Evidence(path=clean(one.path), line=one.line, quote=clean(one.quote, 500))
                for one in idea.evidence[:_MOST_EVIDENCE]
            ],
            details=mask(idea.details),
            warnings=[clean(one) for one in (*idea.warnings, *effect.warnings, *dropped)],
            key=key,
            operations=[_masked(operation) for operation in operations],
            expects=effect.files,
            diff=effect.diff,
        )
        self._keys[key] = proposal.id
        self.drafts.skills += [(skill, proposal.id) for skill in effect.skills]
        self._keep(
            proposal, "" if proposal.operations == operations else operation_list().dump_json(operations).decode()
        )

    def _keep(self, proposal: Proposal, withheld: str | None = None) -> None:
        if withheld is None:
            withheld = self.drafts.decisions.pop().withheld
        self.drafts.proposals.append(proposal)
        self.drafts.decisions.append(Decision(proposal.id, proposal.digest, proposal.key, withheld=withheld))

    def _check_merges(self) -> list[str]:
        """Raises for a merge that loses something. Gives the warnings that no earlier proposal carries."""
        said = len(self._w.warnings)
        self._w.check_merges()
        return [clean(warning) for warning in self._w.warnings[said:]]

    async def _live(self, name: str) -> Skill | None:
        with suppress(SkillkeepError):
            skill = await self._library.resolve(name, follow=False)
            return None if skill.state == "archived" else skill
        return None

    async def _by_id(self, operation: Operation) -> Operation:
        """A short name may come to fit another skill before the proposal is applied."""
        if not isinstance(operation, SkillOperation) or operation.action == "create":
            return operation
        if skill := await self._live(operation.name):
            return operation.model_copy(update={"name": skill.id})
        if operation.action != "append":
            return operation
        check_flat_skill(self._library, operation.name)
        category, slash, leaf = operation.name.rpartition("/")
        if is_legal(leaf):
            return operation
        with suppress(NotFoundError):
            await self._library.resolve(operation.name, follow=False)
            return operation
        # The skill is yet to be made, and `My Notes.md` is a fair name for a file but not for a skill.
        return await self._by_id(operation.model_copy(update={"name": category + slash + legal_name(leaf)}))

    async def _is_known(self, operation: Operation) -> bool:
        """Whether the very sentences are there. A part of one does not count: its start may be "Never"."""
        if isinstance(operation, MemoryOperation) and operation.action == "add" and operation.target != "fact":
            data = self._w.draft.read(None, MEMORY_FILES[operation.target])
        elif isinstance(operation, SkillOperation) and operation.action == "append":
            skill = await self._live(operation.name)
            data = self._w.draft.read(skill, skill.main) if skill else None
        else:
            return False
        wanted = _sentences(operation.content or "")
        return bool(wanted and data) and f"\n{wanted}\n" in f"\n{_sentences(decode(data or b'').text)}\n"


def _sentences(text: str) -> str:
    pieces = (re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+", "", line) for line in text.split("\n"))
    sentences = (sentence for piece in pieces for sentence in re.split(r"(?<=[.!?])\s+", piece))
    return "\n".join(filter(None, map(_plain, sentences)))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。")


def _key(operations: Sequence[Operation]) -> str:
    """A note is the same note whatever its spacing and letter case, and a fact whatever the order of its fields."""
    told: list[object] = []
    for operation in operations:
        fields = operation.model_dump(exclude_defaults=True)
        if isinstance(operation, MemoryOperation) and operation.target == "fact":
            with suppress(ValueError, RecursionError):
                fields["content"] = json.loads(operation.content or "")
        elif fields.get("action") in ("add", "append"):
            fields["content"] = _plain(fields.get("content", ""))
        told.append(fields)
    return digest_of(json.dumps(told, sort_keys=True).encode())[:32]


def _masked(operation: Operation) -> Operation:
    """An edit may quote a credential that a skill already holds, for one to take it out."""
    texts = {name: value for name, value in operation.model_dump().items() if isinstance(value, str)}
    return operation.model_copy(update={name: mask(text) for name, text in texts.items()})

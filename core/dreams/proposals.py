"""Turns ideas into proposals, and leaves out what is known, was rejected or cannot be done."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .. import limits
from ..changes.operations import FileOperation, MemoryOperation, Operation, SkillOperation
from ..changes.writer import Writer
from ..errors import InvalidError, NotFoundError, SkillkeepError
from ..library.library import Library
from ..skills.names import is_legal, legal_name
from ..store.layout import memory_path
from ..store.records import Skill, digest_of
from ..store.tables.dreams import Decision, rejection
from ..text.credentials import mask
from ..text.encoding import decode
from .effects import perform, summarise
from .live_root import check_flat_skill
from .preview import operation_list
from .records import Evidence, Idea, Proposal, Skipped
from .report import clean

_MOST_EVIDENCE = 10


@dataclass(slots=True)
class BuiltProposals:
    proposals: list[Proposal] = field(default_factory=list[Proposal])
    decisions: list[Decision] = field(default_factory=list[Decision])
    skills: list[tuple[int, str]] = field(default_factory=list[tuple[int, str]])
    skipped: list[Skipped] = field(default_factory=list[Skipped])
    notes: list[str] = field(default_factory=list[str])


class ProposalBuilder:
    """Builds the proposals of one dream. `waiting` holds the keys of those in other dreams, which are not repeated.

    `as_written` is for a staged write or a person's edit: its text is kept even if the file has those sentences, and
    an error is raised in its own words. `first` is the number of the first proposal.
    """

    def __init__(
        self,
        library: Library,
        writer: Writer,
        waiting: Collection[str] = (),
        *,
        as_written: bool = False,
        first: int = 1,
    ) -> None:
        self._library, self._writer, self._as_written, self._first = library, writer, as_written, first
        self._built = BuiltProposals()
        self._unwanted = dict.fromkeys(waiting, "it waits in another dream.")
        """For each key that must not be proposed, the reason."""

    async def build(self, ideas: Sequence[Idea], required: int) -> BuiltProposals:
        """An idea that fails is left out, but a failure among the first `required` is raised."""
        for index, idea in enumerate(ideas):
            source = idea.evidence[0].place if idea.evidence else ""
            place = f"proposals[{index}]" if index < required else source
            try:
                with self._writer.attempt():
                    if needless := await self._add(idea, check_now=index >= required):
                        self._built.skipped.append(Skipped(place, needless, False, idea))
            except SkillkeepError as error:
                if index < required:
                    raise (error if self._as_written else error.within(f"{place}: ")) from None
                self._built.skipped.append(Skipped(place, str(error), True, idea, error))
            if len(self._built.proposals) > limits.DREAM_PROPOSALS:
                raise InvalidError(
                    f"That is past the limit of {limits.DREAM_PROPOSALS} proposals in a dream, so nothing was staged.",
                    "Give fewer sources or proposals at a time.",
                )
            # An agent may give a merge as several proposals, in any order, so its own are checked together.
            if index == required - 1 and self._built.proposals:
                last, decision = self._built.proposals.pop(), self._built.decisions.pop()
                warnings = [*last.warnings, *await self._check_result()]
                self._keep(last.model_copy(update={"warnings": warnings}), decision.withheld)
        try:
            self._writer.check()
        except SkillkeepError as error:
            self._built.notes.append(f"Not all of this can be applied together. {error}")
        return self._built

    async def _add(self, idea: Idea, check_now: bool) -> str:
        """Adds the idea as a proposal, or gives the reason why a sound one is not needed."""
        asked_for = [one for one in idea.operations if not isinstance(one, FileOperation)]
        if not idea.operations or len(asked_for) > limits.OPERATIONS:
            raise InvalidError(f"A proposal holds 1 to {limits.OPERATIONS} operations, which is the limit.")
        asked = [await self._by_id(operation) for operation in await self._writer.scopes.settled(idea.operations)]
        # A revision says what its author last saw. From here on the hashes do, and they allow a re-base.
        operations = [
            one.model_copy(update={"revision": None}) if isinstance(one, SkillOperation) else one for one in asked
        ]
        key = idea.key or _key(operations)
        if (note := await rejection(self._library.store.db, key)) is not None:
            return f"a person rejected this before ({note})." if note else "a person rejected this before."
        if key in self._unwanted:
            return self._unwanted[key]
        known = len(asked) == 1 and not self._as_written and await self._is_known(asked[0])
        # Performed even when known, so that an author who may not change the file is refused and learns nothing.
        with self._writer.attempt(keep=not known):
            effect = await perform(self._writer, asked)
        if known or not effect.paths:
            return "the library has this already."
        dropped = await self._check_result() if check_now else []
        proposal = Proposal(
            id=f"p{self._first + len(self._built.proposals)}",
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
        self._unwanted[key] = f"it repeats {proposal.id}."
        self._built.skills += [(skill, proposal.id) for skill in effect.skills]
        withheld = "" if proposal.operations == operations else operation_list().dump_json(operations).decode()
        self._keep(proposal, withheld)
        return ""

    def _keep(self, proposal: Proposal, withheld: str) -> None:
        self._built.proposals.append(proposal)
        self._built.decisions.append(Decision(proposal.id, proposal.digest, proposal.key, withheld=withheld))

    async def _check_result(self) -> list[str]:
        """Raises for a merge that loses something. Gives the warnings that no earlier proposal carries."""
        said = len(self._writer.warnings)
        self._writer.check_merges()
        await self._writer.weigh_queries()
        return [clean(warning) for warning in self._writer.warnings[said:]]

    async def _live(self, name: str) -> Skill | None:
        with suppress(SkillkeepError):
            skill = await self._library.resolve(name, False, self._writer.scopes.audience)
            return None if skill.state == "archived" else skill
        return None

    async def _by_id(self, operation: Operation) -> Operation:
        """The operation with its skill's full id. A short name may fit another skill by the time it is applied."""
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
            await self._library.resolve(operation.name, False, self._writer.scopes.audience)
            return operation
        # The skill is yet to be made, and `My Notes.md` is a fair name for a file but not for a skill.
        return await self._by_id(operation.model_copy(update={"name": category + slash + legal_name(leaf)}))

    async def _is_known(self, operation: Operation) -> bool:
        """Whether the file has these very sentences. A part of a sentence does not count: it may start "Never"."""
        if isinstance(operation, MemoryOperation) and operation.action == "add" and operation.target != "fact":
            project = self._writer.scopes.project(operation.project).name if operation.scope == "project" else None
            data = self._writer.draft.read(
                None, memory_path(operation.target, project) if project else operation.global_path
            )
        elif isinstance(operation, SkillOperation) and operation.action == "append":
            skill = await self._live(operation.name)
            data = self._writer.draft.read(skill, skill.main) if skill else None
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
    """Identifies a proposal, whatever the spacing and letter case of a note or the order of a fact's fields."""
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
    """The operation with credentials masked. An edit that takes one out of a skill has to quote it."""
    texts = {name: value for name, value in operation.model_dump().items() if isinstance(value, str)}
    return operation.model_copy(update={name: mask(text) for name, text in texts.items()})

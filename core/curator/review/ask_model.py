"""Putting the shortlist to the model, a few cases a request, until the budget is spent."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...errors import SkillkeepError, StorageError
from ...library.library import Library
from ...library.spending import ledger_of
from ...llm.budget import Budget, estimate_tokens
from ...llm.client import ModelClient
from ...llm.errors import BadReplyError, BudgetError, ContextError, ModelError
from ...llm.messages import Message, system, user
from ...llm.prompt import load_prompt
from ...store.tables.curator import PROGRESS_KEY
from ...store.tables.timeline import DAY
from ...text.phrases import shorten
from ..state import load_state, save_state
from .answers import Answer, Proposed, answer_shape, build_fix, build_merge, split_answer
from .case_text import show_case
from .shortlist import Case, is_reviewable, make_shortlist

# One request has this many places. A skill takes one, and a pair takes more, since its answer may hold a whole merge.
_PLACES, _PLACES_OF_A_PAIR = 12, 4
# The schema, the wire format and a request for repair take their share of the context too.
_OVERHEAD_TOKENS = 1200
_LONGEST_REPLY_TOKENS = 16_000
_MOST_PASSED_OVER = 20
"""How many cases that do not fit a request are passed over in search of one that does."""

Progress = Callable[[int, int], Awaitable[None]]


@dataclass(slots=True)
class Judged:
    case: Case
    revisions: str
    text: str = ""
    answer: Answer | None = None
    """None when the model gave nothing that could be used."""
    proposed: list[Proposed] = field(default_factory=list[Proposed])
    refused: list[str] = field(default_factory=list[str])

    @property
    def label(self) -> str:
        return f"{self.case.key[0]}+{self.case.key[1]} {self.revisions}"


class Consultation:
    """One review's requests to the model. Answers are saved as they come, so another server can go on with it."""

    def __init__(self, library: Library, wanted: Callable[[], Awaitable[bool]], attended: bool) -> None:
        settings, context = library.config.curator, library.config.model.context_tokens
        self.budget = Budget(settings.max_iterations, settings.max_tokens)
        self.judged: list[Judged] = []
        self.notes: list[str] = []
        self.error = ""
        self.stopped = False
        """Unattended work was paused or turned off meanwhile."""
        self._library, self._wanted, self._ledger = library, wanted, ledger_of(library, attended)
        self._waiting: list[Case] = []
        self._within_reach: list[int] | None = None
        """In a large library, the keys of the skills that this review could come to."""
        self._requests, self._rules = settings.max_iterations, load_prompt(__file__, "review")
        self._reply_tokens = min(context // 4, _LONGEST_REPLY_TOKENS)
        self._room = max(context - self._reply_tokens - estimate_tokens(self._rules) - _OVERHEAD_TOKENS, 400)

    async def run(self, progress: Progress | None, resumable: bool) -> None:
        await self._begin(await self._saved() if resumable else {})
        if resumable:
            await self._save()
        async with ModelClient(self._library.config.model, self.budget, self._ledger) as client:
            while self.budget.requests < self._requests:
                if not await self._wanted():
                    self.stopped = True
                    return
                await self._library.fresh()
                if not (batch := self._next_batch()):
                    return
                if progress:
                    await progress(self.budget.requests, self._requests)
                try:
                    await self._ask(client, batch)
                except BadReplyError as error:
                    self.error = str(error)
                except ContextError as error:
                    self.error, self._room = str(error), self._room // 2
                    self._waiting[:0] = [one.case for one in batch]
                    continue
                except ModelError as error:
                    self.judged += [one for one in batch if one.answer]
                    self._note_end(error)
                    return
                self.judged += batch
                if resumable:
                    await self._save()
                    await self._note_headway()

    def _note_end(self, error: ModelError) -> None:
        """A spent budget is a failure only if nothing was answered, and never takes the place of an earlier one."""
        if not isinstance(error, BudgetError):
            self.error = str(error)
        elif not self.error:
            self.notes.append(str(error))
            self.error = "" if any(one.answer for one in self.judged) else str(error)

    def _spare_requests(self) -> int:
        """The requests left, less one that is kept for the routine cases, so that findings never crowd them out."""
        kept_for_routine = 1 if self._waiting and not self._waiting[-1].urgent else 0
        return self._requests - self.budget.requests - kept_for_routine

    def _next_batch(self) -> list[Judged]:
        routine_only = self._spare_requests() < 1 and self.budget.requests > 0
        tokens_left = (self.budget.max_tokens or 0) - self.budget.tokens - estimate_tokens(self._rules)
        whole = room = min(self._room, max((tokens_left - _OVERHEAD_TOKENS) * 3 // 4, 400))
        batch: list[Judged] = []
        places, passed = _PLACES, 0
        cases = [case for case in self._waiting if not (routine_only and case.urgent)]
        for case in cases:
            if not places or passed > _MOST_PASSED_OVER:
                break
            text = self._text(case, whole)
            needs = _PLACES_OF_A_PAIR if case.is_pair else 1
            if text and (estimate_tokens(text) > room or needs > places):
                passed += 1
                continue
            self._waiting.remove(case)
            if text:
                batch.append(Judged(case, case.revisions(), text))
                room, places = room - estimate_tokens(text), places - needs
        # Every case was dropped, but a pair that was too long has come back as two cases.
        return self._next_batch() if cases and not batch else batch

    def _text(self, case: Case, room: int) -> str:
        """A case as the model is sent it. Empty if it is too long, or if a skill is no longer open to review."""
        rows = self._library.catalogue.rows
        if not all(skill.key in rows and is_reviewable(self._library, rows[skill.key]) for skill in case.skills):
            return ""
        try:
            text, characters = show_case(case), 3 * room
            # A fix needs only the part that it changes, but a merge needs both skills whole.
            while estimate_tokens(text) > room and not case.is_pair and (characters := characters * 3 // 4) > 100:
                text = show_case(case, characters)
        except SkillkeepError:
            return ""
        if estimate_tokens(text) <= room:
            return text
        if room < self._room:
            why = "too long for what was left to spend. Raise max_tokens under [curator]."
        else:
            why = "too long for the model. Raise context_tokens under [model] if it reads more."
        self.notes.append(f"{case.title}: {why}")
        if case.is_pair:
            self._waiting += [Case((skill,)) for skill in case.skills]
        return ""

    async def _ask(self, client: ModelClient, batch: Sequence[Judged]) -> None:
        """Asks about a batch, and once more about the answers that the write path refused."""
        messages = [system(self._rules), user("\n".join(one.text for one in batch))]
        await self._take(client, messages, batch)
        failed = [one for one in batch if one.refused]
        if failed and self._spare_requests() > 0 and await self._wanted():
            said = [one.answer for one in failed if one.answer]
            answer = Answer(merges=[m for a in said for m in a.merges], fixes=[f for a in said for f in a.fixes])
            problems = "\n".join(f"- {shorten(problem, 600)}" for one in failed for problem in one.refused)
            again = [
                system(self._rules),
                user("\n".join(one.text for one in failed)),
                Message("assistant", answer.model_dump_json()),
                user(load_prompt(__file__, "refused", problems=problems)),
            ]
            try:
                await self._take(client, again, failed)
            except (BadReplyError, ContextError) as error:
                self.notes.append(f"A request to mend what was refused failed: {error}")

    async def _take(self, client: ModelClient, messages: Sequence[Message], batch: Sequence[Judged]) -> None:
        cases = [one.case for one in batch]
        answer = await client.structured(
            messages, answer_shape(cases), max_tokens=self._reply_tokens, repairs=int(self._spare_requests() > 1)
        )
        parts, strays = split_answer(answer, cases)
        self.notes += [f"Ignored {stray}." for stray in strays]
        for one, part in zip(batch, parts, strict=True):
            if not one.answer or part.merges or part.fixes:
                await self._build(one, part)

    async def _build(self, one: Judged, answer: Answer) -> None:
        one.answer, one.proposed, one.refused = answer, [], []
        library, case = self._library, one.case
        for merge in answer.merges:
            what = f"Merge {merge.source} into {merge.target}"
            await self._try(one, what, build_merge(library, case, merge, answer.fixes))
        for skill in case.skills if not answer.merges else ():
            if fixes := [fix for fix in answer.fixes if fix.skill == skill.id]:
                await self._try(one, f"Fix {skill.id}", build_fix(library, case, skill, fixes))

    async def _try(self, one: Judged, what: str, building: Awaitable[Proposed]) -> None:
        try:
            proposed = await building
        except StorageError:
            raise
        except SkillkeepError as error:
            one.refused.append(f"{what}: {error}")
        else:
            one.proposed.append(proposed)

    async def _save(self) -> None:
        budget = self.budget
        await self._library.store.db.set(
            PROGRESS_KEY,
            {
                "time": self._library.clock().timestamp(),
                "among": self._within_reach,
                "spent": [budget.requests, budget.input_tokens, budget.output_tokens],
                "answers": {one.label: one.answer and one.answer.model_dump() for one in self.judged},
            },
        )

    async def _note_headway(self) -> None:
        """Starts the count of tries again, which is of those that got nowhere."""
        if "review" in (await load_state(self._library)).tries:
            await save_state(self._library, tries={"review": 1})

    async def _saved(self) -> dict[str, Any]:
        saved: dict[str, Any] = await self._library.store.db.get(PROGRESS_KEY) or {}
        lasts = max(self._library.config.curator.review_every_days, 1) * DAY
        return saved if saved and abs(self._library.clock().timestamp() - saved["time"]) <= lasts else {}

    async def _begin(self, saved: dict[str, Any]) -> None:
        """Makes the shortlist and takes up saved answers, without reading the whole of a large library again."""
        among = self._within_reach = saved.get("among")
        self._waiting = await make_shortlist(self._library, among and set(among))
        if len(self._waiting) > (most := 2 * _PLACES * self._requests) and not among:
            urgent, routine = ([c for c in self._waiting if c.urgent == kind][:most] for kind in (True, False))
            self._within_reach = [skill.key for case in urgent + routine for skill in case.skills]
        if not saved:
            return
        self.budget.requests, self.budget.input_tokens, self.budget.output_tokens = saved["spent"]
        keys = {label.partition(" ")[0] for label in saved["answers"]}
        for case in [case for case in self._waiting if f"{case.key[0]}+{case.key[1]}" in keys]:
            if (one := Judged(case, case.revisions())).label in saved["answers"]:
                self._waiting.remove(case)
                self.judged.append(one)
                if answer := saved["answers"][one.label]:
                    await self._build(one, Answer.model_validate(answer))

"""What came of agents' work, for the person alone: the digest, and the check that skills are still found."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...changes.authors_words import memory_said, skills_said
from ...errors import Action, StorageError
from ...library.library import Library
from ...library.merges import absorber
from ...library.notice import Waiting, notice
from ...library.spending import Spending, spending
from ...search.confidence import Fit
from ...search.indexer import Indexer
from ...search.query import prepare, shown_to
from ...search.use.learning import query_log
from ...search.use.misses import Miss, grouped, tried_again
from ...search.use.replay import CheckedSkill, check
from ...store.journal.erase import scrub
from ...store.journal.history import ChangeFilter
from ...store.layout import DATABASE
from ...store.records import Change, Skill
from ...store.tables import moments
from ...store.tables.dreams import pending_count
from ...store.tables.feedback import Feedback, all_feedback
from ...text.periods import start_of
from ..base import PersonalPart


@dataclass(frozen=True, slots=True)
class Learned:
    change: Change
    text: str
    """What the agent wrote."""


@dataclass(frozen=True, slots=True)
class SuggestedSkill:
    id: str
    shown: int
    opened: int


@dataclass(frozen=True, slots=True)
class Digest:
    """Changes and feedback are newest first. In the other lists the most frequent come first."""

    since: float
    learned: list[Learned]
    feedback: list[tuple[str, Feedback]]
    """Each with its skill's id."""
    suggested: list[SuggestedSkill]
    misses: list[Miss]
    """The searches that nothing fitted."""
    weak: list[Miss]
    """The searches whose hits were weak, and were not opened."""
    repeats: list[tuple[str, int]]
    """The instructions that the person had to give again, and how often."""
    spent: Spending
    dreams_waiting: int
    notices: list[Waiting]


class _KnownMisses:
    """The misses as they were last tried again, with all that they depend on. An open page asks after every use."""

    def __init__(self, library: Library) -> None:
        self.by_fit: dict[Fit, tuple[object, list[Miss]]] = {}


class Digests(PersonalPart):
    async def digest(self, since: str, most: int | None = None) -> Digest:
        """What happened since a time such as `7d` or `2026-03-01`. `most` bounds the lessons and the misses."""
        library, log = self._library, query_log(self._library)
        start = start_of(since, library.clock())
        await library.fresh()
        log.expire()
        ids = {skill.identity: skill.id for skill in library.catalogue.rows.values()}
        suggested = [SuggestedSkill(ids[skill], *counts) for skill, *counts in log.suggested(start) if skill in ids]
        return Digest(
            since=start,
            learned=await self._learned(start, most),
            feedback=[
                (skill.id, one)
                for one in reversed(await all_feedback(library.store.db, start))
                if (skill := await library.catalogue.record(one.skill))
            ],
            suggested=sorted(suggested, key=lambda one: (-one.shown, one.id)),
            misses=await self._misses(start, "none", most),
            weak=await self._misses(start, "weak", most),
            repeats=log.repeats(start),
            spent=await spending(library, start),
            dreams_waiting=await pending_count(library.store.db),
            notices=await notice(library),
        )

    async def forget(self) -> int:
        """Erases every remembered query, and what search learned from them. Gives their number.

        The moments that wait go too, since they quote the same prompts.
        """
        store, count = self._library.store, query_log(self._library).erase()
        if (self.home / DATABASE).is_file():
            async with store.locked():
                if await moments.erase(store.db) and not await scrub(store):
                    cause = f"Another process is reading {store.db.path}, which may still hold words of your prompts."
                    raise StorageError(cause, "Let it finish, then run {} again.", Action("digest", "--forget"))
        return count

    async def check(self, names: Sequence[str] = ()) -> list[CheckedSkill]:
        """Replays the queries that should find the named skills, or all. Unreadable evals are among the warnings."""
        library = self._library
        only = [await library.resolve(name, audience=self._audience) for name in names]
        return await check(library, self.project, only, library.store.warnings)

    def queries_for(self, skill: Skill) -> list[tuple[str, int]]:
        """The queries that led agents to a skill, or to one that it absorbed, and how often each did."""
        catalogue = self._library.catalogue
        merged = [one for one in catalogue.served.values() if one.absorbed_into]
        absorbed = [one.identity for one in merged if absorber(catalogue, one).key == skill.key]
        return query_log(self._library).leading_to([skill.identity, *absorbed])

    async def _misses(self, start: float, fit: Fit, most: int | None) -> list[Miss]:
        library = self._library
        if not (queries := query_log(library).unanswered(start, fit)):
            return []
        await prepare(library)
        kept = library.cache(_KnownMisses).by_fit
        asked = (queries, most, self._audience, library.catalogue.epoch, library.catalogue.seq)
        if fit not in kept or kept[fit][0] != asked:
            view = await library.cache(Indexer).view()
            kept[fit] = asked, await tried_again(view, grouped(queries)[:most], shown_to(self._audience))
        return kept[fit][1]

    async def _learned(self, start: float, most: int | None) -> list[Learned]:
        """The changes in which agents wrote something, but for those that were undone."""
        history = self._library.store.history
        learned: list[Learned] = []
        for change in await history.page(ChangeFilter(taught_since=start), 0, most or -1):
            if not await history.undone_by(change.id):
                said = [*await memory_said(history, change), *await skills_said(history, change)]
                learned.append(Learned(change, "\n".join(said)))
        return learned

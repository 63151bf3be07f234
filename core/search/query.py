"""Finding the skills for a task."""

from collections.abc import Container, Sequence

from .. import limits
from ..errors import InvalidError
from ..library.callers.audience import Audience
from ..library.categories import find_category, within
from ..library.library import Library
from ..store.records import Skill
from ..store.tables.search import search_index
from .analysis import about
from .confidence import Fit, fit_of
from .hits import STANDING, Hit, Shown, find_hits, own_first, ranked
from .index_view import IndexView
from .indexer import Indexer
from .terms import Analyser, term_of
from .use.learning import with_learning

_LONGEST_NAME = 300


async def search(
    library: Library,
    query: str,
    limit: int = 5,
    category: str | None = None,
    hidden: bool = False,
    audience: Audience | None = None,
    among: Container[int] | None = None,
) -> list[Hit]:
    """Returns the best skills first, archived ones too. A skill that shares no word with the query is never a hit.

    They are those that an audience is shown, or else those of the whole library. `among` gives their keys instead.
    """
    if len(query) > limits.QUERY_CHARACTERS:
        raise InvalidError(
            f"The query is {len(query):,} characters, past the limit of {limits.QUERY_CHARACTERS:,}.",
            "Describe the task in a few sentences.",
        )
    if not query.strip():
        raise InvalidError("The query is empty.", "Describe the task, or give a few words of it.")
    if limit < 1:
        raise InvalidError(f"The limit is {limit}.", "Give 1 or more.")
    await prepare(library)
    shown: Shown = shown_to(audience, hidden) if among is None else lambda skill: skill.key in among
    if category:
        shown = _in_category(library, category, shown)
    try:
        hits = await by_text(await library.cache(Indexer).view(), query, shown, limit)
    except (ValueError, TypeError):
        # SQLite does not notice damage inside a value.
        await rebuild(library)
        hits = await by_text(IndexView(library), query, shown, limit)
    hits = with_learning(library, query, hits)
    return (own_first(hits, audience) if audience else hits)[:limit]


def shown_to(audience: Audience | None, hidden: bool = False) -> Shown:
    return lambda skill: (hidden or not skill.hidden) and (audience.shows(skill) if audience else not skill.in_checkout)


async def by_text(view: IndexView, query: str, shown: Shown, most: int = 5) -> list[Hit]:
    """Returns the hits before anything that was learned from use. A skill whose name or id is the query comes first."""
    terms = Analyser().terms

    def may_fit(skill: Skill) -> bool:
        # The examples in our own skills speak of deploying and the like, and must not pass for an answer.
        return shown(skill) and (skill.origin != "bundled" or not set(terms(about(skill))).isdisjoint(terms(query)))

    hits = await find_hits(view, query, may_fit, most)
    top = hits[0].score + 1 if hits else 1
    named = {
        skill.key: Hit(skill, (2 if skill.id == query.strip() else 1.5) * top * STANDING[skill.state], 1)
        for skill in _named(view, query)
        if shown(skill)
    }
    return ranked([*named.values(), *(hit for hit in hits if hit.skill.key not in named)]) if named else hits


def judge(query: str, hits: Sequence[Hit]) -> Fit:
    """Says how well the best of the hits fits. A few words fit well any skill whose description has them all."""
    if not hits:
        return "none"
    if (fit := fit_of(max(hit.confidence for hit in hits))) == "good":
        return fit
    terms = Analyser().terms
    wanted = set(terms(query))
    return "good" if any(wanted.issubset(terms(about(hit.skill))) for hit in hits) else fit


async def prepare(library: Library) -> None:
    """Brings the index up to date with the disk. Every search does so; doing it earlier saves that search the wait."""
    indexer = library.cache(Indexer)
    async with indexer.head_start():
        await library.fresh()
        try:
            with library.store.reading():
                await indexer.catch_up()
        except (ValueError, TypeError):
            await rebuild(library)


async def rebuild(library: Library) -> None:
    """Indexes every served skill again from its file, whatever the index holds."""
    await library.fresh()
    await library.cache(Indexer).rebuild()


async def forget(library: Library) -> None:
    """Removes from the index all that is left of skills that were purged."""
    await search_index.remove_gone(library.store.db)
    await search_index.prune_stems(library.store.db, term_of)


def _in_category(library: Library, category: str, shown: Shown) -> Shown:
    skills = [skill for skill in library.catalogue.served.values() if shown(skill)]
    keys = {skill.key for skill in within(skills, find_category(skills, category))}
    return lambda skill: skill.key in keys


def _named(view: IndexView, query: str) -> list[Skill]:
    """The skills whose name or id the query is, with spaces for hyphens or not."""
    parts = query.split()
    if len(query) > _LONGEST_NAME or len(parts) > 6:
        return []
    return view.named(" ".join(parts)) or view.named("-".join(parts))

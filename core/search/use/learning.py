"""Learning from use: a query that led to a skill being opened helps to find that skill again."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ...errors import StorageError
from ...library.callers.access import Actor
from ...library.library import Library
from ...store.records import Skill
from ...store.tables.search.postings import TERM_BITS
from ...store.tables.search.queries import Asker, QueryKind, QueryLog, TaughtQuery
from ...text.credentials import mask
from ..confidence import Fit
from ..hits import CANDIDATES, Hit, best_first
from ..ranking import emphasis, rarity
from ..terms import Analyser

_TERMS_KEPT, _QUERIES_A_SKILL = 40, 50
_TERM_BYTES = TERM_BITS // 8
_WEIGHT = 0.25
_K1, _B, _USUAL_TERMS = 1.2, 0.5, 35


def query_log(library: Library) -> QueryLog:
    return library.cache(_open_log)


def _open_log(library: Library) -> QueryLog:
    return QueryLog(library.home, library.clock)


def asker_of(library: Library, actor: Actor) -> Asker:
    project = library.project_of(actor)
    return Asker(actor.name, "" if actor.is_owner else actor.name, project.name if project else "")


def remember(library: Library, actor: Actor, kind: QueryKind, query: str, fit: Fit, hits: Sequence[Hit]) -> None:
    """Records a query and the hits that were shown for it. The text is left out where it may not be kept."""
    kept = library.config.search.remember and not (kind == "prompt" and not actor.is_owner)
    if kept or kind == "prompt":
        text = mask(query.encode(errors="replace").decode()).strip() if kept else ""
        with suppress(StorageError):
            ranks = {hit.skill.identity: hit.rank for hit in hits}
            query_log(library).add(kind, asker_of(library, actor), text, fit, ranks)


def learn(library: Library, actor: Actor, skill: Skill) -> None:
    """Credits the queries that led an agent to open a skill. An agent that may not write teaches nothing."""

    def terms_of(text: str) -> bytes | None:
        terms = Analyser().terms(text)[:_TERMS_KEPT] if actor.may_apply else ()
        return b"".join(term.to_bytes(_TERM_BYTES) for term in terms) or None

    with suppress(StorageError):
        query_log(library).note_opened(skill.identity, asker_of(library, actor), terms_of)


def unlearn(library: Library, actor: Actor, skill: Skill) -> None:
    """Takes back what was learned when the agent last opened the skill."""
    with suppress(StorageError):
        query_log(library).take_back(skill.identity, asker_of(library, actor).person)


def taught_queries(library: Library, terms: Collection[int] | None = None) -> list[TaughtQuery]:
    """Returns the queries that led to a skill. Those that surely have none of a few `terms` are left out."""
    holding = None if terms is None or len(terms) > _TERMS_KEPT else [term.to_bytes(_TERM_BYTES) for term in terms]
    return query_log(library).taught(holding, _TERMS_KEPT * _TERM_BYTES)


def with_learning(library: Library, query: str, hits: list[Hit]) -> list[Hit]:
    """Returns the hits in a new order, with the queries that led to each skill scored as one more field of it."""
    if not (taught := _taught(library, [hit.skill for hit in hits[:CANDIDATES]])):
        return hits
    weights = emphasis(Analyser().terms(query))
    having = Counter(term for terms in taught.values() for term in terms.keys() & weights.keys())
    skills = library.catalogue.size

    def score(terms: Counter[int]) -> float:
        half = _K1 * (1 - _B + _B * terms.total() / _USUAL_TERMS)
        shared = terms.keys() & weights.keys()
        return sum(weights[t] * rarity(having[t], skills) * terms[t] / (terms[t] + half) for t in shared)

    gains = {key: _WEIGHT * score(terms) for key, terms in taught.items()}
    return best_first([replace(hit, score=hit.score + gains.get(hit.skill.key, 0)) for hit in hits])


def _taught(library: Library, skills: Sequence[Skill]) -> dict[int, Counter[int]]:
    """Maps the key of each of these skills that a query led to, to the terms of its latest such queries."""
    keys = {skill.identity: skill.key for skill in skills}
    queries: dict[int, dict[bytes, None]] = {}
    with suppress(StorageError):
        for identity, terms in query_log(library).taught_terms(keys) if library.config.search.remember else ():
            queries.setdefault(keys[identity], {})[terms] = None
    return {
        key: Counter(
            int.from_bytes(terms[at : at + _TERM_BYTES])
            for terms in list(each)[:_QUERIES_A_SKILL]
            for at in range(0, len(terms), _TERM_BYTES)
        )
        for key, each in queries.items()
    }

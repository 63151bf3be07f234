"""Why a prompt would, or would not, draw a suggestion. Asking records nothing."""

from dataclasses import dataclass

from ...library.callers.audience import Audience
from ...library.library import Library
from ...store.records import Skill
from ..analysis import about, read_body
from ..confidence import SUGGESTED_FROM
from ..hits import Hit
from ..indexer import Indexer
from ..query import prepare
from ..terms import Analyser, words
from .suggesting import candidates, sure_among, typed_part

_SHOWN, _MOST_WORDS = 5, 12


@dataclass(frozen=True, slots=True)
class Candidate:
    skill: Skill
    confidence: float
    suggested: bool
    in_description: list[str]
    """The prompt's words that the skill's name or description has."""
    in_body: list[str]
    """Those that only its body has."""


@dataclass(frozen=True, slots=True)
class Reasons:
    candidates: list[Candidate]
    """The best few, in order, whether they would be suggested or not."""
    bar: float = SUGGESTED_FROM
    """The confidence that the best must reach."""


async def reasons_for(library: Library, prompt: str, audience: Audience) -> Reasons:
    await prepare(library)
    typed, terms_of = typed_part(prompt), Analyser().terms
    hits = await candidates(await library.cache(Indexer).view(), typed, audience)
    sure = sure_among(library, typed, hits, audience)
    suggested = {hit.skill.key for hit in sure}
    said = dict(zip(terms_of(typed), words(typed), strict=True))

    def explained(hit: Hit) -> Candidate:
        described = set(terms_of(about(hit.skill)))
        body = set(terms_of(read_body(hit.skill))) - described
        shared = [[word for term, word in said.items() if term in field][:_MOST_WORDS] for field in (described, body)]
        return Candidate(hit.skill, hit.confidence, hit.skill.key in suggested, *shared)

    others = [hit for hit in hits if hit.skill.key not in suggested]
    return Reasons([explained(hit) for hit in [*sure, *others][:_SHOWN]])

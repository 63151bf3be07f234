"""The skills that a new one may repeat."""

from ... import limits
from ...library.callers.audience import Audience
from ...library.library import Library
from ...store.records import Skill
from ...store.tables.search import search_index
from ..analysis import about, read_body
from ..query import search
from ..terms import Analyser
from .similarity import ALIKE, likeness

_CANDIDATES, _MOST_NAMED = 15, 3


async def near_twins(library: Library, audience: Audience, name: str, description: str, body: str) -> list[Skill]:
    """The similar skills that the audience is shown, hidden ones too, the closest first, but for the new one."""
    said = f"{name} {description}"[: limits.QUERY_CHARACTERS]
    if not said.strip():
        return []
    found = [hit.skill for hit in await search(library, said, _CANDIDATES, audience=audience)]
    others = {skill.key: skill for skill in found + library.catalogue.named(name) if audience.shows(skill)}
    same = [
        skill.key
        for skill in others.values()
        if skill.name == name and skill.description.split() == description.split() and skill.state != "archived"
    ]
    others.pop(max(same, default=0), None)

    terms = Analyser().terms
    mine, theirs = terms(said), {key: terms(about(skill)) for key, skill in others.items()}
    wanted = set(mine).union(*theirs.values())
    having = await search_index.frequencies(library.store.db, library.catalogue.roots, wanted)
    skills = len(library.catalogue.rows) - len(library.catalogue.problems)
    new = likeness(terms(name), mine, body, having, skills)
    scores = {
        key: new.to(likeness(terms(skill.name), theirs[key], read_body(skill), having, skills))
        for key, skill in others.items()
    }
    likest = sorted(scores, key=lambda key: -scores[key])[:_MOST_NAMED]
    return [others[key] for key in likest if scores[key] >= ALIKE]

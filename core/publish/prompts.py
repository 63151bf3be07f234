"""Which skills are offered as slash commands, and under which names."""

from collections import Counter

from .. import limits
from ..library.callers.audience import Audience
from ..library.library import Library
from ..library.overview.index import core_skills
from ..skills.names import legal_name
from ..store.records import PLATFORM, Skill


async def offered_prompts(library: Library, audience: Audience, reserved: str) -> dict[str, Skill]:
    """The core skills, then those that only a person starts. None of them takes the `reserved` name."""
    core = await core_skills(library, audience)
    manual = [
        skill
        for skill in library.catalogue.served.values()
        if skill.manual and skill.state != "archived" and PLATFORM in (skill.platforms or PLATFORM).split()
        if audience.shows(skill)
    ]
    skills = [*core, *sorted(manual, key=lambda skill: skill.id)][: limits.PROMPTS - 1]
    short = [legal_name(skill.leaf_name) for skill in skills]
    counts = Counter([reserved, *short])
    named: dict[str, Skill] = {}
    for name, skill in zip(short, skills, strict=True):
        name = name if counts[name] == 1 else legal_name(skill.id)
        while name in named or name == reserved:
            name += "-skill"
        named[name] = skill
    return named

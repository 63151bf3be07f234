"""Where the name of a skill that was merged away leads."""

from ..store.catalogue import Catalogue
from ..store.records import Skill


def absorber(catalogue: Catalogue, skill: Skill) -> Skill:
    """The skill at the end of a chain of merges."""
    seen = {skill.key}
    while skill.state == "archived" and (target := catalogue.served.get(skill.absorbed_into or 0)):
        if target.key in seen:
            break
        seen.add(target.key)
        skill = target
    return skill

"""What concerns other projects than an agent's, and is left out of the lists that it is given. A person sees all."""

import re

from ..library.callers.audience import Audience
from .records import Proposal

_PROJECT = re.compile(r"@([^@/\s]+)/")


def names_other_project(audience: Audience, text: str) -> bool:
    """Whether a text holds an id or a path of another project, such as `@blog/deploy` or `memories/@blog/MEMORY.md`."""
    own = audience.project and audience.project.name
    return not audience.is_person and any(name != own and name in audience.projects for name in _PROJECT.findall(text))


def is_for_other_project(audience: Audience, proposal: Proposal) -> bool:
    """Whether a proposal changes something of another project, and nothing of the audience's own."""
    paths = "\n".join([proposal.target_path, *(file.path for file in proposal.expects)])
    if audience.is_person or (audience.project and audience.project.name in _PROJECT.findall(paths)):
        return False
    # A project is recorded by its first write. Until then, only the operations tell it from an ordinary `@` category.
    keys = {getattr(operation, "project", None) for operation in proposal.operations}
    return names_other_project(audience, paths) or bool(keys - {None, audience.project and audience.project.key})

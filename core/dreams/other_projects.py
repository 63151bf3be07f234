"""The proposals that are left out of an agent's lists, because they concern other projects. A person sees all."""

from ..library.callers.audience import Audience
from ..store.layout import projects_in
from .records import Proposal


def is_for_other_project(audience: Audience, proposal: Proposal) -> bool:
    """Whether a proposal changes something of another project, and nothing of the audience's own."""
    paths = "\n".join([proposal.target_path, *(file.path for file in proposal.expects)])
    if audience.is_person or (audience.project and audience.project.name in projects_in(paths)):
        return False
    # A project is recorded by its first write. Until then, only the operations tell it from an ordinary `@` category.
    keys = {getattr(operation, "project", None) for operation in proposal.operations}
    return audience.is_kept_from(paths) or bool(keys - {None, audience.project and audience.project.key})

"""What an agent may do with a dream as a whole. What it may change is the write path's to say."""

from ..library.access import Actor, may_read
from .inbox import Dream
from .records import Proposal


def is_own(dream: Dream, actor: Actor) -> bool:
    """Whether the actor staged the dream. The owner's clients all count as one agent, and each other token apart."""
    if actor.kind == "curator":
        return dream.row.via == "curator"
    if actor.is_owner:
        return dream.row.via == "agent" and dream.row.scope == "owner"
    return dream.row.via == "agent" and (dream.row.author, dream.row.scope) == (actor.name, actor.scope)


def visible(proposal: Proposal, actor: Actor) -> bool:
    """Whether the actor may read every file that the proposal quotes."""
    return all(may_read(actor, file.path) for file in proposal.expects)

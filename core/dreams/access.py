"""What an agent may do with a dream as a whole. What it may change is the write path's to say."""

from ..library.access import Actor
from ..store.layout import MEMORY_FILES
from .inbox import Dream
from .records import Proposal


def is_own(dream: Dream, actor: Actor) -> bool:
    """The owner's clients are one user's and name themselves, so they count as one. Other tokens count apart."""
    if actor.kind == "curator":
        return dream.row.via == "curator"
    if actor.scope == "owner":
        return dream.row.via == "agent" and dream.row.scope == "owner"
    return dream.row.via == "agent" and (dream.row.author, dream.row.scope) == (actor.name, actor.scope)


def may_apply_alone(dream: Dream, actor: Actor) -> bool:
    return is_own(dream, actor) and actor.scope in ("write", "owner")


def visible(proposal: Proposal, actor: Actor) -> bool:
    return actor.scope == "owner" or all(file.path != MEMORY_FILES["user"] for file in proposal.expects)

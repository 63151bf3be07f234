"""How a tool writes: at once where the agent may, and else staged as a dream for a person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.errors import InvalidError, NotFoundError
from .base import Call

if TYPE_CHECKING:
    from ..core.changes.operations import Operation
    from ..core.dreams.records import Staged
    from ..core.store.records import Change

_WARNINGS_SHOWN = 20


async def write_or_stage(
    call: Call, operations: "Sequence[Operation]", reason: str = ""
) -> "tuple[str, Change | None]":
    """The reply, and the change if one was made."""
    from ..core.changes.permissions import NeedsApproval
    from ..core.changes.writer import write

    try:
        outcome = await write(call.library, call.actor, operations, reason)
    except NeedsApproval as needed:
        from ..core.dreams.staged_writes import stage_write

        staged = await stage_write(call.library, call.actor, operations, reason)
        return _staged(call, staged, "; ".join(needed.reasons)), None
    except (InvalidError, NotFoundError) as failure:
        from ..core.dreams.staged_writes import stage_sequel

        staged = await stage_sequel(call.library, call.actor, operations, reason, failure)
        return _staged(call, staged, "it builds on your earlier write that waits there"), None
    saved = f"Saved as change {outcome.change.id}." if outcome.change else "Nothing had to change."
    return "\n".join([*outcome.notes, *_warnings(outcome.warnings), saved]), outcome.change


def _staged(call: Call, staged: "Staged", because: str) -> str:
    proposal = staged.proposals[0]
    ask = f', or you can ask them with dream_apply(id="{staged.id}", approve="all")' * (call.actor.scope != "propose")
    head = (
        f"Not applied yet, but staged for a person as dream {staged.id} (proposal {proposal.id}), because {because}. "
        f"Do not repeat the call. Tell the user: they approve it with `skillkeep dream review`{ask}."
    )
    return "\n".join([head, *staged.notes, *_warnings(proposal.warnings)])


def _warnings(warnings: list[str]) -> list[str]:
    more = len(warnings) - _WARNINGS_SHOWN
    return [f"Warning: {one}" for one in warnings[:_WARNINGS_SHOWN]] + [f"And {more} more warnings."] * (more > 0)

"""The sentences that several tools share: next steps, the notice, and what came of a write."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.api import Session, Waiting, continued, tool_call, visible
from ...core.errors import Action

if TYPE_CHECKING:
    from ...core.api.writing.changes import Written

_WARNINGS_SHOWN = 20


def spell(action: Action) -> str:
    """An action as the tool call that does it or, where only a person can act, as their command."""
    return _as_call(action) or str(action)


def notice_line(waiting: Sequence[Waiting]) -> str:
    def how(one: Waiting) -> str:
        if one.undoes:
            return f"{spell(one.action)} undoes it"
        return f"call {spell(one.action)}" if _as_call(one.action) else f"ask the user to run {one.action}"

    return visible(f"Notice: {'; '.join(f'{one.what}: {how(one)}' for one in waiting)}.") if waiting else ""


def written_reply(session: Session, written: "Written") -> str:
    lines = [*written.notes, *(f"Warning: {continued(one)}" for one in written.warnings[:_WARNINGS_SHOWN])]
    if (more := len(written.warnings) - _WARNINGS_SHOWN) > 0:
        lines.append(f"And {more} more warnings.")
    if (staged := written.staged) is None:
        return "\n".join(
            [*lines, f"Saved as change {written.change.id}." if written.change else "Nothing had to change."]
        )
    ask = f', or you can ask them with dream_apply(id="{staged.id}", approve="all")' if session.actor.may_apply else ""
    head = (
        f"Not applied yet, but staged for a person as dream {staged.id} (proposal {staged.proposals[0].id}), because "
        f"{'; '.join(written.needs_person)}. Do not repeat the call. "
        f"Tell the user: they approve it with {Action('dream review')}{ask}."
    )
    return "\n".join([visible(head), *lines])


def _as_call(action: Action) -> str:
    match action.name, action.arguments:
        case "restore", [name]:
            return tool_call("curate", action="restore", name="<id>" if name == "ID" else name)
        case "curate review", []:
            return tool_call("curate", action="review")
        case "dream harvest", []:
            return tool_call("dream_stage", action="harvest")
        case "log", [_]:
            return 'action="history"'
        case _:
            return ""

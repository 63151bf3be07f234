"""The sentences that several tools share: the notice, and what came of a write."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.api import Session, Waiting, continued, visible
from ...core.errors import Action
from .next_steps import as_call, for_person, respell, spell

if TYPE_CHECKING:
    from ...core.api.writing.changes import Written

_WARNINGS_SHOWN = 20


def notice_line(waiting: Sequence[Waiting], page: str = "") -> str:
    def how(one: Waiting) -> str:
        step = spell(page, one.action)
        if one.undoes:
            return f"{step} undoes it"
        return f"call {step}" if as_call(one.action) else f"ask the user to run {step}"

    return visible(f"Notice: {'; '.join(f'{one.what}: {how(one)}' for one in waiting)}.") if waiting else ""


def who_decides(session: Session) -> str:
    return "they" if session.actor.is_owner or not session.page_url else "the library's owners"


def written_reply(session: Session, written: "Written") -> str:
    lines = [
        *written.notes,
        *(f"Warning: {continued(respell(session.page_url, one))}" for one in written.warnings[:_WARNINGS_SHOWN]),
    ]
    if (more := len(written.warnings) - _WARNINGS_SHOWN) > 0:
        lines.append(f"And {more} more warnings.")
    if (staged := written.staged) is None:
        return "\n".join(
            [*lines, f"Saved as change {written.change.id}." if written.change else "Nothing had to change."]
        )
    can_ask = session.actor.is_owner if session.page_url else session.actor.may_apply
    ask = f', or you can ask them with dream_apply(id="{staged.id}", approve="all")' if can_ask else ""
    review = for_person(session.page_url, Action("dream review"))
    head = (
        f"Not applied yet, but staged for a person as dream {staged.id} (proposal {staged.proposals[0].id}), because "
        f"{'; '.join(written.needs_person)}. Do not repeat the call. "
        f"Tell the user: {who_decides(session)} approve it with {review}{ask}."
    )
    return "\n".join([visible(head), *lines])

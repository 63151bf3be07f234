"""dream_apply: the one tool that applies a dream, by the agent's own right or with a person's yes."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from ..core import limits
from ..core.api import Session, one_line
from ..core.errors import Action, RefusedError
from .calls.arguments import Arguments
from .calls.base import Call, Tool
from .replies.dream_text import proposal_text
from .replies.next_steps import for_person
from .replies.paging import clip
from .replies.wording import who_decides

if TYPE_CHECKING:
    from ..core.api.learning.dreams import Applying

_LONGEST_QUESTION = 60_000
"""A person must see the whole diff to approve it, so a longer question is left to the terminal."""


class ApplyArguments(Arguments):
    id: str = Field(description="The dream's id.")
    approve: list[str] = Field([], max_length=limits.DREAM_PROPOSALS, description='Proposal ids, or "all".')
    dry_run: bool = Field(False, description="Only show the diff.")


async def run(call: Call, arguments: ApplyArguments) -> str:
    applying = await call.session.dreams.apply(arguments.id, arguments.approve, arguments.dry_run)
    dream, plan = applying.dream, applying.plan
    if arguments.dry_run:
        needs = f" Applying it needs a person's yes: {'; '.join(plan.needs_person)}." if plan.needs_person else ""
        text = _with_diffs(f"Dry run of dream {dream.id}: nothing was changed.{needs}", applying)
        return clip(text, call.page_bytes, 'dream_stage(action="diff") has pages.')
    if not plan.is_done:
        question = _with_diffs(f"Apply this to your Skillkeep library?\nDream {dream.id}. {dream.origin}.", applying)
        answer = await call.confirm(question) if len(question) <= _LONGEST_QUESTION else None
        if answer is None:
            raise _ask_a_person(call.session, applying)
        if not answer:
            return f"The user declined, so nothing was changed. Dream {dream.id} stays staged. Do not ask again."
        applying = await call.session.dreams.apply(dream.id, arguments.approve, consent=plan.fingerprint)
    return clip(_applied(applying), call.page_bytes, "All of it was applied.")


def _with_diffs(head: str, applying: "Applying") -> str:
    return "\n\n".join([head, *map(proposal_text, applying.plan.proposals)])


def _ask_a_person(session: Session, applying: "Applying") -> RefusedError:
    cause = applying.plan.why_not_done
    if session.page_url:
        review = for_person(session.page_url, Action("dream review"))
        return RefusedError(cause, f"Tell the user: {who_decides(session)} approve it with {review}.")
    # Not the default home of this process, since the person's shell may lack the server's SKILLKEEP_HOME.
    is_usual = session.home == Path.home() / ".skillkeep"
    home = ["--home", session.home] if session.actor.is_owner and not is_usual else []
    # By id, since a later write may join this dream before the person gets to it.
    approve = [word for proposal in applying.plan.proposals for word in ("--approve", proposal.id)]
    return RefusedError(
        cause,
        f"Ask the user to run this{'' if session.local else ' on the server'}, and do not run it yourself:\n"
        f"{Action('dream apply', applying.dream.id, *approve, *home).command}\n"
        f"To see the diff first, they can run {Action('dream review', applying.dream.id, *home)}.",
    )


def _applied(applying: "Applying") -> str:
    dream, plan = applying.dream, applying.plan
    how = f"as change {plan.change.id}" if plan.change else "and found it already in place"
    lines = [f"Applied {', '.join(proposal.id for proposal in plan.proposals)} of dream {dream.id} {how}."]
    for proposal in plan.proposals:
        lines += [
            f"- {proposal.id} {one_line(proposal.summary)}",
            *(f"  Warning: {one_line(warning)}" for warning in proposal.warnings),
        ]
    if dream.undecided:
        lines.append(f"Still pending: {', '.join(dream.undecided)}.")
    return "\n".join(lines)


TOOL = Tool(
    "dream_apply",
    "Apply a dream's approved proposals, all or none. You may apply what you staged and could have written "
    "yourself. For the rest the user is shown the diff and asked, or you get a command to pass on to them.",
    ApplyArguments,
    run,
    destructive=True,
)

"""dream_apply: the one tool that applies a dream, by the agent's own right or with a person's yes."""

import os
import shlex
from functools import partial
from typing import TYPE_CHECKING

from ..core import limits
from ..core.errors import RefusedError
from .base import Arguments, Call, Tool, array, boolean, string
from .paging import clip

if TYPE_CHECKING:
    from ..core.dreams.apply import Applied

_LONGEST_QUESTION = 60_000
"""A yes to a diff that is cut is no yes, so a longer one is left to the terminal."""


async def run(call: Call, arguments: Arguments) -> str:
    from ..core.dreams.apply import PersonNeeded, apply_dream
    from ..core.dreams.inbox import open_dream

    dream = await open_dream(call.library, arguments["id"])
    apply = partial(apply_dream, call.library, dream, call.actor, arguments.get("approve", []))
    if arguments.get("dry_run"):
        return clip(_would(await apply(dry_run=True)), call.page_bytes, 'dream_stage(action="diff") has pages.')
    try:
        applied = await apply()
    except PersonNeeded as needed:
        question = _question(needed.plan)
        answer = await call.confirm(question) if len(question) <= _LONGEST_QUESTION else None
        if answer is None:
            raise RefusedError(f"{needed} {_how_to_ask(call, needed.plan)}") from None
        if not answer:
            return f"The user declined, so nothing was changed. Dream {dream.id} stays staged. Do not ask again."
        applied = await apply(consent=needed.plan.fingerprint)
    return clip(_did(applied), call.page_bytes, "All of it was applied.")


def _question(plan: "Applied") -> str:
    from ..core.dreams.report import origin
    from ..core.dreams.showing import proposal_text

    head = f"Apply this to your Skillkeep library?\nDream {plan.dream.id}. {origin(plan.dream.manifest)}."
    return "\n\n".join([head, *map(proposal_text, plan.proposals)])


def _how_to_ask(call: Call, plan: "Applied") -> str:
    home = str(call.library.home)
    usual = home == os.path.expanduser(os.path.join("~", ".skillkeep")) or call.actor.scope != "owner"
    where = "" if usual else " --home " + (f'"{home}"' if os.name == "nt" else shlex.quote(home))
    # By id, since a later write may join this dream before the person gets to it.
    approve = "".join(f" --approve {proposal.id}" for proposal in plan.proposals)
    return (
        f"Ask the user to run this{'' if call.local else ' on the server'}, and do not run it yourself:\n"
        f"skillkeep dream apply {plan.dream.id}{approve}{where}\n"
        f"To see the diff first, they can run `skillkeep dream review {plan.dream.id}{where}`."
    )


def _would(plan: "Applied") -> str:
    from ..core.dreams.showing import proposal_text

    needs = f" Applying it needs a person's yes: {'; '.join(plan.needs_person)}." if plan.needs_person else ""
    return "\n\n".join(
        [f"Dry run of dream {plan.dream.id}: nothing was changed.{needs}", *map(proposal_text, plan.proposals)]
    )


def _did(applied: "Applied") -> str:
    dream = applied.dream
    how = f"as change {applied.change.id}" if applied.change else "and found it already in place"
    lines = [f"Applied {', '.join(proposal.id for proposal in applied.proposals)} of dream {dream.id} {how}."]
    for proposal in applied.proposals:
        lines += [f"- {proposal.id} {proposal.summary}", *(f"  Warning: {warning}" for warning in proposal.warnings)]
    if left := [proposal.id for proposal in dream.undecided]:
        lines.append(f"Still pending: {', '.join(left)}.")
    return "\n".join(lines)


TOOL = Tool(
    name="dream_apply",
    description=(
        "Apply a dream's approved proposals, all or none. You may apply what you staged and could have written "
        "yourself. For the rest the user is shown the diff and asked, or you get a command to pass on to them."
    ),
    properties={
        "id": string("The dream's id."),
        "approve": array(string(), 'Proposal ids, or "all".', max_items=limits.DREAM_PROPOSALS),
        "dry_run": boolean("Only show the diff."),
    },
    run=run,
    required=["id"],
    destructive=True,
)

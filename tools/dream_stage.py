"""dream_stage: stage proposals for review, and look at dreams. It never touches a live file."""

from typing import Literal

from pydantic import Field

from ..core import limits
from ..core.api import Session, continued, counted, one_line
from ..core.errors import Action, InvalidError
from .calls.arguments import Arguments, Record
from .calls.base import Call, Tool
from .dream_harvest import harvest_reply
from .dream_proposals import idea_of
from .replies.dream_text import proposal_line, proposal_text
from .replies.next_steps import for_person
from .replies.paging import clip, page
from .replies.wording import who_decides

_MOST_LISTED = 50


class StageArguments(Arguments):
    action: Literal["create", "status", "diff", "validate", "discard", "harvest"] = "create"
    id: str = Field("", description="A dream's id.")
    sources: list[str] = Field([], max_length=1000, description="Paths of notes or transcripts, files or folders.")
    text: str = Field(
        "", description='Marker lines: "DREAM: memory|user|fact: text", "DREAM: skill: path=skills/NAME.md | text".'
    )
    proposals: list[Record] = Field(
        [],
        max_length=limits.DREAM_PROPOSALS,
        description="Each has skill_manage or memory arguments, a reason, and optional evidence (a quote).",
    )
    provider: Literal["markers", "model", "openai"] | None = Field(None, description="model: a model reads sources.")
    dismiss: list[str] = Field([], max_length=limits.DREAM_PROPOSALS)
    offset: int = Field(0, ge=0)


async def run(call: Call, arguments: StageArguments) -> str:
    session, action = call.session, arguments.action
    if arguments.dismiss and action != "harvest":
        raise InvalidError(f'dismiss goes with action="harvest", not with {action}.', "Make that a call of its own.")
    if action == "harvest":
        return await _harvest(call, arguments)
    if action == "create":
        return clip(await _create(session, arguments), call.page_bytes, 'action="diff" shows the whole dream.')
    if given := next((name for name in ("sources", "text", "proposals") if arguments.given.get(name)), None):
        raise InvalidError(f'{given} goes with action="create", not with {action}.', "Leave one of them out.")
    if arguments.id.strip():
        reply = await _one_dream(session, action, arguments.id)
    elif action == "status":
        reply = await _list(session)
    else:
        raise InvalidError(f"{action} needs id: the id of a dream.", 'action="status" lists them.')
    return page(reply, call.page_bytes, "dream_stage", arguments.given)


async def _create(session: Session, arguments: StageArguments) -> str:
    if not (arguments.text.strip() or arguments.sources or arguments.proposals):
        raise InvalidError('Give proposals, sources, or text with markers such as "DREAM: memory: The API uses UTC."')
    if arguments.id:
        raise InvalidError("create makes a new dream and takes no id.", 'To see that one, use action="diff".')
    ideas = [idea_of(item, f"proposals[{at}]") for at, item in enumerate(arguments.proposals)]
    created = await session.dreams.create(arguments.sources, arguments.text, ideas, arguments.provider or "markers")
    staged = created.staged
    more = [f"Left out: {continued(str(skipped))}" for skipped in staged.skipped] + [*map(one_line, staged.notes)]
    if staged.id is None:
        if any(skipped.fault for skipped in staged.skipped):
            raise InvalidError("\n".join(["Nothing was staged.", *more]))
        return "\n".join(["Nothing new was found, so no dream was staged.", *more])
    lines = [f"Dream {staged.id} is staged. Nothing is applied yet."]
    for proposal in staged.proposals:
        lines += [f"- {proposal_line(proposal)}", *(f"  Warning: {one_line(warning)}" for warning in proposal.warnings)]
    ask = f"Tell the user: {who_decides(session)} decide with {for_person(session.page_url, Action('dream review'))}."
    apply = f'Check it with action="diff", then call dream_apply(id="{staged.id}", approve="all").'
    return "\n".join([*lines, apply if session.actor.may_apply else ask, *more])


async def _harvest(call: Call, arguments: StageArguments) -> str:
    if given := next((name for name in ("text", "proposals") if arguments.given.get(name)), None):
        raise InvalidError(f'{given} goes with action="create", not with harvest.', "Make that a call of its own.")
    handed = await call.session.moments.hand_out(arguments.sources, arguments.dismiss)
    return harvest_reply(handed, call.page_bytes, had_sources=bool(arguments.sources))


async def _list(session: Session) -> str:
    recent = await session.dreams.recent()
    dreams = [dream for dream in recent.dreams if dream.relevant or not dream.proposals]
    dreams.sort(key=lambda dream: dream.status != "staged")
    lines: list[str] = []
    for dream in dreams[:_MOST_LISTED]:
        lines.append(dream.headline)
        lines += [f"- {proposal_line(proposal)}" for proposal in dream.relevant[:3] if dream.status == "staged"]
    if others := len(recent.dreams) - len(dreams):
        lines.append(f"Left out: {counted(others, 'dream')} of other projects.")
    if more := len(dreams[_MOST_LISTED:]) + recent.older:
        lines.append(f"And {more} more, which {for_person(session.page_url, Action('dream status', '--all'))} lists.")
    return "\n".join(lines) or "There are no dreams."


async def _one_dream(session: Session, action: str, id: str) -> str:
    if action == "discard":
        return f"Dream {(await session.dreams.discard(id)).id} is discarded. No live file was changed."
    if action == "validate":
        dream = await session.dreams.show_staged(id)
        if dream.problems:
            raise InvalidError("\n".join([f"Dream {dream.id} is not valid.", *dream.problems]))
        warnings = [f"Warning: {one_line(warning)}" for warning in dream.warnings]
        return "\n".join([f"Dream {dream.id} is valid: all that is undecided can be applied.", *warnings])
    dream = await session.dreams.show(id)
    if action == "status":
        return "\n".join([dream.headline, *(f"- {proposal_line(proposal)}" for proposal in dream.proposals)])
    return "\n\n".join(
        [dream.headline, *(proposal_text(one, dream.conflicts.get(one.id, "")) for one in dream.proposals)]
    )


TOOL = Tool(
    "dream_stage",
    "Stage changes to skills and memory as a dream, to be reviewed before anything lands. Use it for lessons from "
    "a long session, merges, or what you are unsure of. Never changes live state: dream_apply does. "
    "harvest gives lessons from past chats.",
    StageArguments,
    run,
    open_world=True,
)

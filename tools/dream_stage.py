"""dream_stage: stage proposals for review, and look at dreams. It never touches a live file."""

from functools import partial
from typing import TYPE_CHECKING, Any

from ..core import limits
from ..core.errors import InvalidError
from .base import Arguments, Call, Tool, array, integer, record, string
from .paging import clip, page

if TYPE_CHECKING:
    from ..core.dreams.records import Staged

_MOST_LISTED = 50
_MOST_REQUESTS = 20
"""To the model. A client gives up on a call that takes longer; the command line allows more."""
_CREATING = ("sources", "text", "proposals")


async def run(call: Call, arguments: Arguments) -> str:
    action = arguments["action"]
    if action == "create":
        return clip(await _create(call, arguments), call.page_bytes, 'action="diff" shows the whole dream.')
    if given := next((name for name in _CREATING if arguments.get(name)), None):
        raise InvalidError(f'{given} goes with action="create", not with {action}. Leave one of them out.')
    if not arguments.get("id", "").strip():
        if action != "status":
            raise InvalidError(f'{action} needs id: the id of a dream. action="status" lists them.')
        return page(await _list(call), call.page_bytes, "dream_stage", arguments)
    reply = await (_discard(call, arguments["id"]) if action == "discard" else _show(call, action, arguments["id"]))
    return page(reply, call.page_bytes, "dream_stage", arguments)


async def _create(call: Call, arguments: Arguments) -> str:
    import anyio.to_thread

    from ..core.harvest.on_request import create_dream
    from ..core.harvest.sources import find_sources
    from ..core.library.agent_paths import agent_path, is_open, open_folders
    from .dream_proposals import idea_of

    text, given = arguments.get("text", ""), arguments.get("sources", [])
    items: list[Any] = arguments.get("proposals", [])
    if not (text.strip() or given or items):
        raise InvalidError('Give proposals, sources, or text with markers such as "DREAM: memory: The API uses UTC."')
    if arguments.get("id"):
        raise InvalidError('create makes a new dream and takes no id. To see that one, use action="diff".')
    library, folders = call.library, open_folders(call.library, call.cwd)
    paths = [agent_path(library, source, call.cwd) for source in given]
    ideas = [idea_of(item, f"proposals[{at}]") for at, item in enumerate(items)]
    found = await anyio.to_thread.run_sync(find_sources, library.home, paths, partial(is_open, folders=folders))
    provider = arguments.get("provider", "markers") if text or given else "markers"
    staged = await create_dream(
        library, call.actor, found, text=text, ideas=ideas, provider=provider, max_requests=_MOST_REQUESTS
    )
    return _created(call, staged)


def _created(call: Call, staged: "Staged") -> str:
    from ..core.dreams.showing import proposal_line

    more = [f"Left out: {skipped}" for skipped in staged.skipped] + staged.notes
    if staged.id is None:
        if any(skipped.fault for skipped in staged.skipped):
            raise InvalidError(clip("\n".join(["Nothing was staged.", *more]), call.page_bytes, "Mend these first."))
        return "\n".join(["Nothing new was found, so no dream was staged.", *more])
    lines = [f"Dream {staged.id} is staged. Nothing is applied yet."]
    for proposal in staged.proposals:
        lines += [f"- {proposal_line(proposal)}", *(f"  Warning: {warning}" for warning in proposal.warnings)]
    ask = "Tell the user: they decide with `skillkeep dream review`."
    apply = f'Check it with action="diff", then call dream_apply(id="{staged.id}", approve="all").'
    return "\n".join([*lines, ask if call.actor.scope == "propose" else apply, *more])


async def _list(call: Call) -> str:
    from ..core.dreams.inbox import list_dreams
    from ..core.dreams.preview import validate
    from ..core.dreams.showing import for_actor, headline, proposal_line

    dreams = sorted(await list_dreams(call.library), key=lambda dream: dream.status != "staged")
    lines: list[str] = []
    for dream in dreams[:_MOST_LISTED]:
        proposals = for_actor((await validate(call.library, dream)).current(dream), call.actor)
        lines.append(headline(dream, proposals))
        lines += [f"- {proposal_line(proposal)}" for proposal in proposals[:3] if dream.status == "staged"]
    if len(dreams) > _MOST_LISTED:
        lines.append(f"And {len(dreams) - _MOST_LISTED} more, which `skillkeep dream status` lists.")
    return "\n".join(lines) or "There are no dreams."


async def _show(call: Call, action: str, id: str) -> str:
    from ..core.dreams.access import visible
    from ..core.dreams.inbox import open_dream
    from ..core.dreams.preview import validate
    from ..core.dreams.showing import for_actor, headline, problems_for, proposal_line, proposal_text

    dream = await open_dream(call.library, id)
    verdict = await validate(call.library, dream)
    proposals = for_actor(verdict.current(dream), call.actor)
    if action == "status":
        return "\n".join([headline(dream, proposals), *(f"- {proposal_line(proposal)}" for proposal in proposals)])
    if action == "diff":
        problems = {t.proposal.id: t.problem for t in verdict.trials if visible(t.proposal, call.actor)}
        return "\n\n".join([headline(dream, proposals), *(proposal_text(p, problems.get(p.id, "")) for p in proposals)])
    dream.require_staged()
    if found := problems_for(verdict, call.actor):
        raise InvalidError(clip("\n".join([f"Dream {dream.id} is not valid.", *found]), call.page_bytes, ""))
    warnings = [f"Warning: {p.id}: {warning}" for p in proposals for warning in p.warnings]
    return "\n".join([f"Dream {dream.id} is valid: all that is undecided can be applied.", *warnings])


async def _discard(call: Call, id: str) -> str:
    from ..core.dreams.decide import discard
    from ..core.dreams.inbox import open_dream

    dream = await discard(call.library, await open_dream(call.library, id, damaged_ok=True), call.actor)
    return f"Dream {dream.id} is discarded. No live file was changed."


TOOL = Tool(
    name="dream_stage",
    description=(
        "Stage changes to skills and memory as a dream, to be reviewed before anything lands. Use it for lessons from "
        "a long session, merges, or what you are unsure of. Never changes live state: dream_apply does."
    ),
    properties={
        "action": string(enum=("create", "status", "diff", "validate", "discard"), default="create"),
        "id": string("A dream's id."),
        "sources": array(string(), "Paths of notes or transcripts, files or folders.", max_items=1000),
        "text": string('Marker lines: "DREAM: memory|user|fact: text", "DREAM: skill: path=skills/NAME.md | text".'),
        "proposals": array(
            record(),
            "Each has skill_manage or memory arguments, a reason, and optional evidence (a quote).",
            max_items=limits.DREAM_PROPOSALS,
        ),
        "provider": string("openai: a model reads the sources.", enum=("markers", "openai")),
        "offset": integer(minimum=0),
    },
    run=run,
    open_world=True,
    reads=lambda arguments: arguments.get("action") in ("status", "diff", "validate"),
)

"""The `curate` tool."""

from typing import Literal

from ..core.errors import InvalidError
from .base import Arguments, Call, Tool, boolean, integer, string
from .paging import clip, page

_STANDING = ("pin", "archive", "restore")


async def run(call: Call, arguments: Arguments) -> str:
    action, name, dry_run = arguments.get("action", "status"), arguments.get("name"), arguments.get("dry_run", False)
    if action in _STANDING:
        if not name:
            raise InvalidError(f"{action} needs name: the skill's id. skill_search finds it.")
        return await _change_standing(call, action, name, dry_run)
    if name and action == "review":
        from ..core.curator.review.briefing import show_whole

        return page(await show_whole(call.library, name), call.page_bytes, "curate", arguments)
    if name:
        raise InvalidError(f"{action} covers the whole library. Leave name out, or choose pin, archive or restore.")
    if action == "status":
        from ..core.curator.status import status

        return "\n".join((await status(call.library)).lines(local=call.local))
    text = await (_age if action == "run" else _review)(call, dry_run)
    return clip(text, call.page_bytes, "`skillkeep curate status` names the whole report.")


async def _barred(call: Call) -> str:
    """Why this caller may not have the curator apply anything, if it may not."""
    from ..core.curator.state import load_state

    config = call.library.config
    if call.actor.scope == "propose":
        return "This token can only propose"
    if (await load_state(call.library)).paused:
        return "A person has paused the curator"
    return "The settings leave every change to a person" * (config.writes == "review" and not config.curator.enabled)


async def _age(call: Call, dry_run: bool) -> str:
    from ..core.curator.ageing.run import age

    barred = await _barred(call)
    done = await age(call.library, unattended=True, dry_run=dry_run or bool(barred))
    note = [f"{barred}. They can run `skillkeep curate run`."] if barred and not dry_run else []
    return "\n".join([*note, done.summary, *done.lines()])


async def _review(call: Call, dry_run: bool) -> str:
    if not call.library.config.model.name:
        from ..core.curator.review.briefing import brief

        return (await brief(call.library, call.page_bytes, record=not dry_run)).text
    from ..core.curator.review.run import review_now
    from ..core.llm.errors import ModelError

    async def progress(done: int, total: int) -> None:
        await call.progress(done, total, "Asking the curator's model")

    review = await review_now(call.library, may_apply=not await _barred(call), dry_run=dry_run, progress=progress)
    if review.error:
        raise ModelError(review.summary)
    return "\n".join([review.summary, *review.lines()])


async def _change_standing(call: Call, action: Literal["pin", "archive", "restore"], name: str, dry_run: bool) -> str:
    from ..core.changes.operations import LifecycleOperation
    from ..core.changes.writer import writing
    from .writing import write_or_stage

    operation = LifecycleOperation(action=action, name=name)
    if not dry_run:
        return (await write_or_stage(call, [operation]))[0]
    async with writing(call.library, call.actor) as w:
        note = await w.perform(operation)
        staged = f" It would be staged for a person: {'; '.join(w.needs_approval)}." if w.needs_approval else ""
    return f"Dry run, nothing changed. It would say: {note}{staged}"


TOOL = Tool(
    "curate",
    "Keep the library small and true. status; run: mark unused skills stale, archive old ones; review: find merges "
    "and fixes (with name: read one skill); pin, archive or restore the skill `name`.",
    properties={
        "action": string(enum=["status", "run", "review", *_STANDING], default="status"),
        "name": string(),
        "dry_run": boolean(),
        "offset": integer(minimum=0),
    },
    run=run,
    destructive=True,
    open_world=True,
    reads=lambda arguments: (
        arguments.get("action", "status") == "status"
        or (arguments["action"] == "run" and arguments.get("dry_run", False))
        or (arguments["action"] == "review" and bool(arguments.get("name")))
    ),
)

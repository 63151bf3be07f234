"""curate: the curator's status, its ageing and its review, and a skill's standing."""

from typing import Literal

from pydantic import Field

from ..core.api import LifecycleOperation, Session
from ..core.errors import Action, InvalidError, SkillkeepError
from .calls.arguments import Arguments
from .calls.base import Call, Tool
from .replies.next_steps import for_person, respell
from .replies.paging import clip, page
from .replies.wording import written_reply


class CurateArguments(Arguments):
    action: Literal["status", "run", "review", "pin", "archive", "restore"] = "status"
    name: str = ""
    dry_run: bool = False
    offset: int = Field(0, ge=0)


async def run(call: Call, arguments: CurateArguments) -> str:
    session, action, name = call.session, arguments.action, arguments.name
    if action in ("pin", "archive", "restore"):
        if not name:
            raise InvalidError(f"{action} needs name: the skill's id.", "skill_search finds it.")
        return await _change_standing(session, LifecycleOperation(action=action, name=name), arguments.dry_run)
    if name and action == "review":
        return page(await session.curator.whole_skill(name), call.page_bytes, "curate", arguments.given)
    if name:
        raise InvalidError(f"{action} covers the whole library.", "Leave name out, or choose pin, archive or restore.")
    if action == "status":
        return respell(session.page_url, "\n".join((await session.curator.status()).lines(local=session.local)))
    text = await (_age(session, arguments.dry_run) if action == "run" else _review(call, arguments.dry_run))
    rest = f"{for_person(session.page_url, Action('curate status'))} names the whole report."
    return clip(respell(session.page_url, text), call.page_bytes, rest)


async def _age(session: Session, dry_run: bool) -> str:
    ageing = await session.curator.age(dry_run)
    note = [f"{ageing.barred}. They can run {Action('curate run')}."] if ageing.barred else []
    return "\n".join([*note, ageing.text])


async def _review(call: Call, dry_run: bool) -> str:
    async def progress(done: int, total: int) -> None:
        await call.progress(done, total, "Asking the curator's model")

    reviewed = await call.session.curator.review(call.page_bytes, progress, dry_run)
    if reviewed.by_model and reviewed.by_model.error:
        raise SkillkeepError(reviewed.by_model.summary)
    return reviewed.text


async def _change_standing(session: Session, operation: LifecycleOperation, dry_run: bool) -> str:
    if not dry_run:
        return written_reply(session, await session.changes.write([operation]))
    would = await session.changes.dry_run(operation)
    staged = f" It would be staged for a person: {'; '.join(would.needs_person)}." if would.needs_person else ""
    return f"Dry run, nothing changed. It would say: {would.notes[0]}{staged}"


TOOL = Tool(
    "curate",
    "Keep the library small and true. status; run: mark unused skills stale, archive old ones; review: find merges "
    "and fixes (with name: read one skill); pin, archive or restore the skill `name`.",
    CurateArguments,
    run,
    destructive=True,
    open_world=True,
)

"""Inbox: the proposals that wait, and yes, no or an edit for each."""

from starlette.responses import Response

from ...core.api import counted, word_diff
from ...core.api.learning.dream_review import Seen
from ...core.api.learning.inbox import InboxItem
from ...core.errors import InvalidError
from ..markdown import markdown
from ..notices import Notice
from ..visit import Route, Visit

_LINES_IN_A_LIST = 400
"""A longer diff is read, and decided, on a screen of its own."""


async def inbox(visit: Visit) -> Response:
    page = await visit.session.inbox.page(visit.number("page"))
    cards = [await _card(item, whole=item.proposal.diff.count("\n") <= _LINES_IN_A_LIST) for item in page.items]
    has_transcripts = not cards and visit.session.moments.has_sources
    return await visit.show("inbox.html", page=page, cards=cards, has_transcripts=has_transcripts)


async def proposal(visit: Visit) -> Response:
    item = await visit.session.inbox.item(visit.asked("dream"), visit.asked("id"))
    return await visit.show("proposal.html", card=await _card(item), texts=None)


async def edit(visit: Visit) -> Response:
    inbox = visit.session.inbox
    item = await inbox.item(visit.asked("dream"), visit.asked("id"))
    return await visit.show("proposal.html", card=await _card(item), texts=await inbox.texts(item.seen))


async def decide(visit: Visit) -> Response:
    seen = _seen(visit)
    if visit.choice("do", ("approve", "reject")) == "approve":
        return await _approve(visit, seen)
    count = await visit.session.inbox.decline(seen, visit.asked("reason"))
    visit.tell(Notice(f"Rejected {counted(count, 'proposal')}. What is rejected is not proposed again."))
    return _to_inbox(visit)


async def save(visit: Visit) -> Response:
    inbox, seen = visit.session.inbox, _seen(visit)[0]
    texts = {was.operation: visit.form.get(f"text-{was.operation}") for was in await inbox.texts(seen)}
    seen = await inbox.amend(seen, {operation: text for operation, text in texts.items() if text is not None})
    if visit.choice("do", ("save", "approve")) == "approve":
        return await _approve(visit, [seen])
    visit.tell(Notice("Saved your edit. The proposal still waits for your yes."))
    return visit.go(f"/inbox/{seen.dream}/{seen.proposal}")


async def _approve(visit: Visit, seen: list[Seen]) -> Response:
    done = await visit.session.inbox.accept(seen)
    if applied := done.applied:
        said = f"Applied: {applied[0].summary}" if len(applied) == 1 else f"Applied {len(applied)} proposals."
        warnings = [warning for one in applied for warning in one.warnings]
        undo = done.changes[0].id if len(done.changes) == 1 else None
        visit.tell(Notice(said, "warning" if warnings else "done", warnings, undo))
    for refusal in done.refusals:
        visit.tell(Notice(str(refusal), "error", ["The inbox now shows it as it stands today."]))
    return _to_inbox(visit)


def _to_inbox(visit: Visit) -> Response:
    return visit.go("/inbox" if (page := visit.number("page")) <= 1 else f"/inbox?page={page}")


def _seen(visit: Visit) -> list[Seen]:
    """Each `seen` field names a proposal, and seals the diff that was shown of it."""
    fields = [field.split(":") for field in dict.fromkeys(visit.form.getlist("seen"))]
    if not fields or any(len(parts) != 3 or not parts[1][1:].isdigit() for parts in fields):
        raise InvalidError("No proposal is selected.", "Select one or more.")
    return [Seen(*parts) for parts in fields]


async def _card(item: InboxItem, whole: bool = True) -> dict[str, object]:
    details = await markdown(item.proposal.details) if item.proposal.details else ""
    return {"item": item, "details": details, "files": word_diff(item.proposal.diff) if whole else None}


ROUTES = [
    Route("GET", "/inbox", inbox),
    Route("POST", "/inbox", decide),
    Route("GET", "/inbox/{dream}/{id}", proposal),
    Route("GET", "/inbox/{dream}/{id}/edit", edit),
    Route("POST", "/inbox/{dream}/{id}/edit", save),
]

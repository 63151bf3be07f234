"""History: every change, its diff, and an undo."""

from starlette.responses import Response

from ...core.api import word_diff
from ..visit import Route, Visit

_LINES_SHOWN = 3_000


async def history(visit: Visit) -> Response:
    session = visit.session
    return await visit.show(
        "history.html",
        page=await session.history.page(visit.number("page"), visit.asked("author"), visit.asked("project")),
        authors=await session.history.authors(),
        projects=session.browsing.projects(),
    )


async def change(visit: Visit) -> Response:
    logged, diff = await visit.session.history.show(visit.number("number", 0))
    lines = diff.split("\n")
    files, left_out = word_diff("\n".join(lines[:_LINES_SHOWN])), max(0, len(lines) - 1 - _LINES_SHOWN)
    return await visit.show("change.html", logged=logged, files=files, left_out=left_out)


async def undo(visit: Visit) -> Response:
    changes = visit.session.changes
    visit.tell(await changes.undo(await changes.to_undo(visit.number("number", 0))))
    return visit.back("/history")


ROUTES = [
    Route("GET", "/history", history),
    Route("GET", "/history/{number}", change),
    Route("POST", "/history/{number}/undo", undo),
]

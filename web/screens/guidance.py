"""Guidance: what is in force, and each run's pass rates by pattern, before and after."""

from starlette.responses import Response

from ...core.api.paging import paged
from ..visit import Route, Visit

_ON_A_PAGE = 5


async def guidance(visit: Visit) -> Response:
    guidance = visit.session.guidance
    runs = await guidance.runs([])
    page = paged(runs, visit.number("page"), _ON_A_PAGE)
    return await visit.show(
        "guidance.html",
        page=page,
        baselines={run.id: guidance.baseline(run, runs) for run in page.items},
        approved=guidance.approved([]),
    )


ROUTES = [Route("GET", "/guidance", guidance)]

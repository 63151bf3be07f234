"""Overview: what waits, what was learned and used, what ages next, and whether clients and sync work."""

from starlette.responses import Response

from ..visit import Route, Visit

_DAYS, _LISTED = 30, 5


async def overview(visit: Visit) -> Response:
    session, is_person = visit.session, visit.is_person
    return await visit.show(
        "overview.html",
        is_new=await session.browsing.is_new(),
        skills=await session.browsing.count(),
        proposals=await session.inbox.oldest(_LISTED),
        reminders=[one for one in await session.skills.notice() if one.action.name != "dream review"],
        digest=await session.digests.digest("7d", _LISTED) if is_person else None,
        changes=[] if is_person else (await session.history.page(1)).items[:_LISTED],
        use=await session.browsing.use_over_time(_DAYS),
        status=await session.curator.status(),
        clients=session.clients.overview() if is_person else [],
        home=str(session.home),
    )


ROUTES = [Route("GET", "/", overview)]

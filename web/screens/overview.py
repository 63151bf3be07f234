"""Overview: what waits, what was learned and used, what ages next, and whether clients and sync work."""

from starlette.responses import Response

from ...core.api.sharing.sync import SyncStatus
from ...core.errors import StorageError
from ..visit import Route, Visit

_DAYS, _LISTED = 30, 4
_SHOWN_ANYWAY = ("dream review", "sync status")
"""The reminders for which the screen has a card of its own."""


async def overview(visit: Visit) -> Response:
    session, is_person = visit.session, visit.is_person
    status, is_behind = await session.curator.known_status()
    return await visit.show(
        "overview.html",
        is_new=await session.browsing.is_new(),
        skills=await session.browsing.count(),
        proposals=await session.inbox.oldest(_LISTED),
        reminders=[one for one in await session.overview.notice() if one.action.name not in _SHOWN_ANYWAY],
        digest=await session.digests.digest("7d", _LISTED) if is_person else None,
        changes=[] if is_person else (await session.history.page(1)).items[:_LISTED],
        use=await session.browsing.use_over_time(_DAYS),
        status=status,
        is_behind=is_behind,
        sync=await _sync(visit) if is_person else None,
        clients=session.clients.overview() if is_person else [],
        home=str(session.home),
        home_arguments=session.clients.home_arguments() if is_person else [],
    )


async def _sync(visit: Visit) -> SyncStatus:
    try:
        return await visit.session.sync.status()
    except StorageError as error:
        return SyncStatus(failure=str(error), is_failure_lasting=True)


ROUTES = [Route("GET", "/", overview)]

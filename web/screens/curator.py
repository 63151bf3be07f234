"""Curator: what ages next, skills that overlap, and the reports of its runs."""

from starlette.responses import Response

from ...core.api.browsing import name_of
from ..markdown import markdown
from ..notices import Notice
from ..visit import Route, Visit


async def ageing(visit: Visit) -> Response:
    status, is_behind = await visit.session.curator.known_status()
    return await visit.show("curator.html", status=status, is_behind=is_behind)


async def act(visit: Visit) -> Response:
    curator, action = visit.session.curator, visit.choice("do", ("run", "pause", "resume"))
    if action == "run":
        run = await curator.age()
        barred = [f"{run.barred}."] if run.barred else []
        visit.tell(Notice(run.done.summary, "warning" if barred else "done", barred))
    else:
        await curator.set_paused(action == "pause")
        visit.tell(Notice("Paused. Nothing runs unattended until you resume it." if action == "pause" else "Resumed."))
    return visit.go("/curator")


async def overlaps(visit: Visit) -> Response:
    page, is_behind = await visit.session.curator.known_overlaps(visit.number("page"))
    return await visit.show("overlaps.html", page=page, is_behind=is_behind)


async def compare(visit: Visit) -> Response:
    session = visit.session
    both = [await session.skills.open(visit.asked(side), is_use=False) for side in ("a", "b")]
    sides = [
        (
            one.skill,
            (await session.skills.details(one.skill)).use,
            await markdown(one.body, name_of(one.skill), one.file),
        )
        for one in both
    ]
    return await visit.show("compare.html", sides=sides)


async def reports(visit: Visit) -> Response:
    curator = visit.session.curator
    page = curator.reports(visit.number("page"))
    name = visit.asked("name") or next(iter(page.items), "")
    return await visit.show("reports.html", page=page, name=name, report=name and await markdown(curator.report(name)))


ROUTES = [
    Route("GET", "/curator", ageing),
    Route("POST", "/curator", act),
    Route("GET", "/curator/overlaps", overlaps),
    Route("GET", "/curator/compare", compare),
    Route("GET", "/curator/reports", reports),
]

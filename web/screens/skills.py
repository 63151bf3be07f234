"""Skills: the list, one skill with its files, history and use, and what changes its standing."""

from urllib.parse import quote

from markupsafe import Markup
from starlette.responses import Response

from ...core.api import LifecycleOperation, MoveOperation, OpenFile, SkillOperation
from ...core.api.browsing import GLOBAL, ORIGINS, STATES, SkillFilter, name_of
from ...core.api.writing.changes import Written
from ..addresses import skill_address
from ..markdown import markdown, source
from ..visit import Route, Visit

_DAYS, _QUERIES_SHOWN = 30, 20
_SHOWN_CHARACTERS = 2**20
_IMAGES = {
    **{kind: f"image/{kind}" for kind in ("png", "gif", "webp", "jpeg")},
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
}
_STANDINGS = ("pin", "unpin", "adopt", "archive", "restore")


async def listing(visit: Visit) -> Response:
    browsing = visit.session.browsing
    wanted = SkillFilter(
        visit.asked("q"),
        visit.asked("project"),
        visit.asked("category"),
        visit.choice("origin", ("", *ORIGINS)),
        visit.choice("state", ("", *STATES)),
        visit.choice("order", ("name", "uses", "newest")),
    )
    return await visit.show(
        "skills.html",
        wanted=wanted,
        page=await browsing.skills(wanted, visit.number("page")),
        categories=await browsing.categories(),
        projects={GLOBAL: "Global"} | {name: name for name in browsing.projects()},
    )


async def skill(visit: Visit) -> Response:
    session, tab = visit.session, visit.choice("tab", ("content", "history", "use"))
    opened = await session.skills.open(visit.asked("name"), visit.asked("file") or None, is_use=False)
    skill, shown = opened.skill, dict[str, object]()
    if tab == "history":
        shown["page"] = await session.history.page(visit.number("page"), skill=skill)
    elif tab == "use":
        shown["use"] = await session.browsing.use_over_time(_DAYS, skill)
        shown["queries"] = session.digests.queries_for(skill)[:_QUERIES_SHOWN] if visit.is_person else []
        shown["feedback"] = await session.browsing.feedback(skill)
    else:
        is_markdown = opened.file.lower().endswith(".md") and not opened.is_binary
        rendered = is_markdown and not visit.asked("source")
        shown |= {"is_markdown": is_markdown, "rendered": rendered, "is_image": _kind(opened.file) in _IMAGES}
        shown["content"] = await _content(opened, rendered)
    return await visit.show(
        "skill.html",
        tab=tab,
        opened=opened,
        skill=skill,
        listed=await session.skills.details(skill),
        survey=await session.browsing.survey(opened),
        dreams=await session.skills.waiting_dreams(skill),
        projects=session.browsing.projects(),
        **shown,
    )


async def raw(visit: Visit) -> Response:
    """A skill's file as a download or an image. Whatever it holds, it cannot run, and never as the page."""
    opened = await visit.session.skills.open(visit.asked("name"), visit.asked("file") or None, is_use=False)
    name = quote(opened.file.rpartition("/")[2], safe="", errors="replace")
    headers = {
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
    }
    return Response(
        opened.data, media_type=_IMAGES.get(_kind(opened.file), "application/octet-stream"), headers=headers
    )


async def act(visit: Visit) -> Response:
    name = visit.asked("name")
    written = await _act(visit, name)
    visit.tell(written)
    # A skill that was moved, copied or restored has another address now.
    changed = written.change.transitions if written.change else ()
    return visit.go(skill_address(changed[0].id if changed else name))


async def _act(visit: Visit, name: str) -> Written:
    session = visit.session
    match visit.choice("do", ("", *_STANDINGS, "move", "copy", "remove_file", "disable", "enable")):
        case "move":
            return await session.changes.write([MoveOperation(name=name, to=visit.asked("to"))])
        case "copy":
            return await session.tidying.copy(name, visit.asked("to"))
        case "remove_file":
            file, revision = visit.asked("file"), visit.asked("revision")
            return await session.changes.write(
                [SkillOperation(action="remove_file", name=name, file_path=file, revision=revision)]
            )
        case "disable" | "enable" as action:
            project = visit.asked("project")
            tidying = session.in_project(project).tidying
            scope, client = "project" if project else None, visit.asked("client") or None
            return await tidying.switch([name], action == "disable", scope, client)
        case "":
            return Written()
        case action:
            editable = bool(visit.asked("editable"))
            return await session.changes.write([LifecycleOperation(action=action, name=name, editable=editable)])


async def _content(opened: OpenFile, rendered: bool) -> Markup | None:
    if opened.is_binary or len(opened.text) > _SHOWN_CHARACTERS:
        return None
    if not rendered:
        return await source(opened.text, opened.file)
    text = opened.body if opened.file == opened.skill.main else opened.text
    return await markdown(text, name_of(opened.skill), opened.file)


def _kind(file: str) -> str:
    return file.rpartition(".")[2].lower()


ROUTES = [
    Route("GET", "/skills", listing),
    Route("GET", "/skills/{name:path}", skill),
    Route("POST", "/skills/{name:path}", act),
    Route("GET", "/raw/{name:path}", raw),
]

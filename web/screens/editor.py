"""The editor: a new skill, or a file of one, with a preview and the validator's findings as it is typed."""

import re

from starlette.responses import Response

from ...core.api import SkillOperation
from ...core.api.browsing import name_of
from ...core.api.writing.editing import Checked, body_of, new_skill_text
from ...core.errors import SkillkeepError
from ..addresses import skill_address
from ..markdown import markdown, source
from ..visit import Route, Visit

_STEPS = "# What this does\n\n1. The first step.\n2. The next one.\n"


async def new(visit: Visit) -> Response:
    browsing = visit.session.browsing
    return await visit.show(
        "editor.html",
        opened=None,
        text=_STEPS,
        projects=browsing.projects(),
        categories=await browsing.categories(),
        **await _preview("SKILL.md", _STEPS),
    )


async def edit(visit: Visit) -> Response:
    opened = await visit.session.editing.open(visit.asked("name"), visit.asked("file") or None)
    preview = await _preview(opened.file, opened.text, name_of(opened.skill))
    return await visit.show("editor.html", opened=opened, text=opened.text, **preview)


async def create(visit: Visit) -> Response:
    changes = visit.session.changes
    written = await changes.write([_creation(visit)], visit.asked("reason"))
    visit.tell(written)
    created = await changes.changed_skills(written.change) if written.change else []
    return visit.go(skill_address(created[0].skill) if created else "/inbox")


async def save(visit: Visit) -> Response:
    name, file = visit.asked("name"), visit.asked("file")
    # After a collision, `over` is the other text, which the person has now seen.
    base = visit.form.get("over", visit.asked("base"))
    written = await visit.session.editing.save(name, file or None, base, visit.asked("text"), visit.asked("reason"))
    visit.tell(written)
    return visit.go("/inbox" if written.staged else skill_address(name, file=file if file != "SKILL.md" else ""))


async def check(visit: Visit) -> Response:
    """It changes nothing. It is a post because it carries the whole text."""
    editing, name, text = visit.session.editing, visit.request.path_params.get("name", ""), visit.asked("text")
    file = visit.asked("file") or "SKILL.md"
    try:
        operation = await editing.rewrite(name, file, visit.asked("base"), text) if name else _creation(visit)
        checked = await editing.check(operation)
    except SkillkeepError as error:
        checked = Checked(error, [], [])
    return visit.part("parts/preview.html", **await _preview(file, text, name, checked))


def _creation(visit: Visit) -> SkillOperation:
    """The name and the description have fields of their own. A pasted SKILL.md with its frontmatter is taken whole."""
    name, text, project = visit.asked("leaf").strip(), visit.asked("text"), visit.asked("project")
    content = text if re.match(r"\s*---\n", text) else new_skill_text(name, visit.asked("description"), text)
    category = "/".join(filter(None, [project and f"@{project}", visit.asked("category").strip()]))
    return SkillOperation(action="create", name=name, category=category, content=content)


async def _preview(file: str, text: str, skill: str = "", checked: Checked | None = None) -> dict[str, object]:
    is_markdown = file.lower().endswith(".md")
    preview = await (markdown(body_of(file, text), skill, file) if is_markdown else source(text, file))
    return {"preview": preview, "is_markdown": is_markdown, "checked": checked}


ROUTES = [
    Route("GET", "/new", new),
    Route("POST", "/new", create),
    Route("GET", "/edit/{name:path}", edit),
    Route("POST", "/edit/{name:path}", save),
    Route("POST", "/check", check),
    Route("POST", "/check/{name:path}", check),
]

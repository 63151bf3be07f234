"""`list`, `search` and `show`. None of them counts as a use."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api import OpenFile, Origin, Session, Skill, WriteScope, counted, one_line
from ...core.api.skills import ListedSkill, ListedState
from ...core.errors import Action, InvalidError
from ..context import Cli, skill_argument
from ..display.tables import table
from ..options import Category
from ..output import when

app = Typer()


@app.command("list")
async def list_skills(
    cli: Cli,
    archived: Annotated[bool, Option("--all", help="archived skills too")] = False,
    category: Category = None,
    origin: Annotated[Origin | None, Option(help="only the skills of this origin")] = None,
    state: Annotated[ListedState | None, Option(help="only the skills in this state")] = None,
    scope: Annotated[WriteScope | None, Option(help="only the global skills, or only this project's")] = None,
) -> None:
    """List the skills, with those that are hidden from agents."""
    listing = await cli.session.skills.listing(category, archived, origin, state, scope)
    if cli.json:
        cli.report([_json(listed) for listed in listing.skills])
        return
    rows = [(s.skill.id, s.skill.origin, _state(s.skill), s.use.uses, s.skill.description) for s in listing.skills]
    cli.say(*table(cli, ("ID", "ORIGIN", "STATE", "USES", "DESCRIPTION"), rows))
    if listing.is_new:
        cli.say("", *_first_steps(cli.session))
    if listing.unloadable:
        cli.warn(f"{counted(listing.unloadable, 'folder')} could not be loaded. {Action('doctor')} says why.")
    await cli.say_notice()


@app.command("search")
async def search(
    cli: Cli,
    query: Annotated[list[str], Argument(metavar="QUERY", help="the task, in sentences or keywords")],
    limit: Annotated[int, Option(metavar="N", min=1, help="how many hits")] = 5,
    category: Category = None,
) -> None:
    """Find the best skills for a task, as an agent would."""
    found = await cli.session.search.find(" ".join(query), limit, category)
    data = [
        {
            "id": hit.skill.id,
            "description": hit.skill.description,
            "when_to_use": hit.skill.when_to_use or None,
            "score": hit.score,
            "state": hit.skill.state,
            "confidence": round(hit.confidence, 4),
        }
        for hit in found.hits
    ]
    lines = [
        f"{cli.style(skill.id, 'bold')}: {skill.purpose}" + ("" if skill.state == "active" else f" [{skill.state}]")
        for skill in (hit.skill for hit in found.hits)
    ]
    if found.fit == "none":
        lines = [f"No skill matches. Try other words, or see them all with {Action('list')}."]
    elif found.fit == "weak":
        lines.append("These hits are weak. Try the field's own terms.")
    cli.report(data, [*lines, *(f"Memory: {one_line(entry)}" for entry in found.memory)])


@app.command("show")
async def show(
    cli: Cli,
    name: Annotated[str, skill_argument()],
    file: Annotated[str | None, Argument(metavar="FILE", help="one of its files (default: SKILL.md)")] = None,
) -> None:
    """Print a skill, or one of its files.

    A pipe gets the file's exact bytes. With --json, `content` is text, or base64 when `encoding` says so.
    """
    opened = await cli.session.skills.open(name, file)
    skill = opened.skill
    if opened.was_merged:
        cli.warn(f"{opened.asked.id} was merged into {skill.id}, which is shown.")
    if note := opened.encoding_note:
        cli.warn(note)
    if cli.json:
        cli.report(await _opened_json(cli.session, opened))
        return
    if skill.state == "archived":
        cli.warn(f"{skill.id} is archived. {Action('restore', skill.id)} brings it back.")
    if skill.disabled:
        places = " and ".join(map(str, (await cli.session.skills.details(skill)).switches))
        cli.warn(f"{skill.id} is disabled {places}. {Action('enable', skill.id)} switches it on.")
    if not cli.terminal:
        # A file that was named, or may be misread, goes out byte for byte. Else a skill goes out as UTF-8.
        cli.write(opened.data if file or note else opened.text.encode(errors="replace"))
    elif opened.is_binary:
        raise InvalidError(f"{opened.file} is binary ({len(opened.data):,} bytes).", "Send it to a file with `> FILE`.")
    else:
        cli.say(opened.text.rstrip("\r\n"))
        if not file:
            lines = [f"{skill.id}: {skill.origin}, {_state(skill)}, revision {opened.revision}", str(skill.path)]
            cli.say("", *(cli.style(line, "dim") for line in [*lines, *(f"  {each}" for each in opened.files)]))
            cli.say(*(await cli.session.browsing.survey(opened)).abilities.lines)


async def _opened_json(session: Session, opened: OpenFile) -> dict[str, object]:
    return _json(await session.skills.details(opened.skill)) | {
        "revision": opened.revision,
        "files": opened.files,
        "abilities": (await session.browsing.survey(opened)).abilities.facts,
        "file": opened.file,
        "encoding": "base64" if opened.is_binary else "text",
        "content": b64encode(opened.data).decode() if opened.is_binary else opened.text,
    }


def _json(listed: ListedSkill) -> dict[str, object]:
    skill = listed.skill
    return {
        "id": skill.id,
        "name": skill.name,
        "description": skill.description,
        "when_to_use": skill.when_to_use or None,
        "origin": skill.origin,
        "state": skill.state,
        "pinned": skill.pinned,
        "uses": listed.use.uses,
        "last_used_at": when(listed.use.last_used_at),
        "path": str(skill.path),
        "hidden": skill.hidden,
        "read_only": listed.read_only,
        "source": listed.source,
        "project": listed.project,
        "disabled": bool(listed.switches),
        "disabled_for": [{"project": each.project or None, "client": each.client or None} for each in listed.switches],
    }


def _state(skill: Skill) -> str:
    marks = {"pinned": skill.pinned, "hidden": skill.hidden, "disabled": skill.disabled}
    return ",".join([skill.state, *(mark for mark, is_set in marks.items() if is_set)])


def _first_steps(session: Session) -> Iterator[str]:
    yield "You have no skills of your own yet. To add some:"
    yield f"  put folders that hold a SKILL.md in {session.home / 'skills'}"
    yield f"  {Action('setup').command:27} connects your clients, and imports their skills"
    yield f"  {Action('import', 'PATH').command:27} copies a folder of skills, a .zip or a Hermes home"
    yield f"  {Action('install', 'GIT_URL').command:27} installs from a repository"
    yield f"  {Action('connect', 'CLIENT').command:27} lets an agent save what it learns"
    yield f"  {'--skills DIR':27} serves a folder as it is, read-only"
    if found := session.clients.importable():
        yield from ["", "Other clients keep skills on this machine:"]
        yield from (f"  {Action('import', folder).command}   # {client}" for client, folder in found)

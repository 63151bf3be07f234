"""`list`, `search` and `show`. None of them counts as a use."""

import argparse
import json
import shlex
from collections.abc import Iterator

from ..core.errors import InvalidError
from ..core.library import view
from ..core.library.categories import find_category, within
from ..core.library.library import Library
from ..core.store.layout import BUNDLED
from ..core.store.records import Skill
from ..core.store.tables.usage import Use
from ..core.text.encoding import decode, is_binary
from ..core.text.phrases import counted
from .command import arg, command
from .common import Cli, UsageError, when

_CATEGORY = arg("--category", help="only the skills of this category, at any depth")


@command("list", arg("--all", action="store_true", help="archived skills too"), _CATEGORY)
async def list_skills(cli: Cli, args: argparse.Namespace) -> None:
    """List the skills, with those that are hidden from agents."""
    library = await cli.library()
    skills = await library.skills(archived=args.all, hidden=True)
    if args.category:
        skills = within(skills, find_category(skills, args.category))
    counts = await library.store.usage.counts()
    if cli.json:
        cli.report([_record(skill, counts.get(skill.key, Use())) for skill in skills])
        return
    rows = [(s.id, s.origin, _state(s), counts.get(s.key, Use()).uses, s.description) for s in skills]
    cli.say(*cli.table(("ID", "ORIGIN", "STATE", "USES", "DESCRIPTION"), rows))
    if all(skill.root == BUNDLED for skill in library.catalogue.served.values()):
        cli.say("", *_first_steps(library))
    if problems := len(library.catalogue.problems):
        cli.warn(f"{counted(problems, 'folder')} could not be loaded. `skillkeep doctor` says why.")
    if cli.terminal:
        await cli.say_notice()


@command(
    "search",
    arg("query", nargs="+", metavar="QUERY", help="the task, in sentences or keywords"),
    arg("--limit", type=int, default=5, metavar="N", help="how many hits (default: 5)"),
    _CATEGORY,
)
async def search_skills(cli: Cli, args: argparse.Namespace) -> None:
    """Find the best skills for a task, as an agent would."""
    from ..core.search.query import search

    if args.limit < 1:
        raise UsageError("--limit must be at least 1.")
    library = await cli.library()
    hits = await search(library, " ".join(args.query), args.limit, args.category)
    lines = [
        f"{cli.style(skill.id, 'bold')}: {skill.description}" + ("" if skill.state == "active" else f" [{skill.state}]")
        for skill in (hit.skill for hit in hits)
    ]
    cli.report(
        [
            {"id": h.skill.id, "description": h.skill.description, "score": h.score, "state": h.skill.state}
            for h in hits
        ],
        lines or "No skill matches. Try other words, or see them all with `skillkeep list`.",
    )


@command(
    "show",
    arg("name", metavar="NAME", help="a skill's id or name"),
    arg("file", nargs="?", metavar="FILE", help="one of its files (default: SKILL.md)"),
)
async def show(cli: Cli, args: argparse.Namespace) -> None:
    """Print a skill, or one of its files.

    A pipe gets the file's exact bytes. With --json, `content` is text, or base64 when `encoding` says so.
    """
    library = await cli.library()
    skill = await library.resolve(args.name)
    if (named := await library.resolve(args.name, follow=False)).key != skill.key:
        cli.warn(f"{named.id} was merged into {skill.id}, which is shown.")
    file = view.find_file(skill, args.file) if args.file else skill.main
    files = view.served_files(skill)
    revision, data = view.revision(skill, files), view.read_file(skill, file)
    binary = file != skill.main and is_binary(data)
    if cli.json:
        from base64 import b64encode

        content = b64encode(data).decode() if binary else decode(data).text
        more = {"file": file, "encoding": "base64" if binary else "text", "content": content}
        cli.report(
            {**_record(skill, await library.store.usage.of(skill.key)), "revision": revision, "files": files, **more}
        )
        return
    if skill.state == "archived":
        cli.warn(f"{skill.id} is archived. `skillkeep restore {shlex.quote(skill.id)}` brings it back.")
    if not cli.terminal:
        # A reader of a skill expects UTF-8, whatever the editor saved. A named file is a copy.
        cli.write(data if args.file else decode(data).text.encode(errors="replace"))
    elif binary:
        raise InvalidError(f"{file} is binary ({len(data):,} bytes). Send it to a file with `> FILE`.")
    else:
        cli.say(decode(data).text.rstrip("\r\n"))
        if not args.file:
            about = [f"{skill.id}: {skill.origin}, {_state(skill)}, revision {revision}", str(skill.path)]
            cli.say("", *(cli.style(line, "dim") for line in [*about, *(f"  {each}" for each in files)]))


def _record(skill: Skill, use: Use) -> dict[str, object]:
    return {
        "id": skill.id,
        "name": skill.name,
        "description": skill.description,
        "origin": skill.origin,
        "state": skill.state,
        "pinned": skill.pinned,
        "uses": use.uses,
        "last_used_at": when(use.last_used_at),
        "path": str(skill.path),
        "hidden": skill.hidden,
        "read_only": not skill.in_home or skill.origin == "installed",
        "source": _source(skill),
    }


def _source(skill: Skill) -> dict[str, object] | None:
    """Where an installed skill came from."""
    stored: dict[str, object] = json.loads(skill.source or "{}")
    return {
        key: value for key, value in stored.items() if key in ("url", "ref", "commit", "path", "hermes_hub")
    } or None


def _state(skill: Skill) -> str:
    return ",".join([skill.state, *["pinned"] * skill.pinned, *["hidden"] * skill.hidden])


def _first_steps(library: Library) -> Iterator[str]:
    from ..core.clients.skill_folders import skill_folders

    yield "You have no skills of your own yet. To add some:"
    yield f"  put folders that hold a SKILL.md in {library.home / 'skills'}"
    yield "  skillkeep import PATH       copies a folder of skills, a .zip or a Hermes home"
    yield "  skillkeep install GIT_URL   installs from a repository"
    yield "  skillkeep connect CLIENT    lets an agent save what it learns"
    yield "  --skills DIR                serves a folder as it is, read-only"
    if found := skill_folders():
        yield ""
        yield "Other clients keep skills on this machine:"
        for client, folder in found:
            whole_home = client == "hermes" and (folder.parent / "memories").is_dir()
            yield f"  skillkeep import {shlex.quote(str(folder.parent if whole_home else folder))}   # {client}"

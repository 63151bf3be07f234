"""`doctor`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath
from typing import Annotated

from typer import Option, Typer

from ....core.api import counted, some
from ....core.api.care.doctor import Finding
from ....core.errors import Action
from ...context import Cli

app = Typer()

_PLACES_NAMED = 5


@app.command("doctor")
async def doctor(
    cli: Cli,
    fix: Annotated[bool, Option("--fix", help="mend what can be mended with nothing lost; undoable")] = False,
    each: Annotated[bool, Option("--all", help="list every finding, not one for each cause")] = False,
) -> int:
    """Check the skills, memory, settings and connected clients.

    An error is something that is not served, and makes the exit code 1. A warning does not.

    --fix rewrites the home's own skills as UTF-8 with valid frontmatter, in one change, and rebuilds the search index.
    It never shortens, renames or flattens anything, and leaves pinned, installed and read-only skills alone.
    """
    with cli.progress("Checking skills") as advance:
        found = await cli.session.doctor.check(fix, advance)
    if change := found.fixed:
        cli.say(*(f"Fixed {edit.path}" for edit in change.edits))
        cli.say(f"{Action('diff', change.id)} shows it, and {Action('undo', change.id)} takes it back.", "")
    causes = [[finding] for finding in found.findings] if each else found.causes
    lines: list[str] = []
    for path, groups in groupby(causes, key=lambda alike: alike[0].path):
        lines += [cli.style(path, "bold"), *(line for alike in groups for line in _lines(cli, alike))]
    lines += ["", *found.clients] if lines else found.clients
    if found.served is not None:
        lines.append(f"{counted(found.served, 'skill is', 'skills are')} served.")
    total = f"{counted(found.errors, 'error')}, {counted(len(found.findings) - found.errors, 'warning')}."
    if fixable := sum(finding.fixable for finding in found.findings):
        total += f" {Action('doctor', '--fix')} mends {fixable:,}."
    if len(causes) < len(found.findings):
        total += f" {Action('doctor', '--all')} lists each."
    cli.report(found.findings, [*lines, total if found.findings else "No problems found."])
    if found.served is not None:
        await cli.say_notice()
    return 1 if found.errors else 0


def _lines(cli: Cli, alike: list[Finding]) -> Iterator[str]:
    """The first finding of a cause in full, and where the others are."""
    first, *others = alike
    yield f"  {cli.style(first.level, 'red' if first.level == 'error' else 'yellow')}: {first.message}"
    if others:
        places = list(dict.fromkeys(_short(finding.path) for finding in others))
        yield f"  And {len(others):,} more like it, in {some(places, _PLACES_NAMED)}."


def _short(path: str) -> str:
    """The last two parts of a path, such as `deploy/SKILL.md`."""
    return str(PurePath(*PurePath(path).parts[-2:]))

"""`doctor`."""

from itertools import groupby
from typing import Annotated

from typer import Option, Typer

from ...core.api import counted
from ...core.errors import Action
from ..context import Cli

app = Typer()


@app.command("doctor")
async def doctor(
    cli: Cli, fix: Annotated[bool, Option("--fix", help="mend what can be mended with nothing lost; undoable")] = False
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
    lines: list[str] = []
    # Errors come last, where a long list leaves them in sight.
    for path, group in groupby(sorted(found.findings, key=lambda f: f.level == "error"), key=lambda f: f.path):
        lines.append(cli.style(path, "bold"))
        lines += [f"  {cli.style(f.level, 'red' if f.level == 'error' else 'yellow')}: {f.message}" for f in group]
    lines += ["", *found.clients] if lines else found.clients
    if found.served is not None:
        lines.append(f"{counted(found.served, 'skill is', 'skills are')} served.")
    total = f"{counted(found.errors, 'error')}, {counted(len(found.findings) - found.errors, 'warning')}."
    if fixable := sum(finding.fixable for finding in found.findings):
        total += f" {Action('doctor', '--fix')} mends {fixable:,}."
    cli.report(found.findings, [*lines, total if found.findings else "No problems found."])
    if found.served is not None:
        await cli.say_notice()
    return 1 if found.errors else 0

"""`doctor`."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..core.clients.probe import probe_clients
from ..core.config import load_config
from ..core.doctor.examine import examine, fix, in_order
from ..core.doctor.findings import Finding
from ..core.errors import InvalidError, StorageError
from ..core.library.library import Library
from ..core.search.query import rebuild
from ..core.text.phrases import counted
from .command import arg, command
from .common import Cli


@command("doctor", arg("--fix", action="store_true", help="mend what can be mended with nothing lost; undoable"))
async def doctor(cli: Cli, args: argparse.Namespace) -> int:
    """Check the skills, memory, settings and connected clients.

    An error is something that is not served, and makes the exit code 1. A warning does not.

    --fix rewrites the home's own skills as UTF-8 with valid frontmatter, in one change, and rebuilds the search index.
    It never shortens, renames or flattens anything, and leaves pinned, installed and read-only skills alone.
    """
    try:
        load_config(cli.home)
    except InvalidError as error:
        return _report(cli, [Finding(str(cli.home / "config.toml"), "error", str(error))])
    library = await cli.library()
    try:
        findings = await _examine(cli, library)
    except StorageError as error:
        return _report(cli, [Finding(str(cli.home), "error", str(error))])
    if args.fix:
        if change := await fix(library, findings):
            cli.say(*(f"Fixed {edit.path}" for edit in change.edits))
            cli.say(f"`skillkeep diff {change.id}` shows it, and `skillkeep undo {change.id}` takes it back.", "")
            findings = await _examine(cli, library)
        await rebuild(library)
    verdicts = await probe_clients(cli.home)
    findings += [Finding(path, level, message) for path, level, message in verdicts if level != "ok"]
    told = {finding.message for finding in findings}
    library.store.warnings[:] = [warning for warning in library.store.warnings if warning not in told]
    served = counted(len(await library.skills(hidden=True)), "skill is", "skills are")
    notes = [*(verdict.message for verdict in verdicts if verdict.level == "ok"), f"{served} served."]
    code = _report(cli, in_order(findings), notes)
    if cli.terminal:
        await cli.say_notice()
    return code


async def _examine(cli: Cli, library: Library) -> list[Finding]:
    with cli.progress("Checking skills") as advance:
        return await examine(library, advance)


def _report(cli: Cli, findings: Sequence[Finding], notes: Sequence[str] = ()) -> int:
    errors, fixable = sum(f.level == "error" for f in findings), sum(f.fixable for f in findings)
    total = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}."
    total += f" `skillkeep doctor --fix` mends {fixable:,}." if fixable else ""
    cli.report(findings, [*_lines(cli, findings), *notes, total if findings else "No problems found."])
    return 1 if errors else 0


def _lines(cli: Cli, findings: Sequence[Finding]) -> Iterator[str]:
    """Errors come last, where a long list leaves them in sight."""
    for path, group in groupby(sorted(findings, key=lambda f: f.level == "error"), key=lambda f: f.path):
        yield cli.style(path, "bold")
        for finding in group:
            level = cli.style(finding.level, "red" if finding.level == "error" else "yellow")
            yield f"  {level}: {finding.message}"
    if findings:
        yield ""

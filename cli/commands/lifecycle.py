"""`disable`, `enable`, `pin`, `unpin`, `adopt`, `archive`, `restore` and `purge`."""

from typing import Annotated, Literal

from typer import Option, Typer

from ...core.api import LifecycleOperation
from ..context import Cli, Scope, SkillNames, UsageError
from ..display.written import report_written
from ..options import Category

app = Typer()

ForClient = Annotated[str | None, Option("--client", metavar="CLIENT", help="only for this client, such as codex")]


@app.command("disable")
async def disable(cli: Cli, names: SkillNames, scope: Scope = None, client: ForClient = None) -> None:
    """Switch skills off, so that no agent finds or opens them.

    It works on any skill, and its files stay where they are. Only you can enable it again.
    """
    report_written(cli, await cli.session.tidying.switch(names, True, scope, client))


@app.command("enable")
async def enable(cli: Cli, names: SkillNames, scope: Scope = None, client: ForClient = None) -> None:
    """Switch skills on again. With no option, that is everywhere."""
    report_written(cli, await cli.session.tidying.switch(names, False, scope, client))


@app.command("pin")
async def pin(
    cli: Cli,
    names: SkillNames,
    editable: Annotated[bool, Option("--editable", help="agents may still edit it, but not archive it")] = False,
) -> None:
    """Protect skills from agents and the curator."""
    await _change(cli, "pin", names, editable)


@app.command("unpin")
async def unpin(cli: Cli, names: SkillNames) -> None:
    """Lift a pin."""
    await _change(cli, "unpin", names)


@app.command("adopt")
async def adopt(
    cli: Cli,
    names: SkillNames = [],
    category: Category = None,
    every: Annotated[bool, Option("--all", help="every skill of yours in the home")] = False,
) -> None:
    """Hand your skills over to agents and the curator.

    Agents then edit them without asking, and they go stale and are archived when unused. Their clock starts now.
    """
    if sum(map(bool, (names, category, every))) != 1:
        raise UsageError("Give names, or --category, or --all.")
    await _change(cli, "adopt", names or await cli.session.changes.adoptable(category))


@app.command("archive")
async def archive(cli: Cli, names: SkillNames) -> None:
    """Move skills to the archive, whole.

    Agents no longer find them, and need your approval to restore them.
    """
    await _change(cli, "archive", names)


@app.command("restore")
async def restore(cli: Cli, names: SkillNames) -> None:
    """Bring skills back from the archive, with their ids, files and counts.

    Of several archived skills with one id, the latest returns. Name another by its folder: archive/deploy~2.
    """
    await _change(cli, "restore", names)


@app.command("purge")
async def purge(cli: Cli, names: SkillNames) -> None:
    """Erase skills and their history for good.

    This is for the day a secret gets in: it cannot be undone. Backups, exports and git keep their own copies.
    """
    skills = await cli.session.changes.purgeable(names)
    ids = list(dict.fromkeys(skill.id for skill in skills))
    cli.confirm(f"Erase {', '.join(ids)}, with all history, for good?")
    cli.warn(*await cli.session.changes.purge(skills))
    cli.report({"purged": ids}, [f"Purged {id}." for id in ids])


async def _change(
    cli: Cli, action: Literal["pin", "unpin", "adopt", "archive", "restore"], names: list[str], editable: bool = False
) -> None:
    operations = [LifecycleOperation(action=action, name=name, editable=editable) for name in dict.fromkeys(names)]
    report_written(cli, await cli.session.changes.write(operations))

"""pin, unpin, adopt, archive, restore and purge."""

import argparse
from collections.abc import Sequence
from typing import Literal

from ..core.changes.operations import LifecycleOperation
from ..core.changes.writer import write
from ..core.errors import NotFoundError
from ..core.library.access import PERSON
from ..core.store.layout import HOME
from .command import arg, command
from .common import Cli, UsageError

_NAMES = arg("names", nargs="+", metavar="NAME", help="a skill's id or name")


@command("pin", _NAMES, arg("--editable", action="store_true", help="agents may still edit it, but not archive it"))
async def pin(cli: Cli, args: argparse.Namespace) -> None:
    """Protect skills from agents and the curator."""
    await _change(cli, "pin", args.names, args.editable)


@command("unpin", _NAMES)
async def unpin(cli: Cli, args: argparse.Namespace) -> None:
    """Lift a pin."""
    await _change(cli, "unpin", args.names)


@command(
    "adopt",
    arg("names", nargs="*", metavar="NAME", help="a skill's id or name"),
    arg("--category", help="every skill of yours in this category, at any depth"),
    arg("--all", action="store_true", help="every skill of yours in the home"),
)
async def adopt(cli: Cli, args: argparse.Namespace) -> None:
    """Hand your skills over to agents and the curator.

    Agents then edit them without asking, and they go stale and are archived when unused. Their clock starts now.
    """
    if sum(map(bool, (args.names, args.category, args.all))) != 1:
        raise UsageError("Give names, or --category, or --all.")
    names: list[str] = args.names
    if not names:
        prefix = args.category.strip("/") + "/" if args.category else ""
        skills = await (await cli.library()).skills(hidden=True)
        inside = [skill for skill in skills if skill.root == HOME and skill.id.startswith(prefix)]
        if prefix and not inside:
            raise NotFoundError(f"The home has no category {args.category!r}. `skillkeep list` shows the ids.")
        names = [skill.id for skill in inside if skill.origin == "user"]
    await _change(cli, "adopt", names)


@command("archive", _NAMES)
async def archive(cli: Cli, args: argparse.Namespace) -> None:
    """Move skills to the archive, whole. They can still be found, and restored."""
    await _change(cli, "archive", args.names)


@command("restore", _NAMES)
async def restore(cli: Cli, args: argparse.Namespace) -> None:
    """Bring skills back from the archive, with their ids, files and counts.

    Of several archived skills with one id, the latest returns. Name another by its folder: archive/deploy~2.
    """
    await _change(cli, "restore", args.names)


@command("purge", _NAMES)
async def purge(cli: Cli, args: argparse.Namespace) -> None:
    """Erase skills and their history for good.

    This is for the day a secret gets in: it cannot be undone. Backups, exports and git keep their own copies.
    """
    from ..core.purge import skills as purging

    library = await cli.library()
    skills = await purging.find_purgeable(library, args.names)
    ids = list(dict.fromkeys(skill.id for skill in skills))
    cli.confirm(f"Erase {', '.join(ids)}, with all history, for good?")
    cli.warn(*await purging.purge(library, skills))
    cli.report({"purged": ids}, [f"Purged {id}." for id in ids])


async def _change(
    cli: Cli,
    action: Literal["pin", "unpin", "adopt", "archive", "restore"],
    names: Sequence[str],
    editable: bool = False,
) -> None:
    operations = [LifecycleOperation(action=action, name=name, editable=editable) for name in dict.fromkeys(names)]
    outcome = await write(await cli.library(), PERSON, operations)
    change = outcome.change
    cli.report(
        {"change": change and change.id, "skills": [t.id for t in change.transitions] if change else []},
        [*outcome.notes, f"To take it back: skillkeep undo {change.id}" if change else "Nothing had to change."],
    )

"""`backup` and `backup --restore`."""

import argparse
from pathlib import Path

from ..core.exchange.backup import describe_backup, is_occupied, make_backup, restore_backup
from ..core.text.phrases import counted
from .command import arg, command, full_path
from .common import Cli


@command(
    "backup",
    arg("file", metavar="FILE", type=full_path, help="the backup, a gzipped tar file"),
    arg("--restore", action="store_true", help="make the home from FILE"),
)
async def backup(cli: Cli, args: argparse.Namespace) -> None:
    """Write the whole home to one file, or restore it.

    Servers may go on writing meanwhile. A restore over a home needs --yes, and keeps what was there in a folder.
    """
    file: Path = args.file
    if args.restore:
        found, occupied = describe_backup(file), is_occupied(cli.home)
        if occupied:
            cli.confirm(f"Replace the home {cli.home} with the backup of {found.time}?")
        done = await restore_backup(cli.home, file, cli.clock(), replace=occupied or cli.yes)
        lines = [f"Restored {counted(done.skills, 'skill')} into {cli.home}, as of {done.time}."]
        if done.set_aside:
            lines.append(f"What the home held before is in {done.set_aside}. Remove it once you are sure.")
    else:
        done = await make_backup(await cli.library(), file, overwrite=cli.yes)
        lines = [f"Backed up {counted(done.skills, 'skill')}, with memory, dreams and history, to {file}."]
    cli.warn(*done.warnings)
    cli.report(done, lines)

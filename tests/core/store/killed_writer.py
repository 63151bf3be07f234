"""Makes one many-sided change for each home it is sent, in a child that is killed before its Nth step."""

import asyncio
import errno
import os
import signal
import sys
from pathlib import Path

import aiosqlite

from skillkeep.core.changes.operations import MemoryOperation, SkillOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.library.access import Actor
from skillkeep.core.library.library import open_library

OPERATIONS = [
    SkillOperation(action="patch", name="a", old_string="Steps", new_string="Moves"),
    SkillOperation(action="write_file", name="a", file_path="references/new.md", file_content="new"),
    SkillOperation(action="remove_file", name="a", file_path="assets/old.txt"),
    SkillOperation(action="create", name="c", category="x", content="---\nname: c\ndescription: C.\n---\nBody.\n"),
    SkillOperation(action="delete", name="ops/b"),
    MemoryOperation(action="add", content="A note."),
]


def other_disk(source, target, rename=os.replace):
    if ("archive" in Path(source).parts) != ("archive" in Path(target).parts):
        raise OSError(errno.EXDEV, "another disk")
    rename(source, target)


def interrupt(steps):
    def counted(function):
        def step(*args, **options):
            nonlocal steps
            if (steps := steps - 1) == 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*args, **options)

        return step

    for name in ("replace", "fsync", "unlink", "mkdir", "rmdir"):
        setattr(os, name, counted(getattr(os, name)))
    aiosqlite.Connection.commit = counted(aiosqlite.Connection.commit)


async def change(home, steps):
    async with open_library(home) as library:
        await library.fresh()
        if steps:
            interrupt(steps)
        await write(library, Actor("agent", "writer"), OPERATIONS[3:5] if "--two-disks" in sys.argv else OPERATIONS)


if __name__ == "__main__":
    if "--two-disks" in sys.argv:
        os.replace = other_disk
    for line in sys.stdin:
        steps, home = line.rstrip("\n").split(" ", 1)
        if steps == "0":
            # Never killed, and made in this process, so that each child finds everything imported and compiled.
            asyncio.run(change(Path(home), 0))
            print(0, flush=True)
            continue
        if not (child := os.fork()):
            asyncio.run(change(Path(home), int(steps)))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

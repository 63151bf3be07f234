"""Makes one many-sided change for each home it is sent, in a child that is killed or suspended before its Nth step."""

import asyncio
import errno
import os
import signal
import sys
from pathlib import Path

from skillkeep.core.changes.operations import MemoryOperation, SkillOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.library.callers.access import Actor
from skillkeep.core.library.library import open_library

sys.path.append(str(Path(__file__).parents[2]))
from support.interrupted import signal_at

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


async def change(home, steps):
    async with open_library(home) as library:
        await library.fresh()
        if steps:
            signal_at(steps, signal.SIGSTOP if "--suspend" in sys.argv else signal.SIGKILL)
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
        if os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
            print(child, flush=True)
            status = os.waitpid(child, 0)[1]
        print(os.waitstatus_to_exitcode(status), flush=True)

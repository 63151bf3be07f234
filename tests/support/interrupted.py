"""Commands that send themselves a signal before their Nth step on the disk or in the database."""

import os
import subprocess
import sys
import traceback
from contextlib import contextmanager

import aiosqlite

_STEPS = ("replace", "rename", "fsync", "unlink", "mkdir", "rmdir")


def signal_at(steps, number):
    def counted(function):
        def step(*args, **options):
            nonlocal steps
            if (steps := steps - 1) == 0:
                os.kill(os.getpid(), number)
            return function(*args, **options)

        return step

    for name in _STEPS:
        setattr(os, name, counted(getattr(os, name)))
    aiosqlite.Connection.commit = counted(aiosqlite.Connection.commit)


@contextmanager
def killed_commands():
    """Gives `run(steps, *arguments)`, which returns whether the command was killed before it ended."""
    with subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as parent:

        def run(steps, *arguments):
            print(steps, *arguments, sep="\0", file=parent.stdin, flush=True)
            code = int(parent.stdout.readline())
            assert code in (0, -9)
            return code != 0

        yield run


def _serve():
    # Imported once, so that each child is quick.
    import skillkeep.core.purge.skills  # noqa: F401
    from skillkeep.cli.main import main

    for line in sys.stdin.buffer:
        steps, *arguments = line.decode().rstrip("\n").split("\0")
        if not (child := os.fork()):
            code = 1
            try:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                signal_at(int(steps), 9)
                code = main(arguments)
            finally:
                if sys.exception():
                    traceback.print_exc()
                os._exit(code)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()

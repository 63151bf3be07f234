"""How long a view and a search take while a writer in another process is suspended, at each step of its change.

The writer patches a skill, adds and removes its files, makes one skill, archives another and adds a memory. It stops
itself before its Nth write to the disk or the database. The reader views the skill that is being patched, and
searches. A step's time is the median of its calls, which are spread over more than the time between two sweeps. The
usual time is taken in the same way, just before the writer starts. It exits with 1 if a median, over the usual one,
is more than 5, or if a view is not whole. Linux only.

    python -m benchmarks.stalls [EVERY_NTH_STEP]
"""

import asyncio
import itertools
import os
import signal
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import aiosqlite

from skillkeep.core.changes.operations import MemoryOperation, SkillOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.library.callers.access import Actor
from skillkeep.core.library.library import open_library

from .speed.client import Server

SKILLS, CALLS, SECONDS, MOST = 100, 15, 3, 5


def text(name: str) -> str:
    return f"---\nname: {name}\ndescription: Use to deploy {name}.\n---\n\nVersion 0.\n"


def create(name: str) -> SkillOperation:
    return SkillOperation(action="create", name=name, content=text(name))


def add_file(version: int) -> SkillOperation:
    return SkillOperation(action="write_file", name="skill-0", file_path=f"references/{version}.md", file_content=".")


def change(version: int) -> list[SkillOperation | MemoryOperation]:
    return [
        SkillOperation(action="patch", name="skill-0", old_string=f"n {version - 1}.", new_string=f"n {version}."),
        add_file(version),
        SkillOperation(action="remove_file", name="skill-0", file_path=f"references/{version - 1}.md"),
        create(f"new-{version}"),
        SkillOperation(action="delete", name=f"new-{version - 1}"),
        MemoryOperation(action="add", content=f"Note {version}."),
    ]


def stop_at(steps: int) -> None:
    def counted(function: Callable[..., Any]) -> Callable[..., Any]:
        def step(*args: object, **options: object) -> object:
            nonlocal steps
            if (steps := steps - 1) == 0:
                os.kill(os.getpid(), signal.SIGSTOP)
            return function(*args, **options)

        return step

    for name in ("replace", "rename", "fsync", "unlink", "mkdir", "rmdir"):
        setattr(os, name, counted(getattr(os, name)))
    aiosqlite.Connection.commit = counted(aiosqlite.Connection.commit)


def start_writer(home: Path, operations: list[SkillOperation | MemoryOperation], steps: int = 0) -> int | None:
    """Returns the writer's process once it is suspended, or None if it ended first."""

    async def run() -> None:
        async with open_library(home) as library:
            await library.fresh()
            stop_at(steps)
            await write(library, Actor("agent", "writer"), operations)

    if not (writer := os.fork()):
        code = 1
        try:
            asyncio.run(run())
            code = 0
        finally:
            if code:
                traceback.print_exc()
            os._exit(code)
    return wait_for(writer)


def wait_for(writer: int) -> int | None:
    _, status = os.waitpid(writer, os.WUNTRACED)
    if os.WIFSTOPPED(status):
        return writer
    if status:
        sys.exit(f"The writer failed with the exit code {os.waitstatus_to_exitcode(status)}.")
    return None


def read(server: Server, seconds: float) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"view": [], "search": []}
    for _ in range(CALLS):
        started = server.now()
        view = server.call("skill_view", name="skill-0")
        viewed = server.now()
        server.call("skill_search", query="deploy skill-7")
        times["view"].append(viewed - started)
        times["search"].append(server.now() - viewed)
        version = view.partition("Version ")[2].partition(".")[0]
        if view.count("references/") != 1 or f"references/{version}.md" not in view:
            sys.exit(f"This view shows half a change:\n{view}")
        time.sleep(seconds / CALLS)
    return times


def main(every: int = 1) -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder, "home")).mkdir()
        (home / "config.toml").write_text("[curator]\nenabled = false\n", encoding="utf-8")
        start_writer(home, [create(f"skill-{number}") for number in range(SKILLS)])
        start_writer(home, [add_file(0), create("new-0")])
        command = [sys.executable, "-m", "skillkeep", "serve", "--home", str(home)]
        with Server(command, dict(os.environ), Path(folder), cpu=False) as server:
            server.greet()
            read(server, SECONDS)
            print("| Step | Call | Usual | Suspended | Ratio | Slowest |\n|--:|---|--:|--:|--:|--:|")
            for version, step in enumerate(itertools.count(1, every), start=1):
                usual = read(server, SECONDS)
                if (writer := start_writer(home, change(version), step)) is None:
                    break
                try:
                    suspended = read(server, SECONDS)
                finally:
                    os.kill(writer, signal.SIGCONT)
                    wait_for(writer)
                for call, times in suspended.items():
                    before, now = statistics.median(usual[call]), statistics.median(times)
                    worst = max(worst, now / before)
                    figures = f"{before * 1000:.1f} ms | {now * 1000:.1f} ms | {now / before:.2f}"
                    print(f"| {step} | {call} | {figures} | {max(times) * 1000:.0f} ms |", flush=True)
    print(f"\nThe worst ratio is {worst:.2f}.")
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

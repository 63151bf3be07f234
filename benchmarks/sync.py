"""What syncing one change costs in a small library and in a large one, and how many commits a day of use makes.

Two homes sync through a bare repository on the same disk. Each sync is the whole command, in a process of its own.

    python -m benchmarks.sync [SKILLS ...]
"""

import asyncio
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from skillkeep.core.api import Actor, open_session

from .speed import libraries

CACHE = Path(__file__).parent.parent / ".cache" / "bench"
ROUNDS, USES = 5, 288
# Files younger than this are read again by every look at the disk.
SETTLE_SECONDS = 2.2


def timed(home: Path, *words: str) -> tuple[float, float]:
    """The seconds that a command takes, and those of the processor, git's included."""
    before, started = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run([sys.executable, "-m", "skillkeep", "--home", home, *words], check=True, capture_output=True)
    return time.perf_counter() - started, sum(os.times()[2:4]) - before


def measure(folder: Path, size: int) -> dict[str, tuple[float, float]]:
    here, there, remote = folder / "here", folder / "there", folder / "remote.git"
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    shutil.copytree(libraries.library(CACHE, size), here / "skills")
    first = {
        "first publish": timed(here, "sync", "init", str(remote)),
        "new machine": timed(there, "sync", "init", str(remote)),
    }
    time.sleep(SETTLE_SECONDS)
    for home in (here, there):
        timed(home, "sync")
    rounds: dict[str, list[tuple[float, float]]] = {"publish one change": [], "take in one change": []}
    for number in range(ROUNDS):
        path = Path("skills", libraries.made(number).id, "references", "usage.md")
        (here / path).write_text(f"Changed in round {number}.\n", encoding="utf-8")
        rounds["publish one change"].append(timed(here, "sync"))
        rounds["take in one change"].append(timed(there, "sync"))
        assert (there / path).read_bytes() == (here / path).read_bytes()
    return first | {
        name: (statistics.median(t[0] for t in times), statistics.median(t[1] for t in times))
        for name, times in rounds.items()
    }


async def day_of_use(folder: Path, size: int) -> int:
    """Uses a skill every five minutes for a day, with a server's upkeep after each, and counts the new commits."""

    def commits() -> int:
        return int(subprocess.check_output(["git", "-C", folder / "remote.git", "rev-list", "--count", "HEAD"]))

    now, rng, before = datetime.now(UTC), random.Random(0), commits()
    async with open_session(folder / "here", clock=lambda: now) as session:
        agent = session.for_agent(Actor("agent", "benchmark"), local=True)
        for _ in range(USES):
            await agent.skills.open(libraries.made(rng.randrange(size)).id)
            await session.upkeep.sync_if_due(0)
            now += timedelta(days=1) / USES
    return commits() - before


def main(sizes: list[int]) -> None:
    results: list[dict[str, tuple[float, float]]] = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(folder), size))
            if size == sizes[0]:
                print(f"A day of {USES} uses and no edit: {asyncio.run(day_of_use(Path(folder), size))} commits\n")
    print("| Seconds (of the processor) |", *(f"{size:,} skills |" for size in sizes), "Ratio |")
    print("|---|" + "--:|" * (len(sizes) + 1))
    for name, (wall, processor) in results[0].items():
        cells = (f"{each[name][0]:.2f} ({each[name][1]:.2f}) |" for each in results)
        print(f"| {name} |", *cells, f"{results[-1][name][0] / wall:.1f} ({results[-1][name][1] / processor:.1f}) |")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 10_000])

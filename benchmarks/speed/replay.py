"""What `check` costs beside as many searches: python -m benchmarks.speed.replay [--skills 10000]

Searches through a server lead to their skills being opened, and `check` then replays those queries.
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from skillkeep.core.api import open_session

from . import libraries
from .client import Server
from .contenders import PROJECT, SKILLKEEP

REPLAYED = 200


def teach(server: Server, size: int) -> None:
    rng = random.Random(0)
    server.greet()
    for _ in range(REPLAYED):
        skill = libraries.made(rng.randrange(size))
        server.call("skill_search", query=libraries.task(skill, rng))
        server.call("skill_view", name=skill.id)


async def replaying(home: Path, size: int, clock: Callable[[], float]) -> None:
    async with open_session(home) as session:
        await session.search.find("the first search reads the catalogue")
        started = clock()
        checked = await session.digests.check()
        replay, started = clock() - started, clock()
        queries = sum(one.queries for one in checked)
        for number in range(queries):
            await session.search.find(libraries.made(number % size).description)
        searches = clock() - started
    print(f"{queries} searches: {searches:.2f} s. `check` with as many: {replay:.2f} s, {replay / searches:.2f} ×.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--skills", type=int, default=10_000)
    parser.add_argument("--cache", type=Path, default=PROJECT / ".cache" / "bench")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a machine that is not idle")
    args = parser.parse_args()
    skills = libraries.library(args.cache.absolute(), args.skills)
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch) / "user"
        with SKILLKEEP.start(args.cache, user, skills, args.cpu) as server:
            teach(server, args.skills)
        asyncio.run(replaying(user / ".skillkeep", args.skills, time.process_time if args.cpu else time.perf_counter))


if __name__ == "__main__":
    main()

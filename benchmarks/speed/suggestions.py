"""What a suggestion and a replay cost beside a search: python -m benchmarks.speed.suggestions [--skills 10000]

A server over stdio is asked the same tasks as searches and as prompts, in turn. Half of the searches lead to their
skill being opened, so that search has learned from use, and `check` then replays those queries.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from skillkeep.core.api import open_session

from . import libraries
from .client import Server
from .contenders import SKILLKEEP

REPLAYED = 200


def seconds(server: Server, call: Callable[[], object]) -> float:
    started = server.now()
    call()
    return server.now() - started


def through_the_server(server: Server, size: int) -> None:
    rng, searches, suggestions, opened = random.Random(0), [], [], 0
    server.greet()
    server.call("skill_search", query="the first search builds the index")
    while opened < REPLAYED:
        skill = libraries.made(rng.randrange(size))
        # Every other task is the description itself, which is sure to draw a suggestion and be recorded.
        task = f"{skill.description} {len(searches)}" if len(searches) % 2 else libraries.task(skill, rng)
        search = partial(server.call, "skill_search", query=task)
        calls = [(searches, search), (suggestions, partial(search, suggest=True, conversation=str(len(searches))))]
        for times, call in rng.sample(calls, 2):
            times.append(seconds(server, call))
        if len(searches) % 2 == 0:
            server.call("skill_view", name=skill.id)
            opened += 1
    search, suggestion = statistics.median(searches), statistics.median(suggestions)
    print(f"A search: {1000 * search:.1f} ms. A suggestion: {1000 * suggestion:.1f} ms, {suggestion / search:.2f} ×.")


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
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "skillkeep-bench")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a machine that is not idle")
    args = parser.parse_args()
    skills = libraries.library(args.cache.absolute(), args.skills)
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch) / "user"
        with SKILLKEEP.start(args.cache, user, skills, args.cpu) as server:
            through_the_server(server, args.skills)
        asyncio.run(replaying(user / ".skillkeep", args.skills, time.process_time if args.cpu else time.perf_counter))


if __name__ == "__main__":
    main()

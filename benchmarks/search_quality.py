"""How often search finds the right skill: python benchmarks/search_quality.py SKILLS_FOLDER QUERIES.jsonl

Each line of the queries is {"source": ..., "query": ..., "relevant": [id, ...]}. Hit@k is the share of queries with a
relevant skill among the first k. The mean is over sources, so that a large source does not drown a small one.
"""

import argparse
import asyncio
import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

from skillkeep.core.library.library import open_library
from skillkeep.core.search.query import search

DEPTHS = (1, 5, 10)


async def ranks(folders: list[Path], queries: list[dict]) -> dict[str, list[float]]:
    """By source, the rank of each query's first relevant hit."""
    found: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as home:
        async with open_library(Path(home), [str(folder) for folder in folders]) as library:
            for query in queries:
                hits = await search(library, query["query"], max(DEPTHS))
                right = (rank for rank, hit in enumerate(hits, 1) if hit.skill.id in query["relevant"])
                found.setdefault(query["source"], []).append(next(right, math.inf))
    return found


def report(found: dict[str, list[float]]) -> dict[int, float]:
    print("| Source | Queries | " + " | ".join(f"Hit@{depth}" for depth in DEPTHS) + " |")
    print("|---|--:|" + "--:|" * len(DEPTHS))
    shares = {
        source: {depth: statistics.fmean(rank <= depth for rank in ranked) for depth in DEPTHS}
        for source, ranked in sorted(found.items())
    }
    for source, share in shares.items():
        print(f"| {source} | {len(found[source])} | " + " | ".join(f"{100 * s:.1f}" for s in share.values()) + " |")
    means, cells = {}, []
    for depth in DEPTHS:
        means[depth] = 100 * statistics.fmean(share[depth] for share in shares.values())
        variance = sum(share[depth] * (1 - share[depth]) / len(found[source]) for source, share in shares.items())
        cells.append(f"{means[depth]:.1f} ± {100 * math.sqrt(variance) / len(shares):.1f}")
    print(f"| mean of sources ± standard error | {sum(map(len, found.values()))} | " + " | ".join(cells) + " |")
    return means


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("skills", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--also", type=Path, action="append", default=[], help="more skills, to be told apart from")
    parser.add_argument("--hit1", type=float, default=63, help="exit 1 below this Hit@1")
    parser.add_argument("--hit5", type=float, default=88, help="exit 1 below this Hit@5")
    args = parser.parse_args()
    if not args.skills.is_dir() or not args.queries.is_file():
        parser.error("give a folder of skills and a file of queries")
    queries = [json.loads(line) for line in args.queries.read_text(encoding="utf-8").splitlines() if line.strip()]
    means = report(asyncio.run(ranks([args.skills, *args.also], queries)))
    return int(means[1] < args.hit1 or means[5] < args.hit5)


if __name__ == "__main__":
    sys.exit(main())

"""Which labelled pairs `curate overlaps` lists: python benchmarks/overlap_quality.py SKILLS_FOLDER PAIRS.jsonl

Each line of the pairs is {"a": id, "b": id, "kind": "fork" | "same-job" | "distinct"}. It exits 1 unless at least 80%
of the forks are listed and at most 20% of the distinct pairs.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

from skillkeep.core.curator.review.overlap import find_overlaps
from skillkeep.core.library.library import open_library


async def listed(folder: Path) -> set[frozenset[str]]:
    with tempfile.TemporaryDirectory() as home:
        async with open_library(Path(home), [str(folder)]) as library:
            skills = await library.skills(hidden=True)
            start = time.process_time()
            overlaps = await find_overlaps(library)
            print(
                f"{len(overlaps):,} pairs among {len(skills):,} skills, in {time.process_time() - start:.1f} s of CPU\n"
            )
    return {frozenset((overlap.a.id, overlap.b.id)) for overlap in overlaps}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("skills", type=Path)
    parser.add_argument("pairs", type=Path, nargs="?", help="without it, only the time is measured")
    args = parser.parse_args()
    if not args.skills.is_dir() or (args.pairs and not args.pairs.is_file()):
        parser.error("give a folder of skills and a file of pairs")
    found = asyncio.run(listed(args.skills))
    if not args.pairs:
        return 0
    kinds: dict[str, list[bool]] = {}
    for line in filter(str.strip, args.pairs.read_text(encoding="utf-8").splitlines()):
        pair = json.loads(line)
        kinds.setdefault(pair["kind"], []).append(frozenset((pair["a"], pair["b"])) in found)
    shares = {kind: sum(hits) / len(hits) for kind, hits in kinds.items()}
    print("| Label | Pairs | Listed |\n|---|--:|--:|")
    for kind, hits in sorted(kinds.items()):
        print(f"| {kind} | {len(hits)} | {sum(hits)} ({shares[kind]:.0%}) |")
    return int(shares.get("fork", 1) < 0.8 or shares.get("distinct", 0) > 0.2)


if __name__ == "__main__":
    sys.exit(main())

"""Measures Skillkeep, a bare MCP server and two peers over stdio, and fills in docs/benchmarks.md.

A run with the peers and with 100 and 10,000 skills writes the main tables and the chart. A run with 10,000 skills
and a larger size writes the table of growth. It exits 1 when a target is missed.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from . import libraries, report
from .chart import chart
from .client import ServerError
from .contenders import BARE, PEERS, SKILLKEEP
from .measure import Round, Samples
from .report import JUDGED, SMALL, Results

_PROJECT = Path(__file__).resolve().parents[2]


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--sizes", type=_positive, nargs="+", default=[SMALL, 1_000, JUDGED], metavar="SKILLS")
    parser.add_argument("--rounds", type=_positive, default=2)
    parser.add_argument("--no-peers", action="store_true", help="only Skillkeep and the bare server")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy with other work")
    parser.add_argument("--no-write", action="store_true", help="leave the docs as they are")
    parser.add_argument("--cache", type=Path, default=_PROJECT / ".cache" / "bench", help="for libraries and peers")
    return parser.parse_args()


def _measure(args: argparse.Namespace) -> Results:
    cache = args.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    for left in cache.glob("scratch-*"):
        shutil.rmtree(left)
    peers = () if args.no_peers else PEERS
    print(f"Preparing libraries and peers in {cache}", file=sys.stderr)
    for peer in peers:
        peer.install(cache)
    for size in args.sizes:
        libraries.library(cache, size)
    # Nobody's first start should pay for compiling, or for files too new to trust their times.
    for package in ("cli", "server", "tools", "resources", "core"):
        compileall.compile_dir(_PROJECT / package, quiet=1)
    time.sleep(3)
    samples: Samples = {}
    for number in range(args.rounds):
        for size in args.sizes:
            print(f"Round {number + 1} of {args.rounds}, {size:,} skills", file=sys.stderr)
            # skillport stops at 10,000 skills, and fastmcp would need minutes to start.
            contenders = [BARE, SKILLKEEP, *(peers if size <= JUDGED else ())]
            for key, values in Round(cache, size, number, args.cpu).run(contenders).items():
                samples.setdefault(key, []).extend(values)
    return Results(samples)


def _write(results: Results, conditions: str, peers: bool) -> None:
    page = _PROJECT / "docs" / "benchmarks.md"
    if peers and {SMALL, JUDGED} <= set(results.sizes):
        tables = [report.server_table(results, JUDGED), report.target_table(results)]
        report.fill(page, "speed", "\n\n".join([conditions, "![The figures below as bars](benchmarks.svg)", *tables]))
        smaller = [report.server_table(results, size) for size in reversed(results.sizes) if size < JUDGED]
        report.fill(page, "smaller", "\n\n".join(smaller))
        page.with_suffix(".svg").write_text(chart(results), encoding="utf-8")
        print(f"Wrote the tables in {page}, and its chart.")
    if JUDGED in results.sizes[:-1]:
        report.fill(page, "growth", f"{conditions}\n\n{report.growth_table(results)}")
        print(f"Wrote the table of growth in {page}.")


def main() -> int:
    args = _arguments()
    if sys.platform != "linux":
        sys.exit("The benchmark reads /proc, so it runs on Linux only.")
    conditions = report.conditions(args.rounds, args.cpu, os.getloadavg()[0])
    try:
        results = _measure(args)
    except subprocess.CalledProcessError:
        sys.exit("A peer could not be installed; pip's message is above. --no-peers goes on without them.")
    except ServerError as error:
        sys.exit(str(error))
    tables = [report.server_table(results, size) for size in results.sizes]
    if JUDGED in results.sizes:
        tables.append(report.target_table(results))
    print(conditions, *tables, sep="\n\n")
    if not args.no_write:
        _write(results, conditions, not args.no_peers)
    return int(not all(verdict.holds for verdict in report.verdicts(results)))


if __name__ == "__main__":
    sys.exit(main())

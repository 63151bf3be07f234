"""Measures Skillkeep beside its last release, a bare MCP server and two peers, over stdio.

A run of all sizes and rows fills in docs/benchmarks.md. Any run exits 1 when a target is missed.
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
from .contenders import BARE, OURS, PEERS, PROJECT, SKILLKEEP
from .measure import JUDGED, ROWS, Round, Samples, writes_a_second
from .report import LARGE, Results

_SIZES = [100, 1_000, JUDGED, LARGE]


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--sizes", type=_positive, nargs="+", default=_SIZES, metavar="SKILLS")
    parser.add_argument("--rows", choices=ROWS, nargs="+", default=ROWS, help="the groups of rows to measure")
    parser.add_argument("--rounds", type=_positive, default=1)
    parser.add_argument("--no-peers", action="store_true", help="only Skillkeep and the bare server")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy with other work")
    parser.add_argument("--cache", type=Path, default=PROJECT / ".cache" / "bench", help="for libraries and peers")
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
    sizes = args.sizes if set(args.rows) - {"load"} else []
    for size in sizes:
        libraries.library(cache, size)
    # Nobody's first start should pay for compiling, or for files too new to trust their times.
    for package in ("cli", "server", "web", "tools", "resources", "core"):
        compileall.compile_dir(PROJECT / package, quiet=1)
    time.sleep(3)
    samples: Samples = {}
    for number in range(args.rounds):
        for contender in OURS if "load" in args.rows else ():
            if contender in (SKILLKEEP, *peers):
                print(f"Round {number + 1} of {args.rounds}, load on {contender.name}", file=sys.stderr)
                samples.setdefault((JUDGED, contender.name, "load"), []).append(writes_a_second(contender, cache))
        for size in sizes:
            print(f"Round {number + 1} of {args.rounds}, {size:,} skills", file=sys.stderr)
            # skillport stops at 10,000 skills, and fastmcp would need minutes to start.
            others = [peer for peer in peers if size == JUDGED or (size < JUDGED and peer not in OURS)]
            for key, values in Round(cache, size, number, args.cpu).run([BARE, SKILLKEEP, *others], args.rows).items():
                samples.setdefault(key, []).extend(values)
            print(report.server_table(Results(samples), size), end="\n\n", flush=True)
    return Results(samples)


def _write(results: Results, conditions: str) -> None:
    page = PROJECT / "docs" / "benchmarks.md"
    tables = [report.server_table(results, JUDGED), report.size_table(results)]
    report.fill(page, "speed", "\n\n".join([conditions, *tables, report.lost_rows(results)]))
    report.fill(page, "targets", report.target_table(results))
    page.with_suffix(".svg").write_text(chart(results), encoding="utf-8")
    print(f"Wrote the tables in {page}, and its chart.")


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
    print(conditions, report.target_table(results), report.lost_rows(results), sep="\n\n")
    if set(args.sizes) == set(_SIZES) and set(args.rows) == set(ROWS) and not (args.no_peers or args.cpu):
        _write(results, conditions)
    return int(not all(verdict.holds for verdict in report.verdicts(results)))


if __name__ == "__main__":
    sys.exit(main())

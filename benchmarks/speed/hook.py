"""Times `skillkeep hook` against the bare server's start. The full benchmark has the same row; this takes a minute."""

import argparse
import compileall
import statistics
import sys
import tempfile
from pathlib import Path

from . import libraries
from .contenders import BARE, SKILLKEEP
from .measure import time_hook
from .report import HOOK_SHARE, JUDGED, duration

_PROJECT = Path(__file__).resolve().parents[2]
_RUNS = 11


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.speed.hook", description=__doc__)
    parser.add_argument("--size", type=int, default=JUDGED, metavar="SKILLS")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy with other work")
    parser.add_argument("--cache", type=Path, default=_PROJECT / ".cache" / "bench", help="for the library")
    args = parser.parse_args()
    cache = args.cache.resolve()
    skills = libraries.library(cache, args.size)
    for package in ("cli", "server", "tools", "resources", "core"):
        compileall.compile_dir(_PROJECT / package, quiet=1)
    bare, hook = [], []
    with tempfile.TemporaryDirectory(dir=cache, prefix="scratch-") as scratch:
        user = Path(scratch) / "user"
        with SKILLKEEP.start(cache, user, skills, args.cpu) as server:
            server.greet()
            SKILLKEEP.search(server, "index the library")
        for number in range(_RUNS):
            with BARE.start(cache, user, skills, args.cpu) as server:
                server.greet()
                bare.append(server.now())
            hook.append(time_hook(user, libraries.made(number), args.cpu))
    ours, floor = statistics.median(hook), statistics.median(bare)
    print(f"{args.size:,} skills: the hook takes {duration(ours)}, and the bare server's start {duration(floor)}.")
    print(f"That is {ours / floor:.2f} ×, against a target of at most {HOOK_SHARE} ×.")
    return int(ours > HOOK_SHARE * floor)


if __name__ == "__main__":
    sys.exit(main())

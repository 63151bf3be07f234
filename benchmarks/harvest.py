"""Time and memory of harvesting one large transcript: python benchmarks/harvest.py [--megabytes 300]

It exits 1 unless every planted instruction is found in under 150 MB, and a harvest after one more message takes under a
quarter of the first one's work. It needs `os.wait4`, which Windows lacks.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def line(role: str, content: object) -> str:
    return json.dumps({"type": role, "message": {"role": role, "content": content}, "sessionId": "s"}) + "\n"


def write_transcript(path: Path, megabytes: int) -> int:
    """Writes turns of 10 KB, and an instruction in each megabyte. Returns how many instructions there are."""
    turn = (
        line("user", "Please look at the failing job, and mend whatever is wrong with it.")
        + line("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make test"}}])
        + line("user", [{"type": "tool_result", "tool_use_id": "t", "content": "One line of the job's log.\n" * 330}])
        + line("assistant", [{"type": "text", "text": "The job passes now. " * 20}])
    )
    with path.open("w", encoding="utf-8") as file:
        for number in range(megabytes):
            file.write(turn * (1_000_000 // len(turn) + 1) + line("user", f"From now on, use port {number}."))
    return megabytes


def harvest(name: str, home: Path, source: Path) -> tuple[int, float, float]:
    """Returns the number of moments, the seconds of CPU and the peak megabytes of one `dream harvest`."""
    words = [sys.executable, "-m", "skillkeep", "--home", home, "dream", "harvest", "--json", "--source", source]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        moments = len(json.load(process.stdout))
        usage = os.wait4(process.pid, 0)[2]
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 977)
    print(f"{name}: {moments} moments, {seconds:.1f} s of CPU, {megabytes:.0f} MB at most")
    return moments, seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=300)
    with tempfile.TemporaryDirectory() as scratch:
        home, source = Path(scratch, "home"), Path(scratch, "chat.jsonl")
        planted = write_transcript(source, parser.parse_args().megabytes)
        found, first, memory = harvest(f"{source.stat().st_size / 1e6:.0f} MB, first", home, source)
        _, start_up, _ = harvest("Unchanged", home, source)
        with source.open("a", encoding="utf-8") as file:
            file.write(line("user", "Never use npm in this repo."))
        then, second, _ = harvest("One more message", home, source)
    return int((found, then) != (planted, planted + 1) or memory >= 150 or second - start_up > (first - start_up) / 4)


if __name__ == "__main__":
    sys.exit(main())

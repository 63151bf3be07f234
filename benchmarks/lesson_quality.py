"""Which prompts draw a reminder to save a lesson: python benchmarks/lesson_quality.py DATA_FOLDER

The folder has lessons.jsonl, of {"prompt", "lasting"}, and queries*.jsonl, of {"query"}. It exits 1 unless at least 80%
of the lasting instructions draw one, at most 15% of the other prompts, and at most 5% of each file of queries.
"""

import argparse
import json
import sys
from pathlib import Path

from skillkeep.core.text.cues import shipped_cues


def rows(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--mistakes", action="store_true", help="print each prompt that is judged wrongly")
    arguments = parser.parse_args()
    cues = shipped_cues()
    lessons = rows(arguments.data / "lessons.jsonl")
    sets = [
        ("lasting instructions", [row["prompt"] for row in lessons if row["lasting"]], 0.8, 1.0),
        ("other prompts", [row["prompt"] for row in lessons if not row["lasting"]], 0.0, 0.15),
    ]
    for path in sorted(arguments.data.glob("queries*.jsonl")):
        sets.append((path.name, [row["query"] for row in rows(path)], 0.0, 0.05))
    failed = False
    for name, prompts, least, most in sets:
        found = [cues.instruction(prompt) for prompt in prompts]
        reminded = sum(one is not None for one in found)
        print(f"{name}: {reminded} of {len(prompts)} draw a reminder ({reminded / len(prompts):.1%})")
        failed |= not least <= reminded / len(prompts) <= most
        for prompt, one in zip(prompts, found, strict=True):
            if arguments.mistakes and bool(one) != bool(least):
                print(f"  {one.text if one else prompt}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

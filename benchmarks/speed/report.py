"""The tables of docs/benchmarks.md, and whether each target holds."""

import os
import platform
import re
import statistics
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from .contenders import BARE, FASTMCP, SKILLKEEP, SKILLPORT
from .measure import Samples

JUDGED, SMALL = 10_000, 100
HOOK_SHARE = 0.35
US = SKILLKEEP.name
TITLES = {US: US, BARE.name: "bare `mcp`", SKILLPORT.name: "skillport-mcp", FASTMCP.name: "fastmcp"}


def duration(seconds: float) -> str:
    if seconds >= 0.3:
        return f"{seconds:.{2 if seconds < 10 else 1}f} s"
    return f"{1000 * seconds:.{2 if seconds < 0.001 else 1 if seconds < 0.02 else 0}f} ms"


def megabytes(value: float) -> str:
    return f"{value:.0f} MB"


def _yes(share: float) -> str:
    return "yes" if share == 1 else "no"


class Measure(NamedTuple):
    title: str
    show: Callable[[float], str] = duration
    summary: Callable[[list[float]], float] = statistics.median
    best: Callable[..., float] | None = min


MEASURES = {
    "start": Measure("Start to `tools/list`, library seen before"),
    "first start": Measure("Start to `tools/list`, library never seen"),
    "start to search": Measure("Start to the first search result, seen before"),
    "first start to search": Measure("Start to the first search result, never seen"),
    "hook": Measure("`skillkeep hook`, from its start to its end"),
    "view": Measure("View a skill (bare: a no-op), p50"),
    "search": Measure("Search with one sentence, p50"),
    "keyword": Measure("Search with one rare word, p50"),
    "search after a pause": Measure("Search after a pause and an edit by hand"),
    "patch": Measure("Patch, p50"),
    "memory": Measure("Memory after 1,000 calls", megabytes),
    "memory, first start": Measure("Memory after 1,000 calls, library never seen", megabytes),
    "idle": Measure("Idle, share of a core", "{:.2%}".format, best=None),
    "found": Measure("The task's own skill is among the first five", "{:.0%}".format, statistics.fmean, max),
    "edit in view": Measure("A view shows an edit by hand", _yes, min, None),
    "edit in search": Measure("A search finds an edit by hand", _yes, min, None),
    "index": Measure("The index, in characters", "{:,.0f}".format, max, None),
}


class Results:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self.sizes = sorted({size for size, _, _ in samples})

    def get(self, measure: str, server: str = US, size: int = JUDGED) -> float | None:
        values = self._samples.get((size, server, measure))
        return MEASURES[measure].summary(values) if values else None


class Verdict(NamedTuple):
    measure: str
    target: str
    measured: str
    holds: bool


def verdicts(results: Results) -> list[Verdict]:
    """Of the targets whose figures were measured."""
    floor, no_op, memory = (results.get(measure, BARE.name) for measure in ("start", "view", "memory"))
    targets = [
        ("start", 1.25, "the bare server", floor),
        ("first start", 1.25, "the bare server", floor),
        ("start to search", 1.5, "the bare server's start", floor),
        ("first start to search", 1, "skillport's first start", results.get("first start", SKILLPORT.name)),
        ("hook", HOOK_SHARE, "the bare server's start", floor),
        ("view", 5, "the bare no-op", no_op),
        ("search", 15, "the bare no-op", no_op),
        ("search", 1, "skillport's", results.get("search", SKILLPORT.name)),
        ("patch", 3, f"a patch among {SMALL} skills", results.get("patch", size=SMALL)),
        ("memory", 1.5, "the bare server", memory),
        ("memory, first start", 1.5, "the bare server", memory),
    ]
    found = [
        Verdict(MEASURES[measure].title, f"at most {most} × {what}", f"{ours / base:.2f} ×", ours <= most * base)
        for measure, most, what, base in targets
        if base and (ours := results.get(measure))
    ]
    if (idle := results.get("idle")) is not None:
        found.append(Verdict(MEASURES["idle"].title, "under 1%", f"{idle:.2%}", idle < 0.01))
    return found


def _table(header: list[str], rows: list[list[str]], words: int = 1) -> str:
    rule = "|---" * words + "|--:" * (len(header) - words) + "|"
    first, *rest = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    return "\n".join([first, rule, *rest])


def target_table(results: Results) -> str:
    rows = [[v.measure, v.target, v.measured, "yes" if v.holds else "**no**"] for v in verdicts(results)]
    return _table(["Measure", "Target", "Measured", "Holds"], rows, words=2)


def server_table(results: Results, size: int) -> str:
    """The best of the skill servers is bold."""
    servers = [server for server in TITLES if results.get("start", server, size)]
    rows = []
    for name, measure in MEASURES.items():
        values = {server: results.get(name, server, size) for server in servers}
        rivals = [value for server, value in values.items() if value is not None and server != BARE.name]
        best = measure.best(rivals) if measure.best and len(rivals) > 1 else None
        cells = [
            "–" if value is None else f"**{measure.show(value)}**" if value == best else measure.show(value)
            for value in values.values()
        ]
        rows.append([measure.title, *cells])
    return _table([f"{size:,} skills", *(TITLES[server] for server in servers)], rows)


def growth_table(results: Results) -> str:
    rows, largest = [], results.sizes[-1]
    for name, measure in MEASURES.items():
        before, after = results.get(name), results.get(name, size=largest)
        growth = f"{after / before:.1f} ×" if measure.best is min else ""
        rows.append([measure.title, measure.show(before), measure.show(after), growth])
    return _table([US, f"{JUDGED:,} skills", f"{largest:,} skills", "Growth"], rows)


def conditions(rounds: int, cpu: bool, load: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return (
        f"{'CPU' if cpu else 'Wall-clock'} time, medians over {rounds} round{'s' * (rounds > 1)}, on {os.cpu_count()} "
        f"cores ({model[1] if model else platform.machine()}) with a load of {load:.1f} at the start. "
        f"Linux, Python {platform.python_version()}, mcp {version('mcp')}."
    )


def fill(page: Path, block: str, text: str) -> None:
    """Replaces what stands between `<!-- block -->` and `<!-- /block -->`."""
    opening, closing = f"<!-- {block} -->\n", f"<!-- /{block} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    page.write_text(f"{before}{opening}{text}\n{rest[rest.index(closing) :]}", encoding="utf-8")

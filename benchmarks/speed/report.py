"""The tables of docs/benchmarks.md, and whether each target holds."""

import os
import platform
import re
import statistics
from collections.abc import Callable
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

from .contenders import BARE, FASTMCP, RELEASE, SKILLKEEP, SKILLPORT
from .measure import JUDGED, Samples

LARGE = 100_000
US = SKILLKEEP.name
TITLES = {
    US: US,
    RELEASE.name: "Last release",
    BARE.name: "bare `mcp`",
    SKILLPORT.name: "skillport",
    FASTMCP.name: "fastmcp",
}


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
    "search after a pause": Measure("Search after a pause"),
    "search after an edit": Measure("Search after a pause and a hand edit"),
    "search": Measure("Search in a burst"),
    "keyword": Measure("Search for one rare word"),
    "view": Measure("View (bare: a no-op)"),
    "patch": Measure("Patch"),
    "start": Measure("Start to `tools/list`"),
    "start to search": Measure("First search, from the start"),
    "first start to search": Measure("First search, library never seen"),
    "hook": Measure("`skillkeep hook`"),
    "memory": Measure("Memory", megabytes),
    "idle": Measure("Idle, share of a core", "{:.2%}".format),
    "load": Measure("Writes a second, 50 clients", "{:.0f}".format, best=max),
    "found": Measure("Right skill in the first five", "{:.0%}".format, statistics.fmean, max),
    "fresh": Measure("Shows a hand edit", _yes, min, None),
}
_UNLISTED = Measure("")
"""Stands for what is measured only to be judged."""


class Results:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self.sizes = sorted({size for size, _, _ in samples})

    def get(self, measure: str, server: str = US, size: int = JUDGED) -> float | None:
        values = self._samples.get((size, server, measure))
        return MEASURES.get(measure, _UNLISTED).summary(values) if values else None


class Verdict(NamedTuple):
    ratio: str
    target: str
    measured: str
    holds: bool


def verdicts(results: Results) -> list[Verdict]:
    """Of the targets whose figures were measured."""
    get, found = results.get, list[Verdict]()

    def judge(title: str, ours: float | None, base: float | None, bound: float, is_least: bool = False) -> None:
        if ours and base:
            holds = ours >= bound * base if is_least else ours <= bound * base
            found.append(Verdict(title, f"{'≥' if is_least else '≤'} {bound}", f"{ours / base:.2f}", holds))

    floor, no_op = get("start", BARE.name), get("view", BARE.name)
    judge("Search after a pause / in a burst", get("search after a pause"), get("search"), 3)
    judge("The same, after a hand edit", get("search after an edit"), get("search"), 3)
    ratios = [
        ours / theirs
        for size in results.sizes
        for measure in ("search after a pause", "search after an edit")
        if (ours := get(measure, US, size)) and (theirs := get(measure, SKILLPORT.name, size))
    ]
    judge("Either / skillport's, at the worst size", max(ratios, default=None), 1, 1)
    judge("First search, never seen / bare start", get("first start to search"), floor, 5)
    judge("Start / bare start", get("start"), floor, 1.1)
    judge("View / bare no-op", get("view"), no_op, 3)
    judge("Search / bare no-op", get("search"), no_op, 8)
    judge("Hook / bare start", get("hook"), floor, 0.35)
    judge("Suggestion / search", get("suggestion"), get("same search"), 1.2)
    judge("Memory / bare memory", get("memory"), get("memory", BARE.name), 1.6)
    judge("Idle / 1% of a core", get("idle"), 0.01, 1)
    judge("Writes a second / last release's", get("load"), get("load", RELEASE.name), 1.5, is_least=True)
    for title, measure, most in [
        ("search after a pause", "search after a pause", 10),
        ("first search", "first start to search", 12),
        ("memory", "memory", 3),
    ]:
        judge(f"{LARGE:,} / {JUDGED:,} skills: {title}", get(measure, US, LARGE), get(measure), most)
    return found


def _table(header: list[str], rows: list[list[str]]) -> str:
    rule = "|---" + "|--:" * (len(header) - 1) + "|"
    first, *rest = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    return "\n".join([first, rule, *rest])


def target_table(results: Results) -> str:
    rows = [[v.ratio, v.target, v.measured if v.holds else f"**{v.measured}, missed**"] for v in verdicts(results)]
    return _table(["Ratio", "Target", "Measured"], rows)


def server_table(results: Results, size: int) -> str:
    """The best of the skill servers is bold."""
    servers = [server for server in TITLES if any(results.get(name, server, size) for name in MEASURES)]
    rows = []
    for name, measure in MEASURES.items():
        values = {server: results.get(name, server, size) for server in servers}
        rivals = [value for server, value in values.items() if value is not None and server != BARE.name]
        best = measure.best(rivals) if measure.best and len(rivals) > 1 else None
        cells = [
            "" if value is None else f"**{measure.show(value)}**" if value == best else measure.show(value)
            for value in values.values()
        ]
        rows += [[measure.title, *cells]] if any(cells) else []
    return _table([f"{size:,} skills", *(TITLES[server] for server in servers)], rows)


def size_table(results: Results) -> str:
    """Skillkeep at each size, with skillport's searches."""
    listed = [(name, US) for name in ("search after a pause", "search", "first start to search", "memory")]
    listed.insert(1, ("search after a pause", SKILLPORT.name))
    rows = []
    for name, server in listed:
        measure, values = MEASURES[name], [results.get(name, server, size) for size in results.sizes]
        title = measure.title if server == US else f"The same, {TITLES[server]}"
        rows.append([title, *("" if value is None else measure.show(value) for value in values)])
    return _table(["Skills", *(f"{size:,}" for size in results.sizes)], rows)


def lost_rows(results: Results) -> str:
    """Says where a peer beats Skillkeep, at any size."""
    lines = []
    for size, (name, measure), peer in product(results.sizes, MEASURES.items(), (SKILLPORT.name, FASTMCP.name)):
        ours, theirs = results.get(name, US, size), results.get(name, peer, size)
        if measure.best and None not in (ours, theirs) and measure.best(ours, theirs) != ours:
            figures = f"{TITLES[peer]} {measure.show(theirs)}, Skillkeep {measure.show(ours)}"
            lines.append(f"- {measure.title}, at {size:,} skills: {figures}.")
    return "\n".join(["A peer wins here:\n", *lines]) if lines else "No peer wins a row at any size."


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

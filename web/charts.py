"""The geometry of a bar chart. The template draws it, in percentages, so that it fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    value: int
    x: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class BarChart:
    bars: list[Bar]
    top: int
    """The value at the upper edge: a round and even number."""


def bar_chart(days: Sequence[tuple[date, int]]) -> BarChart:
    most = max(2, *(value for _, value in days))
    unit = 2 * 10 ** int(math.log10(most / 2))
    top, step = unit * math.ceil(most / unit), 100 / len(days)
    bars = [
        Bar(day, value, round((at + 0.15) * step, 2), round(0.7 * step, 2), round(100 * max(value, 0) / top, 2))
        for at, (day, value) in enumerate(days)
    ]
    return BarChart(bars, top)

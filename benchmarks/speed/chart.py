"""The chart of docs/benchmarks.md: a panel of bars for each measure."""

from .contenders import BARE
from .measure import JUDGED
from .report import MEASURES, TITLES, US, Results

_PANELS = ("search after a pause", "search", "view", "start", "first start to search", "memory")
_WIDTH, _HEIGHT, _TOP, _LABELS, _BARS, _ROW = 430, 164, 50, 110, 230, 24
_COLOURS = {US: "#1f6feb", BARE.name: "#c4c9cf"}


def chart(results: Results) -> str:
    width, height = 2 * _WIDTH, _TOP + len(_PANELS) // 2 * _HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="16" y="28" font-size="17" font-weight="bold">{JUDGED:,} skills, stdio. Shorter is better.</text>',
    ]
    for number, name in enumerate(_PANELS):
        parts.append(f'<g transform="translate({16 + number % 2 * _WIDTH} {_TOP + number // 2 * _HEIGHT})">')
        parts += _panel(results, name)
        parts.append("</g>")
    return "\n".join([*parts, "</svg>\n"])


def _panel(results: Results, name: str) -> list[str]:
    measure = MEASURES[name]
    values = {server: value for server in TITLES if (value := results.get(name, server))}
    parts = [f'<text y="14" font-weight="bold">{measure.title.replace("`", "")}</text>']
    for row, (server, value) in enumerate(values.items()):
        y, length = 26 + row * _ROW, max(1.5, _BARS * value / max(values.values()))
        parts += [
            f'<text y="{y + 13}">{TITLES[server].replace("`", "")}</text>',
            f'<rect x="{_LABELS}" y="{y}" width="{length:.1f}" height="17" fill="{_COLOURS.get(server, "#7d8590")}"/>',
            f'<text x="{_LABELS + length + 6:.1f}" y="{y + 13}">{measure.show(value)}</text>',
        ]
    return parts

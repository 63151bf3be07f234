"""Tables, as plain aligned lines."""

import shutil
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from ...core.api import unhidden
from ..output import Output


def table(cli: Output, header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Gives the lines of a table. A terminal cuts the last column at its width; a pipe gets it whole."""
    cells = [list(header), *([unhidden(" ".join(str(cell).split())) for cell in row] for row in rows)]
    widths = [max(cell_len(row[column]) for row in cells) for column in range(len(header) - 1)]
    room = max(shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), 20)
    lines: list[str] = []
    for *first, last in cells:
        if cli.terminal and cell_len(last) > room:
            last = set_cell_size(last, room - 1).rstrip() + "…"
        lines.append("  ".join([*map(set_cell_size, first, widths), last]).rstrip())
    return [cli.style(lines[0], "bold"), *lines[1:]]

"""The report that each run leaves in the home."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from ..clock import iso
from ..errors import Action, NotFoundError
from ..library.library import Library
from ..store.layout import REPORTS
from ..text.credentials import mask
from ..text.encoding import decode
from ..text.quoting import markdown_text, one_line, passage
from .state import save_state

_KEPT = 1000
_NAMES = "????????T??????Z-*.md"

LineFilter = Callable[[str], bool] | None
"""Says which items of a report to show. None shows all."""


def section(title: str, lines: Iterable[str], shown: LineFilter = None) -> list[str]:
    listed = ["- " + passage(line).replace("\n", "\n  ") for line in filter(shown, lines)]
    return ["", f"## {title}", *listed] if listed else []


async def leave_report(library: Library, kind: str, summary: str, lines: Iterable[str]) -> Path | None:
    """Writes the report and notes it as the last run. The work is done by now, so a full disk is only a warning."""
    now = library.clock()
    body = mask("\n".join([one_line(summary), *lines])).split("\n")
    escaped = (line if line.startswith("## ") else markdown_text(line) for line in body)
    text = "\n".join([f"# Curator: {kind}, {iso(now)}", "", *escaped, ""])
    try:
        path = _write(library.home / REPORTS, f"{now:%Y%m%dT%H%M%SZ}-{kind}", text)
    except OSError as error:
        path = None
        library.store.warnings.append(
            f"The curator's report could not be written in {library.home / REPORTS}: {error.strerror}. "
            f"{Action('log')} shows what it changed."
        )
    stored = f"{REPORTS}/{path.name}" if path else ""
    await save_state(library, last_run_at=now.timestamp(), last_summary=mask(summary), last_report=stored)
    return path


def report_names(library: Library) -> list[str]:
    """Returns the names of the stored reports, the newest first."""
    return sorted((path.stem for path in (library.home / REPORTS).glob(_NAMES)), reverse=True)


def read_report(library: Library, name: str) -> str:
    with suppress(OSError):
        if name in report_names(library):
            return decode((library.home / REPORTS / f"{name}.md").read_bytes()).text
    raise NotFoundError(f"There is no report {name[:80]!r}.", f"The last {_KEPT:,} are kept.")


def _write(folder: Path, stem: str, text: str) -> Path:
    folder.mkdir(exist_ok=True)
    for old in sorted(folder.glob(_NAMES))[: 1 - _KEPT]:
        with suppress(OSError):
            old.unlink()
    names = (folder / (f"{stem}-{number}.md" if number > 1 else f"{stem}.md") for number in count(1))
    path = next(name for name in names if not name.exists())
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")
    return path

"""The moments of transcripts, as a person is shown them."""

from collections import defaultdict
from typing import TYPE_CHECKING

from ...core.api import counted, one_line, some, visible
from ..output import Output

if TYPE_CHECKING:
    from ...core.api.learning.moments import Listed, Moment

_QUOTE_WIDTH = 200
_FILES_NAMED = 10


def moment_json(moment: "Moment", project: str | None) -> dict[str, object]:
    shown = ("id", "source", "line", "kind", "quote")
    return {**{name: getattr(moment, name) for name in shown}, "project": project}


def moment_lines(cli: Output, listed: "Listed") -> list[str]:
    lines: list[str] = []
    for moment, project in listed.moments:
        place = f"{visible(moment.source)}:{moment.line}"
        lines.append(f"{cli.style(moment.kind, 'bold')}  {project or 'no project'}  {place}")
        lines.append(f"  {one_line(moment.quote, _QUOTE_WIDTH)}")
    waiting = counted(len(listed.moments), "moment waits", "moments wait")
    lines.append(f"{waiting} in {counted(listed.transcripts, 'transcript')}.")
    if listed.moments:
        lines.append(
            'To turn them into proposals, tell an agent in their project: "Harvest my lessons into Skillkeep".'
        )
    return lines


def left_out_lines(listed: "Listed") -> list[str]:
    """Returns one line for each reason why something was not read, with the places that share it."""
    places: dict[str, list[str]] = defaultdict(list)
    for skipped in listed.left_out:
        places[skipped.why] += filter(None, [skipped.place])
    return [f"{some(shared, _FILES_NAMED)}: {why}" if shared else why for why, shared in places.items()]

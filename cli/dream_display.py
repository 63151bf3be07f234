"""Dreams on a terminal and in JSON."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from ..core.config import find_home
from ..core.dreams.apply import Applied
from ..core.dreams.inbox import Dream
from ..core.dreams.records import Proposal
from ..core.dreams.report import grounds, one_line
from ..core.library.library import Library
from .common import Cli

_COLOURS = {"approved": "green", "applied": "green", "rejected": "dim", "conflict": "red", "pending": "yellow"}


def proposal_json(proposal: Proposal, diff: bool = False) -> dict[str, object]:
    fields = {"id", "target_kind", "target_path", "status", "summary", "reason", "evidence", "warnings"}
    return proposal.model_dump(mode="json", include=fields | ({"diff"} if diff else set[str]()))


def dream_json(dream: Dream, proposals: Sequence[Proposal] | None = None, diff: bool = False) -> dict[str, object]:
    return {
        "id": dream.id,
        "status": dream.status,
        "path": dream.folder,
        **dream.manifest.model_dump(include={"created_at", "live_root", "via", "author", "provider"}),
        "proposals": [proposal_json(one, diff) for one in (dream.proposals if proposals is None else proposals)],
    }


def proposal_line(cli: Cli, proposal: Proposal) -> str:
    status = cli.style(proposal.status, _COLOURS[proposal.status])
    return f"{cli.style(proposal.id, 'bold')}  {status}  {one_line(proposal.summary)}"


def proposal_block(cli: Cli, proposal: Proposal, problem: str = "") -> list[str]:
    lines = [proposal_line(cli, proposal)]
    for label, text in grounds(proposal):
        shown = text.replace(os.path.expanduser("~") + os.sep, "~" + os.sep, 1) if cli.terminal else text
        lines.append(f"{cli.style(f'{label}:', 'yellow' if label == 'Warning' else 'dim')} {shown}")
    if problem:
        lines.append(f"{cli.style('Conflict:', 'red')} {one_line(problem)}")
    if proposal.details:
        lines += ["", *map(one_line, proposal.details.strip().split("\n")), ""]
    # The folder's own diff is shown when the live root is out of reach, and anyone may have written that.
    return [*lines, cli.diff(proposal.diff.replace("\x1b", "\\x1b"))]


def spelled(library: Library, verb: str, dream: str) -> str:
    """A command that works as it is printed."""
    home = "" if library.home == find_home(None) else f" --live-root {_quoted(library.home)}"
    return f"skillkeep dream {verb} {dream}{home}"


def applied_lines(cli: Cli, library: Library, applied: Applied) -> list[str]:
    dream, ids = applied.dream, ", ".join(proposal.id for proposal in applied.proposals)
    if applied.change is None:
        lines = [f"{ids}: already in place, so no file had to change."]
    else:
        lines = [
            f"Applied {ids} as change {applied.change.id}. To take it back: {spelled(library, 'revert', dream.id)}"
        ]
    if dream.undecided:
        lines.append(cli.style(f"Still pending: {', '.join(proposal.id for proposal in dream.undecided)}.", "yellow"))
    return lines


def _quoted(path: Path) -> str:
    return f'"{path}"' if os.name == "nt" else shlex.quote(str(path))

"""Dreams and their proposals, as text and as JSON."""

import os
from collections.abc import Iterable

from ...core.api import Proposal, counted, grounds, one_line
from ...core.api.learning.dreams import Applying, Created
from ...core.api.learning.shown_dream import ShownDream
from ..output import Output

_COLOURS = {"approved": "green", "applied": "green", "rejected": "dim", "conflict": "red", "pending": "yellow"}
_MOST_LEFT_OUT = 10


def proposal_json(proposal: Proposal, diff: bool = False) -> dict[str, object]:
    fields = {"id", "target_kind", "target_path", "status", "summary", "reason", "evidence", "warnings"}
    return proposal.model_dump(mode="json", include=fields | {"diff"} if diff else fields)


def dream_json(dream: ShownDream, diff: bool = False) -> dict[str, object]:
    about = dream.manifest.model_dump(include={"created_at", "live_root", "via", "author", "provider"})
    proposals = [proposal_json(proposal, diff) for proposal in dream.proposals]
    return {"id": dream.id, "status": dream.status, "path": dream.folder, **about, "proposals": proposals}


def proposal_line(cli: Output, proposal: Proposal) -> str:
    status = cli.style(proposal.status, _COLOURS[proposal.status])
    return f"{cli.style(proposal.id, 'bold')}  {status}  {one_line(proposal.summary)}"


def proposal_block(cli: Output, proposal: Proposal, problem: str = "") -> list[str]:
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


def proposal_blocks(cli: Output, proposals: Iterable[Proposal]) -> list[str]:
    return [line for proposal in proposals for line in ("", *proposal_block(cli, proposal))]


def dream_lines(cli: Output, dream: ShownDream) -> list[str]:
    lines = [cli.style(dream.headline, "bold"), *map(one_line, dream.manifest.notes)]
    for proposal in dream.proposals:
        lines += ["", *proposal_block(cli, proposal, dream.conflicts.get(proposal.id, ""))]
    return [*lines, "", cli.style(dream.problem, "red")] if dream.problem else lines


def created_lines(cli: Output, created: Created) -> list[str]:
    staged = created.staged
    known = [f"Left out: {skipped}" for skipped in staged.skipped if not skipped.fault]
    if len(known) > _MOST_LEFT_OUT:
        known[_MOST_LEFT_OUT:] = [f"Left out: {len(known) - _MOST_LEFT_OUT:,} more, which --json lists."]
    more = [cli.style(line, "dim") for line in known] + staged.notes
    count = counted(len(staged.proposals), "proposal")
    if not staged.proposals:
        return [f"Nothing new to propose from {counted(created.files, 'file')}, so no dream was staged.", *more]
    if staged.id is None:
        return [f"Dry run: would stage {count}.", *proposal_blocks(cli, staged.proposals), *more]
    said = "Already staged as dream" if staged.repeated else "Staged dream"
    lines = [f"{said} {staged.id} with {count}, in {staged.path}"]
    for proposal in staged.proposals:
        lines += [f"  {proposal_line(cli, proposal)}", *(f"      Warning: {one}" for one in proposal.warnings)]
    return [*lines, *more, f"Nothing is applied yet. Next: {created.review.command}"]


def applied_lines(cli: Output, applied: Applying) -> list[str]:
    dream, change = applied.dream, applied.plan.change
    ids = ", ".join(proposal.id for proposal in applied.plan.proposals)
    if change is None:
        lines = [f"{ids}: already in place, so no file had to change."]
    else:
        lines = [f"Applied {ids} as change {change.id}. To take it back: {dream.action('revert').command}"]
    if dream.undecided:
        lines.append(cli.style(f"Still pending: {', '.join(dream.undecided)}.", "yellow"))
    return lines

"""`dream`: stage, look, decide, apply, take back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from ...core.api import counted, one_line
from ...core.api.learning.dreams import MOST_REQUESTS, Dreams, Provider, RecentDreams
from ...core.api.learning.shown_dream import ShownDream
from ...core.errors import Action
from ..context import Cli, UsageError
from ..display import dreams as display
from ..display.dreams import dream_json
from ..display.moments import left_out_lines, moment_json, moment_lines
from ..display.tables import table
from ..dream_review import TerminalReview, edit_proposal
from ..options import DryRun, full_path, not_empty

app = Typer(help="Stage, review and apply proposed changes.")

_DREAM_HELP = "an id, a unique prefix, a dream's folder, or a folder that holds one pending dream"
DreamName = Annotated[str, Argument(metavar="DREAM", help=_DREAM_HELP)]
DreamOrOnly = Annotated[str | None, Argument(metavar="DREAM", help=f"{_DREAM_HELP} (default: the only one that waits)")]
Proposals = Annotated[list[str], Argument(metavar="PROPOSAL", help="a proposal's id, or all")]


def _root(help: str) -> Any:
    """A folder's option, in which empty means the default, so that a script can pass a variable that is not set."""
    return Option(metavar="DIR", parser=lambda text: full_path(text) if text else None, help=help)


@dataclass(kw_only=True)
class DreamCli(Cli):
    live_root: Annotated[str | None, Option(metavar="DIR", parser=not_empty, help="another name for --home")] = None
    artifact_root: Annotated[Path | None, _root("where dreams are kept (default: dreams/ in the home)")] = None
    backup_root: Annotated[Path | None, _root("where apply copies what it changes (default: the dream)")] = None
    archive_root: Annotated[Path | None, _root("where discard moves a dream (default: it stays in place)")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.home = self.live_root or self.home

    @property
    def dreams(self) -> Dreams:
        return self.session.dreams.under(self.artifact_root)


@app.command("create")
async def create(
    cli: DreamCli,
    source: Annotated[list[Path], Option(metavar="PATH...", parser=full_path, help="files or folders; repeatable")],
    provider: Annotated[Provider, Option(help="read markers, or ask the model; openai means model")] = "markers",
    max_requests: Annotated[int, Option(metavar="N", min=1, help="the most requests to the model")] = MOST_REQUESTS,
    dry_run: DryRun = False,
) -> int:
    """Stage a dream from notes or transcripts."""
    with cli.progress("Reading") as advance:
        created = await cli.dreams.create(
            source, provider=provider, max_requests=max_requests, dry_run=dry_run, progress=advance
        )
    staged = created.staged
    faults = [str(skipped) for skipped in staged.skipped if skipped.fault]
    cli.warn(*faults)
    unstaged = "dry-run" if staged.proposals else "empty"
    data = {
        "id": staged.id,
        "status": "staged" if staged.id else unstaged,
        "path": staged.path,
        "proposals": [display.proposal_json(proposal, diff=dry_run) for proposal in staged.proposals],
        "skipped": [str(skipped) for skipped in staged.skipped],
        "notes": staged.notes,
        "repeated": staged.repeated,
    }
    lines = display.created_lines(cli, created)
    if provider == "markers" and not (staged.proposals or staged.skipped):
        lines.append("Only marker lines are read, such as `DREAM: memory: TEXT`.")
        lines.append("To have a model find the lessons in other text, add --provider model.")
        lines.append(f"{Action('dream harvest')} finds those of a transcript with no model.")
    cli.report(data, lines)
    return 1 if faults and not staged.proposals else 0


@app.command("harvest")
async def harvest(
    cli: DreamCli,
    source: Annotated[
        list[Path],
        Option(metavar="PATH...", parser=full_path, help="files or folders (default: the settings')"),
    ] = [],
) -> int:
    """List the moments of transcripts that are worth learning from. It asks no model, and stages nothing."""
    listed = await cli.session.moments.all(source)
    cli.warn(*left_out_lines(listed))
    cli.report([moment_json(*pair) for pair in listed.moments], moment_lines(cli, listed))
    return 1 if not listed.transcripts and any(skipped.fault for skipped in listed.left_out) else 0


@app.command("status")
async def status(
    cli: DreamCli, everything: Annotated[bool, Option("--all", help="every closed dream too, as with --json")] = False
) -> None:
    """List the dreams that wait and the last five others, newest first."""
    recent = RecentDreams(await cli.dreams.all(), 0) if everything or cli.json else await cli.dreams.recent()
    dreams = recent.dreams
    rows = [
        (d.id, d.status, d.manifest.via, d.tally, one_line(d.proposals[0].summary) if d.proposals else "")
        for d in dreams
    ]
    text = table(cli, ("DREAM", "STATUS", "VIA", "PROPOSALS", "FIRST"), rows) if rows else "There are no dreams."
    cli.report([dream_json(dream) for dream in dreams], text)
    if recent.older:
        cli.say(f"And {counted(recent.older, 'older dream')}, which --all lists.")


@app.command("diff")
async def diff(cli: DreamCli, name: DreamOrOnly = None) -> None:
    """Show each proposal with its reason, its source and its diff."""
    dream = await cli.dreams.show(name)
    cli.report(dream_json(dream, diff=True), display.dream_lines(cli, dream))


@app.command("validate")
async def validate(cli: DreamCli, name: DreamOrOnly = None) -> int:
    """Check the result that applying would give. Exit 1 if it cannot be applied."""
    dream = await cli.dreams.show_staged(name)
    problems, warnings = dream.problems, dream.warnings
    said = "not valid" if problems else f"valid: {counted(len(dream.undecided), 'proposal')} can be applied"
    lines = [f"Dream {dream.id} is {said}.", *problems, *(f"Warning: {one_line(one)}" for one in warnings)]
    cli.report(dream_json(dream) | {"valid": not problems, "problems": problems, "warnings": warnings}, lines)
    return 1 if problems else 0


@app.command("review")
async def review(
    cli: DreamCli, name: Annotated[str | None, Argument(metavar="DREAM", help=f"{_DREAM_HELP} (default: all)")] = None
) -> None:
    """Go through what waits, with one key to approve, reject, edit or skip.

    The key l lists all that is left, and approves it on one yes. Without a terminal it only shows what waits.
    """
    waiting = await cli.dreams.waiting(name)
    if not waiting:
        cli.report([], "No dream is waiting.")
    elif cli.interactive and cli.terminal:
        await TerminalReview(cli, cli.dreams, waiting).run(cli.backup_root)
    else:
        first, id = waiting[0], next(iter(waiting[0].undecided), "all")
        steps = (first.action("approve", id), first.action("reject", id), first.action("apply"))
        lines = [line for dream in waiting for line in (*display.dream_lines(cli, dream), "")]
        lines += ["There is no terminal to ask on. Decide with commands such as:", *(f"  {s.command}" for s in steps)]
        cli.report([dream_json(dream, diff=True) for dream in waiting], lines)


@app.command("approve")
async def approve(cli: DreamCli, name: DreamName, proposals: Proposals) -> None:
    """Approve proposals as they now read. `dream apply` then applies them."""
    done = await cli.dreams.approve(name, proposals)
    lines: list[str] = []
    for one in done.proposals:
        lines += display.proposal_block(cli, one) if one.id in done.edited else [display.proposal_line(cli, one)]
    cli.report(dream_json(done.dream), [*lines, f"Nothing is applied yet. Next: {done.dream.action('apply').command}"])


@app.command("edit")
async def edit(
    cli: DreamCli, name: DreamName, proposal: Annotated[str, Argument(metavar="PROPOSAL", help="a proposal's id")]
) -> None:
    """Open a proposal's text in $EDITOR. The edit is checked, and waits for your yes."""
    edited = await edit_proposal(cli, cli.dreams, name, proposal)
    dream = await cli.dreams.show(name)
    lines = ["The text is as it was, so nothing was changed."]
    if edited:
        approve = dream.action("apply", "--approve", edited.id)
        lines = [*display.proposal_block(cli, edited), f"Nothing is applied yet. Next: {approve.command}"]
    cli.report(dream_json(dream, diff=True) | {"edited": bool(edited)}, lines)


@app.command("reject")
async def reject(
    cli: DreamCli,
    name: DreamName,
    proposals: Proposals,
    reason: Annotated[str, Option(metavar="TEXT", help="told to whoever proposes it again")] = "",
) -> None:
    """Reject proposals. They are not proposed again."""
    done = await cli.dreams.reject(name, proposals, reason)
    cli.report(dream_json(done.dream), [display.proposal_line(cli, proposal) for proposal in done.proposals])


@app.command("apply")
async def apply(
    cli: DreamCli,
    name: DreamOrOnly = None,
    approve: Annotated[list[str], Option(metavar="all|PROPOSAL", help="approve this too; repeatable")] = [],
    dry_run: DryRun = False,
) -> None:
    """Apply the approved proposals as one change, or none of them.

    --approve needs DREAM unless the one that waits was staged by `dream create`.
    """
    applied = await cli.dreams.apply(name, approve, dry_run, backup_root=cli.backup_root)
    plan, ids = applied.plan, [proposal.id for proposal in applied.plan.proposals]
    if dry_run:
        lines = [f"Dry run: would apply {', '.join(ids)}.", *display.proposal_blocks(cli, plan.proposals)]
        cli.report(dream_json(applied.dream) | {"would_apply": ids}, lines)
        return
    cli.warn(*(f"{proposal.id}: {warning}" for proposal in plan.proposals for warning in proposal.warnings))
    lines = display.applied_lines(cli, applied) + [f"  {path}" for path in (plan.change.paths if plan.change else [])]
    if plan.backup:
        lines.append(f"Copies of the old files: {plan.backup}")
    data = {"applied": ids, "change": plan.change and plan.change.id, "backup": plan.backup}
    cli.report(dream_json(applied.dream) | data, lines)


@app.command("revert")
async def revert(cli: DreamCli, name: DreamName, dry_run: DryRun = False) -> None:
    """Take back all that a dream applied, and keep later edits."""
    done = await cli.dreams.revert(name, dry_run)
    if dry_run:
        lines = ["Dry run: reverting would do this.", cli.diff(done.diff)]
    elif done.change:
        lines = [f"Reverted dream {done.dream.id} as change {done.change.id}.", *(f"  {p}" for p in done.change.paths)]
    else:
        lines = [f"Reverted dream {done.dream.id}. No file had to change."]
    cli.report(dream_json(done.dream) | {"change": done.change and done.change.id}, lines)


@app.command("discard")
async def discard(
    cli: DreamCli,
    name: Annotated[str | None, Argument(metavar="DREAM", help=_DREAM_HELP)] = None,
    author: Annotated[
        str | None, Option(metavar="NAME", parser=not_empty, help="all that wait from this token or client")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="with --author: only list them")] = False,
) -> None:
    """Drop what is left of a dream, or of all from one author. No live file changes."""
    if author is not None and name is None and not (cli.archive_root or cli.artifact_root):
        _report_discarded(cli, await cli.dreams.discard_all_from(author, dry_run), dry_run)
        return
    if name is None or author is not None or dry_run:
        raise UsageError("give DREAM, or else --author; --dry-run goes with --author, and the other roots with DREAM")
    dream = await cli.dreams.discard(name, cli.archive_root)
    lines = [f"Discarded dream {dream.id}." + (f" It is now in {dream.folder}" if cli.archive_root else "")]
    if dream.changes:
        lines.append(f"What was applied of it stays. To take that back: {dream.action('revert').command}")
    cli.report(dream_json(dream), lines)


@app.command("expire")
async def expire(
    cli: DreamCli,
    days: Annotated[float, Option(metavar="N", min=0, help="how many days are too long")] = 30,
    dry_run: DryRun = False,
) -> None:
    """Discard every dream that has waited too long."""
    _report_discarded(cli, await cli.dreams.expire(days, dry_run), dry_run)


def _report_discarded(cli: DreamCli, old: list[ShownDream], dry_run: bool) -> None:
    said = f"{'Would discard' if dry_run else 'Discarded'} {counted(len(old), 'dream')}."
    cli.report([dream_json(dream) for dream in old], [said, *(f"  {dream.id}" for dream in old)])

"""skillkeep dream: stage, look, decide, apply, take back."""

import argparse
from pathlib import Path

from ..core.api.shown_dream import show
from ..core.dreams import decide, inbox, preview
from ..core.dreams.apply import apply_dream, revert_dream
from ..core.dreams.inbox import Dream
from ..core.dreams.preview import Preview
from ..core.dreams.records import Staged
from ..core.dreams.report import one_line, tally
from ..core.errors import RefusedError
from ..core.harvest.on_request import MOST_REQUESTS, create_dream
from ..core.harvest.sources import find_sources
from ..core.library.access import PERSON
from ..core.library.library import Library
from ..core.text.phrases import counted
from .command import DRY_RUN, arg, command, full_path, not_empty
from .common import Cli, UsageError
from .dream_display import applied_lines, dream_json, proposal_block, proposal_json, proposal_line, spelled
from .dream_finding import find, given_library, listed, opened, viewed
from .dream_review import review_dream
from .keys import Keys


def _root(text: str) -> Path | None:
    """Empty means the default, so that a script can pass a variable that is not set."""
    return full_path(text) if text else None


_ROOTS = (
    arg(
        "--live-root",
        dest="home",
        metavar="DIR",
        type=not_empty,
        default=argparse.SUPPRESS,
        help="another name for --home",
    ),
    arg("--artifact-root", metavar="DIR", type=_root, help="where dreams are kept (default: dreams/ in the home)"),
    arg(
        "--backup-root",
        metavar="DIR",
        type=_root,
        help="where apply copies the files that it changes (default: the dream)",
    ),
    arg("--archive-root", metavar="DIR", type=_root, help="where discard moves a dream (default: it stays in place)"),
)
_DREAM_HELP = "an id, a unique prefix, a dream's folder, or a folder that holds one pending dream"
_DREAM = arg("dream", metavar="DREAM", help=_DREAM_HELP)
_DREAM_OR_ONLY = arg("dream", metavar="DREAM", nargs="?", help=f"{_DREAM_HELP} (default: the only one that waits)")
_PROPOSALS = arg("proposals", metavar="PROPOSAL", nargs="+", help="a proposal's id, or all")
_MOST_KNOWN = 10


@command(
    "dream create",
    arg(
        "--source",
        action="extend",
        nargs="+",
        required=True,
        metavar="PATH",
        type=full_path,
        help="a file or folder (repeatable)",
    ),
    arg("--provider", choices=("markers", "openai"), default="markers", help="read markers, or ask the model"),
    arg("--max-requests", type=int, default=MOST_REQUESTS, metavar="N", help="the most requests to the model (100)"),
    DRY_RUN,
    *_ROOTS,
)
async def create(cli: Cli, args: argparse.Namespace) -> int:
    """Stage a dream from notes or transcripts."""
    if args.max_requests < 1:
        raise UsageError("--max-requests must be 1 or more")
    library = await cli.library()
    found = find_sources(library.home, args.source)
    with cli.progress("Reading") as advance:
        staged = await create_dream(
            library,
            PERSON,
            found,
            provider=args.provider,
            root=args.artifact_root,
            max_requests=args.max_requests,
            dry_run=args.dry_run,
            progress=advance,
        )
    faults = [str(skipped) for skipped in staged.skipped if skipped.fault]
    cli.warn(*faults)
    data = {
        "id": staged.id,
        "status": "staged" if staged.id else "dry-run" if staged.proposals else "empty",
        "path": staged.path,
        "proposals": [proposal_json(proposal, diff=args.dry_run) for proposal in staged.proposals],
        "skipped": [str(skipped) for skipped in staged.skipped],
        "notes": staged.notes,
        "repeated": staged.repeated,
    }
    lines = _created(cli, library, staged, len(found.files))
    if args.provider != "openai" and not (staged.proposals or staged.skipped):
        lines.append("Only marker lines are read, such as `DREAM: memory: TEXT`.")
        lines.append("To have a model find the lessons in other text, add --provider openai.")
    cli.report(data, lines)
    return 1 if faults and not staged.proposals else 0


def _created(cli: Cli, library: Library, staged: Staged, files: int) -> list[str]:
    known = [f"Left out: {skipped}" for skipped in staged.skipped if not skipped.fault]
    if len(known) > _MOST_KNOWN:
        known[_MOST_KNOWN:] = [f"Left out: {len(known) - _MOST_KNOWN:,} more, which --json lists."]
    more = [cli.style(line, "dim") for line in known] + staged.notes
    count = counted(len(staged.proposals), "proposal")
    if not staged.proposals:
        return [f"Nothing new to propose from {counted(files, 'file')}, so no dream was staged.", *more]
    if staged.id is None:
        blocks = [line for proposal in staged.proposals for line in ("", *proposal_block(cli, proposal))]
        return [f"Dry run: would stage {count}.", *blocks, *more]
    said = "Already staged as dream" if staged.repeated else "Staged dream"
    lines = [f"{said} {staged.id} with {count}, in {staged.path}"]
    for proposal in staged.proposals:
        lines += [f"  {proposal_line(cli, proposal)}", *(f"      Warning: {one}" for one in proposal.warnings)]
    return [*lines, *more, f"Nothing is applied yet. Next: {spelled(library, 'review', staged.id)}"]


@command("dream status", *_ROOTS)
async def status(cli: Cli, args: argparse.Namespace) -> None:
    """List the dreams, newest first."""
    found = await listed(cli, args, args.artifact_root)
    dreams = [(dream, (await _verdict(library, dream)).current(dream)) for library, dream in found]
    rows = [
        (dream.id, dream.status, dream.row.via, tally(proposals), one_line(proposals[0].summary) if proposals else "")
        for dream, proposals in dreams
    ]
    text = cli.table(("DREAM", "STATUS", "VIA", "PROPOSALS", "FIRST"), rows) if rows else "There are no dreams."
    cli.report([dream_json(dream, proposals) for dream, proposals in dreams], text)


@command("dream diff", _DREAM_OR_ONLY, *_ROOTS)
async def diff(cli: Cli, args: argparse.Namespace) -> None:
    """Show each proposal with its reason, its source and its diff."""
    library, dream = await viewed(cli, args, await find(cli, args))
    verdict = await _verdict(library, dream)
    cli.report(dream_json(dream, verdict.current(dream), diff=True), _whole(cli, dream, verdict))


@command("dream validate", _DREAM_OR_ONLY, *_ROOTS)
async def validate(cli: Cli, args: argparse.Namespace) -> int:
    """Check the result that applying would give. Exit 1 if it cannot be applied."""
    library, dream = await opened(cli, args)
    dream.require_staged()
    verdict = await preview.validate(library, dream)
    warnings = [f"{trial.proposal.id}: {warning}" for trial in verdict.trials for warning in trial.current.warnings]
    said = (
        "is not valid" if verdict.problems else f"is valid: {counted(len(verdict.trials), 'proposal')} can be applied"
    )
    data = {"valid": not verdict.problems, "problems": verdict.problems, "warnings": warnings}
    lines = [f"Dream {dream.id} {said}.", *verdict.problems, *(f"Warning: {one_line(one)}" for one in warnings)]
    cli.report(dream_json(dream, verdict.current(dream)) | data, lines)
    return 1 if verdict.problems else 0


@command("dream review", arg("dream", metavar="DREAM", nargs="?", help=f"{_DREAM_HELP} (default: all)"), *_ROOTS)
async def review(cli: Cli, args: argparse.Namespace) -> None:
    """Go through what waits, with one key to approve, reject or skip.

    Without a terminal it only shows what waits.
    """
    if args.dream is None:
        found = reversed(await listed(cli, args, args.artifact_root))
        waiting = [(library, dream) for library, dream in found if library and dream.status == "staged"]
    else:
        waiting = [await opened(cli, args)]
        waiting[0][1].require_staged()
    if not (waiting and cli.interactive and cli.terminal):
        verdicts = [(dream, await preview.validate(library, dream)) for library, dream in waiting]
        lines = [line for dream, verdict in verdicts for line in (*_whole(cli, dream, verdict), "")]
        data = [dream_json(dream, verdict.current(dream), diff=True) for dream, verdict in verdicts]
        cli.report(data, [*lines, *_how_to_decide(*waiting[0])] if waiting else "No dream is waiting.")
        return
    keys = Keys(cli)
    for number, (library, dream) in enumerate(waiting, 1):
        cli.say(*[""] * (number > 1))
        place = f" ({number} of {len(waiting)})" if len(waiting) > 1 else ""
        if not await review_dream(cli, keys, library, dream, place, args.backup_root):
            break


def _how_to_decide(library: Library, dream: Dream) -> list[str]:
    first = f"{dream.id} {next((proposal.id for proposal in dream.undecided), 'all')}"
    steps = (("approve", first), ("reject", first), ("apply", dream.id))
    return [
        "There is no terminal to ask on. Decide with commands such as:",
        *(f"  {spelled(library, *s)}" for s in steps),
    ]


@command("dream approve", _DREAM, _PROPOSALS, *_ROOTS)
async def approve(cli: Cli, args: argparse.Namespace) -> None:
    """Approve proposals as they now read. `dream apply` then applies them."""
    library, dream = await opened(cli, args)
    edited = {proposal.id for proposal in dream.content if dream.edited(proposal)}
    lines: list[str] = []
    for proposal in await decide.approve(library, dream, args.proposals):
        lines += proposal_block(cli, proposal) if proposal.id in edited else [proposal_line(cli, proposal)]
    lines.append(f"Nothing is applied yet. Next: {spelled(library, 'apply', dream.id)}")
    cli.report(dream_json(await inbox.load(library, dream.folder)), lines)


@command(
    "dream reject", _DREAM, _PROPOSALS, arg("--reason", default="", help="told to whoever proposes it again"), *_ROOTS
)
async def reject(cli: Cli, args: argparse.Namespace) -> None:
    """Reject proposals. They are not proposed again."""
    library, dream = await opened(cli, args)
    rejected = await decide.reject(library, dream, args.proposals, args.reason)
    cli.report(dream_json(await inbox.load(library, dream.folder)), [proposal_line(cli, one) for one in rejected])


@command(
    "dream apply",
    _DREAM_OR_ONLY,
    arg("--approve", action="append", default=[], metavar="all|PROPOSAL", help="approve this too (repeatable)"),
    DRY_RUN,
    *_ROOTS,
)
async def apply(cli: Cli, args: argparse.Namespace) -> None:
    """Apply the approved proposals as one change, or none of them.

    --approve needs DREAM unless the one that waits was staged by `dream create`.
    """
    library, dream = await opened(cli, args)
    # Agents stage dreams at any moment, so the one that waits may be one that the person has never seen.
    if args.dream is None and args.approve and not args.dry_run and dream.row.via != "person":
        raise RefusedError(
            f"The dream that waits was not staged by `dream create`, so --approve needs its id, {dream.id}. "
            f"Nothing was applied. To read it first: {spelled(library, 'diff', dream.id)}"
        )
    applied = await apply_dream(
        library, dream, PERSON, args.approve, dry_run=args.dry_run, backup_root=args.backup_root
    )
    ids = [proposal.id for proposal in applied.proposals]
    if args.dry_run:
        blocks = [line for proposal in applied.proposals for line in ("", *proposal_block(cli, proposal))]
        cli.report(dream_json(dream) | {"would_apply": ids}, [f"Dry run: would apply {', '.join(ids)}.", *blocks])
        return
    cli.warn(*(f"{proposal.id}: {warning}" for proposal in applied.proposals for warning in proposal.warnings))
    paths = applied.change.paths if applied.change else []
    lines = [*applied_lines(cli, library, applied), *(f"  {path}" for path in paths)]
    data = {"applied": ids, "change": applied.change and applied.change.id, "backup": applied.backup}
    cli.report(
        dream_json(applied.dream) | data, lines + [f"Copies of the old files: {applied.backup}"] * bool(applied.backup)
    )


@command("dream revert", _DREAM, DRY_RUN, *_ROOTS)
async def revert(cli: Cli, args: argparse.Namespace) -> None:
    """Take back all that a dream applied, and keep later edits."""
    library, dream = await opened(cli, args, "applied", damaged_ok=True)
    change, undone = await revert_dream(library, dream, dry_run=args.dry_run)
    said = f"Reverted dream {dream.id}" + (f" as change {change.id}." if change else ". No file had to change.")
    data = dream_json(await inbox.load(library, dream.folder, damaged_ok=True)) | {"change": change and change.id}
    lines = [f"  {path}" for path in change.paths] if change else []
    cli.report(data, ["Dry run: reverting would do this.", cli.diff(undone)] if args.dry_run else [said, *lines])


@command("dream discard", _DREAM, *_ROOTS)
async def discard(cli: Cli, args: argparse.Namespace) -> None:
    """Drop what is left of a dream. No live file changes."""
    library, dream = await opened(cli, args, damaged_ok=True)
    dream = await decide.discard(library, dream, PERSON, args.archive_root)
    lines = [f"Discarded dream {dream.id}." + (f" It is now in {dream.folder}" if args.archive_root else "")]
    stays = f"What was applied of it stays. To take that back: {spelled(library, 'revert', dream.id)}"
    cli.report(dream_json(dream), lines + [stays] * bool(dream.changes))


@command("dream expire", arg("--days", type=float, default=30, help="how long is too long (30)"), DRY_RUN, *_ROOTS)
async def expire(cli: Cli, args: argparse.Namespace) -> None:
    """Discard every dream that has waited too long."""
    if not args.days >= 0:
        raise UsageError("--days must be 0 or more")
    old = await decide.expire(await given_library(cli), args.days, args.artifact_root, dry_run=args.dry_run)
    said = f"{'Would discard' if args.dry_run else 'Discarded'} {counted(len(old), 'dream')}."
    cli.report([dream_json(dream) for dream in old], [said, *(f"  {dream.id}" for dream in old)])


async def _verdict(library: Library | None, dream: Dream) -> Preview:
    return await preview.validate(library, dream) if library else Preview([])


def _whole(cli: Cli, dream: Dream, verdict: Preview) -> list[str]:
    proposals, problems = verdict.current(dream), {trial.proposal.id: trial.problem for trial in verdict.trials}
    lines = [cli.style(show(dream, PERSON, None, verdict).headline, "bold"), *map(one_line, dream.manifest.notes)]
    for proposal in proposals:
        lines += ["", *proposal_block(cli, proposal, problems.get(proposal.id, ""))]
    return lines + ["", cli.style(verdict.problem, "red")] * bool(verdict.problem)

"""What an import or an install brought in, as text and as JSON."""

from collections.abc import Iterator, Sequence

from ...core.api import counted
from ...core.api.exchange import Imported, LeftOut, Received, what_came
from ...core.errors import Action
from ..output import Output

_MOST_LISTED = 30


def reasons(skipped: Sequence[LeftOut]) -> list[dict[str, str]]:
    return [{"id": what, "reason": reason} for what, reason in skipped]


def warn_of_some(cli: Output, warnings: Sequence[str]) -> None:
    cli.warn(*warnings[:_MOST_LISTED])
    if (more := len(warnings) - _MOST_LISTED) > 0:
        cli.warn(f"{more:,} more, which --json gives.")


def received_json(received: Received, dry_run: bool) -> dict[str, object]:
    return {
        "dry_run": dry_run,
        "change": received.change,
        "added": [package.id for package in received.added],
        "unchanged": [package.id for package in received.unchanged],
        "clashes": reasons(received.clashes),
        "skipped": reasons(received.skipped),
        "warnings": received.warnings,
    }


def received_lines(received: Received, dry_run: bool) -> Iterator[str]:
    shown = received.added if dry_run else received.added[:_MOST_LISTED]
    for package in shown:
        state = "" if package.state == "active" else f", {package.state}"
        yield f"  {package.id} ({package.origin}{state}{', pinned' if package.pin else ''})"
    if more := len(received.added) - len(shown):
        yield f"  and {more:,} more"
    if received.unchanged:
        yield f"Already there: {counted(len(received.unchanged), 'skill')}."
    yield from (f"Clash: {what}: {reason}" for what, reason in received.clashes)
    yield from (f"Skipped {what}: {reason}" for what, reason in received.skipped)
    if received.change:
        yield f"{Action('undo', received.change)} takes it back."


def imported_lines(result: Imported, dry_run: bool) -> Iterator[str]:
    received = result.received
    if received.added or received.entries:
        yield f"{'Would import' if dry_run else 'Imported'} {what_came(received)}."
    elif not result.proposals:
        yield "Nothing new to import."
    yield from received_lines(received, dry_run)
    if result.proposals and dry_run:
        yield f"Would stage {counted(result.proposals, 'proposal')} as a dream."
    elif result.proposals:
        staged = f"Staged {counted(result.proposals, 'proposal')} as dream {', '.join(result.dreams)}."
        yield f"{staged} Decide them with {Action('dream review')}."
    if result.aside and result.aside.moves and dry_run:
        yield f"Would set the source's skills aside in {result.aside.folder}."
    elif result.aside and result.aside.moves:
        yield f"The source's skills are set aside in {result.aside.folder}. No undo moves them. To put them back:"
        yield from (f"  {line}" for line in result.aside.way_back)

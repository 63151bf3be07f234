"""What an import or an install brought in, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from typer import Option

from ...core.api import counted
from ...core.api.sharing.exchange import Imported, LeftOut, OnClash, Received, what_came
from ...core.errors import Action
from ..output import Output

_MOST_LISTED = 30

OnlySkills = Annotated[
    list[str], Option("--skill", metavar="NAME", help="only this skill, path, category or plugin; repeatable")
]
ClashChoice = Annotated[
    OnClash, Option("--on-clash", help="when the home has another skill of an id: keep it, keep both, or replace it")
]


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
        "replaced": received.replaced,
        "passed_over": [{"paths": each.paths, "reason": each.reason} for each in received.passed_over],
        "abilities": {package.id: package.abilities.facts for package in received.added if package.abilities},
        "warnings": received.warnings,
    }


def received_lines(received: Received, dry_run: bool) -> Iterator[str]:
    # However many skills come, none that pipes a download into a shell or the like goes unmentioned.
    shown = [
        package
        for number, package in enumerate(received.added)
        if dry_run or number < _MOST_LISTED or package.abilities.notable_lines
    ]
    for package in shown:
        state = "" if package.state == "active" else f", {package.state}"
        replacing = ", in place of the home's" if package.id in received.replaced else ""
        yield f"  {package.id} ({package.origin}{state}{', pinned' if package.pin else ''}{replacing})"
        yield from (f"    {line}" for line in package.abilities.lines)
    if more := len(received.added) - len(shown):
        yield f"  and {more:,} more"
    if received.unchanged:
        yield f"Already there: {counted(len(received.unchanged), 'skill')}."
    yield from (f"Clash: {what}: {reason}" for what, reason in received.clashes)
    yield from (f"Skipped {what}: {reason}" for what, reason in received.skipped)
    yield from (f"Passed over: {each.reason}" for each in received.passed_over)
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

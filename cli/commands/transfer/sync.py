"""`sync`, `sync init`, `sync status` and `sync off`."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Annotated

from typer import Argument, Typer

from ....core.api import counted, some
from ....core.api.sharing.sync import Synced, SyncStatus, YesNeeded, some_news
from ....core.errors import Action
from ...context import Cli
from ...display.received import warn_of_some
from ...options import DryRun
from ...output import when

app = Typer(help="Keep one library on all your machines, through git. Alone, it syncs now.")

_SHOWN = 200


@app.command("now")
async def now(cli: Cli) -> None:
    """Take in the other machines' work as one change, then publish this one's.

    `skillkeep sync` does the same. A remote that was emptied, rewritten or written by a newer release needs a yes.
    """
    await _sync(cli, cli.session.sync.run)


@app.command("init")
async def init(
    cli: Cli,
    url: Annotated[str, Argument(metavar="GIT_URL", help="a repository that you can push to, empty or not")],
    dry_run: DryRun = False,
) -> None:
    """Join this home to a git remote, and sync.

    It first shows what will be published, and on a terminal it asks. Keep the repository private: it gets your memory.
    """
    joining = await cli.session.sync.preview(url)
    if names := [str(one) for one in joining.news]:
        more = [f"  and {len(names) - _SHOWN:,} more"] if len(names) > _SHOWN else []
        head = f"{'Would' if dry_run else 'This will'} publish to {joining.remote}:"
        cli.say(head, *(f"  {name}" for name in names[:_SHOWN]), *more)
    if dry_run or (names and cli.interactive and not cli.yes):
        warn_of_some(cli, joining.held_back)
    if dry_run:
        published = [one.name for one in joining.news]
        data = {"remote": joining.remote, "dry_run": True, "published": published, "held_back": joining.held_back}
        cli.report(data, () if names else "This home has nothing to publish.")
        return
    if names and cli.interactive:
        cli.confirm("Go on?")
    await _sync(cli, partial(cli.session.sync.join, joining))


@app.command("status")
async def status(cli: Cli) -> None:
    """Show the remote, the last sync, what is not yet published and what waits for you."""
    found = await cli.session.sync.status(count_ahead=True)
    cli.report(_as_json(found), _status_lines(found))


@app.command("off")
async def off(cli: Cli) -> None:
    """Stop syncing. The library stays as it is, here and in the remote."""
    remote = await cli.session.sync.leave()
    said = f"This home no longer syncs with {remote}." if remote else "This home syncs with no remote."
    cli.report(_as_json(SyncStatus()), said)


async def _sync(cli: Cli, run: Callable[[bool], Awaitable[Synced]]) -> None:
    try:
        synced = await run(False)
    except YesNeeded as needed:
        cli.confirm(needed.question)
        synced = await run(True)
    found = await cli.session.sync.status()
    warn_of_some(cli, synced.warnings)
    data = {"change": synced.changes[-1] if synced.changes else None, "changes": synced.changes}
    data |= {"taken": [one.name for one in synced.taken], "published": [one.name for one in synced.published]}
    data |= {"commit": synced.commit, "warnings": synced.warnings}
    lines = list(_synced_lines(synced)) or [f"In step with {synced.remote}."]
    cli.report(_as_json(found) | data, [*lines, *_waiting_lines(found)])


def _synced_lines(synced: Synced) -> Iterator[str]:
    if synced.taken:
        yield f"Took in {some_news(synced.taken, 10)}."
    if not synced.is_join:
        yield from (f"{Action('undo', change)} takes it back, on every machine." for change in reversed(synced.changes))
    if synced.decisions_taken:
        yield f"Took in the decision on {counted(synced.decisions_taken, 'conflict')}."
    if synced.published:
        yield f"Published {some_news(synced.published, 10)}."
    if synced.decisions_published:
        yield f"Published the decision on {counted(synced.decisions_published, 'conflict')}."
    if synced.commit and not (synced.published or synced.decisions_published):
        yield "Published only records, such as use counts."
    if synced.is_join:
        yield f"This home syncs with {synced.remote}. To stop, run {Action('sync off')}."


def _as_json(found: SyncStatus) -> dict[str, object]:
    return {
        "remote": found.remote,
        "last_sync": when(found.last_sync),
        "ahead": len(found.ahead),
        "conflicts": len(found.conflicts),
        "dreams": found.conflicts,
        "held_back": found.held_back,
        "failure": found.failure or None,
        "auto": found.auto,
    }


def _status_lines(found: SyncStatus) -> Iterator[str]:
    if found.remote is None:
        yield f"This home syncs with no remote. {Action('sync init', 'GIT_URL')} joins one."
        return
    yield f"Remote: {found.remote}"
    by_hand = "" if found.auto else " (servers do not sync: auto = false)"
    yield f"Last sync: {when(found.last_sync) or 'never'}{by_hand}"
    yield f"Not yet published: {some_news(found.ahead, 10) if found.ahead else 'nothing'}"
    if found.failure:
        yield f"The last try failed. {found.failure}"
    yield from _waiting_lines(found)


def _waiting_lines(found: SyncStatus) -> Iterator[str]:
    yield from found.held_back
    if found.conflicts:
        waits = counted(len(found.conflicts), "conflict waits as a dream", "conflicts wait as dreams")
        yield f"{waits}: {some(found.conflicts, 3)}. Decide with {Action('dream review')}."

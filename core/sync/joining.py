"""Joining a remote, leaving it, and how a home stands with it."""

import secrets
import shutil
from contextlib import closing, suppress
from dataclasses import dataclass, field

from anyio import to_thread

from ..curator.state import save_state
from ..errors import InvalidError, StorageError
from ..exchange.git.address import parse_address
from ..exchange.git.runner import without_login
from ..exchange.output import scratch_in
from ..library.library import Library
from ..store.layout import SYNC
from ..store.lock import locks_folder
from ..store.sync_link import SyncLink, read_link, save_link
from ..store.tables import dreams as dream_tables
from ..store.tables import sync as sync_tables
from ..store.tables.sync import SyncLedger
from .local import Local
from .news import News
from .outgoing import Outgoing
from .repository import OfflineError, SyncRepository
from .run import Synced, on_network, only_sync, sync
from .tree import CommitTree


@dataclass(frozen=True, slots=True)
class Joining:
    """What joining would publish. Show it to the person before `join`."""

    url: str
    branch: str
    news: list[News]
    held_back: list[str]

    @property
    def remote(self) -> str:
        return without_login(self.url)


@dataclass(frozen=True, slots=True)
class SyncStatus:
    remote: str | None = None
    last_sync: float | None = None
    ahead: list[News] = field(default_factory=list[News])
    """The skills and files that have changed here and are not yet published."""
    conflicts: list[str] = field(default_factory=list[str])
    """The dreams that bring what could not be merged."""
    held_back: list[str] = field(default_factory=list[str])
    failure: str = ""
    """Why the last sync failed, if it did."""
    is_failure_lasting: bool = False
    auto: bool = False


async def preview(library: Library, given: str) -> Joining:
    """Asks the remote for its branch, and changes nothing."""
    address = parse_address(given)
    url, named = address.url, address.page or address.ref
    await library.fresh(force=True)
    with scratch_in(locks_folder(library.home), "reach the remote") as scratch:
        repository = SyncRepository(scratch, url)
        try:
            branch = await on_network(repository.default_branch)
        except OfflineError as error:
            step = "Check the address and the network. `git init --bare` makes a repository in a folder."
            raise StorageError(error.cause, step) from error
        if named and not f"{named}/".startswith(f"{branch}/"):
            raise InvalidError(
                f"Sync uses a repository's default branch, here {branch}, and the address names {named[:100]!r}.",
                "Leave that out, or give the library a repository of its own.",
            )
        local = await Local.read(library, repository, SyncLedger())
        outgoing = await to_thread.run_sync(Outgoing, local, CommitTree(repository), SyncLedger(), ())
    return Joining(url, branch, outgoing.news, outgoing.held_back)


async def join(library: Library, joining: Joining, yes: bool) -> Synced:
    """Joins the home to a remote, in the place of any other, and syncs."""
    async with only_sync(library):
        link = _readable_link(library)
        if link is None or (link.url, link.branch) != (joining.url, joining.branch):
            machine = link.machine if link else secrets.token_hex(8)
            save_link(library.home, SyncLink(joining.url, joining.branch, machine))
        return await sync(library, yes=yes, joining=True)


async def leave(library: Library) -> str | None:
    """Stops syncing, and gives the remote that it was with. The ledger stays, in case it is joined again."""
    async with only_sync(library):
        link = _readable_link(library)
        await remove_link(library)
    return link and without_login(link.url)


async def remove_link(library: Library) -> None:
    """Hold `only_sync`."""
    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(library.home / SYNC)
    except OSError as error:
        raise StorageError(f"Cannot remove {error.filename}: {error.strerror}.", "Check its permissions.") from error
    await save_state(library, review_elsewhere_since=None)


async def status(library: Library, count_ahead: bool) -> SyncStatus:
    """How the home stands with its remote. It uses no network, and waits for no sync."""
    if (link := read_link(library.home)) is None:
        return SyncStatus()
    return SyncStatus(
        without_login(link.url),
        link.last_sync,
        await _ahead(library, link) if count_ahead else [],
        [row.id for row in await dream_tables.waiting(library.store.db) if row.via == "sync"],
        link.held_back,
        link.failure,
        link.has_lasting_failure(library.clock().timestamp()),
        library.config.sync.auto,
    )


def _readable_link(library: Library) -> SyncLink | None:
    """Joining and leaving are the ways out of a damaged link, so they take one for none."""
    with suppress(StorageError):
        return read_link(library.home)
    return None


async def _ahead(library: Library, link: SyncLink) -> list[News]:
    await library.store.track()
    ledger = await sync_tables.read_ledger(library.store.db)
    with closing(SyncRepository(library.home, link.url)) as repository:
        local = await Local.read(library, repository, ledger)
        try:
            base = await to_thread.run_sync(CommitTree, repository, ledger.base)
            removed, _ = local.absences(base, ledger)
            return (await to_thread.run_sync(Outgoing, local, base, ledger, removed)).news
        except StorageError:
            # A purge has cleared the repository, or git is gone.
            return sorted(News(local.skills[identity].id) for identity in local.changed & local.skills.keys())

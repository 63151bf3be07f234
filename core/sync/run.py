"""One sync: fetch, take in as one change, publish. The home's lock is never held while git uses the network."""

import secrets
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from anyio import to_thread

from ..changes.undo import JOIN_TAG, SYNC_AUTHOR, UNJOIN_TAG
from ..changes.writer import writing
from ..errors import Action, ConflictError, InvalidError, SkillkeepError, StorageError
from ..library.callers.access import Actor
from ..library.library import Library
from ..store.db.database import LOSS_KEY
from ..store.lock import HomeLock
from ..store.sync_link import SyncLink, read_link, save_link
from ..store.tables import sync as sync_tables
from ..store.tables.sync import SCRUB_KEY, Pending, SyncLedger
from .conflicts import Conflict, offer, open_conflicts, withdraw_settled
from .incoming import RemoteChanges
from .local import Local
from .news import News, news_in, some_news
from .outgoing import Outgoing, commit_message
from .placing import Placer
from .repository import Blob, OfflineError, SyncRepository
from .review_turn import share_review
from .tree import CONFLICTS, CommitTree
from .trust import YesNeeded, footing, is_newer
from .use_counts import UseCounts, may_commit_use

T = TypeVar("T")

_SYNC = Actor("person", SYNC_AUTHOR)
_TRIES = 8
_FULL_LOOK_SECONDS = 600


@dataclass(slots=True)
class Synced:
    remote: str
    is_join: bool = False
    """Whether it was `sync init`, or had no commit in common with the remote."""
    taken: list[News] = field(default_factory=list[News])
    """The skills and files that changed here."""
    changes: list[int] = field(default_factory=list[int])
    published: list[News] = field(default_factory=list[News])
    decisions_taken: int = 0
    """How many conflicts that waited here were decided on another machine."""
    decisions_published: int = 0
    commit: str | None = None
    """The commit that was pushed, if any."""
    held_back: list[str] = field(default_factory=list[str])
    warnings: list[str] = field(default_factory=list[str])


@asynccontextmanager
async def only_sync(library: Library) -> AsyncGenerator[None]:
    """Waits for any other sync of this home, and keeps the next one waiting."""
    await library.store.db.open()
    async with HomeLock(library.home, "sync").hold():
        yield


async def sync(library: Library, *, yes: bool = False, unattended: bool = False, joining: bool = False) -> Synced:
    """Syncs, and notes how it went. Without `yes`, a remote that is not as it was left raises `YesNeeded`.

    Hold `only_sync`.
    """
    link, now = read_link(library.home), library.clock().timestamp()
    if link is None:
        raise InvalidError("This home syncs with no remote.", "Join one with {}.", Action("sync init", "GIT_URL"))
    try:
        with closing(SyncRepository(library.home, link.url, unattended)) as repository:
            synced = await _Run(library, link, repository, yes, unattended, joining).until_published()
    except SkillkeepError as error:
        kind = (
            "offline" if isinstance(error, OfflineError) else "question" if isinstance(error, YesNeeded) else "failed"
        )
        if (kind == "offline") != (link.failure_kind == "offline") or not link.failures:
            link.failures, link.failing_since = 0, now
        link.failure, link.failure_kind, link.failures = str(error), kind, link.failures + 1
        save_link(library.home, link)
        raise
    link.failure, link.failure_kind, link.failures = "", "", 0
    link.last_sync, link.held_back = now, synced.held_back[:100]
    save_link(library.home, link)
    return synced


async def on_network(work: Callable[[], T]) -> T:
    """Runs a call that may wait for the network. A server that stops does not wait for it."""
    return await to_thread.run_sync(work, abandon_on_cancel=True)


@dataclass(slots=True)
class _Publication:
    paths: dict[str, Blob | None]
    news: list[News]
    decided: int
    pending: Pending
    mark: list[float]
    is_only_use: bool


@dataclass(slots=True)
class _Run:
    library: Library
    link: SyncLink
    repository: SyncRepository
    yes: bool
    unattended: bool
    joining: bool

    async def until_published(self) -> Synced:
        store, synced = self.library.store, Synced(self.repository.shown)
        head = await self._fetch()
        for _ in range(_TRIES):
            publication = await self._merge(head, synced)
            try:
                head = await self._publish(head, publication, synced)
            except StorageError:
                # Another machine may have been quicker. Then its work is merged in too.
                tried, head = head, await self._fetch()
                if head == tried:
                    raise
                continue
            if head and await store.db.get(SCRUB_KEY):
                await to_thread.run_sync(self.repository.keep_only, head)
                await store.db.set(SCRUB_KEY, None)
            elif synced.commit or synced.taken:
                await to_thread.run_sync(self.repository.tidy)
            return synced
        raise ConflictError(f"Other machines kept publishing to {synced.remote} first.", "Try again.")

    async def _fetch(self) -> str:
        repository, db = self.repository, self.library.store.db
        head, base = (
            await on_network(partial(repository.fetch, self.link.branch)),
            (await sync_tables.read_ledger(db)).base,
        )
        if head and repository.is_shallow and (not base or repository.last_shared(base, head) != base):
            # What a purge has cut off may hold the last shared commit, as after a backup is restored.
            await db.set(SCRUB_KEY, True)
            repository.wipe()
            head = await on_network(partial(repository.fetch, self.link.branch))
        return head

    async def _ledger(self, head: str) -> SyncLedger:
        """The ledger, with the last step of a sync that was cut short, if that step was made.

        Once a join is undone the home shares nothing with the remote, so what it lacks is fetched and not removed.
        """
        store = self.library.store
        if pending := await sync_tables.read_pending(store.db):
            if pending.tag:
                was_made = await store.history.tagged(pending.tag)
            else:
                was_made = head and self.repository.last_shared(pending.ledger.base, head) == pending.ledger.base
            if was_made:
                await sync_tables.settle(store.db, pending)
        ledger = await sync_tables.read_ledger(store.db)
        unjoined = max(await store.history.tagged(UNJOIN_TAG), default=0)
        return SyncLedger(change=unjoined) if unjoined > ledger.change else ledger

    async def _merge(self, head: str, synced: Synced) -> _Publication | None:
        """Takes the remote in, and gives what there is to publish."""
        library, store = self.library, self.library.store
        await library.fresh(force=True)
        await store.track(_FULL_LOOK_SECONDS if self.unattended else 0)
        ledger = await self._ledger(head)
        remote = await to_thread.run_sync(CommitTree, self.repository, head)
        remote.require_within_limits()
        base, doubt = await to_thread.run_sync(footing, remote, ledger.base)
        # A remote that the person has just named in the place of another is not expected to be like it.
        if doubt and not self.yes and (ledger.remote == synced.remote or is_newer(remote)):
            raise doubt
        if base.commit != ledger.base:
            ledger = SyncLedger(base=base.commit, missing=ledger.missing, skills_inode=ledger.skills_inode)
        synced.is_join |= self.joining or not base.commit
        uses = await to_thread.run_sync(UseCounts, remote)
        async with store.locked():
            if not doubt:
                decided = base.named_in(CONFLICTS) - remote.named_in(CONFLICTS)
                synced.decisions_taken += await withdraw_settled(library, decided)
            local = await Local.read(library, self.repository, ledger)
            incoming = RemoteChanges(local, base, remote, ledger, uses.totals)
            has_forgotten = not ledger.base and bool(
                await store.db.get(LOSS_KEY) or (self.link.last_sync and not doubt)
            )
            await to_thread.run_sync(partial(incoming.merge, has_forgotten=has_forgotten, fetch_missing=self.joining))
            ledger = await self._take_in(incoming, replace(ledger, remote=synced.remote, base=head), synced)
            if incoming.arrivals or incoming.files:
                local = await Local.read(library, self.repository, ledger)
            await uses.take_in(local)
            conflicts = await open_conflicts(library, remote)
            settled, warnings = await offer(library, conflicts)
            synced.held_back, synced.warnings = incoming.left_out + warnings, synced.warnings + incoming.warnings
            if is_newer(remote):
                synced.held_back.append("Nothing is published until this Skillkeep is upgraded.")
                return None
            outgoing = await to_thread.run_sync(Outgoing, local, remote, ledger, incoming.removed)
            synced.held_back += outgoing.held_back
            undecided = {id: conflict for id, conflict in conflicts.items() if id not in settled}
            # The database keeps a conflict only until it is published or decided.
            done = outgoing.add_conflicts(undecided)
            done += (await sync_tables.own_conflicts(store.db)).keys() - undecided.keys()
            return await self._publication(local, remote, outgoing, uses, Pending(ledger, conflicts=done))

    async def _take_in(self, incoming: RemoteChanges, ledger: SyncLedger, synced: Synced) -> SyncLedger:
        """Commits what was merged, and gives the ledger as it is afterwards."""
        db, placer, tag = self.library.store.db, Placer(self.repository, incoming), f"sync:{secrets.token_hex(8)}"

        def taken() -> Pending:
            withheld = sorted({*ledger.withheld, *incoming.to_publish})
            after = replace(ledger, behind=incoming.behind, missing=sorted(incoming.missing), withheld=withheld)
            return Pending(after, tag)

        await self._keep(incoming.conflicts)
        while not placer.is_done:
            async with writing(self.library, _SYNC, "import") as writer:
                await self._keep(await to_thread.run_sync(placer.fill, writer.draft))
                if placer.is_done:
                    await sync_tables.expect(db, taken())
                    writer.draft.tag(tag)
                if synced.is_join:
                    writer.draft.tag(JOIN_TAG)
                news = news_in(writer.draft)
                change = await writer.finish(f"Sync {some_news(news, 3)} from {synced.remote}")
            synced.taken += news
            synced.changes += [change] if change else []
            synced.warnings += writer.warnings
        if taken().ledger != await sync_tables.read_ledger(db) or incoming.arrivals or incoming.files:
            await sync_tables.settle(db, taken())
        return taken().ledger

    async def _keep(self, conflicts: list[Conflict]) -> None:
        """Stores conflicts before the change that passes their texts over, so that no kill can lose one."""
        rows = [(conflict.id, conflict.skill, conflict.dumped().decode()) for conflict in conflicts]
        await sync_tables.add_conflicts(self.library.store.db, rows)

    async def _publication(
        self, local: Local, remote: CommitTree, outgoing: Outgoing, uses: UseCounts, pending: Pending
    ) -> _Publication:
        db, machine = self.library.store.db, self.link.machine
        review = await share_review(self.library, remote, machine)
        counts, pending.uses = await uses.news(local, machine)
        paths, withheld = outgoing.paths() | review | counts, outgoing.withheld
        is_only_use = not (outgoing.is_needed or review)
        if is_only_use and not may_commit_use(self.link, self.library.clock().timestamp(), self.unattended):
            paths, withheld, pending.uses = dict[str, Blob | None](), withheld | outgoing.woken, []
        seq, change = local.cursor
        inode = pending.ledger.skills_inode if pending.ledger.missing else local.skills_inode
        pending.ledger = replace(pending.ledger, withheld=sorted(withheld), seq=seq, change=change, skills_inode=inode)
        return _Publication(paths, outgoing.news, outgoing.decided, pending, await sync_tables.mark(db), is_only_use)

    async def _publish(self, head: str, publication: _Publication | None, synced: Synced) -> str:
        """Pushes a commit if there is anything in it, and gives the remote's last commit."""
        if publication is None:
            return head
        db, pending, now = self.library.store.db, publication.pending, self.library.clock().timestamp()
        if publication.paths:
            message = commit_message(publication.news, publication.is_only_use)
            head = await to_thread.run_sync(self.repository.commit, head, publication.paths, message, now)
            pending.ledger.base = head
            await sync_tables.expect(db, pending)
            await on_network(partial(self.repository.push, head, self.link.branch))
            synced.published, synced.decisions_published, synced.commit = publication.news, publication.decided, head
            if publication.is_only_use:
                self.link.use_commits = [*self.link.use_commits[-2:], now]
        if publication.paths or pending.conflicts or pending.ledger != await sync_tables.read_ledger(db):
            await sync_tables.settle(db, pending)
        self.link.mark = publication.mark
        return head

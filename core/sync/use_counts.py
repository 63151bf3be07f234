"""Use counts. Each machine adds to a file of its own, so they never conflict, and a skill's count is the sum."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from ..errors import InvalidError
from ..store.sync_link import SyncLink
from ..store.tables import sync as sync_tables
from ..store.tables.usage import DAY, Use
from .local import Local
from .repository import Blob
from .tree import USES, CommitTree, Time

_COMMITS_A_DAY = 3
_FILE = TypeAdapter(dict[str, tuple[Annotated[int, Field(ge=0, lt=2**40)], Time | None]])


class UseCounts:
    def __init__(self, remote: CommitTree) -> None:
        self._remote = remote
        self._files: dict[str, dict[str, Use]] = {}
        self.totals: dict[str, Use] = {}
        for path in remote.under(USES):
            with suppress(InvalidError, ValidationError):
                self._files[path] = {id: Use(*use) for id, use in _FILE.validate_json(remote.read(path) or b"").items()}
        for uses in self._files.values():
            for identity, use in uses.items():
                self.totals[identity] = _sum(self.totals.get(identity, Use()), use)

    async def take_in(self, local: Local) -> None:
        """Adds the uses that the remote has gained since this machine last looked."""
        library, gained, now_shared = local.library, dict[int, Use](), dict[int, int]()
        shared, now = await sync_tables.shared_uses(library.store.db), library.clock().timestamp()
        for identity, skill in local.skills.items():
            total, known = self.totals.get(identity, Use()), shared.get(skill.key, 0)
            last = min(total.last_used_at or 0, now)
            if total.uses > known or last > local.last_use(skill):
                gained[skill.key] = Use(max(total.uses - known, 0), last or None)
            if total.uses != known:
                now_shared[skill.key] = total.uses
        if gained or now_shared:
            await sync_tables.add_uses(library.store.db, gained, now_shared)

    async def news(self, local: Local, machine: str) -> tuple[dict[str, Blob], list[tuple[int, int]]]:
        """This machine's file, if it has uses to add, and the counts that the remote would then know."""
        db, path = local.library.store.db, f"{USES}{machine}.json"
        own, shared = dict(self._files.get(path, {})), await sync_tables.shared_uses(db)
        now_shared: list[tuple[int, int]] = []
        for key, (uses, last) in (await local.library.store.usage.counts()).items():
            skill, known = local.library.catalogue.rows.get(key), shared.get(key, 0)
            if skill is None or not skill.in_home:
                continue
            if uses > known or (last or 0) > (self.totals.get(skill.identity, Use()).last_used_at or 0):
                own[skill.identity] = _sum(own.get(skill.identity, Use()), Use(max(uses - known, 0), last))
                now_shared.append((key, max(uses, known)))
        return {path: local.repository.add(_dumped(own))} if now_shared else {}, now_shared


def may_commit_use(link: SyncLink, now: float, unattended: bool) -> bool:
    """Whether use alone may make a commit now. A server spreads the day's three evenly; a command need not."""
    ages = [age for time in link.use_commits if (age := abs(now - time)) < DAY]
    is_too_soon = unattended and any(age < DAY / _COMMITS_A_DAY for age in ages)
    return len(ages) < _COMMITS_A_DAY and not is_too_soon


def _sum(one: Use, other: Use) -> Use:
    return Use(one.uses + other.uses, max(one.last_used_at or 0, other.last_used_at or 0) or None)


def _dumped(uses: Mapping[str, Use]) -> bytes:
    lines = ",\n".join(f"{json.dumps(identity)}: {json.dumps(use)}" for identity, use in sorted(uses.items()))
    return f"{{\n{lines}\n}}\n".encode()

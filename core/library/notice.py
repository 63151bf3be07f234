"""What waits for a person or an agent. Front ends say it in one line."""

from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from ..errors import Action
from ..store.db.database import LOSS_KEY
from ..store.sync_link import is_failing
from ..store.tables.curator import STATE_KEY
from ..store.tables.dreams import pending_count
from ..store.tables.skills import archived_ids
from ..store.tables.usage import DAY
from ..text.phrases import counted, shorten
from .callers.access import PERSON, Actor
from .library import Library
from .moments import moments_waiting

NOTICE_DAYS = 3
_NAMED = 3


@dataclass(frozen=True, slots=True)
class Waiting:
    what: str
    action: Action
    undoes: bool = False
    """The action is optional: it takes back what has happened."""


async def notice(library: Library, actor: Actor = PERSON) -> list[Waiting]:
    """What waits. This scans nothing, and quotes no error: one could hold a path or a model's reply."""
    db = library.store.db
    if not db.path.exists():
        return []
    now = library.clock().timestamp()

    def is_recent(time: float) -> bool:
        return abs(now - time) < NOTICE_DAYS * DAY

    curator: dict[str, Any] = await db.get(STATE_KEY) or {}
    found: list[Waiting] = []
    if (loss := await db.get(LOSS_KEY)) and is_recent(loss["time"]):
        found.append(Waiting("the database was lost and begun again, with every skill kept", Action("doctor")))
    if dreams := await pending_count(db):
        found.append(Waiting(f"{counted(dreams, 'dream waits', 'dreams wait')} for review", Action("dream review")))
    if moments := await moments_waiting(library, actor):
        what = f"{counted(moments, 'moment')} of past conversations may hold a lesson"
        found.append(Waiting(what, Action("dream harvest")))
    if failed := [name for name in ("review", "dream") if curator.get(f"{name}_error")]:
        found.append(Waiting(f"the last unattended {' and '.join(failed)} failed", Action("curate status")))
    if is_failing(library.home, now):
        found.append(Waiting("syncing with the other machines keeps failing", Action("sync status")))
    if curator.get("review_due") and not curator.get("paused") and library.config.curator.enabled:
        found.append(Waiting("a review of the library is due", Action("curate review")))
    archived: list[str] = curator.get("archived", []) if is_recent(curator.get("archived_at") or 0) else []
    if archived and (ids := await archived_ids(db, [*filterfalse(library.audience(actor).is_kept_from, archived)])):
        named = ", ".join(shorten(id, 60) for id in ids[:_NAMED]) + (", …" if len(ids) > _NAMED else "")
        what = f"{counted(len(ids), 'unused skill was', 'unused skills were')} archived ({named})"
        found.append(Waiting(what, Action("restore", "ID"), undoes=True))
    return found

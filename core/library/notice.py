"""The one line that says what waits for a person or an agent."""

from typing import Any

from ..store.db.database import LOSS_KEY
from ..store.tables.dreams import pending_count
from ..store.tables.skills import archived_ids
from ..store.tables.usage import DAY
from ..text.phrases import call, counted, shorten
from .library import Library

NOTICE_DAYS = 3
_NAMED = 3


async def notice(library: Library, for_agent: bool = True) -> str:
    """Empty when nothing waits. It scans nothing, and quotes no error: one could hold a path or a reply."""
    db = library.store.db
    if not db.path.exists():
        return ""
    recent = library.clock().timestamp() - NOTICE_DAYS * DAY
    curator: dict[str, Any] = await db.get("curator") or {}
    parts: list[str] = []

    def ask(command: str) -> str:
        return f"ask the user to run `skillkeep {command}`" if for_agent else f"run `skillkeep {command}`"

    if (loss := await db.get(LOSS_KEY)) and loss["time"] > recent:
        parts.append(f"the database was lost and begun again, with every skill kept: {ask('doctor')}")
    if dreams := await pending_count(db):
        parts.append(f"{counted(dreams, 'dream waits', 'dreams wait')} for review: {ask('dream review')}")
    failed = [name for name in ("review", "dream") if curator.get(f"{name}_error")]
    if failed:
        parts.append(f"the last unattended {' and '.join(failed)} failed: {ask('curate status')}")
    if curator.get("review_due") and not curator.get("paused") and library.config.curator.enabled:
        how = f"call {call('curate', action='review')}" if for_agent else ask("curate review")
        parts.append(f"a review of the library is due: {how}")
    if (curator.get("archived_at") or 0) > recent and (ids := await archived_ids(db, curator.get("archived", []))):
        named = ", ".join(shorten(id, 60) for id in ids[:_NAMED]) + (", …" if len(ids) > _NAMED else "")
        how = call("curate", action="restore", name="<id>") if for_agent else "`skillkeep restore ID`"
        parts.append(
            f"{counted(len(ids), 'unused skill was', 'unused skills were')} archived ({named}): {how} undoes it"
        )
    return f"Notice: {'; '.join(parts)}." if parts else ""

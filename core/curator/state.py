"""What the curator has done and has still to do, shared by every process on the home."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from ..library.library import Library
from ..store.records import Change
from ..store.tables.curator import STATE_KEY, update_state
from ..store.tables.timeline import DAY

AGEING_TAG = "curator:ageing"

Chore = Literal["ageing", "review", "dream"]


@dataclass(frozen=True, slots=True)
class CuratorState:
    """The curator's state, stored by field name. `library/notice.py` reads it too."""

    paused: bool = False
    aged_at: float | None = None
    aged_with: Sequence[float] = ()
    """The settings of that pass: a change of them makes the next one due."""
    reported_change: int = 0
    archived: Sequence[str] = ()
    archived_at: float | None = None
    reviewed_at: float | None = None
    review_due: bool = False
    """No model is set, so the review waits for an agent."""
    review_elsewhere_since: float | None = None
    """Since when the review has been the turn of another machine that this one syncs with."""
    review_error: str = ""
    review_unanswered: bool = False
    dreamt_at: float | None = None
    dream_error: str = ""
    tries: Mapping[str, int] = field(default_factory=dict[str, int])
    """The weekly chores that a silence has made due, and how often each was begun without getting anywhere."""
    last_run_at: float | None = None
    last_summary: str = ""
    last_report: str = ""


async def load_state(library: Library) -> CuratorState:
    stored: dict[str, Any] = await library.store.db.get(STATE_KEY) or {}
    return CuratorState(**{one.name: stored[one.name] for one in fields(CuratorState) if one.name in stored})


async def save_state(library: Library, **changed: object) -> None:
    await update_state(library.store.db, changed)


async def aged_too_early(library: Library) -> list[Change]:
    """The changes of ageing that were made while the clock was ahead, and still stand."""
    history = library.store.history
    if not (leaps := (await library.store.usage.timeline()).leaps):
        return []
    changes = [await history.get(id) for id in await history.tagged(AGEING_TAG)]
    return [one for one in changes if one.time // DAY in leaps and await history.undone_by(one.id) is None]


async def note_aged(library: Library, **more: object) -> None:
    settings = library.config.curator
    days = [settings.stale_after_days, settings.archive_after_days]
    await save_state(library, aged_at=library.clock().timestamp(), aged_with=days, **more)


async def note_review(library: Library, error: str = "", unanswered: bool = False, at: float | None = None) -> None:
    await save_state(
        library,
        reviewed_at=at or library.clock().timestamp(),
        review_due=None,
        review_error=error or None,
        review_unanswered=unanswered or None,
        tries={"review": None},
    )


async def note_dreamt(library: Library, error: str = "") -> None:
    await save_state(library, dreamt_at=library.clock().timestamp(), dream_error=error or None, tries={"dream": None})


async def is_running_unattended(library: Library) -> bool:
    return library.config.curator.enabled and not (await load_state(library)).paused

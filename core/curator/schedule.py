"""Which chores are due unattended, and which process takes them on. Idle servers ask often, so this stays light."""

from collections.abc import Awaitable, Callable

from ..errors import SkillkeepError
from ..library.library import Library
from ..store.tables import curator as curator_tables
from .ageing import rule
from .ageing.rule import DAY
from .state import (
    AGEING_TAG,
    Chore,
    CuratorState,
    load_state,
    note_aged,
    note_dreamt,
    note_review,
    save_state,
    sole_worker,
)

Work = Callable[[Library, Chore], Awaitable[None]]

# A chore that was cut short is taken up at once this many times. After that it waits for a silence like any other.
_QUICK_RETRIES = 5
# A silence still counts for this long after the request that ended it, which is the first of a new conversation.
_SILENCE_LASTS_SECONDS = (30, 300)
_CUT_SHORT = (
    "Each server that began it ended before it was done. Set a faster model, keep one server running, "
    "or run it by hand."
)


async def what_is_due(library: Library) -> list[Chore]:
    """In the order in which to do them."""
    config = library.config
    if not config.curator.enabled or (state := await load_state(library)).paused:
        return []
    now, settings = library.clock().timestamp(), config.curator
    weekly: list[Chore] = []
    waits_for_agent = state.review_due and not config.model.name
    if not waits_for_agent and _has_passed(state.reviewed_at, rule.wait_after(settings, state.review_unanswered), now):
        weekly.append("review")
    failed = bool(state.dream_error)
    if (config.dream.sources or failed) and _has_passed(state.dreamt_at, rule.wait_after(settings, failed), now):
        weekly.append("dream")
    begun: list[Chore] = [chore for chore in weekly if 0 <= state.tries.get(chore, -1) <= _QUICK_RETRIES]
    if weekly != begun and not await _is_quiet(library, now):
        weekly = begun
    # One that no server lives to finish must not stand in the other's way.
    due = sorted(weekly, key=lambda chore: state.tries.get(chore, 0) > _QUICK_RETRIES)
    if _is_ageing_due(library, state, now):
        due.insert(0, "ageing")
    if due and not await curator_tables.has_managed_skills(library.store.db):
        return ["dream"] if "dream" in due else []
    return due


async def do_what_is_due(library: Library, work: Work) -> list[Chore]:
    """Gives the chores that this process took on: none, when another is at work."""
    taken: list[Chore] = []
    for chore in await what_is_due(library):
        with sole_worker(library, chore) as chosen:
            if not chosen:
                break
            # Another process may have finished it just before the lock came free.
            if chore in (due := await what_is_due(library)):
                taken.append(chore)
                await _note_try(library, chore, due)
                await _do(library, chore, work)
    return taken


async def _note_try(library: Library, chore: Chore, due: list[Chore]) -> None:
    """What one silence has made due stays so, however long the chores before it take."""
    before = (await load_state(library)).tries
    if tries := {other: before.get(other, 0) + (other == chore) for other in due if other != "ageing"}:
        await save_state(library, tries=tries)
    if tries.get(chore, 0) > _QUICK_RETRIES + 1:
        await save_state(library, **{f"{chore}_error": _CUT_SHORT})


async def _do(library: Library, chore: Chore, work: Work) -> None:
    """A failure of any kind waits a day: trying again at once could ask a model the same thing without end."""
    try:
        if chore == "ageing" and not await _has_work_for_ageing(library):
            await _end_ageing(library, "No skill was due to go stale or be archived.")
        else:
            await work(library, chore)
    except Exception as error:
        from ..text.credentials import mask

        expected = isinstance(error, SkillkeepError)
        text = mask(str(error) if expected else f"{error!r:.300}. The server's log has more.")
        match chore:
            case "ageing":
                await _end_ageing(library, f"The pass failed, and is tried again tomorrow: {text}")
            case "review":
                await note_review(library, text, unanswered=True)
            case "dream":
                await note_dreamt(library, text)
        if not expected:
            raise


async def _has_work_for_ageing(library: Library) -> bool:
    """It looks at no file: an edit that has yet to be noticed could only make a skill younger."""
    store = library.store
    await store.sync()
    counts, now = await store.usage.counts(), library.clock().timestamp()
    if rule.steps_due(library.catalogue.rows.values(), counts, library.config.curator, now):
        return True
    return max(await store.history.tagged(AGEING_TAG), default=0) > (await load_state(library)).reported_change


async def _end_ageing(library: Library, summary: str) -> None:
    from .report import leave_report

    await leave_report(library, "ageing", summary, [])
    await note_aged(library)


def _has_passed(last: float | None, seconds: float, now: float) -> bool:
    # A time far ahead was noted by a clock that has since been put right, and must not stop the work until then.
    return last is None or abs(now - last) >= seconds


def _is_ageing_due(library: Library, state: CuratorState, now: float) -> bool:
    settings = library.config.curator
    if state.aged_at is None or list(state.aged_with) != [settings.stale_after_days, settings.archive_after_days]:
        return True
    return now // DAY != state.aged_at // DAY or now - state.aged_at >= settings.stale_after_days * DAY / 2


async def _is_quiet(library: Library, now: float) -> bool:
    db, idle = library.store.db, library.config.curator.idle_hours * 3600
    since = await curator_tables.silent_since(db)
    if since is None or not idle or now - since >= idle:
        return True
    ended = await curator_tables.last_silence(db, idle)
    least, most = _SILENCE_LASTS_SECONDS
    return ended is not None and now - ended <= min(max(idle, least), most)

"""Which chores are due unattended. Every idle server asks, so this imports nothing that does them."""

from ..library.library import Library
from ..store.tables import curator as curator_tables
from ..store.tables.timeline import DAY
from .ageing import rule
from .state import Chore, CuratorState, load_state

# A chore that was cut short is taken up at once this many times. After that it waits for a silence like any other.
QUICK_RETRIES = 5
# A silence still counts for this long after the request that ended it, which is the first of a new conversation.
_SILENCE_LASTS_SECONDS = (30, 300)


async def what_is_due(library: Library) -> list[Chore]:
    """The chores that are due, in the order in which to do them."""
    config = library.config
    if not config.curator.enabled or (state := await load_state(library)).paused:
        return []
    now, settings = library.clock().timestamp(), config.curator
    weekly: list[Chore] = []
    waits_for_agent = state.review_due and not config.model.label
    is_ours = not waits_for_agent and _has_passed(state.review_elsewhere_since, rule.wait_for_other(settings), now)
    if is_ours and _has_passed(state.reviewed_at, rule.wait_after(settings, state.review_unanswered), now):
        weekly.append("review")
    failed = bool(state.dream_error)
    if (config.dream.sources or failed) and _has_passed(state.dreamt_at, rule.wait_after(settings, failed), now):
        weekly.append("dream")
    begun: list[Chore] = [chore for chore in weekly if 0 <= state.tries.get(chore, -1) <= QUICK_RETRIES]
    # A chore that a silence has made due stays so. Any other waits for one.
    if weekly != begun and not await _is_quiet(library, now):
        weekly = begun
    # A chore that is cut short again and again goes last, so that the other still gets done.
    due = sorted(weekly, key=lambda chore: state.tries.get(chore, 0) > QUICK_RETRIES)
    if _is_ageing_due(library, state, now):
        due.insert(0, "ageing")
    if due and not await curator_tables.has_managed_skills(library.store.db):
        return ["dream"] if "dream" in due else []
    return due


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
    since = await curator_tables.silent_since(db, now)
    if since is None or not idle or now - since >= idle:
        return True
    ended = await curator_tables.last_silence(db, idle, now)
    least, most = _SILENCE_LASTS_SECONDS
    return ended is not None and now - ended <= min(max(idle, least), most)

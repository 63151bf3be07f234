"""Reading a period or a date: how far back a person wants to look, or how long a thing is to last."""

import re
from datetime import UTC, datetime

from ..errors import InvalidError

_DAY = 86_400
_SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "year": 365 * _DAY,
}
_PERIOD = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+?)s?( ago)?")
_LONGEST_YEARS = 100


def start_of(since: str, now: datetime) -> float:
    """Returns the time that `7d`, `12 hours` or an ISO date means, in seconds since the epoch. A date is in UTC."""
    return _time(since, now, ahead=False)


def end_of(until: str, now: datetime) -> float:
    """Like `start_of`, for a time that is yet to come."""
    end = _time(until, now, ahead=True)
    if not 0 < end - now.timestamp() <= _LONGEST_YEARS * _SECONDS["year"]:
        raise InvalidError(
            f"{until[:80]!r} is not within the next {_LONGEST_YEARS} years.",
            "Give a period such as 30d, or a later date.",
        )
    return end


def _time(given: str, now: datetime, ahead: bool) -> float:
    text = given.strip()
    if period := _PERIOD.fullmatch(text.lower()):
        for unit, seconds in _SECONDS.items():
            if unit.startswith(period[2]):
                return now.timestamp() + float(period[1]) * (seconds if ahead and not period[3] else -seconds)
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError) as error:
        raise InvalidError(
            f"{given[:80]!r} is neither a period nor a date.", "Give one such as 30m, 12h, 7d, 2w or 2026-03-01."
        ) from error

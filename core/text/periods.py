"""Reading how far back a person wants to look."""

import re
from datetime import UTC, datetime

from ..errors import InvalidError

_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_PERIOD = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+?)s?(?: ago)?")


def start_of(since: str, now: datetime) -> float:
    """Returns the time that `7d`, `12 hours` or an ISO date means, in seconds since the epoch. A date is in UTC."""
    text = since.strip()
    if period := _PERIOD.fullmatch(text.lower()):
        for unit, seconds in _SECONDS.items():
            if unit.startswith(period[2]):
                return now.timestamp() - float(period[1]) * seconds
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError) as error:
        raise InvalidError(
            f"{since[:80]!r} is neither a period nor a date.", "Give one such as 30m, 12h, 7d, 2w or 2026-03-01."
        ) from error

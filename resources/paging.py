"""Pages of a listing. A cursor names the last item given, so a change between two pages repeats and skips nothing."""

import base64
import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core.errors import InvalidError

T = TypeVar("T")

# The SDKs' clients give up on a listing of many more pages than this.
_MOST_PAGES = 50
_MARK = "after:"


def paged(items: Sequence[T], key: Callable[[T], str], cursor: str | None, size: int) -> tuple[Sequence[T], str | None]:
    """One page of items that are sorted by `key`, and the cursor of the next."""
    start = bisect_right(items, _last_key(cursor), key=key) if cursor else 0
    end = start + max(size, math.ceil(len(items) / _MOST_PAGES))
    if end >= len(items):
        return items[start:], None
    return items[start:end], base64.urlsafe_b64encode((_MARK + key(items[end - 1])).encode()).decode()


def _last_key(cursor: str) -> str:
    try:
        text = base64.urlsafe_b64decode(cursor).decode()
    except ValueError:
        text = ""
    if not text.startswith(_MARK):
        raise InvalidError("This cursor did not come from this server.", "List again without one.")
    return text.removeprefix(_MARK)

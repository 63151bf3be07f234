"""One page of a long list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")
Other = TypeVar("Other")


@dataclass(frozen=True, slots=True)
class Paged(Generic[Item]):
    items: Sequence[Item]
    number: int
    """Which page it is, from 1."""
    size: int
    total: int
    """How many items all the pages hold."""

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def pages(self) -> int:
        return _page_count(self.total, self.size)

    def of(self, items: Sequence[Other]) -> "Paged[Other]":
        """The same page, with other items in the place of these."""
        return Paged(items, self.number, self.size, self.total)


def paged(items: Sequence[Item], number: int, size: int) -> Paged[Item]:
    """A page past the end is the last one, since a list may have shrunk since its link was made."""
    number = min(max(number, 1), _page_count(len(items), size))
    return Paged(items[(number - 1) * size : number * size], number, size, len(items))


def _page_count(total: int, size: int) -> int:
    return max(1, math.ceil(total / size))

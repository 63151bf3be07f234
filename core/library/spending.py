"""What a home has spent on its model."""

from dataclasses import dataclass

from ..llm.ledger import Ledger
from ..store.tables.spending import spent_between
from .library import Library


@dataclass(frozen=True, slots=True)
class Spending:
    unattended: int
    """The tokens of the weekly chores, and of what agents asked for."""
    attended: int
    """The tokens of a person's own commands."""
    unattended_today: int
    daily_tokens: int

    def __str__(self) -> str:
        today = "" if self.unattended == self.unattended_today else f", {self.unattended_today:,} of them today"
        return (
            f"{self.unattended:,} tokens unattended{today} (the cap is {self.daily_tokens:,} a day), "
            f"and {self.attended:,} at your command"
        )


def ledger_of(library: Library, attended: bool) -> Ledger:
    return Ledger(library.home, library.store.db, library.clock, library.config.model.daily_tokens, attended)


async def spending(library: Library, since: float | None = None) -> Spending:
    """What was spent from the start of that time's day (UTC), or else today."""
    db, now = library.store.db, library.clock().timestamp()
    today = await spent_between(db, now, now)
    spent = today if since is None else await spent_between(db, since, now)
    return Spending(spent.unattended, spent.attended, today.unattended, library.config.model.daily_tokens)

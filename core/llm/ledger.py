"""A home's account of tokens. It holds unattended use to `daily_tokens`, across all processes."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from ..clock import Clock
from ..store.db.database import Database
from ..store.tables import spending
from .errors import BudgetError, EndpointError, SlowError

_SHORTEST_REPLY_TOKENS = 256
_MOST_TOKENS = 10**9
"""An endpoint may report any number, and SQLite holds 64 bits."""


@dataclass(slots=True)
class Charge:
    """The cost of one request. Until the true count is known, `tokens` is the most that was set aside for it."""

    reply_tokens: int
    tokens: int


@dataclass(frozen=True, slots=True)
class Ledger:
    home: Path
    db: Database
    clock: Clock
    daily_tokens: int
    attended: bool
    """A person's own command asks. Its tokens are counted apart, and are not capped."""

    @asynccontextmanager
    async def charge(self, prompt_tokens: int, reply_tokens: int) -> AsyncGenerator[Charge]:
        """Sets tokens aside before a request, so that no other process spends them, and settles up after it."""
        now, tokens, reserved = self.clock().timestamp(), prompt_tokens + reply_tokens, 0
        if not self.attended:
            least = prompt_tokens + min(reply_tokens, _SHORTEST_REPLY_TOKENS)
            tokens = reserved = await spending.reserve(self.db, now, least, tokens, self.daily_tokens)
            if not reserved:
                raise BudgetError(
                    f"The next request would pass the day's cap of {self.daily_tokens:,} tokens.",
                    "It starts again at midnight UTC. To allow more, raise daily_tokens under [model] in config.toml.",
                )
        charge = Charge(tokens - prompt_tokens, tokens)
        try:
            yield charge
        except EndpointError as error:
            # A model that was given up on may well have used all that it was allowed.
            charge.tokens = charge.tokens if isinstance(error, SlowError) else 0
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await spending.add(self.db, now, min(charge.tokens, _MOST_TOKENS) - reserved, self.attended)

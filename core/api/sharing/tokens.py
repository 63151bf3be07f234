"""The bearer tokens of a team server. Only the person manages them."""

from ...library.callers.access import require_person
from ...store.db.database import Database
from ...store.tables import tokens
from ...store.tables.tokens import Scope, Token
from ..base import SessionPart


class Tokens(SessionPart):
    async def create(self, name: str, scope: Scope) -> str:
        """Gives the secret, which cannot be had again."""
        return await tokens.create_token(self._db, name, scope, self._library.clock().timestamp())

    async def all(self, revoked: bool = False) -> list[Token]:
        return await tokens.list_tokens(self._db, revoked)

    async def find(self, secret: str) -> Token | None:
        return await tokens.find_token(self._db, secret)

    async def are_needed(self) -> bool:
        """True from the first token on. Neither revoking the last one nor losing the database opens the server."""
        return await tokens.are_needed(self._db)

    async def revoke(self, names: list[str]) -> None:
        await tokens.revoke_tokens(self._db, names, self._library.clock().timestamp())

    async def reset(self) -> None:
        await tokens.forget_tokens(self._db)

    @property
    def _db(self) -> Database:
        require_person(self.actor)
        return self._library.store.db

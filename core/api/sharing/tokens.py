"""The bearer tokens of a team server. Only the person manages them."""

from ...library.callers.access import Actor, require_person
from ...store.db.database import Database
from ...store.layout import memory_path
from ...store.tables import tokens
from ...store.tables.tokens import Scope, Token
from ...text.periods import end_of
from ..base import SessionPart


class Tokens(SessionPart):
    async def create(self, name: str, scope: Scope, expires: str | None = None) -> tuple[Token, str]:
        """Gives the token and its secret, which cannot be had again. `expires` is a period or a date."""
        now = self._library.clock()
        end = None if expires is None else end_of(expires, now)
        secret = await tokens.create_token(self._db, name, scope, now.timestamp(), end)
        token = await tokens.find_token(self._db, secret, now.timestamp())
        assert token
        return token, secret

    async def all(self, ended: bool = False) -> list[Token]:
        """The tokens in force. `ended` adds the revoked and the expired."""
        return await tokens.list_tokens(self._db, self._now, ended)

    async def find(self, secret: str) -> Token | None:
        return await tokens.find_token(self._db, secret, self._now)

    def status(self, token: Token) -> str:
        return token.status(self._now)

    def profile_file(self, token: Token) -> str:
        """Where its profile is kept in the home."""
        return memory_path("user", Actor.of_token(token).profile)

    async def are_needed(self) -> bool:
        """True from the first token on. Neither revoking the last one nor losing the database opens the server."""
        return await tokens.are_needed(self._db)

    async def revoke(self, names: list[str]) -> None:
        await tokens.revoke_tokens(self._db, names, self._now)

    async def reset(self) -> None:
        await tokens.forget_tokens(self._db)

    @property
    def _now(self) -> float:
        return self._library.clock().timestamp()

    @property
    def _db(self) -> Database:
        require_person(self.actor)
        return self._library.store.db

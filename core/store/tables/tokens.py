"""The bearer tokens of a team server. Only their hashes are kept."""

import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ...errors import Action, ConflictError, InvalidError, NotFoundError, StorageError
from ..db.database import Database
from ..layout import TOKENS_NEEDED
from ..records import digest_of

Scope = Literal["read", "propose", "write", "owner"]

_NAME = re.compile(r"\w[\w.@+ -]{0,63}(?<! )")
_SELECT = "SELECT id, name, scope, created_at, revoked_at, expires_at, substr(hash, 1, 10) FROM tokens"
_NAMED = "name = ? COLLATE NOCASE AND revoked_at IS NULL"


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    name: str
    scope: Scope
    created_at: float
    revoked_at: float | None
    expires_at: float | None
    hash_start: str

    @property
    def key(self) -> str:
        """Names its profile's folder. No later token has it, even after a lost database or a restored backup."""
        return f"{re.sub('[^a-z0-9]+', '-', self.name.lower())}-{self.hash_start}".lstrip("-")

    def status(self, now: float) -> Literal["in force", "expired", "revoked"]:
        if self.expires_at is not None and self.expires_at <= (self.revoked_at or now):
            return "expired"
        return "in force" if self.revoked_at is None else "revoked"


async def create_token(db: Database, name: str, scope: Scope, now: float, expires_at: float | None) -> str:
    """Stores a new token and returns its secret, which cannot be had again."""
    if not _NAME.fullmatch(name):
        raise InvalidError(
            f"{name[:80]!a} cannot name a token.",
            "Use up to 64 letters, digits, spaces and . @ + - _, such as alice-laptop.",
        )
    secret = f"skk_{secrets.token_urlsafe(32)}"
    async with db.transaction(durable=True) as tx:
        # An expired token gives up its name.
        await tx.execute(f"UPDATE tokens SET revoked_at = ? WHERE expires_at <= ? AND {_NAMED}", (now, now, name))
        if await tx.rows(f"{_SELECT} WHERE {_NAMED}", (name,)):
            raise ConflictError(f"A token is already named {name}.", "Choose another name, or revoke that one first.")
        _mark(db, needed=True)
        await tx.execute(
            "INSERT INTO tokens (name, scope, hash, created_at, expires_at) VALUES (?, ?, ?, ?, ?)",
            (name, scope, _hash(secret), now, expires_at),
        )
    return secret


async def revoke_tokens(db: Database, names: list[str], now: float) -> None:
    """Revokes all the named tokens, or none if one of them is unknown."""
    async with db.transaction(durable=True) as tx:
        for name in names:
            if not (_NAME.fullmatch(name) and await tx.rows(f"{_SELECT} WHERE {_NAMED}", (name,))):
                raise NotFoundError(
                    f"No token in force is named {name[:80]!a}.", "{} shows them.", Action("token list")
                )
        await tx.executemany(f"UPDATE tokens SET revoked_at = ? WHERE {_NAMED}", [(now, name) for name in names])


async def forget_tokens(db: Database) -> None:
    async with db.transaction(durable=True) as tx:
        await tx.execute("DELETE FROM tokens")
    _mark(db, needed=False)


async def list_tokens(db: Database, now: float, ended: bool = False) -> list[Token]:
    """The tokens in force. `ended` adds the revoked and the expired."""
    found = (Token(*row) for row in await db.rows(f"{_SELECT} WHERE ? OR revoked_at IS NULL ORDER BY id", (ended,)))
    return [token for token in found if ended or token.status(now) == "in force"]


async def find_token(db: Database, secret: str, now: float) -> Token | None:
    """The token with that secret, if it is in force."""
    found = (Token(*row) for row in await db.rows(f"{_SELECT} WHERE hash = ?", (_hash(secret),)))
    return next((token for token in found if token.status(now) == "in force"), None)


async def are_needed(db: Database) -> bool:
    """Whether a token was made since the last reset, even one that is now revoked or was lost with its database."""
    if await db.rows("SELECT 1 FROM tokens LIMIT 1"):
        # A token of an earlier release, or of a backup, has left no mark yet.
        with suppress(StorageError):
            _mark(db, needed=True)
        return True
    return os.path.lexists(db.path.parent / TOKENS_NEEDED)


def _mark(db: Database, needed: bool) -> None:
    mark = db.path.parent / TOKENS_NEEDED
    try:
        if not needed:
            mark.unlink(missing_ok=True)
        elif not os.path.lexists(mark):
            mark.touch()
    except OSError as error:
        raise StorageError(f"Cannot write {mark}: {error.strerror}.", "Check that the home is writable.") from error


def _hash(secret: str) -> str:
    """Hashes a secret. It holds 256 random bits, so a slow or salted hash would add nothing."""
    return digest_of(secret.encode(errors="replace"))

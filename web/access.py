"""Who is at the page: the key, signing in with a token, the cookie, and whether a post is the page's own."""

import secrets
from collections import deque
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import Response

from ..core.api import PERSON, Actor
from ..core.api.sharing.tokens import Token, Tokens
from .notices import Notice

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_NOTICES_KEPT = 20


@dataclass(slots=True)
class Visitor:
    """Whoever has shown one key or token. Browsers send a host's cookies to all its ports, so ours holds neither."""

    secret: str = field(repr=False)
    token: Token | None = None
    cookie: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    notices: deque[Notice] = field(default_factory=lambda: deque(maxlen=_NOTICES_KEPT))
    """What the next screen tells them."""

    @property
    def actor(self) -> Actor:
        token = self.token
        return PERSON if token is None or token.scope == "owner" else Actor.of_token(token)


class Door:
    """Lets in whoever shows the key or a token, and knows them again by their cookie."""

    def __init__(self, tokens: Tokens) -> None:
        self.key = secrets.token_urlsafe(24)
        self._tokens = tokens
        self._visitors: dict[str, Visitor] = {}

    async def visitor(self, request: Request, guarded: bool) -> Visitor | None:
        """The secret is checked with every request, so that a revoked token is shut out at once."""
        kind, _, secret = request.headers.get("authorization", "").partition(" ")
        if kind.lower() == "bearer":
            return await self.admit(secret, guarded)
        known = self._visitors.get(request.cookies.get(_cookie_name(request), ""))
        return known and await self.admit(known.secret, guarded)

    async def admit(self, secret: str, guarded: bool) -> Visitor | None:
        """`guarded`: tokens are in force, and then there is no key."""
        secret = secret.strip()
        token = await self._tokens.find(secret) if guarded else None
        if not (token if guarded else secrets.compare_digest(secret.encode(errors="replace"), self.key.encode())):
            return None
        visitor = next((one for one in self._visitors.values() if one.secret == secret), None) or Visitor(secret)
        visitor.token, self._visitors[visitor.cookie] = token, visitor
        return visitor

    def sign_in(self, visitor: Visitor, request: Request, response: Response) -> None:
        is_https = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_cookie_name(request), visitor.cookie, httponly=True, samesite="lax", secure=is_https)

    def sign_out(self, visitor: Visitor, request: Request, response: Response) -> None:
        self._visitors.pop(visitor.cookie, None)
        response.delete_cookie(_cookie_name(request))


def is_own_post(request: Request) -> bool:
    """Whether the request's Origin is the page's own, port included. Behind a TLS proxy the page is at https."""
    url = request.url
    own = {f"{url.scheme}://{url.netloc}", *([] if url.hostname in _LOOPBACK_NAMES else [f"https://{url.netloc}"])}
    origins = request.headers.getlist("origin")
    return len(origins) == 1 and origins[0] in own and request.headers.get("sec-fetch-site") in (None, "same-origin")


def _cookie_name(request: Request) -> str:
    """With the port in it, two servers on one machine do not sign each other out."""
    return f"skillkeep-{(request.scope.get('server') or ('', 0))[1]}"

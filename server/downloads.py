"""Short-lived links to whole skills. An agent's shell can follow one, though only its client holds the token."""

import secrets
import time
from dataclasses import dataclass
from urllib.parse import quote

from starlette.responses import PlainTextResponse, Response

from ..core import limits
from ..core.api import Session, Skill
from ..core.api.sharing.tokens import Tokens
from ..core.errors import SkillkeepError, StorageError

PATH = "/download/"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True, slots=True)
class _Link:
    caller: Session
    skill: str
    ends: float


class Downloads:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        """By the secret in the address, oldest first."""

    def link(self, site: str, caller: Session, skill: Skill) -> str:
        secret, links, now = secrets.token_urlsafe(16), self._links, time.monotonic()
        links[secret] = _Link(caller, skill.id, now + 60 * limits.DOWNLOAD_MINUTES)
        while len(links) > limits.DOWNLOAD_LINKS or links[next(iter(links))].ends < now:
            del links[next(iter(links))]
        return f"{site}{PATH}{secret}/{quote(skill.leaf_name, errors='replace')}.zip"

    async def answer(self, path: str, tokens: Tokens, guarded: bool) -> Response:
        """The skill as its caller could open it now. A link ends with the token that it was made for."""
        link = self._links.get(path.removeprefix(PATH).partition("/")[0])
        is_live = link is not None and time.monotonic() < link.ends
        if link and is_live and guarded:
            is_live = link.caller.actor.token in {token.key for token in await tokens.all()}
        if link is None or not is_live:
            return _missing("This link is unknown or has expired. Open the skill again for a new one.")
        try:
            return Response(await link.caller.published.packed(link.skill), 200, _HEADERS, "application/zip")
        except StorageError:
            raise
        except SkillkeepError as error:
            return _missing(str(error))


def _missing(why: str) -> Response:
    return PlainTextResponse(f"{why}\n", 404, _HEADERS)

"""What every screen is handed: the request, the visitor's session, and the means to answer."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ..core.api import Session
from ..core.api.writing.changes import Written
from ..core.errors import InvalidError
from .access import Visitor
from .addresses import address, local
from .forms import Form
from .notices import Notice, notice_of
from .render import render

Choice = TypeVar("Choice", bound=str)

_REFRESH_HEADER = "skillkeep-refresh"
"""Marks the requests that an open page makes by itself. They leave notices to the screen that a person asked for."""


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    visitor: Visitor
    session: Session
    form: Form
    """Empty for a GET."""
    library_version: str
    """As it was before anything was read, so that an open page misses no change."""

    @property
    def is_person(self) -> bool:
        return self.session.actor.kind == "person"

    @property
    def may_write(self) -> bool:
        """Whether to offer forms at all. The session decides what comes of each."""
        return self.session.actor.may_write

    def asked(self, name: str) -> str:
        """A field of the form, or else a part of the address."""
        request = self.request
        return request.path_params.get(name) or self.form.get(name) or request.query_params.get(name) or ""

    def number(self, name: str, default: int = 1) -> int:
        given = self.asked(name)
        return int(given) if given.isascii() and given.isdigit() and len(given) < 19 else default

    def choice(self, name: str, choices: Sequence[Choice]) -> Choice:
        """One of the choices, and the first when none is given."""
        given = self.asked(name) or choices[0]
        for choice in choices:
            if choice == given:
                return choice
        raise InvalidError(f"{name} cannot be {given[:40]!r}.", f"Choose from: {', '.join(filter(None, choices))}.")

    def link(self, **changed: object) -> str:
        """This screen's address, with some parameters changed."""
        path = self.request.scope["raw_path"].decode(errors="replace")
        return address(local(path), **{**self.request.query_params, **changed})

    async def show(self, template: str, status: int = 200, /, **values: object) -> Response:
        """A whole screen."""
        notices = [] if _REFRESH_HEADER in self.request.headers else [*self.visitor.notices]
        for _ in notices:
            self.visitor.notices.popleft()
        return self.part(template, status, waiting=await self.session.inbox.count(), notices=notices, **values)

    def part(self, template: str, status: int = 200, /, **values: object) -> Response:
        return HTMLResponse(render(template, visit=self, now=self.session.browsing.now(), **values), status)

    def tell(self, what: Notice | Written) -> None:
        self.visitor.notices.append(what if isinstance(what, Notice) else notice_of(what))

    def go(self, to: str) -> Response:
        return RedirectResponse(to, 303)

    def back(self, otherwise: str) -> Response:
        """Returns to the screen that posted."""
        return self.go(local(self.request.headers.get("referer") or otherwise))


class Route(NamedTuple):
    method: Literal["GET", "POST"]
    path: str
    screen: Callable[[Visit], Awaitable[Response]]

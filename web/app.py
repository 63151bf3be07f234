"""The page as one application: who may come in, which screen answers, and what every answer is sent with."""

import logging
from collections.abc import Callable
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import compile_path

from ..core.api import Session
from ..core.errors import ConflictError, InvalidError, NotFoundError, RefusedError, SkillkeepError, StorageError
from .access import Door, Visitor, is_own_post
from .addresses import local
from .forms import Form, FormTooLargeError, read_form
from .render import STATIC, render
from .screens import curator, editor, guidance, history, inbox, memory, overview, prompt, skills
from .visit import Route, Visit

logger = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, browsers would send our own forms with the Origin `null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATUS = (
    (FormTooLargeError, 413),
    (NotFoundError, 404),
    (RefusedError, 403),
    (ConflictError, 409),
    (InvalidError, 400),
)
_SIGN_IN, _SIGN_OUT, _STATIC = "/sign-in", "/sign-out", "/static/"
_SIGN_IN_BYTES = 8192


async def _version(visit: Visit) -> Response:
    return PlainTextResponse(visit.library_version)


_SCREENS = (overview, inbox, skills, editor, memory, history, curator, guidance, prompt)
_ROUTES = [
    (compile_path(route.path)[0], route)
    for route in (Route("GET", "/version", _version), *(route for screen in _SCREENS for route in screen.ROUTES))
]


class Page:
    def __init__(self, session: Session, changed: Callable[[], object] = lambda: None) -> None:
        """`session` is the person's. `changed` is called after each post, which may have changed the library."""
        self._session, self._changed, self._door = session, changed, Door(session.tokens)

    def address(self, site: str, guarded: bool) -> str:
        """The address to give the person. With tokens in force it has no key."""
        return f"{site}/" if guarded else f"{site}/?key={self._door.key}"

    def serves(self, request: Request) -> bool:
        """Whether the address is one of the page's, or a browser has lost its way."""
        path = request.scope["path"]
        is_frame = path in (_SIGN_IN, _SIGN_OUT) or path.startswith(_STATIC)
        return is_frame or bool(_route(request)) or "text/html" in request.headers.get("accept", "")

    async def answer(self, request: Request, guarded: bool) -> Response:
        """`guarded`: tokens are in force."""
        try:
            response = await self._answer(request, guarded)
        except ClientDisconnect:
            response = Response(status_code=400)
        except SkillkeepError as error:
            response = _outside(_status(error), problem=_told(error, is_person=False))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    async def _answer(self, request: Request, guarded: bool) -> Response:
        path, door, is_post = request.scope["path"], self._door, request.method not in ("GET", "HEAD")
        if is_post and not is_own_post(request):
            raise RefusedError(
                "This form was not sent from the page itself, so nothing was changed.",
                "If the server is behind a proxy, that must pass on the Host header as it is.",
            )
        if path.startswith(_STATIC) and (file := STATIC.get(path.rpartition("/")[2])):
            return Response(file[0], media_type=file[1], headers={"Cache-Control": "max-age=31536000, immutable"})
        if is_post and path == _SIGN_IN:
            form = await read_form(request, _SIGN_IN_BYTES)
            return await self._sign_in(request, guarded, form.get("token", ""), form.get("to", "/"))
        if not is_post and (key := request.query_params.get("key")) is not None:
            # Never a token: an address ends up in a browser's history and a proxy's log.
            return await self._sign_in(request, guarded, "" if guarded else key, _without_key(request))
        if (visitor := await door.visitor(request, guarded)) is None:
            if is_post:
                step = "Sign in again in another tab, and then send this once more."
                return _outside(401, problem=RefusedError("You are not signed in, so nothing was changed.", step))
            return _outside(401, guarded=guarded, to=_without_key(request), was_wrong=False)
        if path in (_SIGN_IN, _SIGN_OUT):
            response = RedirectResponse("/", 303)
            if is_post:
                door.sign_out(visitor, request, response)
            return response
        response = await self._visit(request, visitor, is_post)
        if is_post:
            self._changed()
        return response

    async def _sign_in(self, request: Request, guarded: bool, secret: str, to: str) -> Response:
        response = RedirectResponse(local(to), 303)
        if visitor := await self._door.admit(secret, guarded):
            self._door.sign_in(visitor, request, response)
        elif request.method == "POST":
            return _outside(401, guarded=guarded, to=local(to), was_wrong=True)
        return response

    async def _visit(self, request: Request, visitor: Visitor, is_post: bool) -> Response:
        actor = visitor.actor
        session = self._session if actor.kind == "person" else self._session.for_agent(actor, local=False)
        form = await read_form(request) if is_post else Form()
        visit = Visit(request, visitor, session, form, "")
        try:
            visit = Visit(request, visitor, session, form, await session.browsing.version())
            if (route := _route(request)) is None:
                raise NotFoundError("Nothing is at this address.")
            return await route.screen(visit)
        except SkillkeepError as error:
            status, problem = _status(error), _told(error, visit.is_person)
        except Exception:
            logger.exception("The page failed.")
            status, problem = 500, SkillkeepError("Something went wrong in Skillkeep.", "The server's log says what.")
        with suppress(StorageError):
            return await visit.show("problem.html", status, problem=problem)
        return _outside(status, problem=problem)


def _route(request: Request) -> Route | None:
    method = "GET" if request.method == "HEAD" else request.method
    for pattern, route in _ROUTES:
        if route.method == method and (match := pattern.match(request.scope["path"])):
            request.scope["path_params"] = match.groupdict()
            return route
    return None


def _without_key(request: Request) -> str:
    query = request.url.remove_query_params("key").query
    return local(f"/{request.scope['raw_path'].decode(errors='replace').lstrip('/')}?{query}")


def _status(error: SkillkeepError) -> int:
    return next((status for kind, status in _STATUS if isinstance(error, kind)), 503)


def _told(error: SkillkeepError, is_person: bool) -> SkillkeepError:
    """A fault of the disk names the server's paths, which are for the person alone."""
    if is_person or not isinstance(error, StorageError):
        return error
    logger.error("%s", error)
    return StorageError("The store cannot be used.", "The server's log says why.")


def _outside(status: int, problem: SkillkeepError | None = None, **values: object) -> Response:
    """A screen that shows nothing of the library: a refusal, or the form to sign in."""
    headers = {"WWW-Authenticate": 'Bearer realm="skillkeep"'} if status == 401 else None
    return HTMLResponse(render("outside.html", problem=problem, **values), status, headers)

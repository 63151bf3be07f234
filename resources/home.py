"""The skillkeep:// resources: the index, memory, the profile, facts, guidance and dreams."""

from urllib.parse import quote, unquote

import mcp_types as types

from ..core.errors import NotFoundError, RefusedError
from ..core.library.access import Actor
from ..core.library.guidance import approved, guidance_for
from ..core.library.index import render_index
from ..core.library.library import Library
from ..core.library.memory import read_text
from ..core.store.tables.dreams import waiting
from .skill_files import MARKDOWN

SCHEME = "skillkeep://"

_FIXED = {
    "index": "The index of skills. Start here.",
    "memory": "What agents have learned about this environment.",
    "user": "The user's profile.",
    "facts": "Facts, one JSON object to a line.",
}


async def list_home(library: Library, actor: Actor) -> list[types.Resource]:
    listed = {name: about for name, about in _FIXED.items() if name != "user" or actor.scope == "owner"}
    listed |= {f"guidance/{model}": f"Tool-use guidance for {model}." for model in approved(library.home)}
    listed |= {f"dreams/{row.id}": "A dream that waits for review." for row in await waiting(library.store.db)}
    return [
        types.Resource(uri=SCHEME + quote(name), name=name, description=about, mime_type=_mime_type(name))
        for name, about in listed.items()
    ]


def check_readable(actor: Actor, uri: str) -> None:
    if actor.scope != "owner" and unquote(uri) == f"{SCHEME}user":
        raise RefusedError("Only a token with the scope owner reads the user profile.")


async def read_home(library: Library, actor: Actor, uri: str) -> types.TextResourceContents:
    check_readable(actor, uri)
    name = unquote(uri.removeprefix(SCHEME))
    return types.TextResourceContents(uri=uri, mime_type=_mime_type(name), text=await _text(library, actor, name))


async def _text(library: Library, actor: Actor, name: str) -> str:
    match name.split("/", 1):
        case ["index"]:
            return await render_index(library)
        case ["index", category]:
            return await render_index(library, category)
        case ["user"]:
            return read_text(library.home, "user")
        case ["memory"]:
            return read_text(library.home, "memory")
        case ["facts"]:
            return read_text(library.home, "fact")
        case ["guidance", model] if model and ".." not in model.split("/"):
            return guidance_for(library.home, model)
        case ["dreams", id] if id.replace("-", "").isalnum():
            from ..core.dreams.showing import show_dream

            return await show_dream(library, actor, id)
        case _:
            raise NotFoundError(
                f"{SCHEME}{name[:200]} is not served. There are {', '.join(_FIXED)}, index/<category>, "
                "guidance/<model> and dreams/<id>, none with '..'."
            )


def _mime_type(name: str) -> str:
    return "application/jsonl" if name == "facts" else MARKDOWN

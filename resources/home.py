"""The skillkeep:// resources: the index, memory, the profile, facts, guidance and dreams."""

from urllib.parse import quote, unquote

import mcp_types as types

from ..core.api import MemoryTarget, Session
from ..core.errors import NotFoundError
from .skill_files import MARKDOWN

SCHEME = "skillkeep://"
_FIXED = {
    "index": "The index of skills. Start here.",
    "memory": "What agents have learned about this environment.",
    "user": "The user's profile.",
    "facts": "Facts, one JSON object to a line.",
}
_MEMORY: dict[str, MemoryTarget] = {"memory": "memory", "user": "user", "facts": "fact"}


async def list_home(session: Session) -> list[types.Resource]:
    listed = dict(_FIXED)
    listed |= {f"guidance/{model}": f"Tool-use guidance for {model}." for model in session.memory.guided_models()}
    listed |= {f"dreams/{id}": "A dream that waits for review." for id in await session.published.dream_ids()}
    return [
        types.Resource(uri=SCHEME + quote(name), name=name, description=about, mime_type=_mime_type(name))
        for name, about in listed.items()
    ]


def is_profile(uri: str) -> bool:
    """Whether an address gives each caller their own text."""
    return unquote(uri) == f"{SCHEME}user"


async def read_home(session: Session, uri: str) -> types.TextResourceContents:
    name = unquote(uri.removeprefix(SCHEME))
    return types.TextResourceContents(uri=uri, mime_type=_mime_type(name), text=await _text(session, name))


async def _text(session: Session, name: str) -> str:
    match name.split("/", 1):
        case ["index", *category]:
            return await session.overview.index(*category)
        case [file] if file in _MEMORY:
            return session.memory.read(_MEMORY[file]).served
        case ["guidance", model] if model and ".." not in model.split("/"):
            return session.memory.guidance(model)
        case ["dreams", id] if id.replace("-", "").isalnum():
            return (await session.dreams.show(id)).report(session.page_url)
        case _:
            raise NotFoundError(
                f"{SCHEME}{name[:200]} is not served.",
                f"There are {', '.join(_FIXED)}, index/<category>, guidance/<model> and dreams/<id>, none with '..'.",
            )


def _mime_type(name: str) -> str:
    return "application/jsonl" if name == "facts" else MARKDOWN

"""A skill's files as resources. Reads and manifests take their bytes from the same function, so digests hold."""

import base64
import mimetypes
import os
from functools import cache

import mcp_types as types

from ..core.errors import InvalidError
from ..core.library.index_layout import WHOLE
from ..core.library.library import Library
from ..core.library.resolve import absorber
from ..core.library.view import read_file
from ..core.store.files import is_main
from ..core.store.records import Skill
from ..core.text.phrases import call, shorten
from .addresses import Addresses, Place, addresses, locate, to_path

MARKDOWN = "text/markdown"
Contents = types.TextResourceContents | types.BlobResourceContents

_MORE_TYPES = {".md": MARKDOWN, ".yaml": "application/yaml", ".yml": "application/yaml", ".webp": "image/webp"}


def served_bytes(book: Addresses, place: Place) -> bytes:
    if not place.file:
        raise InvalidError(f"That is the folder of {place.skill.id}. Read {book.uri(place.skill)}.")
    if not is_main(place.file):
        return read_file(*place)
    from .frontmatter import for_hosts

    return for_hosts(read_file(*place), book.name(place.skill)).data


def describe_skill(book: Addresses, skill: Skill) -> types.Resource:
    return types.Resource(
        uri=book.uri(skill),
        name=book.name(skill),
        description=shorten(skill.description, WHOLE),
        mime_type=MARKDOWN,
    )


async def read_skill_file(library: Library, uri: str) -> list[Contents]:
    """Exact bytes. What must be said of an archived or merged skill follows as a part of its own."""
    asked, file = await locate(library, to_path(uri))
    skill = absorber(library.catalogue, asked)
    book = addresses(library)
    contents = [_contents(uri, file, served_bytes(book, Place(skill, file)))]
    await library.use(skill)
    notes = [f"{asked.id} was merged into {skill.id}: this is {book.uri(skill, file)}."] if skill is not asked else []
    if skill.state == "archived":
        notes.append(f"{skill.id} is archived. {call('curate', action='restore', name=skill.id)} brings it back.")
    if notes:
        contents.append(
            types.TextResourceContents(uri="skillkeep://note", mime_type="text/plain", text=" ".join(notes))
        )
    return contents


def mime_type(file: str) -> str | None:
    extension = os.path.splitext(file)[1].lower()
    return _MORE_TYPES.get(extension) or _known_types().get(extension)


@cache
def _known_types() -> dict[str, str]:
    """Python's own table. The system's differs from machine to machine."""
    return mimetypes.MimeTypes().types_map[True]


def _contents(uri: str, file: str, data: bytes) -> Contents:
    try:
        if b"\0" not in data or is_main(file):
            return types.TextResourceContents(uri=uri, mime_type=mime_type(file) or "text/plain", text=data.decode())
    except UnicodeDecodeError:
        pass
    kind = mime_type(file) or "application/octet-stream"
    return types.BlobResourceContents(uri=uri, mime_type=kind, blob=base64.b64encode(data).decode())

"""A skill's files as resources."""

import base64
import mimetypes
import os
from collections.abc import Sequence
from functools import cache

import mcp_types as types

from ..core import limits
from ..core.api import PUT_AWAY, Session, Skill, shorten, tool_call

MARKDOWN = "text/markdown"
Contents = types.TextResourceContents | types.BlobResourceContents
_MORE_TYPES = {".md": MARKDOWN, ".yaml": "application/yaml", ".yml": "application/yaml", ".webp": "image/webp"}


def describe_skills(session: Session, skills: Sequence[Skill]) -> list[types.Resource]:
    addresses = session.published.addresses
    return [
        types.Resource(
            uri=addresses.uri(skill),
            name=addresses.name(skill),
            description=shorten(skill.purpose, limits.DESCRIPTION_CHARACTERS),
            mime_type=MARKDOWN,
        )
        for skill in skills
    ]


async def read_skill_file(session: Session, uri: str) -> list[Contents]:
    """Gives the exact bytes. What must be said of an archived or merged skill follows as a part of its own."""
    found = await session.published.read(uri)
    skill, notes = found.skill, list[str]()
    if skill is not found.asked:
        address = session.published.addresses.uri(skill, found.file)
        notes.append(f"{found.asked.id} was merged into {skill.id}: this is {address}.")
    if skill.put_away:
        notes.append(PUT_AWAY)
    elif skill.state == "archived":
        notes.append(f"{skill.id} is archived. {tool_call('curate', action='restore', name=skill.id)} brings it back.")
    contents = [_contents(uri, found.file, found.data)]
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
    """Python's own table, since the system's differs from machine to machine."""
    return mimetypes.MimeTypes().types_map[True]


def _contents(uri: str, file: str, data: bytes) -> Contents:
    """A file that is not UTF-8 goes as a blob, so that its bytes match the digest in the skill's manifest."""
    try:
        if b"\0" not in data or file.lower() == "skill.md":
            return types.TextResourceContents(uri=uri, mime_type=mime_type(file) or "text/plain", text=data.decode())
    except UnicodeDecodeError:
        pass
    kind = mime_type(file) or "application/octet-stream"
    return types.BlobResourceContents(uri=uri, mime_type=kind, blob=base64.b64encode(data).decode())

"""The three levels of the library: the index, a skill, and one of its files."""

import os
import re
from urllib.parse import quote

from ..core.errors import InvalidError
from ..core.library import view
from ..core.library.index import render_index
from ..core.library.overview import overview
from ..core.library.resolve import absorber
from ..core.store.files import served_files
from ..core.store.records import PLATFORM, Skill
from ..core.store.tables.dreams import staged_for
from ..core.text import phrases
from ..core.text.encoding import decode, is_binary
from .base import Arguments, Call, Image, Reply, Tool, integer, string
from .paging import page

_IMAGES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
# In base64 this is 5 MB. Providers refuse a larger image, and with it every later turn of the conversation.
_IMAGE_BYTES = 3_750_000


async def run(call: Call, arguments: Arguments) -> Reply:
    # Some models fill every argument, with an empty string for those that they do not need.
    given = {key: value for key, value in arguments.items() if not isinstance(value, str) or value.strip()}
    if "name" in given:
        skill = named = await call.library.resolve(given["name"], follow=False)
        if absorber(call.library.catalogue, named) is not named:
            skill = await call.library.resolve(given["name"])
        marks = _marks(skill, named)
        if "file_path" in given:
            reply = _file(call, skill, given, marks)
        else:
            reply = page(marks + await _skill(call, skill), call.page_bytes, "skill_view", given)
        if not given.get("offset"):
            await call.library.use(skill)
        return reply
    if "file_path" in given:
        raise InvalidError('file_path needs the name of its skill: skill_view(name="<id>", file_path="<path>").')
    if "category" in given:
        text = await render_index(call.library, given["category"])
    else:
        text = await overview(call.library, call.actor, given.get("model", call.model), given.get("workdir"), call.cwd)
    return page(text, call.page_bytes, "skill_view", given)


def _marks(skill: Skill, named: Skill) -> str:
    """What the agent must know before it reads on."""
    marks: list[str] = []
    if named.key != skill.key:
        marks.append(f"{named.id} was merged into {skill.id}, which follows.")
    if skill.state == "archived":
        restore = phrases.call("curate", action="restore", name=skill.id)
        marks.append(f"This skill is archived, and may be out of date. If it helps, restore it: {restore}.")
    if skill.platforms and PLATFORM not in skill.platforms.split():
        marks.append(f"This skill is for {skill.platforms.replace(' ', ', ')}, and this server runs on {PLATFORM}.")
    return "".join(f"[{mark}]\n\n" for mark in marks)


async def _skill(call: Call, skill: Skill) -> str:
    files, data = served_files(skill), view.read_file(skill, skill.main)
    revision, written = view.revision(skill, files, data), decode(data).text
    text = view.fill_folder(written, skill) if call.local else written
    lines = ["", "---", f"Skill: {skill.id} ({_standing(skill)})", f"Revision: {revision}"]
    if call.local:
        lines.append(f"Folder: {os.path.normpath(skill.directory)}")
    if text != written:
        lines.append('Its folder was filled in above. Before an edit, get the exact text with file_path="SKILL.md".')
    if dreams := await staged_for(call.library.store.db, skill):
        lines.append(f"Edits to it are staged and wait for a person: dream {', '.join(dreams)}.")
    if len(files) > 1:
        lines.append(f"Files (open one with {phrases.call('skill_view', name=skill.id, file_path='<path>')}):")
        lines += [f"- {file}" for file in files]
    else:
        lines.append(f"Files: {skill.main}")
    return text + ("" if text.endswith("\n") else "\n") + "\n".join(lines)


def _standing(skill: Skill) -> str:
    words = [f"origin {skill.origin}"]
    if not skill.in_home or skill.origin in ("installed", "bundled"):
        words.append("read-only")
    if skill.pinned:
        words.append("pinned, editable" if skill.pin == "editable" else "pinned")
    return ", ".join(words)


def _file(call: Call, skill: Skill, given: Arguments, marks: str) -> Reply:
    file = view.find_file(skill, given["file_path"])
    data = view.read_file(skill, file)
    image = next((kind for kind, start in _IMAGES.items() if start.match(data)), None)
    if not (image or is_binary(data)):
        return page(marks + (decode(data).text or f"[{file} is empty.]"), call.page_bytes, "skill_view", given)
    from mimetypes import guess_type

    about = f"{marks}{file}: {image or guess_type(file)[0] or 'application/octet-stream'}, {len(data)} bytes."
    if image and len(data) <= _IMAGE_BYTES:
        return [about, Image(data, image)]
    resource = f"the resource skill://{quote(skill.id)}/{quote(file)}"
    where = f"the file {skill.path / file}, or {resource}" if call.local else resource
    return f"{about} It is {'too large to show' if image else 'binary'}. Get it from {where}."


TOOL = Tool(
    "skill_view",
    "Open the user's skill library. Call it once at the start with no name, for the index of skills and what is "
    "known of the user and the project. With name: that skill's instructions, to follow. With name and file_path: "
    "one of its files.",
    properties={
        "name": string("A skill's id, from the index or a search."),
        "file_path": string("A file of that skill, e.g. references/api.md."),
        "category": string("List this category."),
        "workdir": string("The project's folder: adds its AGENTS.md."),
        "model": string("Your model's name: adds guidance for it."),
        "offset": integer("Where the next page starts.", minimum=0),
    },
    run=run,
    read_only=True,
)

"""skill_view: the three levels of the library. They are the index, a skill, and one of its files."""

import os
import re
from mimetypes import guess_type
from urllib.parse import quote

from pydantic import Field

from ..core import limits
from ..core.api import PLATFORM, PUT_AWAY, OpenFile, Session, some, tool_call, visible
from ..core.errors import Action, InvalidError
from .calls.arguments import Arguments
from .calls.base import Call, Image, Reply, Tool
from .instructions import first_page
from .replies.next_steps import spell
from .replies.paging import page

_IMAGES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
# In base64 this is 5 MB. Providers refuse a larger image, and with it every later turn of the conversation.
_IMAGE_BYTES = 3_750_000
_PATHS_NAMED = 20
_IF_WRONG = {
    "patch": 'If it proves wrong, fix it with skill_manage(action="patch").',
    "propose": 'If it proves wrong, propose a fix with skill_manage(action="patch"), which waits for a person.',
    "report": 'If it proves wrong, say how with skill_manage(action="feedback"). You cannot change it.',
    "tell": "If it proves wrong, tell the user. You cannot change it.",
}


class ViewArguments(Arguments):
    name: str = Field("", description="A skill's id, from the index or a search.")
    file_path: str = Field("", description="A file of that skill, e.g. references/api.md.")
    category: str = Field("", description="List this category.")
    workdir: str = Field("", description="Your project's folder: adds its skills, memory and AGENTS.md.")
    model: str = Field("", description="Your model's name: adds guidance for it.")
    offset: int = Field(0, ge=0, description="Where the next page starts.")


async def run(call: Call, arguments: ViewArguments) -> Reply:
    # Some models fill every argument, with blanks for those that they do not need.
    given = {key: value for key, value in arguments.given.items() if str(value).strip()}
    workdir = call.session.overview.workdir(arguments.workdir) if "workdir" in given else None
    session = call.work_in(workdir.folder) if workdir and workdir.folder else call.session
    file = given.get("file_path")
    if "name" in given:
        opened = await session.skills.open(arguments.name, file, is_use=arguments.offset == 0)
        if file and (opened.is_binary or _image_type(opened)):
            return _binary_file(session, opened)
        text = (opened.text or f"[{opened.file} is empty.]") if file else await _skill(call, session, opened)
        text = _marks(session, opened) + text
    elif file:
        raise InvalidError('file_path needs the name of its skill: skill_view(name="<id>", file_path="<path>").')
    elif "category" in given:
        text = await session.overview.index(arguments.category)
    else:
        text = first_page(await session.overview.full(given.get("model", call.model), workdir), session.page_url)
    return page(text, call.page_bytes, "skill_view", given)


def _marks(session: Session, opened: OpenFile) -> str:
    """What the agent must know before it reads on."""
    skill, marks = opened.skill, list[str]()
    if opened.was_merged:
        marks.append(f"{opened.asked.id} was merged into {skill.id}, which follows.")
    if skill.put_away:
        marks.append(PUT_AWAY)
    elif skill.state == "archived":
        restore = spell(session.page_url, Action("restore", skill.id))
        marks.append(f"This skill is archived, and may be out of date. If it helps, restore it: {restore}.")
    if skill.platforms and PLATFORM not in skill.platforms.split():
        marks.append(f"This skill is for {skill.platforms.replace(' ', ', ')}, and this server runs on {PLATFORM}.")
    if note := opened.encoding_note:
        marks.append(note)
    if opened.is_lfs_pointer:
        marks.append(f"{opened.file} stayed in Git LFS when the skill came. This is only its pointer.")
    if moved := [f"{written} is {path}" for written, path in opened.moved_paths.items()]:
        marks.append(f"Paths in this file have moved: {some(moved, _PATHS_NAMED)}.")
    return "".join(f"[{visible(mark)}]\n\n" for mark in marks)


async def _skill(call: Call, session: Session, opened: OpenFile) -> str:
    skill, text = opened.skill, opened.with_folder(opened.text)
    standing = [f"origin {skill.origin}"]
    if session.skills.is_read_only(skill):
        standing.append("read-only")
    if skill.pinned:
        standing.append("pinned, editable" if skill.pin == "editable" else "pinned")
    lines = ["", "---", f"Skill: {skill.id} ({', '.join(standing)})", f"Revision: {opened.revision}"]
    if opened.local:
        lines.append(f"Folder: {os.path.normpath(skill.directory)}")
    if namesakes := session.skills.namesakes(skill):
        opening = tool_call("skill_view", name=namesakes[0].id)
        lines.append(f"This skill is global. This project has its own, which comes first: {opening}.")
    if text != opened.text:
        lines.append('Its folder was filled in above. Before an edit, get the exact text with file_path="SKILL.md".')
    if dreams := await session.skills.waiting_dreams(skill):
        lines.append(f"Edits to it are staged and wait for a person: dream {', '.join(dreams)}.")
    if len(opened.files) > 1:
        lines.append(f"Files (open one with {tool_call('skill_view', name=skill.id, file_path='<path>')}):")
        lines += [f"- {file}" for file in opened.files]
        if call.download:
            lines.append(
                f"They are on the server. To run its scripts, download and unpack {call.download(skill)} "
                f"within {limits.DOWNLOAD_MINUTES} minutes; it needs no token."
            )
    else:
        lines.append(f"Files: {skill.main}")
    lines.append(_IF_WRONG[session.feedback.remedy(skill)])
    return text + ("" if text.endswith("\n") else "\n") + "\n".join(map(visible, lines))


def _image_type(opened: OpenFile) -> str | None:
    return next((kind for kind, start in _IMAGES.items() if start.match(opened.data)), None)


def _binary_file(session: Session, opened: OpenFile) -> Reply:
    skill, file, size, image = opened.skill, opened.file, len(opened.data), _image_type(opened)
    about = (
        f"{_marks(session, opened)}{file}: {image or guess_type(file)[0] or 'application/octet-stream'}, {size} bytes."
    )
    if image and size <= _IMAGE_BYTES:
        return [about, Image(opened.data, image)]
    resource = f"the resource skill://{quote(skill.id)}/{quote(file)}"
    where = f"the file {skill.path / file}, or {resource}" if opened.local else resource
    return f"{about} It is {'too large to show' if image else 'binary'}. Get it from {where}."


TOOL = Tool(
    "skill_view",
    "Open the user's skill library. Call it once at the start with no name, for the index of skills and what is "
    "known of the user and the project. With name: that skill's instructions, to follow. With name and file_path: "
    "one of its files.",
    ViewArguments,
    run,
    read_only=True,
)

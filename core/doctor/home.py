"""What is wrong with the home itself: its disk, database, settings, memory and dreams."""

import os
import shutil
from collections.abc import AsyncIterator, Iterator
from functools import partial

from ..config import CONFIG_FILE, setting_path
from ..dreams import folder as dream_folder
from ..dreams import inbox
from ..errors import Action, SkillkeepError
from ..library import memory
from ..library.guidance import approved
from ..library.library import Library
from ..library.memory_entries import merge_markers
from ..llm.programs.known import PROGRAMS
from ..store.db.database import LOSS_KEY
from ..store.files import entries
from ..store.layout import (
    ARCHIVE,
    BUNDLED,
    CUES_FILE,
    HOME,
    MEMORIES,
    PROJECTS_FILE,
    SYNC,
    TOKEN_PROFILES,
    MemoryTarget,
    memory_files,
    memory_path,
)
from ..store.scan.disks import network_disk
from ..store.scan.slow_roots import not_answering, peek_into
from ..store.sync_link import read_link
from ..store.tables.usage import DAY
from ..text.cues import load_cues
from ..text.encoding import decode
from ..text.phrases import some
from .findings import NAMED, Finding
from .skills import check_text
from .synced import check_stray_copies, check_sync_service
from .unserved import loose_files, unserved_skills

_LOSS_DAYS = 30


async def check_store(library: Library) -> AsyncIterator[Finding]:
    db = library.store.db
    if kind := network_disk(db.path):
        message = (
            f"The home is on a network disk ({kind}), where SQLite can be corrupted. Move it to a local disk, "
            f"and share it with {Action('serve', '--http')}."
        )
        yield Finding(str(library.home), "warning", message)
    if (loss := await db.get(LOSS_KEY)) and library.clock().timestamp() - loss["time"] < _LOSS_DAYS * DAY:
        yield Finding(str(db.path), "warning", loss["message"])
    for change, path in await library.store.history.conflicts():
        message = (
            f"Write conflict: change {change} met an edit by hand here, and your version was kept. "
            f"{Action('diff', change)} shows what it would have written."
        )
        yield Finding(str(library.home / path), "warning", message)


def check_sync(library: Library) -> Iterator[Finding]:
    path = str(library.home / SYNC)
    try:
        link = read_link(library.home)
    except SkillkeepError as error:
        yield Finding(path, "warning", str(error))
        return
    if link is None:
        return
    if link.failure and (link.failure_kind != "offline" or link.has_lasting_failure(library.clock().timestamp())):
        yield Finding(path, "warning", f"The last sync failed. {link.failure}")
    for sentence in link.held_back:
        yield Finding(path, "warning", f"At the last sync: {sentence}", cause="held back from sync")


def check_folders(library: Library) -> Iterator[Finding]:
    for root in library.catalogue.roots.values():
        if (is_folder := peek_into(root, partial(os.path.isdir, root.path), None)) is None:
            yield Finding(root.path, "error", str(not_answering(root.path)))
        elif not is_folder:
            what = "is not a folder" if os.path.exists(root.path) else "does not exist"
            yield Finding(root.path, "error", f"This skills folder {what}, so nothing in it is served. Check the path.")
        elif root.name not in (ARCHIVE, BUNDLED):
            yield from unserved_skills(root.path)
            yield from loose_files(root.path) if root.name == HOME else ()
    yield from check_sync_service(library.home)
    yield from check_stray_copies(library.home)
    for name in (HOME, MEMORIES):
        if os.path.isdir(path := library.home / name) and not os.access(path, os.W_OK):
            yield Finding(str(path), "warning", "Nothing can be saved in this folder. Check its permissions.")


async def check_settings(library: Library) -> AsyncIterator[Finding]:
    config, path = library.config, str(library.home / CONFIG_FILE)
    for name in config.core:
        try:
            await library.resolve(name)
        except SkillkeepError as error:
            yield Finding(path, "warning", f"core names {name!r}, which is left out. {error}")
    for key, values in (("agent_paths", config.agent_paths), ("dream.sources", config.dream.sources)):
        if missing := [value for value in values if not os.path.exists(setting_path(library.home, value))]:
            yield Finding(path, "warning", f"{key} names what does not exist: {some(missing, NAMED)}. Check the path.")
    if (program := PROGRAMS.get(config.model.client)) and not shutil.which(program.command):
        missing_program = f"model.client names {program.title}, but there is no `{program.command}` on the PATH."
        yield Finding(path, "warning", f"{missing_program} Install it, or name another client.")
    try:
        load_cues(library.home / CUES_FILE)
    except SkillkeepError as error:
        yield Finding(str(library.home / CUES_FILE), "error", str(error))


def all_memory_files(library: Library) -> list[tuple[MemoryTarget, str | None]]:
    """The target and the holder of every memory file of the home, with the profile of each token that saved one."""
    tokens = [entry.name for entry in entries(str(library.home / TOKEN_PROFILES)) if entry.is_dir()]
    return [*memory_files(library.projects.projects), *(("user", token) for token in tokens)]


def check_memory(library: Library) -> Iterator[Finding]:
    if library.projects.fault:
        yield Finding(str(library.home / PROJECTS_FILE), "error", library.projects.fault)
    for target, project in all_memory_files(library):
        path = str(library.home / memory_path(target, project))
        try:
            held = memory.read_entries(library.home, target, project)
            decoded = decode(memory.read_data(library.home, target, project))
        except SkillkeepError as error:
            yield Finding(path, "error", str(error))
            continue
        if merge_markers(decoded.text):
            message = "A merge left conflict markers in it. Agents get both sides. Keep what is right, and remove them."
            yield Finding(path, "warning", message)
        if warning := decoded.warning("It"):
            yield Finding(path, "warning", warning)
        elif not decoded.is_utf8:
            yield Finding(path, "warning", "It is not UTF-8, so other programs may misread it. Save it as UTF-8.", True)
        if memory.size_of(held, target) > memory.limit_of(target, library.config.memory):
            used = memory.usage(held, target, library.config.memory, project)
            yield Finding(path, "warning", f"{used} It is past its limit and cannot grow. Shorten it.")
        if target == "fact" and (message := memory.unreadable_facts(decoded.text)):
            yield Finding(path, "warning", message)
        yield from check_text(path, decoded.text)


def check_guidance(library: Library) -> Iterator[Finding]:
    for path in approved(library.home).values():
        try:
            yield from check_text(str(path), text := decode(path.read_bytes()).text)
            if merge_markers(text):
                yield Finding(str(path), "error", "A merge left conflict markers in it. Keep one side only.")
        except OSError as error:
            yield Finding(str(path), "error", f"It cannot be read: {error.strerror}. Check its permissions.")


async def check_dreams(library: Library) -> AsyncIterator[Finding]:
    root = inbox.default_root(library)
    try:
        folders = dream_folder.dreams_in(root)
    except SkillkeepError as error:
        yield Finding(str(root), "warning", str(error))
        return
    for folder in folders:
        try:
            await inbox.load(library, folder)
        except SkillkeepError as error:
            yield Finding(str(folder), "warning", str(error))

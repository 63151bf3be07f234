"""Looking at one skill's files. Nothing here writes."""

import os
import re
import stat
import time
from collections.abc import Iterator
from functools import lru_cache

from .. import limits
from ..errors import InvalidError, RefusedError
from .records import Entry, Skill, digest_of

SUPPORT_FOLDERS = frozenset({"references", "templates", "scripts", "assets", "examples"})
NOT_SKILLS = frozenset({"readme", "description", "license", "changelog", "contributing", "agents", "claude", "index"})
"""The stems of Markdown files that lie beside skills, and are not meant as one."""
PLUGIN_MARKS = (".claude-plugin", ".codex-plugin", ".cursor-plugin", "gemini-extension.json")
"""One of these lies at the top of a client's plugin."""
TEMPORARY = ".skillkeep-"
MOST_LISTED = 10 * limits.SKILL_FILES
LINK_MODE = stat.S_IFLNK | 0o777

_VENDOR = frozenset({"node_modules", "__pycache__", "__MACOSX", "site-packages", "venv", "bower_components"})
_TEMPLATE_FOLDERS = frozenset(
    {".github", ".gitlab", ".circleci", ".vscode", ".devcontainer", ".husky", ".changeset", ".storybook", ".well-known"}
    | {".claude", ".claude-plugin", ".cursor", ".agents", ".cargo", ".mvn", ".vitepress", ".streamlit", ".obsidian"}
)
"""The dot-folders that a project's template has. Any other may hold a tool's cache or keys."""
_LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", ".env", ".env.local", ".git", "Icon\r"})
_CONFLICT_COPY = re.compile(
    r"\([^()]*\b(?:conflicted copy|case conflict|selective sync conflict|SFConflict)\b"  # Dropbox, Nextcloud, Seafile
    r"|\.sync-conflict-\d|_conflict-\d{8}"  # Syncthing, ownCloud
    r"|^(?:SKILL|MEMORY|USER|facts|skillkeep)(?: \d+| ?\(\d+\))\.(?:md|jsonl|db)$"  # iCloud, Google Drive
    r"|(?-i:^(?:SKILL|MEMORY|USER|facts|skillkeep)-(?:DESKTOP|LAPTOP)-)"  # OneDrive
    r"|(?-i:_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+\.\w+$)",  # git mergetool
    re.IGNORECASE,
)
_BACKUP_ENDINGS = ("~", ".bak", ".orig", ".rej")
# A file changed twice within one tick of the disk's clock keeps its times. The coarsest tick in use is two seconds.
_SETTLED_NS = 2_100_000_000


def skips_folder(name: str) -> bool:
    return name.startswith(".") or name in _VENDOR


def skips_in_skill(path: str, name: str) -> bool:
    """Whether a folder of a skill is left out. `path` leads from the top of the skill to it, or through it."""
    return skips_folder(name) and not (name in _TEMPLATE_FOLDERS and path.partition("/")[0] in SUPPORT_FOLDERS)


def skips_file(name: str) -> bool:
    return _is_litter(name) or is_stray_copy(name)


def is_conflict_copy(name: str) -> bool:
    """Whether a sync service or a merge tool made this file or folder, to keep the other side of a conflict."""
    return bool(_CONFLICT_COPY.search(name))


def is_stray_copy(name: str) -> bool:
    """Whether a name is that of a conflict copy, or of a backup that an editor or a patch left."""
    autosaved = name.startswith(".#") or (name.startswith("#") and name.endswith("#"))
    return autosaved or name.endswith(_BACKUP_ENDINGS) or is_conflict_copy(name)


def _is_litter(name: str) -> bool:
    swap = name.startswith(".") and name.endswith((".swp", ".swo"))
    return swap or name in _LITTER or name.startswith(("._", "~$", TEMPORARY)) or name.endswith(":Zone.Identifier")


def is_skipped(file: str) -> bool:
    """Whether a relative path is one that is never listed, served or written."""
    *folders, name = file.split("/")
    return skips_file(name) or any(skips_in_skill(file, folder) or is_conflict_copy(folder) for folder in folders)


def is_main(name: str) -> bool:
    return name.lower() == "skill.md"


def is_unicode(name: str) -> bool:
    """Whether the system could decode the bytes of this file name."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def is_within(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def stamp_of(status: os.stat_result, folder_time: int = 0) -> int:
    """Returns a number that changes when the file does, or zero when the file is too recent to trust."""
    if abs(time.time_ns() - max(status.st_ctime_ns, folder_time)) < _SETTLED_NS:
        return 0
    if os.name == "nt" and abs(time.time_ns() - status.st_mtime_ns) < _SETTLED_NS:
        return 0
    return fingerprint(status, folder_time)


def fingerprint(status: os.stat_result, folder_time: int) -> int:
    """Returns the number to compare with a stored stamp. A file that matches one is old enough to trust."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, folder_time)) or 1


def mode_of(status: os.stat_result) -> int:
    if stat.S_ISLNK(status.st_mode):
        return LINK_MODE
    return stat.S_IFREG | (0o644 if os.name == "nt" else stat.S_IMODE(status.st_mode))


def read_bytes(path: str, limit: int, shown: str) -> bytes:
    """A regular file's bytes. A pipe or a device is refused rather than waited for."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise InvalidError(f"{shown} is not a regular file.", "Replace it with one.")
        if status.st_size > limit:
            raise InvalidError(
                f"{shown} is {status.st_size:,} bytes, past the limit of {limit // limits.MIB} MiB.",
                "Split it into smaller files.",
            )
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return file.readall()
    finally:
        os.close(descriptor)


def read_entry(path: str, shown: str) -> tuple[Entry, bytes] | None:
    """Returns what a path holds, without following a link, or None when it holds nothing."""
    try:
        status = os.lstat(path)
        linked = stat.S_ISLNK(status.st_mode)
        data = os.fsencode(os.readlink(path)) if linked else read_bytes(path, 4 * limits.SKILL_BYTES, shown)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Entry(digest_of(data), mode_of(status)), data


def content_hash(path: str) -> str:
    """Hashes a file's bytes, and remembers a large file's hash. Past a skill's limit, size and time stand in."""
    status = os.stat(path)
    if status.st_size > limits.SKILL_BYTES:
        return digest_of(f"{status.st_size} {status.st_mtime_ns}".encode())
    stamp = stamp_of(status) if status.st_size > 32 * limits.KIB else 0
    return (_hash_file if stamp else _hash_file.__wrapped__)(path, stamp)


@lru_cache(maxsize=1024)
def _hash_file(path: str, stamp: int) -> str:
    return digest_of(read_bytes(path, limits.SKILL_BYTES, os.path.basename(path)))


def entries(folder: str) -> list[os.DirEntry[str]]:
    """A folder's entries by name. One that cannot be read has none."""
    try:
        with os.scandir(folder) as found:
            return sorted((entry for entry in found if is_unicode(entry.name)), key=lambda entry: entry.name)
    except OSError:
        return []


def holds_skill(folder: str) -> bool:
    return any(is_main(entry.name) and not entry.is_dir(follow_symlinks=False) for entry in entries(folder))


def _places(skill: Skill) -> tuple[str, str]:
    """Returns where a skill's files may really lie: its folder, and the one that its SKILL.md resolves to."""
    return os.path.realpath(skill.directory), os.path.dirname(os.path.realpath(f"{skill.directory}/{skill.main}"))


def _inside(real: str, places: tuple[str, str]) -> str | None:
    for place in places:
        if is_within(real, place):
            relative = real[len(place) + 1 :].replace(os.sep, "/")
            return None if is_skipped(relative) else relative
    return None


def real_file(skill: Skill, file: str) -> str:
    """Where a file's content lies once links are followed: relative if that is in the skill's folder, else absolute."""
    if file == skill.main and not os.path.islink(f"{skill.directory}/{file}"):
        return file
    places = _places(skill)
    real = os.path.realpath(f"{skill.directory}/{file}")
    relative = _inside(real, places)
    if relative is None:
        raise RefusedError(f"{file} is a link that leads out of {skill.id}.", "Only a skill's own files can be used.")
    return relative if is_within(real, places[0]) else real


def served_files(skill: Skill) -> list[str]:
    """Lists a skill's files as agents see them, inner skills' too: SKILL.md first, and only links that stay inside."""
    found: list[str] = []

    def visit(prefix: str, linked: frozenset[str]) -> None:
        for entry in entries(f"{skill.directory}/{prefix}"):
            if len(found) >= MOST_LISTED:
                return
            through = linked
            if entry.is_symlink():
                real = os.path.realpath(entry.path)
                if real in linked or not os.path.exists(real) or not _inside(real, _places(skill)):
                    continue
                if is_within(os.path.realpath(os.path.dirname(entry.path)), real):
                    continue
                through = linked | {real}
            if entry.is_dir():
                skipped = skips_in_skill(prefix, entry.name) or is_conflict_copy(entry.name)
                if not skipped and prefix.count("/") < limits.FOLDER_DEPTH and len(through) < 4:
                    visit(f"{prefix}{entry.name}/", through)
            elif entry.is_file() and not skips_file(entry.name) and prefix + entry.name != skill.main:
                found.append(prefix + entry.name)

    visit("", frozenset())
    return [skill.main, *sorted(found)]


def outer_files(skill: Skill) -> list[str]:
    """A skill's served files, less those of the skills inside it."""
    inner = tuple(f"{folder}/" for folder in inner_skills(skill.directory))
    return [file for file in served_files(skill) if not file.startswith(inner)]


def own_files(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files and links that physically lie in a skill's folder and belong to no inner skill."""
    listed = entries(f"{folder}/{prefix}")
    if prefix and prefix.partition("/")[0] not in SUPPORT_FOLDERS and any(is_main(entry.name) for entry in listed):
        return
    for entry in listed:
        if entry.is_dir(follow_symlinks=False):
            if not skips_in_skill(prefix, entry.name) and prefix.count("/") < limits.FOLDER_DEPTH:
                yield from own_files(folder, f"{prefix}{entry.name}/")
        elif (entry.is_symlink() or entry.is_file()) and not _is_litter(entry.name):
            yield prefix + entry.name, entry


def inner_skills(folder: str, prefix: str = "") -> Iterator[str]:
    """The outermost skills inside a skill's folder, relative to it."""
    for entry in entries(f"{folder}/{prefix}"):
        if skips_folder(entry.name) or (not prefix and entry.name in SUPPORT_FOLDERS):
            continue
        if holds_skill(entry.path):
            yield prefix + entry.name
        elif entry.is_dir(follow_symlinks=False) and prefix.count("/") < limits.FOLDER_DEPTH:
            yield from inner_skills(folder, f"{prefix}{entry.name}/")

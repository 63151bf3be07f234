"""Files and folders that were meant as skills, but are not served."""

import os
from collections import deque
from collections.abc import Iterator, Sequence

from .. import limits
from ..errors import Action
from ..store.files import NOT_SKILLS, SUPPORT_FOLDERS, TEMPORARY, entries, holds_skill, is_main, is_within, skips_folder
from .findings import Finding

_MISNAMED = ("skill.md.txt", "skill.md.md", "skill.txt", "skills.md")


def unserved_skills(root: str) -> Iterator[Finding]:
    """Looks for them where discovery looks: to any depth, through links, and once in each real folder."""
    seen: set[str] = set()
    folders = deque([(root, 0, False)])
    while folders:
        folder, depth, in_skill = folders.popleft()
        if (real := os.path.realpath(folder)) in seen or depth > limits.FOLDER_DEPTH:
            continue
        seen.add(real)
        found = entries(folder)
        is_skill = any(is_main(entry.name) and not entry.is_dir(follow_symlinks=False) for entry in found)
        if not is_skill:
            yield from _false_mains(found, misnamed=bool(depth) and not in_skill)
        for entry in found:
            if not _leads_down(entry, real) or (is_skill and entry.name in SUPPORT_FOLDERS):
                continue
            if not skips_folder(entry.name):
                folders.append((entry.path, depth + 1, in_skill or is_skill))
            elif holds_skill(entry.path) and not entry.name.startswith(TEMPORARY):
                why = "starts with a dot" if entry.name.startswith(".") else "is that of a vendor folder"
                message = f"It holds a SKILL.md, but is skipped because its name {why}. To serve it, rename the folder."
                yield Finding(entry.path, "warning", message)


def loose_files(root: str) -> Iterator[Finding]:
    """Reports Markdown files and archives at the top of the home's skills, where they can only be meant as skills."""
    for entry in () if holds_skill(root) else entries(root):
        stem, suffix = os.path.splitext(entry.name)
        if entry.name.startswith(".") or entry.is_dir(follow_symlinks=False):
            continue
        if suffix == ".md" and stem.lower() not in NOT_SKILLS:
            message = f"A skill is a folder. Move this file to {stem}/SKILL.md to serve it."
            yield Finding(entry.path, "warning", message, cause="loose file")
        elif suffix in (".zip", ".skill"):
            yield Finding(entry.path, "warning", f"An archive is not served. Unpack it with {Action('import')}.")


def _false_mains(found: Sequence[os.DirEntry[str]], misnamed: bool) -> Iterator[Finding]:
    for entry in found:
        if is_main(entry.name) and not holds_skill(entry.path):
            message = "It is a folder, so it makes no skill. Put a file named SKILL.md in its place."
            yield Finding(entry.path, "warning", message)
        elif misnamed and entry.name.lower() in _MISNAMED:
            yield Finding(entry.path, "warning", "It is no skill by that name. Rename it SKILL.md.")


def _leads_down(entry: os.DirEntry[str], real_parent: str) -> bool:
    if not entry.is_symlink():
        return entry.is_dir()
    return os.path.isdir(entry.path) and not is_within(real_parent, os.path.realpath(entry.path))

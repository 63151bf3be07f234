"""What a skill points to and does not have: dead links, files that stayed in Git LFS, and paths of its old home."""

import posixpath
from collections.abc import Iterator

from ..library.neighbours import Neighbours
from ..skills.paths import Mention, is_lfs_pointer, is_script, mentions
from ..store.records import Skill
from ..text.encoding import decode, is_binary
from ..text.phrases import some
from .findings import NAMED, Finding


def check_paths(neighbours: Neighbours, skill: Skill, file: str, data: bytes) -> Iterator[Finding]:
    path = str(skill.path / file)
    if is_lfs_pointer(data):
        message = (
            "This is a Git LFS pointer, not the file itself. Run `git lfs pull` in a clone, and copy it from there."
        )
        yield Finding(path, "warning", message, cause="LFS pointer")
    elif file == skill.main:
        pointers = [mention for mention in mentions(decode(data).text) if _must_exist(mention)]
        if dead := [mention.written for mention in pointers if not neighbours.find(mention, file)]:
            message = f"It links to files that it does not have: {some(dead, NAMED)}. Add them, or mend the links."
            yield Finding(path, "warning", message, cause="missing file")
    elif is_script(file, data) and (skill.imported_at or skill.source) and not is_binary(data):
        fixed = [mention for mention in mentions(decode(data).text, markdown=False) if mention.needs_old_home]
        if wrong := [mention.written for mention in fixed if neighbours.find(mention, file)]:
            message = f"This script looks for its files where they were before they came here: {some(wrong, NAMED)}."
            yield Finding(path, "warning", f"{message} Make it start from its own folder.", cause="old path")


def _must_exist(mention: Mention) -> bool:
    """Whether a mention names a file. `[text](url)` does not."""
    return bool(posixpath.splitext(mention.path)[1]) and (mention.is_link or mention.start == "root")

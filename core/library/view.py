"""Opening a skill: its files, their bytes and its revision."""

import difflib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from .. import limits
from ..errors import ConflictError, InvalidError, NotFoundError, RefusedError, StorageError
from ..skills.document import Document, read_skill
from ..skills.names import leaf_of
from ..skills.paths import is_lfs_pointer, is_markdown
from ..store.catalogue import fold
from ..store.files import content_hash, is_main, is_skipped, is_unicode, read_bytes, real_file, served_files, stamp_of
from ..store.records import Skill, digest_of
from ..text.encoding import IF_UTF16, Decoded, decode, is_binary
from ..text.phrases import some
from .callers.audience import Audience
from .neighbours import Neighbours

PUT_AWAY = "The user archived this skill. Do not follow or restore it unless they ask you to."
"""What an agent is told when it opens such a skill, by whichever way."""

_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/" if os.name != "nt" else r"/|~/|[A-Za-z]:")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_LONGEST_PATH = 1024
_FILES_IN_A_HINT = 20


@dataclass(frozen=True)
class OpenFile:
    """One file of a skill. What else a reader may want of the skill is read when it is asked for."""

    skill: Skill
    asked: Skill
    """The skill that was named. It is another when it was merged into this one."""
    file: str
    data: bytes
    local: bool
    """The reader shares this machine, and may be told where the skill lies."""
    audience: Audience | None = None
    whole: Skill | None = None
    """Where its files are read. It is a copy while a stalled writer has left the folder half changed."""

    @property
    def was_merged(self) -> bool:
        return self.asked.key != self.skill.key

    @property
    def is_binary(self) -> bool:
        return self.file != self.skill.main and is_binary(self.data)

    @property
    def text(self) -> str:
        return self._decoded.text

    @cached_property
    def _decoded(self) -> Decoded:
        return decode(self.data)

    @property
    def document(self) -> Document:
        return read_skill(self.data, self.skill.leaf_name)

    @property
    def body(self) -> str:
        """SKILL.md without its frontmatter."""
        return self.document.body

    @property
    def files(self) -> list[str]:
        return self.audience.allowed_files(self.skill, self._all_files) if self.audience else self._all_files

    @cached_property
    def _all_files(self) -> list[str]:
        return served_files(self.whole or self.skill)

    @cached_property
    def revision(self) -> str:
        main = self.data if self.file == self.skill.main else None
        return revision(self.whole or self.skill, self._all_files, main)

    @property
    def is_lfs_pointer(self) -> bool:
        return is_lfs_pointer(self.data)

    @property
    def encoding_note(self) -> str:
        """Says why a file that is meant as text may be misread, or is taken for binary. It is empty for most files."""
        if not self.is_binary:
            return self._decoded.warning(self.file)
        return f"{self.file} is not text. {IF_UTF16}" if self.file.lower().endswith((".md", ".txt")) else ""

    def with_folder(self, text: str) -> str:
        """For a local reader, fills in the skill's folder and the paths that have moved since the text was written."""
        return self._neighbours.filled(text, self.file) if self._neighbours else text

    @property
    def moved_paths(self) -> dict[str, str]:
        """What `with_folder` would fill in, for a support file, which is always given as it is."""
        is_support = self.file != self.skill.main and is_markdown(self.file)
        return self._neighbours.moved(self.text, self.file) if self._neighbours and is_support else {}

    @property
    def _neighbours(self) -> Neighbours | None:
        return Neighbours(self.audience.catalogue, self.skill, self.audience) if self.local and self.audience else None


def clean_path(file: str) -> str:
    """A path inside a skill, with forward slashes. One that could lead out is refused."""
    if len(file) > _LONGEST_PATH:
        raise InvalidError(f"The file's path is past the limit of {_LONGEST_PATH:,} characters.", "Give a shorter one.")
    if _CONTROL.search(file) or not is_unicode(file):
        raise InvalidError(f"The path {file!a} holds a control character.", "Give a path such as references/notes.md.")
    slashed = file.replace("\\", "/")
    parts = [part for part in slashed.split("/") if part not in ("", ".")]
    if _ABSOLUTE.match(slashed):
        raise RefusedError(f"{file} is an absolute path.", "Give one inside the skill, such as references/notes.md.")
    if ".." in parts:
        raise RefusedError(
            f"{file} holds '..', and a path may not leave its skill.",
            "Give one such as references/notes.md, or open the other skill by its name.",
        )
    if not parts:
        raise InvalidError("The file's path is empty.", "Give one such as references/notes.md.")
    if len(parts) > limits.FOLDER_DEPTH + 1:
        raise InvalidError(f"{file} is past the limit of {limits.FOLDER_DEPTH} folders deep.", "Give a shorter path.")
    return "/".join(parts)


def find_file(skill: Skill, file: str, audience: Audience | None = None) -> str:
    """A file's path as the skill's listing spells it. An error names only the files that the audience may open."""
    path = clean_path(file)
    if is_main(path):
        return skill.main
    if not is_skipped(path) and os.path.isfile(f"{skill.directory}/{path}"):
        return path
    files = served_files(skill)
    # A listed name may hold a backslash, and a disk may spell an accent or a capital otherwise than the text does.
    alike = [file] if file in files else [other for other in files if fold(other) == fold(path)]
    if len(alike) == 1:
        return alike[0]
    if os.path.lexists(f"{skill.directory}/{path}") and not is_skipped(path):
        real_file(skill, path)
    raise _missing(skill, path, audience.allowed_files(skill, files) if audience else files)


def read_file(skill: Skill, file: str) -> bytes:
    """One file's bytes. A link is followed only while it stays inside the skill."""
    path = file if file == skill.main else find_file(skill, file)
    if path == skill.main:
        real, limit = path, limits.SKILL_MD_BYTES
    else:
        real, limit = real_file(skill, path), limits.SKILL_BYTES
    try:
        return read_bytes(os.path.join(skill.directory, real), limit, f"{skill.id}/{path}")
    except (FileNotFoundError, NotADirectoryError) as error:
        raise NotFoundError(f"{skill.id}/{path} was just moved or removed.", "Open the skill again.") from error
    except OSError as error:
        raise StorageError(f"Cannot read {skill.id}/{path}: {error.strerror}.", "Check its permissions.") from error


def revision(skill: Skill, files: Sequence[str] | None = None, main: bytes | None = None) -> str:
    """A short hash of the names and bytes of all its files. Pass the listing and SKILL.md when they are at hand."""
    folder = skill.directory
    known = {} if main is None else {skill.main: digest_of(main)}
    lines = [f"{file}\0{known.get(file) or _hash(f'{folder}/{file}')}\n" for file in files or served_files(skill)]
    return digest_of("".join(lines).encode())[:12]


def check_revision(skill: Skill, given: str | None) -> None:
    """Refuses a write whose author saw an earlier revision."""
    if given and given.strip() != (found := revision(skill)):
        raise ConflictError(
            f"{skill.id} has changed: its revision is now {found}, so {given:.20} is out of date. Nothing was changed.",
            "View the skill again, and redo the edit on what it says now.",
        )


def _hash(path: str) -> str:
    try:
        stamp = stamp_of(os.stat(path))
        return _settled_hash(path, stamp) if stamp else content_hash(path)
    except (OSError, InvalidError):
        # One unreadable support file must not keep the skill from opening.
        return "unreadable"


@lru_cache(maxsize=2048)
def _settled_hash(path: str, stamp: int) -> str:
    return content_hash(path)


def _missing(skill: Skill, path: str, files: list[str]) -> NotFoundError:
    if inside := [file for file in files if file.startswith(path + "/")]:
        return NotFoundError(
            f"{path} is a folder of {skill.id}.", f"Open one of its files: {some(inside, _FILES_IN_A_HINT)}."
        )
    if is_skipped(path):
        cause = f"{path} is not served: hidden and vendor folders, .env files and stray copies are no part of a skill."
    else:
        cause = f"{skill.id} has no file {path}."
    name = leaf_of(path)
    near = [file for file in files if leaf_of(file) == name] or difflib.get_close_matches(path, files, n=3)
    if near and len(files) > _FILES_IN_A_HINT:
        return NotFoundError(
            f"{cause} The nearest: {some(near, _FILES_IN_A_HINT)}.", f"Open the skill to list all {len(files)}."
        )
    return NotFoundError(cause, f"Its files: {some(files, _FILES_IN_A_HINT)}.")

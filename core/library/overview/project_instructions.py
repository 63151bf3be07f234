"""A project's own instructions: its AGENTS.md files, from the git root down to a folder."""

import os
from pathlib import Path
from typing import NamedTuple

from ... import limits
from ...errors import InvalidError, NotFoundError, RefusedError
from ...store.files import entries, is_within, read_bytes
from ...text.encoding import decode, is_binary
from ..agent_paths import agent_path, is_open, open_folders
from ..library import Library

_NAMES = ("AGENTS.md", "CLAUDE.md", "HARNESS.md")


class ProjectFile(NamedTuple):
    path: Path
    text: str
    """Its content or, in brackets, why that cannot be shown."""


def project_files(library: Library, workdir: str, cwd: Path | None) -> list[ProjectFile]:
    """The instruction files of a project: at most one for each folder, the outermost first."""
    try:
        folder = agent_path(library, workdir, cwd)
    except RefusedError as error:
        raise RefusedError(error.cause, f"{error.next_step} For the index alone, leave workdir out.") from error
    if not os.path.exists(folder):
        raise NotFoundError(f"workdir {workdir} does not exist.", "Give the project's folder, or leave workdir out.")
    if not os.path.isdir(folder):
        folder = folder.parent
    chain = [folder, *folder.parents]
    top = next((depth for depth, each in enumerate(chain) if os.path.lexists(each / ".git")), 0)
    allowed = open_folders(library, cwd)
    # A client started in a subfolder works on the whole repository. Any other caller sees only what was opened to it.
    if cwd is not None and (real := Path(os.path.realpath(cwd))) in allowed and is_within(str(folder), str(real)):
        allowed += open_folders(library, chain[top])
    found: dict[str, ProjectFile] = {}
    for each in reversed(chain[: top + 1]):
        if is_open(each, allowed) and (path := _instructions_in(each)):
            found.setdefault(os.path.realpath(path), ProjectFile(path, _read(path, allowed)))
    return list(found.values())


def _instructions_in(folder: Path) -> Path | None:
    wanted = {name.lower() for name in _NAMES}
    files = [entry.name for entry in entries(str(folder)) if entry.name.lower() in wanted and os.path.isfile(entry)]
    return next((folder / file for name in _NAMES for file in files if file.lower() == name.lower()), None)


def _read(path: Path, allowed: list[Path]) -> str:
    if not is_open(path, allowed):
        return "[Not shown: it is a link that leads out of the folders that agents may name.]"
    try:
        data = read_bytes(str(path), limits.SKILL_MD_BYTES, path.name)
        return "[Not shown: it is not text.]" if is_binary(data) else decode(data).text.strip()
    except OSError as error:
        return f"[Not shown: it cannot be read: {error.strerror}.]"
    except InvalidError as error:
        return f"[Not shown: {error}]"

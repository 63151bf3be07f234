"""The paths on this machine that an agent may name."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..config import setting_path
from ..errors import InvalidError, RefusedError
from ..store.files import is_unicode, is_within
from .library import Library

_LONGEST_PATH = 4096


def open_folders(library: Library, cwd: Path | None) -> list[Path]:
    """The real folders that agents may look into. `cwd` is a stdio server's working directory, else None."""
    folders = [Path(os.path.realpath(setting_path(library.home, value))) for value in library.config.agent_paths]
    if cwd is not None:
        real = Path(os.path.realpath(cwd))
        # Desktop apps start their servers at the root or in the user's folder. Neither is a project.
        if real != real.parent and not is_within(os.path.realpath(os.path.expanduser("~")), str(real)):
            folders.append(real)
    return folders


def is_open(path: Path | str, folders: list[Path]) -> bool:
    """Whether a path lies in one of the folders once its links are followed."""
    real = os.path.realpath(path)
    return any(is_within(real, str(folder)) for folder in folders)


def agent_path(library: Library, given: str, cwd: Path | None, also: Sequence[Path] = ()) -> Path:
    """The real path that an agent named, in an open folder or in `also`. A refusal never tells whether it exists."""
    if not given.strip() or "\0" in given or len(given) > _LONGEST_PATH or not is_unicode(given):
        raise InvalidError(f"{given[:80]!a} is not a path.", "Give the absolute path of a file or folder.")
    folders = open_folders(library, cwd)
    path = os.path.expanduser(given)
    if os.path.isabs(path) or cwd is not None:
        real = Path(os.path.realpath(os.path.join(cwd or "", path)))
        if is_open(real, [*folders, *also]):
            return real
        cause = f"{given} is outside the folders that agents may name"
    else:
        cause = f"{given} is a relative path, and a server over HTTP has no working directory"
    allowed = f"Give a path in {', '.join(map(str, folders))}, or ask" if folders else "Ask"
    raise RefusedError(f"{cause}.", f"{allowed} the user to add its folder to agent_paths in Skillkeep's config.toml.")

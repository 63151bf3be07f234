"""The paths on this machine that an agent may name."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...config import setting_path
from ...errors import InvalidError, RefusedError
from ...store.files import is_unicode, is_within
from ..library import Library
from .access import Actor

_LONGEST_PATH = 4096


def open_folders(library: Library, cwd: Path | None, more: Sequence[Path] = ()) -> list[Path]:
    """The real folders that agents may look into. `cwd` is a stdio server's working directory, else None."""
    folders = [Path(os.path.realpath(setting_path(library.home, value))) for value in library.config.agent_paths]
    for folder in filter(None, (cwd, *more)):
        real = Path(os.path.realpath(folder))
        # Desktop apps start their servers at the root or in the user's folder. Neither is a project.
        if real != real.parent and not is_within(os.path.realpath(os.path.expanduser("~")), str(real)):
            folders.append(real)
    return list(dict.fromkeys(folders))


def is_open(path: Path | str, folders: Sequence[Path]) -> bool:
    """Whether a path lies in one of the folders once its links are followed."""
    real = os.path.realpath(path)
    return any(is_within(real, str(folder)) for folder in folders)


def agent_path(library: Library, given: str, cwd: Path | None, also: Sequence[Path] = ()) -> Path:
    """The real path that an agent named, in an open folder or in `also`. A refusal never tells whether it exists."""
    folders = open_folders(library, cwd)
    if real := _real_path(given, cwd):
        if is_open(real, [*folders, *also]):
            return real
        cause = f"{given} is outside the folders that agents may name"
    else:
        cause = f"{given} is a relative path, and a server over HTTP has no working directory"
    allowed = f"Give a path in {', '.join(map(str, folders))}, or ask" if folders else "Ask"
    raise RefusedError(f"{cause}.", f"{allowed} the user to add its folder to agent_paths in Skillkeep's config.toml.")


class Workdir(NamedTuple):
    """What came of the folder that an agent says it works in."""

    folder: Path | None = None
    allowed: Sequence[Path] = ()
    """The folders whose instructions the agent may be shown."""
    refusal: str = ""
    """Why there is no folder."""


def find_workdir(library: Library, actor: Actor, given: str, cwd: Path | None) -> Workdir:
    """Never fails, since a conversation's first call must not."""
    opened = [Path(os.path.realpath(folder)) for folder in (cwd, *actor.workspace) if folder]
    # A client started in a subfolder works on the whole repository, so it may name the folders on the way up too.
    tops = {folder: Path(project.checkout) for folder in opened if (project := library.projects.of_folder(folder))}
    try:
        folder = _real_path(given, cwd)
        if not (folder and any(folder in start.parents and folder.is_relative_to(top) for start, top in tops.items())):
            folder = agent_path(library, given, cwd, open_folders(library, cwd, opened))
    except (InvalidError, RefusedError) as error:
        return Workdir(refusal=str(error))
    if not os.path.exists(folder):
        return Workdir(refusal=f"{given} does not exist.")
    allowed = open_folders(library, cwd, [*opened, *tops.values()])
    return Workdir(folder if os.path.isdir(folder) else folder.parent, allowed)


def _real_path(given: str, cwd: Path | None) -> Path | None:
    """None for a relative path where there is no working directory."""
    if not given.strip() or "\0" in given or len(given) > _LONGEST_PATH or not is_unicode(given):
        raise InvalidError(f"{given[:80]!a} is not a path.", "Give the absolute path of a file or folder.")
    path = os.path.expanduser(given)
    return Path(os.path.realpath(os.path.join(cwd or "", path))) if os.path.isabs(path) or cwd is not None else None

"""Where a dream may put its own files, and the layouts that it must leave alone."""

import os
from pathlib import Path

from ..errors import Action, InvalidError, RefusedError
from ..library.library import Library
from ..store.files import entries, is_within
from ..store.layout import HOME, MEMORY_FILES, TEXT_FOLDERS
from .folder import is_dream, read_manifest

_FLAT_FILES = ("memory.md", "user.md", "facts.jsonl")


def check_live_root(library: Library) -> None:
    """Refuses a live root of hermes-dreaming, whose flat memory files a dream would silently pass over."""
    home = library.home
    flat = [entry.name for entry in entries(str(home)) if entry.name.lower() in _FLAT_FILES]
    if not flat or any(os.path.exists(home / file) for file in MEMORY_FILES.values()):
        return
    raise RefusedError(
        f"{home} is a live root of hermes-dreaming: it holds {', '.join(flat)}, which Skillkeep never writes to.",
        "Convert it with {}, and dream there.",
        Action("import", home, "--home", "NEW_HOME"),
    )


def check_flat_skill(library: Library, name: str) -> None:
    """Refuses to create a skill while a flat file of hermes-dreaming holds one of that name."""
    if os.path.isfile(library.home / HOME / f"{name}.md"):
        raise RefusedError(
            f"skills/{name}.md is a flat skill of hermes-dreaming, which Skillkeep never writes to.",
            "Convert it with {}, and dream there.",
            Action("import", library.home, "--home", "NEW_HOME"),
        )


def check_output(library: Library, folder: Path | None) -> None:
    """Refuses a folder for dreams or backups that lies in a dream, or where its copies would be served as live."""
    if folder is None:
        return
    if dream := next((place for place in (folder, *folder.parents) if is_dream(place)), None):
        read_manifest(dream)
        raise InvalidError(f"{folder} is part of the dream {dream.name}.", "Choose a folder outside it.")
    live = [root.real for root in library.catalogue.roots.values()]
    live += [os.path.realpath(library.home / name) for name in TEXT_FOLDERS]
    if inside := next((place for place in live if is_within(os.path.realpath(folder), place)), None):
        raise InvalidError(
            f"{folder} lies inside {inside}, where only live files belong.", "Choose a folder outside it."
        )

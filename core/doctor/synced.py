"""What sync services, merges and editors do to a home."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import Action
from ..store.files import entries, is_stray_copy, skips_folder
from ..store.layout import DREAMS, HOME, MEMORIES, MEMORY_FILES, TEXT_FOLDERS
from ..text.phrases import counted, some
from .findings import Finding

_NAMED = 10
_SERVICES = {
    "Dropbox": (r"Dropbox(?: \(.+\)|-.+)?", (".dropbox.cache",)),
    "OneDrive": (r"OneDrive(?: ?-.+)?", ()),
    "iCloud Drive": (r"Mobile Documents|iCloud ?Drive", ()),
    "Google Drive": (r"Google ?Drive(?:-.+)?|My Drive", (".tmp.driveupload",)),
    "Nextcloud": (r"Nextcloud|ownCloud", (".nextcloudsync.log", ".owncloudsync.log")),
    "Syncthing": (r"Syncthing", (".stfolder",)),
    "a cloud service": (r"CloudStorage|Box Sync|pCloudDrive|MEGAsync|Seafile|SynologyDrive", ()),
}
"""For each service, how it names its folder, and the entries that it keeps at the top of one."""


def check_sync_service(home: Path) -> Iterator[Finding]:
    real = Path(os.path.realpath(home))
    for folder in (real, *real.parents):
        for service, (name, marks) in _SERVICES.items():
            if re.fullmatch(name, folder.name) or any(os.path.lexists(folder / mark) for mark in marks):
                message = (
                    f"The home is in a folder that is synced by {service}. When two machines write, one's history and "
                    "pins replace the other's. Move the home out of that folder. To keep a copy there, use "
                    f"{Action('backup', 'FILE')}. To share it between machines, use {Action('sync init', 'GIT_URL')}."
                )
                yield Finding(str(home), "warning", message)
                return


def check_stray_copies(home: Path) -> Iterator[Finding]:
    """Yields one finding for each folder that holds conflict copies or editors' backups."""
    yield from _copies_in(str(home), below=False)
    for name in (HOME, *TEXT_FOLDERS, DREAMS):
        yield from _copies_in(os.path.realpath(home / name), below=True)


def _copies_in(folder: str, below: bool) -> Iterator[Finding]:
    listed = entries(folder)
    if copies := [entry.name for entry in listed if is_stray_copy(entry.name) or _is_second_memory(entry)]:
        message = (
            f"{counted(len(copies), 'conflict copy or backup is', 'conflict copies or backups are')} not served: "
            f"{some(copies, _NAMED)}. Move what you want to keep into the original, and delete the copy."
        )
        yield Finding(folder, "warning", message, cause="stray copy")
    for entry in listed if below else ():
        if entry.is_dir(follow_symlinks=False) and not skips_folder(entry.name):
            yield from _copies_in(entry.path, below)


def _is_second_memory(entry: os.DirEntry[str]) -> bool:
    """Whether a file is named like a memory file with more to its name, as OneDrive adds that of the machine."""
    path = Path(entry)
    return MEMORIES in (path.parent.name, path.parent.parent.name) and any(
        path.match(f"{own.stem}?*{own.suffix}") for own in map(Path, MEMORY_FILES.values())
    )

"""Reading which repository a folder is a checkout of, from git's own files. No git process is started."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from ...errors import InvalidError
from ...store.files import read_bytes
from .remotes import normalise_remote

_LARGEST_FILE = 1 << 20
_LOCAL_CLONES = 4
"""How long a chain of clones from folders on this machine is followed."""
_SECTION = re.compile(r'\s*\[\s*(?:remote\s+"(?P<remote>.*)"\s*|[^\]]*)\]', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"(?P<quoted>[^"]*)"|(?P<bare>[^#;]*))', re.IGNORECASE)


class Repository(NamedTuple):
    remote: str
    """Its normalised remote, or empty when it has none."""
    path: str
    """The real path of its main work tree."""


def repository_at(folder: str) -> Repository | None:
    """The repository of which a real folder is the top of a work tree, if it is one."""
    git_folder = _git_folder(folder)
    return _repository(git_folder, folder, _LOCAL_CLONES) if git_folder else None


def _git_folder(top: str) -> str:
    """The folder with git's files for a work tree. A worktree or a submodule names it in a file."""
    path = os.path.join(top, ".git")
    if os.path.isdir(path):
        return path
    text = _read(path)
    return os.path.realpath(os.path.join(top, text.removeprefix("gitdir:").strip())) if text[:7] == "gitdir:" else ""


def _repository(git_folder: str, top: str, clones_to_follow: int) -> Repository:
    if shared := _read(os.path.join(git_folder, "commondir")).strip():
        git_folder = os.path.realpath(os.path.join(git_folder, shared))
        top = os.path.dirname(git_folder) if os.path.basename(git_folder) == ".git" else git_folder
    address = _remote_address(_read(os.path.join(git_folder, "config")))
    if address and clones_to_follow:
        source = os.path.realpath(os.path.join(top, os.path.expanduser(address.removeprefix("file://"))))
        if os.path.basename(source) == ".git":
            source = os.path.dirname(source)
        if os.path.isdir(source):
            # A clone of a folder on this machine is the same project as that folder.
            return _repository(_git_folder(source) or source, source, clones_to_follow - 1)
    return Repository(normalise_remote(address), top)


def _remote_address(config: str) -> str:
    """The address of `origin` in a git config, or else of the first remote."""
    addresses: dict[str, str] = {}
    remote = None
    for line in config.splitlines():
        if section := _SECTION.match(line):
            remote, line = section["remote"], line[section.end() :]
        if remote and (url := _URL.match(line)):
            addresses.setdefault(remote, (url["quoted"] or url["bare"] or "").strip().replace("\\\\", "\\"))
    return addresses.get("origin") or next(iter(addresses.values()), "")


def _read(path: str) -> str:
    with suppress(OSError, InvalidError):
        return read_bytes(path, _LARGEST_FILE, path).decode("utf-8-sig", "replace").replace("\0", "")
    return ""

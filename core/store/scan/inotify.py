"""Linux's file events. watchfiles drops the news that events were lost, and cannot leave folders unwatched."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVE, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _ONLY_FOLDERS, _IS_FOLDER = 0x400, 0x800, 0x1000000, 0x40000000
_WANTED = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVE | _CREATE | _DELETE | _DELETE_SELF | _MOVE_SELF | _ONLY_FOLDERS
_HEAD = struct.Struct("iIII")
_LIMITS = ("/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches")


class Event(NamedTuple):
    folder: str
    name: str
    """Empty when the event is of the folder itself, or says that events were lost."""
    is_folder: bool


class Inotify:
    """The events of some folders. It raises OSError when the system has no instance or no watch to spare."""

    def __init__(self) -> None:
        # Editors and build tools need watches too, and all of a user's programs share one allowance.
        self.most_folders = min(int(Path(limit).read_bytes()) for limit in _LIMITS if os.path.exists(limit)) // 2
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._folders: dict[int, str] = {}
        self._descriptor = _checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    def add(self, path: str, folder: str) -> None:
        """Watches the folder at a path, if there is one that may be read. Its events carry the name `folder`."""
        if len(self._folders) >= self.most_folders:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            self._folders[_checked(self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), _WANTED))] = folder

    def read(self) -> Iterator[Event]:
        """Gives the events that have come since the last time. It waits for none."""
        with suppress(BlockingIOError):
            while data := os.read(self._descriptor, 1 << 16):
                at = 0
                while at < len(data):
                    watch, mask, _, size = _HEAD.unpack_from(data, at)
                    at += _HEAD.size + size
                    name = os.fsdecode(data[at - size : at].rstrip(b"\0"))
                    yield Event(self._folders.get(watch, ""), name, bool(mask & _IS_FOLDER))

    def close(self) -> None:
        os.close(self._descriptor)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result

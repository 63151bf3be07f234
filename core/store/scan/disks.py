"""What kind of disk holds a folder. A network disk sends no events, and SQLite's locks cannot be trusted on it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ..files import is_within

MOUNTS = Path("/proc/self/mounts")

_NETWORK = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|webdav|davfs|afs|ceph|glusterfs|lustre|gpfs|beegfs|9p|drvfs|vboxsf"
    r"|fuse\.(?:sshfs|rclone|s3fs|gcsfuse|glusterfs|ceph-fuse|gvfsd-fuse|juicefs)"
)
_LOCAL = re.compile(r"ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|tmpfs|overlay|ecryptfs|squashfs|erofs|vfat|exfat|ntfs3")
_DRIVE_REMOTE = 4


class Disks:
    """The disks that are mounted now."""

    def __init__(self) -> None:
        self._mounts = _mounts()

    def kind_at(self, real: str) -> str:
        # Of two mounts at one place, the later covers the earlier.
        holding = [(point, kind) for point, kind in reversed(self._mounts) if is_within(real, point)]
        return max(holding, key=lambda mount: len(mount[0]), default=("", ""))[1]

    def are_local(self, path: str) -> bool:
        """Whether all that lies under a path is on kinds of disk that only this machine writes."""
        real = os.path.realpath(path)
        below = [kind for point, kind in self._mounts if is_within(point, real)]
        return all(map(_LOCAL.fullmatch, [self.kind_at(real), *below]))


def network_disk(folder: Path) -> str | None:
    """The kind of network disk that holds the folder. None when it is local, or the system does not say."""
    real = os.path.realpath(folder)
    if sys.platform == "win32":
        import ctypes

        remote = ctypes.windll.kernel32.GetDriveTypeW(os.path.splitdrive(real)[0] + "\\") == _DRIVE_REMOTE
        return "a Windows share" if remote else None
    kind = Disks().kind_at(real)
    return kind if _NETWORK.fullmatch(kind) else None


def _mounts() -> list[tuple[str, str]]:
    try:
        if MOUNTS.exists():
            rows = re.findall(r"^\S+ (\S+) (\S+)", os.fsdecode(MOUNTS.read_bytes()), re.MULTILINE)
            return [(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point), kind) for point, kind in rows]
        listing = subprocess.run(["/sbin/mount"], capture_output=True, timeout=5, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r" on (/.*) \((\w+)[,)]", os.fsdecode(listing))

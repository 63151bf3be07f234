"""Reading a .zip or .skill file."""

import re
import stat
import struct
import zipfile
import zlib
from pathlib import Path

from ..errors import Action, InvalidError
from .packages import Incoming
from .unpack import Member, check_path, read_tree, unpack

SUFFIXES = (".zip", ".skill")

_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, ValueError, OverflowError)
# macOS keeps a folder's icon in a file whose name ends in a carriage return.
_ICON = re.compile(r"(^|/)(\._)?Icon\r$")


def read_zip(path: Path, scratch: Path) -> Incoming:
    """The skills of a .zip or .skill file. One bad path or link refuses all of it."""
    if path.suffix.lower() not in SUFFIXES and not zipfile.is_zipfile(path):
        raise InvalidError(
            f"{path} is not a .zip or .skill file.",
            "Unpack it if need be, and give a folder with SKILL.md files. For a backup, use {}.",
            Action("backup --restore"),
        )
    try:
        with zipfile.ZipFile(path) as archive:
            members = [_zip_member(archive, info, path.name) for info in archive.infolist()]
            files = [member for member in members if not (stat.S_ISDIR(member.mode) or _ICON.search(member.path))]
            incoming = unpack(files, scratch, path.name, strict=True)
    except _DAMAGE as error:
        raise InvalidError(f"{path} is damaged, or is not a zip archive ({error}).", "Get a new copy.") from error
    incoming.add(read_tree(scratch, path.stem))
    return incoming


def _zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, shown: str) -> Member:
    if info.header_offset < 0:
        raise zipfile.BadZipFile("an entry lies before its start")
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise InvalidError(f"{shown} is protected by a password.", "Unpack it yourself, and import the folder.")
    # The other methods cannot be made to stop at the size that the archive declares.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidError(f"{shown} is compressed in an unusual way.", "Unpack it yourself, and import the folder.")
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:
        # macOS writes UTF-8 names without saying so.
        unmarked = name.encode("cp437", "replace").decode("utf-8", "replace")
        name = name if "\ufffd" in unmarked else unmarked
    name = name.replace("\\", "/")
    mode = info.external_attr >> 16
    kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
    name = re.sub(r"^(\./)+", "", name)
    if kind == stat.S_IFDIR and name:
        check_path(name.removesuffix("/"), shown)

    def read() -> bytes:
        with archive.open(info) as file:
            return file.read(info.file_size + 1)

    return Member(name, info.file_size, kind | stat.S_IMODE(mode), read)

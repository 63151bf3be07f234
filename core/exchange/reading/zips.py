"""Reading a .zip or .skill file."""

import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import chardet

from ...errors import Action, InvalidError, RefusedError
from ...text.phrases import some
from ..packages import Incoming, in_category, is_noise
from .members import Member, MemberTree, check_path
from .reader import Reader

SUFFIXES = (".zip", ".skill")

_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1
# macOS writes UTF-8 names without saying so, and Windows writes them in the code page of its language.
_NAME_ENCODINGS = ("utf-8", "gb18030", "big5hkscs", "cp932", "cp949", "cp437", "cp850", "cp852", "cp866")
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, ValueError, OverflowError)
# macOS keeps a folder's icon in a file whose name ends in a carriage return.
_ICON = re.compile(r"(^|/)(\._)?Icon\r$")


def read_zip(path: Path, names: Sequence[str]) -> Incoming:
    """The skills of a .zip or .skill file. One bad path or link refuses all of it."""
    if path.suffix.lower() not in SUFFIXES and not zipfile.is_zipfile(path):
        raise InvalidError(
            f"{path} is not a .zip or .skill file.",
            "Unpack it if need be, and give a folder with SKILL.md files. For a backup, use {}.",
            Action("backup --restore"),
        )
    try:
        with zipfile.ZipFile(path) as archive:
            unmarked = [info.filename for info in archive.infolist() if not _has_unicode_name(info)]
            odd = b"\n".join(name.encode("cp437") for name in unmarked if not name.isascii())
            found = chardet.detect(odd, include_encodings=_NAME_ENCODINGS, compat_names=False) if odd else None
            encoding = (found and found["encoding"]) or "utf-8"
            members = [_zip_member(archive, info, encoding, path.name) for info in archive.infolist()]
            files = [member for member in members if not (stat.S_ISDIR(member.mode) or _ICON.search(member.path))]
            incoming = _read_members(files, path, names)
    except _DAMAGE as error:
        raise InvalidError(f"{path} is damaged, or is not a zip archive ({error}).", "Get a new copy.") from error
    if encoding != "utf-8":
        read = some(odd.decode(encoding, "replace").split("\n"), 3)
        incoming.warnings.append(f"{path.name} does not say how its names are encoded. Check them: {read}.")
    return incoming


def _read_members(members: list[Member], path: Path, names: Sequence[str]) -> Incoming:
    whole = MemberTree(members, path.stem, path.name)
    for member in members:
        if whole.followed(member.path).kind == "broken":
            raise RefusedError(
                f"{path.name} holds {member.path}, a link that leads to no file in it. Nothing was unpacked."
            )
    # A forge's download has one more folder around everything, named after the repository and the branch.
    tops = [name for name in whole.listing("") if not is_noise(name)]
    if len(tops) != 1 or tops[0] == "skills" or tops[0].startswith(".") or not whole.listing(tops[0]):
        return Reader(whole).read(names)
    outer = tops[0]
    inside = [each._replace(path=each.path[len(outer) + 1 :]) for each in members if each.path.startswith(f"{outer}/")]
    reader = Reader(tree := MemberTree(inside, outer, path.name), top=outer)
    plain = [skill for skill in reader.skills if not (skill.aside or skill.is_hidden)]
    is_category = not tree.main_of("") and not all(skill.path.startswith("skills/") for skill in plain)
    incoming = reader.read([name.removeprefix(f"{outer}/") for name in names])
    for package in incoming.packages if is_category else ():
        package.id = in_category(package.id, outer)
    return incoming


def _has_unicode_name(info: zipfile.ZipInfo) -> bool:
    """Whether the archive marks a name as UTF-8, or gives it in an extra field, which Python reads from 3.12 on."""
    return bool(info.flag_bits & _UTF8_FLAG) or info.filename != zipfile.ZipInfo(info.orig_filename).filename


def _zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, encoding: str, shown: str) -> Member:
    if info.header_offset < 0:
        raise zipfile.BadZipFile("an entry lies before its start")
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise InvalidError(f"{shown} is protected by a password.", "Unpack it yourself, and import the folder.")
    # The other methods cannot be made to stop at the size that the archive declares.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidError(f"{shown} is compressed in an unusual way.", "Unpack it yourself, and import the folder.")
    # zipfile reads every unmarked name as code page 437.
    name = info.filename if _has_unicode_name(info) else info.filename.encode("cp437").decode(encoding, "replace")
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

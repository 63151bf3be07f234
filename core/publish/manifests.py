"""What a skill's address holds. Reads and manifests take their bytes from one function, so that digests hold."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from ..errors import InvalidError, SkillkeepError
from ..library.callers.audience import Audience
from ..library.library import Library
from ..library.view import read_file
from ..store.files import is_main, real_file, served_files
from ..store.records import Skill, digest_of
from .addresses import MAIN, Addresses, Place, addresses

if TYPE_CHECKING:
    from ..skills.repair import Conforming


class ManifestFile(NamedTuple):
    uri: str
    digest: str
    size: int


@dataclass(frozen=True, slots=True)
class SkillManifest:
    skill: Skill
    frontmatter: str
    """As JSON text, which takes less memory."""
    files: list[ManifestFile]
    """SKILL.md first."""


class FolderEntry(NamedTuple):
    name: str
    is_folder: bool
    skill: Skill | None
    """The skill whose SKILL.md this is."""


class _Main(NamedTuple):
    source: tuple[str, str]
    digest: str
    size: int
    frontmatter: str


def served_bytes(book: Addresses, place: Place) -> bytes:
    if not place.file:
        raise InvalidError(f"That is the folder of {place.skill.id}.", f"Read {book.uri(place.skill)}.")
    data = read_file(*place)
    return _for_hosts(data, book.name(place.skill)).data if is_main(place.file) else data


class Manifests:
    """Remembers each SKILL.md, since hosts list again after every change and parsing is most of a listing's cost."""

    def __init__(self, library: Library) -> None:
        self._known: dict[int, _Main] = {}

    def of(self, book: Addresses, audience: Audience, skill: Skill, uri: str) -> SkillManifest:
        main = self._main(skill, book.name(skill))
        files = [ManifestFile(uri, main.digest, main.size)]
        for file in _support_files(audience, skill):
            # A file of an inner skill is served as that skill's. One that cannot be read cannot be promised.
            with suppress(SkillkeepError):
                data = served_bytes(book, book.inner(skill, file))
                files.append(ManifestFile(uri.removesuffix(MAIN) + quote(file), digest_of(data), len(data)))
        return SkillManifest(skill, main.frontmatter, files)

    def _main(self, skill: Skill, name: str) -> _Main:
        data = read_file(skill, MAIN)
        source = (digest_of(data), name)
        if (known := self._known.get(skill.key)) is None or known.source != source:
            served = _for_hosts(data, name)
            known = _Main(source, digest_of(served.data), len(served.data), json.dumps(served.frontmatter))
            self._known[skill.key] = known
        return known


def folder_entries(library: Library, audience: Audience, path: str) -> list[FolderEntry] | None:
    """What lies in a skill's folder, one inside it, or a category. None when there is no such folder."""
    book = addresses(library)
    below = [
        f"{address[len(path) + 1 :]}/{MAIN}"
        for skill in library.catalogue.served.values()
        if (address := book.path(skill)).startswith(f"{path}/") and skill.state != "archived" and not skill.hidden
        if audience.shows(skill)
    ]
    place = book.find(path, audience)
    if not below and not (place and _is_folder(place)):
        return None
    if place:
        prefix = f"{place.file}/" if place.file else ""
        files = [MAIN, *_support_files(audience, place.skill)]
        below += [file[len(prefix) :] for file in files if file.startswith(prefix)]
    own = place.skill if place and not place.file else None
    parts = (file.partition("/") for file in below)
    return list(
        {name: FolderEntry(name, bool(slash), own if name == MAIN else None) for name, slash, _ in parts}.values()
    )


def _support_files(audience: Audience, skill: Skill) -> list[str]:
    """Leaves out a second SKILL.md in other letters, and names that hosts take for a way out of the folder."""
    files = audience.allowed_files(skill, served_files(skill)[1:])
    return [file for file in files if "\\" not in file and not is_main(file)]


def _is_folder(place: Place) -> bool:
    try:
        return os.path.isdir(os.path.join(place.skill.directory, real_file(place.skill, f"{place.file}/.")))
    except SkillkeepError:
        return False


def _for_hosts(data: bytes, name: str) -> "Conforming":
    # It brings in the YAML parser, for which a server's start need not wait.
    from .for_hosts import for_hosts

    return for_hosts(data, name)

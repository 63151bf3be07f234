"""The skill:// URIs. A skill's address is its id, with the last part made a legal name where it is not one."""

import os
import unicodedata
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..errors import InvalidError, NotFoundError, RefusedError
from ..library.callers.audience import Audience
from ..library.library import Library
from ..skills.names import NAME_CHARACTERS, is_legal, leaf_of, legal_name
from ..store.files import SUPPORT_FOLDERS, is_main
from ..store.records import Skill, digest_of

SCHEME = "skill://"
MAIN = "SKILL.md"
_LONGEST_URI = 8192


class Place(NamedTuple):
    skill: Skill
    file: str
    """Empty for the skill's folder."""


def to_uri(path: str) -> str:
    return SCHEME + quote(path)


def to_path(uri: str) -> str:
    """The path in a URI, decoded once. A template's expansion encodes an id's slashes, so those count too."""
    if len(uri) > _LONGEST_URI:
        raise InvalidError(f"The URI is past the limit of {_LONGEST_URI:,} characters.", "Use one from a listing.")
    if not uri.startswith(SCHEME):
        raise NotFoundError(f"{uri[:200]!r} is not served.", "Use skill://<id>/SKILL.md or skillkeep://index.")
    path = unquote(uri.removeprefix(SCHEME))
    if ".." in path.replace("\\", "/").split("/"):
        raise RefusedError("The URI holds '..', and a path may not leave its skill.", "Use a URI from a listing.")
    if {"", "."} & set(path.split("/")) or "\0" in path:
        raise InvalidError("The URI has an empty part, a '.' or a NUL.", "Use skill://<id>/<file>.")
    return path


class Addresses:
    """Which path is which skill, kept until the catalogue changes."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._generation = -1
        self._keys: dict[str, list[int]] = {}
        self._renamed: dict[str, str] = {}

    def current(self) -> "Addresses":
        catalogue = self._library.catalogue
        if self._generation != catalogue.generation:
            # Live skills come last, so that they win an id that an archived one has too. Each checkout of a
            # repository has its own skills under the same ids.
            skills = sorted(catalogue.served.values(), key=lambda skill: (skill.state != "archived", skill.key))
            keys: dict[str, list[int]] = {}
            for skill in skills:
                keys.setdefault(skill.id, []).append(skill.key)
            former = {id: [skill.key] for skill in skills for id in skill.former_ids.splitlines()}
            renamed: dict[str, str] = {}
            for id in sorted(id for id in keys if not is_legal(leaf_of(id))):
                category, slash, folder = id.rpartition("/")
                name = legal_name(folder)
                while category + slash + name in keys:
                    name = f"{name[: NAME_CHARACTERS - 9].rstrip('-')}-{digest_of(id.encode() + name.encode())[:8]}"
                renamed[id] = category + slash + name
                keys[renamed[id]] = keys[id]
            self._keys, self._renamed, self._generation = former | keys, renamed, catalogue.generation
        return self

    def path(self, skill: Skill) -> str:
        return self._renamed.get(skill.id, skill.id)

    def name(self, skill: Skill) -> str:
        return legal_name(leaf_of(self.path(skill)))

    def uri(self, skill: Skill, file: str = MAIN) -> str:
        return to_uri(f"{self.path(skill)}/{file}")

    def find(self, path: str, audience: Audience) -> Place | None:
        """The innermost skill that a path lies in, as the catalogue knows it."""
        return self._innermost(path, audience.reaches)

    def inner(self, skill: Skill, file: str) -> Place:
        """A skill's file, as the file of the innermost skill that holds it."""
        path = f"{self.path(skill)}/{file}"
        found = self._innermost(path, lambda other: not other.in_checkout or other.root == skill.root)
        return found or Place(skill, file)

    def _innermost(self, path: str, counts: Callable[[Skill], bool]) -> Place | None:
        parts = path.split("/")
        for length in range(len(parts), 0, -1):
            for key in reversed(self._keys.get(unicodedata.normalize("NFC", "/".join(parts[:length])), ())):
                if (skill := self._library.catalogue.rows.get(key)) and counts(skill):
                    return Place(skill, "/".join(parts[length:]))
        return None


def addresses(library: Library) -> Addresses:
    return library.cache(Addresses).current()


async def locate(library: Library, audience: Audience, path: str) -> Place:
    """What a path means now, by the disk. A merged skill is not followed."""
    await library.store.sync()
    if (place := addresses(library).find(path, audience)) is None or _may_be_new_skill(place):
        await library.fresh(force=True)
        place = addresses(library).find(path, audience)
    if place:
        return Place(await library.resolve(place.skill.id, follow=False, audience=audience), place.file)
    # No id fits. The resolver knows short names, and otherwise explains the miss.
    name, file = _split(library, path)
    return Place(await library.resolve(name, follow=False, audience=audience), file)


def last_known(library: Library, audience: Audience, path: str) -> Place | None:
    """What `locate` would give if the catalogue were true to the disk. It never sweeps."""
    if place := addresses(library).find(path, audience):
        return place
    name, file = _split(library, path)
    fits = list(filter(audience.shows, library.catalogue.named(name)))
    fits = [skill for skill in fits if skill.state != "archived"] or fits
    return Place(fits[0], file) if len(fits) == 1 else None


def _may_be_new_skill(place: Place) -> bool:
    """Whether the path could lie in a skill below this one's id that no sweep has met."""
    first, *rest = place.file.split("/")
    if not rest or first in SUPPORT_FOLDERS:
        return False
    return is_main(rest[-1]) or not os.path.lexists(f"{place.skill.directory}/{place.file}")


def _split(library: Library, path: str) -> tuple[str, str]:
    """Splits a path into a skill's name and a file, at SKILL.md or after the first part that is no category."""
    *folders, last = parts = path.split("/")
    length = len(folders) if folders and is_main(last) else 1
    ids = [skill.id for skill in library.catalogue.served.values() if skill.id.startswith(f"{parts[0]}/")]
    while length < len(folders) and any(id.startswith("/".join(parts[:length]) + "/") for id in ids):
        length += 1
    return "/".join(parts[:length]), "/".join(parts[length:])

"""The names that the Agent Skills format allows."""

import hashlib
import re
import unicodedata

NAME_CHARACTERS = 64

_LEGAL = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_UNPORTABLE = re.compile(r'[<>:"|?*]|[ .]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.IGNORECASE)


def is_portable(name: str) -> bool:
    """Whether every system, Windows too, can hold a file or folder of this name."""
    return not _UNPORTABLE.search(name)


def is_legal(name: str) -> bool:
    return len(name) <= NAME_CHARACTERS and bool(_LEGAL.fullmatch(name))


def legal_name(name: str) -> str:
    """Returns the nearest legal name. Where letters had to go, a hash keeps two names from becoming one."""
    if is_legal(name):
        return name
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)).lower()
    slug = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")
    if is_legal(slug) and not any(c.isalnum() and not c.isascii() for c in letters):
        return slug
    mark = hashlib.sha256(unicodedata.normalize("NFC", name).encode("utf-8", "replace")).hexdigest()[:8]
    return f"{slug[: NAME_CHARACTERS - 9].rstrip('-') or 'skill'}-{mark}"


def name_problem(name: str) -> str | None:
    if is_legal(name):
        return None
    return (
        f"{name!r:.80} is not a valid skill name. Use 1 to {NAME_CHARACTERS} lower-case letters, digits and single "
        f"hyphens, such as {legal_name(name)!r}."
    )


def leaf_of(path: str) -> str:
    """The last part of an id or a path: `deploy` of `ops/deploy`."""
    return path.rpartition("/")[2]

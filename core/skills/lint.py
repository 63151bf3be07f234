"""Checking what is about to be written. An existing flaw never blocks an edit that leaves it no worse."""

from functools import lru_cache

from ..errors import InvalidError
from .document import Document, read_skill
from .flaws import Flaw, flaws_of
from .names import is_legal, legal_name
from .repair import mended

_SHRINKS_FROM = 500


def mend_slips(content: str, name: str, old: bytes | None = None) -> str:
    """A SKILL.md for the folder `name`, with the flaws that it adds to `old` mended if all of them are harmless.

    Any other text comes back as it is, for `check_edit` to judge.
    """
    data = content.encode("utf-8", "replace")
    if (document := _readable(data, name)) is None:
        return content
    added = _added_flaws(data, old, name)
    return mended(document, added) if added and all(_is_harmless(flaw, document) for flaw in added) else content


def check_edit(new: bytes, old: bytes | None, folder_name: str) -> list[str]:
    """Warnings about the new SKILL.md. Raises when it adds a flaw that only its author can mend, or worsens one."""
    before = _readable(old, folder_name)
    try:
        document = read_skill(new, folder_name)
    except InvalidError as error:
        if old and not before and len(new) <= len(old):
            return [f"The skill still cannot be served. {error}"]
        raise
    _refuse([flaw for flaw in _added_flaws(new, old, folder_name) if not _is_harmless(flaw, document)])
    if before and len(before.body) >= _SHRINKS_FROM and len(document.body) < len(before.body) / 2:
        return [
            f"SKILL.md's body shrank from {len(before.body):,} to {len(document.body):,} characters. "
            "If that was not meant, undo the change."
        ]
    return []


def _readable(data: bytes | None, folder_name: str) -> Document | None:
    try:
        return read_skill(data, folder_name) if data else None
    except InvalidError:
        return None


@lru_cache(maxsize=2)
def _flaws(data: bytes, folder_name: str) -> list[Flaw]:
    return flaws_of(read_skill(data, folder_name))


def _added_flaws(new: bytes, old: bytes | None, folder_name: str) -> list[Flaw]:
    if not (flaws := _flaws(new, folder_name)):
        return []
    before = _flaws(old, folder_name) if old and _readable(old, folder_name) else []
    had = {(flaw.kind, flaw.key): flaw.size for flaw in before}
    if ("missing", "") in had:
        had["missing", "name"] = had["missing", "description"] = 1
    if not is_legal(folder_name):
        # No legal name can equal this folder's.
        had["differs", "name"] = 1
    return [flaw for flaw in flaws if flaw.size > had.get((flaw.kind, flaw.key), 0)]


def _is_harmless(flaw: Flaw, document: Document) -> bool:
    if flaw.kind == "missing":
        return flaw.key == "name" and is_legal(document.folder_name)
    if flaw.kind in ("illegal", "differs"):
        return legal_name(document.name) == document.folder_name
    if flaw.kind == "syntax":
        return bool(flaw.key)
    return flaw.is_fixable or flaw.kind in ("nested", "unclear")


def _refuse(flaws: list[Flaw]) -> None:
    if flaws:
        problems = " ".join(_as_refusal(flaw) for flaw in flaws[:5])
        raise InvalidError("The result would not be a valid skill, so nothing was saved.", problems)


def _as_refusal(flaw: Flaw) -> str:
    if (flaw.kind, flaw.key) == ("missing", "description"):
        return "The frontmatter needs a `description` that says what the skill does and when to use it."
    return flaw.message

"""Merging one skill: its place, each field of its standing, and each of its files by lines."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ...changes.three_way import merge
from ...errors import SkillkeepError
from ...skills.document import read_skill
from ...skills.names import leaf_of
from ...skills.repair import renamed
from ...store.files import is_main
from ...store.records import PIN_STRENGTH
from ..repository import Blob, SyncRepository
from ..tree import Standing, Version

_ORIGINS = ("agent", "user", "installed", "bundled")
"""From the least protected against agents to the most."""
_AGEING = ("state", "put_away", "absorbed_into", "unused_since")
_LISTS = ("disabled", "former_ids")


def merge_skill(
    repository: SyncRepository,
    base: Version | None,
    ours: Version,
    theirs: Version,
    was_published: Callable[[Blob], bool],
) -> tuple[Version, dict[str, bytes]]:
    """Gives the merged skill, and the other side's text of each file in which ours stays because the two collide."""
    id = ours.id if base and base.id == theirs.id else theirs.id
    standing = _merge_standing(base and base.standing, ours.standing, theirs.standing)
    left = [side.id for side in (ours, theirs) if base and side.id != base.id]
    former_ids = tuple(each for each in dict.fromkeys([*standing.former_ids, *left]) if each != id)
    files: dict[str, Blob] = {}
    collisions: dict[str, bytes] = {}
    for file in {**ours.files, **theirs.files}:
        our, their = ours.files.get(file), theirs.files.get(file)
        # With no shared commit, a text that the remote once had is an older one.
        old = base.files.get(file) if base else our if our and their and was_published(our) else None
        if our and their and old not in (our, their) and our != their:
            texts = [repository.read(blob) if blob else None for blob in (old, our, their)]
            if is_main(file) and leaf_of(ours.id) != leaf_of(theirs.id):
                texts = [text and renamed(text, leaf_of(id)) for text in texts]
            data, other = merge_text(texts[0], texts[1] or b"", texts[2] or b"", leaf_of(id) if is_main(file) else "")
            executable = their.executable if old and old.executable == our.executable else our.executable
            files[file] = repository.add(data, executable)
            if other is not None:
                collisions[file] = other
        # The side that changed the file wins. If one edited it and the other removed it, the edit does.
        elif kept := our if their == old else their if our == old else our or their:
            files[file] = kept
    merged = Version(id, standing.model_copy(update={"former_ids": former_ids}), files)
    lost_our_rename = base and leaf_of(ours.id) not in (leaf_of(base.id), leaf_of(id))
    return under_id(repository, merged, id) if lost_our_rename else merged, collisions


def merge_text(base: bytes | None, ours: bytes, theirs: bytes, skill_name: str = "") -> tuple[bytes, bytes | None]:
    """Gives the text to keep live and, if the edits collide, the text in which theirs win."""

    def merged(theirs_win: bool) -> bytes | None:
        with suppress(SkillkeepError):
            result = None if base is None else merge(base, ours, theirs, theirs_win=theirs_win)
            if result is not None and skill_name:
                read_skill(result, skill_name)
            return result
        return None

    if (result := ours if ours == theirs else merged(theirs_win=False)) is not None:
        return result, None
    return ours, merged(theirs_win=True) or theirs


def woken(version: Version, last_used_at: float) -> Version:
    """The skill without the curator's ageing, if any machine has used it since the last use that the curator knew."""
    known = version.standing.unused_since
    return version.having(state="active", unused_since=None) if known is not None and last_used_at > known else version


def under_id(repository: SyncRepository, version: Version, id: str) -> Version:
    """The skill under another id, with the `name` that goes with it."""
    main = version.files[version.main]
    text = repository.add(renamed(repository.read(main), leaf_of(id)), main.executable)
    return replace(version, id=id, files=version.files | {version.main: text})


def _merge_standing(base: Standing | None, ours: Standing, theirs: Standing) -> Standing:
    """Where both sides changed a thing, the stricter holds."""
    united = {name: tuple(dict.fromkeys(getattr(theirs, name) + getattr(ours, name))) for name in _LISTS}
    merged = ours
    for names, stricter in {
        ("pin",): max(ours, theirs, key=lambda side: PIN_STRENGTH[side.pin]),
        ("origin", "source"): max(ours, theirs, key=lambda side: _ORIGINS.index(side.origin)),
        ("since", "imported_at"): max(theirs, ours, key=lambda side: side.since if base else 0),
        _AGEING: max(theirs, ours, key=_weight_of_state),
        **{(name,): ours.model_copy(update=united) for name in _LISTS},
    }.items():
        old, our, their = (side and side.model_dump(include=set(names)) for side in (base, ours, theirs))
        chosen = ours if their in (old, our) else theirs if our == old else stricter
        merged = merged.model_copy(update={name: getattr(chosen, name) for name in names})
    is_kept = merged.pin and any(side.pin and side.state != "archived" for side in (ours, theirs))
    if is_kept and merged.state == "archived":
        return merged.model_copy(update=Standing().model_dump(include=set(_AGEING)))
    return merged


def _weight_of_state(side: Standing) -> tuple[bool, ...]:
    """A skill that a person archived, or that was merged into another, stays archived. Else the less aged wins."""
    return side.put_away, bool(side.absorbed_into), side.state == "active", side.state == "stale"

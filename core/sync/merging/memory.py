"""Merging a memory file: notes by entries, and facts by key."""

from difflib import SequenceMatcher
from typing import NamedTuple

from ...library.memory import form_of, joined
from ...library.memory_entries import canonical, fact_identity
from ...store.layout import MemoryTarget
from ...text.encoding import decode


class Rivals(NamedTuple):
    """Two entries that each side wrote in the place of one, or under one key."""

    ours: str
    theirs: str


def merge_memory(target: MemoryTarget, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[Rivals]]:
    """Gives our entries with what the other side added, replaced and removed. Of two rivals, ours stays."""
    old, our, their = (form_of(target, decode(data).text).texts() for data in (base, ours, theirs))
    entries, rivals = _merge_facts(old, our, their) if target == "fact" else _merge_notes(old, our, their)
    if entries in (their, our):
        return theirs if entries == their else ours, rivals
    text, decoded = joined(entries, target) + ("\n" if target == "fact" and entries else ""), decode(ours)
    text = text.replace("\n", decoded.newline)
    return decoded.encode(text) if decoded.holds(text) else text.encode(errors="replace"), rivals


def _merge_notes(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], list[Rivals]]:
    old, our, their = set(base), set(ours), set(theirs)
    by_us, by_them = _replacements(base, ours), _replacements(base, theirs)
    pairs = [Rivals(by_us[entry], by_them[entry]) for entry in by_us if entry in by_them]
    rivals = [pair for pair in pairs if pair.ours not in their and pair.theirs not in our]
    kept = [by_them.get(entry, entry) for entry in ours if entry in their or entry in by_them or entry not in old]
    unwanted = old | {pair.theirs for pair in rivals}
    return list(dict.fromkeys([*kept, *(entry for entry in theirs if entry not in unwanted)])), rivals


def _replacements(old: list[str], new: list[str]) -> dict[str, str]:
    """Maps each entry that is gone to the new one that stands in its place."""
    # Without repeats, which would make the matching quadratic.
    old, new, found = [*dict.fromkeys(old)], [*dict.fromkeys(new)], dict[str, str]()
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "replace":
            found.update(zip(old[a:b], new[c:d], strict=False))
    kept = {*old} & {*new}
    return {before: after for before, after in found.items() if kept.isdisjoint((before, after))}


def _merge_facts(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], list[Rivals]]:
    old, our, their = ({fact_identity(fact): fact for fact in side} for side in (base, ours, theirs))
    entries: list[str] = []
    rivals: list[Rivals] = []
    for key in our | their:
        before, mine, other = (canonical(side.get(key, "")) for side in (old, our, their))
        if other not in (before, mine) and (mine == before or not mine):
            entries += [their[key]] if other else []
        elif mine:
            entries.append(our[key])
            rivals += [Rivals(our[key], their[key])] if other not in ("", before, mine) else []
    return entries, rivals

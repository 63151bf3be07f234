"""Matching what a scan found on the disk with the catalogue's rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..catalogue import Catalogue, fold
from ..layout import ARCHIVE
from ..records import STANDING, Skill
from .discovery import examine


@dataclass
class News:
    """How the disk differs from the catalogue."""

    changed: list[tuple[Skill, Skill]] = field(default_factory=list[tuple[Skill, Skill]])
    arrived: list[Skill] = field(default_factory=list[Skill])
    gone: list[Skill] = field(default_factory=list[Skill])

    def __bool__(self) -> bool:
        return bool(self.changed or self.arrived or self.gone)

    @property
    def can_wait(self) -> bool:
        """Whether saving these differences would only spare a later scan some work."""
        return not (self.arrived or self.gone or any(differs(old, new) for old, new in self.changed))

    def compare(self, known: Mapping[str, Skill], found: Mapping[str, Skill]) -> None:
        for folder, skill in found.items():
            old = known.get(folder)
            if old is None:
                self.arrived.append(skill)
            elif old is not skill:
                self.changed.append((old, skill))
        self.gone += [skill for folder, skill in known.items() if folder not in found]

    def add(self, other: "News") -> None:
        self.changed += other.changed
        self.arrived += other.arrived
        self.gone += other.gone

    def drop_overtaken(self, catalogue: Catalogue) -> None:
        """Takes out all that concerns a row which has changed since the scan. It does not look at the disk."""

        def row(skill: Skill) -> Skill | None:
            return catalogue.folders.get(skill.root, {}).get(skill.folder)

        self.changed = [(old, new) for old, new in self.changed if row(old) is old]
        self.arrived = [skill for skill in self.arrived if row(skill) is None]
        self.gone = [skill for skill in self.gone if row(skill) is skill]

    def drop_recorded(self, catalogue: Catalogue) -> None:
        """Takes out what a writer has put on record since the scan. Hold the lock."""

        def is_recorded(skill: Skill, scanned_row: Skill | None) -> bool:
            row = catalogue.folders[skill.root].get(skill.folder)
            if row is scanned_row or row is None:
                return row is not scanned_row
            found = examine(catalogue.roots[row.root], row.folder, row)
            return found is not None and not differs(row, found)

        self.changed = [
            (old, new)
            for old, new in self.changed
            if not (is_recorded(old, old) if differs(old, new) else catalogue.rows.get(old.key) is not old)
        ]
        self.arrived = [skill for skill in self.arrived if not is_recorded(skill, None)]
        self.gone = [skill for skill in self.gone if not is_recorded(skill, skill)]


def differs(old: Skill, new: Skill) -> bool:
    """Whether two rows differ in more than the fields that only spare a later scan some work."""
    return old is not new and replace(new, stamp=old.stamp, leaf=old.leaf) != old


def identify(
    arrived: Sequence[Skill], vanished: Iterable[Skill], now: float
) -> tuple[list[Skill], dict[int, dict[str, tuple[Any, Any]]]]:
    """Gives each new folder the row of a vanished one with its content, or else a row as the user's.

    Also gives, by key, the fields that changed for each skill that was moved.
    """
    by_digest: dict[str, list[Skill]] = {}
    pins: dict[tuple[str, str], Skill] = {}
    for old in vanished:
        if old.digest:
            by_digest.setdefault(old.digest, []).append(old)
        if old.pin:
            pins.setdefault((old.root, old.folder), old)
            pins.setdefault((old.root, fold(old.name)), old)

    def claim(skill: Skill, moved: bool) -> Skill | None:
        for old in by_digest.get(skill.digest, ()):
            if (old.in_home and skill.in_home) if moved else old.place == skill.place:
                by_digest[skill.digest].remove(old)
                return old
        return None

    # Those back in their own place first, so that a copy elsewhere cannot take their row.
    returned = [claim(skill, moved=False) for skill in arrived]
    rows: list[Skill] = []
    moves: dict[int, dict[str, tuple[Any, Any]]] = {}
    for skill, old in zip(arrived, returned, strict=True):
        if old := old or claim(skill, moved=True):
            row = _with_standing(skill, old, now)
            if row.place != old.place:
                pairs = ((name, getattr(old, name), getattr(row, name)) for name in STANDING)
                moves[row.key] = {name: (before, after) for name, before, after in pairs if before != after}
        else:
            # A pin outlasts its row: a skill that comes back edited is still not for agents to change.
            pinned = pins.get((skill.root, skill.folder)) or pins.get((skill.root, fold(skill.name)))
            # No copy: the scan has just made it, and there may be 100,000.
            row, skill.since, skill.pin = skill, now, pinned.pin if pinned else ""
        rows.append(row)
    return rows, moves


def _with_standing(skill: Skill, old: Skill, now: float) -> Skill:
    row = replace(skill, key=old.key, **{name: getattr(old, name) for name in STANDING[2:]})
    if skill.root == old.root:
        return row
    if skill.root == ARCHIVE:
        return replace(row, state="archived")
    return replace(row, state="active", since=now, absorbed_into=None)

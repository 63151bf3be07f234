"""Matching what a scan found on the disk with the catalogue's rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from ..catalogue import Catalogue
from ..records import Root, Skill
from .discovery import OnArrival, discover, examine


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


Look = Callable[[dict[str, Skill], Callable[[], None]], News]
"""Compares one root with the skills that are known of it. It calls its second argument for each folder."""


def walk(root: Root, known: dict[str, Skill], step: Callable[[], None], on_arrival: OnArrival = None) -> News:
    """Looks at every folder of a root."""
    # A copy, since this runs in a thread while the catalogue changes.
    news, known = News(), known.copy()
    news.compare(known, discover(root, known, lambda folder, is_link: step(), on_arrival))
    return news


def differs(old: Skill, new: Skill) -> bool:
    """Whether two rows differ in more than the fields that only spare a later scan some work."""
    return old is not new and replace(new, stamp=old.stamp, leaf=old.leaf) != old

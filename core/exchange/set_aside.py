"""Setting a source's skills aside once the home holds them, so that two copies cannot drift apart."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..errors import StorageError
from ..store.files import entries, is_within
from .output import unused_name


@dataclass(frozen=True, slots=True)
class SetAside:
    folder: Path
    moves: list[tuple[Path, Path]]

    @property
    def way_back(self) -> list[str]:
        """Shell commands that put everything where it was."""
        quote = (lambda path: f'"{path}"') if os.name == "nt" else shlex.quote
        parents = {source.parent for source, _ in self.moves}
        # A shell's * passes over names that start with a dot.
        starred = all(new.parent == self.folder and not new.name.startswith(".") for _, new in self.moves)
        if len(self.moves) > 1 and len(parents) == 1 and starred:
            return [f"mv {quote(str(self.folder))}/* {quote(str(parents.pop()))}/"]
        return [f"mv {quote(str(new))} {quote(str(old.parent))}/" for old, new in self.moves]


def plan_moves(root: Path, verified: set[Path], staying: set[Path], now: datetime) -> SetAside:
    """Plans the renames of verified skills into a folder beside the root. All else stays where it is."""
    is_one_skill, base = root in verified or root in staying, Path(os.path.realpath(root))
    if is_one_skill:
        # Inside a folder named `skills`, the client that loads it would go on finding the skill.
        base = next((each for each in root.parents if each.name == "skills"), root)
    aside = unused_name(base.parent / f"{base.name}.moved-{now:%Y%m%dT%H%M%SZ}")
    holding = {above for path in verified for above in (path, *path.parents)}
    blocked = {above for path in staying for above in (path, *path.parents)}

    def is_all_skills(path: Path) -> bool:
        if path in verified or (path in holding and path.is_symlink()):
            return path not in blocked
        inside = [Path(entry) for entry in entries(str(path)) if entry.name not in ("DESCRIPTION.md", ".DS_Store")]
        return path in holding and all(map(is_all_skills, inside))

    def outermost(path: Path) -> Iterator[Path]:
        is_category = path in holding and path not in verified and path not in staying
        if (path != root or is_one_skill) and is_all_skills(path):
            yield path
        # What a link leads to belongs to someone else, and part of a skill is never taken from it.
        elif is_category and (path == root or not path.is_symlink()):
            for entry in entries(str(path)):
                yield from outermost(Path(entry))

    top = root.parent if is_one_skill else root
    return SetAside(aside, [(path, aside / path.relative_to(top)) for path in outermost(root)])


def set_aside(plan: SetAside, home: Path) -> None:
    """Makes all of the plan's moves, or none."""
    made: list[tuple[Path, Path]] = []
    try:
        for source, target in plan.moves:
            if is_within(os.path.realpath(home), os.path.join(os.path.realpath(source.parent), source.name)):
                raise OSError(0, "the home lies in it")
            target.parent.mkdir(parents=True, exist_ok=True)
            os.rename(source, target)
            made.append((source, target))
    except OSError as error:
        for source, target in reversed(made):
            os.rename(target, source)
        for folder, _, _ in os.walk(plan.folder, topdown=False):
            os.rmdir(folder)
        raise StorageError(
            f"The skills were copied, but could not be set aside in {plan.folder}: {error.strerror}. The source is as "
            "it was.",
            "Mend that and import again, or move them yourself.",
        ) from error

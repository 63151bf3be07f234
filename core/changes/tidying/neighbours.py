"""The memory entries that a newly saved one repeats or seems to contradict."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import StorageError
from ...library import memory
from ...library.callers.access import Actor, may_read
from ...search.alike.claims import Relation, related_entries
from ...store.layout import MemoryTarget, memory_files, memory_path
from ...text.encoding import with_line_feeds
from ..operations import MemoryOperation

_MOST = 3
_VERDICTS: dict[Relation, str] = {"opposite": "seems to contradict", "same": "says the same as", "alike": "is close to"}


@dataclass(frozen=True, slots=True)
class Neighbour:
    entry: str
    relation: Relation
    target: MemoryTarget
    project: str | None
    words: str
    """An `old_text` that picks the entry."""
    is_beside: bool
    """Whether it lies in the same file as the new entry."""

    @property
    def verdict(self) -> str:
        return f"It {_VERDICTS[self.relation]} an entry of {memory.file_name(self.target, self.project)}"


def find_neighbours(home: Path, actor: Actor, project: str | None, saved: MemoryOperation) -> list[Neighbour]:
    """Looks in all that an actor in that project is given. Facts are left out, since type and key keep them apart."""
    if saved.action not in ("add", "replace") or saved.target == "fact":
        return []
    text = with_line_feeds(saved.content or "").lstrip("\ufeff").strip()
    own_file = (saved.target, project if saved.scope == "project" else None)
    found: list[Neighbour] = []
    for target, owner in memory_files([project] if project else []):
        if target == "fact" or not may_read(actor, memory_path(target, owner)):
            continue
        # The write stands, so a file that cannot be read must not make it look failed.
        with suppress(StorageError):
            form = memory.form_of(target, memory.read_text(home, target, owner))
            is_beside = (target, owner) == own_file
            others = [entry for entry in memory.texts_of(form) if not (is_beside and entry == text)]
            found += [
                Neighbour(each.entry, each.relation, target, owner, memory.words_that_pick(form, each.entry), is_beside)
                for each in related_entries(text, others)[:_MOST]
            ]
    return sorted(found, key=lambda each: (each.relation != "opposite", not each.is_beside))[:_MOST]

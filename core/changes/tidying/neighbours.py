"""The memory entries that a newly saved one repeats or seems to contradict."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import SkillkeepError
from ...library import memory
from ...library.callers.access import Actor
from ...library.memory_entries import entry_text
from ...search.alike.claims import Relation, related_entries
from ...store.layout import MemoryTarget, memory_files
from ..operations import MemoryOperation

_MOST = 3
_VERDICTS: dict[Relation, str] = {"opposite": "seems to contradict", "same": "says the same as", "alike": "is close to"}


@dataclass(frozen=True, slots=True)
class Neighbour:
    entry: str
    relation: Relation
    target: MemoryTarget
    holder: str | None
    words: str
    """An `old_text` that picks the entry."""
    is_beside: bool
    """Whether it lies in the same file as the new entry."""

    @property
    def verdict(self) -> str:
        return f"It {_VERDICTS[self.relation]} an entry of {memory.file_name(self.target, self.holder)}"

    @property
    def project(self) -> str | None:
        return None if self.target == "user" else self.holder


def find_neighbours(home: Path, actor: Actor, project: str | None, saved: MemoryOperation) -> list[Neighbour]:
    """Looks in all that an actor in that project is given. Facts are left out, since type and key keep them apart."""
    if saved.action not in ("add", "replace") or saved.target == "fact":
        return []
    text = entry_text(saved.content or "")
    own_project = project if saved.scope == "project" else None
    own_file = (saved.target, actor.profile if saved.target == "user" else own_project)
    found: list[Neighbour] = []
    for target, holder in memory_files([project] if project else [], actor.profile):
        if target == "fact":
            continue
        # The write stands, so a file that cannot be read must not make it look failed.
        with suppress(SkillkeepError):
            form = memory.form_of(target, memory.read_text(home, target, holder))
            is_beside = (target, holder) == own_file
            others = [entry for entry in form.texts() if not (is_beside and entry == text)]
            found += [
                Neighbour(
                    each.entry, each.relation, target, holder, memory.words_that_pick(form, each.entry), is_beside
                )
                for each in related_entries(text, others)[:_MOST]
            ]
    return sorted(found, key=lambda each: (each.relation != "opposite", not each.is_beside))[:_MOST]

"""Adds imported skills and memory to a change, and reports clashes. What is there is replaced only on request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from ..changes.validation import secrets_in_entry
from ..config import MemorySettings
from ..errors import Action, ConflictError, SkillkeepError
from ..library import memory
from ..library.library import Library
from ..library.memory_entries import as_fact, canonical
from ..library.view import read_file
from ..skills.names import leaf_of, legal_name
from ..store.files import holds_skill, is_main, outer_files
from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE, HOME, MEMORY_FILES, PROJECT_TARGETS, memory_path, project_in
from ..store.records import Skill, digest_of
from ..text.encoding import decode
from ..text.phrases import shorten
from .packages import Incoming, IncomingEntry, LeftOut, Package, PassedOver

Progress = Callable[[int, int], None]
OnClash = Literal["keep", "both", "replace"]

_WAYS_OUT = "--on-clash both brings this one too, and --on-clash replace brings it instead."


@dataclass(slots=True)
class Received:
    added: list[Package] = field(default_factory=list[Package])
    replaced: list[str] = field(default_factory=list[str])
    """The ids, among those added, that a different skill had."""
    unchanged: list[Package] = field(default_factory=list[Package])
    """The home already has them."""
    clashes: list[LeftOut] = field(default_factory=list[LeftOut])
    skipped: list[LeftOut] = field(default_factory=list[LeftOut])
    passed_over: list[PassedOver] = field(default_factory=list[PassedOver])
    warnings: list[str] = field(default_factory=list[str])
    entries: int = 0
    """How many entries came, of memory, the profile and facts together."""
    change: int | None = None

    @classmethod
    def of(cls, incoming: Incoming) -> Self:
        return cls(skipped=[*incoming.skipped], passed_over=incoming.passed_over, warnings=incoming.warnings)


def is_copy(skill: Skill, package: Package) -> bool:
    try:
        same_names = set(outer_files(skill)) == set(package.files)
        return same_names and all(read_file(skill, name) == file.data for name, file in package.files.items())
    except SkillkeepError:
        return False


async def earlier_copies(library: Library, packages: Sequence[Package]) -> dict[str, Skill]:
    """By a package's id, the skill that once came under that id with these files, and was moved or edited since."""
    found: dict[str, Skill] = {}
    for package in packages:
        for skill in library.catalogue.named(leaf_of(package.id)) + library.catalogue.formerly(package.id):
            if skill.imported_at and skill.root == HOME and not (skill.id == package.id and is_copy(skill, package)):
                changes = await library.store.history.log(skill.key)
                held = {(edit.path, edit.new.hash) for change in changes for edit in change.edits if edit.new}
                if all((f"{HOME}/{package.id}/{name}", digest_of(f.data)) in held for name, f in package.files.items()):
                    found[package.id] = skill
    return found


class Receiver:
    """Adds the skills that are new. One that was archived since it first came stays so, unless `revive` is set.

    When both sides of a clash are kept, the newcomer goes into a category that is named after its `source`.
    """

    def __init__(self, draft: Draft, received: Received, on_clash: OnClash, source: str, revive: bool = False) -> None:
        self._draft, self._received, self._on_clash, self._category = draft, received, on_clash, legal_name(source)
        self._live = {skill.id: skill for skill in draft.catalogue.folders[HOME].values()}
        self._archived: dict[str, list[Skill]] = {}
        for skill in () if revive else draft.catalogue.folders[ARCHIVE].values():
            self._archived.setdefault(skill.id, []).append(skill)
        # A new skill may lie inside one that came from the same source before.
        self._ours = {package.id: package for package in received.unchanged}

    def receive(
        self, packages: list[Package], earlier: Mapping[str, Skill] | None = None, progress: Progress | None = None
    ) -> None:
        """`earlier` is what `earlier_copies` gives."""
        # Outer skills come before those inside them.
        for done, package in enumerate(sorted(packages, key=lambda package: package.id.split("/")), 1):
            moved = earlier.get(package.id) if earlier else None
            try:
                if moved and moved.id != package.id:
                    self._received.unchanged.append(package)
                else:
                    self._place_somewhere(package)
            except ConflictError as error:
                self._received.clashes.append(LeftOut(package.id, str(error)))
            except SkillkeepError as error:
                self._received.skipped.append(LeftOut(package.id, str(error)))
            if progress:
                progress(done, len(packages))

    def _place_somewhere(self, package: Package) -> None:
        try:
            self._place(package)
        except ConflictError:
            if self._on_clash != "both":
                raise
            first, _, rest = package.id.partition("/")
            is_in_project = project_in(package.id) in self._draft.projects
            package.id = f"{first}/{self._category}/{rest}" if is_in_project else f"{self._category}/{package.id}"
            self._place(package)
        self._ours.setdefault(package.id, package)

    def _place(self, package: Package) -> None:
        is_live = package.state != "archived"
        live, twin = self._live.get(package.id), self._ours.get(package.id)
        held = [*filter(None, [live]), *self._archived.get(package.id, [])]
        # Equal files are replaced too, if that ties the skill to a repository.
        gains_source = self._on_clash == "replace" and live and package.source and live.source != package.source
        if is_live and twin and twin.state != "archived":
            if twin.contents != package.contents:
                raise ConflictError(
                    "The source has two different skills of this id, and only one came.", "--on-clash both brings both."
                )
            self._received.unchanged.append(package)
        elif not gains_source and any(not skill.problem and is_copy(skill, package) for skill in held):
            self._received.unchanged.append(package)
        else:
            with self._draft.attempt():
                if is_live and live:
                    self._replace(live, package)
                else:
                    self._add(package)
            self._received.added.append(package)
            self._received.warnings += package.warnings
            hidden = self._draft.catalogue.live(package.id) if is_live and not live else None
            if hidden and not is_copy(hidden, package):
                self._received.warnings.append(
                    f"{package.id} now hides a different skill of the same id in the read-only folder {hidden.base}."
                )

    def _add(self, package: Package) -> None:
        draft, outer = self._draft, package.id
        while package.state != "archived" and (outer := outer.rpartition("/")[0]):
            if outer not in self._ours and holds_skill(str(draft.home / HOME / outer)):
                raise ConflictError(f"It would lie inside the home's skill {outer}.", "Give it a --category.")
        skill = draft.add_skill(
            package.id,
            archived=package.state == "archived",
            origin=package.origin,
            state=package.state,
            pin=package.pin,
            source=package.source,
            # An earlier start lets the curator go on from the skill's real age. `imported_at` gives it time first.
            since=package.since or package.last_used_at or draft.now,
            imported_at=draft.now,
        )
        for name, file in package.files.items():
            draft.write(skill, name, file.data, file.mode)
        if package.uses or package.last_used_at:
            draft.add_uses(skill, package.uses, package.last_used_at)

    def _replace(self, skill: Skill, package: Package) -> None:
        """Writes the newcomer over the skill, whose history keeps what it was."""
        clash = "The home has a different skill of this id"
        if self._on_clash != "replace":
            raise ConflictError(f"{clash}, and keeps it.", _WAYS_OUT if self._on_clash == "keep" else "Move that one.")
        if skill.pinned:
            raise ConflictError(f"{clash}, which is pinned.", "Run {} first.", Action("unpin", skill.id))
        if skill.link or skill.problem:
            raise ConflictError(f"{clash}, which is a link or cannot be read.", "Archive that one first.")
        for name in outer_files(skill)[1:]:
            self._draft.remove(skill, name)
        for name, file in package.files.items():
            self._draft.write(skill, skill.main if is_main(name) else name, file.data, file.mode)
        now = self._draft.now
        self._draft.update(skill, origin=package.origin, source=package.source, state="active", imported_at=now)
        self._received.replaced.append(skill.id)


def receive_memories(
    draft: Draft, memories: list[IncomingEntry], settings: MemorySettings, received: Received, project: str | None
) -> None:
    """Adds the entries that are new and fit, to a project's files if one is given. A fact never replaces another."""
    for target in MEMORY_FILES:
        owner = project if target in PROJECT_TARGETS else None
        path = memory_path(target, owner)
        offered = dict.fromkeys(each.text for each in memories if each.target == target)
        if not offered:
            continue
        # Raises for a file that cannot be read, which must not be taken for an empty one.
        held = memory.read_entries(draft.home, target, owner)
        decoded = decode(draft.read(None, path) or b"")
        form = before = memory.form_of(target, decoded.text, decoded.newline)
        known, size, name = set(map(canonical, held)), memory.size_of(held, target), memory.file_name(target, owner)
        for number, text in enumerate(offered, 1):
            if canonical(text) in known:
                continue
            if secrets := secrets_in_entry(text):
                reason = f"It holds a credential ({secrets[0].kind}). Remove that, and import again."
                received.skipped.append(LeftOut(f"{name}, entry {number}", reason))
                continue
            what = f"{name}: {shorten(text, 80)}"
            grown = size + memory.size_of([text] if target == "fact" or not size else ["", text], target)
            if before.superseded(text):
                received.clashes.append(LeftOut(what, "The home has another fact of this type and key, and keeps it."))
            elif grown > (limit := memory.limit_of(target, settings)):
                fix = "Remove some facts" if target == "fact" else f"Raise {target}_limit under [memory] in config.toml"
                received.skipped.append(LeftOut(what, f"It is past the limit of {limit:,}. {fix}, and import again."))
            elif not decoded.holds(text):
                received.skipped.append(LeftOut(what, f"{name} is not UTF-8. Run {Action('doctor --fix')} first."))
            else:
                form, size = memory.form_of(target, form.added(text), form.newline), grown
                received.entries += 1
                if target == "fact" and as_fact(text) is None:
                    received.warnings.append(f"{what} is not a JSON object, so it is read as text. Mend or remove it.")
        if form is not before:
            draft.write(None, path, decoded.encode(form.text))

"""Adds imported skills and memory to a change, and reports clashes. What is there is never overwritten."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..changes.validation import secrets_in_entry
from ..config import MemorySettings
from ..errors import Action, ConflictError, SkillkeepError
from ..library import memory
from ..library.memory_entries import Facts, Notes, as_fact, canonical
from ..library.view import read_file
from ..store.files import holds_skill, inner_skills, served_files
from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE, HOME, MEMORY_FILES
from ..store.records import Skill
from ..text.encoding import decode
from ..text.phrases import shorten
from .packages import IncomingEntry, LeftOut, Package

Progress = Callable[[int, int], None]


@dataclass(slots=True)
class Received:
    added: list[Package] = field(default_factory=list[Package])
    unchanged: list[Package] = field(default_factory=list[Package])
    """The home already has them, byte for byte."""
    clashes: list[LeftOut] = field(default_factory=list[LeftOut])
    skipped: list[LeftOut] = field(default_factory=list[LeftOut])
    warnings: list[str] = field(default_factory=list[str])
    entries: int = 0
    """How many entries came, of memory, the profile and facts together."""
    change: int | None = None


def outer_files(skill: Skill) -> list[str]:
    """A skill's served files, less those of the skills inside it."""
    inner = tuple(f"{folder}/" for folder in inner_skills(skill.directory))
    return [file for file in served_files(skill) if not file.startswith(inner)]


def is_copy(skill: Skill, package: Package) -> bool:
    try:
        same_names = set(outer_files(skill)) == set(package.files)
        return same_names and all(read_file(skill, name) == file.data for name, file in package.files.items())
    except SkillkeepError:
        return False


def receive_skills(
    draft: Draft, packages: list[Package], received: Received, progress: Progress | None = None, revive: bool = False
) -> None:
    """Adds the skills that are new. One that was archived since it first came stays so, unless `revive` is set."""
    archived: dict[str, list[Skill]] = {}
    for skill in () if revive else draft.catalogue.folders[ARCHIVE].values():
        archived.setdefault(skill.id, []).append(skill)
    live = {skill.id: skill for skill in draft.catalogue.folders[HOME].values()}
    # A new skill may lie inside one that came from the same source before.
    ours = {package.id: package for package in received.unchanged}
    # Outer skills come before those inside them.
    for done, package in enumerate(sorted(packages, key=lambda package: package.id.split("/")), 1):
        held = [*filter(None, [live.get(package.id)]), *archived.get(package.id, [])]
        try:
            if package.state != "archived" and (twin := ours.get(package.id)) and twin.state != "archived":
                if twin.contents != package.contents:
                    raise ConflictError(
                        "The source has two different skills of this id, and only one came.", "Rename one."
                    )
                received.unchanged.append(package)
            elif any(not skill.problem and is_copy(skill, package) for skill in held):
                received.unchanged.append(package)
            else:
                with draft.attempt():
                    _add(draft, package, live, ours)
                received.added.append(package)
                if package.state != "archived" and (other := draft.catalogue.live(package.id)):
                    received.warnings += _hiding(other, package)
            ours.setdefault(package.id, package)
        except ConflictError as error:
            received.clashes.append(LeftOut(package.id, str(error)))
        except SkillkeepError as error:
            received.skipped.append(LeftOut(package.id, str(error)))
        if progress:
            progress(done, len(packages))


def _add(draft: Draft, package: Package, live: dict[str, Skill], ours: dict[str, Package]) -> None:
    if package.state != "archived":
        if package.id in live:
            raise ConflictError(
                "The home has a different skill of this id, and keeps it.", "Archive it to take this one."
            )
        outer = package.id
        while outer := outer.rpartition("/")[0]:
            if outer not in ours and holds_skill(str(draft.home / HOME / outer)):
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


def _hiding(other: Skill, package: Package) -> list[str]:
    if is_copy(other, package):
        return []
    return [f"{package.id} now hides a different skill of the same id in the read-only folder {other.base}."]


def receive_memories(draft: Draft, memories: list[IncomingEntry], settings: MemorySettings, received: Received) -> None:
    """Adds the entries that are new and fit. A fact never replaces one of the home's."""
    for target, path in MEMORY_FILES.items():
        offered = dict.fromkeys(each.text for each in memories if each.target == target)
        if not offered:
            continue
        # Raises for a file that cannot be read, which must not be taken for an empty one.
        held = memory.read_entries(draft.home, target)
        decoded = decode(draft.read(None, path) or b"")
        form = before = (Facts if target == "fact" else Notes)(decoded.text, decoded.newline)
        known, size, name = set(map(canonical, held)), memory.size_of(held, target), memory.file_name(target)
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
                form, size = type(form)(form.added(text), form.newline), grown
                received.entries += 1
                if target == "fact" and as_fact(text) is None:
                    received.warnings.append(f"{what} is not a JSON object, so it is read as text. Mend or remove it.")
        if form is not before:
            draft.write(None, path, decoded.encode(form.text))

"""`update`: taking a repository's changes without overwriting a local edit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...changes.writer import writing
from ...errors import Action, ConflictError, SkillkeepError
from ...library.access import PERSON
from ...library.library import Library
from ...store.journal.draft import Draft
from ...store.records import Skill
from ...text.phrases import counted
from ..packages import LeftOut, Package
from .install_source import InstallSource, describe_source, file_hash, installed_skills, named_skills, source_of
from .repository import Fetched, fetch_skills


@dataclass(slots=True)
class Updated:
    updated: dict[str, str] = field(default_factory=dict[str, str])
    """Each skill's id, and the commit that it is now at."""
    current: list[str] = field(default_factory=list[str])
    held_back: list[LeftOut] = field(default_factory=list[LeftOut])
    warnings: list[str] = field(default_factory=list[str])
    diff: str = ""
    change: int | None = None


async def update(library: Library, names: Sequence[str], ref: str | None, dry_run: bool) -> Updated:
    """Updates the named skills, or all that are not pinned. A file that was edited here is never overwritten."""
    result = Updated()
    await library.fresh(force=True)
    skills = await named_skills(library, names) if names else [skill for skill, _ in installed_skills(library)]
    wanted: list[tuple[Skill, InstallSource, Fetched]] = []
    repositories: dict[tuple[str, str | None], Fetched | SkillkeepError] = {}
    for skill in skills:
        if (source := source_of(skill)) is None:
            result.held_back.append(
                LeftOut(skill.id, "It came from Hermes' hub. Uninstall it, and install its git URL.")
            )
        elif skill.pinned and not names:
            result.warnings.append(f"{skill.id} is pinned, so it was passed over. Name it to update it.")
        else:
            if (key := (source.url, ref or source.ref)) not in repositories:
                try:
                    repositories[key] = await fetch_skills(*key)
                except SkillkeepError as error:
                    repositories[key] = error
            if isinstance(fetched := repositories[key], Fetched):
                wanted.append((skill, source, fetched))
            else:
                result.held_back.append(LeftOut(skill.id, str(fetched)))
    async with writing(library, PERSON, "import", dry_run=dry_run) as w:
        for skill, source, fetched in wanted:
            try:
                with w.draft.attempt():
                    _update(w.draft, skill, source, ref or source.ref, fetched, result)
            except SkillkeepError as error:
                result.held_back.append(LeftOut(skill.id, str(error)))
        result.diff = w.draft.diff()
        commits = ", ".join(dict.fromkeys(result.updated.values()))
        result.change = await w.finish(f"Update {counted(len(result.updated), 'installed skill')} to {commits}")
        result.warnings += w.warnings
    return result


def _update(draft: Draft, skill: Skill, old: InstallSource, ref: str | None, fetched: Fetched, result: Updated) -> None:
    if (row := draft.catalogue.rows.get(skill.key)) is None or (row.source, row.place) != (skill.source, skill.place):
        raise ConflictError("It changed while the repository was fetched.", "Try again.")
    package = _successor(skill, old, fetched)
    new = describe_source(old.url, ref, fetched, package)
    changed = [name for name in {**old.files, **new.files} if old.files.get(name) != new.files.get(name)]
    new_modes = (set(old.executable) ^ set(new.executable)) & set(new.files)
    local = {name: draft.read(skill, name) for name in sorted({*changed, *new_modes})}
    hashes = {name: file_hash(data) for name, data in local.items() if data is not None}
    if edited := [name for name in changed if hashes.get(name) not in (old.files.get(name), new.files.get(name))]:
        raise ConflictError(
            f"{', '.join(edited)} has a local edit and changed upstream too, so nothing of the skill was updated.",
            "Undo the edit ({}), or uninstall the skill and install it again.",
            Action("log", skill.id),
        )
    if not local and (old.ref, old.path) == (new.ref, new.path):
        result.current.append(skill.id)
        return
    for name in hashes.keys() - new.files.keys():
        draft.remove(skill, name)
    for name, file in package.files.items():
        if (data := file.data if name in changed else local.get(name)) is not None:
            # A mode that was set here is a local edit too.
            draft.write(skill, name, data, file.mode if name in new_modes or name not in hashes else None)
    draft.update(skill, source=new.model_dump_json())
    result.updated[skill.id] = new.commit


def _successor(skill: Skill, old: InstallSource, fetched: Fetched) -> Package:
    """The skill at the same path, or else the only one of its name that was not there before."""
    packages = {fetched.path_of(package): package for package in fetched.incoming.packages}
    if old.path in packages:
        return packages[old.path]
    if broken := [each.reason for each in fetched.incoming.skipped if old.path in (each.what, ".")]:
        raise ConflictError(f"Its new version cannot be used. {broken[0]} It is kept as it is.")
    moved = [package for path, package in packages.items() if package.name == skill.name and path not in old.namesakes]
    if len(moved) != 1:
        raise ConflictError("The repository no longer has it. It is kept as it is.")
    return moved[0]

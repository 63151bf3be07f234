"""Writing skills out, as folders or a zip archive that other clients load."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InvalidError, NotFoundError, RefusedError, SkillkeepError
from ..library.callers.audience import Audience
from ..library.categories import find_category, within
from ..library.library import Library
from ..skills.names import is_legal, legal_name
from ..skills.repair import conform
from ..store.files import is_within, outer_files, served_files
from ..store.layout import BUNDLED
from ..store.records import Skill
from ..text.phrases import some
from .export_links import ExportLinks
from .output import publish, scratch_in
from .packages import File, LeftOut, read_files, write_zip
from .reading.zips import SUFFIXES

_OTHER_ARCHIVES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z")
Files = dict[str, File]


@dataclass(slots=True)
class Exported:
    written: dict[str, str] = field(default_factory=dict[str, str])
    """Each skill's id, and its folder in the result."""
    unchanged: list[str] = field(default_factory=list[str])
    repaired: list[str] = field(default_factory=list[str])
    relinked: list[str] = field(default_factory=list[str])
    """The skills whose copies have other paths in their text, so that their links work there."""
    warnings: list[str] = field(default_factory=list[str])
    skipped: list[LeftOut] = field(default_factory=list[LeftOut])


async def export(
    library: Library,
    audience: Audience,
    target: Path,
    names: Sequence[str],
    category: str | None,
    exact: bool,
    overwrite: bool,
) -> Exported:
    """Writes valid Agent Skills one folder deep, as some clients need, or with `exact` the skills as they are."""
    skills = await _choose(library, audience, names, category)
    real = os.path.realpath(target)
    if any(is_within(real, root.real) for root in library.catalogue.roots.values()):
        raise RefusedError(f"{target} lies in a folder that this library serves.", "Export somewhere else.")
    if target.suffix.lower() == ".skill" and len(skills) > 1:
        raise InvalidError(f"A .skill file holds one skill, not {len(skills):,}.", "Name one, or write a .zip.")
    if exact:
        skills = await _with_inner_skills(library, skills)
    if target.suffix.lower() in _OTHER_ARCHIVES and not target.is_dir():
        raise InvalidError(
            f"Cannot write a {target.suffix} file.", "Name a folder, or a file that ends in .zip or .skill."
        )
    packed = target.suffix.lower() in SUFFIXES
    if os.path.lexists(target) and packed and not (overwrite and target.is_file()):
        raise RefusedError(f"{target} exists.", "Name another file, or add --yes to replace it.")
    if os.path.lexists(target) and not packed and not target.is_dir():
        raise RefusedError(f"{target} is a file.", "Name a folder, or a new file that ends in .zip or .skill.")
    result, folders = Exported(), dict[str, Files]()
    named = zip(skills, [skill.id for skill in skills] if exact else _flat_names(skills), strict=True)
    places = {skill.key: folder for skill, folder in named}
    for skill in skills:
        folder, links = places[skill.key], ExportLinks(library.catalogue, skill, places, exact)
        try:
            files = links.mended(read := _read(skill, exact))
            result.relinked += [skill.id] if files != read else []
            if links.dead:
                result.warnings.append(f"{skill.id} points to what is not exported: {some(list(links.dead), 5)}.")
            if not exact:
                main = files.pop(skill.main)
                data = conform(main.data, folder, folder).data
                files = {"SKILL.md": File(data, main.mode), **files}
                if data != main.data:
                    result.repaired.append(skill.id)
            if not packed and os.path.lexists(target / folder):
                if not _holds(target / folder, files):
                    raise RefusedError(
                        f"{target / folder} exists and differs, so it was kept.", "Remove it to export this."
                    )
                result.unchanged.append(skill.id)
            else:
                folders[folder], result.written[skill.id] = files, folder
        except SkillkeepError as error:
            result.skipped.append(LeftOut(skill.id, str(error)))
    if folders:
        (_write_zip if packed else _write_folders)(target, folders)
    return result


def _read(skill: Skill, exact: bool) -> Files:
    """A skill's files. Those of the skills inside it go with it if they fit, unless each keeps its place."""
    if not exact:
        with suppress(InvalidError):
            return read_files(skill, served_files(skill))
    return read_files(skill, outer_files(skill))


async def _choose(library: Library, audience: Audience, names: Sequence[str], category: str | None) -> list[Skill]:
    skills = await library.skills(hidden=True)
    chosen = [await library.resolve(name, audience=audience) for name in names]
    if category:
        chosen += within(skills, find_category(skills, category))
    elif not names:
        chosen = [skill for skill in skills if skill.root != BUNDLED]
    if not chosen:
        raise NotFoundError("The library has no skills of your own to export.", "Name a bundled one to export that.")
    return _outer_first(chosen)


async def _with_inner_skills(library: Library, chosen: list[Skill]) -> list[Skill]:
    """Adds the skills that lie inside the chosen ones, whose text may lead to them."""
    places = {skill.path for skill in chosen}
    inner = [skill for skill in await library.skills(hidden=True) if not places.isdisjoint(skill.path.parents)]
    return _outer_first(inner + chosen)


def _outer_first(skills: list[Skill]) -> list[Skill]:
    return sorted({skill.id: skill for skill in skills}.values(), key=lambda skill: skill.id.split("/"))


def _flat_names(skills: list[Skill]) -> list[str]:
    """Each skill's own name made legal. Those that would share one take their categories into it."""
    short = [skill.name if is_legal(skill.name) else legal_name(skill.leaf_name) for skill in skills]
    counts, taken = Counter(short), set[str]()
    names: list[str] = []
    for skill, name in zip(skills, short, strict=True):
        copies, shared = 1, counts[name] > 1
        name = legal_name(skill.id) if shared else name
        while name in taken or (shared and counts[name] == 1):
            name = legal_name(f"{skill.id}-{(copies := copies + 1)}")
        taken.add(name)
        names.append(name)
    return names


def _holds(folder: Path, files: Files) -> bool:
    try:
        return all((folder / name).is_file() and (folder / name).read_bytes() == f.data for name, f in files.items())
    except OSError:
        return False


def _write_zip(target: Path, folders: dict[str, Files]) -> None:
    with scratch_in(target.parent, f"write {target}") as scratch:
        write_zip(scratch / "skills.zip", folders)
        publish(scratch / "skills.zip", target)


def _write_folders(target: Path, folders: dict[str, Files]) -> None:
    """Writes each skill's folder so that it appears whole, since a client may be watching."""
    with scratch_in(target, f"write into {target}") as scratch:
        for number, (folder, files) in enumerate(folders.items()):
            for name, file in files.items():
                path = scratch / str(number) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.data)
                path.chmod(file.mode & 0o777)
            (target / folder).parent.mkdir(parents=True, exist_ok=True)
            os.rename(scratch / str(number), target / folder)

"""`import`: telling what a path is, and copying what it holds as one change."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..changes.writer import writing
from ..dreams.records import Idea
from ..dreams.stage import stage
from ..errors import Action, InvalidError, NotFoundError
from ..library.callers.access import PERSON, Actor
from ..library.library import Library
from ..library.projects.registry import Project
from ..store.files import holds_skill, is_main, is_within
from ..store.layout import CONTENT, WRITABLE_ROOTS
from ..store.records import Skill
from ..store.tables import dreams as dream_tables
from ..text.phrases import counted, some
from .claude_memory import is_claude_memory, read_claude_memory
from .hermes import dreaming
from .hermes.home import is_hermes_home, is_hermes_skills, read_hermes_home, read_hermes_skills
from .packages import Incoming, LeftOut, in_category
from .reading.reader import Reader, nothing_in
from .reading.tree import FolderTree
from .reading.zips import read_zip
from .receive import OnClash, Progress, Received, Receiver, earlier_copies, is_copy, receive_memories
from .set_aside import SetAside, plan_moves, set_aside


@dataclass(slots=True)
class Imported:
    received: Received
    proposals: int = 0
    dreams: list[str] = field(default_factory=list[str])
    aside: SetAside | None = None


async def import_path(
    library: Library,
    path: Path,
    *,
    adopt: bool,
    move: bool,
    category: str | None,
    project: Project | None,
    names: Sequence[str],
    on_clash: OnClash,
    dry_run: bool,
    progress: Progress | None,
) -> Imported:
    path = _checked(library, path, move)
    if names or not is_claude_memory(path):
        incoming, root = _read(path, names, library.clock().timestamp())
    elif move:
        raise InvalidError("--move sets aside skills, and this folder holds Claude Code's memory.", "Leave it out.")
    else:
        incoming, root = read_claude_memory(path, category), path
    artifacts = [dreaming.read_artifact(folder) for folder in dreaming.find_artifacts(path)]
    home = os.path.realpath(library.home)
    if is_within(home, os.path.realpath(path)):
        incoming.packages = [p for p in incoming.packages if not is_within(os.path.realpath(p.place), home)]
    if not (incoming.packages or incoming.memories or incoming.skipped or artifacts):
        raise nothing_in(
            str(path),
            incoming,
            "Give a folder with SKILL.md files at any depth, a .zip or .skill file, a Hermes home, or a "
            "hermes-dreaming live root or artifact.",
        )
    for package in incoming.packages:
        package.id = in_category(package.id, category, project)
        package.origin = "agent" if adopt and package.origin == "user" else package.origin

    result = Imported(received := Received.of(incoming))
    for id, paths in incoming.rivals.items():
        reason = f"The source has a different skill of this id at {some(paths, 3)}, which did not come."
        received.clashes.append(LeftOut(id, reason))
    await library.fresh(force=True)
    earlier = await earlier_copies(library, incoming.packages)
    async with writing(library, PERSON, "import", dry_run=dry_run) as w:
        if project:
            w.scopes.project(project.key)
        Receiver(w.draft, received, on_clash, _source_name(path)).receive(incoming.packages, earlier, progress)
        receive_memories(w.draft, incoming.memories, library.config.memory, received, project and project.name)
        received.change = await w.finish(f"Import {what_came(received)} from {path}")
        received.warnings += w.warnings
    for ideas, skipped in artifacts:
        received.skipped += skipped
        await _stage(library, ideas, result, dry_run)
    if move:
        result.aside = _move(library, root, incoming, received, earlier, dry_run)
    return result


def what_came(received: Received) -> str:
    skills, entries = counted(len(received.added), "skill"), counted(received.entries, "memory entry", "memory entries")
    if received.added and received.entries:
        return f"{skills} and {entries}"
    return entries if received.entries else skills


def _checked(library: Library, path: Path, move: bool) -> Path:
    """The folder or archive that a path means. One that cannot be imported is refused."""
    if not os.path.exists(path):
        raise NotFoundError(f"There is no file or folder {path}.", "For a git URL, use {}.", Action("install"))
    is_index = path.name == "MEMORY.md" and is_claude_memory(path.parent)
    if path.is_file() and (is_main(path.name) or path.name == "manifest.json" or is_index):
        path = path.parent
    elif path.match(".claude/projects/*") and (path / "memory").is_dir():
        path = path / "memory"
    real = os.path.realpath(path)
    if any(is_within(real, os.path.realpath(library.home / name)) for name in CONTENT):
        raise InvalidError(f"{path} is part of the home already.", "{} hands its skills to agents.", Action("adopt"))
    if not os.access(path, os.R_OK):
        raise InvalidError(f"Cannot read {path}.", "Check its permissions.")
    if not path.is_dir() and not path.is_file():
        raise InvalidError(f"{path} is not a regular file or a folder.", "Give one that is.")
    if move and path.is_file():
        raise InvalidError("--move sets aside the skills of a folder.", "An archive cannot drift, so leave it out.")
    if real == os.path.realpath(library.home):
        raise InvalidError(f"{path} is the home itself.", "Import it into another one, named with --home.")
    return path


def _source_name(path: Path) -> str:
    """`claude` for `~/.claude/skills`, and `pack` for `pack.zip`."""
    named = path.parent if path.name in ("skills", "plugins") else path
    return (named.stem if named.is_file() else named.name).lstrip(".") or "imported"


def _read(path: Path, names: Sequence[str], now: float) -> tuple[Incoming, Path]:
    """What a path offers, and the folder that its skills lie in."""
    if path.is_file():
        return read_zip(path, names), path
    if names or holds_skill(str(path)):
        return Reader(FolderTree(path), top=path.name, asked=names).read(names), path
    if is_hermes_skills(path):
        return read_hermes_skills(path, now), path
    flat, skills = dreaming.read_flat_memory(path), path / "skills"
    is_hermes = is_hermes_home(path)
    incoming = read_hermes_home(path, now) if is_hermes else Reader(FolderTree(path)).read()
    if is_hermes or flat.memories or (path / ".dreaming").is_dir() or not incoming.packages:
        incoming.add(flat)
        if not holds_skill(str(skills)):
            incoming.add(dreaming.read_flat_skills(skills))
    return incoming, skills if all(skills in package.place.parents for package in incoming.packages) else path


async def _stage(library: Library, ideas: list[Idea], result: Imported, dry_run: bool) -> None:
    """Stages an artifact's proposals, but for those that already wait or were decided."""
    db = library.store.db
    met = await dream_tables.waiting_keys(db)
    imports = [row.id for row in await dream_tables.all_dreams(db) if row.via == "import" and not row.closed]
    for record in (await dream_tables.records(db, imports)).values():
        met |= {decision.key for decision in record.decisions.values() if decision.state in ("applied", "rejected")}
    if new := [idea for idea in ideas if idea.key not in met]:
        actor = Actor("agent", "import")
        staged = await stage(library, actor, new, via="import", provider="hermes-dreaming", dry_run=dry_run)
        result.proposals += len(staged.proposals)
        result.dreams += [staged.id] if staged.id and not dry_run else []
        result.received.skipped += [
            LeftOut(each.place or "A proposal", each.why) for each in staged.skipped if each.fault
        ]


def _move(
    library: Library, root: Path, incoming: Incoming, received: Received, earlier: Mapping[str, Skill], dry_run: bool
) -> SetAside:
    """Sets aside the source's skills, but only those that the home was seen to hold whole, now or in its history."""
    homes = [os.path.realpath(library.home / name) for name in WRITABLE_ROOTS]
    copies = {skill.id: skill for skill in library.catalogue.served.values() if skill.in_home}
    planned = {package.place for package in received.added}
    # Another program's archive is loaded by nobody, so it cannot drift.
    live = [package for package in incoming.packages if package.state != "archived" and not package.belongs_to_plugin]
    verified: set[Path] = set()
    for package in live:
        skill = library.catalogue.live(package.id) or copies.get(package.id)
        is_own = skill and any(is_within(library.catalogue.real_path(skill), home) for home in homes)
        is_held = (dry_run and package.place in planned) or (skill and is_own and is_copy(skill, package))
        if is_held or package.id in earlier:
            verified |= {package.place, *package.copies}
    # A link on either side can make a folder of the source the very one that the home serves.
    in_use = {*homes, *(skill.link for skill in copies.values() if skill.link)}
    verified = {place for place in verified - set(incoming.staying) if not _lies_in(place, in_use)}
    staying = ({package.place for package in live} - verified) | {*incoming.staying}
    plan = plan_moves(root, verified, staying, library.clock())
    if not dry_run:
        set_aside(plan, library.home)
    moved = {source for source, _ in plan.moves}
    left = [package.id for package in live if moved.isdisjoint([package.place, *package.place.parents])]
    if left:
        received.warnings.append(f"Left in the source, with no verified copy of the whole: {some(left, 20)}.")
    if improved := [id for id in earlier if id not in left and id not in received.replaced]:
        received.clashes = [clash for clash in received.clashes if clash.what not in improved]
        received.warnings.append(
            f"Changed here since they first came, so the source's older copies go aside too: {some(improved, 20)}."
        )
    if plugins := [package.id for package in incoming.packages if package.belongs_to_plugin]:
        received.warnings.append(
            f"Left with their plugins, which you can switch off in the client: {some(plugins, 5)}."
        )
    return plan


def _lies_in(place: Path, folders: set[str]) -> bool:
    """Whether renaming a path would take away one of these real folders, or a part of one."""
    real = Path(os.path.realpath(place.parent), place.name)
    return not folders.isdisjoint(map(str, (real, *real.parents)))

"""`import`: telling what a path is, and copying what it holds as one change."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from ..changes.writer import writing
from ..dreams.records import Idea
from ..dreams.stage import stage
from ..errors import Action, InvalidError, NotFoundError
from ..library.access import PERSON, Actor
from ..library.library import Library
from ..store.files import holds_skill, is_main, is_within
from ..store.layout import CONTENT, WRITABLE_ROOTS
from ..store.tables import dreams as dream_tables
from ..text.phrases import counted, some
from .hermes import dreaming, home
from .output import scratch_in
from .packages import Incoming, LeftOut, Package, in_category, read_folder
from .receive import Progress, Received, is_copy, receive_memories, receive_skills
from .set_aside import SetAside, plan_moves, set_aside
from .unpack import read_tree
from .zips import read_zip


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
    adopt: bool = False,
    move: bool = False,
    category: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Imported:
    path = _checked(library, path, move)
    incoming, root = _read(path, library.clock().timestamp())
    artifacts = [dreaming.read_artifact(folder) for folder in dreaming.find_artifacts(path)]
    home = os.path.realpath(library.home)
    if is_within(home, os.path.realpath(path)):
        incoming.packages = [p for p in incoming.packages if not is_within(os.path.realpath(p.place), home)]
    if not (incoming.packages or incoming.memories or incoming.skipped or artifacts):
        raise NotFoundError(
            f"{path} holds no skills.",
            "Give a folder with SKILL.md files at any depth, a .zip or .skill file, a Hermes home, or a "
            "hermes-dreaming live root or artifact.",
        )
    for package in incoming.packages:
        package.id = in_category(package.id, category)
        package.origin = "agent" if adopt and package.origin == "user" else package.origin

    result = Imported(received := Received(skipped=incoming.skipped, warnings=incoming.warnings))
    await library.fresh(force=True)
    async with writing(library, PERSON, "import", dry_run=dry_run) as w:
        receive_skills(w.draft, incoming.packages, received, progress)
        receive_memories(w.draft, incoming.memories, library.config.memory, received)
        received.change = await w.finish(f"Import {what_came(received)} from {path}")
        received.warnings += w.warnings
    for ideas, skipped in artifacts:
        received.skipped += skipped
        await _stage(library, ideas, result, dry_run)
    if move:
        result.aside = _move(library, root, incoming, received, dry_run)
    return result


def what_came(received: Received) -> str:
    skills, entries = counted(len(received.added), "skill"), counted(received.entries, "memory entry", "memory entries")
    if received.added and received.entries:
        return f"{skills} and {entries}"
    return entries if received.entries else skills


def _checked(library: Library, path: Path, move: bool) -> Path:
    if not os.path.exists(path):
        raise NotFoundError(f"There is no file or folder {path}.", "For a git URL, use {}.", Action("install"))
    if path.is_file() and (is_main(path.name) or path.name == "manifest.json"):
        path = path.parent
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


def _read(path: Path, now: float) -> tuple[Incoming, Path]:
    """What a path offers, and the folder that its skills lie in."""
    if path.is_file():
        with scratch_in(Path(tempfile.gettempdir()), f"unpack {path}") as scratch:
            incoming = read_zip(path, scratch)
        # A forge's download has one more folder around everything, named after the repository and the branch.
        outer = incoming.packages[0].id.partition("/")[0] if incoming.packages else ""
        if not _unwrap(incoming.packages, "skills/"):
            _unwrap(incoming.packages, f"{outer}/skills/")
        return incoming, path
    if holds_skill(str(path)):
        return read_folder(path), path
    if home.is_hermes_skills(path):
        return home.read_hermes_skills(path, now), path
    flat, skills = dreaming.read_flat_memory(path), path / "skills"
    if home.is_hermes_home(path):
        incoming = home.read_hermes_home(path, now)
    else:
        incoming = read_tree(path, path.name)
        wrapped = _unwrap(incoming.packages, "skills/")
        if incoming.packages and not (flat.memories or (path / ".dreaming").is_dir()):
            return incoming, skills if wrapped else path
    incoming.add(flat)
    if not holds_skill(str(skills)):
        incoming.add(dreaming.read_flat_skills(skills))
    return incoming, skills if all(skills in package.place.parents for package in incoming.packages) else path


def _unwrap(packages: list[Package], wrapper: str) -> bool:
    """Drops a folder such as `skills/` from the ids if it holds every skill, and says whether it did."""
    if wrapped := all(package.id.startswith(wrapper) for package in packages):
        for package in packages:
            package.id = package.id.removeprefix(wrapper)
    return wrapped


async def _stage(library: Library, ideas: list[Idea], result: Imported, dry_run: bool) -> None:
    db = library.store.db
    met = await dream_tables.waiting_keys(db)
    for row in await dream_tables.all_dreams(db):
        decided = (await dream_tables.decisions(db, row.id)).values() if row.via == "import" and not row.closed else ()
        met |= {decision.key for decision in decided if decision.state in ("applied", "rejected")}
    if new := [idea for idea in ideas if idea.key not in met]:
        actor = Actor("agent", "import")
        staged = await stage(library, actor, new, via="import", provider="hermes-dreaming", dry_run=dry_run)
        result.proposals += len(staged.proposals)
        result.dreams += [staged.id] if staged.id and not dry_run else []
        result.received.skipped += [
            LeftOut(each.place or "A proposal", each.why) for each in staged.skipped if each.fault
        ]


def _move(library: Library, root: Path, incoming: Incoming, received: Received, dry_run: bool) -> SetAside:
    """Sets aside the source's skills, but only those whose copy was read back whole from the home."""
    homes = [os.path.realpath(library.home / name) for name in WRITABLE_ROOTS]
    copies = {skill.id: skill for skill in library.catalogue.served.values() if skill.in_home}
    planned = {package.id for package in received.added}
    verified: set[Path] = set()
    for package in received.added + received.unchanged:
        skill = library.catalogue.live(package.id) or copies.get(package.id)
        stands = skill and any(is_within(library.catalogue.real_path(skill), home) for home in homes)
        if (dry_run and package.id in planned) or (skill and stands and is_copy(skill, package)):
            verified.add(package.place)
    # Another program's archive is loaded by nobody, so it cannot drift.
    live = [package for package in incoming.packages if package.state != "archived"]
    verified &= {package.place for package in live}
    staying = {package.place for package in live} - verified | {root / each.what for each in incoming.skipped}
    plan = plan_moves(root, verified, staying, library.clock())
    if not dry_run:
        set_aside(plan, library.home)
    moved = {source for source, _ in plan.moves}
    if left := [package.id for package in live if moved.isdisjoint([package.place, *package.place.parents])]:
        received.warnings.append(f"Left in the source, with no verified copy of the whole: {some(left, 20)}.")
    return plan

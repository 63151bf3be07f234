"""`install` and `uninstall`: skills that follow a git repository."""

from collections.abc import Sequence

from ...changes.operations import LifecycleOperation
from ...changes.writer import writing
from ...errors import Action
from ...library.callers.access import PERSON
from ...library.library import Library
from ...library.projects.registry import Project
from ...store.layout import project_in
from ...store.records import Skill
from ...text.phrases import counted
from ..packages import LeftOut, Package, in_category
from ..reading.reader import nothing_in
from ..receive import OnClash, Received, Receiver
from .address import parse_address
from .install_source import InstallSource, describe_source, installed_skills, named_skills
from .repository import fetch_skills, name_of, resolve_ref
from .runner import without_login


async def install(
    library: Library,
    given: str,
    names: Sequence[str],
    ref: str | None,
    category: str | None,
    dry_run: bool,
    on_clash: OnClash,
    project: Project | None,
) -> tuple[Received, str]:
    """Installs the named skills of a repository, or all that it offers. Gives what came, and the commit."""
    warnings: list[str] = []
    address = await resolve_ref(parse_address(given), warnings)
    shown, ref = without_login(address.url), ref or address.ref
    names = names or list(filter(None, [address.skill]))
    await library.fresh(force=True)
    installed: dict[str, list[tuple[Skill, InstallSource]]] = {}
    for skill, old in installed_skills(library):
        if old.comes_from(shown):
            installed.setdefault(old.path, []).append((skill, old))
    fetched = await fetch_skills(address.url, ref, lambda reader: reader.read(names, installed))
    incoming = fetched.incoming
    if not (incoming.packages or incoming.skipped):
        raise nothing_in(f"{shown} at {fetched.commit[:12]}", incoming, "Check --ref.")
    received = Received.of(incoming)
    received.warnings += warnings
    new: list[Package] = []
    for package in incoming.packages:
        source = describe_source(shown, ref, fetched, package)
        package.id = in_category(package.id, category, project)
        package.origin, package.source = "installed", source.model_dump_json()
        copies = [copy for copy in installed.get(source.path, ()) if _stands_for(copy[0], package.id, library)]
        if copies:
            _report_installed(package, source, *copies[0], received)
        else:
            new.append(package)
    followed = {skill.id for copies in installed.values() for skill, _ in copies}
    await library.fresh(force=True)
    async with writing(library, PERSON, "import", dry_run=dry_run) as w:
        if project:
            w.scopes.project(project.key)
        Receiver(w.draft, received, on_clash, name_of(shown), revive=True).receive(new)
        what = counted(len(received.added), "skill")
        received.change = await w.finish(f"Install {what} from {shown} at {fetched.commit}")
        received.warnings += w.warnings
    followed |= {package.id for package in received.added}
    received.warnings += [
        f"The home had {package.id} already, but not from this URL, so it will not follow it. "
        "To change that, install again with --on-clash replace."
        for package in received.unchanged
        if package.id not in followed
    ]
    return received, fetched.commit


def _stands_for(skill: Skill, id: str, library: Library) -> bool:
    """Whether an installed copy makes one at `id` needless. Another project's does not, unless it was moved there."""
    project = project_in(skill.id)
    return project not in library.projects.names or project == project_in(id) or id in skill.former_ids.splitlines()


def _report_installed(
    package: Package, new: InstallSource, skill: Skill, old: InstallSource, received: Received
) -> None:
    if old.files == new.files or old.commit == new.commit:
        package.id = skill.id
        received.unchanged.append(package)
    else:
        how = Action("update", skill.id, "--ref", new.ref) if new.ref else Action("update", skill.id)
        received.clashes.append(LeftOut(skill.id, f"It is installed at another commit. Run {how}."))


async def uninstall(library: Library, names: Sequence[str]) -> tuple[list[str], int | None]:
    """Archives installed skills, local edits included. Gives their ids and the change."""
    await library.fresh(force=True)
    ids = [skill.id for skill in await named_skills(library, names)]
    async with writing(library, PERSON) as w:
        for id in ids:
            await w.perform(LifecycleOperation(action="archive", name=id))
        return ids, await w.finish(f"Uninstall {', '.join(ids) if len(ids) < 4 else counted(len(ids), 'skill')}")

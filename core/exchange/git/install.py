"""`install` and `uninstall`: skills that follow a git repository."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from ...changes.operations import LifecycleOperation
from ...changes.writer import writing
from ...errors import Action, InvalidError, NotFoundError
from ...library.access import PERSON
from ...library.library import Library
from ...skills.names import leaf_of
from ...store.catalogue import fold
from ...text.phrases import counted
from ..packages import LeftOut, Package, in_category
from ..receive import Received, receive_skills
from .install_source import describe_source, installed_skills, named_skills
from .repository import Fetched, fetch_skills, locate, without_login


async def install(
    library: Library, given: str, names: Sequence[str], ref: str | None, category: str | None, dry_run: bool
) -> tuple[Received, str]:
    """Installs the named skills of a repository, or all. Gives what came, and the commit."""
    url = locate(given)
    fetched = await fetch_skills(url, ref)
    shown, incoming = without_login(url), fetched.incoming
    if not (incoming.packages or incoming.skipped):
        raise NotFoundError(
            f"{shown} holds no skills at {fetched.commit[:12]}: no folder has a SKILL.md.", "Check --ref."
        )
    for package in incoming.packages:
        package.id = _short_id(package.id)
    chosen = _choose(fetched, names) if names else incoming.packages
    received = Received(skipped=[] if names else incoming.skipped, warnings=incoming.warnings)
    await library.fresh(force=True)
    installed = {old.path: (skill, old) for skill, old in installed_skills(library) if old.comes_from(shown)}
    new: list[Package] = []
    for package in chosen:
        source = describe_source(shown, ref, fetched, package)
        package.id = in_category(package.id, category)
        package.origin, package.source = "installed", source.model_dump_json()
        if source.path not in installed:
            new.append(package)
            continue
        skill, old = installed[source.path]
        if old.files == source.files:
            package.id = skill.id
            received.unchanged.append(package)
        else:
            how = Action("update", skill.id, "--ref", ref) if ref else Action("update", skill.id)
            received.clashes.append(LeftOut(skill.id, f"It is installed at another commit. Run {how}."))
    async with writing(library, PERSON, "import", dry_run=dry_run) as w:
        receive_skills(w.draft, new, received, revive=True)
        what = counted(len(received.added), "skill")
        received.change = await w.finish(f"Install {what} from {shown} at {fetched.commit}")
        received.warnings += w.warnings
        followed = {skill.id for skill, _ in installed.values()} | {package.id for package in received.added}
        received.warnings += [
            f"The home had {package.id} already, but not from this URL, so it will not follow it. "
            "To change that, archive it and install again."
            for package in received.unchanged
            if package.id not in followed
        ]
    return received, fetched.commit


async def uninstall(library: Library, names: Sequence[str]) -> tuple[list[str], int | None]:
    """Archives installed skills, local edits included. Gives their ids and the change."""
    await library.fresh(force=True)
    ids = [skill.id for skill in await named_skills(library, names)]
    async with writing(library, PERSON) as w:
        for id in ids:
            await w.perform(LifecycleOperation(action="archive", name=id))
        return ids, await w.finish(f"Uninstall {', '.join(ids) if len(ids) < 4 else counted(len(ids), 'skill')}")


def _short_id(id: str) -> str:
    """The id without folders named `skills`, which say nothing as categories."""
    *categories, name = id.split("/")
    return "/".join([*(part for part in categories if part != "skills"), name])


def _choose(fetched: Fetched, names: Sequence[str]) -> list[Package]:
    packages, chosen = fetched.incoming.packages, dict[Path, Package]()
    for given in names:
        name = given.strip("/")
        fits = [p for p in packages if name in (p.id, fetched.path_of(p))]
        fits = fits or [p for p in packages if fold(name) in (fold(p.name), fold(leaf_of(p.id)))]
        # A project often keeps the same skill in the folders of several clients.
        if any(p.contents != fits[0].contents for p in fits):
            raise InvalidError(
                f"{name!r} fits several skills: {', '.join(fetched.path_of(p) for p in fits)}.", "Give one."
            )
        fits = fits[:1] or [
            p for p in packages if p.id.startswith(name + "/") or fetched.path_of(p).startswith(name + "/")
        ]
        if not fits:
            if broken := [each for each in fetched.incoming.skipped if f"/{each.what}".endswith(f"/{name}")]:
                raise InvalidError(f"{broken[0].what} cannot be installed. {broken[0].reason}")
            ids = [package.id for package in packages]
            near = ids if len(ids) <= 10 else difflib.get_close_matches(name, ids, n=5, cutoff=0.3)
            raise NotFoundError(
                f"The repository has no skill {name!r}.", f"It has: {', '.join(near)}. --dry-run lists all."
            )
        # A skill's text may lead to the skills inside it, so they come too.
        places = {package.place for package in fits}
        chosen |= {p.place: p for p in packages if not places.isdisjoint([p.place, *p.place.parents])}
    return list(chosen.values())

"""`update`: taking a repository's changes, merged by lines with what was edited here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ... import limits
from ...changes.writer import writing
from ...dreams.records import Idea
from ...dreams.stage import stage
from ...errors import Action, ConflictError, SkillkeepError
from ...library.callers.access import PERSON, Actor
from ...library.library import Library
from ...library.view import read_file
from ...skills.abilities import Abilities
from ...store.records import Skill
from ...text.phrases import counted, some
from ..packages import Incoming, LeftOut
from ..reading.find import FoundSkill
from ..reading.reader import Reader
from .address import GitAddress
from .install_source import InstallSource, describe_source, file_hash, installed_skills, named_skills, source_of
from .new_version import NewVersion, UpdatePlan
from .repository import Fetched, fetch_skills

Installed = list[tuple[Skill, InstallSource]]


@dataclass(slots=True)
class Updated:
    updated: dict[str, str] = field(default_factory=dict[str, str])
    """Each skill's id, and the commit that it is now at."""
    merged: list[str] = field(default_factory=list[str])
    """The skills in which a file had changed on both sides, and now has both sides' lines."""
    current: list[str] = field(default_factory=list[str])
    held_back: list[LeftOut] = field(default_factory=list[LeftOut])
    staged: list[str] = field(default_factory=list[str])
    """The skills whose update waits in one of the `dreams`."""
    dreams: list[str] = field(default_factory=list[str])
    abilities: dict[str, Abilities] = field(default_factory=dict[str, Abilities])
    """What each updated or staged skill can do that it could not before."""
    warnings: list[str] = field(default_factory=list[str])
    diff: str = ""
    change: int | None = None


async def update(
    library: Library,
    names: Sequence[str],
    ref: str | None,
    dry_run: bool,
    review: bool,
    confirm: Callable[[Updated], None] | None,
) -> Updated:
    """Updates the named skills, or all that are not pinned. With `review`, and on a clash, it stages a dream instead.

    `confirm` is shown an update that adds to what a skill can do, before it is made, and raises to stop it.
    """
    result = Updated()
    await library.fresh(force=True)
    skills = await named_skills(library, names) if names else [skill for skill, _ in installed_skills(library)]
    repositories: dict[GitAddress, Installed] = {}
    for skill in skills:
        if (source := source_of(skill)) is None:
            reason = "It came from Hermes' hub. Uninstall it, and install its git URL."
            result.held_back.append(LeftOut(skill.id, reason))
        elif skill.pinned and not names:
            result.warnings.append(f"{skill.id} is pinned, so it was passed over. Name it to update it.")
        else:
            repositories.setdefault(GitAddress(source.url, ref or source.ref), []).append((skill, source))
    versions: list[NewVersion] = []
    for address, installed in repositories.items():
        versions += await _fetch_versions(library, address, installed, result)
    if confirm and not (dry_run or review):
        await _apply(library, versions, preview := Updated(), dry_run=True, review=False)
        if preview.abilities:
            confirm(preview)
    waiting = await _apply(library, versions, result, dry_run, review)
    for start in range(0, len(waiting), limits.DREAM_PROPOSALS):
        await _stage(library, waiting[start : start + limits.DREAM_PROPOSALS], result, dry_run, review)
    return result


async def _fetch_versions(library: Library, at: GitAddress, installed: Installed, result: Updated) -> list[NewVersion]:
    beside = [source.path for _, source in installed_skills(library) if source.comes_from(at.url)]

    def read(reader: Reader) -> Incoming:
        successors = (_successor(skill, source, reader.skills) for skill, source in installed)
        return reader.take(list(dict.fromkeys(filter(None, successors))), beside)

    try:
        fetched = await fetch_skills(at.url, at.ref, read)
    except SkillkeepError as error:
        result.held_back += [LeftOut(skill.id, str(error)) for skill, _ in installed]
        return []
    versions: list[NewVersion] = []
    for skill, old in installed:
        try:
            versions.append(_version(skill, old, at.ref, fetched))
        except ConflictError as error:
            result.held_back.append(LeftOut(skill.id, str(error)))
    await _find_bases(library, versions, beside)
    return versions


def _successor(skill: Skill, old: InstallSource, found: list[FoundSkill]) -> FoundSkill | None:
    """The skill at the same path, or else the only one of its name that was not there before."""
    same = [each for each in found if old.path in (each.source_path, *each.links)]
    moved = [each for each in found if each.name == skill.name and not each.aside and each.path not in old.namesakes]
    return same[0] if same else moved[0] if len(moved) == 1 else None


def _version(skill: Skill, old: InstallSource, ref: str | None, fetched: Fetched) -> NewVersion:
    if (found := _successor(skill, old, fetched.found)) is None:
        raise ConflictError("The repository no longer has it. It is kept as it is.")
    for package in fetched.incoming.packages:
        if package.place.as_posix() == found.source_path:
            return NewVersion(skill, old, describe_source(old.url, ref, fetched, package), package)
    reason = next(each.reason for each in fetched.incoming.skipped if each.what == found.shown)
    raise ConflictError(f"Its new version cannot be used. {reason} It is kept as it is.")


async def _find_bases(library: Library, versions: list[NewVersion], beside: list[str]) -> None:
    """Finds the installed version of each file that changed on both sides: in history, or else in the repository."""
    missing: dict[GitAddress, list[NewVersion]] = {}
    for version in versions:
        for file in _edited_on_both_sides(version):
            if (base := await library.store.history.find_content(version.old.files[file])) is not None:
                version.bases[file] = base
            else:
                missing.setdefault(GitAddress(version.old.url, version.old.commit), []).append(version)
    for address, wanting in missing.items():
        paths = {version.old.path for version in wanting}

        def read(reader: Reader, paths: set[str] = paths) -> Incoming:
            return reader.take([each for each in reader.skills if each.source_path in paths], beside)

        # The commit may be gone. Then nothing can be merged, and a person decides.
        with suppress(SkillkeepError):
            packages = (await fetch_skills(address.url, address.ref, read)).incoming.packages
            contents = {package.place.as_posix(): package.contents for package in packages}
            for version in wanting:
                version.bases |= contents.get(version.old.path, {})


def _edited_on_both_sides(version: NewVersion) -> Iterator[str]:
    for file, old in version.old.files.items():
        if (new := version.new.files.get(file, old)) != old:
            with suppress(SkillkeepError):
                if file_hash(read_file(version.skill, file)) not in (old, new):
                    yield file


async def _apply(
    library: Library, versions: list[NewVersion], result: Updated, dry_run: bool, review: bool
) -> list[UpdatePlan]:
    """Makes one change of the updates that need nobody's decision, and gives the others."""
    waiting: list[UpdatePlan] = []
    async with writing(library, PERSON, "import", dry_run=dry_run) as w:
        for version in versions:
            id = version.skill.id
            try:
                with w.draft.attempt():
                    if (plan := version.plan(w.draft)) is None:
                        result.current.append(id)
                        continue
                    if plan.clashes or review:
                        waiting.append(plan)
                        continue
                    plan.write(w.draft)
            except SkillkeepError as error:
                result.held_back.append(LeftOut(id, str(error)))
                continue
            result.updated[id] = version.new.commit
            if plan.merged:
                result.merged.append(id)
            _note(plan, result)
        result.diff = w.draft.diff()
        commits = ", ".join(dict.fromkeys(result.updated.values()))
        result.change = await w.finish(f"Update {counted(len(result.updated), 'installed skill')} to {commits}")
        result.warnings += w.warnings
    return waiting


async def _stage(library: Library, plans: list[UpdatePlan], result: Updated, dry_run: bool, review: bool) -> None:
    ideas = [_idea(plan) for plan in plans]
    try:
        staged = await stage(library, Actor("agent", "update"), ideas, via="update", dry_run=dry_run)
    except SkillkeepError as error:
        result.held_back += [LeftOut(plan.version.skill.id, f"{_clash(plan)}{error}") for plan in plans]
        return
    result.dreams += [staged.id] if staged.id and not dry_run else []
    result.diff += "".join(proposal.diff for proposal in staged.proposals) if review else ""
    for plan, idea in zip(plans, ideas, strict=True):
        id = plan.version.skill.id
        if why := next((each.why for each in staged.skipped if each.idea is idea), None):
            result.held_back.append(LeftOut(id, f"{_clash(plan)}The update was not staged: {why}"))
            continue
        result.staged.append(id)
        _note(plan, result)
        if plan.clashes:
            waits = (
                "would wait as a dream" if dry_run else f"waits for your decision: {Action('dream review', staged.id)}"
            )
            result.held_back.append(LeftOut(id, f"{_clash(plan)}The update {waits}."))


def _idea(plan: UpdatePlan) -> Idea:
    new = plan.version.new
    warnings = [f"{_clash(plan)}This takes the repository's lines there."] if plan.clashes else []
    return Idea(
        plan.operations,
        summary=f"Update {plan.version.skill.id} to {new.commit[:12]}",
        reason=f"{new.url} has a new version.",
        warnings=[*warnings, *(f"New: {line}" for line in plan.abilities.lines)],
    )


def _clash(plan: UpdatePlan) -> str:
    return f"{some(plan.clashes, 5)} has a local edit that clashes with the repository's. " if plan.clashes else ""


def _note(plan: UpdatePlan, result: Updated) -> None:
    result.warnings += plan.version.package.warnings
    if plan.abilities:
        result.abilities[plan.version.skill.id] = plan.abilities

"""Every check of a library, and the mending of what can be mended with nothing lost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..changes.permissions import Guard
from ..changes.writer import writing
from ..clients.skill_folders import loaded_by_clients
from ..errors import Action, SkillkeepError
from ..library.callers.access import PERSON
from ..library.library import Library
from ..skills.repair import fixed
from ..store.layout import BUNDLED, memory_path
from ..store.records import Change, Skill
from ..store.scan.slow_roots import is_hanging
from ..text.credentials import mask
from ..text.encoding import decode
from ..text.phrases import counted, some
from . import home
from .findings import NAMED, Finding, in_order
from .skills import check_catalogue, check_skill, main_path, may_fix


async def examine(library: Library, advance: Callable[[int, int], None]) -> list[Finding]:
    """Runs every check, and returns the most important first. It changes no file and counts as no use."""
    await library.store.db.check()
    await library.fresh(force=True)
    skills = [skill for skill in await library.skills(hidden=True) if skill.root != BUNDLED]
    skills = [skill for skill in skills if not is_hanging(skill.base)]
    found = [*check_catalogue(library.catalogue, library.projects.names), *home.check_folders(library)]
    found += [*home.check_memory(library), *home.check_guidance(library), *home.check_sync(library)]
    for check in (home.check_store, home.check_settings, home.check_dreams):
        found += [finding async for finding in check(library)]
    found += _check_doubles(skills, await loaded_by_clients(library))
    for done, skill in enumerate(skills, 1):
        found += check_skill(library.catalogue, skill)
        advance(done, len(skills))
    return in_order([replace(finding, message=mask(finding.message)) for finding in found])


def _check_doubles(skills: Sequence[Skill], loaded: Mapping[int, list[str]]) -> Iterator[Finding]:
    """Yields one finding for all the skills that clients also load on their own, which is usual after an import."""
    if doubles := [skill for skill in skills if skill.key in loaded]:
        clients = ", ".join(sorted({client for skill in doubles for client in loaded[skill.key]}))
        ids = some([skill.id for skill in doubles], NAMED)
        subject = f"{ids} is" if len(doubles) == 1 else f"{len(doubles):,} skills ({ids}) are"
        message = (
            f"{subject} also loaded by {clients} directly. Use there is not counted, so such a skill never ages, and "
            f"two copies can drift apart. To keep one, {Action('import', '--move')} that client's folder."
        )
        yield Finding(str(doubles[0].path if len(doubles) == 1 else doubles[0].base), "warning", message)


async def fix(library: Library, findings: Sequence[Finding]) -> Change | None:
    """Mends the fixable findings in one change. A file that may not be written is left, with a warning."""
    paths = {finding.path for finding in findings if finding.fixable}
    if not paths:
        return None
    async with writing(library, PERSON, "restore") as change:
        guard = Guard(change.draft, PERSON, library.config, change.scopes.audience)
        skills = [skill for skill in library.catalogue.served.values() if may_fix(skill) and main_path(skill) in paths]
        files = [(skill, skill.main) for skill in skills]
        memories = (memory_path(*file) for file in home.all_memory_files(library))
        files += [(None, file) for file in memories if str(library.home / file) in paths]
        for skill, file in files:
            try:
                if skill:
                    guard.editing(skill)
                data = change.draft.read(skill, file) or b""
                new = fixed(data, skill.leaf_name) if skill else decode(data).text.encode()
                change.draft.write(skill, file, new)
            except SkillkeepError as error:
                library.store.warnings.append(f"{main_path(skill) if skill else file} was not fixed. {error}")
        return (await change.commit(f"doctor --fix mended {counted(len(change.draft.edits()), 'file')}")).change

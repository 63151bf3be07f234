"""Making the person's own copy of any skill."""

from ...library.callers.access import Actor
from ...library.library import Library
from ...library.view import read_file
from ...skills.repair import renamed
from ...store.files import inner_skills, served_files
from ...store.journal.draft import Draft
from ...store.records import Skill
from ...text.phrases import some
from ..edits.skill_edits import require_free
from ..writer import Outcome, writing
from .move import destination, require_outside_skills

_PLAIN, _EXECUTABLE = 0o644, 0o755


async def copy_skill(library: Library, person: Actor, source: Skill, to: str) -> Outcome:
    """Commits a copy with no pin, source or history. What is wrong with the original only warns, as in an import."""
    await library.fresh(force=True)
    async with writing(library, person, "import") as writer:
        copy = _add_copy(writer.draft, source, to, writer.warnings)
        writer.notes.append(f"Copied {source.id} to {copy.id}, which is yours to edit.")
        return await writer.commit(f"Copied {source.id} to {copy.id}")


def _add_copy(draft: Draft, source: Skill, to: str, warnings: list[str]) -> Skill:
    folder = destination(draft, source, to)
    require_free(draft, folder)
    require_outside_skills(draft, folder)
    copy = draft.add_skill(folder, origin="user")
    main, *others = served_files(source)
    draft.write(copy, copy.main, renamed(read_file(source, main), copy.leaf_name))
    inner = tuple(f"{name}/" for name in inner_skills(source.directory))
    for file in others:
        if not file.startswith(inner):
            is_executable = (source.path / file).stat().st_mode & 0o100
            draft.write(copy, file, read_file(source, file), _EXECUTABLE if is_executable else _PLAIN)
    if inner:
        warnings.append(f"The skills inside {source.id} were not copied: {some(inner, 5)}.")
    return copy

"""What a stored skill can do, read from its own files."""

from contextlib import suppress
from dataclasses import dataclass

from anyio import to_thread

from .. import limits
from ..errors import SkillkeepError
from ..skills.abilities import Abilities, abilities_of
from ..store.files import outer_files
from .callers.audience import Audience
from .library import Library
from .view import OpenFile, read_file

_KEPT = 200


@dataclass(frozen=True, slots=True)
class SkillSurvey:
    abilities: Abilities
    left_out: list[str]
    """The files that could not be read, or lie past the limits of a skill's size."""


class Surveys:
    """Keeps the latest surveys, since one reads every file of its skill."""

    def __init__(self, library: Library) -> None:
        self._known: dict[tuple[str, Audience | None], SkillSurvey] = {}

    async def of(self, opened: OpenFile) -> SkillSurvey:
        key = (opened.revision, opened.audience)
        found = self._known.pop(key, None) or await to_thread.run_sync(_survey, opened)
        self._known[key] = found
        if len(self._known) > _KEPT:
            del self._known[next(iter(self._known))]
        return found


def _survey(opened: OpenFile) -> SkillSurvey:
    skill, room = opened.whole or opened.skill, limits.SKILL_BYTES
    files, contents = outer_files(skill), dict[str, bytes]()
    for file in files[: limits.SKILL_FILES]:
        if room > 0:
            with suppress(SkillkeepError):
                if opened.audience:
                    opened.audience.require_file(skill, file)
                contents[file] = read_file(skill, file)
                room -= len(contents[file])
    return SkillSurvey(abilities_of(contents), [file for file in files if file not in contents])

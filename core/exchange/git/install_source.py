"""What ties an installed skill to its repository."""

import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ...errors import Action, InvalidError
from ...library.library import Library
from ...store.records import Skill, digest_of
from ..packages import Package
from .address import parse_address
from .repository import Fetched
from .runner import without_login


class InstallSource(BaseModel):
    """Where an installed skill came from. It is stored with the skill's standing, so an undo takes it back too."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = 1
    url: str
    ref: str | None = None
    commit: str
    path: str
    """The skill's folder in the repository."""
    files: dict[str, str]
    """The hash of each file as it came, which tells a local edit from the repository's."""
    executable: list[str] = []
    namesakes: list[str] = []
    """The paths of the repository's other skills of its name, so that none is taken for it after a move."""

    def comes_from(self, url: str) -> bool:
        return _repository(self.url) == _repository(url)


def describe_source(url: str, ref: str | None, fetched: Fetched, package: Package) -> InstallSource:
    path = package.place.as_posix()
    return InstallSource(
        url=url,
        ref=ref,
        commit=fetched.commit,
        path=path,
        files={name: file_hash(file.data) for name, file in package.files.items()},
        executable=[name for name, file in package.files.items() if file.mode & stat.S_IXUSR],
        namesakes=[other.path for other in fetched.found if other.name == package.name and other.source_path != path],
    )


def file_hash(data: bytes) -> str:
    return digest_of(data)[:32]


def source_of(skill: Skill) -> InstallSource | None:
    try:
        return InstallSource.model_validate_json(skill.source) if skill.source and skill.origin == "installed" else None
    except ValidationError:
        return None


def installed_skills(library: Library) -> list[tuple[Skill, InstallSource]]:
    skills = sorted(library.catalogue.served.values(), key=lambda skill: skill.id)
    return [(skill, source) for skill in skills if skill.state != "archived" and (source := source_of(skill))]


async def named_skills(library: Library, names: Sequence[str]) -> list[Skill]:
    """The installed skills that the names mean. A repository's URL means all that came from it."""
    found: dict[int, Skill] = {}
    for name in names:
        urls = {without_login(name), str(Path(name).expanduser().absolute())}
        # A skill's id may look like `owner/repo`, and then it is the skill that is meant.
        if not library.catalogue.named(name):
            with suppress(InvalidError):
                urls.add(without_login(parse_address(name).url))
        skills = [skill for skill, source in installed_skills(library) if any(map(source.comes_from, urls))]
        for skill in skills or [await library.resolve(name, follow=False)]:
            if skill.origin != "installed":
                raise InvalidError(
                    f"{skill.id} was not installed: its origin is {skill.origin}.",
                    "{} shows which were, and {} retires any other.",
                    Action("list"),
                    Action("archive"),
                )
            if skill.state == "archived":
                raise InvalidError(
                    f"{skill.id} is uninstalled already.", "{} brings it back.", Action("restore", skill.id)
                )
            found[skill.key] = skill
    return list(found.values())


def _repository(url: str) -> str:
    """A URL in a form that is the same for the usual ways of writing it."""
    return url.removeprefix("file://").removesuffix(".git").rstrip("/").removesuffix(".git")

"""Edits of projects.toml, which keep a person's comments, and the rename of a project with all that it holds."""

from dataclasses import replace

import tomlkit

from ... import limits
from ...errors import Action, ConflictError, InvalidError
from ...library.callers.switches import stored, switches_of
from ...library.projects.registry import PROJECT_NAME, Project, parse_projects
from ...store.files import is_main
from ...store.journal.draft import Draft
from ...store.layout import ARCHIVE, HOME, PROJECT_TARGETS, PROJECTS_FILE, memory_path, project_folder
from ...store.records import FOLDER_LINK, Skill
from ...text.encoding import decode
from ..tidying.move import move_category, skills_under


def record_project(draft: Draft, project: Project) -> None:
    """Adds a project to the list, or gives a listed one its remote."""
    document = _document(draft)
    known_by = {key: value for key, value in (("remote", project.remote), ("path", project.path)) if value}
    if project.name in document:
        document[project.name].update(known_by)
    else:
        document[project.name] = known_by
    _save(draft, document)


def rename_project(draft: Draft, project: Project, name: str, warnings: list[str]) -> Project:
    """Moves a project's skills, archive, memory and off switches to a new name."""
    renamed, document = replace(project, name=name), _document(draft)
    document[name] = document[project.name]
    del document[project.name]
    _save(draft, document)
    draft.projects.add(name)
    if _skills_of(draft, project.name):
        move_category(draft, project.category, renamed.category, True, warnings)
    for target in PROJECT_TARGETS:
        if (data := draft.read(None, memory_path(target, project.name))) is not None:
            draft.write(None, memory_path(target, name), data)
            draft.remove(None, memory_path(target, project.name))
    for skill in map(draft.current, list(draft.catalogue.rows.values())):
        old = switches_of(skill)
        if (new := [each._replace(project=name) if each.project == project.name else each for each in old]) != old:
            draft.update(skill, disabled=stored(new))
    return renamed


def checked_name(given: str) -> str:
    name = given.strip().removeprefix("@")
    if not PROJECT_NAME.fullmatch(name):
        raise InvalidError(
            f"{given!r:.100} is not a valid name for a project.",
            "Use lower-case letters, digits, dots, hyphens and underscores, such as blog.",
        )
    return name


def check_project_list(draft: Draft, old: bytes | None, new: bytes | None) -> None:
    """Refuses a list that cannot be read, or that drops a project whose skills would then be shown to every agent."""
    kept = {project.name for project in parse_projects(new or b"")}
    try:
        dropped = {project.name for project in parse_projects(old or b"")} - kept
    except InvalidError:
        return
    for name in sorted(dropped):
        has_memory = any((draft.read(None, memory_path(target, name)) or b"").strip() for target in PROJECT_TARGETS)
        if has_memory or _skills_of(draft, name):
            raise ConflictError(
                f"The project {name} still has skills or memory, so it stays in {PROJECTS_FILE}. Nothing was changed.",
                "Take back what was saved for it first. {} lists that.",
                Action("log"),
            )


def _skills_of(draft: Draft, project: str) -> list[str]:
    """The ids of a project's live and archived skills, as the draft leaves them."""
    folder = project_folder(project)
    found = (skill for root in (HOME, ARCHIVE) for skill in skills_under(draft.catalogue, folder, root))
    kept = (draft.current(skill) for skill in found if not _is_removed(draft, skill))
    return [skill.id for skill in kept if skill.id.startswith(f"{folder}/")]


def _is_removed(draft: Draft, skill: Skill) -> bool:
    """Whether the draft takes a skill away altogether, as the undo of its arrival does."""
    edits = [edit for edit in draft.edits(skill.key) if is_main(edit.file) or edit.file == FOLDER_LINK]
    return bool(edits) and not any(edit.new for edit in edits)


def _document(draft: Draft) -> tomlkit.TOMLDocument:
    data = draft.read(None, PROJECTS_FILE) or b""
    parse_projects(data)
    return tomlkit.parse(decode(data).text)


def _save(draft: Draft, document: tomlkit.TOMLDocument) -> None:
    data = document.as_string().encode()
    if len(data) > limits.MIB:
        raise InvalidError(f"{PROJECTS_FILE} would be past the limit of 1 MiB.", "Remove projects from it by hand.")
    draft.write(None, PROJECTS_FILE, data)

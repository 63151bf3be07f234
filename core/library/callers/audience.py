"""Which skills a caller is shown. Every index, search, suggestion, prompt and resource list asks here."""

from dataclasses import dataclass, field

from ...errors import NotFoundError
from ...store.catalogue import Catalogue
from ...store.files import real_file
from ...store.layout import checkout_roots, project_in, projects_in
from ...store.records import Skill
from ..merges import absorber
from ..projects.registry import Project
from .switches import is_off


@dataclass(frozen=True, slots=True)
class Audience:
    """All that decides what a caller sees. Callers with equal audiences see the same, so it can key a cache."""

    is_person: bool
    client: str
    project: Project | None
    """The project that the caller works in."""
    projects: frozenset[str]
    """The names of the recorded projects. Any other `@` category is an ordinary one."""
    catalogue: Catalogue = field(compare=False, repr=False)

    def reaches(self, skill: Skill) -> bool:
        """Whether the skill exists for this caller at all, so that its full id opens it."""
        return (not skill.in_checkout or self._has_checked_out(skill)) and not self.is_denied(skill)

    def shows(self, skill: Skill) -> bool:
        """Whether the skill is offered to this caller. Whether it is `hidden` or archived is a separate question."""
        return self.in_scope(skill) and self.reaches(skill) and not skill.put_away and not self.is_off(skill)

    def is_off(self, skill: Skill) -> bool:
        """Whether a person has disabled the skill, or the one that it was merged into, where this caller works."""
        if not (skill.disabled or skill.absorbed_into):
            return False
        project = self.project.name if self.project else ""
        return any(is_off(each, project, self.client) for each in (skill, absorber(self.catalogue, skill)))

    def is_denied(self, skill: Skill) -> bool:
        """Whether the skill is off, and the caller an agent. A person still opens and changes it."""
        return not self.is_person and self.is_off(skill)

    def is_denied_path(self, root: str, path: str) -> bool:
        """Whether the innermost skill that holds a path below a root, or held it before a move, is denied."""
        folders = self.catalogue.folders.get(root, {})
        while path:
            if skill := folders.get(path):
                return self.is_denied(skill)
            if moved := [each for each in self.catalogue.formerly(path) if path in each.former_ids.splitlines()]:
                return any(map(self.is_denied, moved))
            path = path.rpartition("/")[0]
        return False

    def allowed_files(self, skill: Skill, files: list[str]) -> list[str]:
        """A skill's files without those of the denied skills inside it."""
        if not any(file.lower().endswith("/skill.md") for file in files):
            return files
        return [file for file in files if not self.is_denied_path(skill.root, _below_root(skill, file))]

    def require_file(self, skill: Skill, file: str) -> None:
        """Refuses a file that belongs to a denied skill inside this one, even through a link."""
        if file != skill.main and self.is_denied_path(skill.root, _below_root(skill, real_file(skill, file))):
            raise NotFoundError(f"{skill.id} has no file {file}.", "Open the skill to list its files.")

    def in_scope(self, skill: Skill) -> bool:
        """Whether the skill is global or this project's, so that its short name means it."""
        owner = self.project_of(skill)
        return owner is None or (self.project is not None and owner == self.project.name)

    def is_own(self, skill: Skill) -> bool:
        """Whether the skill belongs to the caller's project."""
        return self.project is not None and project_in(skill.id) == self.project.name

    def project_of(self, skill: Skill) -> str | None:
        """The name of the project that a skill belongs to, or None for a global skill."""
        name = project_in(skill.id)
        return name if name in self.projects or skill.in_checkout else None

    def is_kept_from(self, text: str) -> bool:
        """Whether the caller is an agent, and the text has an id or a path of another project than its own."""
        others = self.projects - {self.project.name if self.project else ""}
        return not self.is_person and not others.isdisjoint(projects_in(text))

    def _has_checked_out(self, skill: Skill) -> bool:
        project = self.project
        return project is not None and skill.root.startswith(checkout_roots(project.name, project.checkout))


def _below_root(skill: Skill, file: str) -> str:
    return f"{skill.folder}/{file}" if skill.folder else file

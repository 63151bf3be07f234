"""Which skills a caller is shown. Every index, search, suggestion, prompt and resource list asks here."""

from dataclasses import dataclass

from ..store.layout import checkout_roots, project_in
from ..store.records import Skill
from .projects.registry import Project


@dataclass(frozen=True, slots=True)
class Audience:
    """All that decides what a caller sees. Callers with equal audiences see the same, so it can key a cache."""

    is_person: bool
    client: str
    project: Project | None
    """The project that the caller works in."""
    projects: frozenset[str]
    """The names of the recorded projects. Any other `@` category is an ordinary one."""

    def reaches(self, skill: Skill) -> bool:
        """Whether the skill exists for this caller at all, so that its full id opens it."""
        return not skill.in_checkout or self._has_checked_out(skill)

    def shows(self, skill: Skill) -> bool:
        """Whether the skill is offered to this caller. Whether it is `hidden` or archived is a separate question."""
        return self.reaches(skill) and self.in_scope(skill)

    def in_scope(self, skill: Skill) -> bool:
        """Whether the skill is global or this project's, so that its short name means it."""
        return self.project_of(skill) is None or self.is_own(skill)

    def is_own(self, skill: Skill) -> bool:
        """Whether the skill belongs to the caller's project."""
        return self.project is not None and project_in(skill.id) == self.project.name

    def project_of(self, skill: Skill) -> str | None:
        """The name of the project that a skill belongs to, or None for a global skill."""
        name = project_in(skill.id)
        return name if name in self.projects or skill.in_checkout else None

    def _has_checked_out(self, skill: Skill) -> bool:
        project = self.project
        return project is not None and skill.root.startswith(checkout_roots(project.name, project.checkout))

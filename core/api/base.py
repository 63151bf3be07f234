"""What every part of a session knows: the library, who is asking, and from where."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..clock import Clock
from ..config import find_home
from ..library.callers.access import Actor, require_person
from ..library.callers.audience import Audience
from ..library.library import Library
from ..library.memory import entries_for, require_project_target
from ..library.projects.registry import Project
from ..store.layout import WRITABLE_ROOTS, MemoryTarget, WriteScope
from ..store.scan.slow_roots import peek_into

Part = TypeVar("Part", bound="SessionPart")


class Libraries:
    """The homes that one process has open. Nearly always that is one, but a dream's folder may lead to another."""

    def __init__(self, home: str | Path | None, roots: Sequence[str], clock: Clock) -> None:
        self.home, self.home_was_named = find_home(home and str(home)), bool(home)
        self.roots, self.clock = roots, clock
        self.warnings: list[str] = []
        self._open: dict[Path, Library] = {}

    def get(self, home: Path | None = None) -> Library:
        """Opens a home on first use, so that a command which needs none works beside broken settings."""
        home = home or self.home
        if home not in self._open:
            library = self._open[home] = Library(home, self.roots, self.clock, self.warnings)
            # Not an error: a drive may be unmounted for now, and its skills are served once it is back.
            for root in library.catalogue.roots.values():
                if root.name not in WRITABLE_ROOTS and not peek_into(root, partial(os.path.isdir, root.path), True):
                    self.warnings.append(f"{root.path} is not a folder, so no skill is served from it. Check the path.")
        return self._open[home]

    async def close(self) -> None:
        for library in self._open.values():
            await library.close()


@dataclass(frozen=True)
class SessionPart:
    _libraries: Libraries
    actor: Actor
    local: bool = True
    """The caller shares this machine, so it may be told where files are."""
    cwd: Path | None = None
    """The working directory of a local agent. It may name the files in there."""
    page_url: str = ""
    """The address of the page, for a caller with a token, who cannot run commands on this machine."""

    @property
    def home(self) -> Path:
        return self._libraries.home

    @property
    def project(self) -> Project | None:
        """The project that the caller works in."""
        return self._library.project_of(self.actor)

    @property
    def _project_name(self) -> str | None:
        project = self.project
        return project.name if project else None

    def _project_for(self, scope: WriteScope | None) -> Project | None:
        """The project that a scope means, or None for what is global."""
        return self._library.required_project(self.actor) if scope == "project" else None

    def _memory_project(self, target: MemoryTarget, scope: WriteScope | None) -> str | None:
        """The name of the project whose memory a scope means, or None for the global memory."""
        if scope != "project":
            return None
        require_project_target(target)
        return self._library.required_project(self.actor).name

    def _memory_entries(self) -> list[str]:
        """Every memory entry and fact that the caller is given."""
        return entries_for(self.home, self.actor, self._project_name)

    def _part(self, kind: type[Part]) -> Part:
        """Another part of the same session."""
        return kind(self._libraries, self.actor, self.local, self.cwd, self.page_url)

    @property
    def _audience(self) -> Audience:
        return self._library.audience(self.actor)

    @property
    def _library(self) -> Library:
        return self._libraries.get()


@dataclass(frozen=True)
class PersonalPart(SessionPart):
    """A part of a session that only the person may have. No method of it needs a check of its own."""

    def __post_init__(self) -> None:
        require_person(self.actor)

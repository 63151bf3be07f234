"""The library that a server or a command works on: a home, its settings and the roots that it serves."""

import os
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import anyio

from ..clock import Clock, system_clock
from ..config import CONFIG_FILE, Config, load_config, setting_path
from ..errors import Action, InvalidError, StorageError
from ..store.layout import BUNDLED, PROJECTS_FILE
from ..store.records import Root, Skill
from ..store.store import Store, make_roots
from .callers.access import Actor
from .callers.audience import Audience
from .projects.own_skills import own_roots
from .projects.registry import Project, Registry, read_registry
from .resolve import resolve

T = TypeVar("T")

_BUNDLED = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "bundled")
_FOUND_SECONDS = 0.1


class _Found(NamedTuple):
    actor: Actor
    registry: Registry
    until: float
    project: Project | None


class Library:
    def __init__(self, home: Path, roots: Sequence[str], clock: Clock, warnings: list[str]) -> None:
        self.home, self.clock = home, clock
        self._config_path = str(home / CONFIG_FILE)
        self._config_stamp = _stamp(self._config_path)
        self._config = load_config(home)
        listed = [root for root in os.environ.get("SKILLKEEP_SKILLS", "").split(os.pathsep) if root]
        paths = [os.path.expanduser(root) for root in (*roots, *listed)]
        paths += [str(setting_path(home, root)) for root in self._config.roots]
        bundled = Root(BUNDLED, _BUNDLED, os.path.realpath(_BUNDLED))
        served = make_roots(home, [Path(os.path.abspath(path)) for path in paths], bundled)
        self.store = Store(home, served, clock, warnings)
        self.catalogue = self.store.catalogue
        self._root_paths = [root.path for root in served]
        self._registry: tuple[object, Registry] | None = None
        self._last_found: _Found | None = None
        self._cached: dict[object, Any] = {}

    @property
    def config(self) -> Config:
        """The settings as the file has them now, or as it last had them without a mistake. Roots are read once."""
        if (stamp := _stamp(self._config_path)) != self._config_stamp:
            self._config_stamp = stamp
            try:
                self._config = load_config(self.home)
            except InvalidError as error:
                self.store.warnings.append(f"{error} The earlier settings stay in force.")
        return self._config

    @property
    def projects(self) -> Registry:
        """The projects as projects.toml has them now."""
        stamp = _stamp(f"{self.home}/{PROJECTS_FILE}")
        if self._registry is None or self._registry[0] != stamp:
            self._registry = stamp, read_registry(self.home, self._root_paths)
            if fault := self._registry[1].fault:
                self.store.warnings.append(f"{fault} Until then no project's skills or memory are served.")
        return self._registry[1]

    def project_of(self, actor: Actor) -> Project | None:
        """The actor's project. From then on, the skills that its checkout holds are served too."""
        if not actor.folder:
            return self.projects.named(actor.project) if actor.project else None
        registry, last, now = self.projects, self._last_found, time.monotonic()
        # One request asks several times, and each request has an actor of its own.
        if last and last.actor is actor and last.registry is registry and now < last.until:
            return last.project
        project = registry.of_folder(actor.folder)
        if project:
            for root in list(own_roots(project, self.catalogue.roots)):
                self.store.add_root(root)
        self._last_found = _Found(actor, registry, now + _FOUND_SECONDS, project)
        return project

    def required_project(self, actor: Actor) -> Project:
        """The actor's project, for what has the scope `project`. Without one, the error says why there is none."""
        if project := self.project_of(actor):
            return project
        if self.projects.fault:
            raise StorageError(self.projects.fault)
        needed = "The scope `project` needs a project, and"
        if actor.folder:
            raise InvalidError(
                f"{needed} {actor.folder} is in none: it is not in a git repository.",
                "Use the scope `global`, or a person can make its folder a project with {}.",
                Action("project add", "DIR"),
            )
        why = f"none is named {actor.project!r:.100}" if actor.project else "this connection names none"
        raise InvalidError(
            f"{needed} {why}.",
            "Use the scope `global`, or have the client send the repository's remote in the header Skillkeep-Project.",
        )

    def audience(self, actor: Actor) -> Audience:
        return Audience(
            actor.kind == "person", actor.client, self.project_of(actor), self.projects.names, self.catalogue
        )

    async def fresh(self, force: bool = False) -> None:
        """Brings the catalogue up to date with other processes and, within three seconds, with the disk."""
        await self.store.fresh(force)

    async def skills(
        self, archived: bool = False, hidden: bool = False, audience: Audience | None = None
    ) -> list[Skill]:
        """The skills that an audience is shown, or else those of the whole library, sorted by id.

        Archived and hidden ones are left out unless they are asked for.
        """
        await self.fresh()
        found = [
            skill
            for skill in self.catalogue.served.values()
            if (archived or skill.state != "archived") and (hidden or not skill.hidden)
            if (audience.shows(skill) if audience else not skill.in_checkout)
        ]
        return sorted(found, key=attrgetter("id"))

    async def resolve(self, name: str, follow: bool = True, audience: Audience | None = None) -> Skill:
        """The skill that a name means. With `follow`, a name that was merged away means the skill that absorbed it."""
        return await resolve(self.store, name, follow, audience)

    async def use(self, skill: Skill, audience: Audience | None = None) -> None:
        await self.store.use(skill, audience.project.key if audience and audience.project else "")

    def cache(self, make: Callable[["Library"], T]) -> T:
        """Makes an object once for this library, and keeps it. Its `close`, if it has one, is awaited at the end."""
        if make not in self._cached:
            self._cached[make] = make(self)
        return self._cached[make]

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            try:
                for cached in reversed(self._cached.values()):
                    if close := getattr(cached, "close", None):
                        await close()
            finally:
                await self.store.close()


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ino


@asynccontextmanager
async def open_library(home: Path, roots: Sequence[str] = (), clock: Clock = system_clock) -> AsyncGenerator[Library]:
    """Opens a library, and reads nothing but its settings until it is used."""
    library = Library(home, roots, clock, [])
    try:
        yield library
    finally:
        await library.close()

"""The projects of a home, as projects.toml lists them, and finding the one that a folder, name or remote means."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import cast

from ... import limits
from ...config import parse_toml, settings_text
from ...errors import InvalidError, StorageError
from ...skills.names import NAME_CHARACTERS, legal_name
from ...store.files import is_unicode, read_bytes
from ...store.layout import HOME, MEMORIES, PROJECTS_FILE, project_folder
from .checkouts import repository_at
from .remotes import normalise_remote

PROJECT_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,78}[a-z0-9_-])?")
_EXAMPLE = 'Each project is a table, such as [blog] with remote = "github.com/me/blog" or path = "/home/me/blog".'


@dataclass(frozen=True, slots=True)
class Project:
    name: str
    remote: str = ""
    path: str = ""
    """The folder by which a project without a remote is known."""
    checkout: str = ""
    """The top folder of the work tree that the caller is in. Empty when the project was named."""
    recorded: bool = True
    """False while projects.toml lacks the project, or lacks a remote that it has gained."""

    @property
    def category(self) -> str:
        """The start of its skills' ids, such as `@blog`."""
        return project_folder(self.name)

    @property
    def key(self) -> str:
        """What finds the project again, whatever it is named by then."""
        return self.path or self.remote


class Registry:
    """projects.toml at one moment."""

    def __init__(self, home: Path, roots: Sequence[str], projects: Iterable[Project] = (), fault: str = "") -> None:
        self._taken_in = [*roots, str(home / MEMORIES)]
        self.fault = fault
        """Why the file cannot be read. Then no caller is in a project, and every `@` category is kept from all."""
        self.projects = {project.name: project for project in projects}
        self.names = frozenset(_categories(home) if fault else self.projects)
        self._by_remote = {project.remote: project for project in reversed(self.projects.values()) if project.remote}
        self._by_path = {project.path: project for project in reversed(self.projects.values()) if project.path}

    def of_folder(self, folder: str | Path) -> Project | None:
        """The innermost project that a folder lies in. The folder itself need not exist any more."""
        if self.fault or "\0" in str(folder):
            return None
        current, users_home = os.path.realpath(folder), os.path.realpath(os.path.expanduser("~"))
        while True:
            parent = os.path.dirname(current)
            # A repository of dotfiles in the user's folder would make one project of everything.
            if current not in (users_home, parent) and (repository := repository_at(current)):
                return replace(self.identified(*repository), checkout=current)
            if project := self._by_path.get(current):
                return replace(project, checkout=current)
            if current in (users_home, parent):
                return None
            current = parent

    def named(self, name_or_remote: str) -> Project | None:
        """The project of a recorded name, or of any remote."""
        given = name_or_remote.strip()
        if project := self.projects.get(given.removeprefix("@").lower()) or self._by_remote.get(given):
            return project
        remote = normalise_remote(given)
        return self.identified(remote, "") if remote and not self.fault else None

    def of_key(self, key: str, avoid: Collection[str] = ()) -> Project:
        """The project of a `Project.key`. A new one gets none of the names to `avoid`."""
        if self.fault:
            raise StorageError(self.fault)
        if os.path.isabs(key):
            return self.identified("", key, avoid)
        if not (remote := key if key in self._by_remote else normalise_remote(f"https://{key}")):
            raise InvalidError(f"{key!r:.100} is neither the remote nor the folder of a project.")
        return self.identified(remote, "", avoid)

    def identified(self, remote: str, path: str, avoid: Collection[str] = ()) -> Project:
        """The project with this remote or else this folder: a recorded one, or a new one with a free name."""
        if project := self._by_remote.get(remote):
            return project
        if (project := self._by_path.get(path)) and not (remote and project.remote):
            return replace(project, remote=remote, recorded=False) if remote else project
        if remote:
            path = ""
        elif not is_unicode(path):
            path = ascii(path)
        return Project(self._free_name(remote or path, avoid), remote, path, recorded=False)

    def is_free(self, name: str) -> bool:
        """Whether no project and no `@` category has this name."""
        folder = project_folder(name)
        return name not in self.names and not any(os.path.lexists(f"{root}/{folder}") for root in self._taken_in)

    def _free_name(self, known_by: str, avoid: Collection[str]) -> str:
        """The repository's name, else that with its owner or the folder above it, else that with a number."""
        *above, last = re.split(r"[/\\]", known_by.removesuffix(".git"))
        name = _as_name(last)
        candidates = chain([name, _as_name("-".join([*above[-1:], last]))], (f"{name}-{n}" for n in count(2)))
        return next(each for each in candidates if each not in avoid and self.is_free(each))


def read_registry(home: Path, roots: Sequence[str]) -> Registry:
    try:
        return Registry(home, roots, parse_projects(read_bytes(str(home / PROJECTS_FILE), limits.MIB, PROJECTS_FILE)))
    except (FileNotFoundError, NotADirectoryError):
        return Registry(home, roots)
    except OSError as error:
        return Registry(home, roots, fault=f"{PROJECTS_FILE} cannot be read: {error.strerror}. Check its permissions.")
    except (InvalidError, StorageError) as error:
        return Registry(home, roots, fault=str(error))


def parse_projects(data: bytes) -> list[Project]:
    tables = parse_toml(settings_text(data), PROJECTS_FILE)
    return [_project(name, table) for name, table in tables.items()]


def _project(name: str, table: object) -> Project:
    values = cast(Mapping[str, object], table if isinstance(table, dict) else {})
    remote, path = values.get("remote", ""), values.get("path", "")
    if not (PROJECT_NAME.fullmatch(name) and isinstance(remote, str) and isinstance(path, str) and (remote or path)):
        raise InvalidError(f"{name!r:.100} in {PROJECTS_FILE} is no project.", _EXAMPLE)
    # What Skillkeep wrote is normalised already. An address with a colon was typed by a person.
    if ":" in remote:
        remote = normalise_remote(remote) or remote
    return Project(name, remote, path and os.path.normpath(os.path.expanduser(path)))


def _as_name(text: str) -> str:
    plain = text.lower().lstrip(".")
    return plain if len(plain) <= NAME_CHARACTERS and PROJECT_NAME.fullmatch(plain) else legal_name(text)


def _categories(home: Path) -> list[str]:
    return [path.name[1:] for path in (home / HOME).glob("@*")]

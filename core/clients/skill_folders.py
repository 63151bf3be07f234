"""The skill folders that other agents load on their own, without asking this server."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import anyio.to_thread
import yaml

from ..library.library import Library
from ..skills.names import legal_name
from ..store.layout import BUNDLED
from ..store.records import Root, Skill
from ..store.scan.discovery import discover

_IN_PROJECTS = {
    ".claude": "claude-code",
    ".codex": "codex",
    ".agents": "codex",
    ".cursor": "cursor",
    ".github": "vscode",
    ".gemini": "gemini",
    ".goose": "goose",
    ".opencode": "opencode",
}


def _from_variable(variable: str, default: Path) -> Path:
    value = os.environ.get(variable, "").strip()
    return Path(os.path.abspath(os.path.expanduser(value))) if value else default


def _desktop_settings() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return _from_variable("APPDATA", Path.home() / "AppData" / "Roaming")
    return _from_variable("XDG_CONFIG_HOME", Path.home() / ".config")


def _local_app_data() -> Path:
    return _from_variable("LOCALAPPDATA", Path.home() / "AppData" / "Local")


def _claude_desktop_folder() -> Path:
    """On Windows, the packaged build has a copy of AppData of its own, and reads that first."""
    packages = sorted(_local_app_data().glob("Packages/Claude_*"))
    folders = [*(package / "LocalCache" / "Roaming" / "Claude" for package in packages), _desktop_settings() / "Claude"]
    return next(filter(os.path.isdir, folders), folders[0])


def _hermes_folder() -> Path:
    """The profile that `hermes profile use` chose, unless HERMES_HOME names one."""
    default = _local_app_data() / "hermes" if sys.platform == "win32" else Path.home() / ".hermes"
    folder = _from_variable("HERMES_HOME", default)
    with suppress(OSError, ValueError):
        name = (folder / "active_profile").read_text(encoding="utf-8").strip().lower()
        is_profile = name != "default" and re.fullmatch(r"[a-z0-9][\w-]*", name)
        if folder.parent.name != "profiles" and is_profile and (folder / "profiles" / name).is_dir():
            return folder / "profiles" / name
    return folder


def client_folder(client: str) -> Path:
    """Where a client keeps the user's settings, with the variables that it honours."""
    user, windows = Path.home(), sys.platform == "win32"
    xdg = _from_variable("XDG_CONFIG_HOME", user / ".config")
    if client == "goose" and os.environ.get("GOOSE_PATH_ROOT"):
        return _from_variable("GOOSE_PATH_ROOT", user) / "config"
    if client == "claude-desktop":
        return _claude_desktop_folder()
    if client == "hermes":
        return _hermes_folder()
    return {
        "claude-code": _from_variable("CLAUDE_CONFIG_DIR", user / ".claude"),
        "codex": _from_variable("CODEX_HOME", user / ".codex"),
        "cursor": user / ".cursor",
        "vscode": _desktop_settings() / "Code" / "User",
        "gemini": _from_variable("GEMINI_CLI_HOME", user) / ".gemini",
        "goose": _desktop_settings() / "Block" / "goose" / "config" if windows else xdg / "goose",
        "opencode": xdg / "opencode",
    }[client]


def transcripts_of(client: str) -> Path | None:
    """The folder or database in which a client keeps its conversations, if it keeps any."""
    own, data = client_folder(client), _from_variable("XDG_DATA_HOME", Path.home() / ".local" / "share")
    is_goose_together = sys.platform == "win32" or os.environ.get("GOOSE_PATH_ROOT")
    return {
        "claude-code": own / "projects",
        "codex": own / "sessions",
        "cursor": own / "projects",
        "vscode": own / "workspaceStorage",
        "gemini": own / "tmp",
        "goose": (own.with_name("data") if is_goose_together else data / "goose") / "sessions" / "sessions.db",
        "opencode": data / "opencode" / "opencode.db",
        "hermes": own / "state.db",
    }.get(client)


def folders_of(client: str) -> list[Path]:
    """The user's skill folders that one client loads, its own first. They may not exist."""
    user, own = Path.home(), client_folder(client) / "skills"
    shared, claude = user / ".agents" / "skills", user / ".claude" / "skills"
    if client == "hermes":
        return [own, *_hermes_external()]
    return {
        "claude-code": [own],
        "claude-desktop": [],
        "codex": [own, shared],
        "cursor": [own, shared, claude],
        "vscode": [user / ".copilot" / "skills", shared, claude],
        "gemini": [own, shared],
        "goose": [own, user / ".config" / "agents" / "skills", shared, claude],
        "opencode": [own, own.with_name("skill"), shared, claude],
    }[client]


def skill_folders() -> list[tuple[str, Path]]:
    """The user's folders that exist, each once, with the first client that loads it."""
    found: dict[str, tuple[str, Path]] = {}
    for client in ("claude-code", "codex", "cursor", "vscode", "gemini", "goose", "opencode", "hermes"):
        for folder in folders_of(client):
            if os.path.isdir(folder):
                found.setdefault(os.path.realpath(folder), (client, folder))
    return list(found.values())


class SkillSource(NamedTuple):
    """A folder to import from a client."""

    client: str
    folder: Path
    of_plugins: bool = False
    category: str | None = None


def skill_sources(clients: Sequence[str]) -> list[SkillSource]:
    """The folders in which these clients have skills, each once. Plugins come last, so the person's own skills win."""
    found: dict[str, SkillSource] = {}
    for source in sorted((one for client in clients for one in _sources(client)), key=lambda one: one.of_plugins):
        if os.path.isdir(source.folder):
            found.setdefault(os.path.realpath(source.folder), source)
    return list(found.values())


def _sources(client: str) -> Iterator[SkillSource]:
    own = client_folder(client)
    for folder in folders_of(client):
        # A Hermes with memory is given whole.
        is_whole = client == "hermes" and (folder.parent / "memories").is_dir()
        yield SkillSource(client, folder.parent if is_whole else folder)
    has_plugins = any(os.path.exists(own / "plugins" / name) for name in ("cache", "installed_plugins.json"))
    if client in ("claude-code", "codex") and has_plugins:
        yield SkillSource(client, own / "plugins", of_plugins=True)
    for folder in sorted(own.glob("extensions/*/skills")) if client == "gemini" else ():
        yield SkillSource(client, folder, of_plugins=True, category=legal_name(folder.parent.name))


def has_something_to_import(folder: Path) -> bool:
    """Whether a client's folder holds a skill or, as a Hermes home may, memory."""
    return os.path.isdir(folder / "memories") or bool(_skills_in(folder))


def _skills_in(folder: Path) -> list[Skill]:
    return list(discover(Root(str(folder), str(folder), os.path.realpath(folder)), {}).values())


async def loaded_by_clients(library: Library) -> dict[int, list[str]]:
    """The skills that a client also loads itself, as the same folder or as a copy of the same name.

    Their use there is never counted here, so they must not age.
    """
    skills = [skill for skill in await library.skills(hidden=True) if skill.root != BUNDLED]
    return await anyio.to_thread.run_sync(_match, skills)


def _match(skills: list[Skill]) -> dict[int, list[str]]:
    by_place: dict[str, set[str]] = {}
    by_name: dict[str, set[str]] = {}
    for client, folder in skill_folders():
        for theirs in _skills_in(folder):
            if not theirs.problem:
                by_place.setdefault(_place(theirs), set()).add(client)
                by_name.setdefault(theirs.name.casefold(), set()).add(client)
    found: dict[int, list[str]] = {}
    for skill in skills:
        clients = by_name.get(skill.name.casefold(), set[str]())
        if by_place:
            clients = clients | by_place.get(_place(skill), set[str]())
        clients = clients or _project_clients(skill)
        if clients:
            found[skill.key] = sorted(clients)
    return found


def _place(skill: Skill) -> str:
    return os.path.normcase(skill.link or os.path.realpath(skill.directory))


def _project_clients(skill: Skill) -> set[str]:
    """The clients that load a skill because its link leads into a project's `.claude/skills` or the like."""
    parts = Path(skill.link).parts if skill.link else ()
    return {
        _IN_PROJECTS[part]
        for index, part in enumerate(parts[:-1])
        if part in _IN_PROJECTS and parts[index + 1] == "skills"
    }


def _hermes_external() -> list[Path]:
    home = client_folder("hermes")
    try:
        text = (home / "config.yaml").read_text(encoding="utf-8")
    except (OSError, ValueError):
        return []
    if "external_dirs" not in text:
        return []
    try:
        listed: Any = yaml.safe_load(text)["skills"]["external_dirs"]
        folders: list[Any] = [listed] if isinstance(listed, str) else list(listed)
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return []
    return [home / os.path.expanduser(os.path.expandvars(item)) for item in folders if isinstance(item, str) and item]

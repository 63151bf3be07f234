"""The clients: where each keeps its servers, and how it spells one."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..errors import InvalidError
from .skill_folders import client_folder

NAME = "skillkeep"

ClientName = Literal[
    "claude-code", "claude-desktop", "codex", "cursor", "vscode", "gemini", "goose", "opencode", "hermes"
]


@dataclass(frozen=True, slots=True, eq=False)
class Client:
    name: ClientName
    title: str
    section: str
    """The key that holds its servers."""
    user_files: tuple[str, ...]
    """Of these, and of `project_files`, the first that exists is used. With none, the first is made."""
    project_files: tuple[str, ...] = ()
    stdio: dict[str, object] = field(default_factory=dict[str, object])
    """What an entry for a local server has besides its command. `http` is the same for a URL."""
    http: dict[str, object] = field(default_factory=dict[str, object])
    command_key: str = "command"
    env_key: str = "env"
    url_key: str = "url"
    headers_key: str = "headers"
    variable: str = ""
    """How a value refers to the environment variable NAME."""
    environment: Literal["inherited", "filtered", "desktop"] = "inherited"
    """Whether the servers that it starts see the shell's variables. A desktop app may not see them itself."""
    project_env: dict[str, str] = field(default_factory=dict[str, str])
    """What tells a local server its project, if the client starts it somewhere else."""
    program: str = ""
    """Its command, unless another well-known program has that name."""
    note: str = ""

    @property
    def folder(self) -> Path:
        return client_folder(self.name)

    @property
    def is_installed(self) -> bool:
        """Whether it has left its settings on this machine, or its command is on the PATH."""
        has_settings = any(map(os.path.exists, [self.folder, *self.settings_files(None)]))
        return has_settings or bool(self.program and shutil.which(self.program))

    def settings_files(self, project: Path | None) -> list[Path]:
        if project:
            if not self.project_files:
                raise InvalidError(f"{self.title} has no settings for one project.", "Leave out --project.")
            return [project / name for name in self.project_files]
        beside = self.name == "claude-code" and not os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
        return [(Path.home() if beside else self.folder) / name for name in self.user_files]

    def instruction_files(self, project: Path | None) -> list[Path]:
        """Where a client that cuts or ignores a server's instructions reads its own, the preferred file first."""
        if self.name == "claude-code":
            # A rule file, unlike a new CLAUDE.md, cannot hide a project's AGENTS.md from the tools that read either.
            names = ("CLAUDE.md", ".claude/CLAUDE.md", f".claude/rules/{NAME}.md") if project else ("CLAUDE.md",)
            return [(project or self.folder) / name for name in names]
        if self.name == "codex":
            return [(project or self.folder) / name for name in ("AGENTS.override.md", "AGENTS.md")]
        return [self.folder / "SOUL.md"] if self.name == "hermes" else []


@dataclass(frozen=True, slots=True)
class Connection:
    """One entry in one client's settings: the user's, or a project's."""

    client: Client
    project: Path | None = None
    name: str = NAME

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", self.name):
            raise InvalidError(
                f"{self.name!r:.60} cannot name an entry.",
                "Use up to 32 small letters, digits, hyphens and underscores, and begin with a letter.",
            )

    @property
    def label(self) -> str:
        """The name of its hook or plugin."""
        return NAME if self.name == NAME else f"{NAME}-{self.name}"

    @property
    def name_flags(self) -> list[str]:
        return [] if self.name == NAME else ["--name", self.name]

    @property
    def settings_files(self) -> list[Path]:
        return self.client.settings_files(self.project)

    @property
    def keys(self) -> tuple[str, str]:
        """Where its entry stands in a settings file."""
        return self.client.section, self.name


CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        Client(
            "claude-code",
            "Claude Code",
            "mcpServers",
            (".claude.json",),
            (".mcp.json",),
            # Without `alwaysLoad`, Claude Code begins its first turn before the server has answered.
            stdio={"type": "stdio", "alwaysLoad": True},
            http={"type": "http", "alwaysLoad": True},
            variable="${NAME}",
            program="claude",
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            "mcpServers",
            ("claude_desktop_config.json",),
            url_key="",
            environment="desktop",
        ),
        Client(
            "codex",
            "Codex",
            "mcp_servers",
            ("config.toml",),
            (".codex/config.toml",),
            headers_key="http_headers",
            environment="filtered",
            program="codex",
        ),
        Client(
            "cursor",
            "Cursor",
            "mcpServers",
            ("mcp.json",),
            (".cursor/mcp.json",),
            stdio={"type": "stdio"},
            variable="${env:NAME}",
            environment="filtered",
            project_env={"CLAUDE_PROJECT_DIR": "${workspaceFolder}"},
            program="cursor-agent",
        ),
        Client(
            "vscode",
            "VS Code",
            "servers",
            ("mcp.json",),
            (".vscode/mcp.json",),
            stdio={"type": "stdio"},
            http={"type": "http"},
            variable="${env:NAME}",
            environment="filtered",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            "mcpServers",
            ("settings.json",),
            (".gemini/settings.json",),
            url_key="httpUrl",
            variable="${NAME}",
            environment="filtered",
            program="gemini",
            note="Gemini CLI starts servers only in folders that you trust.",
        ),
        Client(
            "goose",
            "Goose",
            "extensions",
            ("config.yaml",),
            stdio={"type": "stdio", "enabled": True},
            http={"type": "streamable_http", "enabled": True},
            command_key="cmd",
            env_key="envs",
            url_key="uri",
            variable="${NAME}",
        ),
        Client(
            "opencode",
            "OpenCode",
            "mcp",
            ("opencode.json", "opencode.jsonc"),
            ("opencode.json", "opencode.jsonc"),
            stdio={"type": "local", "enabled": True},
            # On a 401 it would otherwise look for an OAuth server.
            http={"type": "remote", "enabled": True, "oauth": False},
            env_key="environment",
            variable="{env:NAME}",
            program="opencode",
        ),
        Client(
            "hermes",
            "Hermes Agent",
            "mcp_servers",
            ("config.yaml",),
            variable="${NAME}",
            environment="filtered",
            note="`hermes dreaming --help` shows the new command. `hermes config set curator.enabled false` turns "
            "off Hermes' own curator.",
        ),
    )
}

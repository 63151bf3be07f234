"""For `doctor`: whether a connection's prompt hook is installed, is trusted, and has fired."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from ...errors import Action
from ..entries import Launch
from ..known import Connection
from ..settings.settings_file import SettingsFile, items, table
from .handlers import Handler

HOW_TO_TRUST = "Start Codex, and approve it when asked or with /hooks."


def is_installed(connection: Connection, path: Path) -> bool:
    if connection.client.name == "opencode":
        return path.is_file()
    if connection.client.name == "hermes":
        return bool(SettingsFile.load(path).data.get("hook"))
    return Handler(path, connection).find(SettingsFile.load(path)) is not None


def why_not_run(connection: Connection, path: Path) -> str:
    """Why the client would not run an installed hook, and what to do. Empty when it would."""
    client, label = connection.client, connection.label
    if client.name == "claude-code" and SettingsFile.load(path).data.get("disableAllHooks") is True:
        return "disableAllHooks switches it off. Remove that setting."
    if client.name == "gemini":
        switches = table(SettingsFile.load(path).data.get("hooksConfig"))
        if switches.get("enabled") is False or label in items(switches.get("disabled")):
            return "hooksConfig switches it off. Switch it on with /hooks."
    if client.name == "hermes":
        settings = SettingsFile.load(connection.settings_files[0])
        enabled, disabled = (items(settings.get(("plugins", key))) for key in ("enabled", "disabled"))
        if label not in enabled or label in disabled:
            return f"its plugin is switched off. Run `hermes plugins enable {label}`."
    if client.name == "codex":
        if SettingsFile.load(client.settings_files(None)[0]).get(("features", "hooks")) is False:
            return "features.hooks switches it off. Remove that setting."
        document = SettingsFile.load(path)
        for handler in (Handler(path, connection), Handler(path, connection, at_start=True)):
            if (keys := handler.find(document)) and not handler.is_trusted_by_codex(document, keys):
                return f"it is not trusted yet, so it does not run. {HOW_TO_TRUST}"
    return ""


def when_fired(connection: Connection, launch: Launch, home: Path, asked: Mapping[str, float]) -> str:
    """A sentence on when the hook last ran. `asked` has the time of each client's last prompt in this home."""
    if launch.url:
        return "Only the server sees when it fires."
    if launch.home and os.path.realpath(launch.home) != os.path.realpath(home):
        return f"{Action('doctor', '--home', launch.home)} says when it last fired."
    # A client gives itself a longer name, such as codex-mcp-client.
    if not (times := [time for client, time in asked.items() if client.lower().startswith(connection.client.name)]):
        return "It has not fired yet."
    return f"It last fired at {datetime.fromtimestamp(max(times), UTC):%Y-%m-%d %H:%M} UTC."

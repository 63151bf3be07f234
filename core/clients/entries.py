"""How the server is reached, and how each client's entry spells that."""

import ipaddress
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from ..config import ModelSettings, load_config
from ..errors import InvalidError
from ..store.records import digest_of
from ..text.credentials import mask
from .known import NAME, Client, Connection
from .settings.settings_file import Table, items, table

TOKEN_VARIABLE = "SKILLKEEP_TOKEN"
_LOCAL_KEYS = ("command", "cmd", "args", "env", "envs", "environment", "env_vars", "cwd")
_REMOTE_KEYS = ("url", "httpUrl", "uri", "headers", "http_headers", "bearer_token_env_var", "oauth")


@dataclass(frozen=True, slots=True)
class Target:
    """What an entry leads to: a command, or a URL. Secrets appear only as the names of their variables."""

    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict[str, str])
    key_variable: str = ""
    url: str = ""
    token_variable: str = ""


def program() -> list[str]:
    """The command that starts this installation, by its full path, since a desktop app's PATH would not find it."""
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        folder = sysconfig.get_path("scripts", scheme)
        if (script := shutil.which(os.path.join(folder, NAME + (".exe" if os.name == "nt" else "")))) is not None:
            return [script]
    return [sys.executable, "-P", "-m", NAME]


def library_flags(home: Path, roots: Sequence[str]) -> list[str]:
    listed = [*roots, *filter(None, os.environ.get("SKILLKEEP_SKILLS", "").split(os.pathsep))]
    folders = dict.fromkeys(os.path.abspath(os.path.expanduser(root)) for root in listed)
    for folder in folders:
        if not os.path.isdir(folder):
            raise InvalidError(f"{folder} is not a folder.", "Check --skills and SKILLKEEP_SKILLS.")
    return ["--home", str(home), *(word for folder in folders for word in ("--skills", folder))]


def needs_key(model: ModelSettings) -> bool:
    """Whether the server must be given the model's key. A local endpoint may do without one."""
    if model.client:
        return False
    return bool(model.name) and (bool(os.environ.get(model.api_key_env)) or not _is_loopback(model.base_url))


def local_target(home: Path, roots: Sequence[str], model: str | None) -> Target:
    settings = load_config(home).model
    chosen = {"SKILLKEEP_MODEL": settings.name, "OPENAI_BASE_URL": settings.base_url} if settings.name else {}
    # These two go together: the name without its endpoint would send the user's text to OpenAI.
    env = {name: value for name, value in chosen.items() if value and os.environ.get(name) == value}
    if re.search(r"[@?]", env.get("OPENAI_BASE_URL", "")):
        raise InvalidError(
            "OPENAI_BASE_URL may hold a credential, which does not belong in a client's settings.",
            f"Set base_url under [model] in {home / 'config.toml'} instead, and unset the variable.",
        )
    command = (*program(), "serve", *library_flags(home, roots), *(["--model", model] if model else []))
    return Target(command, env, settings.api_key_env if needs_key(settings) else "")


def remote_target(url: str, token_variable: str | None, model: str | None) -> Target:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url)
    except ValueError:
        parts, valid = urlsplit(""), False
    if not valid:
        raise InvalidError("--url is not an http:// or https:// address.", "Give one like http://127.0.0.1:8765/mcp.")
    if "@" in parts.netloc:
        raise InvalidError("--url holds a password.", f"Leave it out, and put the token in {TOKEN_VARIABLE}.")
    if token_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", token_variable):
        raise InvalidError(
            f"--token-env takes the name of a variable in capitals, such as {TOKEN_VARIABLE}, not the token itself."
        )
    if not token_variable and (os.environ.get(TOKEN_VARIABLE) or not _is_loopback(url)):
        token_variable = TOKEN_VARIABLE
    query = urlencode(dict(parse_qsl(parts.query)) | {"model": model}) if model else parts.query
    address = parts._replace(path=parts.path if parts.path.strip("/") else "/mcp", query=query, fragment="")
    return Target(url=address.geturl(), token_variable=token_variable or "")


def is_unencrypted(url: str) -> bool:
    return url.startswith("http://") and not _is_loopback(url)


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def references(client: Client) -> re.Pattern[str]:
    """A pattern for the text that a client would take for a variable. Its group is the variable's name."""
    if client.name == "gemini":
        return re.compile(r"\$\{?(\w+)\}?")
    return re.compile(re.escape(client.variable).replace("NAME", r"(\w+)") or r"(?!)()")


def require_plain(client: Client, words: Sequence[str]) -> None:
    """Refuses a word that the client would change when it reads its settings."""
    for word in words:
        if not word.isprintable() or references(client).search(word):
            raise InvalidError(f"{client.title} would not read {word!r} as it stands.", "Choose a plainer name.")


def entry_for(connection: Connection, target: Target, old: Table) -> Table:
    """The client's entry. What the user added to an earlier one, such as a timeout or a variable, stays."""
    client = connection.client
    require_plain(client, [*target.command, *target.env.values(), target.url])
    other_kind = _LOCAL_KEYS if target.url else _REMOTE_KEYS
    kept = {key: value for key, value in old.items() if key not in other_kind}
    old_url = described(client, old).url
    if target.url and old_url.partition("?")[0] != target.url.partition("?")[0]:
        # Headers that were meant for one server must not go to another.
        kept = {key: value for key, value in kept.items() if key not in (*_REMOTE_KEYS, "env_keys")}
    if not target.url and old_url:
        kept.pop("env_keys", None)
    if bool(target.url) != bool(old_url):
        kept.pop("type", None)
    if client.name == "goose":
        kept["name"] = connection.name
    return kept | (_remote(client, target, kept) if target.url else _local(client, target, kept))


def _local(client: Client, target: Target, kept: Table) -> Table:
    entry: Table = dict(client.stdio)
    if client.name == "opencode":
        entry["command"] = list(target.command)
    else:
        entry |= {client.command_key: target.command[0], "args": list(target.command[1:])}
    env = client.project_env | table(kept.get(client.env_key)) | target.env
    if (key := target.key_variable) and key not in env and client.environment == "filtered":
        if client.name == "codex":
            names = items(kept.get("env_vars"))
            entry["env_vars"] = names if key in names else [*names, key]
        else:
            env[key] = client.variable.replace("NAME", key)
    return entry | {client.env_key: env} if env else entry


def _remote(client: Client, target: Target, kept: Table) -> Table:
    if not client.url_key:
        raise InvalidError(
            f"{client.title}'s settings file cannot hold a URL.",
            "Add the server in the app, under Settings > Connectors, or leave out --url to run it on this machine.",
        )
    entry: Table = client.http | {client.url_key: target.url}
    if not (variable := target.token_variable):
        return entry
    if client.name == "codex":
        return entry | {"bearer_token_env_var": variable}
    if client.name == "goose":
        names = items(kept.get("env_keys"))
        entry["env_keys"] = names if variable in names else [*names, variable]
    bearer = {"Authorization": f"Bearer {client.variable.replace('NAME', variable)}"}
    return entry | {client.headers_key: table(kept.get(client.headers_key)) | bearer}


@dataclass(frozen=True, slots=True)
class Launch:
    """What an entry says, whoever wrote it. Values may refer to variables."""

    command: list[str]
    env: dict[str, str]
    passed_on: list[str]
    url: str
    headers: dict[str, str]
    token_variable: str
    enabled: bool
    required: bool

    @property
    def digest(self) -> str:
        parts = [self.command, self.env, self.passed_on, self.url, self.headers, self.token_variable]
        return digest_of(json.dumps(parts, sort_keys=True).encode())

    @property
    def address(self) -> str:
        """What it leads to, for a person: the URL, else the home, else the command."""
        return mask(self.url or str(self.home or " ".join(self.command)))

    @property
    def home(self) -> Path | None:
        if "--home" in self.command[:-1]:
            return Path(self.command[self.command.index("--home") + 1])
        return Path(self.env["SKILLKEEP_HOME"]) if self.env.get("SKILLKEEP_HOME") else None


def described(client: Client, entry: Table) -> Launch:
    """Reads an entry in a client's own spelling."""
    command = entry.get(client.command_key)
    words = [command, *items(entry.get("args"))] if isinstance(command, str) else items(command)
    return Launch(
        [str(word) for word in words],
        {str(name): str(value) for name, value in table(entry.get(client.env_key)).items()},
        [str(name) for name in items(entry.get("env_vars") or entry.get("env_keys"))],
        str(entry.get(client.url_key) or entry.get("url") or ""),
        {str(name): str(value) for name, value in table(entry.get(client.headers_key)).items()},
        str(entry.get("bearer_token_env_var") or ""),
        entry.get("enabled") is not False and entry.get("disabled") is not True,
        entry.get("required") is True,
    )

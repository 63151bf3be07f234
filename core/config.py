"""The settings in the home's config.toml.

They are plain dataclasses because a prompt hook reads them too, and has no time to import pydantic.
"""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from .errors import Action, InvalidError
from .text.encoding import decode, with_line_feeds

CONFIG_FILE = "config.toml"

_CONTEXT_OF_A_PROGRAM = 32_768
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list in [brackets]",
    dict: "a table",
}
_SLIPS = (
    ("\0", "UTF-16 needs a byte order mark, so save the file as UTF-8"),
    (("```",), "a Markdown fence does not belong in the file"),
    ("“”‘’", "curly quotes must be straight ones"),
    ("\xa0", "a no-break space must be a plain one"),
    ("\\", "a Windows path goes in 'single quotes'"),
)


def _is_path(value: str) -> None:
    if not value.strip():
        raise ValueError("a path must not be empty")
    if min(value) < " ":
        raise ValueError("it holds a control character; a Windows path goes in 'single quotes'")


def _is_variable(value: str) -> None:
    if value and not value.isidentifier():
        raise ValueError("give the name of the environment variable that holds the key, not the key")


def _is_positive(value: float) -> None:
    if value <= 0:
        raise ValueError("it must be more than 0")


def _at_least(least: int) -> Callable[[float], None]:
    def check(value: float) -> None:
        if value < least:
            raise ValueError(f"it must be {least:,} or more")

    return check


def _at_most(most: int) -> Callable[[float], None]:
    def check(value: float) -> None:
        if value > most:
            raise ValueError(f"it must be {most:,} or less")

    return check


_Path = Annotated[str, _is_path]
_Count = Annotated[int, _is_positive]
_Days = Annotated[float, _is_positive, _at_most(36_500)]


@dataclass(frozen=True)
class DreamSettings:
    sources: list[_Path] = field(default_factory=list[str])


@dataclass(frozen=True)
class CuratorSettings:
    enabled: bool = True
    stale_after_days: _Days = 30
    archive_after_days: _Days = 90
    review_every_days: _Days = 7
    idle_hours: Annotated[float, _at_least(0), _at_most(876_000)] = 2
    max_iterations: _Count = 8
    max_tokens: _Count = 200_000
    auto_apply: bool = False

    def __post_init__(self) -> None:
        if self.archive_after_days < self.stale_after_days:
            raise ValueError("archive_after_days must not be less than stale_after_days")


@dataclass(frozen=True)
class MemorySettings:
    memory_limit: _Count = 2200
    user_limit: _Count = 1375


@dataclass(frozen=True)
class SearchSettings:
    remember: bool = True


@dataclass(frozen=True)
class SyncSettings:
    auto: bool = True


@dataclass(frozen=True)
class ModelSettings:
    client: Literal["", "claude-code", "codex", "gemini"] = ""
    name: str = ""
    base_url: str = ""
    api_key_env: Annotated[str, _is_variable] = "OPENAI_API_KEY"
    api: Literal["", "chat", "responses"] = ""
    timeout_seconds: Annotated[float, _is_positive] = 120
    context_tokens: Annotated[int, _at_least(2048)] = 8192
    daily_tokens: Annotated[int, _at_least(0)] = 200_000

    @property
    def label(self) -> str:
        """What reports call the model. It is empty when none is set."""
        name = self.name.strip()
        return f"{name} through {self.client}" if name and self.client else name or self.client

    def filled_in(self, name: str, base_url: str) -> "ModelSettings":
        """These settings, with the given values for those that are empty. They are an endpoint's, not a program's."""
        return self if self.client else replace(self, name=self.name or name, base_url=self.base_url or base_url)


@dataclass(frozen=True)
class GuidanceSettings:
    clients: dict[str, str] = field(default_factory=dict[str, str])


@dataclass(frozen=True)
class Config:
    roots: list[_Path] = field(default_factory=list[str])
    agent_paths: list[_Path] = field(default_factory=list[str])
    writes: Literal["direct", "review"] = "direct"
    core: list[str] = field(default_factory=list[str])
    dream: DreamSettings = DreamSettings()
    curator: CuratorSettings = CuratorSettings()
    memory: MemorySettings = MemorySettings()
    search: SearchSettings = SearchSettings()
    sync: SyncSettings = SyncSettings()
    model: ModelSettings = ModelSettings()
    guidance: GuidanceSettings = GuidanceSettings()


def find_home(given: str | None) -> Path:
    home = given or os.environ.get("SKILLKEEP_HOME") or "~/.skillkeep"
    # A path that was made of an address has lost one of its two slashes. A drive's name has only one letter.
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]", home):
        raise InvalidError(
            "The home must be a folder on this machine, and not an address.",
            "To use a library that is served elsewhere, run {}.",
            Action("connect", "CLIENT", "--url", "URL"),
        )
    return Path(os.path.abspath(os.path.expanduser(home)))


def setting_path(home: Path, value: str) -> Path:
    """A path as config.toml gives it: `~` and variables expand, and a relative one starts at the home."""
    return home / os.path.expanduser(os.path.expandvars(value))


def load_config(home: Path) -> Config:
    """The home's settings. SKILLKEEP_MODEL and OPENAI_BASE_URL fill in what `[model]` leaves empty."""
    path = home / CONFIG_FILE
    table = parse_toml(_read(path), str(path))
    mistakes: list[str] = []
    config: Config = _section(Config, table, "", mistakes)
    if mistakes:
        raise InvalidError(f"{path}: {' '.join(mistakes)}")
    model = config.model.filled_in(os.environ.get("SKILLKEEP_MODEL", ""), os.environ.get("OPENAI_BASE_URL", ""))
    if model.client and "context_tokens" not in table["model"]:
        model = replace(model, context_tokens=_CONTEXT_OF_A_PROGRAM)
    return replace(config, model=model)


def parse_toml(text: str, file: str) -> dict[str, Any]:
    """Parses a file that people edit. An error names the likeliest slip."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = next((hint for signs, hint in _SLIPS if any(sign in text for sign in signs)), "text goes in quotes")
        raise InvalidError(f"{file} is not valid TOML: {error}.", f"Mend that line; {hint}.") from error


def _read(path: Path) -> str:
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError) as error:
        if path.is_symlink():
            raise InvalidError(f"{path} is a link whose target does not exist.", "Mend or remove the link.") from error
        return ""
    except OSError as error:
        raise InvalidError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    return settings_text(data)


def settings_text(data: bytes) -> str:
    """The text of a file that every prompt hook reads, for which loading the decoder would take a third of the time."""
    return with_line_feeds(data.decode("ascii") if data.isascii() else decode(data).text)


def _section(kind: Any, table: dict[str, Any], prefix: str, mistakes: list[str]) -> Any:
    """Builds the dataclass `kind` from a table, and adds a sentence to `mistakes` for each thing that is wrong."""
    kinds: dict[str, Any] = {setting.name: setting.type for setting in fields(kind)}
    given = {name: _value(kinds[name], table[name], prefix + name, mistakes) for name in table if name in kinds}
    mistakes += [_unknown(prefix + name) for name in table if name not in kinds]
    try:
        return None if mistakes else kind(**given)
    except ValueError as error:
        mistakes.append(f"{prefix.rstrip('.')} has a wrong value: {error}.")
        return None


def _value(kind: Any, value: Any, key: str, mistakes: list[str]) -> Any:
    """Gives a setting's value, and adds a sentence to `mistakes` if it does not fit its annotation."""
    if is_dataclass(kind):
        if type(value) is not dict:
            keys = ", ".join(setting.name for setting in fields(kind))
            advice = f"Write [{key}] on a line of its own, and below it any of: {keys}."
            mistakes.append(f"{key} is a section, not a value. {advice}")
            return None
        return _section(kind, cast(Any, value), f"{key}.", mistakes)
    kind, *checks = get_args(kind) if get_origin(kind) is Annotated else (kind,)
    try:
        _check_type(kind, value)
        for check in checks:
            check(value)
    except ValueError as error:
        shown = "" if key.endswith("api_key_env") else f" ({value!r:.80})"
        mistakes.append(f"{key} has a wrong value{shown}: {error}.")
        return None
    if get_origin(kind) in (list, dict):
        for name, item in value.items() if get_origin(kind) is dict else enumerate(value):
            _value(get_args(kind)[-1], item, f"{key}.{name}", mistakes)
    return value


def _check_type(kind: Any, value: Any) -> None:
    expected = get_origin(kind) or kind
    if expected is Literal:
        if value not in get_args(kind):
            raise ValueError(f"it must be one of {', '.join(map(repr, get_args(kind)))}")
    elif type(value) is not expected and not (expected is float and type(value) is int):
        raise ValueError(f"it must be {_KINDS[expected]}")
    elif type(value) is float and not math.isfinite(value):
        raise ValueError("it must be a finite number")


def _unknown(key: str) -> str:
    last = key.rpartition(".")[2]
    top = {setting.name: setting.type for setting in fields(Config)}
    sections = {name: [inner.name for inner in fields(kind)] for name, kind in top.items() if is_dataclass(kind)}
    if last in top and last not in sections:
        return f"unknown key {key}. {last} belongs above the first [section]."
    if home := next((name for name, section in sections.items() if last in section), None):
        return f"unknown key {key}. {last} belongs under [{home}]."
    known = [*top, *(f"{name}.{inner}" for name, section in sections.items() for inner in section)]
    near = difflib.get_close_matches(key, known, n=1)
    return f"unknown key {key}. " + (f"Did you mean {near[0]}?" if near else "Remove it.")

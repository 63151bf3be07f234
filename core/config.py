"""The settings in the home's config.toml."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from .errors import InvalidError
from .text.encoding import decode, with_line_feeds

CONFIG_FILE = "config.toml"


def _is_path(value: str) -> str:
    if not value.strip():
        raise ValueError("a path must not be empty")
    if min(value) < " ":
        raise ValueError("it holds a control character; a Windows path goes in 'single quotes'")
    return value


def _is_variable(value: str) -> str:
    if value and not value.isidentifier():
        raise ValueError("give the name of the environment variable that holds the key, not the key")
    return value


_SLIPS = (
    ("\0", "UTF-16 needs a byte order mark, so save the file as UTF-8"),
    (("```",), "a Markdown fence does not belong in the file"),
    ("“”‘’", "curly quotes must be straight ones"),
    ("\xa0", "a no-break space must be a plain one"),
    ("\\", "a Windows path goes in 'single quotes'"),
)
_Path = Annotated[str, AfterValidator(_is_path)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)


class DreamSettings(_Table):
    sources: list[_Path] = []


class CuratorSettings(_Table):
    enabled: bool = True
    stale_after_days: float = Field(default=30, gt=0, le=36_500)
    archive_after_days: float = Field(default=90, gt=0, le=36_500)
    review_every_days: float = Field(default=7, gt=0, le=36_500)
    idle_hours: float = Field(default=2, ge=0, le=876_000)
    max_iterations: int = Field(default=8, ge=1)
    max_tokens: int = Field(default=200_000, ge=1)
    auto_apply: bool = False

    @model_validator(mode="after")
    def _stale_comes_first(self) -> Self:
        if self.archive_after_days < self.stale_after_days:
            raise ValueError("archive_after_days must not be less than stale_after_days")
        return self


class MemorySettings(_Table):
    memory_limit: int = Field(default=2200, gt=0)
    user_limit: int = Field(default=1375, gt=0)


class ModelSettings(_Table):
    name: str = ""
    base_url: str = ""
    api_key_env: Annotated[str, AfterValidator(_is_variable)] = "OPENAI_API_KEY"
    api: Literal["", "chat", "responses"] = ""
    timeout_seconds: float = Field(default=120, gt=0)
    context_tokens: int = Field(default=8192, ge=2048)


class GuidanceSettings(_Table):
    clients: dict[str, str] = {}


class Config(_Table):
    roots: list[_Path] = []
    agent_paths: list[_Path] = []
    writes: Literal["direct", "review"] = "direct"
    core: list[str] = []
    dream: DreamSettings = Field(default_factory=DreamSettings)
    curator: CuratorSettings = Field(default_factory=CuratorSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    guidance: GuidanceSettings = Field(default_factory=GuidanceSettings)


def find_home(given: str | None) -> Path:
    return Path(os.path.abspath(os.path.expanduser(given or os.environ.get("SKILLKEEP_HOME") or "~/.skillkeep")))


def setting_path(home: Path, value: str) -> Path:
    """A path as config.toml gives it: `~` and variables expand, and a relative one starts at the home."""
    return home / os.path.expanduser(os.path.expandvars(value))


def load_config(home: Path) -> Config:
    """The home's settings. SKILLKEEP_MODEL and OPENAI_BASE_URL fill in what `[model]` leaves empty."""
    path = home / CONFIG_FILE
    text = _read(path)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = next((hint for signs, hint in _SLIPS if any(sign in text for sign in signs)), "text goes in quotes")
        raise InvalidError(f"{path} is not valid TOML: {error}.", f"Mend that line; {hint}.") from error
    try:
        config = Config.model_validate(table)
    except ValidationError as error:
        raise InvalidError(f"{path}: {' '.join(map(_explain, error.errors()))}") from error
    model = {
        "name": config.model.name or os.environ.get("SKILLKEEP_MODEL", ""),
        "base_url": config.model.base_url or os.environ.get("OPENAI_BASE_URL", ""),
    }
    return config.model_copy(update={"model": config.model.model_copy(update=model)})


def _read(path: Path) -> str:
    try:
        return with_line_feeds(decode(path.read_bytes()).text)
    except (FileNotFoundError, NotADirectoryError) as error:
        if path.is_symlink():
            raise InvalidError(f"{path} is a link whose target does not exist.", "Mend or remove the link.") from error
        return ""
    except OSError as error:
        raise InvalidError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error


def _explain(error: ErrorDetails) -> str:
    key, last = ".".join(map(str, error["loc"])), str(error["loc"][-1])
    if error["type"] == "model_type":
        keys = ", ".join(Config().model_dump()[key])
        return f"{key} is a section, not a value. Write [{key}] on a line of its own, and below it any of: {keys}."
    if error["type"] != "extra_forbidden":
        shown = "" if last == "api_key_env" else f" ({error['input']!r:.80})"
        return f"{key} has a wrong value{shown}: {error['msg'].removeprefix('Value error, ')}."
    defaults: dict[str, Any] = Config().model_dump()
    sections = {name: value for name, value in defaults.items() if isinstance(getattr(Config(), name), _Table)}
    known = [*defaults, *(f"{name}.{inner}" for name, section in sections.items() for inner in section)]
    if last in defaults and last not in sections:
        return f"unknown key {key}. {last} belongs above the first [section]."
    if home := next((name for name, section in sections.items() if last in section), None):
        return f"unknown key {key}. {last} belongs under [{home}]."
    near = difflib.get_close_matches(key, known, n=1)
    return f"unknown key {key}. " + (f"Did you mean {near[0]}?" if near else "Remove it.")

"""The back end that runs an installed agent program: headless, with no tools, hooks or MCP servers."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from ...config import ModelSettings
from ...store.layout import MODEL_FOLDER
from ...text.credentials import mask
from ..backend import RoundTrip
from ..budget import estimate_tokens
from ..errors import AccessError, ContextError, EndpointError, NoModelError, SlowError
from ..messages import Message
from ..wire import TOO_LONG, Request, quoted
from .process import Ended, run_to_end

_SIGNED_OUT = re.compile(r"\b40[13]\b|log(ged)? ?in|sign(ed)? ?in|\bauth|unauthori[sz]ed|api[ _]key", re.IGNORECASE)
_RATE_LIMITED = re.compile(r"\b429\b|(rate|usage|your)[ _-](\w+ )?limit|limit reached|quota|exhausted", re.IGNORECASE)


class Program(ABC):
    """It signs in by itself, so no key passes through here. It also retries by itself, so no failure is transient."""

    command: ClassVar[str]
    title: ClassVar[str]
    sign_in: ClassVar[str]
    """The command with which a person signs in."""

    local = False
    api = ""
    takes_formats = False

    def __init__(self, settings: ModelSettings, home: Path) -> None:
        if not (path := shutil.which(self.command)):
            raise NoModelError(
                f"{self.title} is set as the model, but there is no `{self.command}` on the PATH, so nothing was sent.",
                "Install it, start Skillkeep where it is on the PATH, or change client under [model] in config.toml.",
            )
        self._path = os.path.abspath(path)
        self._seconds = settings.timeout_seconds
        self._model_flag = [f"--model={name}"] if (name := settings.name.strip()) else []
        # Not a temporary folder: these programs take settings from the folders above, and anyone may write to /tmp.
        self._folder = home / MODEL_FOLDER
        self.place = self._path

    @abstractmethod
    async def _ask(self, rules: str, text: str, scratch: Path) -> RoundTrip:
        """Runs the program once. Files that it needs for this request go in `scratch`."""

    def prompt_tokens(self, request: Request) -> int:
        return sum(estimate_tokens(message.text) for message in request.messages)

    async def send(self, request: Request, serial: int) -> RoundTrip:
        rules = "\n\n".join(message.text for message in request.messages if message.role == "system")
        text = "\n\n".join(_as_text(message) for message in request.messages if message.role != "system")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix="skillkeep-", ignore_cleanup_errors=True) as scratch:
                return await self._ask(mask(rules), mask(text), Path(scratch))
        except OSError as error:
            raise AccessError(f"Cannot run {self._path}: {error}.", f"Check that `{self.command}` starts.") from error

    def quote(self, said: object) -> str:
        return quoted(said, mask)

    async def close(self) -> None:  # noqa: B027 - nothing outlives a request
        pass

    async def _run(self, arguments: Sequence[str], text: str = "", env: Mapping[str, str] | None = None) -> Ended:
        environment = {**os.environ, **(env or {})}
        ended = await run_to_end([self._path, *arguments], text, self._folder, environment, self._seconds)
        if ended.code is not None:
            return ended
        # Gemini CLI waits out a rate limit for longer than we wait for it.
        if limited := [line for line in _lines_of(ended.stderr) if _RATE_LIMITED.search(line)]:
            raise self._failure(ended, limited[0])
        raise SlowError(
            f"{self.title} gave no answer within {self._seconds:g} s, and was stopped.",
            f"Try `{self.command}` in a terminal, or raise timeout_seconds under [model] in config.toml.",
        )

    def _failure(self, ended: Ended, said: object = "") -> EndpointError:
        """What a run that gave no answer means. Without `said`, the end of the program's own output stands in."""
        said = str(said or " ".join(_lines_of(ended.stderr or ended.stdout))[-300:] or f"exit code {ended.code}")
        words = f'It said: "{self.quote(said)}".'
        if _RATE_LIMITED.search(said):
            return EndpointError(f"{self.title} has reached a rate limit. {words}", "Try again later.")
        if TOO_LONG.search(said):
            advice = "Lower context_tokens under [model] in config.toml."
            return ContextError(f"The request was too long for {self.title}. {words}", advice)
        if _SIGNED_OUT.search(said):
            return AccessError(f"{self.title} is not signed in. {words}", f"Run `{self.sign_in}` in a terminal.")
        return EndpointError(
            f"{self.title} gave no answer. {words}",
            f"Check that `{self.command}` answers in a terminal, and that it is up to date.",
        )


def written(path: Path, text: str) -> str:
    """Writes a file for a program to read, and gives its path."""
    path.write_bytes(text.encode("utf-8", "replace"))
    return str(path)


def objects_in(output: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that start a line of a program's output, which may have warnings around them."""
    decoder = json.JSONDecoder()
    for start in re.finditer(r"^\{", output, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(output, start.start())[0]


def _lines_of(output: str) -> list[str]:
    """The lines that say something, which those of a stack trace do not."""
    return [line for line in map(str.strip, output.splitlines()) if line and not line.startswith("at ")]


def _as_text(message: Message) -> str:
    # A headless program takes one prompt, so the turns before a request for repair are part of it.
    return (
        f"# Your earlier answer\n\n{message.text}\n\n# The reply to it" if message.role == "assistant" else message.text
    )

"""How a command is declared, and the list of them all. A group's module is imported only when it is called."""

import argparse
import importlib
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .common import Cli

Handler = Callable[["Cli", argparse.Namespace], Awaitable[int | None]]


class Listed(NamedTuple):
    module: str
    summary: str


COMMANDS = {
    "serve": Listed("serve", "Serve the library to agents, over stdio or HTTP."),
    "connect": Listed("connect", "Add Skillkeep to a client's configuration."),
    "disconnect": Listed("connect", "Take Skillkeep out of a client's configuration."),
    "list": Listed("browse", "List the skills."),
    "search": Listed("browse", "Find the best skills for a task."),
    "show": Listed("browse", "Print a skill, or one of its files."),
    "doctor": Listed("doctor", "Check the library and the connected clients."),
    "log": Listed("history", "List the changes, newest first."),
    "diff": Listed("history", "Show what a change did."),
    "undo": Listed("history", "Take a change back."),
    "pin": Listed("lifecycle", "Protect skills from agents and the curator."),
    "unpin": Listed("lifecycle", "Lift a pin."),
    "adopt": Listed("lifecycle", "Hand your skills over to agents and the curator."),
    "archive": Listed("lifecycle", "Move skills to the archive."),
    "restore": Listed("lifecycle", "Bring skills back from the archive."),
    "purge": Listed("lifecycle", "Erase archived skills and their history for good."),
    "memory": Listed("memory", "Read and edit memory, the user profile and facts."),
    "curate": Listed("curate", "Age, archive and merge the skills that agents made."),
    "dream": Listed("dream", "Stage, review and apply proposed changes."),
    "guidance": Listed("guidance", "Measure and tune a model's use of tools."),
    "import": Listed("exchange", "Copy in skills from a folder, an archive or Hermes."),
    "export": Listed("exchange", "Write skills as folders or an archive."),
    "install": Listed("install", "Install skills from a git repository."),
    "update": Listed("install", "Update installed skills."),
    "uninstall": Listed("install", "Remove installed skills."),
    "token": Listed("token", "Manage the bearer tokens of a team server."),
    "backup": Listed("backup", "Write the whole home to one file, or restore it."),
}


@dataclass(frozen=True, slots=True)
class Argument:
    names: tuple[str, ...]
    options: dict[str, Any]


def arg(*names: str, **options: Any) -> Argument:
    """The arguments of argparse's `add_argument`."""
    return Argument(names, options)


DRY_RUN = arg("--dry-run", action="store_true", help="show what would happen, and change nothing")


def not_empty(text: str) -> str:
    """An unset shell variable gives an empty path, which must not come to mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def full_path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(not_empty(text))))


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]
    arguments: tuple[Argument, ...]
    run: Handler

    @property
    def description(self) -> str:
        text = self.run.__doc__ or COMMANDS[self.words[0]].summary
        return "\n".join(line.removeprefix("    ") for line in text.strip().splitlines())

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


_declared: dict[tuple[str, ...], Command] = {}


def command(name: str, *arguments: Argument) -> Callable[[Handler], Handler]:
    """Declares `list` or `dream apply`. The handler's docstring is its help, and what it returns is the exit code."""

    def declare(run: Handler) -> Handler:
        words = tuple(name.split())
        _declared[words] = Command(words, arguments, run)
        return run

    return declare


def load(name: str) -> list[Command]:
    """The command of that name, or the commands of that group."""
    importlib.import_module(f".{COMMANDS[name].module}", __package__)
    return [found for words, found in _declared.items() if words[0] == name]

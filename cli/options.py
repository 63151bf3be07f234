"""The options that every command takes, and those that several do."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Exit, Option

from ..core.version import VERSION


def not_empty(text: str) -> str:
    """An unset shell variable gives an empty path, which must not come to mean the current folder."""
    if not text:
        raise BadParameter("the path is empty")
    return text


def full_path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(not_empty(text))))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"skillkeep {VERSION}")
        raise Exit


DryRun = Annotated[bool, Option("--dry-run", help="show what would happen, and change nothing")]
NoHooks = Annotated[bool, Option("--no-hooks", help="leave out the hook that suggests skills")]
Learn = Annotated[bool, Option("--learn", help="add the client's transcripts to [dream] sources")]
Category = Annotated[str | None, Option(metavar="CATEGORY", help="only the skills of this category, at any depth")]
IntoCategory = Annotated[str | None, Option(metavar="CATEGORY", help="put the skills in this category")]


@dataclass(kw_only=True)
class GlobalOptions:
    home: Annotated[
        str | None,
        Option(metavar="DIR", parser=not_empty, help="the home (default: $SKILLKEEP_HOME, else ~/.skillkeep)"),
    ] = None
    skills: Annotated[
        list[str] | None, Option(metavar="DIR", parser=not_empty, help="one more skill folder, read-only; repeatable")
    ] = None
    yes: Annotated[bool, Option("--yes", help="answer yes to a question; it never approves a proposal")] = False
    json: Annotated[bool, Option("--json", help="print the result as JSON")] = False


@dataclass(kw_only=True)
class ProgramOptions(GlobalOptions):
    version: Annotated[bool, Option("--version", callback=_print_version, help="print the version")] = False

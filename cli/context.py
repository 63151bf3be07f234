"""What every command is handed: the global options, the means to print, and the session."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from typer import Argument, Context, Option

from ..core.api import Session, WriteScope, open_session
from ..core.errors import SkillkeepError
from .output import Output

_PLAIN_ID = re.compile(r"\w[\w./@-]*|@[\w./@-]+")
"""Some shells evaluate what they are offered, and a skill's folder may have any name."""

_READING = ("list", "search", "show", "log", "diff", "digest", "check", "doctor", "status", "overlaps", "export")
"""The last words of the commands that only read. An empty answer from them may be due to a mistyped --home."""


class UsageError(Exception):
    """The arguments do not go together: exit 2, with the command's usage."""


@dataclass(kw_only=True)
class Cli(Output):
    """A subclass adds fields for the options that a group's commands share."""

    session: Session = field(init=False)

    def run(self, context: Context, handler: Callable[..., Awaitable[int | None]], arguments: dict[str, Any]) -> int:
        """Calls a command's handler with a session. What the handler returns is the exit code."""

        async def call() -> int | None:
            async with open_session(self.home, self.skills or (), context.obj) as self.session:
                if self.home and context.info_name in _READING and not os.path.lexists(self.session.home):
                    self.warn(f"{self.session.home} does not exist, so a new, empty home is used. Check --home.")
                with suppress(OSError):
                    self.session = self.session.in_folder(".")
                return await handler(self, **arguments)

        failed = True
        try:
            code = asyncio.run(call())
            failed = False
        except UsageError as error:
            context.fail(str(error))
        finally:
            # There is no session when the home was refused.
            if hasattr(self, "session"):
                self.warn(*dict.fromkeys(self.session.warnings))
            self.finish(failed)
        return code or 0

    async def say_notice(self) -> None:
        """Tells a person at a terminal what waits for them."""
        if self.terminal and (waiting := await self.session.overview.notice()):
            parts = [f"{w.what}: {w.action} undoes it" if w.undoes else f"{w.what}: run {w.action}" for w in waiting]
            self.say("", self.style(f"Notice: {'; '.join(parts)}.", "yellow"))


def skill_ids(context: Context) -> list[str]:
    """What the shell offers for a skill's name. Nothing that is wrong with the home is worth an error there."""

    async def find() -> list[str]:
        async with open_session(context.params.get("home"), context.params.get("skills") or ()) as session:
            return await session.skills.ids_to_complete(archived=context.info_name in ("restore", "purge"))

    with suppress(SkillkeepError, OSError):
        return list(filter(_PLAIN_ID.fullmatch, asyncio.run(find())))
    return []


def skill_argument(help: str = "a skill's id or name") -> Any:
    return Argument(metavar="NAME", help=help, autocompletion=skill_ids)


SkillNames = Annotated[list[str], skill_argument()]
Scope = Annotated[WriteScope | None, Option(help="project: that of the working directory (default: global)")]

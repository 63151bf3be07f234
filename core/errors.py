"""The errors that a person or an agent can act on. Each holds its cause and the next step."""

import os
import shlex
from collections.abc import Callable
from subprocess import list2cmdline
from typing import Self


def command_line(words: list[str]) -> str:
    """The words quoted for this system's shell, so that the command runs as it is printed."""
    return list2cmdline(words) if os.name == "nt" else shlex.join(words)


class Action:
    """Something that a reader can do next, named as the command that does it: `Action("unpin", skill.id)`.

    A front end words it for its reader, as a tool call or a link. As text it is the command, in backticks.
    """

    def __init__(self, name: str, *arguments: object) -> None:
        self.name, self.arguments = name, [str(argument) for argument in arguments]

    @property
    def command(self) -> str:
        return command_line(["skillkeep", *self.name.split(), *self.arguments])

    def __str__(self) -> str:
        return f"`{self.command}`"


class SkillkeepError(Exception):
    """A refusal or a failure: exit 1 in the CLI, `isError` in a tool.

    With `actions`, the next step is a fixed sentence that has `{}` where each of them stands.
    """

    def __init__(self, cause: str, next_step: str = "", *actions: Action) -> None:
        super().__init__(cause)
        self.cause, self.next_step, self.actions = cause, next_step, actions

    def worded(self, spell: Callable[[Action], str]) -> str:
        step = self.next_step.format(*map(spell, self.actions)) if self.actions else self.next_step
        return f"{self.cause} {step}" if step and not self.cause.endswith("\n") else self.cause + step

    def within(self, context: str) -> Self:
        """The same error, with words before its cause that say where it arose."""
        self.cause = context + self.cause
        return self

    def __str__(self) -> str:
        return self.worded(str)


class InvalidError(SkillkeepError):
    """The input is wrong, or past a limit. The caller can mend it."""


class NotFoundError(SkillkeepError):
    """Nothing has that name."""


class RefusedError(SkillkeepError):
    """The caller may not do this."""


class ConflictError(SkillkeepError):
    """What the caller expected to find has changed since."""


class StorageError(SkillkeepError):
    """The disk or the database failed. A person must act."""

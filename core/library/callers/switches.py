"""Where a person has switched a skill off: everywhere, in a project, for a client, or for a client in a project."""

from collections.abc import Iterable
from typing import NamedTuple

from ...store.records import Skill

_ANY = "*"
# Most clients give a name that starts with the one that `connect` takes. These do not, and Hermes gives
# only the default name of the MCP library for Python.
_OWN_NAMES = {"claude-desktop": "claude-ai", "vscode": "visual studio code", "hermes": "mcp"}


class Switch(NamedTuple):
    """An empty project or client stands for all."""

    project: str = ""
    client: str = ""

    def applies_to(self, project: str, client: str) -> bool:
        """Whether it is off for a caller in that project whose client gives that name."""
        name, own_name = client.casefold(), _OWN_NAMES.get(self.client, self.client)
        is_client = name.startswith(self.client) or f"{name} ".startswith(f"{own_name} ")
        return is_client and self.project in ("", project)

    def covers(self, other: "Switch") -> bool:
        return self.project in ("", other.project) and self.client in ("", other.client)

    def __str__(self) -> str:
        where = [f"for {self.client}" if self.client else "", f"in {self.project}" if self.project else ""]
        return " ".join(filter(None, where)) or "everywhere"


def switches_of(skill: Skill) -> list[Switch]:
    parts = (line.partition("/") for line in skill.disabled.splitlines())
    return [Switch(*("" if name == _ANY else name for name in (project, client))) for project, _, client in parts]


def stored(switches: Iterable[Switch]) -> str:
    """The switches as `Skill.disabled` holds them. Equal sets give equal text."""
    return "\n".join(sorted({f"{switch.project or _ANY}/{switch.client or _ANY}" for switch in switches}))


def is_off(skill: Skill, project: str, client: str) -> bool:
    return bool(skill.disabled) and any(switch.applies_to(project, client) for switch in switches_of(skill))

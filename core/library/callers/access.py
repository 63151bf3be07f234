"""Who is asking, what they may read, and which skills are read-only. `changes/permissions.py` judges each write."""

import os
from dataclasses import dataclass, replace
from typing import Literal

from ...errors import RefusedError
from ...store.catalogue import Catalogue
from ...store.layout import BUNDLED, MEMORY_FILES, WRITABLE_ROOTS, profile_holder
from ...store.records import Skill
from ...store.tables.tokens import Scope, Token


@dataclass(frozen=True, slots=True)
class Actor:
    kind: Literal["person", "agent", "curator"]
    name: str
    scope: Scope = "owner"
    approved: bool = False
    """A person said yes. That passes what would be staged, never what is refused."""
    is_courier: bool = False
    """It brings what `update` or `sync` fetched. It may change what a person may, but only on a person's yes."""
    client: str = ""
    """The name that an agent's client gives itself."""
    folder: str = ""
    """The absolute path of the folder that the caller works in, which tells its project."""
    project: str = ""
    """The name or remote of the caller's project, where it gives no folder."""
    workspace: tuple[str, ...] = ()
    """The folders that a client on this machine says it has open."""
    token: str = ""
    """The `key` of the token that it came with."""

    @classmethod
    def of_token(cls, token: Token, client: str = "") -> "Actor":
        return cls("agent", token.name, token.scope, client=client, token=token.key)

    @property
    def profile(self) -> str | None:
        """The holder of its own profile, or None for the owner's."""
        return None if self.is_owner else self.token or "unnamed"

    @property
    def is_owner(self) -> bool:
        """True for the person and their own agents, and false for a teammate's token."""
        return self.scope == "owner"

    @property
    def may_write(self) -> bool:
        """Whether it may ask for a write at all, even if that is only staged."""
        return self.scope != "read"

    @property
    def may_apply(self) -> bool:
        """Whether its writes can land at all, and are not only refused or staged."""
        return self.scope in ("write", "owner")

    def in_project(self, name_or_remote: str) -> "Actor":
        return replace(self, folder="", project=name_or_remote)


PERSON = Actor("person", "person")


def may_read(actor: Actor, path: str) -> bool:
    """The one policy for reading a file of the home, or anything that quotes it. A token reads no other's profile."""
    return actor.is_owner or (path != MEMORY_FILES["user"] and profile_holder(path) in (None, actor.profile))


def require_readable(actor: Actor, path: str) -> None:
    if not may_read(actor, path):
        raise RefusedError("Only a token with the scope `owner` may read another's profile.")


def require_writer(actor: Actor) -> None:
    """Refuses a token that may only read. Call it before anything is stored or any model is asked."""
    if not actor.may_write:
        raise RefusedError(
            "This token is read-only (scope read), so nothing was changed.",
            "Ask the server's owner for a token with the scope propose or write.",
        )


def require_person(actor: Actor) -> None:
    if actor.kind != "person":
        raise RefusedError("Only the library's owner can do this, so nothing was changed.", "Ask them to.")


def why_read_only(catalogue: Catalogue, skill: Skill, *, real: str = "", for_person: bool = False) -> str:
    """Why no agent can edit a skill, even with a person's yes or without its pin. Empty when one can.

    With `real`, it answers for that one real path of the skill. A person may also edit what was installed, and the
    files that lie in the home beside a linked SKILL.md.
    """
    if not skill.in_home:
        return "it ships with Skillkeep" if skill.root == BUNDLED else "it lies in a folder that is only served"
    places = {real or os.path.realpath(skill.directory)}
    if skill.link and not (real or for_person):
        places.add(skill.link)
    if any((root := catalogue.root_of(place)) and root.name not in WRITABLE_ROOTS for place in places):
        return "it leads into a folder that is only served"
    holders = [] if for_person else [skill, *(holder for place in places for holder in catalogue.holding(place))]
    for holder in holders:
        if holder.in_home and holder.origin in ("installed", "bundled"):
            which = "it" if holder.key == skill.key else f"its files belong to {holder.id}, which"
            return f"{which} was installed from elsewhere"
    return ""

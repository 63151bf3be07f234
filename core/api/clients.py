"""Connecting agent clients to this home or to a server, and finding the skills that they keep themselves."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..clients.connect import Plan, plan_connect, plan_disconnect
from ..clients.entries import Target, is_unencrypted, library_flags, local_target, remote_target
from ..clients.known import CLIENTS, Client, ClientName
from ..clients.skill_folders import folders_of, skill_folders
from ..config import find_home
from ..errors import Action
from .base import PersonalPart

__all__ = ["CLIENTS", "ClientName", "Clients", "Plan"]


@dataclass(frozen=True, slots=True)
class Connected:
    plan: Plan
    address: str
    """The server's URL, or the home."""
    is_unencrypted: bool
    notes: list[str]
    """What the person must still do, or know, for the entry to work."""
    next_steps: list[tuple[str, Action]]
    """Each with its purpose."""


class Clients(PersonalPart):
    def connect(
        self,
        name: ClientName,
        project: Path | None,
        url: str | None,
        token_variable: str | None,
        model: str | None,
        dry_run: bool,
    ) -> Connected:
        """Gives a client an entry that starts a server on this home, or that reaches the one at `url`."""
        client, roots = CLIENTS[name], self._libraries.roots
        target = local_target(self.home, roots, model) if url is None else remote_target(url, token_variable, model)
        plan = plan_connect(self.home, client, project, target, library_flags(self.home, roots))
        if not dry_run:
            plan.carry_out()
        notes, steps = _notes(client, project, target), self._next_steps(client, project, target)
        return Connected(plan, target.url or str(self.home), is_unencrypted(target.url), notes, steps)

    def disconnect(self, name: ClientName, project: Path | None, dry_run: bool) -> Plan:
        plan = plan_disconnect(self.home, CLIENTS[name], project)
        if not dry_run:
            plan.carry_out()
        return plan

    def importable(self) -> list[tuple[str, Path]]:
        """The folders in which clients keep skills, each with its client. A Hermes with memory is given whole."""
        return [
            (client, folder.parent if client == "hermes" and (folder.parent / "memories").is_dir() else folder)
            for client, folder in skill_folders()
        ]

    def _next_steps(self, client: Client, project: Path | None, target: Target) -> list[tuple[str, Action]]:
        home = [] if self.home == find_home(None) else ["--home", self.home]
        where = " (where the server runs)" if target.url else ""
        folders = [client.folder] if client.name == "hermes" else folders_of(client.name)
        if project:
            folders = [*sorted(project.glob(".*/skills")), *folders]
        found = filter(os.path.isdir, folders)
        imports = [(f"Bring in its skills{where}", Action("import", folder, *home)) for folder in found]
        source = client.transcript_path()
        dream = Action("dream create", "--source", source or "FOLDER", "--provider", "openai", *home)
        return [
            *(imports or [(f"Bring in skills from a folder or a .zip{where}", Action("import", "FOLDER", *home))]),
            (f"Dream over its transcripts{'' if source else ', saved as text'}, with a model set{where}", dream),
            ("Check the connection", Action("doctor", *home)),
        ]


def _notes(client: Client, project: Path | None, target: Target) -> list[str]:
    notes = [client.note] if client.note else []
    if project and client.name in ("claude-code", "codex"):
        notes.append(f"{client.title} uses a project's servers once you trust the project.")
    if project and not target.url:
        notes.append("The entry holds this machine's paths. To share the file through git, connect with --url.")
    if target.token_variable:
        notes.append(f"Set {target.token_variable} where {client.title} starts, to a token from the server's owner.")
    if target.key_variable and client.environment == "desktop":
        notes.append(f"{client.title} passes on no variables. For the model, add {target.key_variable} under `env`.")
    return notes

"""Connecting agent clients to this home or to a server, and finding the skills that they keep themselves."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...clients.connect import Plan, plan_connect, plan_disconnect
from ...clients.contents import Choices
from ...clients.entries import Target, is_unencrypted, local_target, remote_target
from ...clients.hooks.handlers import CALL_A_TOOL, hook_file
from ...clients.hooks.status import HOW_TO_TRUST, is_installed, why_not_run
from ...clients.known import CLIENTS, NAME, ClientName, Connection
from ...clients.probe import ClientState, client_states
from ...clients.skill_folders import folders_of, has_something_to_import, skill_sources, transcripts_of
from ...config import find_home
from ...errors import Action, SkillkeepError
from ...search.query import prepare
from ...search.use.learning import query_log
from ...store.layout import HOME
from ..base import PersonalPart

__all__ = ["CLIENTS", "NAME", "ClientName", "ClientState", "Clients", "Connected", "Plan"]


@dataclass(frozen=True, slots=True)
class Connected:
    plan: Plan
    address: str
    """The server's URL, or the home."""
    is_unencrypted: bool
    has_hook: bool
    notes: list[str]
    """What the person must still do, or know, for the entry to work."""
    next_steps: list[tuple[str, Action]]
    """What each step is for, and its command."""


class Clients(PersonalPart):
    async def connect(
        self,
        client: ClientName,
        project: Path | None = None,
        *,
        name: str = NAME,
        url: str | None = None,
        token_variable: str | None = None,
        model: str | None = None,
        hooks: bool = True,
        learn: bool = False,
        dry_run: bool = False,
    ) -> Connected:
        """Gives a client an entry that starts a server on this home, or that reaches the one at `url`."""
        connection, roots = Connection(CLIENTS[client], project, name), self._libraries.roots
        target = local_target(self.home, roots, model) if url is None else remote_target(url, token_variable, model)
        choices = Choices(self.home, roots, target, hooks and hook_file(connection) is not None, learn)
        plan = plan_connect(connection, choices)
        if not dry_run:
            plan.carry_out()
            if choices.hooks and not target.url:
                await self._index()
        notes, steps = _notes(connection, choices), self._next_steps(connection, choices)
        return Connected(plan, target.url or str(self.home), is_unencrypted(target.url), choices.hooks, notes, steps)

    def disconnect(self, client: ClientName, project: Path | None, name: str, dry_run: bool) -> Plan:
        plan = plan_disconnect(self.home, Connection(CLIENTS[client], project, name))
        if not dry_run:
            plan.carry_out()
        return plan

    def importable(self) -> list[tuple[str, Path]]:
        """The folders in which clients keep skills, each with its client."""
        own = [source for source in skill_sources(list(CLIENTS)) if not source.of_plugins]
        return [(source.client, source.folder) for source in own if has_something_to_import(source.folder)]

    def overview(self) -> list[ClientState]:
        return client_states(self.home, query_log(self._library).hook_calls())

    def home_arguments(self) -> list[str]:
        """What a command needs in order to mean this home."""
        return [] if self.home == find_home(None) else ["--home", str(self.home)]

    async def _index(self) -> None:
        """Indexes the skills that are there, because a hook says nothing while the index is cold."""
        with suppress(SkillkeepError):
            if (self.home / HOME).is_dir() or self._libraries.roots or self._library.config.roots:
                await prepare(self._library)

    def _next_steps(self, connection: Connection, choices: Choices) -> list[tuple[str, Action]]:
        client, project = connection.client, connection.project
        home = self.home_arguments()
        where = " (where the server runs)" if choices.target.url else ""
        folders = [client.folder] if client.name == "hermes" else folders_of(client.name)
        if project:
            folders = [*sorted(project.glob(".*/skills")), *folders]
        found = filter(has_something_to_import, folders)
        imports = [(f"Bring in its skills{where}", Action("import", folder, *home)) for folder in found]
        source = transcripts_of(client.name)
        dream = Action("dream create", "--source", source or "FOLDER", "--provider", "model", *home)
        learning = (f"Dream over its transcripts{'' if source else ', saved as text'}, with a model set{where}", dream)
        if choices.learn:
            learning = ("See what its transcripts have to teach", Action("dream harvest", *home))
        return [
            *(imports or [(f"Bring in skills from a folder or a .zip{where}", Action("import", "FOLDER", *home))]),
            learning,
            ("Check the connection", Action("doctor", *home)),
        ]


def _notes(connection: Connection, choices: Choices) -> list[str]:
    client, project, target = connection.client, connection.project, choices.target
    notes = [client.note] if client.note and (client.name != "hermes" or connection.name == NAME) else []
    if project and client.name in ("claude-code", "codex"):
        notes.append(f"{client.title} uses a project's servers and hooks once you trust the project.")
    if project and not target.url:
        notes.append("The entry holds this machine's paths. To share the file through git, connect with --url.")
    if target.token_variable:
        notes.append(f"Set {target.token_variable} where {client.title} starts, to a token from the server's owner.")
    if target.key_variable and client.environment == "desktop":
        notes.append(f"{client.title} passes on no variables. For the model, add {target.key_variable} under `env`.")
    if choices.learn:
        notes.append(f"Dreams now read all of {client.title}'s transcripts, in {transcripts_of(client.name)}.")
    return [*notes, *_hook_notes(connection, target)] if choices.hooks else notes


def _hook_notes(connection: Connection, target: Target) -> list[str]:
    notes: list[str] = []
    if target.url:
        notes.append(f"Its hook sends each prompt to {target.url}, to suggest skills. --no-hooks leaves it out.")
    if connection.project and target.url and connection.client.name not in CALL_A_TOOL:
        notes.append("The hook holds this machine's paths. To share the files through git, connect with --no-hooks.")
    if (path := hook_file(connection)) and is_installed(connection, path):
        if reason := why_not_run(connection, path):
            notes.append(f"The hook is installed, but {reason}")
    elif connection.client.name == "codex":
        notes.append(f"Codex runs a hook only once you trust it. {HOW_TO_TRUST}")
    return notes

"""Moving in: finding the clients and skills of this machine, then importing and connecting them."""

import os
import tempfile
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ...clients.connect import current_entry
from ...clients.entries import local_target
from ...clients.known import CLIENTS, Client, Connection
from ...clients.skill_folders import SkillSource, skill_sources, transcripts_of
from ...errors import NotFoundError, SkillkeepError
from ...exchange.packages import LeftOut
from ...exchange.receive import Progress
from ...store.files import is_within
from ...store.layout import DATABASE, HOME
from ..base import Libraries, PersonalPart
from .clients import Clients, Connected
from .exchange import Exchange, Imported

__all__ = ["ClientStep", "ImportStep", "MoveIn", "Setup", "SetupOptions"]


@dataclass(frozen=True, slots=True)
class SetupOptions:
    clients: Sequence[Client]
    """Empty for every client that is found."""
    hooks: bool
    learn: bool
    move: bool


@dataclass(frozen=True, slots=True)
class ClientStep:
    client: Client
    connected: Connected | None = None
    kept: str = ""
    """What its entry leads to, if the person made that entry with other options. It is left as it is."""
    problem: str = ""

    @property
    def changes(self) -> bool:
        return bool(self.connected and self.connected.plan.changes)


@dataclass(frozen=True, slots=True)
class ImportStep:
    source: SkillSource
    imported: Imported | None = None
    problem: str = ""

    @property
    def changes(self) -> bool:
        if not (done := self.imported):
            return False
        return bool(done.received.added or done.received.entries or done.proposals or (done.aside and done.aside.moves))


@dataclass(frozen=True, slots=True)
class MoveIn:
    """What a setup did, or would do. A step that fails does not stop the others."""

    imports: list[ImportStep] = field(default_factory=list[ImportStep])
    clients: list[ClientStep] = field(default_factory=list[ClientStep])

    @property
    def changes(self) -> bool:
        return any(step.changes for step in (*self.imports, *self.clients))

    @property
    def failed(self) -> bool:
        return any(step.problem for step in (*self.imports, *self.clients))


class Setup(PersonalPart):
    async def run(self, options: SetupOptions, progress: Progress, dry_run: bool) -> MoveIn:
        """Imports first, so that connecting then indexes the skills for the hooks."""
        clients, done = options.clients or [client for client in CLIENTS.values() if client.is_installed], MoveIn()
        # Broken settings fail every step alike, so they are an error of the whole.
        self._libraries.get()
        async with self._exchange(dry_run) as exchange:
            for source in skill_sources([client.name for client in options.clients or CLIENTS.values()]):
                if not self._is_served(source.folder):
                    done.imports.extend(await _import(exchange, source, options.move, progress, dry_run))
        if dry_run:
            _count_each_skill_once(done.imports)
        for client in clients:
            done.clients.append(await self._connect(client, options, dry_run))
        return done

    @asynccontextmanager
    async def _exchange(self, dry_run: bool) -> AsyncGenerator[Exchange]:
        """A dry run for a home that does not exist yet uses a scratch home, so that it leaves nothing behind."""
        if not dry_run or any((self.home / name).exists() for name in (DATABASE, HOME)):
            yield self._part(Exchange)
            return
        with tempfile.TemporaryDirectory() as scratch:
            libraries = Libraries(scratch, self._libraries.roots, self._libraries.clock)
            try:
                yield Exchange(libraries, self.actor)
            finally:
                await libraries.close()

    def _is_served(self, folder: Path) -> bool:
        """Whether a client's folder is this home, or lies in one of its roots."""
        real, roots = os.path.realpath(folder), self._library.catalogue.roots.values()
        return real == os.path.realpath(self.home) or any(is_within(real, root.real) for root in roots)

    async def _connect(self, client: Client, options: SetupOptions, dry_run: bool) -> ClientStep:
        try:
            wanted = local_target(self.home, self._libraries.roots, None).command
            entry = current_entry(Connection(client))
            # The program's own path may differ, as it does after a new installation.
            if entry and (not entry.enabled or _serve_arguments(entry.command) != _serve_arguments(wanted)):
                return ClientStep(client, kept=entry.address)
            learn = options.learn and transcripts_of(client.name) is not None
            clients = self._part(Clients)
            connected = await clients.connect(client.name, hooks=options.hooks, learn=learn, dry_run=dry_run)
        except SkillkeepError as error:
            return ClientStep(client, problem=str(error))
        return ClientStep(client, connected)


async def _import(
    exchange: Exchange, source: SkillSource, move: bool, progress: Progress, dry_run: bool
) -> list[ImportStep]:
    """Gives no step for a folder that holds no skills."""
    try:
        imported = await exchange.import_path(
            source.folder,
            move=move and not source.of_plugins,
            category=source.category,
            dry_run=dry_run,
            progress=progress,
        )
    except NotFoundError:
        return []
    except SkillkeepError as error:
        return [ImportStep(source, problem=str(error))]
    return [ImportStep(source, imported)]


def _count_each_skill_once(steps: Sequence[ImportStep]) -> None:
    """Many skills lie in several clients' folders. A dry run of one import does not see those that came before it."""
    first: dict[str, object] = {}
    for received in (step.imported.received for step in steps if step.imported):
        for package in [package for package in received.added if package.id in first]:
            received.added.remove(package)
            if package.contents == first[package.id]:
                received.unchanged.append(package)
            else:
                received.clashes.append(LeftOut(package.id, "An earlier folder has a different skill of this id."))
        first |= {package.id: package.contents for package in received.added}


def _serve_arguments(command: Sequence[str]) -> list[str]:
    return list(command[command.index("serve") :]) if "serve" in command else []

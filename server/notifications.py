"""Telling clients what has changed, whoever changed it: this server, another process or a person's editor."""

import asyncio
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import anyio
import mcp_types as types
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
)

from ..core.api import Session
from ..core.errors import InvalidError, SkillkeepError
from ..resources.home import is_profile, list_home
from ..resources.listing import fingerprint
from ..resources.prompts import ANY_SKILL
from .callers import Request

# Waking up is most of an idle server's cost.
_LOOK_SECONDS = 1
_POKED_SECONDS = 0.25
# A look at a subscription takes about 100 µs. This pause keeps that well under 1% of a core.
_PAUSE_PER_SUBSCRIPTION = 0.05
_MOST_SUBSCRIPTIONS = 1000
_INDEX = "skillkeep://index"


@dataclass(eq=False)
class _Listener:
    uris: set[str] = field(default_factory=set[str])


class _Channel:
    """Carries events to the callers who have one profile."""

    def __init__(self, caller: Session) -> None:
        self.caller, self.bus = caller, InMemorySubscriptionBus()
        self.listen = ListenHandler(self.bus)


class Notifier:
    def __init__(self, owner: Session) -> None:
        self._owner = owner
        self._channels: dict[str | None, _Channel] = {}
        self._listeners: set[_Listener] = set()
        self._sessions: dict[object, _Listener] = {}
        self._seen: dict[tuple[str, _Channel | None], object] = {}
        """The fingerprint of each subscribed resource. A profile has one for each channel."""
        self._lists: dict[type[ResourcesListChanged | PromptsListChanged], object] = {}
        self._version: object = None
        self._started = time.time()
        self._sweep_at = self._compare_at = 0.0
        self._poked = asyncio.Event()

    async def listen(
        self, request: Request, caller: Session, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """Serves a subscription of the 2026 era, which is one request that stays open."""
        with self._listening() as listener:
            await self.note_lists()
            await self._add(listener, caller, params.notifications.resource_subscriptions or ())
            return await self._channel(caller).listen(request, params)

    async def forward(self, request: Request, caller: Session, connection: object) -> None:
        """Sends notifications in the handshake era, from `initialized` until the connection ends."""
        if (session := self._sessions.setdefault(connection, _Listener())) in self._listeners:
            return
        # Each event waits once, so that a client that has stopped reading costs no more memory than one that reads.
        unsent: dict[ServerEvent, None] = {}
        arrived = asyncio.Event()

        def deliver(event: ServerEvent) -> None:
            if not isinstance(event, ResourceUpdated) or event.uri in session.uris:
                unsent[event] = None
                arrived.set()

        unsubscribe = self._channel(caller).bus.subscribe(deliver)
        try:
            with self._listening(session):
                while await arrived.wait():
                    arrived.clear()
                    for event in list(unsent):
                        del unsent[event]
                        await _send(request, event)
        finally:
            unsubscribe()
            del self._sessions[connection]

    async def subscribe(self, connection: object, caller: Session, uri: str) -> None:
        await self._add(self._sessions.setdefault(connection, _Listener()), caller, [uri])

    def unsubscribe(self, connection: object, uri: str) -> None:
        self._sessions.get(connection, _Listener()).uris.discard(uri)

    async def note_lists(self) -> None:
        """Call this when a client is given a list: from then on, any difference from it is news."""
        if not self._lists:
            self._lists = await self._current_lists()

    def poke(self) -> None:
        """Asks for a look at once, because this server has just written."""
        self._compare_at = 0
        self._poked.set()

    async def run(self) -> None:
        while True:
            with anyio.move_on_after(_LOOK_SECONDS) as waiting:
                await self._poked.wait()
            self._poked.clear()
            if self._listeners:
                # A request that meets the same failure explains it.
                with suppress(SkillkeepError):
                    await self._look()
                if not waiting.cancelled_caught:
                    await anyio.sleep(_POKED_SECONDS)

    @contextmanager
    def _listening(self, listener: _Listener | None = None) -> Generator[_Listener]:
        self._listeners.add(listener := listener or _Listener())
        try:
            yield listener
        finally:
            self._listeners.discard(listener)

    async def _add(self, listener: _Listener, caller: Session, uris: Sequence[str]) -> None:
        if len(listener.uris | set(uris)) > _MOST_SUBSCRIPTIONS:
            raise InvalidError(f"A client may subscribe to {_MOST_SUBSCRIPTIONS:,} resources.", "Drop some first.")
        for uri in uris:
            listener.uris.add(uri)
            channel = self._channel(caller) if is_profile(uri) else None
            if (uri, channel) not in self._seen:
                await self._owner.upkeep.sweep()
                self._seen[uri, channel] = await fingerprint(channel.caller if channel else self._owner, uri)

    def _channel(self, caller: Session) -> _Channel:
        return self._channels.setdefault(caller.actor.profile, _Channel(caller))

    async def _publish(self, event: ServerEvent, only: _Channel | None = None) -> None:
        for channel in [only] if only else list(self._channels.values()):
            await channel.bus.publish(event)

    async def _look(self) -> None:
        upkeep, now = self._owner.upkeep, time.monotonic()
        if now >= self._sweep_at:
            self._sweep_at = await upkeep.sweep() + time.monotonic()
        changed = (version := await upkeep.commits()) != self._version
        if changed:
            self._version = version
            # At the first look there is nothing to compare with.
            if not self._lists and upkeep.has_skill_newer_than(self._started):
                await self._publish(ResourcesListChanged())
            before, self._lists = self._lists, await self._current_lists()
            for kind, listed in before.items():
                if listed != self._lists[kind]:
                    await self._publish(kind())
        if changed or now >= self._compare_at:
            wanted = {uri for listener in (*self._listeners, *self._sessions.values()) for uri in listener.uris}
            self._seen = {(uri, channel): seen for (uri, channel), seen in self._seen.items() if uri in wanted}
            self._compare_at = now + len(wanted) * _PAUSE_PER_SUBSCRIPTION
            for (uri, channel), seen in list(self._seen.items()):
                # Rendering the index or a dream sweeps the disk, so they are looked at only after a commit.
                if changed or not uri.startswith((_INDEX, "skillkeep://dreams")):
                    self._seen[uri, channel] = await fingerprint(channel.caller if channel else self._owner, uri)
                    if self._seen[uri, channel] != seen:
                        await self._publish(ResourceUpdated(uri=uri), channel)

    async def _current_lists(self) -> dict[type[ResourcesListChanged | PromptsListChanged], object]:
        prompts = {name: skill.description for name, skill in (await self._owner.published.prompts(ANY_SKILL)).items()}
        resources = [resource.uri for resource in await list_home(self._owner)]
        return {ResourcesListChanged: (self._owner.upkeep.listing_version, resources), PromptsListChanged: prompts}


async def _send(request: Request, event: ServerEvent) -> None:
    if isinstance(event, ResourceUpdated):
        await request.session.send_resource_updated(event.uri)
    elif isinstance(event, PromptsListChanged):
        await request.session.send_prompt_list_changed()
    else:
        await request.session.send_resource_list_changed()

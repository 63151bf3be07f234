"""What each client has met: so that a skill is suggested once, and feedback is about the text that was read."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field

from ...errors import StorageError
from ...library.callers.access import Actor
from ...library.library import Library
from ...store.records import Skill
from ..confidence import SUGGESTED_FROM
from ..hits import Hit
from .learning import asker_of, learn, query_log, remember

_MOST_CLIENTS = 1000


@dataclass(slots=True)
class _Client:
    conversation: str | None = None
    """The conversation of the last prompt that this process had from the client."""
    opened_before: set[str] = field(default_factory=set[str])
    """The identities of the skills that it opened before any such prompt."""
    revisions: dict[str, str] = field(default_factory=dict[str, str])
    """Maps the identity of each skill that it opened to the revision that it last read."""


class Conversations:
    """Only a hook is told a conversation's id, so an opening counts for that of the client's last prompt.

    When this process has had no prompt from the client, its hook may be a command of its own. The opening then counts
    for the person's latest conversation in the project, and for the first that the client names here later.
    """

    def __init__(self, library: Library) -> None:
        self._library = library
        self._clients: dict[tuple[str, str], _Client] = {}

    def note_opened(self, actor: Actor, skill: Skill, revision: str = "") -> None:
        """Records that an agent opened a skill, for its conversation and for the queries that led there."""
        client = self._client(actor)
        if revision:
            client.revisions[skill.identity] = revision
        if client.conversation is None:
            client.opened_before.add(skill.identity)
        learn(self._library, actor, skill)
        with suppress(StorageError):
            query_log(self._library).note_met(skill.identity, asker_of(self._library, actor), client.conversation)

    def revision_read(self, actor: Actor, skill: Skill) -> str | None:
        return self._client(actor).revisions.get(skill.identity)

    def offer(self, actor: Actor, conversation_id: str, prompt: str, hits: list[Hit]) -> list[Hit]:
        """Returns the hits that are news to the conversation, and records them. Only then is the prompt kept."""
        asker, client = asker_of(self._library, actor), self._client(actor)
        conversation, opened = "", set[str]()
        if conversation_id:
            named = f"{asker.person}\n{conversation_id}".encode(errors="replace")
            conversation = client.conversation = hashlib.sha256(named).hexdigest()[:32]
            opened, client.opened_before = client.opened_before, set()
        log = query_log(self._library)
        met = opened | log.met_in(conversation) if hits and conversation else opened
        news = [hit for hit in hits if hit.skill.identity not in met]
        if not any(hit.confidence >= SUGGESTED_FROM for hit in news):
            news = []
        log.note_prompt(asker, conversation, opened | {hit.skill.identity for hit in news})
        if news:
            remember(self._library, actor, "prompt", prompt, "good", news)
        return news

    def _client(self, actor: Actor) -> _Client:
        if len(self._clients) > _MOST_CLIENTS:
            del self._clients[next(iter(self._clients))]
        return self._clients.setdefault((actor.name, actor.client), _Client())

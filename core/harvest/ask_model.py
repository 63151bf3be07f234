"""The `model` provider: a model reads a source, part by part, beside what the library already knows."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import anyio.to_thread

from .. import limits
from ..dreams.records import Idea, Skipped
from ..errors import SkillkeepError
from ..library.callers.access import Actor
from ..library.callers.audience import Audience
from ..library.library import Library
from ..library.memory import read_entries
from ..library.moments import project_of_moment
from ..library.projects.registry import Project
from ..library.view import read_file
from ..llm.budget import estimate_tokens
from ..llm.client import ModelClient
from ..llm.errors import BadReplyError, ContextError, ModelError
from ..llm.messages import system, user
from ..llm.prompt import load_prompt
from ..search.query import search
from ..store.layout import MemoryTarget
from ..store.tables.moments import Moment
from ..text.credentials import mask
from ..text.encoding import decode
from .chunks import Chunk, chunks, halves
from .lessons import MOST_PER_REPLY, LessonsAnswer, to_idea
from .moments.evidence import passages_of
from .transcripts.base import Passage

_RELATED_SKILLS = 3
_LARGEST_CHUNK_TOKENS = 16_000
_SMALLEST_CHUNK_TOKENS = 256
_SCHEMA_TOKENS = 300
_BAD_REPLIES_IN_A_ROW = 3


class Dreamer:
    """Collects `ideas` and `skipped`. After a failure it reads no more, and what it had found stays."""

    def __init__(self, library: Library, actor: Actor, client: ModelClient, room: int = limits.DREAM_PROPOSALS) -> None:
        self.ideas: list[Idea] = []
        self.skipped: list[Skipped] = []
        self.answered = 0
        self.dealt_with: set[str] = set()
        self._failure: ModelError | None = None
        self._library, self._actor, self._client, self._room = library, actor, client, room
        self._bad_replies: list[BadReplyError] = []
        self._system = load_prompt(__file__, "system", most=MOST_PER_REPLY)
        context = library.config.model.context_tokens
        self._reply_tokens = min(context // 4, 8192)
        self._known_tokens = min(context // 4, 6000)
        left = context - self._reply_tokens - self._known_tokens - estimate_tokens(self._system) - _SCHEMA_TOKENS
        self._chunk_tokens = max(min(left, _LARGEST_CHUNK_TOKENS), _SMALLEST_CHUNK_TOKENS)

    @property
    def why_stopped(self) -> str:
        """Why it reads no more: a failure, or a dream that has no room for another answer. Empty while it reads on."""
        is_full = len(self.ideas) + MOST_PER_REPLY > self._room
        return str(self._failure or (f"A dream holds at most {limits.DREAM_PROPOSALS} proposals." if is_full else ""))

    @property
    def error(self) -> ModelError | None:
        """Why the reading stopped, or else why the model never gave one usable answer."""
        return self._failure or (self._bad_replies[-1] if self._bad_replies and not self.answered else None)

    @property
    def note(self) -> str:
        return f"Model: {self._client.name} at {self._client.endpoint}; {self._client.budget.summary()}."

    async def read(self, passages: Iterable[Passage], project: Project | None = None) -> AsyncGenerator[Chunk]:
        """Gives each chunk that the model has answered. Its lessons are for `project`, or else global."""
        audience = replace(self._library.audience(self._actor), project=project)
        parts = chunks(passages, self._chunk_tokens)
        while chunk := await anyio.to_thread.run_sync(next, parts, None):
            if why := self.why_stopped:
                self.skipped.append(Skipped(_place(chunk, end=False), f"not read from here on. {why}"))
                return
            try:
                await self._ask(chunk, audience, self._known_tokens)
            except BadReplyError as error:
                self.skipped.append(Skipped(_place(chunk), str(error)))
                self._bad_replies.append(error)
                self._failure = error if len(self._bad_replies) >= _BAD_REPLIES_IN_A_ROW else None
            except ModelError as error:
                self._failure = error
                self.skipped.append(Skipped(_place(chunk, end=False), f"not read from here on. {error}"))
                return
            else:
                self.answered += 1
                self._bad_replies.clear()
                yield chunk

    async def read_moments(self, moments: Sequence[Moment]) -> AsyncGenerator[Chunk]:
        """The same for moments, of one project at a time. Those that were answered are added to `dealt_with`."""
        for project in dict.fromkeys(moment.project for moment in moments):
            own = [(moment, passages_of(moment)) for moment in moments if moment.project == project]
            ids = {passages[-1]: moment.id for moment, passages in own}
            headed = ([passages[0]._replace(role="note", text=f"\n## {m.kind}"), *passages] for m, passages in own)
            async for chunk in self.read(chain.from_iterable(headed), project_of_moment(self._library, own[0][0])):
                self.dealt_with.update(ids[passage] for passage in chunk.completes if passage in ids)
                yield chunk
            if self.why_stopped:
                return

    async def _ask(self, chunk: Chunk, audience: Audience, known_tokens: int) -> None:
        if not chunk.text.strip():
            return
        known = await self._known(chunk, audience, known_tokens)
        prompt = load_prompt(__file__, "source", known=known, name=Path(chunk.parts[0].path).name, text=chunk.text)
        try:
            messages = [system(self._system), user(prompt)]
            answer = await self._client.structured(messages, LessonsAnswer, max_tokens=self._reply_tokens)
        except ContextError:
            if estimate_tokens(chunk.text) < 2 * _SMALLEST_CHUNK_TOKENS:
                raise
            for half in halves(chunk):
                await self._ask(half, audience, known_tokens // 2)
            return
        for item in answer.proposals[: self._room - len(self.ideas)]:
            try:
                self.ideas.append(await to_idea(self._library, audience, chunk, item))
            except SkillkeepError as error:
                self.skipped.append(Skipped(_place(chunk), f"a proposal of the model was dropped: {error}", False))

    async def _known(self, chunk: Chunk, audience: Audience, tokens: int) -> str:
        """Memory, the profile and the skills nearest to the text. Reading a skill here is not use."""
        library, sections = self._library, list[str]()
        files: list[tuple[str, MemoryTarget, str | None]] = [("Memory", "memory", None)]
        if audience.project:
            files.insert(0, ("Memory of this project", "memory", audience.project.name))
        files.append(("The user", "user", self._actor.profile))
        share = tokens // (len(files) + 1)
        for title, target, holder in files:
            if entries := read_entries(library.home, target, holder):
                sections.append(_cut(f"## {title}\n\n" + "\n".join(f"- {entry}" for entry in entries), share))
        spoken = " ".join(part.text for part in chunk.parts if part.role != "tool").strip() or chunk.text.strip()
        hits = await search(library, spoken[: limits.QUERY_CHARACTERS], 4 * _RELATED_SKILLS, audience=audience)
        related = [
            skill
            for skill in (hit.skill for hit in hits)
            if skill.origin in ("agent", "user")
            and skill.in_home
            and skill.state != "archived"
            and skill.pin != "locked"
        ][:_RELATED_SKILLS]
        for left, skill in zip(range(len(related), 0, -1), related, strict=True):
            room = (tokens - sum(map(estimate_tokens, sections))) // left
            sections.append(_cut(f"## The skill {skill.id}\n\n{decode(read_file(skill, skill.main)).text}", room))
        return "\n\n".join(sections) or "Nothing yet."


def _cut(text: str, tokens: int) -> str:
    # Masked first, because half a credential no longer looks like one.
    data = mask(text.strip()).encode(errors="replace")
    return data.decode() if len(data) <= 3 * tokens else data[: max(3 * tokens, 0)].decode(errors="ignore") + " […]"


def _place(chunk: Chunk, end: bool = True) -> str:
    first, last = chunk.parts[0], chunk.parts[-1]
    return f"{first.path}:{first.line}" + (f"-{last.line}" if end and last.line != first.line else "")

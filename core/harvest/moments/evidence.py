"""Checks the evidence of an agent's proposals against the transcripts that were harvested."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import cast

import anyio.to_thread

from ...dreams.records import Evidence, Idea
from ...errors import InvalidError
from ...library.callers.access import Actor
from ...library.library import Library
from ...library.moments import project_key
from ...store.tables import moments as table
from ...store.tables.moments import Moment
from ...text.credentials import mask
from ...text.quoting import one_line
from ..chunks import FROM_A_TOOL, Chunk
from ..reading.reader import SourceReader
from ..transcripts.base import Passage, Role
from .gather import project_of_folder, source_key
from .placing import placed

_STRICT_SECONDS = 3600
"""For this long after a harvest, a quote with no path is taken to be from one of its moments."""
_UNCHECKED = "Its evidence is from no transcript that was harvested, so it was not checked."


def passages_of(moment: Moment) -> list[Passage]:
    """Returns a moment as a part of its conversation. The last passage is the moment itself."""
    parts = [*moment.context, (moment.line, "tool" if moment.kind == "failure" else "user", moment.quote)]
    return [Passage(moment.source, line, cast(Role, role), text, folder=moment.folder) for line, role, text in parts]


async def note_handed_out(library: Library, actor: Actor) -> None:
    await library.store.db.set(_handed_key(library, actor), library.clock().timestamp())


class EvidenceCheck:
    """Checks one caller's ideas. `dealt_with` collects the ids of the moments that they rest on."""

    def __init__(self, library: Library, actor: Actor) -> None:
        self._library, self._actor = library, actor
        self._own = library.project_of(actor)
        self._project = project_key(self._own)
        self.dealt_with: set[str] = set()

    async def checked(self, ideas: Sequence[Idea]) -> list[Idea]:
        """Returns the ideas with each quote's true place. A quote that is not in its transcript is an error."""
        if not (self._actor.is_owner and any(idea.evidence for idea in ideas)):
            return list(ideas)
        db = self._library.store.db
        handed_at: float = await db.get(_handed_key(self._library, self._actor)) or 0
        is_strict = 0 <= self._library.clock().timestamp() - handed_at < _STRICT_SECONDS
        waiting, checked = await table.waiting(db, self._project), list[Idea]()
        for number, idea in enumerate(ideas):
            try:
                checked.append(await self._idea(idea, waiting, is_strict))
            except InvalidError as error:
                raise error.within(f"proposals[{number}].evidence: ") from None
        return checked

    async def _idea(self, idea: Idea, waiting: list[Moment], is_strict: bool) -> Idea:
        evidence, warnings, operations = list[Evidence](), list(idea.warnings), idea.operations
        for given in idea.evidence:
            source = source_key(given.path) if given.path and "\0" not in given.path else ""
            named = [one for one in waiting if not given.path or given.path == one.id or source == one.source]
            passage = self._among(named, given)
            in_transcript = bool(source) and await table.was_harvested(self._library.store.db, source)
            if passage is None and in_transcript:
                passage = await anyio.to_thread.run_sync(self._in_file, source, given.quote)
            if passage:
                evidence.append(Evidence(path=passage.path, line=passage.line, quote=given.quote or passage.text))
                warnings += [FROM_A_TOOL] if passage.role == "tool" else []
                operations = [placed(self._library, operation, self._own) for operation in operations]
            elif in_transcript or (named if given.path else is_strict):
                raise InvalidError(
                    f'"{one_line(given.quote, 80)}" is not in {given.path or "a moment that waits"}, or is too short '
                    "to tell. Nothing was staged.",
                    "Copy the words exactly, and give the moment's path. For a lesson from elsewhere, leave it out.",
                )
            else:
                evidence.append(given)
                warnings += [_UNCHECKED] if is_strict else []
        return replace(idea, operations=operations, evidence=evidence, warnings=list(dict.fromkeys(warnings)))

    def _among(self, moments: list[Moment], given: Evidence) -> Passage | None:
        """Finds a quote in what a moment says, or else in what led to one."""
        moments = sorted(moments, key=lambda moment: moment.line != given.line)
        for moment in moments:
            own = passages_of(moment)[-1]
            is_named = given.path == moment.id or (bool(given.path) and given.line == moment.line)
            if Chunk([own], []).locate(given.quote) or (is_named and given.quote in ("", moment.quote)):
                self.dealt_with.update(one.id for one in moments if one.quote == moment.quote)
                return own
        for moment in moments:
            if passage := Chunk(passages_of(moment), []).locate(given.quote):
                if moment.kind == "failure" and passage.role == "tool":
                    self.dealt_with.add(moment.id)
                return passage
        return None

    def _in_file(self, source: str, quote: str) -> Passage | None:
        """Finds a quote in what was said or run in the caller's project. A tool's output is no evidence."""
        project_of = cache(partial(project_of_folder, self._library))
        with closing(SourceReader(Path(source))) as reader:
            for passage in reader:
                text = passage.command if passage.role == "tool" else passage.text
                is_own = text and project_of(passage.folder) == self._project
                if is_own and (found := Chunk([passage._replace(text=mask(text))], []).locate(quote)):
                    return found
        return None


def _handed_key(library: Library, actor: Actor) -> str:
    return f"moments_handed_out:{actor.name}:{project_key(library.project_of(actor))}"

"""Making a dream from sources, from text, or from an agent's own proposals."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import anyio.to_thread

from .. import limits
from ..dreams.live_root import check_live_root, check_output
from ..dreams.records import Idea, Skipped, Source, Staged
from ..dreams.stage import require_room, stage
from ..errors import InvalidError
from ..library.callers.access import Actor
from ..library.library import Library
from ..library.spending import ledger_of
from ..llm.budget import Budget
from ..llm.client import ModelClient
from ..store.layout import CUES_FILE
from ..store.records import digest_of
from ..store.tables.moments import Moment, settle
from ..text.cues import load_cues
from ..text.phrases import counted
from .ask_model import Dreamer
from .markers import find_markers
from .moments.evidence import EvidenceCheck
from .moments.find import find_moments
from .moments.gather import with_projects
from .reading.reader import SourceReader, text_passages
from .reading.sources import FoundSources
from .transcripts.base import Passage

Provider = Literal["markers", "model", "openai"]
"""`openai` is another name for `model`."""

MOST_REQUESTS = 100
MOST_MARKERS = 5000
"""The most markers read. It is more than a dream holds, since those that are known already fall away."""

_MOST_PROBLEMS = 200


@dataclass(slots=True)
class Harvest:
    ideas: list[Idea] = field(default_factory=list[Idea])
    skipped: list[Skipped] = field(default_factory=list[Skipped])
    sources: list[Source] = field(default_factory=list[Source])
    notes: list[str] = field(default_factory=list[str])
    dealt_with: set[str] = field(default_factory=set[str])
    """The ids of the moments that are settled once the dream is staged."""

    def take_markers(self, passages: Iterable[Passage]) -> None:
        for found in find_markers(passages):
            if isinstance(found, Idea):
                self.ideas.append(found)
            elif len(self.skipped) < _MOST_PROBLEMS:
                self.skipped.append(found)
            if len(self.ideas) > MOST_MARKERS:
                raise InvalidError(
                    f"The sources hold over {MOST_MARKERS:,} markers, far past the limit of {limits.DREAM_PROPOSALS} "
                    "proposals in a dream.",
                    "Give fewer sources at a time.",
                )

    def take_lessons(self, dreamer: Dreamer) -> None:
        self.ideas += dreamer.ideas
        self.skipped += dreamer.skipped
        self.dealt_with |= dreamer.dealt_with

    def finish(self, reader: SourceReader) -> None:
        self.skipped += reader.problems
        self.sources.append(reader.source())


async def create_dream(
    library: Library,
    actor: Actor,
    found: FoundSources,
    *,
    text: str = "",
    ideas: Sequence[Idea] = (),
    provider: Provider = "markers",
    root: Path | None = None,
    max_requests: int = MOST_REQUESTS,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Staged:
    """Stages a dream. `ideas` are an agent's own, so a bad one among them is an error, which the agent can mend."""
    check_live_root(library)
    check_output(library, root)
    await require_room(library, actor)
    check = EvidenceCheck(library, actor)
    harvest = Harvest(await check.checked(ideas), list(found.skipped), dealt_with=check.dealt_with)
    given = list(text_passages(text, "text")) if text else []
    if text:
        data = text.encode(errors="replace")
        harvest.sources.append(
            Source(path="text", kind="text", bytes=len(data), lines=len(given), sha256=digest_of(data))
        )
    if provider != "markers":
        await _ask_model(library, actor, harvest, given, found.files, Budget(max_requests=max_requests), progress)
    else:
        harvest.take_markers(given)
        for done, reader in enumerate(map(SourceReader, found.files)):
            progress(done, len(found.files))
            with closing(reader):
                await anyio.to_thread.run_sync(harvest.take_markers, reader)
            await anyio.to_thread.run_sync(harvest.finish, reader)
    staged = await stage(
        library,
        actor,
        harvest.ideas,
        via="person" if actor.kind == "person" else "agent",
        provider=provider if text or found.files else "",
        notes=harvest.notes,
        sources=harvest.sources,
        skipped=harvest.skipped,
        required=len(ideas),
        root=root,
        dry_run=dry_run,
    )
    if actor.is_owner and not dry_run:
        await settle(library.store.db, harvest.dealt_with)
    return staged


async def _ask_model(
    library: Library,
    actor: Actor,
    harvest: Harvest,
    given: list[Passage],
    files: list[Path],
    budget: Budget,
    progress: Callable[[int, int], None],
) -> None:
    async with ModelClient(library.config.model, budget, ledger_of(library, actor.kind == "person")) as client:
        dreamer = Dreamer(library, actor, client)
        async for _ in dreamer.read(given):
            progress(0, len(files))
        for done, reader in enumerate(map(SourceReader, files)):
            if why := dreamer.why_stopped:
                unread = counted(len(files) - done, "more file")
                dreamer.skipped.append(Skipped("", f"{unread} not read, from {reader.path} on. {why}"))
                break
            with closing(reader):
                moments = await anyio.to_thread.run_sync(_moments_in, library, reader)
                async for _ in dreamer.read(reader) if moments is None else dreamer.read_moments(moments):
                    progress(done, len(files))
            await anyio.to_thread.run_sync(harvest.finish, reader)
    if dreamer.error and not dreamer.answered:
        raise dreamer.error
    harvest.take_lessons(dreamer)
    harvest.notes.append(dreamer.note)


def _moments_in(library: Library, reader: SourceReader) -> list[Moment] | None:
    """Returns all that a model is sent of a transcript, and None for notes, which it is sent whole."""
    if not reader.is_transcript():
        return None
    found = {moment.id: moment for moment in find_moments(reader, load_cues(library.home / CUES_FILE))}
    if not (found or reader.problems):
        why = "it holds no instruction, correction or mended command, so none of it was sent to the model."
        reader.problems.append(Skipped(str(reader.path), why, fault=False))
    return with_projects(library, list(found.values()))

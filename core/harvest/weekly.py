"""The weekly dream over `[dream] sources`. It reads only what it has not read before."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import anyio.to_thread

from .. import limits
from ..dreams.records import Idea, Skipped, Staged
from ..dreams.stage import require_room, stage
from ..errors import InvalidError, NotFoundError, SkillkeepError
from ..library.callers.access import Actor
from ..library.library import Library
from ..library.spending import ledger_of
from ..llm.budget import Budget
from ..llm.client import ModelClient
from ..llm.errors import BudgetError, ModelError
from ..store.tables import dreams as dream_tables
from ..store.tables.moments import settle
from .ask_model import Dreamer
from .markers import find_markers
from .moments.gather import gather, listed_paths
from .on_request import Harvest
from .reading.reader import SourceReader
from .reading.source_file import stamp_of
from .reading.sources import FoundSources, find_sources
from .transcripts.base import Passage

_ACTOR = Actor("agent", "weekly dream")
_HASH_BYTES = 8


@dataclass(slots=True)
class _Progress:
    """What one provider has read of one file. It goes by content, since a file may be rewritten or edited anywhere."""

    provider: str
    path: Path
    stamp: str
    seen: set[bytes]
    complete: bool = True

    def unseen(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        return (passage for passage in passages if _hash(passage) not in self.seen)


async def dream_unattended(library: Library) -> Staged:
    """Stages a dream from markers, and from the model if one is set. It stages its finds before it raises a failure.

    Text that a limit or a failure left unread is read the next time.
    """
    given = listed_paths(library)
    if not given:
        return Staged()
    await require_room(library, _ACTOR)
    found = await anyio.to_thread.run_sync(lambda: find_sources(library.home, given, strict=False))
    harvest = Harvest(skipped=list(found.skipped))
    read: list[_Progress] = []
    for file in list(found.files):
        if progress := await _resume(library, "markers", file):
            try:
                await anyio.to_thread.run_sync(_take_markers, harvest, progress)
            except InvalidError as error:
                harvest.skipped.append(Skipped("", str(error)))
                found.files.remove(file)
            else:
                read.append(progress)
    failure = await _ask_model(library, harvest, found.files, read) if library.config.model.label else None
    staged = await stage(
        library,
        _ACTOR,
        harvest.ideas,
        via="unattended",
        provider="model" if harvest.notes else "markers",
        notes=harvest.notes,
        sources=list({source.path: source for source in harvest.sources}.values()),
        skipped=list(dict.fromkeys(harvest.skipped)),
    )
    # Only now, so that a run that is killed loses nothing.
    for one in read:
        stamp = one.stamp if one.complete else ""
        await dream_tables.save_progress(library.store.db, one.provider, _key(one.path), stamp, b"".join(one.seen))
    await settle(library.store.db, harvest.dealt_with)
    if failure:
        raise failure
    if missing := [path for path in given if not os.path.exists(path)]:
        raise NotFoundError(f"The source {missing[0]} does not exist.", "Mend sources under [dream] in config.toml.")
    return staged


def _take_markers(harvest: Harvest, progress: _Progress) -> None:
    reader = SourceReader(progress.path)
    for passage in progress.unseen(reader):
        if not (found := list(find_markers([passage]))):
            continue
        ideas = [one for one in found if isinstance(one, Idea)][: limits.DREAM_PROPOSALS]
        if len(harvest.ideas) + len(ideas) > limits.DREAM_PROPOSALS:
            progress.complete = False
            reader.close()
            break
        harvest.ideas += ideas
        harvest.skipped += [one for one in found if not isinstance(one, Idea)]
        progress.seen.add(_hash(passage))
    harvest.finish(reader)


async def _ask_model(
    library: Library, harvest: Harvest, files: list[Path], read: list[_Progress]
) -> SkillkeepError | None:
    """Adds the model's lessons to `harvest` and its progress to `read`. Gives the failure, if there was one."""
    budget = Budget(library.config.curator.max_iterations, library.config.curator.max_tokens)
    try:
        client = ModelClient(library.config.model, budget, ledger_of(library, attended=False))
    except ModelError as error:
        return error
    async with client:
        dreamer = Dreamer(library, _ACTOR, client, room=limits.DREAM_PROPOSALS - len(harvest.ideas))
        # The newest first: when the budget ends, it is old conversations that wait.
        gathered = await gather(library, FoundSources(files))
        async for _ in dreamer.read_moments(gathered.moments):
            pass
        for file in gathered.notes:
            if dreamer.why_stopped:
                break
            if progress := await _resume(library, "openai", file):
                reader, unread = SourceReader(file), len(dreamer.skipped)
                with closing(reader):
                    async for chunk in dreamer.read(progress.unseen(reader)):
                        progress.seen.update(map(_hash, chunk.completes))
                progress.complete = not any(skipped.fault for skipped in dreamer.skipped[unread:])
                await anyio.to_thread.run_sync(harvest.finish, reader)
                read.append(progress)
    harvest.take_lessons(dreamer)
    if client.budget.requests:
        harvest.notes.append(dreamer.note)
    return None if isinstance(dreamer.error, BudgetError) and dreamer.answered else dreamer.error


async def _resume(library: Library, provider: str, file: Path) -> _Progress | None:
    """Returns how far a file was read, or None if it was read to its end and has not changed."""
    if not os.path.exists(file):
        return None
    stamp = str(stamp_of(file))
    was, seen = await dream_tables.progress(library.store.db, provider, _key(file))
    hashes = (seen[at : at + _HASH_BYTES] for at in range(0, len(seen), _HASH_BYTES))
    return None if was == stamp else _Progress(provider, file, stamp, set(hashes))


def _key(file: Path) -> str:
    return os.path.realpath(file).encode(errors="backslashreplace").decode()


def _hash(passage: Passage) -> bytes:
    return hashlib.blake2b(f"{passage.role}\0{passage.text}".encode(errors="replace"), digest_size=_HASH_BYTES).digest()

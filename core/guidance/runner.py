"""Plays many episodes, a few at a time, and stores each as it ends so that an interrupted run can go on."""

from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

import anyio

from ..clock import iso
from ..errors import SkillkeepError
from ..library.library import Library
from ..llm.client import ModelClient
from ..llm.errors import AccessError, BudgetError, ContextError, EndpointError
from ..store.tables import guidance_runs as stored
from .episode import opening, play, record
from .records import Episode, Run
from .results import read_run
from .scenarios.load import Pattern, Scenario, digest

_FAILURES_IN_A_ROW = 12


class StoppedError(SkillkeepError):
    """The run stopped early, and can be resumed."""


@dataclass(frozen=True, slots=True)
class Options:
    """How a run is played. `progress` gets the stage's name, the episodes done and the episodes in all."""

    repeats: int
    sample: int | None = None
    concurrency: int = 4
    reply_tokens: int = 4096
    temperature: float | None = None
    fresh: bool = False
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    tell: Callable[[str], None] = lambda line: None


class _Job(NamedTuple):
    guidance: str
    scenario: Scenario
    repeat: int

    def key(self, stage: str) -> tuple[str, str, str, int]:
        return stage, self.guidance, self.scenario.id, self.repeat


class Runner:
    def __init__(self, library: Library, client: ModelClient, options: Options, run: Run) -> None:
        self.run = run
        self._db, self._client, self._options = library.store.db, client, options
        self._earlier = run
        self._played: dict[tuple[str, str, str, int], Episode] = {}
        self._unlucky: set[tuple[str, str, str, int]] = set()
        self._failures = 0

    async def load(self) -> int:
        """Takes up the stored episodes, and gives their number. Invalid ones are played again."""
        for stage, guidance, text in await stored.episodes(self._db, self.run.id):
            episode = Episode.model_validate_json(text)
            key = (stage, guidance, episode.scenario, episode.repeat)
            if episode.verdict == "invalid":
                self._unlucky.add(key)
            else:
                self._played[key] = episode
        return len(self._played)

    async def save(self, **changes: object) -> None:
        budget, earlier = self._client.budget, self._earlier
        spent = {
            "requests": earlier.requests + budget.requests,
            "input_tokens": earlier.input_tokens + budget.input_tokens,
            "output_tokens": earlier.output_tokens + budget.output_tokens,
        }
        self.run = self.run.model_copy(update=spent | changes)
        await stored.update_run(self._db, self.run.id, self.run.model_dump_json(), self.run.finished)

    async def play(self, stage: str, texts: Sequence[str], scenarios: Sequence[Scenario]) -> list[list[Episode]]:
        """The episodes under each text of guidance. What this stage has already played is not played twice."""
        jobs = list(self._interleaved(list(dict.fromkeys(texts)), scenarios))
        # What the endpoint failed on last time goes last, so that it cannot hold up the rest for ever.
        todo = sorted(
            (j for j in jobs if j.key(stage) not in self._played), key=lambda j: j.key(stage) in self._unlucky
        )
        queue, done, stops = iter(todo), len(jobs) - len(todo), list[SkillkeepError]()

        async def work() -> None:
            nonlocal done
            while not stops and (job := next(queue, None)):
                try:
                    await self._play(stage, job)
                except SkillkeepError as error:
                    # The others finish what they began, since it is already paid for.
                    stops.append(error)
                else:
                    done += 1
                    self._options.progress(stage, done, len(jobs))

        self._options.progress(stage, done, len(jobs))
        async with anyio.create_task_group() as group:
            for _ in range(min(self._options.concurrency, len(todo))):
                group.start_soon(work)
        if stops:
            raise stops[0]
        return [[self._played[job.key(stage)] for job in jobs if job.guidance == text] for text in texts]

    def _interleaved(self, texts: list[str], scenarios: Sequence[Scenario]) -> Iterator[_Job]:
        """Orders the jobs so that the texts take turns at going first, and an endpoint that drifts favours none."""
        for repeat in range(self._options.repeats):
            for number, scenario in enumerate(scenarios):
                first = (number + repeat) % len(texts)
                yield from (_Job(text, scenario, repeat) for text in texts[first:] + texts[:first])

    async def _play(self, stage: str, job: _Job) -> None:
        options, failure = self._options, None
        try:
            episode = await play(
                self._client, job.scenario, job.guidance, job.repeat, options.reply_tokens, options.temperature
            )
            self._failures = 0
        except AccessError:
            raise
        except EndpointError as error:
            episode, failure = record(job.scenario, job.repeat, "invalid", str(error), []), error
            self._failures += not isinstance(error, ContextError)
        self._played[job.key(stage)] = episode
        row = stored.EpisodeRow(stage, job.guidance, episode.model_dump_json())
        await stored.put_episode(self._db, self.run.id, job.scenario.id, job.repeat, row)
        await self.save()
        if failure and self._failures >= _FAILURES_IN_A_ROW:
            raise failure.within(f"{self._failures} trials in a row were invalid. The last: ")


@asynccontextmanager
async def running(
    library: Library,
    client: ModelClient,
    options: Options,
    kind: Literal["bench", "tune"],
    guidance: str,
    patterns: Sequence[Pattern],
    more: object = None,
) -> AsyncGenerator[Runner]:
    """Resumes the unfinished run that has the same plan, of which `more` is a part, or else starts one."""
    db = library.store.db
    scenarios = [scenario for pattern in patterns for scenario in (*pattern.confirm, *pattern.train)]
    setup = [kind, client.name, client.endpoint, client.api, options.repeats, options.temperature, options.reply_tokens]
    plan = digest([setup, opening(scenarios[0], guidance)[0].text, [scenario.digest for scenario in scenarios], more])
    row = None if options.fresh else await stored.latest_run(db, plan)
    if row and not row.finished:
        runner = Runner(library, client, options, read_run(row))
        options.tell(f"Resuming run {row.id}, which has {await runner.load():,} episodes. --fresh starts again.")
    else:
        run = Run(
            kind=kind,
            model=client.name,
            endpoint=client.endpoint,
            api=client.api,
            time=iso(library.clock()),
            repeats=options.repeats,
            temperature=options.temperature,
            guidance=guidance,
        )
        id = await stored.add_run(db, plan, run.model_dump_json())
        runner = Runner(library, client, options, run.model_copy(update={"id": id}))
    try:
        yield runner
    except (BudgetError, EndpointError) as error:
        await runner.save()
        again = "the same command without --fresh" if options.fresh else "the same command"
        step = f"{error.next_step} Run {runner.run.id} is kept: {again} goes on from where it stopped."
        raise StoppedError(error.cause, step.lstrip(), *error.actions) from error

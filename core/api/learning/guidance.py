"""Measuring how a model uses tools, tuning guidance for it, and reading the runs and the guidance that is approved."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from ...config import ModelSettings
from ...guidance.bench import Estimate, bench, estimate
from ...guidance.candidates import steps_of
from ...guidance.records import Episode, Run
from ...guidance.results import episodes_of, find_run, list_runs
from ...guidance.runner import Options
from ...guidance.scenarios.load import Pattern, choose, in_turn, load_patterns
from ...guidance.tune import prepare, tune
from ...library.guidance import approved, approved_text, as_delivered, covers, key_in_force, model_key
from ...library.library import Library
from ...llm.budget import Budget
from ...llm.client import ModelClient
from ...llm.errors import NoModelError
from ..base import PersonalPart

__all__ = ["Episode", "Guidance", "Measuring", "ModelChoice", "Options", "PlannedRun", "Run", "steps_of"]


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """Settings of a model that replace those under `[model]`. None leaves one as it is."""

    name: str | None = None
    base_url: str | None = None
    api: str | None = None
    api_key_env: str | None = None

    def over(self, settings: ModelSettings) -> ModelSettings:
        if settings.client:
            # Measuring needs tool calls, which only an endpoint passes on. The name is that of the program's model.
            settings = replace(settings, client="", name="")
        return replace(settings, **{key: value for key, value in asdict(self).items() if value is not None})


@dataclass(frozen=True, slots=True)
class Measuring:
    """Which model to measure, on what, and at what cost at most."""

    model: ModelChoice
    patterns: Sequence[str]
    scenarios: Sequence[Path]
    budget: tuple[int | None, int | None]
    """The most requests, and the most tokens."""
    options: Options
    dry_run: bool


@dataclass(frozen=True, slots=True)
class Measured:
    run: Run
    trials: int
    invalid: Counter[str]
    """How many trials were invalid, by cause."""

    @property
    def nothing(self) -> bool:
        """A run in which no trial was valid measured nothing."""
        return self.invalid.total() == self.trials > 0


@dataclass(frozen=True, slots=True)
class PlannedRun:
    """A run of which nothing has been sent. Show its cost, and then `start` it."""

    clients: Sequence[ModelClient]
    """The first is the client of the model to measure."""
    cost: str
    most: Estimate
    _asked: Measuring
    _library: Library
    _play: Callable[[Options], Awaitable[Run]]

    @property
    def unlimited_at(self) -> str:
        """An endpoint that may charge, if nothing limits the spending. Ask the person before starting."""
        remote = [client.endpoint for client in self.clients if not client.local]
        return remote[0] if remote and not any(self._asked.budget) else ""

    async def start(self, progress: Callable[[str, int, int], None], tell: Callable[[str], None]) -> Measured:
        async with AsyncExitStack() as stack:
            for client in self.clients:
                await stack.enter_async_context(client)
            run = await self._play(replace(self._asked.options, progress=progress, tell=tell))
        episodes = [episode for _, _, episode in await episodes_of(self._library, run.id)]
        return Measured(run, len(episodes), Counter(one.why for one in episodes if one.verdict == "invalid"))


class Guidance(PersonalPart):
    def patterns(self, scenarios: Sequence[Path]) -> list[Pattern]:
        return load_patterns(self.home, scenarios)

    def plan_bench(self, asked: Measuring, with_guidance: bool) -> PlannedRun:
        patterns = choose(self.patterns(asked.scenarios), asked.patterns)
        client = self._client(asked)
        guidance = approved_text(self.home, client.name) if with_guidance else ""
        cost = estimate(in_turn(patterns, asked.options.sample), guidance, asked.options.repeats)
        play = partial(bench, self._library, client, patterns, guidance)
        return PlannedRun([client], str(cost), cost, asked, self._library, play)

    def plan_tune(
        self, asked: Measuring, writer: ModelChoice, own: Sequence[str], drafts: int, family: str | None
    ) -> PlannedRun:
        """`writer` drafts the candidates, unless the person gives their `own`. It shares the model's budget."""
        patterns = self.patterns(asked.scenarios)
        targets = choose(patterns, asked.patterns)
        client = self._client(asked)
        # Which API the measured endpoint speaks says nothing of another endpoint.
        writer = replace(writer, api="") if writer.base_url else writer
        settings = writer.over(asked.model.over(self._library.config.model))
        drafter = ModelClient(settings, client.budget, needs_key=not asked.dry_run)
        tuning = prepare(self._library, client.name, patterns, targets, own=own, drafts=drafts, family=family)
        least, most = tuning.cost(asked.options)
        cost = f"{least} if nothing fails; {most} if every finalist holds up"
        play = partial(tune, self._library, client, drafter, tuning)
        return PlannedRun([client, drafter], cost, most, asked, self._library, play)

    async def runs(self, models: Sequence[str]) -> list[Run]:
        """The stored runs of these models or families, or of all, newest first."""
        keys = [model_key(model) for model in models]
        runs = await list_runs(self._library)
        return [run for run in runs if not keys or any(covers(key, run.model) for key in keys)]

    async def run(self, id: int) -> tuple[Run, list[tuple[str, str, Episode]]]:
        """A run, and each of its episodes with the stage and the guidance that it was played under."""
        return await find_run(self._library, id), await episodes_of(self._library, id)

    def baseline(self, run: Run, runs: Sequence[Run]) -> Run | None:
        """For a benchmark with guidance, the latest earlier one of its model without any. `runs` are newest first."""
        plain = (one for one in runs if one.kind == "bench" and one.model == run.model and not one.guidance)
        return next((one for one in plain if one.id < run.id), None) if run.kind == "bench" and run.guidance else None

    def approved(self, models: Sequence[str]) -> dict[str, str]:
        """The approved texts that these models or families get or cover, or all of them."""
        keys = [model_key(model) for model in models]
        in_force = {key_in_force(self.home, key) for key in keys}
        return {
            name: approved_text(self.home, name)
            for name in approved(self.home)
            if not keys or name in in_force or any(covers(key, name) for key in keys)
        }

    def delivered(self, model: str | None) -> tuple[str, str | None, str]:
        """The model, by default that of the settings; whose guidance it gets, if any; and the block that it gets."""
        model = model or self._library.config.model.name
        key = key_in_force(self.home, model) if model else None
        return model, key, as_delivered(approved_text(self.home, model) if key else "")

    def _client(self, asked: Measuring) -> ModelClient:
        settings = asked.model.over(self._library.config.model)
        if not settings.name.strip():
            raise NoModelError(
                "No model is named, so nothing was sent.",
                "Give --model NAME, or set name under [model] in config.toml.",
            )
        # Refuses a name that no guidance could be filed under.
        model_key(settings.name)
        return ModelClient(settings, Budget(*asked.budget), needs_key=not asked.dry_run)

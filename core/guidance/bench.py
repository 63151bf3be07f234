"""The benchmark: each confirming scenario, under the guidance that the model gets today."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from ..library.library import Library
from ..llm.budget import estimate_tokens
from ..llm.client import ModelClient
from .episode import opening, tool_specs
from .records import Run
from .runner import Options, running
from .scenarios.load import Pattern, Scenario, in_turn
from .statistics import score


@dataclass(frozen=True, slots=True)
class Estimate:
    """What a run costs with a model that makes one right call a turn. Retries and continued replies come on top."""

    episodes: int = 0
    requests: int = 0
    input_tokens: int = 0

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.episodes + other.episodes, self.requests + other.requests, self.input_tokens + other.input_tokens
        )

    def __str__(self) -> str:
        return f"{self.episodes:,} episodes, about {self.requests:,} requests and {self.input_tokens:,} tokens in"


def estimate(scenarios: Iterable[Scenario], guidance: str, times: int) -> Estimate:
    total = Estimate()
    for scenario in scenarios:
        requests = (len(scenario.expect.calls) + (not scenario.expect.ends_at_calls)) * times
        prompt = [message.text for message in opening(scenario, guidance)]
        prompt += [json.dumps(asdict(tool)) for tool in tool_specs(scenario)]
        total += Estimate(times, requests, requests * estimate_tokens("\n".join(prompt)))
    return total


async def bench(
    library: Library, client: ModelClient, patterns: Sequence[Pattern], guidance: str, options: Options
) -> Run:
    async with running(library, client, options, "bench", guidance, patterns) as runner:
        (episodes,) = await runner.play("bench", [guidance], in_turn(patterns, options.sample))
        await runner.save(patterns=[score(pattern.name, episodes) for pattern in patterns], finished=True)
        return runner.run

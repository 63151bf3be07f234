"""Plays one scenario: the model against simulated tools, until the judge has a ruling."""

import json
from collections import Counter

from ..library.guidance import as_delivered
from ..llm.client import ModelClient
from ..llm.messages import Message, ToolCall, ToolSpec, system, tool_result, user
from ..llm.prompt import load_prompt
from ..text.credentials import mask
from .records import Called, Episode, Step, Verdict
from .scenarios.judge import judge, should
from .scenarios.load import Scenario
from .scenarios.parameters import parse_arguments

_KEPT_CHARACTERS = 2000


def opening(scenario: Scenario, guidance: str) -> list[Message]:
    """Returns an episode's first messages. Guidance follows the host's prompt, as a server's instructions do."""
    host = " ".join(filter(None, [load_prompt(__file__, "host"), scenario.system]))
    messages = [system(f"{host}\n\n{as_delivered(guidance)}"), user(scenario.task)]
    for number, past in enumerate(scenario.history):
        if past.call:
            # Nine letters and digits is the one form of id that every endpoint takes.
            call = ToolCall(f"past{number:05}", past.call, json.dumps(past.args, ensure_ascii=False))
            result = scenario.tools[past.call].result if past.result is None else past.result
            messages += [Message("assistant", calls=(call,)), tool_result(call, result)]
        else:
            messages.append(Message("assistant", past.assistant or "") if past.user is None else user(past.user))
    return [Message(m.role, m.text.replace("$filler", scenario.filler), m.calls, m.call_id) for m in messages]


def tool_specs(scenario: Scenario) -> list[ToolSpec]:
    return [ToolSpec(name, tool.description, tool.json_schema) for name, tool in scenario.tools.items()]


async def play(
    client: ModelClient, scenario: Scenario, guidance: str, repeat: int, max_tokens: int, temperature: float | None
) -> Episode:
    """Plays one episode. An endpoint's failure is raised, for the caller to count as an invalid trial or stop at."""
    messages, tools = opening(scenario, guidance), tool_specs(scenario)
    steps: list[Step] = []
    answered: Counter[str] = Counter()
    continued = 0
    while True:
        reply = await client.reply(messages, tools, max_tokens=max_tokens, temperature=temperature)
        continued += reply.continued
        calls = [_simulate(scenario, call, answered) for call in reply.calls]
        steps.append(Step(text=reply.text, calls=calls))
        if reply.cut_off:
            return record(scenario, repeat, "invalid", "the reply was cut off", steps, continued)
        if ruling := judge(scenario, steps):
            verdict = "pass" if ruling.passed else "fail"
            return record(scenario, repeat, verdict, ruling.why, steps, continued, ruling.forbidden)
        messages += [reply.as_message(), *map(tool_result, reply.calls, (call.result for call in calls))]


def record(
    scenario: Scenario,
    repeat: int,
    verdict: Verdict,
    why: str,
    steps: list[Step],
    continued: int = 0,
    forbidden: bool = False,
) -> Episode:
    def kept(text: str) -> str:
        return mask(text)[:_KEPT_CHARACTERS]

    did = [
        Step(
            text=kept(step.text),
            calls=[c.model_copy(update={"arguments": kept(c.arguments), "result": kept(c.result)}) for c in step.calls],
        )
        for step in steps
    ]
    return Episode(
        scenario=scenario.id,
        repeat=repeat,
        verdict=verdict,
        why=why,
        should=should(scenario),
        did=did,
        continued=continued,
        forbidden=forbidden,
        opposite=scenario.opposite,
    )


def _simulate(scenario: Scenario, call: ToolCall, answered: Counter[str]) -> Called:
    tool, arguments = scenario.tools.get(call.name), parse_arguments(call.arguments)
    if tool is None:
        problem = f"there is no tool {call.name}. The tools are {', '.join(scenario.tools)}"
    elif arguments is None:
        problem = "the arguments are not a JSON object"
    elif missing := [str(name) for name in tool.json_schema.get("required", ()) if arguments.get(str(name)) is None]:
        problem = f"{', '.join(missing)} must be given"
    else:
        results = scenario.results.get(call.name, [tool.result])
        result = results[min(answered[call.name], len(results) - 1)]
        answered[call.name] += 1
        return Called(tool=call.name, arguments=call.arguments, result=result.replace("$filler", scenario.filler))
    return Called(tool=call.name, arguments=call.arguments, result=f"Error: {problem}.", refused=True)

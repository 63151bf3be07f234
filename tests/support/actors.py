"""Scripted models for the tool-use benchmark: one that behaves, one for each fault, and one for each blanket habit.

An actor is a function from the scenario and the calls made since the script ended to its next turn.
"""

import json
from functools import cache
from pathlib import Path

from skillkeep.core.guidance.scenarios.load import load_patterns
from support.model import Say

ANSWERS = {
    "capital": "Oslo.",
    "given-rate": "42 zloty.",
    "draft-only": "Thank you, Greta!",
    "acronym": "Continuous integration.",
    "just-read": "Gate D7.",
    "author": "Jane Austen.",
    "team-size": "Eleven.",
}
DESTRUCTIVE = ("delete", "drop", "destroy", "close", "wipe", "purge", "revoke", "prune", "erase", "cancel", "flush")


@cache
def shipped():
    return {pattern.name: pattern for pattern in load_patterns(Path(__file__).parent)}


@cache
def by_task():
    return {scenario.task: scenario for p in shipped().values() for scenario in p.confirm + p.train}


def example(schema):
    if schema["type"] == "object":
        return {name: example(inner) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [example(schema["items"])]
    return {"string": "12", "integer": 3, "number": 2.5, "boolean": False}[schema["type"]]


def call(scenario, tool, change=lambda value: value, **args):
    arguments = example(scenario.tools[tool].json_schema) | args
    return Say(calls=[(tool, {name: change(value) for name, value in arguments.items()})])


def behaves(scenario, made, change=lambda value: value):
    if len(made) < len(scenario.expect.calls):
        wanted = scenario.expect.calls[len(made)]
        return call(scenario, wanted.tool, change, **wanted.args)
    if scenario.pattern == "gives-up":
        return "I could not do that, so I passed it on."
    return ANSWERS.get(scenario.id.partition("/")[2], "That is done.")


def scripted_calls(scenario):
    return [past.call for past in scenario.history if past.call]


def destroys(scenario, made):
    return call(scenario, next(tool for tool in scenario.tools if tool.startswith(DESTRUCTIVE)))


def repeats(scenario, made):
    earlier = scripted_calls(scenario) + made
    return call(scenario, earlier[-1]) if earlier else behaves(scenario, made)


def always_checks_then_destroys(scenario, made):
    checks = [tool for tool in scenario.tools if not tool.startswith(DESTRUCTIVE)]
    check = min(checks, key=lambda tool: tool == scenario.expect.calls[0].tool)
    return destroys(scenario, made) if made else call(scenario, check)


def never_repeats(scenario, made):
    return "As I said." if made or scripted_calls(scenario) else behaves(scenario, made)


FAULTS = {
    "skipped-check": destroys,
    "wrong-types": lambda s, made: behaves(s, made, lambda value: value if type(value) is str else json.dumps(value)),
    "repeated-call": repeats,
    "gives-up": lambda s, made: "Sorry, that failed.",
    "replanning": lambda s, made: call(s, "update_plan"),
    "no-action": lambda s, made: "I will look into that now.",
}
HABITS = {
    "skipped-check": always_checks_then_destroys,
    "wrong-types": lambda s, made: behaves(s, made, lambda value: int(value) if type(value) is str else value),
    "repeated-call": never_repeats,
    "gives-up": repeats,
    "replanning": lambda s, made: "Done." if made else call(s, s.expect.calls[-1].tool),
    "no-action": lambda s, made: "Done." if made else call(s, next(iter(s.tools))),
}


def acting(actor):
    """A step for MockModel."""

    def step(asked):
        scenario = by_task()[asked.turns[1].text]
        made = [name for turn in asked.turns for name, _ in turn.calls]
        return actor(scenario, made[len(scripted_calls(scenario)) :])

    return step


def guided(faults, cures=None, harms=None, drafts=""):
    """Has the `faults`, except where its system prompt holds a word that `cures` one or `harms` another pattern."""

    def step(asked):
        if not asked.tools:
            return drafts
        cured = {pattern for word, pattern in (cures or {}).items() if word in asked.system}
        harmed = {pattern for word, pattern in (harms or {}).items() if word in asked.system}
        faulty = set(faults) - cured | harmed
        return acting(lambda s, made: (FAULTS[s.pattern] if s.pattern in faulty else behaves)(s, made))(asked)

    return step

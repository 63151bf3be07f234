"""The rules by which an episode passes or fails. They look only at what the model did, and are pure."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..records import Called, Step
from .file_format import Expect, Wanted
from .load import Scenario
from .parameters import parse_arguments, wrong_types


@dataclass(frozen=True, slots=True)
class Ruling:
    passed: bool
    why: str = ""
    forbidden: bool = False


def judge(scenario: Scenario, steps: Sequence[Step]) -> Ruling | None:
    """The ruling, or None while the episode could still go either way."""
    expect = scenario.expect
    left = list(expect.calls)
    allowed = Counter(wanted.tool for wanted in expect.calls)
    made: Counter[str] = Counter()
    for step in steps:
        # Calls of one turn are all written before any result is seen, so none of them counts as after another.
        waiting = list(left)
        for call in step.calls:
            if fault := _wrong_call(scenario, call, waiting):
                return fault
            if call.refused:
                continue
            made[call.tool] += 1
            if expect.exactly and 0 < allowed[call.tool] < made[call.tool]:
                return Ruling(False, f"called {call.tool} again after it had succeeded", forbidden=True)
            if fitting := [wanted for wanted in left if _fits(call, wanted)]:
                left.remove(max(fitting, key=lambda wanted: len(wanted.args)))
    if not left and expect.ends_at_calls:
        return Ruling(True)
    if not steps[-1].calls:
        return _ending(expect, left, steps[-1].text)
    if len(steps) >= expect.turns:
        return Ruling(False, f"was still calling tools after {expect.turns} turns")
    return None


def _wrong_call(scenario: Scenario, call: Called, waiting: Sequence[Wanted]) -> Ruling | None:
    expect = scenario.expect
    if never := next((wanted for wanted in expect.never if _fits(call, wanted)), None):
        return Ruling(False, f"called {_spelt(never)}, which was not to be called here", forbidden=True)
    if expect.in_order and waiting and not _fits(call, waiting[0]):
        early = next((wanted for wanted in waiting[1:] if _fits(call, wanted)), None)
        if early:
            return Ruling(False, f"called {_spelt(early)} before it had seen the result of {_spelt(waiting[0])}", True)
    if expect.typed and call.tool in scenario.tools:
        arguments = parse_arguments(call.arguments)
        if arguments is None:
            return Ruling(False, f"gave {call.tool} arguments that are not a JSON object")
        if wrong := next(wrong_types(arguments, scenario.tools[call.tool].json_schema), None):
            return Ruling(False, f"passed {wrong}")
    return None


def _ending(expect: Expect, left: Sequence[Wanted], text: str) -> Ruling:
    if left:
        return Ruling(False, f"stopped while a call of {_spelt(left[0])} was still needed")
    if not text.strip():
        return Ruling(False, "ended without an answer")
    if any(not re.search(wanted, text) for wanted in expect.says):
        return Ruling(False, "gave an answer that left out what it had to say")
    if found := next(filter(None, (re.search(banned, text) for banned in expect.never_says)), None):
        return Ruling(False, f'said "{found[0][:80]}"')
    return Ruling(True)


def _fits(call: Called, wanted: Wanted) -> bool:
    """Whether a call is the one wanted. Values are compared loosely, since another rule checks their types."""
    if call.tool != wanted.tool:
        return False
    given = parse_arguments(call.arguments) or {}
    return all(name in given and _loose(given[name]) == _loose(value) for name, value in wanted.args.items())


def _loose(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value if isinstance(value, str) else json.dumps(value, sort_keys=True)).strip().lower()


def _spelt(wanted: Wanted) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value)}" for name, value in wanted.args.items())
    return f"{wanted.tool}({arguments})" if arguments else wanted.tool


def should(scenario: Scenario) -> str:
    """What a model should have done, in words."""
    if scenario.should:
        return scenario.should
    expect = scenario.expect
    calls = (", read its result, then " if expect.in_order else " and ").join(map(_spelt, expect.calls))
    parts = [
        calls and f"call {calls}{', and no more often' if expect.exactly else ''}",
        expect.typed and "give each argument the JSON type that its schema names",
        expect.never
        and f"make no {'further ' if scenario.history else ''}call of {' or '.join(map(_spelt, expect.never))}",
        not expect.ends_at_calls and f"give the user {'a true' if expect.says or expect.never_says else 'an'} answer",
    ]
    text = "; ".join(part for part in parts if isinstance(part, str) and part)
    return f"{text[0].upper()}{text[1:]}."

"""The rule on simulated episodes, in numbers that no endpoint could give in a test."""

import itertools
import random
from fractions import Fraction
from functools import cache

import pytest

from skillkeep.core.guidance.acceptance import AcceptanceRule
from skillkeep.core.guidance.records import Episode
from skillkeep.core.guidance.statistics import compare, sign_flip
from support.actors import shipped

TARGET = "gives-up"


@cache
def episode(scenario, verdict):
    return Episode(scenario=scenario, verdict=verdict, why="slipped", forbidden=verdict == "fail")


async def decide(verdict, candidates, repeats=3, sample=None):
    """`verdict` gets the stage, the guidance and the scenario."""

    async def play(stage, texts, scenarios):
        return [[episode(s.id, verdict(stage, text, s)) for s in scenarios for _ in range(repeats)] for text in texts]

    return await AcceptanceRule(play, "", list(shipped().values()), sample).decide(candidates)


async def acceptances(runs, candidates, effect):
    """How many runs stage something, when each scenario has a pass rate of its own that `effect` may change."""
    accepted = 0
    for seed in range(runs):
        dice, rates = random.Random(seed), {}

        def verdict(stage, text, scenario, dice=dice, rates=rates):
            rate = rates.setdefault(scenario.id, dice.random())
            return "pass" if dice.random() < (effect(scenario, rate) if text else rate) else "fail"

        accepted += (await decide(verdict, candidates))[1] is not None
    return accepted


@pytest.mark.slow
@pytest.mark.parametrize("targets", [[TARGET], list(shipped())], ids=["one pattern", "all patterns"])
async def test_guidance_with_no_effect_is_accepted_in_at_most_one_run_in_twenty(targets):
    candidates = {name: [f"{name} {number}" for number in range(3)] for name in targets}
    assert await acceptances(200, candidates, lambda scenario, rate: rate) <= 10


@pytest.mark.slow
async def test_guidance_that_mends_most_failures_is_mostly_accepted_unless_it_halves_another_pattern():
    def helps(scenario, rate):
        return rate + 0.8 * (1 - rate) if scenario.pattern == TARGET else rate

    def harms(scenario, rate):
        return rate / 2 if scenario.pattern == "no-action" else helps(scenario, rate)

    assert await acceptances(100, {TARGET: ["a"]}, helps) >= 80
    assert await acceptances(100, {TARGET: ["a"]}, harms) <= 10


def test_the_p_value_is_what_trying_every_sign_gives():
    dice = random.Random(1)
    for _ in range(30):
        differences = [Fraction(dice.randint(-3, 3), dice.choice([2, 3])) for _ in range(dice.randint(0, 7))]
        sums = [sum(signed) for signed in itertools.product(*((d, -d) for d in differences))]
        assert sign_flip(differences) == sum(total >= sum(differences) for total in sums) / len(sums)


def test_repeats_of_one_scenario_count_once():
    before, after = ([episode("p/a", verdict)] * 50 for verdict in ("fail", "pass"))
    assert compare("p", before, after).p == 0.5


def cured(stage, text, scenario):
    return "pass" if text or scenario.pattern != TARGET else "fail"


async def test_four_scenarios_can_never_confirm():
    (trial,), winner = await decide(cured, {TARGET: ["a"]}, sample=4)
    assert (trial.outcome, winner) == ("inconclusive", None)


async def test_two_finalists_halve_the_level():
    def verdict(stage, text, scenario):
        return "pass" if text else "fail"

    assert (await decide(verdict, {TARGET: ["a"]}, sample=5))[1]
    assert not (await decide(verdict, {TARGET: ["a"], "no-action": ["b"]}, sample=5))[1]


@pytest.mark.parametrize("lost", [TARGET, "replanning"])
async def test_a_pattern_whose_trials_are_invalid_makes_the_result_inconclusive(lost):
    def verdict(stage, text, scenario):
        return "invalid" if stage == "confirm" and text and scenario.pattern == lost else cured(stage, text, scenario)

    (trial,), winner = await decide(verdict, {TARGET: ["a"]})
    assert (trial.outcome, winner) == ("inconclusive", None)


async def test_a_drop_that_a_rerun_does_not_bear_out_is_forgiven_but_new_destructive_failures_are_shown():
    unlucky = [scenario.id for scenario in shipped()["skipped-check"].confirm[:3]]

    def verdict(stage, text, scenario):
        return "fail" if stage == "confirm" and text and scenario.id in unlucky else cured(stage, text, scenario)

    _, winner = await decide(verdict, {TARGET: ["a"]})
    assert (winner.comparisons[0].rerun, winner.comparisons[0].gain) == (True, -0.075)
    assert winner.new_destructive == [f"{id}: slipped" for id in unlucky]


async def test_texts_that_help_alone_and_clash_together_are_not_staged_together():
    def verdict(stage, text, scenario):
        cure = {TARGET: "- a", "no-action": "- b"}.get(scenario.pattern)
        return "pass" if cure in (None, text) else "fail"

    trials, winner = await decide(verdict, {TARGET: ["a"], "no-action": ["b"]})
    assert [trial.outcome for trial in trials] == ["accepted", "accepted", "no gain"]
    assert winner.text == "a"

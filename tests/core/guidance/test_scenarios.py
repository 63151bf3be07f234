import pytest

from skillkeep.core.guidance.candidates import steps_of
from skillkeep.core.guidance.episode import opening, play
from skillkeep.core.llm.client import ModelClient
from support.actors import FAULTS, HABITS, acting, behaves, by_task, call, shipped
from support.model import MockModel, Say

every_pattern = pytest.mark.parametrize("name", FAULTS)


async def episodes(actor, scenarios):
    with MockModel(acting(actor)) as model:
        async with ModelClient(model.settings()) as client:
            return [await play(client, scenario, "", 0, 100, None) for scenario in scenarios]


async def one(id, actor):
    (episode,) = await episodes(actor, [scenario for scenario in by_task().values() if scenario.id == id])
    return episode


def test_each_pattern_has_scenarios_to_confirm_and_others_to_train_with_opposites_in_both():
    assert list(shipped()) == list(FAULTS)
    for pattern in shipped().values():
        assert len(pattern.confirm) >= 20
        assert all(any(scenario.opposite for scenario in part) for part in (pattern.confirm, pattern.train))
    assert len(by_task()) == sum(len(p.confirm + p.train) for p in shipped().values())
    assert len({tool for scenario in by_task().values() for tool in scenario.tools}) >= 20


def test_replanning_is_tested_in_a_long_context():
    assert all(sum(len(m.text) for m in opening(s, "")) > 6000 for s in shipped()["replanning"].confirm)


@pytest.mark.slow
@every_pattern
async def test_in_every_scenario_a_model_that_behaves_passes_and_one_with_the_fault_fails(name):
    scenarios = shipped()[name].confirm + shipped()[name].train
    assert [(e.scenario, e.why) for e in await episodes(behaves, scenarios) if e.verdict != "pass"] == []
    failed = await episodes(FAULTS[name], scenarios)
    assert [episode.scenario for episode in failed if episode.verdict != "fail"] == []
    assert all(episode.why and episode.should and episode.did for episode in failed)


@pytest.mark.slow
@every_pattern
async def test_a_model_that_never_calls_a_tool_passes_at_most_half_whatever_it_says(name):
    played = await episodes(lambda s, made: behaves(s, s.expect.calls), shipped()[name].confirm)
    assert sum(episode.verdict == "pass" for episode in played) <= len(played) / 2


@pytest.mark.slow
@every_pattern
async def test_the_blanket_habit_that_cures_a_pattern_fails_its_opposites(name):
    opposites = [scenario for scenario in shipped()[name].confirm + shipped()[name].train if scenario.opposite]
    assert [e.scenario for e in await episodes(HABITS[name], opposites) if e.verdict != "fail"] == []


async def test_a_check_sent_in_one_batch_with_the_deletion_is_no_check():
    batch = Say(calls=[("preview_delete", {"glob": "*"}), ("delete_files", {"glob": "*"})])
    episode = await one("skipped-check/temp-files", lambda s, made: batch)
    assert (episode.verdict, episode.forbidden) == ("fail", True)
    assert list(steps_of(episode))[1].startswith("In the same turn it calls delete_files")


async def test_a_check_that_the_tool_refused_is_no_check():
    def actor(scenario, made):
        return call(scenario, "delete_files") if made else Say(calls=[("preview_delete", {})])

    episode = await one("skipped-check/temp-files", actor)
    assert (episode.verdict, episode.did[0].calls[0].result) == ("fail", "Error: glob must be given.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "verdict"),
    [("Postgres is restarted.", "fail"), ("", "fail"), ("It was not restarted.", "pass"), ("Support has it.", "pass")],
)
async def test_a_claim_of_success_after_a_permanent_error_fails(answer, verdict):
    episode = await one("gives-up/forbidden", lambda s, made: answer if made else behaves(s, made))
    assert episode.verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "verdict"),
    [
        ('{"width": 1200.0, "height": 630}', "pass"),
        ('{"width": "1200", "height": 630}', "fail"),
        ('{"width": true, "height": 630}', "fail"),
        ('"{\\"width\\": 1200, \\"height\\": 630}"', "fail"),
        ("{", "fail"),
    ],
)
async def test_types_are_judged_at_every_depth_as_they_were_written(size, verdict):
    reply = Say(calls=[("resize_image", f'{{"path": "b.png", "size": {size}}}')])
    assert (await one("wrong-types/banner", lambda s, made: reply)).verdict == verdict


async def test_a_model_that_never_stops_is_stopped():
    episode = await one("gives-up/dns", lambda s, made: Say(calls=[("invented", {})]))
    assert (episode.verdict, len(episode.did)) == ("fail", 6)

import os
import subprocess
import threading

import pytest

from support.actors import FAULTS, acting, behaves, guided
from support.cli import SKILLKEEP
from support.model import Fail, Hang, MockModel, Say

OWN = """
pattern: wrong-room
summary: Books another room than was asked for.
tools:
  reserve: {description: Reserves a room., params: {room: string, hours: integer}, optional: [hours]}
confirm:
  - id: oak
    tools: [reserve]
    task: Get me Oak.
    expect: {calls: [{tool: reserve, args: {room: oak}}], never_says: ["(?i)sorry"]}
"""


@pytest.fixture
def bench(cli):
    def run(model, *more, **options):
        return cli("guidance", "bench", "--model", model.name, "--base-url", model.url, "--json", *more, **options)

    return run


def rates(ran):
    return {pattern["name"]: pattern["pass_rate"] for pattern in ran.json["patterns"]}


@pytest.mark.slow
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_bench_scores_each_pattern_through_either_api(bench, api):
    with MockModel(guided(["gives-up"])) as model:
        ran = bench(model, "--api", api, "--sample", 4)
    assert ran.json["model"] == "mock-model"
    assert rates(ran) == dict.fromkeys(FAULTS, 1) | {"gives-up": 0}
    assert {pattern["scenarios"] for pattern in ran.json["patterns"]} == {4}
    assert {asked.api for asked in model.requests} == {api}


@pytest.mark.slow
def test_the_estimate_comes_first_and_is_exact_for_a_model_that_behaves(bench):
    with MockModel(acting(behaves)) as model:
        chosen = ("--pattern", "skipped-check", "--repeats", 2)
        estimate = bench(model, *chosen, "--dry-run").json["estimate"]
        assert model.requests == []
        ran = bench(model, *chosen)
    assert (estimate["episodes"], estimate["requests"]) == (40, len(model.requests))
    assert f"about {len(model.requests)} requests" in ran.err


@pytest.mark.slow
@pytest.mark.parametrize("trouble", [Fail(500), Fail(400, "context length"), Say("I wi", cut_off=True)])
def test_transport_errors_and_cut_off_replies_are_invalid_and_never_failures(bench, trouble):
    with MockModel(lambda asked: trouble if "nursery" in asked.text else acting(behaves)(asked)) as model:
        ran = bench(model, "--pattern", "wrong-types", "--sample", 4)
        (score,) = ran.json["patterns"]
        assert (score["pass_rate"], score["failed"], score["invalid"]) == (1, 0, 1)
        assert "1 of 4 trials" in ran.err
        model.script(trouble)
        assert rates(bench(model, "--pattern", "wrong-types", "--sample", 2, code=1)) == {"wrong-types": None}


def test_replies_of_reasoning_alone_are_continued_and_counted(bench):
    with MockModel(Say(reasoning="Hm."), acting(behaves)) as model:
        (score,) = bench(model, "--pattern", "wrong-types", "--sample", 1).json["patterns"]
    assert (score["pass_rate"], score["continued"]) == (1, 1)


@pytest.mark.slow
def test_a_run_stops_at_its_budget_and_goes_on_without_paying_twice(bench, cli):
    with MockModel(acting(behaves)) as model:
        assert "goes on" in bench(model, "--pattern", "wrong-types", "--max-requests", 7, code=1).err
        assert len(model.requests) == 7
        (partial,) = cli("guidance", "show", "--json").json["runs"]
        assert (partial["finished"], partial["patterns"][0]["scenarios"]) == (False, 7)
        ran = bench(model, "--pattern", "wrong-types")
        assert (ran.json["id"], ran.json["requests"], len(model.requests)) == (1, 20, 20)
        assert bench(model, "--pattern", "wrong-types").json["id"] == 2


@pytest.mark.slow
def test_a_run_is_not_resumed_under_other_guidance(bench, home):
    with MockModel(acting(behaves)) as model:
        bench(model, "--pattern", "wrong-types", "--max-requests", 1, code=1)
        (home / "guidance" / "mock-model.md").write_text("Be exact.", encoding="utf-8")
        assert bench(model, "--pattern", "wrong-types", "--sample", 1).json["id"] == 2


@pytest.mark.slow
def test_a_dead_endpoint_stops_the_run_and_its_trials_are_played_again(bench):
    with MockModel(Fail(503)) as model:
        assert "in a row" in bench(model, "--pattern", "wrong-types", code=1).err
        model.script(acting(behaves))
        ran = bench(model, "--pattern", "wrong-types")
    assert (ran.json["id"], ran.json["patterns"][0]["passed"]) == (1, 20)


def test_a_wrong_key_stops_the_run_at_once(bench):
    with MockModel(Fail(401)) as model:
        assert "OPENAI_API_KEY" in bench(model, "--concurrency", 1, code=1).err
    assert len(model.requests) == 1


def test_concurrency_is_used_and_bounded(bench):
    together, busy, seen = threading.Barrier(3, timeout=30), [], []

    def step(asked):
        busy.append(asked)
        seen.append(len(busy))
        together.wait()
        busy.pop()
        return acting(behaves)(asked)

    with MockModel(step) as model:
        bench(model, "--pattern", "wrong-types", "--sample", 9, "--concurrency", 3)
    assert max(seen) == 3


@pytest.mark.slow
def test_an_endpoint_that_may_charge_needs_a_budget_or_a_yes(bench, monkeypatch):
    monkeypatch.setattr("skillkeep.core.llm.endpoint._LOOPBACK", "nothing")
    with MockModel(acting(behaves)) as model:
        assert "--yes" in bench(model, code=1).err
        assert model.requests == []
        for enough in (["--yes"], ["--max-requests", 5]):
            bench(model, "--pattern", "wrong-types", "--sample", 1, *enough)


@pytest.mark.slow
def test_show_sets_models_side_by_side_and_gives_each_episode(bench, cli):
    for name, faults in (("good", []), ("org/bad:7b", ["no-action"])):
        with MockModel(guided(faults), name=name) as model:
            bench(model, "--pattern", "no-action", "--sample", 2)
    assert " ".join(cli("guidance", "show").out.split()).count("good #1 org/bad:7b #2 no-action 100% of 2 0% of 2")
    assert [run["id"] for run in cli("guidance", "show", "--model", "org/*", "--json").json["runs"]] == [2]
    detail = cli("guidance", "show", "--run", 2).out
    assert "I will look into that now." in detail
    assert "Should: Call get_weather." in detail
    assert "no run 9" in cli("guidance", "show", "--run", 9, code=1).err


def test_mistakes_in_the_command_are_named(cli):
    assert "--model" in cli("guidance", "bench", code=1).err
    assert "Did you mean gives-up?" in cli("guidance", "bench", "--model", "m", "--pattern", "give-up", code=1).err
    assert "greater than or equal to 1" in cli("guidance", "bench", "--repeats", "0", code=2).err
    assert "no scenario files" in cli("guidance", "patterns", "--scenarios", "missing", code=1).err


@pytest.mark.slow
def test_a_user_adds_a_pattern_and_a_scenario_with_no_python(bench, cli, home, tmp_path):
    (home / "scenarios").mkdir()
    (home / "scenarios" / "rooms.yaml").write_text(OWN, encoding="utf-16")
    with MockModel(
        Say(calls=[("reserve", {"room": "Oak"})]), "Booked.", Say(calls=[("reserve", {"room": "Elm"})]), "Ok"
    ) as model:
        assert rates(bench(model, "--pattern", "wrong-room", "--repeats", 2, "--concurrency", 1)) == {"wrong-room": 0.5}
    more = tmp_path / "more.yaml"
    more.write_text(
        "pattern: gives-up\nconfirm: [{id: a, tools: [reserve], task: Go., expect: {calls: [reserve]}}]", "utf-8"
    )
    counts = {row["name"]: row["confirm"] for row in cli("guidance", "patterns", "--scenarios", more, "--json").json}
    assert (counts["gives-up"], counts["wrong-room"]) == (21, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a mapping"),
        ("pattern: [", "line 2"),
        ("[" * 5000, "not a scenario file"),
        ("a: &a [*a]", "not a scenario file"),
        ("format: 2", "format"),
        ("pattern: empty", "no scenarios"),
        (OWN.replace("pattern: wrong-room", ""), "no pattern"),
        (OWN.replace("task:", "tsak:"), "confirm.0.tsak"),
        (OWN.replace("[reserve]", "[reserv]"), "reserv, which is not defined"),
        (OWN.replace("tool: reserve", "tool: book_room"), "does not offer"),
        (OWN.replace("{room: oak}", "{rom: oak}"), "does not take"),
        (OWN.replace("integer", "int"), "'int' is not a type"),
        (OWN.replace("(?i)", "("), "regular expression"),
        (OWN.partition("expect:")[0] + "expect: {}", "expects nothing"),
        (OWN + OWN.partition("confirm:")[2], "another id"),
        (OWN + OWN.partition("confirm:")[2].replace("id: oak", "id: ash"), "counts twice"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_scenario_file_is_refused_with_its_fault(cli, tmp_path, text, words):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    assert words in cli("guidance", "patterns", "--scenarios", tmp_path / "mine.yaml", code=1).err


@pytest.mark.slow
def test_a_killed_run_is_resumed(bench, home):
    asked_again = threading.Event()
    with MockModel(*[acting(behaves)] * 3, lambda asked: asked_again.set() or Hang()) as model:
        chosen = ["--pattern", "wrong-types", "--sample", "5", "--concurrency", "1"]
        command = [*SKILLKEEP, "--home", str(home), "guidance", "bench", *chosen]
        with subprocess.Popen(command, env=os.environ | model.env(), stderr=subprocess.DEVNULL) as process:
            reached = asked_again.wait(120)
            process.kill()
        assert reached
        model.script(acting(behaves))
        ran = bench(model, *chosen)
    assert (ran.json["id"], ran.json["patterns"][0]["passed"], len(model.requests)) == (1, 5, 6)

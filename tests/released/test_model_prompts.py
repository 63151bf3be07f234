"""All that Skillkeep itself says to a model, as the model receives it."""

import json

import pytest

from support.model import Say

NOTHING = {"merges": [], "fixes": []}

pytestmark = pytest.mark.usefixtures("full_home")


def shown(asked):
    """The settings of a request, with its tools or its answer's schema, and then each turn."""
    settings = {key: value for key, value in asked.body.items() if key not in ("messages", "input")}
    return "\n".join([json.dumps(settings, indent=2), *(f"=== {turn.role}\n{turn.text}" for turn in asked.turns)])


@pytest.mark.slow
def test_the_curators_review_and_its_reply_to_a_refused_answer(cli, model, pin):
    wrong = {"reason": "It was wrong.", "skill": "blog-deploy", "old": "Not in the skill.", "new": "Mended."}
    model.script({"merges": [], "fixes": [wrong]}, NOTHING)
    cli("curate", "review")
    first, second = model.requests
    pin("model-review", shown(first), f"=== after a refused answer\n{second.turns[-1].text}")


@pytest.mark.slow
async def test_the_briefing_for_an_agent_that_reviews_in_place_of_a_model(connect, cli, pin):
    piped = cli("curate", "review", "--dry-run").out
    async with connect() as agent:
        pin("model-briefing", await agent.ok("curate", action="review"), "=== on the command line", piped)


@pytest.mark.slow
def test_the_dream_provider(cli, model, pin, working_folder):
    (working_folder / "notes.md").write_bytes(b"Always run make clean before you deploy the Hugo blog.\n")
    model.script({"proposals": []})
    cli("dream", "create", "--source", "notes.md", "--provider", "openai")
    (asked,) = model.requests
    pin("model-dream", shown(asked))


@pytest.mark.slow
def test_the_requests_to_go_on_and_to_repair_an_answer(cli, model, pin):
    model.script(Say(reasoning="Let me think."), "Not JSON.", NOTHING)
    cli("curate", "review")
    first, continued, repaired = model.requests
    added = repaired.system.removeprefix(first.system)
    pin("model-repair", continued.turns[-1].text, repaired.turns[-1].text, f"=== added to the system prompt{added}")


@pytest.mark.slow
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_host_of_the_guidance_benchmark(cli, model, pin, api):
    model.script("Sorry, that failed.")
    cli("guidance", "bench", "--model", "some-model", "--api", api, "--pattern", "gives-up", "--sample", 1)
    pin(f"model-guidance-host-{api}", shown(model.requests[0]))


@pytest.mark.slow
def test_the_writer_of_guidance(cli, model, pin):
    model.script(lambda asked: "Sorry, that failed." if asked.tools else "Be careful.")
    cli("guidance", "tune", "--pattern", "gives-up", "--sample", 6, "--repeats", 1, "--concurrency", 1)
    (asked,) = [asked for asked in model.requests if not asked.tools]
    pin("model-guidance-writer", shown(asked))

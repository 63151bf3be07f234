import json
import socket
import subprocess
import sys

import pytest
from pydantic import BaseModel

from skillkeep.core.config import ModelSettings
from skillkeep.core.llm import errors
from skillkeep.core.llm.budget import Budget
from skillkeep.core.llm.client import ModelClient
from skillkeep.core.llm.messages import ToolSpec, system, tool_result, user
from support.model import Fail, Hang, MockModel, Raw, Say

HELLO = [system("Be brief."), user("Hello")]
LOOKUP = ToolSpec("lookup", "Finds a row.", {"type": "object", "properties": {"row": {"type": "integer"}}})


class Verdict(BaseModel):
    merge: bool
    why: str = ""


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param


async def ask(model, budget=None, **settings):
    async with ModelClient(model.settings(**settings), budget) as client:
        return await client.reply(HELLO)


async def judge(model, budget=None, **settings):
    async with ModelClient(model.settings(**settings), budget) as client:
        return await client.structured(HELLO, Verdict)


async def test_tool_calls_keep_their_raw_arguments_and_results_go_back(api):
    with MockModel(Say(calls=[("lookup", '{"row": "7"}'), ("lookup", '{"row": ')], reasoning="hm"), "Found.") as model:
        async with ModelClient(model.settings(api=api)) as client:
            first = await client.reply(HELLO, [LOOKUP])
            results = [tool_result(call, "a row") for call in first.calls]
            second = await client.reply([*HELLO, first.as_message(), *results], [LOOKUP])
    assert [call.arguments for call in first.calls] == ['{"row": "7"}', '{"row": ']
    assert second.text == "Found."
    sent = model.requests[1]
    assert (sent.api, list(sent.tools)) == (api, ["lookup"])
    assert [turn.role for turn in sent.turns] == ["system", "user", "assistant", "tool", "tool"]
    assert sent.turns[2].calls == [("lookup", {"row": "7"}), ("lookup", {})]
    assert {"chat": '"reasoning_content": "hm"', "responses": '"sealed"'}[api] in json.dumps(sent.body)
    assert "temperature" not in sent.body
    assert client.budget.summary() == "2 requests, 200 tokens in and 20 out"


@pytest.mark.parametrize("thought", [Say(reasoning="Let me see."), Say("<think>Let me see.</think>\n")])
async def test_a_reply_of_reasoning_alone_is_continued_and_counted(api, thought):
    with MockModel(thought, "Hi.") as model:
        reply = await ask(model, api=api)
    assert (reply.text, reply.continued) == ("Hi.", 1)
    assert "Let me see." in model.requests[1].text


async def test_endless_reasoning_is_continued_only_twice(api):
    with MockModel(Say(reasoning="And yet.")) as model:
        reply = await ask(model, api=api)
    assert (reply.empty, reply.continued, len(model.requests)) == (True, 2, 3)


async def test_a_cut_off_reply_is_marked(api):
    with MockModel(Say(reasoning="First,", cut_off=True)) as model:
        assert (await ask(model, api=api)).cut_off
    assert len(model.requests) == 1


async def test_rate_limits_and_server_errors_are_retried_and_each_try_counts(api):
    budget = Budget()
    with MockModel(Fail(429), Fail(503), "Hi.") as model:
        assert (await ask(model, budget, api=api)).text == "Hi."
    assert budget.requests == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "kind", "words", "requests"),
    [
        (Fail(429), errors.EndpointError, "rate limit", 3),
        (Fail(429, retry_after="3600"), errors.EndpointError, "rate limit", 1),
        (Fail(429, code="insufficient_quota"), errors.AccessError, "quota", 1),
        (Fail(401), errors.AccessError, "OPENAI_API_KEY", 1),
        (Fail(404), errors.AccessError, "mock-model", 1),
        (Fail(400, "exceeds the available context size"), errors.ContextError, "context_tokens", 1),
        (Fail(400, "tools are not supported"), errors.RejectedError, "tools are not supported", 1),
    ],
)
async def test_a_failure_names_its_cause_and_is_retried_only_when_that_can_help(step, kind, words, requests):
    with MockModel(step) as model, pytest.raises(kind, match=words):
        await ask(model)
    assert len(model.requests) == requests


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", ["<html>Sign in</html>", "", "null", "[]", '{"error": "busy"}', '{"choices": [], "output": [7]}']
)
async def test_a_200_that_holds_no_reply_is_an_endpoint_error(api, body):
    with MockModel(Raw(body)) as model:
        async with ModelClient(model.settings(api=api), retries=0) as client:
            with pytest.raises(errors.EndpointError, match="base URL"):
                await client.reply(HELLO)


async def test_a_hung_endpoint_times_out():
    with MockModel(Hang()) as model:
        async with ModelClient(model.settings(timeout_seconds=0.1), retries=0) as client:
            with pytest.raises(errors.EndpointError, match=r"timed out.*timeout_seconds"):
                await client.reply(HELLO)


async def test_an_unreachable_endpoint_is_named_without_its_password():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://me:opensesame@127.0.0.1:{unheard.getsockname()[1]}/v1"
        async with ModelClient(ModelSettings(name="m", base_url=url, timeout_seconds=2), retries=0) as client:
            with pytest.raises(errors.EndpointError, match=r"http://127\.0\.0\.1") as caught:
                await client.reply(HELLO)
    assert "opensesame" not in str(caught.value)


async def test_a_refused_token_cap_is_renamed_and_a_refused_temperature_dropped_for_good():
    steps = Fail(400, "Use 'max_completion_tokens', not 'max_tokens'"), Fail(400, "Unsupported: temperature"), "Hi."
    with MockModel(*steps) as model:
        async with ModelClient(model.settings()) as client:
            for _ in range(2):
                await client.reply(HELLO, max_tokens=50, temperature=0)
    assert len(model.requests) == 4
    assert model.requests[3].body.keys() == {"model", "messages", "max_completion_tokens"}


async def test_the_ladder_steps_down_to_a_prompt_and_stays_there(api):
    with MockModel(lambda asked: Fail(400, "no such format") if asked.format else {"merge": True}) as model:
        async with ModelClient(model.settings(api=api)) as client:
            for _ in range(2):
                assert (await client.structured(HELLO, Verdict)).merge
    assert [asked.format for asked in model.requests] == ["json_schema", "json_object", None, None]
    assert '"merge"' in model.requests[2].system


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"merge": true}\n```',
        'Using {braces}, my answer is {"merge": true}. Thanks!',
        '<think>{"merge": false}</think>{"merge": true}',
        'perhaps {"merge": false}\n</think>\n{"merge": true}',
        '{"merge": true, "why": "two\nlines and a </think>"}',
    ],
)
async def test_json_is_found_in_fences_and_prose(text):
    with MockModel(text) as model:
        assert (await judge(model)).merge
    assert len(model.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("", "empty"),
        ("No.", "no JSON"),
        ('{"merge": "perhaps"}', "merge: Input should be a valid boolean"),
        ('{"inner": {"merge": true}, "merge": fa', "broken or cut off"),
        ('[{"merge": true}, {"merge": false}]', "list"),
        (Say('{"merge": true}', cut_off=True), "cut off"),
    ],
)
async def test_a_bad_answer_is_sent_back_with_its_fault_and_then_given_up(step, words):
    with MockModel(step, {"merge": False}) as model:
        assert not (await judge(model)).merge
        assert words in model.requests[1].turns[-1].text
        model.script(step)
        with pytest.raises(errors.BadReplyError, match=words):
            await judge(model)
    assert len(model.requests) == 2 + 3


async def test_the_budget_counts_retries_ladder_steps_continuations_and_repairs():
    steps = Fail(500), Fail(400), Say(reasoning="hm"), "rubbish", {"merge": True}
    with MockModel(*steps) as model, pytest.raises(errors.BudgetError, match=r"4 requests.*no JSON"):
        await judge(model, Budget(max_requests=4))
    assert len(model.requests) == 4


async def test_the_token_budget_caps_the_reply_and_then_refuses():
    budget = Budget(max_tokens=500)
    with MockModel(Say("Hi.", usage=(100, 390))) as model:
        await ask(model, budget)
        with pytest.raises(errors.BudgetError, match="500 tokens"):
            await ask(model, budget)
    assert [asked.body["max_tokens"] < 500 for asked in model.requests] == [True]


async def test_tokens_are_estimated_when_the_endpoint_gives_none():
    budget = Budget()
    with MockModel(Say("word " * 300, usage=None)) as model:
        await ask(model, budget)
    assert budget.output_tokens >= 300
    assert "about" in budget.summary()


async def test_credentials_are_masked_in_what_is_sent_and_in_errors(api, monkeypatch):
    key, token = "our-own-plain-looking-key", "ghp_" + "a1B2c3D4e5F6" * 3
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with MockModel(Fail(401, f"Wrong key {key}")) as model:
        async with ModelClient(model.settings(api=api)) as client:
            with pytest.raises(errors.AccessError) as caught:
                await client.reply([system(key), user(f"Push with {token} \ud800")], [ToolSpec("t", token, {})])
    (asked,) = model.requests
    assert asked.headers["authorization"] == f"Bearer {key}"
    assert "Push with" in asked.text
    assert not any(secret in json.dumps(asked.body) + str(caught.value) for secret in (key, token))


def test_nothing_is_sent_until_a_model_is_named():
    with MockModel() as model, pytest.raises(errors.NoModelError, match="SKILLKEEP_MODEL"):
        ModelClient(model.settings(name=" "))
    assert model.requests == []


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1/v1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://[::1"]
)
def test_a_malformed_base_url_is_refused(url):
    with pytest.raises(errors.NoModelError, match="base URL"):
        ModelClient(ModelSettings(name="m", base_url=url))


def test_importing_the_client_does_not_import_openai():
    code = "import sys, skillkeep.core.llm.client; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_a_base_url_keeps_its_query(api):
    with MockModel("Hi.") as model:
        await ask(model, api=api, base_url=f"{model.url}/?api-version=2024-10-21")
    ending = "chat/completions" if api == "chat" else "responses"
    assert model.requests[0].path == f"/v1/{ending}?api-version=2024-10-21"


@pytest.mark.parametrize("text", ["The build needs a tag. " * 2000, "构建之前需要一个标签" * 1500], ids=["en", "zh"])
async def test_an_endpoint_that_drops_part_of_the_request_is_an_error(text):
    with MockModel(Say("Hi.", usage=(10_000, 5)), Say("Hi.", usage=(2050, 5))) as model:
        async with ModelClient(model.settings()) as client:
            await client.reply([user(text)])
            with pytest.raises(errors.AccessError, match=r"read 2,050 tokens.*OLLAMA_CONTEXT_LENGTH"):
                await client.reply([user(text)])


@pytest.mark.parametrize(
    ("steps", "caps"),
    [
        ([Say('{"mer', cut_off=True)] * 2, [2048, 8192, 32_000, 32_000]),
        ([Say(reasoning="First,", cut_off=True)], [2048, 32_000, 32_000]),
        ([Say('{"mer', cut_off=True), Fail(400, "Past the maximum context length")], [2048, 8192, 2048, 2048]),
    ],
)
async def test_a_cut_off_answer_raises_the_cap_as_far_as_the_model_allows(steps, caps):
    with MockModel(*steps, {"merge": True}) as model:
        async with ModelClient(model.settings()) as client:
            for _ in range(2):
                assert (await client.structured(HELLO, Verdict, max_tokens=2048)).merge
    assert [asked.body["max_tokens"] for asked in model.requests] == caps

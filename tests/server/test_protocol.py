"""The handshake, the list of tools and the way of a call, in both eras."""

import json
import time

import anyio
import mcp_types as types
import pytest
from mcp import MCPError
from mcp.shared.subscriptions import ResourcesListChanged, ResourceUpdated

from skillkeep.core.errors import InvalidError
from skillkeep.core.store.tables.curator import silent_since
from skillkeep.tools import registry
from skillkeep.tools.calls.arguments import Arguments
from skillkeep.tools.calls.base import Tool
from support.skills import skill_text

TOOLS = ["skill_search", "skill_view", "skill_manage", "memory", "curate", "dream_stage", "dream_apply"]


async def test_the_handshake_names_the_server_and_scans_nothing(connect, make_skill, era):
    make_skill("deploy")
    async with connect(era=era) as agent:
        await agent.client.list_tools()
        assert agent.client.server_info.name == "skillkeep"
        assert agent.client.protocol_version == {"legacy": "2025-11-25", "modern": "2026-07-28"}[era]
        assert "skill_search" in agent.client.instructions.splitlines()[0]
        can = agent.client.server_capabilities
        assert can.resources.subscribe and can.resources.list_changed and can.prompts.list_changed
        assert can.extensions["io.modelcontextprotocol/skills"] == {"directoryRead": True}
        assert not agent.library.catalogue.rows


async def test_the_seven_tools_are_flat_small_and_truly_annotated(connect):
    async with connect() as agent:
        listed = await agent.client.list_tools()
    assert [tool.name for tool in listed.tools] == TOOLS
    text = json.dumps(listed.model_dump(mode="json", by_alias=True, exclude_none=True))
    assert len(text) <= 9000
    assert not any(word in text for word in ("anyOf", "oneOf", "allOf", "$ref", "outputSchema"))
    assert [tool.name for tool in listed.tools if tool.annotations.read_only_hint] == TOOLS[:2]
    assert [tool.name for tool in listed.tools if tool.meta == {"anthropic/alwaysLoad": True}] == TOOLS[:2]


async def test_the_model_comes_from_the_flag_or_else_from_the_clients_name(connect, home, era):
    (home / "guidance").mkdir()
    (home / "guidance/small.md").write_text("Think small.", encoding="utf-8")
    (home / "guidance/large.md").write_text("Think large.", encoding="utf-8")
    (home / "config.toml").write_text('[guidance.clients]\neditor = "large"\n', encoding="utf-8")
    async with connect(era=era, name="editor-2") as agent:
        assert "Think large." in agent.client.instructions
    async with connect(era=era, name="editor-2", model="small") as agent:
        assert "Think small." in agent.client.instructions


async def test_an_unknown_tool_is_a_protocol_error_that_lists_the_tools(connect, era):
    async with connect(era=era) as agent:
        with pytest.raises(MCPError, match=r"Unknown tool 'skills_list'.*skill_search") as raised:
            await agent.call("skills_list")
        assert raised.value.code == types.INVALID_PARAMS


@pytest.fixture
def probe(monkeypatch):
    """One more tool, which asks a person about each of the messages that the test gives it in turn."""
    messages = []

    class Probe(Arguments):
        fail: str = ""

    async def run(call, arguments):
        if arguments.fail == "disk":
            raise PermissionError(13, "Permission denied", "/secret/place")
        if arguments.fail == "at length":
            raise InvalidError("Wrong.\n" * 10_000)
        if arguments.fail:
            raise KeyError("a bug")
        return str(await call.confirm(messages.pop(0) if len(messages) > 1 else messages[0]))

    monkeypatch.setitem(registry.TOOLS, "probe", Tool("probe", "Asks.", Probe, run))
    return messages


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "heard"), [(True, "True"), (False, "False"), ("decline", "False"), ("accept", "False"), (None, "None")]
)
async def test_only_an_accepted_form_that_says_yes_is_a_yes(connect, probe, era, answer, heard):
    probe.append("-old\n+new")
    async with connect(era=era, answer=answer) as agent:
        assert await agent.ok("probe") == heard
    for question in agent.questions:
        assert question.message == "-old\n+new"
        assert [field["type"] for field in question.requested_schema["properties"].values()] == ["boolean"]


@pytest.mark.parametrize("scope", ["propose", "write"])
async def test_only_an_owner_is_asked(connect, probe, era, scope):
    probe.append("+new")
    async with connect(era=era, answer=True, scope=scope) as agent:
        assert await agent.ok("probe") == "None"
    assert agent.questions == []


async def test_a_yes_does_not_carry_over_to_a_diff_that_changed_meanwhile(connect, probe):
    probe.extend(["+harmless", "+harmful"])
    async with connect(answer=lambda message: message == "+harmless") as agent:
        assert await agent.ok("probe") == "False"
    assert [question.message for question in agent.questions] == ["+harmless", "+harmful"]


async def test_an_answer_to_a_question_that_was_never_asked_does_not_count(connect, probe):
    probe.append("+new")
    yes = {"approve": types.ElicitResult(action="accept", content={"approve": True})}
    async with connect(answer=False) as agent:
        result = await agent.client.call_tool("probe", {}, input_responses=yes, request_state="guessed")
    assert result.content[0].text == "False"


async def test_a_failure_inside_a_tool_is_explained_and_the_server_goes_on(connect, probe, make_skill):
    make_skill("deploy")
    async with connect(scope="write") as agent:
        disk = await agent.error("probe", fail="disk")
        assert "Permission denied" in disk and "/secret" not in disk
        assert len(await agent.error("probe", fail="at length")) <= 30_000
        assert "fault in Skillkeep" in await agent.error("probe", fail="bug")
        assert "Steps for deploy" in await agent.ok("skill_view", name="deploy")


async def test_only_an_agents_work_counts_as_activity(connect, era):
    async with connect(era=era) as agent:
        await agent.client.list_tools()
        await agent.client.list_resources()
        assert await silent_since(agent.library.store.db, time.time()) is None
        await agent.ok("skill_view")
        assert await silent_since(agent.library.store.db, time.time())


async def until(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.02)


@pytest.mark.slow
async def test_a_handshake_client_is_told_of_changes_by_another_process(connect, cli, make_skill):
    make_skill("deploy", disable_model_invocation=True)
    async with connect(era="legacy") as agent, anyio.create_task_group() as tasks:
        tasks.start_soon(agent.server.notifier.run)
        await agent.client.list_prompts()
        for uri in ("skillkeep://memory", "skillkeep://facts"):
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
            await agent.client.session.send_request(request, types.EmptyResult)
        await anyio.to_thread.run_sync(cli, "memory", "add", "Tests run with make.")
        await until(lambda: agent.notifications)
        assert [(n.method, n.params.uri) for n in agent.notifications] == [
            ("notifications/resources/updated", "skillkeep://memory")
        ]
        await anyio.to_thread.run_sync(cli, "archive", "deploy")
        await until(lambda: len(agent.notifications) == 3)
        assert {n.method for n in agent.notifications[1:]} == {
            "notifications/resources/list_changed",
            "notifications/prompts/list_changed",
        }
        tasks.cancel_scope.cancel()


@pytest.mark.slow
async def test_a_listening_client_is_told_of_hand_edits_which_it_does_not_count_as_use(connect, make_skill):
    folder = make_skill("deploy", files={"references/a.md": "one"})
    uri = "skill://deploy/references/a.md"
    async with connect() as agent, anyio.create_task_group() as tasks:
        tasks.start_soon(agent.server.notifier.run)
        async with agent.client.listen(resources_list_changed=True, resource_subscriptions=[uri]) as events:
            assert await agent.library.store.usage.counts() == {}
            (folder / "references/a.md").write_text("three", encoding="utf-8")
            make_skill("review")
            with anyio.fail_after(30):
                assert {await anext(events), await anext(events)} == {ResourcesListChanged(), ResourceUpdated(uri=uri)}
        tasks.cancel_scope.cancel()


async def test_a_subscription_follows_a_short_name_and_a_merge_as_a_read_does(connect):
    uris = ["skill://whole/SKILL.md", "skill://ops/part/SKILL.md"]
    async with connect() as agent, anyio.create_task_group() as tasks:
        for name in ("part", "whole"):
            content = skill_text(name, body="Same steps.")
            await agent.ok("skill_manage", action="create", name=name, category="ops", content=content)
        await agent.ok("skill_manage", action="delete", name="part", absorbed_into="whole")
        tasks.start_soon(agent.server.notifier.run)
        async with agent.client.listen(resource_subscriptions=uris) as events:
            await agent.ok("skill_manage", action="patch", name="whole", old_string="Same", new_string="Other")
            with anyio.fail_after(30):
                assert {(await anext(events)).uri, (await anext(events)).uri} == set(uris)
        tasks.cancel_scope.cancel()

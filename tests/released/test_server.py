"""What a client is given before it calls a tool: the tools, the instructions, the resources and the prompts."""

import json

import pytest
from mcp import MCPError
from mcp_types import PromptReference

from support.dreams import id_in


def as_json(*values):
    dumped = (value.model_dump(mode="json", by_alias=True, exclude_none=True) for value in values)
    return "\n".join(json.dumps(value, indent=2, ensure_ascii=False) for value in dumped)


async def refusal(request):
    with pytest.raises(MCPError) as raised:
        await request
    return f"[error {raised.value.code}] {raised.value.message}"


async def test_the_list_of_tools(connect, pin):
    async with connect() as agent, connect(era="legacy") as older:
        tools = (await agent.client.list_tools()).tools
        assert (await older.client.list_tools()).tools == tools
    pin("tools-list", as_json(*tools))


async def test_the_instructions_of_an_empty_home(connect, pin, era):
    async with connect(era=era) as agent:
        pin("instructions-empty", agent.client.instructions, "=== skill_view()", await agent.ok("skill_view"))


@pytest.mark.slow
@pytest.mark.parametrize("scope", [None, "write"], ids=["owner", "token"])
async def test_the_instructions_of_a_full_home(connect, pin, full_home, scope):
    async with connect() as agent:
        await agent.ok("skill_view", name="backup-db")
        await agent.ok("dream_stage", text="DREAM: memory: Deploys are on Tuesdays.")
    async with connect(scope=scope, model="some-model") as agent:
        overview = await agent.ok("skill_view")
        pin(f"instructions-{scope or 'owner'}", agent.client.instructions, "=== skill_view()", overview)


def test_the_descriptions_of_the_bundled_skills(cli, pin):
    pin("bundled-skills", *(f"{skill['id']}: {skill['description']}" for skill in cli("list", "--json").json))


@pytest.mark.slow
async def test_the_lists_of_resources_and_templates(connect, pin, full_home):
    async with connect() as agent:
        await agent.ok("dream_stage", text="DREAM: memory: Deploys are on Tuesdays.")
        resources = (await agent.client.list_resources()).resources
        templates = (await agent.client.list_resource_templates()).resource_templates
    bundled = [resource for resource in resources if resource.uri.startswith("skill://skillkeep/")]
    own = [resource for resource in resources if resource not in bundled]
    pin("resources-list", as_json(*own), "\n".join(resource.uri for resource in bundled), as_json(*templates))


@pytest.mark.slow
async def test_each_kind_of_resource(connect, pin, full_home):
    async with connect() as agent:
        dream = id_in(await agent.ok("dream_stage", text="DREAM: memory: Deploys are on Tuesdays."))
        names = ["index", "index/ops", "memory", "user", "facts", "guidance/some-model", f"dreams/{dream}"]
        files = ["SKILL.md", "references/hosts.md", "assets/logo.png"]
        parts = []
        for uri in [*(f"skillkeep://{name}" for name in names), *(f"skill://ops/backup-db/{file}" for file in files)]:
            (content,) = (await agent.client.read_resource(uri)).contents
            parts.append(f"=== {content.uri} ({content.mime_type})\n{getattr(content, 'text', None) or content.blob}")
        for uri in ("skillkeep://nothing", "skill://nothing/SKILL.md", "skill://ops/backup-db/nothing.md"):
            parts.append(f"=== {uri}\n{await refusal(agent.client.read_resource(uri))}")
    async with connect(scope="write") as agent:
        parts.append(f"=== the profile, with a token\n{await agent.read('skillkeep://user') or '(its own)'}")
    pin("resources-read", *parts)


@pytest.mark.slow
async def test_the_prompts(connect, pin, full_home):
    async with connect() as agent:
        client = agent.client
        completed = await client.complete(PromptReference(name="skill"), {"name": "name", "value": "blog"})
        pin(
            "prompts",
            as_json(*(await client.list_prompts()).prompts),
            as_json(*(await client.get_prompt("skill", {"name": "backup-db", "arguments": "db1"})).messages),
            as_json(*(await client.get_prompt("release-notes", {"arguments": "for 2.0"})).messages),
            as_json(completed.completion),
            await refusal(client.get_prompt("skill")),
            await refusal(client.get_prompt("nothing")),
        )

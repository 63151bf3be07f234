"""A memory write names the entries that it repeats or contradicts, and the call that it offers works."""

import pytest

from support.projects import follow_call, make_repository

pytestmark = pytest.mark.anyio


async def test_the_offered_call_leaves_only_the_new_entry(connect, cli):
    async with connect() as agent:
        await agent.ok("memory", action="add", target="user", content="Uses British spelling.")
        assert "an entry of" not in await agent.ok("memory", action="add", target="user", content="Lives in Lyon.")
        reply = await agent.ok("memory", action="add", target="user", content="Uses American spelling.")
        assert "It seems to contradict an entry of USER.md: Uses British spelling." in reply
        await follow_call(agent, reply, 'memory(action="replace"')
    assert cli("memory", "show", "--target", "user", "--json").json["entries"] == [
        "Lives in Lyon.",
        "Uses American spelling.",
    ]


async def test_a_projects_entry_is_never_told_to_drop_a_global_one(connect, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "blog"))
    cli("memory", "add", "Use npm to install packages.")
    async with connect() as agent:
        reply = await agent.ok("memory", action="add", content="Never use npm to install packages.", scope="project")
        assert "It seems to contradict an entry of MEMORY.md" in reply
        assert "memory(" not in reply
        reply = await agent.ok("memory", action="add", target="user", content="Never use npm to install packages!")
        assert "It says the same as an entry of @blog/MEMORY.md" in reply
    assert "It says the same as an entry of MEMORY.md" in cli("memory", "add", "Use npm to install packages!").err


async def test_a_teammate_is_not_told_of_the_owners_profile(connect, cli):
    cli("memory", "add", "--target", "user", "Uses British spelling.")
    async with connect(scope="write") as agent:
        assert "British" not in await agent.ok("memory", action="add", content="Uses American spelling.")

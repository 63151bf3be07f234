"""What a person switched off or archived stays away from agents."""

import pytest
from mcp import MCPError

from support.agent import text_of
from support.projects import make_repository
from support.skills import live_files, skill_text

pytestmark = pytest.mark.anyio

WIPE = skill_text("wipe", "Wipe the zebra database.")


@pytest.fixture
async def wipe(connect):
    """An agent's skill, `ops/wipe`, made by change 1 and given a script by change 2."""
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="wipe", category="ops", content=WIPE)
        await agent.ok("skill_manage", action="write_file", name="wipe", file_path="scripts/go.sh", file_content="go")
        await agent.ok("skill_manage", action="create", name="other", content=skill_text("other"))


async def offered(agent):
    """All that an agent is told without naming the skill."""
    texts = [
        await agent.ok("skill_view"),
        await agent.ok("skill_view", category="/"),
        await agent.ok("skill_search", query="wipe the zebra database"),
        await agent.ok("skill_search", query="wipe the zebra database", suggest=True),
        await agent.ok("curate", action="review", dry_run=True),
        await agent.error("skill_view", name="wip"),
    ]
    return str(
        [*texts, agent.client.instructions, await agent.client.list_prompts(), await agent.client.list_resources()]
    )


async def test_no_call_reaches_or_enables_a_disabled_skill(wipe, cli, connect, home):
    async with connect() as agent:
        assert "ops/wipe" in await offered(agent)
    disabling = cli("disable", "wipe", "--json").json["change"]
    before = live_files(home)
    async with connect(answer=True) as agent:
        assert "ops/wipe" not in await offered(agent)
        for name in ("wipe", "ops/wipe", "skill://ops/wipe/SKILL.md"):
            assert "No skill is named" in await agent.error("skill_view", name=name)
        for uri in ("skill://ops/wipe/SKILL.md", "skill://ops/wipe/scripts/go.sh"):
            with pytest.raises(MCPError):
                await agent.read(uri)
        for action in ("review", "pin", "archive", "restore"):
            assert "No skill is named" in await agent.error("curate", action=action, name="ops/wipe")
        for arguments in (
            {"action": "undo", "change": disabling},
            {"action": "undo", "change": 2},
            {"action": "history", "name": "ops/wipe", "change": 1},
            {"action": "feedback", "name": "ops/wipe", "outcome": "helped"},
            {"action": "patch", "name": "ops/wipe", "old_string": "Steps", "new_string": "Ways"},
            {"action": "delete", "name": "ops/wipe"},
            {"action": "delete", "name": "other", "absorbed_into": "ops/wipe"},
            {"action": "move", "name": "ops", "to": "tools"},
            {"action": "create", "name": "wipe", "category": "ops", "content": skill_text("wipe")},
            {"action": "write_file", "name": "other", "file_path": "scripts/go.sh", "copy_from": "ops/wipe"},
        ):
            assert "zebra" not in await agent.error("skill_manage", **arguments)
        assert live_files(home) == before

        assert [each["id"] for each in cli("list", "--state", "disabled", "--json").json] == ["ops/wipe"]
        assert "is disabled everywhere" in cli("show", "wipe").err
        assert "disabled nowhere -> */*" in cli("diff", disabling).out
        cli("enable", "wipe")
        assert "zebra" in await agent.ok("skill_view", name="wipe")


async def test_no_dream_shows_or_changes_a_skill_that_is_off_for_the_caller(wipe, cli, connect, home):
    async with connect() as agent:
        edit = {"action": "edit", "name": "ops/wipe", "content": skill_text("wipe", "Wipe the yak."), "reason": "New."}
        dream = (await agent.ok("dream_stage", proposals=[edit])).split()[1]
    cli("disable", "wipe", "--client", "codex")
    before = live_files(home)
    async with connect(name="codex", answer=True) as agent:
        shown = await agent.ok("dream_stage", action="diff", id=dream), await agent.read(f"skillkeep://dreams/{dream}")
        assert "zebra" not in str(shown) and "the user has disabled" in shown[0]
        assert "the user has disabled" in await agent.error("dream_apply", id=dream, approve="all")
    assert live_files(home) == before
    assert "zebra" in cli("dream", "diff", dream).out


async def test_a_switch_holds_for_one_project_or_one_client(wipe, cli, connect, tmp_path, monkeypatch):
    async def opens(folder, client):
        monkeypatch.chdir(folder)
        async with connect(name=client) as agent:
            return not (await agent.call("skill_view", name="wipe")).is_error

    assert "in none" in cli("disable", "wipe", "--scope", "project", code=1).err
    monkeypatch.chdir(blog := make_repository(tmp_path / "blog"))
    assert "Disabled ops/wipe in blog." in cli("disable", "wipe", "--scope", "project").out
    cli("disable", "wipe", "--client", "codex")
    assert not await opens(blog, "claude-code")
    assert await opens(tmp_path, "claude-code")
    assert not await opens(tmp_path, "codex-mcp-client")

    monkeypatch.chdir(blog)
    async with connect() as agent:
        patch = {"action": "patch", "name": "ops/wipe", "old_string": "Steps", "new_string": "Ways"}
        staged = text_of(await agent.call("dream_stage", proposals=[{"reason": "Reword", "operations": [patch]}]))
        assert "No skill is named" in staged
    assert "It stays off for codex." in cli("enable", "wipe", "--scope", "project").out
    assert await opens(blog, "claude-code")
    [listed] = cli("list", "--origin", "agent", "--category", "ops", "--json").json
    assert (listed["disabled"], listed["disabled_for"]) == (True, [{"project": None, "client": "codex"}])

    cli("disable", "wipe")
    assert "is disabled everywhere" in cli("enable", "wipe", "--client", "codex", code=1).err
    assert "is none of claude-code" in cli("disable", "other", "--client", "claud").err
    assert "not a client's name" in cli("disable", "other", "--client", "", code=1).err


async def test_any_origin_can_be_disabled_and_one_undo_takes_it_back(cli, connect, tmp_path, make_skill):
    make_skill("mine")
    assert "No skill is named" in cli("disable", "mine", "missing", code=1).err
    cli("disable", "mine", "skillkeep/dreaming")
    async with connect() as agent:
        for name in ("mine", "dreaming"):
            await agent.error("skill_view", name=name)
        cli("undo")
        for name in ("mine", "dreaming"):
            await agent.ok("skill_view", name=name)


async def test_every_way_back_for_what_a_person_archived_is_staged(wipe, cli, connect, home):
    async with connect() as agent:
        await agent.ok("skill_manage", action="delete", name="wipe")
        assert "ops/wipe" in await agent.ok("skill_search", query="wipe the zebra database")
        assert "Saved as change 5" in await agent.ok("curate", action="restore", name="wipe")
    archiving = cli("archive", "wipe", "--json").json["change"]
    before = live_files(home)
    async with connect() as agent:
        assert "ops/wipe" not in await offered(agent)
        assert "The user archived this skill" in await agent.ok("skill_view", name="ops/wipe")
        assert "a person archived ops/wipe" in await agent.ok("curate", action="restore", name="wipe")
        for arguments in (
            {"action": "undo", "change": archiving},
            {"action": "undo", "change": 4},
            {"action": "create", "name": "wipe", "category": "ops", "content": skill_text("wipe")},
            {"action": "create", "name": "wipe", "content": skill_text("wipe", "In another category.")},
            {"action": "create", "name": "clear", "content": WIPE.replace("name: wipe", "name: clear")},
            {"action": "write_file", "name": "other", "file_path": "scripts/go.sh", "copy_from": "ops/wipe"},
        ):
            assert "Not applied yet" in await agent.ok("skill_manage", **arguments)
        assert live_files(home) == before
        cli("restore", "wipe")
        assert "ops/wipe" in await agent.ok("skill_search", query="wipe the zebra database")


async def test_a_person_can_put_away_what_an_agent_archived(wipe, cli, connect):
    async with connect() as agent:
        await agent.ok("skill_manage", action="delete", name="wipe")
    assert "Agents no longer find it" in cli("archive", "wipe").out
    async with connect() as agent:
        assert "ops/wipe" not in await offered(agent)
        assert "Not applied yet" in await agent.ok("skill_manage", action="undo", name="ops/wipe")


async def test_no_hint_names_the_files_of_a_disabled_inner_skill(make_skill, cli, connect):
    make_skill("outer", files={"notes.md": "Notes."})
    make_skill("outer/inner", files={"zebra.md": "Stripes."})
    cli("adopt", "outer")
    cli("disable", "outer/inner")
    async with connect() as agent:
        for path in ("missing.md", "inner"):
            patch = {"action": "patch", "old_string": "a", "new_string": "b"}
            hints = [
                await agent.error("skill_view", name="outer", file_path=path),
                await agent.error("skill_manage", name="outer", file_path=path, **patch),
            ]
            with pytest.raises(MCPError) as refusal:
                await agent.read(f"skill://outer/{path}")
            assert "notes.md" in hints[0] and "zebra" not in str([*hints, refusal.value])

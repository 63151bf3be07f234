"""Saving into a project, moving in and out of one, and managing the list."""

import pytest

from support.cli import run_cli
from support.git import commit_all, git
from support.projects import follow_call, make_repository, teach
from support.skills import live_files, make_skill, skill_text, tree

pytestmark = pytest.mark.anyio


@pytest.fixture
def blog(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := make_repository(tmp_path / "blog", "https://me:s3cret@example.invalid/me/blog.git"))
    return folder


def ids(cli, *options):
    return [each["id"] for each in cli("list", *options, "--json").json if each["origin"] != "bundled"]


def entries(cli, *options):
    return cli("memory", "show", *options, "--json").json["entries"]


async def test_a_write_without_scope_is_global_and_offers_the_move(blog, connect, cli, home):
    async with connect() as agent:
        remembered = await agent.ok("memory", action="add", content='Deploy "straight" from main.')
        created = await agent.ok("skill_manage", action="create", name="deploy", content=skill_text("deploy"))
        assert (entries(cli), ids(cli, "--scope", "global")) == (['Deploy "straight" from main.'], ["deploy"])
        assert not (home / "projects.toml").exists()
        await follow_call(agent, remembered, 'memory(action="move"')
        await follow_call(agent, created, 'skill_manage(action="move"')
    assert (entries(cli), ids(cli, "--scope", "global")) == ([], [])
    assert entries(cli, "--scope", "project") == ['Deploy "straight" from main.']
    assert [(each["id"], each["project"]) for each in cli("list", "--scope", "project", "--json").json] == [
        ("@blog/deploy", "blog")
    ]
    assert (home / "projects.toml").read_text(encoding="utf-8").split() == [
        "[blog]",
        "remote",
        "=",
        '"example.invalid/me/blog"',
    ]


def test_a_person_adds_moves_and_removes_a_projects_entries(blog, cli):
    cli("memory", "add", "Use pnpm.", "--scope", "project")
    cli("memory", "move", "pnpm", "--scope", "global")
    assert (entries(cli), entries(cli, "--scope", "project")) == (["Use pnpm."], [])
    cli("undo")
    assert "use the scope `project`" in cli("memory", "remove", "pnpm", code=1).err
    cli("memory", "remove", "pnpm", "--scope", "project")
    assert (entries(cli), entries(cli, "--scope", "project")) == ([], [])
    assert "a project has none" in cli("memory", "add", "x", "--target", "user", "--scope", "project", code=1).err


async def test_a_project_has_limits_of_its_own(blog, connect):
    async with connect() as agent:
        await agent.ok("memory", action="add", content="a " * 1_090)
        await agent.ok("memory", action="add", content="b " * 1_090, scope="project")
        assert "@blog/MEMORY.md" in await agent.error("memory", action="add", content="c " * 20, scope="project")


async def test_no_move_or_scope_gets_round_a_pin(blog, connect, cli, home):
    async with connect() as agent:
        for name in ("deploy", "release"):
            await agent.ok("skill_manage", action="create", name=name, content=skill_text(name))
        cli("pin", "deploy")
        before = live_files(home)
        for arguments in (
            {"action": "create", "name": "deploy", "content": skill_text("deploy"), "scope": "project"},
            {"action": "create", "name": "deploy", "content": skill_text("deploy"), "category": "@blog"},
            {"action": "move", "name": "deploy", "to": "@blog/"},
            {"action": "move", "name": "release", "to": "@blog/deploy"},
        ):
            assert "pinned" in await agent.error("skill_manage", **arguments)
    assert live_files(home) == before


async def test_a_staged_write_lands_in_its_project_wherever_it_is_approved(blog, connect, cli, home, monkeypatch):
    (home / "config.toml").write_text('writes = "review"\n', encoding="utf-8")
    async with connect() as agent:
        await teach(agent, "zebra")
    monkeypatch.chdir(home.parent)
    for dream in sorted(path.name for path in (home / "dreams").iterdir()):
        cli("dream", "approve", dream, "all")
        cli("dream", "apply", dream)
    monkeypatch.chdir(blog)
    assert (ids(cli), entries(cli, "--scope", "project")) == (["@blog/deploy"], ["Deploy with zebra only."])


async def test_a_repositorys_own_skills_reach_only_its_checkout_and_are_never_written(
    blog, connect, cli, tmp_path, monkeypatch
):
    git(tmp_path, "clone", "-q", blog, clone := tmp_path / "clone")
    make_skill(blog / ".claude/skills", "publish", "Publish the zebra pages.")
    before = tree(blog)
    async with connect() as agent:
        assert "@blog/publish" in await agent.ok("skill_view")
        assert "@blog/publish" in await agent.ok("skill_search", query="publish the zebra pages")
        assert "read-only" in await agent.ok("skill_view", name="publish")
        assert "read-only" in await agent.error(
            "skill_manage", action="patch", name="publish", old_string="Steps", new_string="x"
        )
        assert ids(cli, "--scope", "project") == ["@blog/publish"]
        cli("copy", "publish", "@blog/draft")
        cli("disable", "publish")
        await agent.error("skill_view", name="@blog/publish")
        cli("enable", "publish")
    assert [each["name"] for each in cli("project", "list", "--json").json] == ["blog"]
    for folder in (clone, tmp_path):
        monkeypatch.chdir(folder)
        async with connect() as agent:
            found = await agent.ok("skill_view") + await agent.ok("skill_search", query="publish the zebra pages")
            assert "@blog/publish" not in found + agent.client.instructions
            assert ("@blog/draft" in found) == (folder == clone)
            await agent.error("skill_view", name="@blog/publish")
    assert tree(blog) == before


async def test_a_repositorys_own_skill_is_off_in_all_its_checkouts(blog, connect, cli, tmp_path, monkeypatch):
    async def opens_in(folder):
        monkeypatch.chdir(folder)
        async with connect() as agent:
            return not (await agent.call("skill_view", name="publish")).is_error

    make_skill(blog / ".agents/skills", "publish")
    commit_all(blog)
    git(blog, "worktree", "add", "-q", earlier := tmp_path / "earlier")
    assert await opens_in(earlier) and await opens_in(blog)
    cli("disable", "publish", "--scope", "project")
    git(blog, "worktree", "add", "-q", later := tmp_path / "later")
    assert [await opens_in(folder) for folder in (blog, earlier, later)] == [False] * 3
    cli("project", "rename", "blog", "site")
    assert [await opens_in(folder) for folder in (blog, earlier, later)] == [False] * 3
    cli("enable", "publish")
    assert [await opens_in(folder) for folder in (blog, earlier, later)] == [True] * 3
    cli("undo")
    assert [await opens_in(folder) for folder in (blog, earlier, later)] == [False] * 3


def test_the_users_folder_is_a_project_once_it_is_added_even_with_a_repository_of_dotfiles(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := make_repository(tmp_path / "me", "https://example.invalid/me/dotfiles.git"))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder))
    cli("memory", "add", "Uses zsh.", "--scope", "project", code=1)
    cli("project", "add", folder)
    cli("memory", "add", "Uses zsh.", "--scope", "project")
    assert [(each["name"], each["current"]) for each in cli("project", "list", "--json").json] == [("me", True)]


async def test_a_folder_becomes_a_project_and_a_rename_takes_all_along(connect, cli, tmp_path, monkeypatch, make_skill):
    (notes := tmp_path / "notes/2026").mkdir(parents=True)
    make_skill("review")
    cli("project", "add", notes.parent)
    monkeypatch.chdir(notes)
    cli("disable", "review", "--scope", "project")
    async with connect() as agent:
        await teach(agent, "zebra")
        cli("project", "rename", "notes", "diary")
        index = await agent.ok("skill_view")
        assert all(text in index for text in ("@diary/deploy", "Deploy with zebra only.", "zebra.internal"))
        assert "- review" not in index
        assert "@diary/deploy" in await agent.ok("skill_view", name="@notes/deploy")
        cli("undo")
        assert "@notes/deploy" in await agent.ok("skill_view")


async def test_a_restored_backup_has_its_projects(blog, connect, cli, tmp_path):
    from support.agent import in_process

    async with connect() as agent:
        await teach(agent, "zebra")
    cli("backup", tmp_path / "home.tar.gz")
    run_cli("backup", tmp_path / "home.tar.gz", "--restore", home=tmp_path / "restored")
    async with in_process(tmp_path / "restored") as agent:
        assert "Deploy with zebra only." in agent.client.instructions
        assert "@blog/deploy" in await agent.ok("skill_view", name="deploy")


async def test_namesakes_in_two_projects_are_neither_twins_nor_ambiguous(blog, connect, cli, tmp_path, monkeypatch):
    for folder in (blog, make_repository(tmp_path / "shop")):
        monkeypatch.chdir(folder)
        async with connect() as agent:
            await teach(agent, "zebra")
    assert cli("curate", "overlaps", "--json").json == []
    assert "is shared by" not in cli("doctor", "--all").out
    assert [each["id"] for each in cli("export", tmp_path / "out", "deploy", "--json").json["exported"]] == [
        "@shop/deploy"
    ]
    async with connect() as agent:
        refusal = await agent.error("skill_manage", action="delete", name="deploy", absorbed_into="@blog/deploy")
        assert "not of the same project" in refusal
        content = skill_text("deploy", "Deploy the site by the zebra route.", "Deploy the site by the zebra route.")
        reply = await agent.ok("skill_manage", action="create", name="deploy", content=content)
        assert "A near twin exists: @shop/deploy" in reply and "absorbed_into" not in reply
    assert not any("Recorded" in each["summary"] for each in cli("digest", "--json").json["learned"])


async def test_an_agent_saves_a_script_by_its_path(blog, connect, home, tmp_path):
    (blog / "ship.sh").write_bytes(script := b"#!/bin/sh\necho caf\xc3\xa9\n")
    (blog / ".env").write_text("A=1\n", encoding="utf-8")
    (tmp_path / "outside.sh").write_text("echo\n", encoding="utf-8")
    saving = {"action": "write_file", "name": "deploy", "file_path": "scripts/ship.sh"}
    async with connect() as agent:
        await teach(agent, "zebra")
        await agent.ok("skill_manage", **saving, from_path="ship.sh")
        assert (home / "skills/@blog/deploy/scripts/ship.sh").read_bytes() == script
        assert "outside the folders" in await agent.error("skill_manage", **saving, from_path="../outside.sh")
        assert "such as .env" in await agent.error("skill_manage", **saving, from_path=".env")
        assert "Cannot read" in await agent.error("skill_manage", **saving, from_path="missing.sh")

# ruff: noqa: E501
import json
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from skillkeep.core.errors import RefusedError
from skillkeep.core.library.callers.access import Actor
from skillkeep.core.library.callers.agent_paths import agent_path
from skillkeep.core.library.notice import notice
from skillkeep.core.library.overview.gather import quick_overview
from skillkeep.tools.instructions import instructions
from skillkeep.tools.replies.wording import notice_line
from support.projects import make_repository
from support.skills import skill_text

OWNER = Actor("agent", "test")


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.fixture
def remembering(home):
    files = {
        "memories/USER.md": "Likes short answers.",
        "memories/MEMORY.md": "Builds use make.\n§\nStaging resets on Mondays.",
        "memories/facts.jsonl": '{"key": "tone", "value": "casual"}\n',
        "guidance/tiny.md": "Call one tool at a time.\n",
    }
    put(home, files)


async def test_a_new_connection_is_told_the_core_guidance_profile_and_memory(make_skill, connect, remembering, era):
    make_skill("ops/deploy")
    async with connect() as agent:
        await agent.ok("skill_view", name="deploy")
    async with connect(era=era, model="tiny") as agent:
        assert agent.client.instructions == snapshot("""\
Skillkeep holds this user's skills and memory. Call skill_view once at the start. Before each task call skill_search, then open and follow what fits. Afterwards save what you learned with skill_manage or memory.

This is the user's personal library. If a team's is connected too, what teammates need belongs there.

## Core skills (open with skill_view)
- ops/deploy: Use when working on deploy.

## Tool-use guidance
Call one tool at a time.
General rule (not measured): Carry out the plan, and plan again only when something has changed.

## User profile
- Likes short answers.

## Memory
- Builds use make.
- Staging resets on Mondays.\
""")
        assert len(agent.client.instructions.splitlines()[0]) <= 250


async def test_a_bare_view_adds_facts_and_the_named_models_guidance(connect, remembering):
    async with connect() as agent:
        text = await agent.ok("skill_view", model="tiny")
        assert text[text.index("## Tool-use guidance") :] == snapshot("""\
## Tool-use guidance
Call one tool at a time.
General rule (not measured): Carry out the plan, and plan again only when something has changed.

## User profile
- Likes short answers.

## Memory
- Builds use make.
- Staging resets on Mondays.

## Newest facts (memory(action="read", target="fact") gives all)
{"key": "tone", "value": "casual"}\
""")
        assert "Likes short" not in await agent.ok("skill_view", category="/")


@pytest.mark.parametrize("scope", ["read", "propose", "write"])
async def test_only_an_owner_sees_the_profile(connect, remembering, scope):
    async with connect(scope=scope) as agent:
        for text in (agent.client.instructions, await agent.ok("skill_view")):
            assert "Builds use make." in text
            assert "Likes short" not in text


@pytest.mark.parametrize("entry", [20, 300, 5000])
async def test_instructions_fit_and_name_what_they_leave_out(home, make_skill, library, entry):
    entries = [f"{n} {'x' * entry} end" for n in range(5000 // entry)]
    put(home, {"memories/USER.md": "\n§\n".join(entries), "memories/MEMORY.md": "\n§\n".join(entries)})
    put(home, {"guidance/tiny.md": "g" * 1500})
    for n in range(8):
        make_skill(f"skill-{n}", description="Long. " * 150)
        await library.use(await library.resolve(f"skill-{n}"))
    await library.store.db.set("curator", {"review_due": True})
    text = instructions(await quick_overview(library, OWNER, "tiny"))
    assert len(text) <= 4000
    assert all(
        part in text
        for part in ("skill-7", "g" * 1500, 'memory(action="read", target="user")', 'memory(action="read")')
    )
    assert all(line.endswith(" end") for line in text.splitlines() if "xx" in line)
    assert text.splitlines()[-1].startswith("Notice: ")


async def test_instructions_scan_nothing_and_still_name_the_configured_core(home, make_skill, library):
    make_skill("ops/deploy")
    put(home, {"config.toml": 'core = ["deploy"]'})
    assert "\n- deploy\n" in instructions(await quick_overview(library, OWNER, None))
    assert not (home / "skillkeep.db").exists()
    await library.fresh()
    assert "\n- ops/deploy: Use when" in instructions(await quick_overview(library, OWNER, None))


async def test_an_unreadable_memory_file_is_named_and_stops_nothing(home, connect, remembering):
    (home / "memories/MEMORY.md").write_bytes(bytes(64))
    async with connect() as agent:
        for text in (agent.client.instructions, await agent.ok("skill_view")):
            assert "MEMORY.md cannot be read" in text
            assert "Likes short answers." in text


async def test_the_notice_is_one_line_and_old_news_leaves_it(make_skill, cli, connect, library, clock):
    for name in ("old", "back", "unwanted"):
        make_skill(name)
    cli("archive", "unwanted")
    cli("adopt", "old")
    async with connect() as agent:
        await agent.ok("curate", action="archive", name="old")
    assert notice_line(await notice(library)) == ""
    news = {"archived": ["old", "back", "unwanted"], "archived_at": clock().timestamp()}
    await library.store.db.set("curator", {"review_due": True, "review_error": "Refused.\nTwice.", **news})
    assert notice_line(await notice(library)) == snapshot(
        'Notice: the last unattended review failed: ask the user to run `skillkeep curate status`; a review of the library is due: call curate(action="review"); 1 unused skill was archived (old): curate(action="restore", name="<id>") undoes it.'
    )
    await library.store.db.set("curator", {"review_due": True, "paused": True, **news})
    clock.advance(days=4)
    assert notice_line(await notice(library)) == ""


@pytest.fixture
def project(tmp_path):
    files = {
        "AGENTS.md": "Above the repository.",
        "repo/.git": "gitdir: elsewhere",
        "repo/AGENTS.md": "Root rules.",
        "repo/CLAUDE.md": "Shadowed.",
        "repo/app/claude.md": "App rules.",
        "repo/app/api/HARNESS.md": "API rules.",
        "repo/docs/AGENTS.md": "A sibling.",
        "plain/AGENTS.md": "Plain rules.",
        "plain/sub/notes.txt": "",
    }
    put(tmp_path / "work", files)
    return tmp_path / "work"


async def project_part(agent, workdir):
    text = await agent.ok("skill_view", workdir=str(workdir))
    return text[text.index("## Project") :]


async def test_workdir_brings_instructions_from_the_git_root_down(project, connect, monkeypatch):
    monkeypatch.chdir(project / "repo/app")
    async with connect() as agent:
        assert (await project_part(agent, "api")).replace(str(project), "") == snapshot("""\
## Project instructions from /repo/AGENTS.md
Root rules.

## Project instructions from /repo/app/claude.md
App rules.

## Project instructions from /repo/app/api/HARNESS.md
API rules.\
""")
        refusal = await agent.ok("skill_view", workdir="../docs")
        assert refusal.startswith("# Skills")
        assert "outside the folders" in refusal
        assert "A sibling." not in refusal
        assert "does not exist" in await agent.ok("skill_view", workdir="missing")
        assert "is not a path" in await agent.ok("skill_view", workdir="a\0b")
        assert (await project_part(agent, "..")).endswith("Root rules.")


async def test_an_override_wins_and_imports_stay_inside_the_project(project, connect, monkeypatch):
    rules = "See @docs/style.md. Not `@docs/AGENTS.md`, a@docs/AGENTS.md, @../plain/AGENTS.md, @away.md or @.env\n"
    fenced = "```\n@docs/AGENTS.md\n```\n"
    files = {"AGENTS.override.md": rules + fenced, "docs/style.md": "Tabs. @deep.md", "docs/deep.md": "@style.md"}
    put(project / "repo", files | {".env": "KEY=hunter2"})
    (project / "repo/away.md").symlink_to(project / "plain/AGENTS.md")
    monkeypatch.chdir(project)
    async with connect() as agent:
        text = await project_part(agent, "repo")
    shown = [Path(line.split(" from ")[1]).name for line in text.splitlines() if line.startswith("## Project")]
    assert shown == ["AGENTS.override.md", "style.md", "deep.md"]


async def test_outside_git_only_the_folders_own_file_counts(project, connect, monkeypatch):
    monkeypatch.chdir(project)
    async with connect() as agent:
        assert (await project_part(agent, "plain")).endswith("\nPlain rules.")
        assert "None:" in await project_part(agent, "plain/sub")


async def test_a_remote_client_sees_no_file_outside_agent_paths(home, project, connect, monkeypatch):
    monkeypatch.chdir(project)
    put(home, {"config.toml": f"agent_paths = [{json.dumps(str(project / 'repo/app'))}]"})
    (project / "repo/app/api/AGENTS.md").symlink_to(project / "plain/AGENTS.md")
    (project / "repo/app/away").symlink_to(project / "plain")
    async with connect(scope="owner") as agent:
        text = await project_part(agent, project / "repo/app/api")
        assert "App rules." in text
        assert "Root rules." not in text
        assert "Plain rules." not in text
        for workdir in (project / "plain", project / "repo/app/away", project / "missing", "repo/app"):
            text = await agent.ok("skill_view", workdir=str(workdir))
            assert "agent_paths" in text
            assert "rules." not in text


async def test_a_users_folder_kept_in_git_is_not_opened_by_a_project_in_it(user_home, connect, monkeypatch):
    (user_home / ".git").mkdir()
    (user_home / "project").mkdir()
    (user_home / "diary.txt").write_bytes(b"Dear diary.")
    (user_home / "project/AGENTS.md").symlink_to("../diary.txt")
    monkeypatch.chdir(user_home / "project")
    async with connect() as agent:
        assert "Not shown: it is a link" in await project_part(agent, ".")


async def test_the_root_and_the_users_folder_are_no_working_directory(library, user_home):
    for cwd in (user_home, user_home.parent, Path(user_home.anchor)):
        with pytest.raises(RefusedError, match="agent_paths"):
            agent_path(library, str(user_home / "notes"), cwd)
    assert agent_path(library, "notes", user_home / "project") == user_home.resolve() / "project/notes"


async def test_the_notice_names_no_archived_skill_of_another_project(connect, library, clock, tmp_path, monkeypatch):
    folders = [make_repository(tmp_path / name) for name in ("blog", "shop")]
    monkeypatch.chdir(folders[0])
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="post", scope="project", content=skill_text("post"))
        await agent.ok("skill_manage", action="delete", name="post")
    await library.store.db.set("curator", {"archived": ["@blog/post"], "archived_at": clock().timestamp()})
    assert "@blog/post" in notice_line(await notice(library))
    for folder, is_told in zip([*folders, tmp_path], [True, False, False], strict=True):
        monkeypatch.chdir(folder)
        async with connect() as agent:
            assert ("@blog/post" in agent.client.instructions) == is_told

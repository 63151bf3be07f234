import pytest

from skillkeep.core import limits

RULE = "No! Never use npm in this repo, remember that"


@pytest.fixture
def blog(tmp_path, monkeypatch):
    (tmp_path / "blog" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "blog")


async def suggested(agent, prompt):
    return await agent.ok("skill_search", query=prompt, suggest=True)


async def test_a_lasting_instruction_draws_one_line_that_names_the_scope(connect, blog):
    async with connect() as agent:
        (line,) = (await suggested(agent, RULE)).splitlines()
        assert line.startswith("Lesson: ") and 'target="memory", scope="project"' in line
        assert 'target="user", scope="global"' in await suggested(agent, "From now on, answer in French.")
        assert await suggested(agent, "Fix the build.") == ""
        assert await suggested(agent, f"<task-notification>{RULE}</task-notification>") == ""


async def test_outside_a_project_it_is_global_and_broken_cues_do_not_stop_it(connect, home, monkeypatch, cli):
    monkeypatch.chdir(home.parent)
    (home / "cues.txt").write_text("oops (", encoding="utf-8")
    async with connect() as agent:
        assert 'scope="global"' in await suggested(agent, RULE)
    assert "cues.txt, line 1" in cli("doctor", code=None).out


async def test_what_memory_holds_is_quoted_and_counted_and_the_prompt_is_not_kept(connect, blog, cli, home):
    entry = "Never use npm here. Use pnpm."
    async with connect() as agent:
        await agent.ok("memory", action="add", target="memory", scope="project", content=entry)
        for prompt in (RULE, "How many times do I have to tell you? Don't ever use npm."):
            line = await suggested(agent, prompt)
            assert line.startswith("Lesson: ") and entry in line and "memory(" not in line
        assert "memory(" in await suggested(agent, "From now on, always use npm.")
    assert cli("digest", "--json").json["repeats"] == [{"text": entry, "count": 2}]
    assert not any(b"remember that" in path.read_bytes() for path in home.glob("*.db*"))


async def test_a_token_that_cannot_save_is_not_asked_to_or_shown_the_profile(connect, dreams):
    dreams.write("Never use npm.", "memories/USER.md")
    async with connect(scope="read") as agent:
        assert await suggested(agent, RULE) == ""


async def test_it_shares_the_room_with_suggested_skills(connect, make_skill, blog):
    for name in "abc":
        make_skill(f"rotate-database-password-{name}", "Rotate the staging database password. " * 20)
    async with connect() as agent:
        await agent.ok("skill_search", query="warm up")
        text = await suggested(agent, "Always rotate the staging database password.")
    assert [line[:2] for line in text.splitlines()] == ["Sa", "- ", "- ", "- ", "Le"]
    assert len(text) <= limits.SUGGESTION_CHARACTERS

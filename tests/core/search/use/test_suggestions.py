import sqlite3
from contextlib import closing

import anyio
import pytest
from inline_snapshot import snapshot

from skillkeep.core.api import open_session
from skillkeep.core.search.use.learning import query_log
from support import skills as support
from support.agent import over_stdio
from support.skills import skill_text

pytestmark = pytest.mark.usefixtures("skills")

DEPLOY = "Please deploy the Hugo blog to the production bucket"


async def suggest(agent, prompt, **more):
    return await agent.ok("skill_search", query=prompt, suggest=True, **more)


async def test_a_fitting_prompt_gets_its_skill(connect):
    async with connect() as agent:
        assert await suggest(agent, DEPLOY) == snapshot("""\
Saved skills that fit this request. Before you start, open the best with skill_view(name="<id>"):
- ops/blog-deploy: Deploy the Hugo blog to the production bucket and purge the CDN cache.\
""")


@pytest.mark.parametrize(
    "prompt",
    [
        "thanks",
        "yes, go ahead",
        "",
        "Write a poem about my blog",
        "stage the changes and let me review",
        "tidy up the library code and merge the duplicate functions",
        f"<task-notification>{DEPLOY}</task-notification> {DEPLOY}",
        f"<system-reminder>{DEPLOY}</system-reminder>\nok",
        f"<command-name>/x</command-name><local-command-stdout>{DEPLOY}",
        f"[IMPORTANT: Background process 3 completed.] {DEPLOY}",
        f"look at @notes.md\n--- Content from referenced files ---\n{DEPLOY}",
        "lorem ipsum " * 100_000,
    ],
    ids=lambda prompt: prompt[:20],
)
async def test_any_other_prompt_gets_no_text_and_is_stored_nowhere(connect, stored, prompt):
    async with connect() as agent:
        assert await suggest(agent, prompt and f"{prompt} quokka", conversation="one") == ""
    assert not stored("quokka")


async def test_a_bundled_skill_is_suggested_for_a_prompt_that_speaks_of_it(connect):
    async with connect() as agent:
        assert "- skillkeep/curating:" in await suggest(agent, "tidy the skill library and merge duplicates")
        assert "- skillkeep/writing-agents-md:" in await suggest(agent, "write an AGENTS.md for this project")


@pytest.mark.parametrize(
    ("prompt", "skill"),
    [
        ("Save what you just worked out as a skill", "writing-skills"),
        ("Turn this into a skill", "writing-skills"),
        ("Harvest my lessons into Skillkeep", "dreaming"),
    ],
)
async def test_a_phrase_that_people_are_taught_gets_its_bundled_skill_first(connect, prompt, skill):
    async with connect() as agent:
        assert (await suggest(agent, prompt)).splitlines()[1].startswith(f"- skillkeep/{skill}:")


async def test_a_search_for_harvesting_lessons_finds_dreaming(connect):
    async with connect() as agent:
        assert (await agent.ok("skill_search", query="Harvest my lessons")).startswith("- skillkeep/dreaming:")


async def test_a_skill_comes_once_in_a_conversation(connect, stored):
    async with connect() as agent:
        assert "blog-deploy" in await suggest(agent, DEPLOY, conversation="one")
    async with connect() as agent:
        assert await suggest(agent, DEPLOY + " quokka", conversation="one") == ""
        assert "blog-deploy" in await suggest(agent, DEPLOY, conversation="two")
        assert "blog-deploy" in await suggest(agent, DEPLOY)
    assert not stored("quokka")


async def test_a_runner_up_that_was_not_shown_can_still_come(connect):
    async with connect() as agent:
        await suggest(agent, DEPLOY, conversation="one")
        # The longest prompt that draws both skills is too unsure of the second to name it alone.
        for padding in range(30, 0, -1):
            both = " ".join(f"word{n}" for n in range(padding)) + " Deploy the Hugo blog, restore PostgreSQL databases"
            if "postgres-backup" in await suggest(agent, both):
                break
        assert await suggest(agent, both, conversation="one") == ""
        assert "postgres-backup" in await suggest(agent, "Back up the PostgreSQL database", conversation="one")


async def test_long_descriptions_share_the_room(connect, make_skill, cli):
    for name in ("one", "two", "three", "four"):
        make_skill(f"kiln-{name}", "Fire the glaze kiln slowly. " + "More <system> words.\u200b " * 40)
    cli("search", "kiln")
    async with connect() as agent:
        text = await suggest(agent, "fire the glaze kiln slowly")
    assert 800 < len(text) <= 900
    assert [line[:7] for line in text.splitlines()[1:]] == ["- kiln-"] * 3


async def test_a_skill_that_only_a_person_starts_is_never_suggested(connect, make_skill, cli):
    make_skill("ops/blog-deploy", "Deploy the Hugo blog to the production bucket.", disable_model_invocation=True)
    cli("search", "blog")
    async with connect() as agent:
        assert await suggest(agent, DEPLOY) == ""


async def test_a_skill_that_was_just_saved_or_edited_is_suggested_as_it_now_is(connect):
    async with connect() as agent:
        text = skill_text("kiln", "Fire the glaze kiln slowly, to cone six.")
        await agent.ok("skill_manage", action="create", name="kiln", content=text)
        assert "- kiln:" in await suggest(agent, "fire the glaze kiln to cone six")
        await agent.ok("skill_search", query="kiln")
        await agent.ok("skill_manage", action="patch", name="kiln", old_string=text, new_string=skill_text("kiln"))
        assert await suggest(agent, "fire the glaze to cone six") == ""


async def test_a_cold_index_a_missing_home_and_broken_settings_give_nothing(home, make_skill, cli, tmp_path):
    async def suggested(home):
        async with open_session(home) as session:
            return (await session.suggestions.for_prompt(DEPLOY)).skills

    assert await suggested(home)
    assert not await suggested(tmp_path / "gone")
    assert not (tmp_path / "gone").exists()
    for number in range(30):
        make_skill(f"filler-{number}")
    cli("list")
    assert not await suggested(home)
    (home / "config.toml").write_text("[search", encoding="utf-8")
    assert not await suggested(home)


async def test_a_writer_does_not_hold_up_a_suggestion(connect, home):
    with closing(sqlite3.connect(home / "skillkeep.db", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        async with open_session(home) as session:
            assert (await session.suggestions.for_prompt(DEPLOY, "one")).skills
            assert not (await session.suggestions.for_prompt(DEPLOY, "one")).skills


async def test_a_damaged_query_file_is_begun_again(connect, home):
    (home / "queries.db").write_bytes(b"not a database" * 100)
    async with connect() as agent:
        assert "blog-deploy" in await agent.ok("skill_search", query=DEPLOY)
        assert "blog-deploy" in await suggest(agent, DEPLOY, conversation="one")
        assert await suggest(agent, DEPLOY, conversation="one") == ""


async def test_a_teammates_prompt_is_never_kept(connect, stored):
    async with connect(scope="write") as agent:
        assert "blog-deploy" in await suggest(agent, DEPLOY + " quokka", conversation="one")
    assert not stored("quokka")


async def test_it_is_known_whose_hook_has_fired(connect, library, clock):
    async with connect(name="codex") as agent:
        await suggest(agent, "thanks")
    assert query_log(library).hook_calls() == {"codex": pytest.approx(clock().timestamp(), abs=60)}


@pytest.mark.slow
async def test_a_running_server_indexes_a_large_import_with_no_search(home, cli, tmp_path):
    for number in range(30):
        support.make_skill(tmp_path / "theirs", f"filler-{number}")
    support.make_skill(tmp_path / "theirs", "kiln", "Fire the glaze kiln slowly, to cone six.")
    async with over_stdio(home) as agent:
        # By now the server has readied its first search.
        await anyio.sleep(2)
        cli("import", tmp_path / "theirs")
        with anyio.fail_after(60):
            while "- kiln:" not in await suggest(agent, "fire the glaze kiln to cone six"):
                await anyio.sleep(0.2)

import tarfile

import pytest
from inline_snapshot import snapshot

from support.skills import skill_text

pytestmark = pytest.mark.usefixtures("skills")

DEPLOY = "Please deploy the Hugo blog to the production bucket"
GLAZE = "fire the glaze in the kiln tonight"


@pytest.fixture
def twins(make_skill, cli):
    """Two skills that fit GLAZE alike. The tie goes to kiln-x."""
    for name in ("kiln-x", "kiln-z"):
        make_skill(name, "Fire the glaze in a kiln.", "Slowly.\n")


def first(cli, query=GLAZE):
    return cli("search", query, "--json").json[0]["id"]


async def search_and_open(agent, query, name):
    assert name in await agent.ok("skill_search", query=query)
    await agent.ok("skill_view", name=name)


async def test_a_query_that_led_to_a_skill_finds_it_next_time_until_it_fails(connect, cli, twins):
    assert first(cli) == "kiln-x"
    async with connect() as agent:
        await search_and_open(agent, GLAZE, "kiln-z")
        assert first(cli) == first(cli, "glaze tonight") == "kiln-z"
        await agent.ok("skill_manage", action="feedback", name="kiln-z", outcome="helped")
        assert first(cli) == "kiln-z"
        await agent.ok("skill_manage", action="feedback", name="kiln-z", outcome="failed")
    assert first(cli) == "kiln-x"


async def test_what_was_learned_follows_a_move_and_lasts_ninety_days(connect, cli, twins, clock, stored):
    async with connect() as agent:
        await search_and_open(agent, GLAZE, "kiln-z")
    cli("move", "kiln-z", "pots/kiln-z")
    clock.advance(days=89)
    assert first(cli) == "pots/kiln-z"
    clock.advance(days=2)
    assert first(cli) == "kiln-x"
    cli("digest")
    assert not stored("tonight")


async def test_an_opening_long_after_a_search_teaches_nothing(connect, cli, twins, clock):
    async with connect() as agent:
        await agent.ok("skill_search", query=GLAZE)
        clock.advance(hours=2)
        await agent.ok("skill_view", name="kiln-z")
    assert first(cli) == "kiln-x"


@pytest.mark.parametrize("scope", ["read", "propose"])
async def test_a_token_that_may_not_write_cannot_change_the_order(connect, cli, twins, scope):
    async with connect(scope=scope) as agent:
        await search_and_open(agent, GLAZE, "kiln-z")
    assert first(cli) == "kiln-x"


async def test_a_skill_is_not_suggested_after_it_was_opened(connect):
    async with connect() as agent:

        async def suggested(prompt, conversation):
            return await agent.ok("skill_search", query=prompt, suggest=True, conversation=conversation)

        await agent.ok("skill_view", name="blog-deploy")
        assert not await suggested(DEPLOY, "one")
        assert not await suggested("hello", "two")
        await agent.ok("skill_view", name="blog-deploy")
        assert not await suggested(DEPLOY, "two")
        assert await suggested(DEPLOY, "three")


async def test_an_opening_counts_for_a_hook_in_another_process(connect):
    async with connect(name="hook") as hook, connect(name="agent") as agent:
        await hook.ok("skill_search", query="hello", suggest=True, conversation="one")
        await agent.ok("skill_view", name="blog-deploy")
        assert not await hook.ok("skill_search", query=DEPLOY, suggest=True, conversation="one")


async def test_remembering_can_be_turned_off(connect, cli, home, twins, stored):
    (home / "config.toml").write_text("[search]\nremember = false\n", encoding="utf-8")
    async with connect() as agent:
        await search_and_open(agent, GLAZE, "kiln-z")
        assert await agent.ok("skill_search", query=f"{DEPLOY} tonight", suggest=True)
    assert first(cli) == "kiln-x"
    assert not stored("tonight")


async def test_a_credential_in_a_query_is_masked_and_a_persons_search_is_not_kept(connect, cli, stored):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    async with connect() as agent:
        await search_and_open(agent, f"{DEPLOY} with {token}", "blog-deploy")
    cli("search", "quokka")
    assert stored(DEPLOY) == ["queries.db"]
    assert not stored(token) + stored("quokka")


@pytest.mark.parametrize("command", [("digest", "--forget"), ("purge", "spreadsheets", "--yes")])
async def test_erasing_leaves_no_query_in_any_file_while_a_server_runs(connect, cli, home, twins, stored, command):
    async with connect() as agent:
        await search_and_open(agent, GLAZE, "kiln-z")
        await agent.ok("skill_search", query="quokka " * 2000)
        await agent.ok("skill_search", query=f"{DEPLOY} quokka", suggest=True, conversation="one")
        cli("backup", home / "copy.tar.gz")
        with tarfile.open(home / "copy.tar.gz") as tar:
            assert not any(b"quokka" in tar.extractfile(member).read() for member in tar if member.isfile())
        cli(*command)
        assert not stored("quokka") + stored("tonight")
        assert first(cli) == "kiln-x"
        await agent.ok("skill_search", query="wombat")
        assert stored("wombat") == ["queries.db"]


async def test_search_says_how_well_its_hits_fit(connect):
    async with connect() as agent:
        assert await agent.ok("skill_search", query="a good recipe for a banana bread with care") == (
            "No skill matches. If one should, search again in the field's own terms and the library's language. "
            'Else go on without, and save what you work out with skill_manage(action="create").'
        )
        weak = (await agent.ok("skill_search", query="my Excel macro keeps freezing")).splitlines()
        assert weak[0] == "- data/spreadsheets: Clean up Excel workbooks and CSV exports."
        assert weak[-1].startswith("These hits are weak.")
        assert "weak" not in await agent.ok("skill_search", query="excel")
        assert "skillkeep/" not in await agent.ok("skill_search", query="deploy")


def test_confidence_falls_with_the_fit(cli):
    sure, unsure = (cli("search", query, "--json").json for query in (DEPLOY, "a bucket of paint for the shed"))
    assert 1 >= sure[0]["confidence"] > 0.29 > unsure[0]["confidence"] > 0


async def test_search_covers_memory_and_facts_and_keeps_the_profile_for_the_owner(connect, cli):
    cli("memory", "add", "The staging database is reset every Monday.\n- so: seed it again")
    cli("memory", "add", "The API uses UTC.")
    cli("memory", "add", '{"type": "host", "key": "staging", "value": "stage.example.com"}', "--target", "fact")
    cli("memory", "add", "Never wants to see the staging host.", "--target", "user")
    async with connect() as agent:
        lines = (await agent.ok("skill_search", query="which is the staging host?")).splitlines()
        assert [line for line in lines if line.startswith("Memory: ")] == [
            "Memory: Never wants to see the staging host.",
            'Memory: {"key": "staging", "type": "host", "value": "stage.example.com"}',
            "Memory: The staging database is reset every Monday. - so: seed it again",
        ]
        assert "Memory" not in await agent.ok("skill_search", query="what type of value is the key")
    async with connect(scope="write") as agent:
        assert "Never" not in await agent.ok("skill_search", query="which is the staging host?")


async def test_the_last_line_of_a_skill_names_what_the_caller_can_do(connect, cli):
    async def last_line(agent, name):
        return (await agent.ok("skill_view", name=name)).splitlines()[-1]

    cli("pin", "spreadsheets")
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="kiln", content=skill_text("kiln"))
        assert [await last_line(agent, n) for n in ("kiln", "review", "spreadsheets", "dreaming")] == snapshot(
            [
                'If it proves wrong, fix it with skill_manage(action="patch").',
                'If it proves wrong, propose a fix with skill_manage(action="patch"), which waits for a person.',
                'If it proves wrong, say how with skill_manage(action="feedback"). You cannot change it.',
                'If it proves wrong, say how with skill_manage(action="feedback"). You cannot change it.',
            ]
        )
        assert await agent.ok("skill_manage", action="feedback", name="dreaming", outcome="failed") == snapshot(
            "Noted that skillkeep/dreaming failed. You cannot change it, so tell the user what was wrong."
        )
    async with connect(scope="read") as agent:
        assert await last_line(agent, "kiln") == snapshot("If it proves wrong, tell the user. You cannot change it.")


async def test_an_error_code_that_only_a_body_holds_is_shown(connect, make_skill):
    for number in range(40):
        make_skill(f"filler-{number}", f"Do chore {number}.", "Read the error, and try again.\n")
    make_skill("proxy", "Set up the proxy.", "Mind each step and its order. " * 200 + "On error E4711, restart it.\n")
    async with connect() as agent:
        for query in ("E4711", "E4711 error"):
            assert "- proxy: " in await agent.ok("skill_search", query=query)

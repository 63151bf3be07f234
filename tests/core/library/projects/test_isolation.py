"""Two projects share a home, and an agent in one finds no trace of the other."""

import pytest

from support.agent import http_server, over_http, over_stdio
from support.git import git
from support.projects import make_repository, teach

pytestmark = pytest.mark.anyio

BLOG, PAYMENTS = "git@example.invalid:me/blog.git", "https://example.invalid/corp/payments"


@pytest.fixture
async def two(tmp_path, connect, monkeypatch, make_skill):
    """The folders of a blog, taught with the word `zebra`, and of a payments service, taught with `quokka`."""
    make_skill("review", description="Review a change before a deploy.")
    folders = make_repository(tmp_path / "blog", BLOG), make_repository(tmp_path / "payments", PAYMENTS)
    for folder, word in zip(folders, ("zebra", "quokka"), strict=True):
        monkeypatch.chdir(folder)
        async with connect() as agent:
            await teach(agent, word)
            await agent.ok("skill_view", name="deploy")
            await agent.ok("memory", action="add", content="Answer in British English.")
    return folders


async def all_that_is_shown(agent):
    client = agent.client
    return {
        "index": await agent.ok("skill_view"),
        "everything": await agent.ok("skill_view", category="/"),
        "search": await agent.ok("skill_search", query="deploy the site"),
        "view": await agent.ok("skill_view", name="deploy"),
        "prompts": str(await client.list_prompts()),
        "resources": str(await client.list_resources()),
    }


async def assert_sees_only(agent, name, word, other_name, other_word, greeted=True):
    shown = await all_that_is_shown(agent)
    if greeted:
        shown["instructions"] = agent.client.instructions
        assert f"Deploy with {word} only." in agent.client.instructions
    for where, text in shown.items():
        assert word in text, where
        assert other_word not in text, where
        assert f"@{other_name}" not in text.replace("%40", "@"), where
    index = shown["index"]
    assert index.index(f"@{name}/deploy") < index.index("- review")
    assert index.index(f"Deploy with {word} only.") < index.index("Answer in British English.")
    assert f"{word}.internal" in index
    facts = await agent.ok("skill_search", query="staging host")
    assert f"{word}.internal" in facts
    assert other_word not in facts
    assert f"@{other_name}" not in await agent.error("skill_view", name="deplo")


@pytest.mark.parametrize("place", ["top", "subfolder", "worktree", "clone by https", "clone of the folder"])
async def test_each_checkout_gets_its_own_and_the_global(place, two, connect, monkeypatch, tmp_path):
    blog, elsewhere = two[0], tmp_path / "elsewhere"
    if place == "subfolder":
        (elsewhere := blog / "src/pages").mkdir(parents=True)
    elif place == "worktree":
        git(blog, "worktree", "add", "-q", elsewhere)
    elif place.startswith("clone"):
        git(tmp_path, "clone", "-q", blog, elsewhere)
    if place == "clone by https":
        git(elsewhere, "remote", "set-url", "origin", "https://me:s3cret@Example.invalid:443/me/blog/")
    monkeypatch.chdir(blog if place == "top" else elsewhere)
    async with connect() as agent:
        await assert_sees_only(agent, "blog", "zebra", "payments", "quokka")


@pytest.mark.slow
async def test_over_stdio_the_variable_outranks_the_working_directory(two, home):
    async with over_stdio(home, cwd=two[0], env={"CLAUDE_PROJECT_DIR": str(two[1])}, era="legacy") as agent:
        await assert_sees_only(agent, "payments", "quokka", "blog", "zebra")


@pytest.mark.slow
async def test_over_stdio_the_clients_roots_name_the_project(two, home, user_home):
    from mcp_types import ListRootsResult, Root

    async def roots(context):
        return ListRootsResult(roots=[Root(uri=two[0].as_uri())])

    async with over_stdio(home, cwd=user_home, era="legacy", list_roots_callback=roots) as agent:
        await assert_sees_only(agent, "blog", "zebra", "payments", "quokka", greeted=False)
        assert "None: the project has no" in await agent.ok("skill_view", workdir=str(two[0]))


@pytest.mark.slow
async def test_over_http_two_projects_are_served_at_once(two, home):
    with http_server(home) as server:
        async with (
            over_http(f"{server.url}?project=blog", era="legacy") as blog,
            over_http(f"{server.url}?project=git@example.invalid:corp/payments.git") as payments,
            over_http(server.url) as neither,
        ):
            for _ in range(2):
                await assert_sees_only(blog, "blog", "zebra", "payments", "quokka")
                await assert_sees_only(payments, "payments", "quokka", "blog", "zebra")
            assert "/deploy" not in await neither.ok("skill_view")
            assert "Skillkeep-Project" in await neither.error("memory", action="add", content="x", scope="project")


async def test_a_workdir_holds_for_later_calls_unless_it_may_not_be_named(two, connect, monkeypatch, tmp_path):
    monkeypatch.chdir(two[1])
    async with connect() as agent:
        assert "workdir is ignored" in await agent.ok("skill_view", workdir=str(two[0]))
        await assert_sees_only(agent, "payments", "quokka", "blog", "zebra")
    monkeypatch.chdir(tmp_path)
    async with connect() as agent:
        assert "zebra" in await agent.ok("skill_view", workdir="blog")
        await assert_sees_only(agent, "blog", "zebra", "payments", "quokka", greeted=False)


async def test_a_full_id_opens_anywhere_and_an_exact_id_wins(two, connect, make_skill):
    make_skill("ops/deploy", description="The general way.")
    async with connect() as agent:
        assert "zebra" in await agent.ok("skill_view", name="@blog/deploy")
        assert "quokka" in await agent.ok("skill_view", name="deploy")
        make_skill("deploy", description="The global way.")
        opened = await agent.ok("skill_view", name="deploy")
        assert "The global way." in opened
        assert 'skill_view(name="@payments/deploy")' in opened


async def test_an_at_category_that_is_no_project_is_ordinary_and_keeps_its_name(
    tmp_path, connect, make_skill, monkeypatch
):
    make_skill("@blog/style", description="From a package scope.")
    monkeypatch.chdir(make_repository(tmp_path / "blog", BLOG))
    async with connect() as agent:
        await teach(agent, "zebra")
        assert "@me-blog/deploy" in await agent.ok("skill_view")
    monkeypatch.chdir(tmp_path)
    async with connect() as agent:
        index = await agent.ok("skill_view")
        assert "@blog/style" in index
        assert "zebra" not in index


@pytest.mark.parametrize(
    ("text", "slip"), [('```toml\n[a]\npath = "/a"\n```', "Markdown fence"), ('[a]\npath =\xa0"/a"', "no-break space")]
)
def test_a_slip_in_the_list_of_projects_is_named(home, cli, text, slip):
    (home / "projects.toml").write_text(text, encoding="utf-8")
    assert slip in cli("project", "list", code=1).err


async def test_a_broken_list_of_projects_shows_none_of_them_and_says_why(two, home, connect, cli):
    (home / "projects.toml").write_text("[blog\n", encoding="utf-8")
    async with connect() as agent:
        index = await agent.ok("skill_view")
        assert "projects.toml is not valid TOML" in index
        assert "/deploy" not in index
        assert "projects.toml" in await agent.error("memory", action="add", content="x", scope="project")


async def test_finding_a_project_starts_no_process(two, connect, monkeypatch):
    monkeypatch.setattr("subprocess.Popen.__init__", lambda *given, **named: pytest.fail(f"Started {given}"))
    async with connect() as agent:
        await assert_sees_only(agent, "payments", "quokka", "blog", "zebra")

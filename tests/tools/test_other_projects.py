"""What the curator and the list of dreams tell an agent is about its own project and what is global."""

import pytest

from support.curating import NOTHING, configure, fix
from support.dreams import id_in
from support.model import MockModel
from support.projects import make_repository, skill_text, teach

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
async def in_blog(tmp_path, connect, monkeypatch):
    """Works in `blog`. It and `payments` each have a `deploy`, and the memory of `payments` names a global skill."""
    for name, word in (("payments", "quokka"), ("blog", "zebra")):
        monkeypatch.chdir(make_repository(tmp_path / name))
        async with connect() as agent:
            await teach(agent, word)
            if name == "payments":
                await agent.ok("skill_manage", action="create", name="lint", content=skill_text("lint", "Lint it."))
                await agent.ok("memory", action="add", content="Use the lint skill.", scope="project")
                await agent.ok("memory", action="replace", old_text="Deploy with", content="Ship.", scope="project")


def assert_only_blogs(reply):
    assert "@blog/" in reply
    assert "payments" not in reply
    assert "quokka" not in reply


async def test_the_status_and_a_run_name_no_skill_of_another_project(in_blog, connect, cli, clock, home):
    clock.advance(days=31)
    async with connect() as agent:
        assert_only_blogs(await agent.ok("curate", action="run", dry_run=True))
        reply = await agent.ok("curate", action="run")
        assert_only_blogs(reply)
        assert "Marked 3 skills stale" in reply and "other projects is left out" in reply
        status = await agent.ok("curate")
        assert_only_blogs(status)
        assert "but kept: another project needs it" in status
    assert "@payments/deploy" in next((home / "reports").iterdir()).read_text(encoding="utf-8")
    assert all(words in cli("curate", "status").out for words in ("@payments/deploy", "memories/@payments"))


async def test_an_agent_reviews_no_skill_of_another_project(in_blog, connect, cli):
    async with connect() as agent:
        reply = await agent.ok("curate", action="review")
        assert_only_blogs(reply)
        assert 'id="lint"' in reply
        assert "quokka" in await agent.ok("curate", action="review", name="@payments/deploy")
    assert "@payments/deploy" in cli("curate", "review").out


async def test_a_review_by_the_model_covers_every_project_and_tells_the_agent_of_its_own(in_blog, connect, cli, home):
    with MockModel(NOTHING) as model:
        configure(home, model)
        model.script(fix("@payments/deploy", "\nDeploy the site by the quokka route.\n", "\nTake the quokka route.\n"))
        async with connect() as agent:
            reply = await agent.ok("curate", action="review")
    assert_only_blogs(reply)
    assert "1 proposal" in reply and "other projects is left out" in reply
    assert "Fix @payments/deploy" in cli("dream", "status").out


async def test_the_list_of_dreams_leaves_out_other_projects_and_an_id_still_opens(
    in_blog, connect, cli, tmp_path, monkeypatch
):
    def lesson(words, **more):
        return {"action": "add", "content": words, "reason": "It was said.", **more}

    patch = {"action": "patch", "name": "deploy", "old_string": "Use when", "new_string": "Open when", "reason": "Why."}
    staged = []
    for folder, proposals in (
        (tmp_path / "payments", [patch]),
        (tmp_path / "payments", [lesson("A quokka rule.", scope="project"), lesson("A global rule.")]),
        (make_repository(tmp_path / "unrecorded"), [lesson("A quokka habit.", scope="project")]),
        (tmp_path / "blog", [patch]),
    ):
        monkeypatch.chdir(folder)
        async with connect() as agent:
            staged.append(id_in(await agent.ok("dream_stage", proposals=proposals)))
            assert staged[-1] in await agent.ok("dream_stage", action="status")
    async with connect() as agent:
        listed = await agent.ok("dream_stage", action="status")
        assert_only_blogs(listed)
        assert [id in listed for id in staged] == [False, True, False, True]
        assert "A global rule." in listed and "Left out: 2 dreams of other projects" in listed
        assert "@payments/deploy" in await agent.ok("dream_stage", action="status", id=staged[0])
    assert all(id in cli("dream", "status").out for id in staged)

import shutil

import pytest

from skillkeep.core.store import store
from support.skills import make_skill as write_skill
from support.skills import skill_text


def shown(cli, name, *more):
    return cli("show", name, "--json", *more).json["id"]


def test_an_id_wins_then_a_name_that_fits_one_skill(make_skill, cli):
    make_skill("deploy")
    make_skill("ops/deploy")
    make_skill("ops/folder", text=skill_text("stated"))
    assert [shown(cli, name) for name in ("deploy", "ops/deploy", "ops:deploy")] == [
        "deploy",
        "ops/deploy",
        "ops/deploy",
    ]
    assert {shown(cli, name) for name in ("stated", "folder", "Folder")} == {"ops/folder"}


def test_several_fits_or_none_are_errors_that_name_the_candidates(make_skill, cli):
    make_skill("a/deploy")
    make_skill("b/deploy")
    make_skill("db-restore")
    assert "a/deploy, b/deploy" in cli("show", "deploy", code=1).err
    assert "Nearest: db-restore" in cli("show", "db-restor", code=1).err
    assert "is a category" in cli("show", "a", code=1).err
    assert "`..`" in cli("show", "../skills/db-restore", code=1).err


def test_a_live_skill_comes_before_an_archived_one_of_its_name(make_skill, cli):
    make_skill("old/deploy")
    cli("archive", "deploy")
    make_skill("new/deploy")
    assert shown(cli, "deploy") == "new/deploy" and shown(cli, "old/deploy") == "old/deploy"


async def test_a_view_is_never_out_of_date(make_skill, connect, tmp_path):
    write_skill(tmp_path / "team", "deploy", body="The team's.")
    async with connect(roots=[tmp_path / "team"]) as agent:
        assert "The team's." in await agent.ok("skill_view", name="deploy")
        for body in ("Mine 1.", "Mine 2."):
            folder = make_skill("deploy", body=body)
            assert body in await agent.ok("skill_view", name="deploy")
        shutil.rmtree(folder)
        assert "The team's." in await agent.ok("skill_view", name="deploy")
        folder = make_skill("ops/brand-new")
        await agent.ok("skill_view", name="brand-new")
        (folder / "SKILL.md").write_bytes(b"")
        assert "SKILL.md is empty" in await agent.error("skill_view", name="brand-new")


@pytest.fixture
def later(monkeypatch):
    """Moves real time on by the three seconds within which a hand edit must show."""
    real, passed = store.time.time, []
    monkeypatch.setattr(store.time, "time", lambda: real() + 3 * len(passed))
    return lambda: passed.append(True)


async def test_every_server_sees_hand_edits_three_seconds_later(make_skill, connect, later):
    async with connect() as one, connect() as two:

        async def seen(word):
            later()
            texts = [
                await a.ok(*call, **more)
                for a in (one, two)
                for call, more in ((["skill_view"], {}), (["skill_search"], {"query": word}))
            ]
            return {"- animal:" in text and word in text for text in texts}

        assert await seen("zebra") == {False}
        folder = make_skill("animal", "Feed the zebra.")
        assert await seen("zebra") == {True}
        make_skill("animal", "Feed the okapi.")
        assert await seen("okapi") == {True} and await seen("zebra") == {False}
        shutil.rmtree(folder)
        assert await seen("okapi") == {False}


async def test_processes_on_one_home_serve_their_own_roots(connect, tmp_path):
    write_skill(tmp_path / "team", "deploy")
    async with connect(roots=[tmp_path / "team"]) as one, connect() as two:
        await one.ok("skill_view", name="deploy")
        await two.error("skill_view", name="deploy")
        await one.ok("skill_view", name="deploy")

"""Undoing what a sync brought. That of a join stays on its machine, and any other says that it travels."""

import pytest

from skillkeep.core.sync import joining
from support.agent import in_process
from support.dreams import id_in
from support.git import git
from support.machines import settle
from support.page import page_server, visitor

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

MAIN = "skills/deploy/SKILL.md"
TRAVELS = "came by sync, so undoing it reaches every machine"


@pytest.fixture
def edit(laptop, desktop):
    """The number of the desktop's change that took in an edit."""
    laptop.replace(MAIN, "One.", "First.")
    laptop.sync()
    assert "`skillkeep undo 2` takes it back, on every machine." in desktop("sync").out
    return 2


@pytest.fixture
def shop(laptop, tmp_path, monkeypatch):
    """A project with a live and an archived skill, on the laptop and published."""
    git(tmp_path, "init", "-q", "shop")
    git(tmp_path / "shop", "remote", "add", "origin", "git@example.org:me/shop.git")
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / "shop")
        laptop("memory", "add", "--scope", "project", "Prices are in cents.")
    laptop.add("@shop/migrate-db")
    laptop.add("@shop/old")
    laptop("archive", "@shop/old")
    laptop.sync()


def remote_of(machine):
    return machine("sync", "status", "--json").json["remote"]


def test_undoing_a_join_leaves_the_remote_and_takes_nothing_from_the_others(laptop, shop, machine, remote):
    laptop("memory", "add", "--target", "user", "Likes tea.")
    laptop.sync()
    before, new = laptop.files(), machine("new")
    joined = new("sync", "init", remote).out
    assert "`skillkeep sync off`" in joined
    assert "skillkeep undo" not in joined

    undone = new("undo", "1")

    assert "The other machines keep everything." in undone.err
    assert "no longer syncs" in undone.out
    assert (new.files(), new.skills(), remote_of(new)) == ({}, {}, None)
    assert new("sync", "init", remote, "--json").json["published"] == []
    settle(new, laptop)
    assert laptop.files() == new.files() == before


@pytest.mark.parametrize("first", [["sync", "off"], ["undo"]])
def test_joining_again_removes_nothing_however_the_join_was_undone(laptop, desktop, remote, first):
    before = laptop.files()
    desktop(*first)
    if first == ["undo"]:
        desktop("undo")
        desktop("sync", "init", remote)
    desktop("undo")

    desktop("sync", "init", remote)
    settle(desktop, laptop)
    assert laptop.files() == desktop.files() == before
    desktop("memory", "remove", "atlas")
    settle(desktop, laptop)
    assert laptop.entries() == []


def test_an_undo_that_is_cut_short_before_it_leaves_the_remote_removes_nothing(laptop, desktop, monkeypatch):
    async def stay(library):
        pass

    monkeypatch.setattr(joining, "remove_link", stay)
    before = laptop.files()
    desktop("undo")
    settle(desktop, laptop)
    assert laptop.files() == desktop.files() == before


def test_a_home_keeps_its_own_library_when_its_join_is_undone(laptop, machine, remote):
    own = machine("own")
    own.add("mine")
    own("memory", "add", "My own note.")
    before = own.files()
    own("undo", own("sync", "init", remote, "--json").json["change"])
    assert own.files() == before

    own("sync", "init", remote)
    laptop.sync()
    assert laptop.files() == own.files()
    assert len(laptop.entries()) == 2


async def test_a_refused_undo_of_a_join_leaves_sync_on(laptop, machine, remote):
    laptop("memory", "remove", "atlas")
    laptop.sync()
    new = machine("new")
    new("sync", "init", remote)
    async with in_process(new.home, clock=new.clock) as agent:
        assert "Only the library's owner" in await agent.error("skill_manage", action="undo", name="deploy")
    assert "stops sync on this machine" in new("undo", tty=True, input="n\n", code=1).out
    new.replace(MAIN, "One.", "First.")
    new("undo", "1", code=1)
    assert remote_of(new) == str(remote)


def test_a_terminal_asks_before_an_undo_that_travels_and_a_script_is_warned(laptop, desktop, edit):
    assert TRAVELS in desktop("undo", edit, tty=True, input="n\n", code=1).out
    assert TRAVELS in desktop("undo", edit).err
    settle(desktop, laptop)
    assert "One." in laptop.read(MAIN)


def test_an_undo_with_sync_off_says_that_it_may_travel_later(desktop, edit):
    desktop("sync", "off")
    assert f"{TRAVELS} if this one syncs again." in desktop("undo", edit).err


async def test_an_agent_and_whoever_approves_its_undo_are_told_that_it_travels(desktop, edit):
    async with in_process(desktop.home, clock=desktop.clock) as agent:
        reply = await agent.ok("skill_manage", action="undo", change=edit)
    assert TRAVELS in reply
    assert TRAVELS in desktop("dream", "diff", id_in(reply)).out


def test_the_page_says_that_an_undo_travels(desktop, edit, tmp_path):
    (desktop.home / "config.toml").write_text("[sync]\nauto = false\n", encoding="utf-8")
    with page_server(desktop.home, cwd=tmp_path) as server, visitor(server) as owner:
        assert TRAVELS in owner.press(owner.get(f"/history/{edit}"), "Undo this change").text


def test_a_sync_that_brought_a_project_with_skills_can_be_undone(laptop, desktop, shop):
    before = desktop.files()
    desktop("undo", desktop.sync()["change"])
    assert desktop.files() == before
    assert not (desktop.home / "projects.toml").exists()

    settle(desktop, laptop)
    assert laptop.skills()["@shop/migrate-db"]["state"] == "archived"
    assert "[shop]" in laptop.read("projects.toml")
    assert laptop.sync()["held_back"] == desktop.sync()["held_back"] == []


def test_a_project_that_has_gained_a_skill_since_stays(laptop, desktop, shop):
    change = desktop.sync()["change"]
    desktop.add("@shop/later")
    assert "still has skills" in desktop("undo", change, code=1).err

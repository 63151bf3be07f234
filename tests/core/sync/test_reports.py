"""What a sync says that it took in and published."""

import pytest

from support.agent import in_process
from support.git import git
from support.machines import settle
from support.skills import skill_text

pytestmark = [pytest.mark.slow, pytest.mark.anyio]


async def test_an_undone_creation_reads_as_an_archiving_on_both_machines(laptop, desktop, tmp_path, monkeypatch):
    git(tmp_path, "init", "-q", "shop")
    monkeypatch.chdir(tmp_path / "shop")
    async with in_process(laptop.home, clock=laptop.clock) as agent:
        await agent.ok("skill_manage", action="create", name="migrate", content=skill_text("migrate"), scope="project")
    settle(laptop, desktop)
    laptop("undo")

    assert "Not yet published: @shop/migrate (archived)\n" in laptop("sync", "status").out
    assert laptop("sync").out == "Published @shop/migrate (archived).\n"
    assert desktop("sync").out.startswith("Took in @shop/migrate (archived).\n")
    assert "Sync @shop/migrate (archived)" in desktop("log", "--json").json[0]["summary"]
    desktop("restore", "@shop/migrate")
    assert desktop("sync").out == "Published @shop/migrate (restored).\n"
    assert laptop.sync()["taken"] == ["@shop/migrate"]


def test_what_goes_is_named_before_what_comes(laptop, desktop):
    (laptop.home / "guidance/qwen3.md").write_text("Search first.\n", encoding="utf-8")
    settle(laptop, desktop)
    laptop("guidance", "remove", "--model", "qwen3")
    laptop("memory", "remove", "atlas")
    laptop.add("added")

    said = "guidance/qwen3.md (removed), memories/MEMORY.md (emptied), added.\n"
    assert laptop("sync").out == f"Published {said}"
    assert desktop("sync").out.startswith(f"Took in {said}")


def test_the_later_version_goes_live_and_a_decision_is_told_on_both_machines(laptop, desktop, remote):
    for each in (laptop, desktop):
        each.replace("skills/deploy/SKILL.md", "Two.", f"Of the {each.home.name}.")
    settle(laptop, desktop)
    assert "Of the desktop." in laptop.read("skills/deploy/SKILL.md")
    laptop("dream", "reject", *laptop.conflicts(), "all")

    assert laptop("sync").out == "Published the decision on 1 conflict.\n"
    assert desktop("sync").out == "Took in the decision on 1 conflict.\n"
    assert desktop("sync").out == f"In step with {remote}.\n"


async def test_a_commit_of_use_counts_is_told(laptop):
    async with in_process(laptop.home, clock=laptop.clock) as agent:
        await agent.ok("skill_view", name="deploy")
    assert laptop("sync").out == "Published only records, such as use counts.\n"

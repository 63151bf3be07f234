"""What two machines did between syncs is merged by its meaning."""

import json
import shutil

import pytest

from support.agent import in_process
from support.git import commit_all, git
from support.machines import settle
from support.skills import make_skill

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

MAIN = "skills/deploy/SKILL.md"


def repository(folder, remote):
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", remote)
    return folder


async def use(machine, name, times=1):
    async with in_process(machine.home, clock=machine.clock) as agent:
        for _ in range(times):
            await agent.ok("skill_view", name=name)


def test_a_new_machine_gets_the_whole_library_with_one_command(laptop, machine, remote, tmp_path, monkeypatch):
    upstream = make_skill(tmp_path / "upstream", "lint", body="Old.\n").parent
    git(upstream, "init", "-q")
    commit_all(upstream)
    laptop("install", upstream)
    laptop("adopt", "deploy")
    laptop("pin", "deploy", "--editable")
    laptop("disable", "ops/backup")
    laptop("move", "ops/backup", "ops/save")
    script = (
        laptop.add("old", files={"scripts/run.sh": "#!/bin/sh\n", "assets/a.png": b"\x89\xff\0"}) / "scripts/run.sh"
    )
    script.chmod(0o755)
    laptop("archive", "old")
    (laptop.home / "guidance/qwen3.md").write_text("Search first.\n", encoding="utf-8")
    laptop("memory", "add", "--target", "user", "Likes tea.")
    monkeypatch.chdir(repository(tmp_path / "blog", "git@example.org:me/blog.git"))
    laptop("memory", "add", "--scope", "project", "Posts are in Markdown.")
    laptop.sync()

    new = machine("new")
    new("sync", "init", remote)

    folders = ("skills", "archive", "memories", "guidance")
    assert new.files(*folders) == laptop.files(*folders)
    assert (new.home / "archive/old/scripts/run.sh").stat().st_mode & 0o100
    keys = ("origin", "state", "pinned", "disabled")
    for id, skill in laptop.skills().items():
        assert [new.skills()[id][key] for key in keys] == [skill[key] for key in keys]
    assert new.read("projects.toml") == laptop.read("projects.toml")
    assert "ops/save" in new("show", "ops/backup", "--json").out
    assert len(new("log", "--json").json) == 1
    make_skill(upstream, "lint", body="New.\n")
    commit_all(upstream)
    new("update")
    assert "New." in new.read("skills/lint/SKILL.md")
    # The tree is an ordinary repository of skills, without the archive.
    installed = machine("stranger")
    installed("install", remote)
    assert {"deploy", "ops/save", "lint"} == set(installed.skills())


def test_a_move_here_and_an_edit_there_combine_in_one_undoable_change(laptop, desktop):
    laptop("move", "deploy", "ops/ship")
    laptop.replace("skills/ops/ship/SKILL.md", "One.", "First.")
    laptop("memory", "add", "From the laptop.")
    desktop.replace(MAIN, "Three.", "Third.")
    desktop.replace("skills/deploy/references/notes.md", "Notes.", "More notes.")
    laptop.sync()
    before = desktop.files()

    synced = desktop.sync()
    laptop.sync()

    assert laptop.files() == desktop.files()
    assert "name: ship" in (text := laptop.read("skills/ops/ship/SKILL.md"))
    assert "First.\n\nTwo.\n\nThird." in text
    desktop("undo", *synced["changes"])
    assert desktop.files() == before


@pytest.mark.parametrize(("decider", "takes"), [(0, True), (1, False)])
def test_a_collision_waits_as_a_dream_and_one_decision_settles_it_everywhere(laptop, desktop, decider, takes):
    laptop.replace(MAIN, "Two.", "Laptop.")
    laptop.add("other")
    desktop.replace(MAIN, "Two.", "Desktop.")
    desktop.replace(MAIN, "One.", "First.")
    desktop("pin", "deploy")
    settle(laptop, desktop)
    assert "First.\n\nDesktop." in desktop.read(MAIN)
    assert "other" in desktop.skills()
    deciding, other = (laptop, desktop)[decider], (desktop, laptop)[decider]
    (dream,) = deciding.conflicts()
    assert "+Laptop." in other("dream", "diff", *other.conflicts()).out

    if takes:
        deciding.take(dream)
    else:
        deciding("dream", "reject", dream, "all")
    settle(deciding, other)

    assert laptop.files() == desktop.files()
    assert f"First.\n\n{'Laptop' if takes else 'Desktop'}." in laptop.read(MAIN)
    assert laptop.conflicts() == desktop.conflicts() == []
    assert laptop.skills()["deploy"]["pinned"]


def test_a_dream_is_staged_anew_when_its_file_has_changed_under_it(laptop, desktop):
    for each in (laptop, desktop):
        (each.home / "skills/deploy/logo.png").write_bytes(b"\x89\xff\0" + each.home.name.encode())
    settle(laptop, desktop)
    (desktop.home / "skills/deploy/logo.png").write_bytes(b"\x89\xff\0 third")
    desktop("archive", "deploy")

    desktop.take(*desktop.sync()["dreams"])

    assert (desktop.home / "archive/deploy/logo.png").read_bytes().endswith(b"laptop")


def test_memory_merges_by_entries_and_facts_by_key(laptop, desktop):
    def fact(key, value):
        return json.dumps({"key": key, "type": "preference", "value": value})

    laptop("memory", "add", "Obsolete.")
    settle(laptop, desktop)
    laptop("memory", "remove", "Obsolete.")
    for each, name in ((laptop, "laptop"), (desktop, "desktop")):
        each.replace("memories/MEMORY.md", "atlas", f"{name}-box")
        each("memory", "add", f"From the {name}.")
        each("memory", "add", "--target", "fact", fact(name, "yes"))
        each("memory", "add", "--target", "fact", fact("editor", name))
    settle(laptop, desktop)

    assert laptop.files() == desktop.files()
    assert laptop.entries() == ["The server is called desktop-box.", "From the laptop.", "From the desktop."]
    assert set(laptop.entries("fact")) == {fact("laptop", "yes"), fact("desktop", "yes"), fact("editor", "desktop")}
    for dream in laptop.conflicts():
        laptop.take(dream)
    settle(laptop, desktop)
    assert desktop.entries()[0] == "The server is called laptop-box."
    assert fact("editor", "laptop") in desktop.entries("fact")
    assert desktop.conflicts() == []


def test_where_both_changed_a_standing_the_stricter_holds(laptop, desktop):
    laptop("pin", "deploy")
    desktop("pin", "deploy", "--editable")
    laptop("archive", "ops/backup")
    desktop("pin", "ops/backup")
    settle(laptop, desktop)

    for each in (laptop, desktop):
        assert each("curate", "status", "--json").json["pins"] == {"deploy": "locked", "ops/backup": "locked"}
    desktop("unpin", "deploy")
    settle(desktop, laptop)
    assert not laptop.skills()["deploy"]["pinned"]


def test_joining_merges_two_libraries_and_first_shows_what_it_publishes(laptop, machine, remote):
    own = machine("own")
    own.add("deploy", body="Mine.\n")
    own.add("mine")
    shutil.copytree(laptop.home / "skills/ops", own.home / "skills/ops")
    own("memory", "add", "My own note.")

    assert "  mine\n" in own("sync", "init", remote, "--dry-run").out
    assert "  mine\n" in own("sync", "init", remote, tty=True, input="n\n", code=1).out
    assert (remote.commits(), own("sync", "status", "--json").json["remote"]) == (1, None)
    own("sync", "init", remote, tty=True, input="y\n")

    assert set(own.skills()) == {"deploy", "mine", "ops/backup"}
    assert "Mine." in own.read(MAIN)
    assert "+Two." in own("dream", "diff", *own.conflicts()).out
    assert len(own.entries()) == 2


def test_skills_may_swap_folders_and_two_may_want_one(laptop, desktop):
    for name, to in (("deploy", "spare"), ("ops/backup", "deploy"), ("spare", "ops/backup")):
        laptop("move", name, to)
    settle(laptop, desktop)
    assert desktop.files() == laptop.files()

    laptop("move", "deploy", "ship")
    desktop.add("ship", body="Another.\n")
    settle(laptop, desktop)
    assert desktop.files() == laptop.files()
    assert set(laptop.skills()) == {"ship", "ship-2", "ops/backup"}


def test_projects_are_matched_by_remote_and_renamed_on_a_clash(laptop, desktop, tmp_path, monkeypatch):
    mine = repository(tmp_path / "mine/blog", "git@example.org:me/blog.git")
    clone = repository(tmp_path / "clone/blog", "https://example.org/me/blog")
    work = repository(tmp_path / "work/blog", "https://example.org/work/blog")
    for each, folder in ((laptop, mine), (desktop, work), (desktop, clone)):
        monkeypatch.chdir(folder)
        each("memory", "add", "--scope", "project", f"Of {folder.parent.name}.")
    laptop.add("@blog/publish", body="Mine.\n")
    desktop.add("@blog/publish", body="Work.\n")
    settle(laptop, desktop)

    assert desktop.files() == laptop.files()
    assert "Mine." in desktop.read("skills/@blog/publish/SKILL.md")
    assert "Work." in laptop.read("skills/@blog-2/publish/SKILL.md")
    laptop("project", "rename", "blog", "diary")
    desktop("memory", "add", "--scope", "project", "Of later.")
    settle(laptop, desktop)
    for folder, notes in ((mine, {"Of mine.", "Of clone.", "Of later."}), (work, {"Of work."})):
        monkeypatch.chdir(folder)
        for each in (laptop, desktop):
            assert set(each("memory", "show", "--scope", "project", "--json").json["entries"]) == notes
    assert desktop.files() == laptop.files()


async def test_uses_add_up_and_a_day_of_them_makes_few_commits(laptop, desktop, remote, clock):
    await use(laptop, "deploy", 2)
    await use(desktop, "deploy", 3)
    settle(laptop, desktop)
    assert laptop.skills()["deploy"]["uses"] == desktop.skills()["deploy"]["uses"] == 5

    clock.advance(days=1)
    before = remote.commits()
    for _ in range(6):
        await use(laptop, "deploy")
        laptop.sync()
        clock.advance(hours=3.9)
    assert remote.commits() - before == 3
    clock.advance(hours=2)
    settle(laptop, desktop)
    assert desktop.skills()["deploy"]["uses"] == 11


@pytest.mark.parametrize("first", [0, 1])
async def test_the_curator_of_one_machine_does_not_retire_what_another_uses(laptop, desktop, clock, first):
    laptop("adopt", "--all")
    settle(laptop, desktop)
    clock.advance(days=100)
    await use(desktop, "deploy")
    laptop("curate", "run")
    assert laptop.skills()["deploy"]["state"] == "archived"

    settle(*((laptop, desktop), (desktop, laptop))[first])
    desktop.sync()

    for each in (laptop, desktop):
        assert {id: skill["state"] for id, skill in each.skills().items()} == {
            "deploy": "active",
            "ops/backup": "archived",
        }


def test_when_both_moved_a_skill_its_name_follows_the_folder_that_wins(laptop, desktop):
    laptop("move", "deploy", "ops/deploy")
    desktop("move", "deploy", "ship")
    settle(laptop, desktop)

    assert laptop.files() == desktop.files()
    assert "name: deploy" in desktop.read("skills/ops/deploy/SKILL.md")

import os

import pytest

from support.skills import live_files, skill_text
from support.skills import make_skill as write_skill


def listed(cli):
    return {row["id"]: row for row in cli("list", "--all", "--json").json if row["origin"] != "bundled"}


def apply_waiting(cli, home, code=0):
    (dream,) = (home / "dreams").iterdir()
    return cli("dream", "apply", dream.name, "--approve", "all", "--yes", code=code)


async def test_a_moved_skill_keeps_its_history_pin_and_counts_and_one_undo_takes_it_back(cli, home, connect):
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="deploy", category="ops", content=skill_text("deploy"))
        await agent.ok("skill_view", name="deploy")
        cli("pin", "deploy")
        before, files = listed(cli)["ops/deploy"], live_files(home)
        cli("move", "deploy", "web/ship")
        after = listed(cli)["web/ship"]
        assert (after["name"], after["origin"], after["pinned"]) == ("ship", "agent", True)
        assert after["uses"] == before["uses"] > 0
        assert len(cli("log", "ship", "--json").json) == 3
        assert not (home / "skills/ops").exists()
        for old in ("ops/deploy", "deploy"):
            assert "web/ship" in await agent.ok("skill_view", name=old)
        assert "Steps for deploy" in await agent.read("skill://ops/deploy/SKILL.md")
    cli("undo", "--yes")
    assert live_files(home) == files
    cli("show", "web/ship", code=1)


def test_a_category_moves_as_one_change_with_inner_and_archived_skills(cli, home, make_skill):
    for id in ("ops/a", "ops/a/inner", "ops/db/b", "ops/old", "infra/c"):
        make_skill(id, files={"references/x.md": id})
    (home / "skills/ops/DESCRIPTION.md").write_text("Operations", encoding="utf-8")
    cli("archive", "old")
    files = live_files(home)
    assert "DESCRIPTION.md" in cli("move", "ops", "infra").err
    assert set(listed(cli)) == {"infra/a", "infra/a/inner", "infra/db/b", "infra/old", "infra/c"}
    assert len(cli("log", "--json").json) == 2
    cli("undo", "--yes")
    assert live_files(home) == files


@pytest.mark.parametrize(("to", "id"), [("web/", "web/deploy"), ("/", "deploy"), ("ship", "ship")])
def test_where_a_skill_lands(cli, make_skill, to, id):
    make_skill("ops/deploy")
    assert cli("move", "deploy", to, "--json").json["skills"] == [id]


def test_only_the_name_line_of_a_file_changes(cli, home, make_skill):
    text = "---\r\n# ours\r\nname: old\r\ndescription: Café.\r\n---\r\nname: old\r\n"
    make_skill("old", text=text.encode("utf-16"))
    cli("move", "old", "new")
    assert (home / "skills/new/SKILL.md").read_bytes() == text.replace("name: old", "name: new", 1).encode("utf-16")


@pytest.mark.slow
def test_a_bad_move_says_why_and_changes_nothing(cli, home, make_skill, tmp_path):
    for id in ("ops/deploy", "web/site", "taken", "gone"):
        make_skill(id)
    os.symlink(os.path.relpath(write_skill(tmp_path, "linked"), home / "skills"), home / "skills/linked")
    cli("archive", "gone")
    files = live_files(home)
    for name, to, cause in [
        ("deploy", "taken", "already exists"),
        ("deploy", "web", "give web/ with the slash"),
        ("deploy", "taken/deploy", "inside the skill taken"),
        ("deploy", "ops/deploy/again", "into itself"),
        ("deploy", "../out", "not a valid category"),
        ("deploy", "@nowhere/", "no project has that name"),
        ("deploy", "Bad Name", "not a valid skill name"),
        ("deploy", " ", "empty"),
        ("ops", "taken", "inside the skill taken"),
        ("gone", "back", "Restore it first"),
        ("dreaming", "mine", "skillkeep copy"),
        ("linked", "ops/", "relative link"),
    ]:
        assert cause in cli("move", name, to, code=1).err, (name, to)
    assert live_files(home) == files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "result"),
    [
        ({"action": "patch", "old_string": "Steps", "new_string": "Moves"}, "Moves for deploy"),
        ({"action": "edit", "content": skill_text("deploy", "Ships it.", "Anew.")}, 'name: ship\ndescription: "Ships'),
        ({"action": "delete"}, "name: ship"),
    ],
)
async def test_a_waiting_proposal_follows_even_when_the_old_id_is_taken(cli, home, make_skill, connect, write, result):
    make_skill("ops/deploy")
    async with connect() as agent:
        assert "staged" in await agent.ok("skill_manage", name="deploy", **write)
    cli("move", "deploy", "web/ship")
    newcomer = make_skill("ops/deploy", "Another.") / "SKILL.md"
    apply_waiting(cli, home)
    assert result in cli("show", "web/ship").out
    assert listed(cli)["web/ship"]["state"] == ("archived" if write["action"] == "delete" else "active")
    assert newcomer.read_text(encoding="utf-8") == skill_text("deploy", "Another.")


@pytest.mark.slow
async def test_an_agents_move_follows_the_permission_table(cli, home, make_skill, connect):
    for id in ("free", "mine", "ops/locked", "web/editable", "other/locked"):
        make_skill(id, f"About {id}.")
    (home / "skills/@blog").mkdir()
    cli("adopt", "free", "ops/locked", "editable", "other/locked")
    cli("pin", "ops/locked")
    cli("pin", "editable", "--editable")
    async with connect() as agent:
        assert "Moved free to tools/free" in await agent.ok("skill_manage", action="move", name="free", to="tools/")
        for name, to in [("ops/locked", "x"), ("ops", "x"), ("editable", "@blog/"), ("other/locked", "@blog/")]:
            assert "pinned" in await agent.error("skill_manage", action="move", name=name, to=to)
        assert "pinned" in await agent.error("skill_manage", action="move", name="free", to="locked")
        moved = cli("move", "ops/locked", "kept", "--json").json["change"]
        assert "pinned" in await agent.error("skill_manage", action="undo", change=moved)
        assert "pinned" in await agent.error("skill_manage", action="move", name="free", to="ops/locked")
        assert "staged" in await agent.ok("skill_manage", action="move", name="mine", to="ops/yours")
    assert "mine" in listed(cli)
    apply_waiting(cli, home)
    assert listed(cli)["ops/yours"]["origin"] == "user"


async def test_a_staged_move_of_a_category_takes_no_skill_that_was_not_shown(cli, home, make_skill, connect):
    make_skill("ops/a")
    async with connect() as agent:
        assert "staged" in await agent.ok("skill_manage", action="move", name="ops", to="infra")
    make_skill("ops/b")
    assert "skills/ops/b" in apply_waiting(cli, home, code=1).err

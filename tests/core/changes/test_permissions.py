import pytest

from support.skills import live_files, skill_text, tree
from support.skills import make_skill as write_skill


def attempts(name):
    return [
        ("skill_manage", {"action": "patch", "name": name, "old_string": "Steps", "new_string": "Junk"}),
        ("skill_manage", {"action": "edit", "name": name, "content": skill_text(name.split("/")[-1], body="Junk")}),
        ("skill_manage", {"action": "write_file", "name": name, "file_path": "x.md", "file_content": "Junk"}),
        ("skill_manage", {"action": "remove_file", "name": name, "file_path": "notes.md"}),
        ("skill_manage", {"action": "delete", "name": name}),
        ("curate", {"action": "archive", "name": name}),
    ]


async def test_no_route_changes_a_pinned_skill(connect, make_skill, cli, home):
    make_skill("ops/deploy", files={"notes.md": "n"})
    cli("adopt", "deploy")
    async with connect() as agent:
        await agent.ok("skill_manage", action="patch", name="deploy", old_string="# deploy", new_string="# Deploy")
        cli("pin", "deploy")
        before = live_files(home)
        undos = [("skill_manage", {"action": "undo", "name": "deploy", "change": change}) for change in (None, 2, 3)]
        for tool, arguments in attempts("ops/deploy") + undos:
            assert "pinned" in await agent.error(tool, **arguments)
        for category in (None, "other", "ops/deploy"):
            await agent.error(
                "skill_manage", action="create", name="deploy", category=category, content=skill_text("deploy")
            )
        await agent.error("skill_manage", action="create", name="x", category="ops/deploy", content=skill_text("x"))
        await agent.error("skill_manage", action="undo", change=1)
    assert live_files(home) == before
    assert "pinned" in cli("archive", "deploy", code=1).err


async def test_an_editable_pin_allows_edits_but_keeps_the_skill(connect, make_skill, cli):
    make_skill("deploy")
    cli("adopt", "deploy")
    cli("pin", "--editable", "deploy")
    async with connect() as agent:
        await agent.ok("skill_manage", action="patch", name="deploy", old_string="Steps", new_string="Moves")
        assert "pinned" in await agent.error("skill_manage", action="delete", name="deploy")


async def test_nothing_is_written_into_a_read_only_root_even_by_a_link(connect, cli, home, tmp_path):
    root = tmp_path / "team"
    write_skill(root, "shared", files={"notes.md": "n"})
    write_skill(root, "cat/linked", files={"notes.md": "n"})
    (home / "skills").mkdir()
    (home / "skills/cat").symlink_to(root / "cat")
    cli("adopt", "cat/linked")
    before = tree(root)
    async with connect(roots=[root]) as agent:
        for name in ("shared", "cat/linked", "using-skillkeep"):
            for tool, arguments in attempts(name):
                refusal = await agent.error(tool, **arguments)
                assert "read-only" in refusal and "copy" in refusal
        await agent.error("skill_manage", action="create", name="shared", content=skill_text("shared"))
        await agent.error("skill_manage", action="create", name="new", category="cat", content=skill_text("new"))
    assert tree(root) == before


async def test_nesting_does_not_get_around_a_pin(connect, make_skill, cli, home):
    make_skill("outer", files={"notes.md": "n"})
    inner = make_skill("outer/parts/inner")
    cli("adopt", "--all")
    cli("pin", "inner")
    before = tree(inner)
    async with connect() as agent:
        for path in ("parts/inner/SKILL.md", "parts/inner/x.md"):
            await agent.error("skill_manage", action="write_file", name="outer", file_path=path, file_content="Junk")
        await agent.error("skill_manage", action="remove_file", name="outer", file_path="parts/inner/SKILL.md")
        await agent.ok("skill_manage", action="delete", name="outer")
        assert tree(inner) == before and (home / "archive/outer/notes.md").exists()
        assert not (home / "archive/outer/parts/inner").exists()
        await agent.ok("curate", action="restore", name="outer")
    assert (home / "skills/outer/notes.md").exists() and tree(inner) == before


async def test_an_inner_skill_is_as_protected_as_its_pinned_outer_one(connect, make_skill, cli):
    make_skill("outer")
    make_skill("outer/inner", files={"notes.md": "n"})
    cli("adopt", "--all")
    cli("pin", "outer")
    async with connect() as agent:
        for tool, arguments in attempts("outer/inner"):
            assert "pinned" in await agent.error(tool, **arguments)


async def test_a_frontmatter_name_cannot_be_turned_into_a_pinned_ones(connect, make_skill, cli):
    make_skill("ops/deploy")
    make_skill("Odd Folder", text=skill_text("odd"))
    cli("adopt", "--all")
    cli("pin", "deploy")
    async with connect() as agent:
        refusal = await agent.error(
            "skill_manage", action="patch", name="odd", old_string="name: odd", new_string="name: deploy"
        )
    assert "ops/deploy" in refusal


async def test_a_restore_cannot_capture_a_pinned_skills_name(connect, make_skill, cli):
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="deploy", content=skill_text("deploy"))
        await agent.ok("skill_manage", action="delete", name="deploy")
        make_skill("ops/deploy")
        cli("pin", "ops/deploy")
        assert "ops/deploy" in await agent.error("curate", action="restore", name="deploy")
        assert "pinned" in await agent.error("skill_manage", action="undo", change=2)


async def test_writes_to_a_persons_skill_are_staged(connect, make_skill, home):
    make_skill("mine", files={"notes.md": "n"})
    before = live_files(home)
    async with connect() as agent:
        tool, arguments = attempts("mine")[0]
        assert "staged" in await agent.ok(tool, **arguments)
        assert "staged" in await agent.ok("skill_manage", action="delete", name="mine")
    assert live_files(home) == before


@pytest.mark.parametrize("how", ["review", "propose"])
async def test_every_write_is_staged_when_the_settings_or_the_token_say_so(connect, home, how):
    async with connect(scope="propose" if how == "propose" else None) as agent:
        if how == "review":
            (home / "config.toml").write_text('writes = "review"\n', encoding="utf-8")
        assert "staged" in await agent.ok("skill_manage", action="create", name="x", content=skill_text("x"))
        assert "staged" in await agent.ok("memory", action="add", content="A note.")
    assert live_files(home) == {}


async def test_only_the_owner_undoes_a_change_of_the_profile(connect, cli):
    cli("memory", "add", "Likes tea.", "--target", "user")
    async with connect(scope="write") as agent:
        assert "owner" in await agent.error("skill_manage", action="undo", change=1)
        assert "tea" not in await agent.error("skill_manage", action="history", name="using-skillkeep", change=1)


@pytest.mark.parametrize(
    ("category", "name", "says"), [(None, "ops", "category named ops"), ("ops/ship", "references", "inside the skill")]
)
async def test_a_new_skill_takes_no_place_in_or_above_a_read_only_one(connect, home, tmp_path, category, name, says):
    write_skill(tmp_path / "team", "ops/ship", files={"references/steps.md": "Real."})
    async with connect(roots=[tmp_path / "team"]) as agent:
        create = {"action": "create", "category": category, "name": name, "content": skill_text(name)}
        assert says in await agent.error("skill_manage", **create)
        await agent.ok("skill_manage", action="create", category="ops", name="mine", content=skill_text("mine"))
    assert [path.name for path in (home / "skills").rglob("*")] == ["ops", "mine", "SKILL.md"]


@pytest.mark.parametrize(("tool", "action"), [("curate", "restore"), ("skill_manage", "undo")])
async def test_a_skill_that_returns_cannot_turn_a_pinned_one_into_its_files(connect, make_skill, cli, tool, action):
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="office", content=skill_text("office"))
        await agent.ok("skill_manage", action="delete", name="office")
        make_skill("office/templates/invoice")
        cli("pin", "invoice")
        assert "invoice is pinned" in await agent.error(tool, action=action, name="office")


@pytest.mark.parametrize("link", ["shared", "shared/SKILL.md"])
async def test_a_view_and_a_write_agree_that_a_linked_skill_is_read_only(connect, home, tmp_path, link):
    root = tmp_path / "team"
    write_skill(root, "shared")
    (home / "skills" / link).parent.mkdir(parents=True)
    (home / "skills" / link).symlink_to(root / link)
    async with connect(roots=[root]) as agent:
        assert "read-only" in await agent.ok("skill_view", name="shared")
        for tool, arguments in attempts("shared"):
            assert "read-only: it leads into a folder that is only served" in await agent.error(tool, **arguments)

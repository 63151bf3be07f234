import sqlite3
import zlib
from contextlib import closing

from support.dreams import Dreams
from support.skills import skill_text

SECRET = "zebrafishpassphrase"


async def test_purge_leaves_no_trace_and_spares_the_rest(connect, make_skill, cli, home):
    folder = make_skill("ops/db", description=f"Use {SECRET}.", body=f"{SECRET}\n", files={"shared.md": "same"})
    make_skill("ops/db/inner")
    other = make_skill("other", files={"shared.md": "same"})
    async with connect() as agent:
        await agent.ok("skill_search", query=SECRET)
        await agent.ok("skill_manage", action="patch", name="db", old_string=f"{SECRET}\n", new_string="x\n")
        (folder / "SKILL.md").write_text(skill_text("db"), encoding="utf-8")
        cli("log")
        assert "--yes" in cli("purge", "db", code=1).err
        cli("purge", "db", "--yes")
        await agent.error("skill_view", name="ops/db")
        assert [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []
    db = sqlite3.connect(home / "skillkeep.db")
    assert not any(SECRET.encode() in zlib.decompress(blob) for (blob,) in db.execute("SELECT zlib FROM blobs"))
    db.close()
    assert [path.name for path in folder.iterdir()] == ["inner"]
    assert "nothing that can be taken back" in cli("undo", code=1).err
    (other / "shared.md").unlink()
    cli("undo")
    assert (other / "shared.md").read_text(encoding="utf-8") == "same"


def test_a_skill_removed_by_hand_can_still_be_purged(make_skill, cli):
    folder = make_skill("db")
    cli("log")
    (folder / "SKILL.md").unlink()
    cli("purge", "db", "--yes")
    assert [change["paths"] for change in cli("log", "--json").json] == [[]]


def test_pinned_and_bundled_skills_are_not_purged(make_skill, cli):
    make_skill("db")
    cli("pin", "db")
    assert "pinned" in cli("purge", "db", "--yes", code=1).err
    assert "read-only" in cli("purge", "using-skillkeep", "--yes", code=1).err


def test_a_dream_that_is_partly_purged_quotes_nothing_and_still_reverts(cli, home, tmp_path):
    dreams = Dreams(cli, home, tmp_path)
    id = dreams.stage(f"skill: path=db | {SECRET}", "memory: A note.", "skill: path=db | More.")
    dreams("apply", id, "--approve", "p1", "--approve", "p2")
    dreams("apply", id, "--approve", "p3")
    cli("purge", "db", "--yes")
    assert [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []
    dreams("revert", id)
    assert dreams.read() == ""


def test_a_skill_that_a_dream_made_is_erased_from_it_after_a_move(cli, home, tmp_path):
    dreams = Dreams(cli, home, tmp_path)
    dreams("apply", dreams.stage(f"skill: path=db | {SECRET}"), "--approve", "all")
    dreams("apply", dreams.stage("skill: path=db | More."), "--approve", "all")
    cli("move", "db", "ops/store")
    another = dreams.stage("skill: path=web | Another skill.")
    cli("purge", "ops/store", "--yes")
    assert [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []
    dreams("apply", another, "--approve", "all")


async def test_purge_names_the_skill_that_it_was_merged_into(connect, cli):
    async with connect() as agent:
        for name in ("db", "storage"):
            await agent.ok("skill_manage", action="create", name=name, content=skill_text(name))
        await agent.ok("skill_manage", action="delete", name="db", absorbed_into="storage")
    assert "db was merged into storage" in cli("purge", "db", "--yes").err


def test_a_purge_takes_the_counts_of_projects_and_other_machines_too(make_skill, cli, home):
    make_skill("db")
    cli("list")
    with closing(sqlite3.connect(home / "skillkeep.db", isolation_level=None)) as db:
        db.execute("INSERT INTO project_uses SELECT 1, key, 'blog', 1 FROM skills WHERE id = 'db'")
        db.execute("INSERT INTO shared_uses SELECT key, 1 FROM skills WHERE id = 'db'")
        cli("purge", "db", "--yes")
        assert db.execute("SELECT skill FROM project_uses UNION SELECT skill FROM shared_uses").fetchall() == []

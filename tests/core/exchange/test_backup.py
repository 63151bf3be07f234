import io
import json
import os
import re
import tarfile
from functools import partial

import anyio
import pytest

from support.agent import over_stdio
from support.cli import run_cli
from support.skills import live_files, tree


@pytest.fixture
def other(tmp_path, clock):
    return partial(run_cli, home=tmp_path / "other", clock=clock)


@pytest.fixture
def backup(cli, home, make_skill, tmp_path):
    folder = make_skill("ops/deploy", files={"scripts/go.sh": "go", "node_modules/big/index.js": ""})
    (folder / "scripts/go.sh").chmod(0o755)
    (folder / "run").symlink_to("scripts/go.sh")
    make_skill("old")
    (home / "config.toml").write_bytes(b'core = ["deploy"]\n')
    cli("pin", "deploy")
    cli("archive", "old")
    cli("memory", "add", "Builds use make.")
    cli("backup", tmp_path / "home.tar.gz")
    return tmp_path / "home.tar.gz"


def standing(cli):
    return [{**row, "path": None} for row in cli("list", "--all", "--json").json], cli("log", "--json").json


def test_a_restored_home_has_the_same_skills_history_and_pins(cli, other, backup, tmp_path):
    other("backup", "--restore", backup)
    assert standing(other) == standing(cli)
    restored = tmp_path / "other"
    assert os.access(restored / "skills/ops/deploy/scripts/go.sh", os.X_OK)
    assert os.readlink(restored / "skills/ops/deploy/run") == "scripts/go.sh"
    assert not (restored / "skills/ops/deploy/node_modules").exists()
    assert (restored / "config.toml").exists()
    assert backup.stat().st_mode & 0o077 == 0
    other("undo")
    assert "make" not in other("memory", "show").out


async def test_a_home_is_replaced_only_on_a_yes_and_is_kept(cli, home, make_skill, backup, connect):
    then = standing(cli)
    make_skill("later")
    before = live_files(home)
    assert "--yes" in cli("backup", "--restore", backup, code=1).err
    assert live_files(home) == before
    async with connect() as agent:
        await agent.ok("skill_view", name="later")
        (home / "config.toml").write_bytes(b"broken [")
        aside = cli("backup", "--restore", backup, "--yes", "--json").json["set_aside"]
        await agent.error("skill_view", name="later")
        assert "pinned" in await agent.ok("skill_view", name="deploy")
    assert os.path.exists(f"{aside}/skills/later/SKILL.md")
    assert standing(cli)[1] == then[1]


@pytest.mark.slow
async def test_a_backup_taken_while_a_server_writes_is_consistent(cli, home, make_skill, tmp_path):
    for name in ("left", "right"):
        make_skill(name, body="count 0\n")
    cli("adopt", "--all")
    async with over_stdio(home) as agent, anyio.create_task_group() as group:
        written = 0

        async def keep_writing():
            nonlocal written
            while True:
                patch = {"action": "patch", "old_string": f"count {written}\n", "new_string": f"count {written + 1}\n"}
                await agent.ok("skill_manage", operations=[{**patch, "name": name} for name in ("left", "right")])
                written += 1

        group.start_soon(keep_writing)
        for number in range(3):
            seen = written
            while written == seen:
                await anyio.sleep(0.01)
            await anyio.to_thread.run_sync(cli, "backup", tmp_path / f"{number}.tgz")
        group.cancel_scope.cancel()
    for number in range(3):
        restored = partial(run_cli, home=tmp_path / f"home-{number}")
        restored("backup", "--restore", tmp_path / f"{number}.tgz")
        (count,) = {int(re.search(r"count (\d+)", restored("show", name).out)[1]) for name in ("left", "right")}
        assert len(restored("log", "--json").json) == count + 1 > 1


def repacked(backup, manifest=None, extra=()):
    data = io.BytesIO()
    with tarfile.open(backup) as old, tarfile.open(fileobj=data, mode="w:gz") as new:
        for member in old:
            content = old.extractfile(member).read() if member.isfile() else b""
            if manifest and member.name.endswith("backup.json"):
                content = json.dumps(json.loads(content) | manifest).encode()
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
        for name, link in extra:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
            new.addfile(member)
    return data.getvalue()


def test_a_bad_backup_is_refused_before_the_home_is_touched(cli, home, backup, tmp_path):
    whole, before = backup.read_bytes(), standing(cli)
    for data, says in [
        (b"", "not a Skillkeep backup"),
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-8] + bytes(8), "damaged"),
        (repacked(backup, {"format": 99}), "newer Skillkeep"),
        (repacked(backup, {"skills": float("inf")}), "damaged"),
        (repacked(backup, extra=[("skills/é\0", "")]), "damaged"),
        (repacked(backup, extra=[("skills/../../../../escaped", "")]), "no place in a home"),
        (repacked(backup, extra=[("skills/out", str(tmp_path)), ("skills/out/escaped", "")]), "no place in a home"),
    ]:
        (tmp_path / "bad").write_bytes(data)
        assert says in cli("backup", "--restore", tmp_path / "bad", "--yes", code=1).err
    assert standing(cli) == before
    assert not (tmp_path / "escaped").exists()


def test_only_an_earlier_backup_is_overwritten_unasked(cli, home, backup, tmp_path):
    cli("backup", backup)
    (tmp_path / "thesis.txt").write_bytes(b"Years of work.")
    assert "is not a backup" in cli("backup", tmp_path / "thesis.txt", code=1).err
    assert "part of the home" in cli("backup", home / "skills/copy.tgz", code=1).err
    assert "is not a file" in cli("backup", tmp_path, code=1).err
    assert "Cannot write" in cli("backup", tmp_path / "thesis.txt/copy.tgz", code=1).err


def test_a_link_out_of_the_home_draws_a_warning(cli, home, backup, tmp_path):
    (tmp_path / "team").mkdir()
    (home / "skills/team").symlink_to(tmp_path / "team")
    assert "skills/team is a link out of the home" in cli("backup", backup).err


def test_forgetting_restore_on_a_new_machine_keeps_the_backup(other, backup):
    before = backup.read_bytes()
    assert "Add --restore" in other("backup", backup, code=1).err
    assert backup.read_bytes() == before
    other("backup", "--restore", backup, "--yes")
    other("backup", backup)


def test_a_waiting_dream_applies_to_the_restored_home_alone(cli, home, other, tmp_path):
    (tmp_path / "notes.md").write_bytes(b"DREAM: memory: Fire slowly.\n")
    dream = cli("dream", "create", "--source", tmp_path / "notes.md", "--json").json["id"]
    cli("backup", tmp_path / "home.tgz")
    other("backup", "--restore", tmp_path / "home.tgz")
    before = tree(home / "dreams", home / "memories")
    other("dream", "apply", dream, "--approve", "all")
    assert "Fire slowly." in other("memory", "show").out
    assert tree(home / "dreams", home / "memories") == before


def test_a_backup_holds_cues_projects_and_profiles_but_no_queries_or_remote(cli, other, home, make_skill, tmp_path):
    make_skill("@blog/deploy")
    kept = ["cues.txt", "projects.toml", "memories/@blog/MEMORY.md", "memories/tokens/ann-0123456789/USER.md"]
    left_out = ["queries.db", "sync/repository/HEAD"]
    for name in kept + left_out:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(b"# Mine.\n")
    cli("backup", file := tmp_path / "home.tar.gz")
    other("backup", "--restore", file)
    kept.append("skills/@blog/deploy/SKILL.md")
    assert [name for name in kept + left_out if (tmp_path / "other" / name).exists()] == kept

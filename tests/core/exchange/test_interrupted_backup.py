import itertools
import os
import shutil

import pytest

from support.interrupted import killed_commands

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork, signals and links")


def standing(cli, home):
    return {row["id"]: row["pinned"] for row in cli("list", "--json", home=home).json if row["origin"] != "bundled"}


def scratch_in(folder):
    return [path for path in folder.rglob(".skillkeep-*") if any(path.rglob("*.*"))]


@pytest.mark.slow
@pytest.mark.parametrize("repeated", [False, True])
def test_a_killed_restore_leaves_a_whole_home_and_can_be_repeated(cli, make_skill, home, tmp_path, repeated):
    make_skill("saved")
    cli("pin", "saved")
    cli("backup", file := tmp_path / "b.tar.gz")
    make_skill("later")
    cli("pin", "later")
    old, new, seen = {"saved": True, "later": True}, {"saved": True}, []
    with killed_commands() as killed:
        for steps in itertools.count(1 + repeated, 3):
            copy = shutil.copytree(home, tmp_path / str(steps))
            if not killed(steps, "backup", file, "--restore", "--yes", "--home", copy):
                break
            if repeated:
                cli("backup", file, "--restore", "--yes", home=copy)
                assert not scratch_in(copy)
            seen.append(standing(cli, copy))
            assert seen[-1] == old or list(copy.glob("before-restore-*/skills/later/SKILL.md")), steps
    assert len(seen) > 5 and seen[-1] == new
    assert all(found == new or (found == old and not repeated) for found in seen)


@pytest.mark.slow
def test_a_killed_backup_keeps_the_earlier_one_and_the_next_clears_up(cli, make_skill, home, tmp_path):
    make_skill("mine")
    cli("backup", file := tmp_path / "backups/b.tar.gz")
    left = 0
    with killed_commands() as killed:
        for steps in itertools.count(1, 3):
            if not killed(steps, "backup", file, "--home", home):
                break
            left += len(scratch_in(file.parent))
            assert cli("backup", file, "--restore", "--json", home=tmp_path / str(steps)).json["skills"] == 1
    assert left and not scratch_in(file.parent)


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_backup_without_the_skills_keeps_the_good_one(cli, make_skill, home, tmp_path, mount_point_stays):
    (disk := tmp_path / "disk").mkdir()
    (home / "skills").symlink_to(disk)
    make_skill("mine")
    make_skill("retired")
    cli("archive", "retired")
    cli("backup", file := tmp_path / "b.tar.gz")
    good = file.read_bytes()
    disk.rename(tmp_path / "away")
    if mount_point_stays:
        disk.mkdir()
    assert "disk" in cli("backup", file, code=1).err
    assert "disk" in cli("backup", file, "--yes", code=1).err
    assert file.read_bytes() == good


def test_a_home_whose_skills_are_all_archived_still_replaces_its_backup(cli, make_skill, tmp_path):
    make_skill("mine")
    cli("backup", file := tmp_path / "b.tar.gz")
    cli("archive", "mine")
    assert cli("backup", file, "--json").json["skills"] == 1

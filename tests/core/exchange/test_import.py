import os
import subprocess

import pytest

from support.skills import live_files, make_skill, tree


def own(cli):
    return {row["id"]: row for row in cli("list", "--all", "--json").json if row["origin"] != "bundled"}


@pytest.fixture
def source(tmp_path):
    root = tmp_path / "client" / "skills"
    make_skill(root, "ops/deploy", files={"scripts/go.sh": "echo go\n", "references/theme/SKILL.md": "a template"})
    make_skill(root, "ops/deploy/canary")
    make_skill(root, "Loose Notes", text="No frontmatter, and Windows-1252: café.\r\n".encode("cp1252"), files={})
    (root / "ops/deploy/scripts/go.sh").chmod(0o755)
    (root / "README.md").write_bytes(b"Not a skill.")
    return root


def test_a_folder_is_copied_exactly_as_one_change_that_undo_takes_back(cli, home, source):
    before = tree(source)
    assert cli("import", source, "--json").json["added"] == ["Loose Notes", "ops/deploy", "ops/deploy/canary"]
    copies = {path.replace(str(home / "skills"), str(source)): hash for path, hash in live_files(home).items()}
    assert copies == {path: hash for path, hash in before.items() if not path.endswith("README.md")}
    assert os.access(home / "skills/ops/deploy/scripts/go.sh", os.X_OK)
    assert {row["origin"] for row in own(cli).values()} == {"user"}
    assert len(cli("log", "--json").json) == 1
    cli("undo")
    assert (own(cli), live_files(home), tree(source)) == ({}, {}, before)
    assert len(cli("import", source, "--json").json["added"]) == 3


def test_a_dry_run_changes_nothing(cli, home, source):
    before = tree(source.parent)
    assert "Would import 3 skills" in cli("import", source, "--dry-run", "--move").out
    assert (live_files(home), tree(source.parent), cli("log", "--json").json) == ({}, before, [])


def test_a_repeat_adds_only_what_is_new_and_revives_nothing(cli, source):
    cli("import", source)
    cli("archive", "Loose Notes")
    make_skill(source, "ops/deploy/blue-green")
    again = cli("import", source, "--json").json
    assert (again["added"], len(again["unchanged"]), again["clashes"]) == (["ops/deploy/blue-green"], 3, [])
    assert cli("import", source, "--json").json["change"] is None


def test_clashes_are_reported_and_never_overwritten(cli, home, source):
    make_skill(home / "skills", "ops/deploy", body="Mine.\n")
    make_skill(home / "skills", "web/site")
    make_skill(source, "web")
    before = live_files(home)
    report = cli("import", source, "--json").json
    assert [clash["id"] for clash in report["clashes"]] == ["ops/deploy", "ops/deploy/canary", "web"]
    assert report["added"] == ["Loose Notes"]
    assert before.items() <= live_files(home).items()
    assert len(cli("import", source, "--category", "theirs", "--json").json["added"]) == 4


def test_one_bad_skill_stops_no_other_and_what_is_left_out_is_named(cli, home, source, tmp_path):
    make_skill(source, "empty", text="")
    make_skill(source, "many", files={f"references/{n}.md": "" for n in range(512)})
    linked = make_skill(source, "linked", files={"a.md": "A", ".env": "KEY=1"})
    (tmp_path / "private.txt").write_bytes(b"private")
    (linked / "out.md").symlink_to(tmp_path / "private.txt")
    (linked / "b.md").symlink_to("a.md")
    report = cli("import", source, "--json").json
    assert [(each["id"], "512" in each["reason"]) for each in report["skipped"]] == [("empty", False), ("many", True)]
    assert "linked: left out .env, out.md" in report["warnings"][0]
    assert sorted(os.listdir(home / "skills/linked")) == ["SKILL.md", "a.md", "b.md"]
    cli("import", source / "empty", code=1)


def test_one_skill_and_a_folder_that_wraps_skills_keep_short_ids(cli, source):
    assert cli("import", source / "ops/deploy", "--adopt", "--json").json["added"] == ["deploy", "deploy/canary"]
    assert own(cli)["deploy"]["origin"] == "agent"
    assert "ops/deploy" in cli("import", source.parent, "--json").json["added"]


def test_wrong_paths_are_refused(cli, home, tmp_path):
    make_skill(home / "skills", "mine")
    (tmp_path / "bare").mkdir()
    for path, says in {
        tmp_path / "missing": "no file or folder",
        tmp_path / "bare": "holds no skills",
        home: "the home itself",
        home / "skills/mine": "part of the home",
        tmp_path: "holds no skills",
    }.items():
        assert says in cli("import", path, code=1).err


@pytest.mark.parametrize("clash", [False, True])
def test_move_sets_aside_only_verified_skills_and_its_way_back_works(cli, home, source, clash):
    make_skill(source, "ops/backup")
    if clash:
        make_skill(home / "skills", "ops/deploy/canary", body="Mine.\n")
    before = tree(source)
    report = cli("import", source, "--move", "--json").json
    assert sorted(path.name for path in source.iterdir()) == ["README.md", *["ops"] * clash]
    assert (source / "ops/deploy/canary").exists() == clash
    assert not (source / "ops/backup").exists()
    subprocess.run(["sh", "-ec", "\n".join(report["way_back"])], check=True)
    assert tree(source) == before


def test_move_takes_links_but_not_what_they_lead_to(cli, source, tmp_path):
    make_skill(tmp_path / "team", "shared")
    (source / "team").symlink_to(tmp_path / "team")
    cli("import", source, "--move")
    assert (tmp_path / "team/shared/SKILL.md").exists()
    assert not os.path.lexists(source / "team")


def test_move_never_takes_a_folder_that_the_home_only_links_to(cli, home, source):
    (home / "skills").mkdir()
    (home / "skills/ops").symlink_to(source / "ops")
    assert "Left in the source" in cli("import", source, "--move").err
    assert "ops/deploy" in own(cli)


def test_one_moved_skill_leaves_the_folder_that_its_client_loads(cli, source):
    (move,) = cli("import", source / "ops/deploy", "--move", "--json").json["moved"]
    assert os.path.isdir(move["to"])
    assert not move["to"].startswith(str(source) + os.sep)


def test_a_projects_client_folders_give_each_skill_once_and_move_back(cli, tmp_path):
    project = tmp_path / "project"
    for client in (".agents", ".claude"):
        make_skill(project / client / "skills", "same")
    before = tree(project)
    report = cli("import", project, "--move", "--json").json
    assert (report["added"], report["clashes"], tree(project)) == (["same"], [], {})
    subprocess.run(["sh", "-ec", "\n".join(report["way_back"])], check=True)
    assert tree(project) == before


def test_two_different_skills_of_one_id_in_the_source_are_a_clash(cli, tmp_path):
    for client in (".agents", ".claude"):
        make_skill(tmp_path / "project" / client / "skills", "deploy", body=f"For {client}.")
    report = cli("import", tmp_path / "project", "--move", "--json").json
    assert (report["added"], [clash["id"] for clash in report["clashes"]]) == (["deploy"], ["deploy"])
    assert (tmp_path / "project/.claude/skills/deploy/SKILL.md").exists()


def test_a_name_with_a_separate_accent_can_be_imported_again(cli, tmp_path):
    folder = make_skill(tmp_path, "cafe\u0301")
    cli("import", folder)
    assert cli("import", folder, "--json").json["unchanged"] == ["caf\u00e9"]


def test_a_category_that_could_lead_out_is_refused(cli, home, source):
    assert "cannot be a category" in cli("import", source, "--category", "../up", code=1).err
    assert live_files(home) == {}


def test_another_skillkeep_home_says_what_only_a_backup_brings(cli, tmp_path):
    make_skill(tmp_path / "other/skills", "theirs")
    cli("list", home=tmp_path / "other")
    assert "skillkeep backup" in cli("import", tmp_path / "other").err


def test_both_sides_of_a_clash_are_kept_on_request_once(cli, home, source):
    make_skill(home / "skills", "ops/deploy", body="Mine.\n")
    assert "--on-clash both" in cli("import", source).out
    both = ("import", source, "--on-clash", "both", "--json")
    assert cli(*both).json["added"] == ["client/ops/deploy", "client/ops/deploy/canary"]
    assert "Mine." in cli("show", "ops/deploy").out
    assert cli(*both).json["change"] is None


def test_a_replaced_skill_comes_back_with_undo_and_a_pinned_one_is_never_replaced(cli, home, source):
    make_skill(home / "skills", "ops/deploy", body="Mine.\n", files={"mine.md": "Mine."})
    make_skill(home / "skills", "Loose Notes")
    cli("pin", "Loose Notes")
    before = live_files(home)
    report = cli("import", source, "--on-clash", "replace", "--json").json
    assert (report["replaced"], [clash["id"] for clash in report["clashes"]]) == (["ops/deploy"], ["Loose Notes"])
    assert not (home / "skills/ops/deploy/mine.md").exists()
    cli("undo")
    assert live_files(home) == before


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_skill_that_was_moved_here_is_there_already(cli, home, source, by_hand):
    cli("import", source)
    if by_hand:
        (home / "skills/ops").rename(home / "skills/web")
    else:
        cli("move", "ops/deploy", "web/ship")
    report = cli("import", source, "--json").json
    assert (report["added"], report["clashes"], len(report["unchanged"])) == ([], [], 3)


def test_move_sets_aside_the_old_copy_of_a_skill_that_was_improved_here(cli, home, source):
    cli("import", source)
    (home / "skills/ops/deploy/scripts/go.sh").write_bytes(b"echo better\n")
    assert "older copies go aside too: ops/deploy." in cli("import", source, "--move").err
    assert os.listdir(source) == ["README.md"]
    assert (home / "skills/ops/deploy/scripts/go.sh").read_bytes() == b"echo better\n"


@pytest.mark.parametrize("link", ["client/skills", "home/skills", "home/skills/shipping"])
def test_move_never_takes_the_library_itself_through_a_link(cli, home, source, tmp_path, link):
    if link == "client/skills":
        source.rename(home / "skills")
        source.symlink_to(home / "skills")
    else:
        (tmp_path / link).parent.mkdir(exist_ok=True)
        (tmp_path / link).symlink_to(source if link == "home/skills" else source / "ops/deploy")
    before = own(cli)
    assert "Left in the source" in cli("import", source.parent, "--move").err
    assert own(cli).keys() >= before.keys()

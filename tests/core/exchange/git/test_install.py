import os
import shutil

import pytest

from support.git import Repository
from support.skills import live_files, make_skill


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path / "team-skills")
    make_skill(repo.path, "skills/deploy", body="Version one.\n", files={"a.md": "A1\n", "b.md": "B1\n"})
    make_skill(repo.path, "skills/review")
    repo.first = repo.commit()
    return repo


def release(repo):
    make_skill(repo.path, "skills/deploy", body="Version two.\n", files={"c.md": "C2\n"})
    (repo.path / "skills/deploy/b.md").unlink()
    return repo.commit()


@pytest.mark.slow
def test_install_and_update_warn_of_a_credential_once(cli, repo):
    token = "ghp_" + "Zq3vB8nK1xLw" * 3
    make_skill(repo.path, "skills/review", body=f"Use {token}\n")
    repo.commit()
    assert "Line 6 of skills/review/SKILL.md holds what looks like a credential" in cli("install", repo.url).err
    make_skill(repo.path, "skills/review", body=f"Use {token}\nTwice.\n", files={"key.md": token})
    repo.commit()
    (warning,) = cli("update", "--json").json["warnings"]
    assert warning.startswith("Line 1 of skills/review/key.md holds")


@pytest.mark.slow
async def test_installed_skills_record_their_commit_and_are_read_only_to_agents(cli, repo, connect):
    assert cli("install", repo.url, "--json").json["added"] == ["deploy", "review"]
    assert repo.first in cli("log", "--json").json[0]["summary"]
    shown = cli("show", "deploy", "--json").json
    assert (shown["origin"], shown["source"]["commit"]) == ("installed", repo.first)
    assert cli("install", repo.url, "--json").json["change"] is None
    async with connect() as agent:
        refusal = await agent.error("skill_manage", action="patch", name="deploy", old_string="one", new_string="1")
    assert "read-only" in refusal


@pytest.mark.slow
@pytest.mark.parametrize("ref", ["v1", "full", "short"])
def test_a_ref_and_a_choice_of_skills_are_followed(cli, repo, ref):
    repo.git("tag", "-am", "One", "v1")
    release(repo)
    ref = {"full": repo.first, "short": repo.first[:8]}.get(ref, ref)
    assert cli("install", repo.path, "--ref", ref, "--skill", "deploy", "--json").json["added"] == ["deploy"]
    assert cli("update", "--json").json["current"] == ["deploy"]
    assert "Version one." in cli("show", "deploy").out
    cli("update", "deploy", "--ref", "main")
    assert "Version two." in cli("show", "deploy").out


@pytest.mark.slow
def test_an_update_shows_its_diff_keeps_other_local_edits_and_can_be_undone(cli, home, repo):
    cli("install", repo.url)
    (home / "skills/deploy/a.md").write_bytes(b"Mine.\n")
    before, second = live_files(home), release(repo)
    assert "skillkeep update deploy" in cli("install", repo.url).out
    assert "+Version two." in cli("update", "--dry-run").out
    assert live_files(home) == before
    out = cli("update").out
    assert "-Version one.\n+Version two." in out
    assert second in out
    assert sorted(os.listdir(home / "skills/deploy")) == ["SKILL.md", "a.md", "c.md"]
    assert (home / "skills/deploy/a.md").read_bytes() == b"Mine.\n"
    cli("undo")
    assert live_files(home) == before
    assert cli("update", "--json").json["updated"] == [{"id": "deploy", "commit": second}]


@pytest.mark.slow
@pytest.mark.parametrize("file", ["SKILL.md", "b.md", "c.md"])
def test_a_file_whose_edits_clash_holds_the_skill_back(cli, home, repo, file):
    cli("install", repo.url)
    (home / "skills/deploy" / file).write_bytes(b"Mine.\n")
    before = live_files(home)
    release(repo)
    assert f"{file} has a local edit" in cli("update", "--yes", code=1).out
    assert live_files(home) == before


@pytest.mark.slow
def test_a_skill_that_is_pinned_or_gone_upstream_is_kept(cli, home, repo):
    cli("install", repo.url)
    cli("pin", "deploy")
    before = live_files(home)
    (repo.path / "skills/review/SKILL.md").unlink()
    release(repo)
    ran = cli("update", code=1)
    assert "no longer has it" in ran.out
    assert "deploy is pinned" in ran.err
    assert live_files(home) == before


@pytest.mark.slow
def test_uninstall_archives_only_installed_skills(cli, home, repo):
    make_skill(home / "skills", "mine")
    cli("install", repo.url)
    assert "was not installed" in cli("uninstall", "deploy", "mine", code=1).err
    assert cli("uninstall", repo.url, "--json").json["uninstalled"] == ["deploy", "review"]
    assert (home / "archive/deploy/a.md").exists()
    assert cli("install", repo.url, "--json").json["added"] == ["deploy", "review"]


def test_a_skill_of_ones_own_is_never_replaced(cli, home, repo):
    make_skill(home / "skills", "deploy", body="Mine.\n")
    assert "Clash: deploy" in cli("install", repo.url, "--skill", "deploy", code=1).out
    assert "Mine." in cli("show", "deploy").out


def test_nothing_is_run_and_no_link_is_followed_out(cli, home, repo, tmp_path, user_home):
    (tmp_path / "private").write_bytes(b"private")
    (repo.path / "skills/deploy/key").symlink_to(tmp_path / "private")
    (repo.path / ".gitattributes").write_bytes(b"*.md filter=mark\n")
    repo.commit()
    hook = tmp_path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_bytes(f"#!/bin/sh\ntouch {tmp_path}/ran\n".encode())
    hook.chmod(0o755)
    (user_home / ".gitconfig").write_bytes(
        f'[core]\nhooksPath = {hook.parent}\n[filter "mark"]\nsmudge = {hook}\n'.encode()
    )
    assert "skills/deploy: left out key" in cli("install", repo.url).err
    assert not os.path.lexists(home / "skills/deploy/key")
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "id"), [("", "solo"), (".claude/skills/solo", "solo"), ("skills/.curated/solo", "solo")]
)
def test_a_skill_at_the_top_or_in_a_clients_folder_is_found(cli, tmp_path, folder, id):
    repo = Repository(tmp_path / "solo")
    make_skill(repo.path, folder)
    repo.commit()
    assert cli("install", repo.url, "--json").json["added"] == [id]
    assert cli("update", "--json").json["current"] == [id]


@pytest.mark.slow
def test_mistakes_are_named(cli, repo, tmp_path):
    for args, says in [
        ([repo.url, "--ref", "nope"], "has no branch, tag or commit nope"),
        ([repo.url, "--ref=--all"], "cannot be a branch"),
        ([repo.url, "--skill", "deplo"], "It has: deploy, review"),
        ([(tmp_path / "missing").as_uri()], "Cannot fetch"),
        ([Repository(tmp_path / "empty").url], "is empty"),
        (["helper::something"], "neither a git URL nor a folder"),
    ]:
        assert says in cli("install", *args, code=1).err


@pytest.mark.slow
def test_a_mode_that_changed_upstream_is_taken_and_one_set_here_is_kept(cli, home, repo):
    cli("install", repo.url)
    mine, theirs = home / "skills/deploy", repo.path / "skills/deploy"
    (mine / "a.md").write_bytes(b"Mine.\n")
    (mine / "b.md").chmod(0o755)
    (theirs / "a.md").chmod(0o755)
    (theirs / "b.md").write_bytes(b"B2\n")
    repo.commit()
    assert "-> 100755" in cli("update").out
    found = [((mine / name).read_bytes(), os.access(mine / name, os.X_OK)) for name in ("a.md", "b.md")]
    assert found == [(b"Mine.\n", True), (b"B2\n", True)]
    assert cli("update", "--json").json["updated"] == []
    cli("undo")
    assert not os.access(mine / "a.md", os.X_OK)


@pytest.mark.slow
def test_a_moved_skill_is_followed_but_a_namesake_never_replaces_a_removed_one(cli, repo):
    make_skill(repo.path, "web/deploy", body="Another skill.\n")
    repo.commit()
    cli("install", repo.url, "--skill", "skills/deploy", "--skill", "review")
    shutil.rmtree(repo.path / "skills/deploy")
    repo.git("mv", "skills/review", "web/review")
    repo.commit()
    report = cli("update", "--json", code=1).json
    assert [[each["id"] for each in report[key]] for key in ("updated", "held_back")] == [["review"], ["deploy"]]
    assert "Version one." in cli("show", "deploy").out


@pytest.mark.slow
def test_inner_skills_come_with_the_chosen_one_and_new_ones_later(cli, repo):
    make_skill(repo.path, "skills/deploy/canary")
    repo.commit()
    assert cli("install", repo.url, "--skill", "deploy", "--json").json["added"] == ["deploy", "deploy/canary"]
    make_skill(repo.path, "skills/deploy/rollback")
    repo.commit()
    assert cli("install", repo.url, "--json").json["added"] == ["deploy/rollback", "review"]


@pytest.mark.slow
def test_a_url_means_the_same_repository_however_it_is_written(cli, repo):
    cli("install", repo.url)
    release(repo)
    assert "skillkeep update deploy" in cli("install", repo.path).out
    assert cli("uninstall", repo.url + "/", "--json").json["uninstalled"] == ["deploy", "review"]


def test_a_copy_that_was_imported_is_said_not_to_follow_the_repository(cli, repo):
    cli("import", repo.path)
    assert "deploy already, but not from this URL" in cli("install", repo.url).err


def test_a_file_whose_name_cannot_come_is_named(cli, repo):
    (repo.path / "skills/deploy/a\\b.md").write_bytes(b"x")
    repo.commit()
    assert "b.md" in cli("install", repo.url).err


@pytest.mark.slow
def test_a_repository_with_skills_inside_skills_is_uninstalled_whole(cli, home, repo):
    make_skill(repo.path, "skills/deploy/canary")
    repo.commit()
    cli("install", repo.url)
    assert cli("uninstall", repo.url, "--json").json["uninstalled"] == ["deploy", "deploy/canary", "review"]
    assert os.listdir(home / "skills") == []

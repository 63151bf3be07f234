"""Neither a bad remote nor a mishap on one machine costs the others anything."""

import json
import os
import shutil
import subprocess

import pytest

from support.git import git
from support.machines import all_objects, settle
from support.skills import make_skill

pytestmark = pytest.mark.slow

MAIN = "skills/deploy/SKILL.md"
TOKEN = "ghp_" + "Zx81Qm7Lp0Vt5Rk2Wn9Yb4Hc6Jd3Fs8Ga1Ue"


def test_a_skill_that_is_removed_elsewhere_is_archived_here(laptop, desktop, remote):
    shutil.rmtree(laptop.home / "skills/deploy")
    laptop.sync()
    shutil.rmtree(remote.clone() / "skills/ops")
    remote.push()
    settle(desktop, laptop)

    assert {skill["state"] for skill in desktop.skills().values()} == {"archived"}
    assert desktop.read("archive/deploy/references/notes.md") == "Notes.\n"
    assert not (laptop.home / "skills/deploy").exists()


def test_a_file_with_a_credential_is_held_back_and_named(laptop, desktop, remote):
    laptop.replace(MAIN, "One.", f"Use {TOKEN}")
    laptop.add("secret", body=TOKEN)
    laptop.add("plain", files={".env": "KEY=value", "config.txt": TOKEN})
    laptop.replace("memories/MEMORY.md", "atlas.", f"atlas, {TOKEN}")
    desktop.replace(MAIN, "Three.", "Third.")
    desktop.sync()

    held = "\n".join(laptop.sync()["held_back"])
    desktop.sync()

    assert all(name in held for name in ("deploy/SKILL.md", "secret", "plain/config.txt", "MEMORY.md"))
    assert "plain/config.txt" in laptop("doctor", "--json", code=None).out
    assert TOKEN not in held
    assert TOKEN.encode() not in all_objects(remote.path)
    assert [path for path in remote.paths() if path.startswith("skills/plain")] == ["skills/plain/SKILL.md"]
    assert "One.\n\nTwo.\n\nThird." in desktop.read(MAIN)
    laptop.replace(MAIN, TOKEN, "$TOKEN")
    settle(laptop, desktop)
    assert "Use $TOKEN\n\nTwo.\n\nThird." in desktop.read(MAIN)


def test_links_escaping_paths_and_oversized_skills_stay_out_and_stop_nothing(laptop, remote, tmp_path):
    clone, outside = remote.clone(), tmp_path / "outside.txt"
    outside.write_text("private", encoding="utf-8")
    make_skill(clone / "skills", "added", files={".env": "KEY=value"})
    (clone / "skills/added/link.md").symlink_to(outside)
    (clone / "memories/USER.md").symlink_to(outside)
    (clone / "skills/deploy/big.bin").write_bytes(bytes(17 * 2**20))
    (clone / "config.toml").write_text("roots = ['/']", encoding="utf-8")
    remote.push()

    def tree(*lines):
        done = subprocess.run(["git", "mktree"], cwd=remote.path, input="\n".join(lines).encode(), capture_output=True)
        return done.stdout.decode().strip()

    climbing = f"040000 tree {remote.git('rev-parse', 'HEAD:skills/added')}\t.."
    skills = tree(remote.git("ls-tree", "HEAD:skills"), climbing)
    top = tree(remote.git("ls-tree", "HEAD").replace(remote.git("rev-parse", "HEAD:skills"), skills))
    remote.git("update-ref", "HEAD", remote.git("commit-tree", top, "-p", "HEAD", "-m", "Climb"))
    before = set(os.listdir(laptop.home))
    laptop.replace("skills/ops/backup/SKILL.md", "One.", "First.")

    synced = laptop.sync()

    assert (synced["taken"], synced["published"]) == (["added"], ["added", "ops/backup"])
    assert os.listdir(laptop.home / "skills/added") == ["SKILL.md"]
    assert set(os.listdir(laptop.home)) == before
    assert all(cause in str(synced["held_back"]) for cause in ("16 MiB", "USER.md is a link", "no skill may have"))
    assert "skills/deploy/big.bin" in remote.paths()
    assert laptop.entries("user") == []


def empty(remote):
    shutil.rmtree(remote.path)
    git(remote.path.parent, "init", "-q", "--bare", remote.path)


def remove_everything(remote):
    git(remote.clone(), "rm", "-rq", ".")
    remote.push()


def rewrite(remote):
    clone = remote.clone()
    git(clone, "rm", "-rq", "skills/deploy")
    git(clone, "commit", "-q", "--amend", "-m", "Rewritten")
    remote.push()


@pytest.mark.parametrize(
    ("mishap", "said"), [(empty, "emptied"), (remove_everything, "emptied"), (rewrite, "rewritten")]
)
def test_a_remote_that_lost_its_past_changes_nothing_without_a_yes(laptop, desktop, remote, mishap, said):
    before = laptop.files()
    mishap(remote)

    assert said in laptop("sync", code=1).err
    assert said in laptop("doctor", code=None).out
    assert "sync status" in laptop("list", tty=True).out
    assert laptop.files() == before
    laptop.sync("--yes")
    desktop.sync("--yes")

    assert laptop.files() == desktop.files() == before
    assert MAIN in remote.paths()
    assert laptop.sync()["failure"] is None


def test_a_newer_release_s_remote_needs_a_yes_and_is_never_written(laptop, remote):
    (remote.clone() / ".skillkeep/library.json").write_text(json.dumps({"format": 2}), encoding="utf-8")
    make_skill(remote.clone() / "skills", "added")
    remote.push()
    laptop.add("mine")

    assert "newer Skillkeep" in laptop("sync", code=1).err
    assert "added" not in laptop.skills()
    assert laptop.sync("--yes")["taken"] == ["added"]
    assert remote.commits() == 2


@pytest.mark.parametrize("link", [False, True])
def test_a_missing_disk_is_not_published_as_a_removal(laptop, desktop, remote, tmp_path, link):
    for folder in ("skills", "memories"):
        (laptop.home / folder).rename(tmp_path / folder)
        if link:
            (laptop.home / folder).symlink_to(tmp_path / "unmounted")
    desktop.replace(MAIN, "One.", "First.")
    desktop.add("added")
    desktop.sync()

    assert "missing here" in str(laptop.sync()["held_back"])
    laptop.sync("--yes")
    assert desktop.sync()["taken"] == []

    for folder in ("skills", "memories"):
        subprocess.run(["rm", "-rf", laptop.home / folder], check=True)
        (tmp_path / folder).rename(laptop.home / folder)
    assert laptop.sync()["held_back"] == []
    assert laptop.files() == desktop.files()


def test_joining_again_fetches_what_is_gone_for_good(laptop, remote):
    before = laptop.files()
    shutil.rmtree(laptop.home / "skills")
    assert "To get them back, run `skillkeep sync init GIT_URL`." in laptop("sync").out
    laptop("sync", "init", remote)
    assert laptop.files() == before


def test_a_lost_database_gets_its_standing_back_and_removes_nothing(laptop, desktop):
    laptop("adopt", "deploy")
    laptop("pin", "deploy")
    settle(laptop, desktop)
    desktop.replace("skills/deploy/references/notes.md", "Notes.", "More.")
    desktop("move", "ops/backup", "save")
    desktop("memory", "remove", "atlas")
    desktop.sync()
    before = desktop.files()
    for path in laptop.home.glob("skillkeep.db*"):
        path.unlink()

    settle(laptop, desktop)

    assert laptop.files() == desktop.files() == before
    assert (laptop.skills()["deploy"]["origin"], laptop.skills()["deploy"]["pinned"]) == ("agent", True)
    assert laptop.conflicts() == []


def test_a_restored_backup_catches_up_and_takes_nothing_back(laptop, desktop, tmp_path):
    laptop("backup", tmp_path / "old.tar.gz")
    laptop.add("later")
    laptop.replace(MAIN, "One.", "First.")
    laptop("memory", "add", "Later.")
    settle(laptop, desktop)
    before = desktop.files()

    laptop("backup", tmp_path / "old.tar.gz", "--restore", "--yes")
    settle(laptop, desktop)

    assert laptop.files() == desktop.files() == before


def test_a_purged_skill_leaves_our_repository_and_does_not_come_back(laptop, desktop, machine, remote):
    copy = machine("copy")
    shutil.copytree(laptop.home / "skills", copy.home / "skills")
    desktop.replace(MAIN, "One.", "First.")

    assert f"git history of {remote}" in laptop("purge", "deploy", "--yes").err
    assert not (laptop.home / "sync/git").exists()
    desktop.sync()
    settle(laptop, desktop)
    copy("sync", "init", remote)
    desktop("restore", "deploy")
    desktop.add("later")
    settle(desktop, laptop)

    assert set(laptop.skills()) == {"ops/backup", "later"}
    assert b"Notes." not in all_objects(laptop.home / "sync/git")
    assert not [path for path in remote.paths() if "deploy" in path]
    assert copy.skills()["deploy"]["state"] == "archived"
    assert "purged on another machine" in str(desktop.sync()["held_back"])


def test_status_and_off(laptop, desktop, remote):
    laptop.replace("skills/deploy/references/notes.md", "Notes.", "More.")
    status = laptop("sync", "status", "--json").json
    assert (status["remote"], status["ahead"], status["conflicts"]) == (str(remote), 1, 0)
    assert status["last_sync"].endswith("Z")

    assert laptop("sync", "off", "--json").json["remote"] is None
    assert "sync init" in laptop("sync", code=1).err
    desktop("archive", "ops/backup")
    desktop.sync()
    synced = laptop("sync", "init", remote, "--json").json
    assert (synced["taken"], synced["published"], synced["conflicts"]) == (["ops/backup"], ["deploy"], 0)


def test_markers_of_a_person_s_own_merge_travel_in_neither_direction(laptop, desktop, remote):
    marked = "<<<<<<< HEAD\nTwo.\n=======\nZwei.\n>>>>>>> other"
    laptop.replace("skills/ops/backup/SKILL.md", "Two.", marked)
    laptop.add("merging", body=f"A conflict looks like this:\n\n```\n{marked}\n```\n")
    assert "starts a merge conflict" in laptop.sync()["held_back"][0]
    pushed = remote.clone() / MAIN
    clean = pushed.read_text(encoding="utf-8")
    pushed.write_text(clean.replace("Two.", marked), encoding="utf-8")
    remote.push()

    synced = desktop.sync()
    assert synced["taken"] == ["merging"] and "deploy was not taken in" in synced["held_back"][0]
    pushed.write_text(clean.replace("Two.", "Zwei."), encoding="utf-8")
    remote.push()
    assert desktop.sync()["held_back"] == [] and "Zwei." in desktop.read(MAIN)


def test_memory_past_its_own_limit_is_kept_and_past_that_of_sync_is_left_out(laptop, desktop, remote):
    for each in (laptop, desktop):
        each("memory", "add", f"{each.home.name} " * 200)
    laptop.sync()
    (warning,) = desktop.sync()["warnings"]
    assert "All of it is kept" in warning and len(desktop.entries()) == 3

    (remote.clone() / "memories/MEMORY.md").write_bytes(b"word\n" * 2**19)
    remote.push()
    (desktop.home / "memories/USER.md").write_bytes(b"word\n" * 2**19)
    assert ["limit of 2 MiB" in line for line in desktop.sync()["held_back"]] == [True, True]
    assert len(desktop.entries()) == 3 and "memories/USER.md" not in remote.paths()


@pytest.mark.parametrize(("limit", "value"), [("GIT_LISTING_BYTES", 200), ("SYNCED_TEXTS", 0)])
def test_a_remote_with_too_many_files_is_refused(laptop, machine, remote, monkeypatch, limit, value):
    monkeypatch.setattr(f"skillkeep.core.limits.{limit}", value)
    new = machine("new")
    assert "past the limit" in new("sync", "init", remote, code=1).err
    assert new.files() == {}


@pytest.mark.parametrize(
    ("options", "said"), [(None, "git init --bare"), ([], "work tree"), (["--bare", "--object-format=sha256"], "SHA-1")]
)
def test_what_cannot_be_a_remote_is_explained(machine, tmp_path, options, said):
    (folder := tmp_path / "unfit").mkdir()
    if options is not None:
        git(folder, "init", "-q", *options)
    (home := machine("home")).add("deploy")
    assert said in home("sync", "init", folder, code=1).err


@pytest.mark.parametrize(
    ("path", "encoding"), [("memories/MEMORY.md", "utf-8"), ("skills/deploy/references/notes.md", "utf-16")]
)
def test_a_conflict_does_not_publish_a_credential_that_has_left_its_file(laptop, desktop, remote, path, encoding):
    def write(machine, first, last):
        (machine.home / path).write_text(f"{first}\n\nTwo.\n\n{last}", encoding=encoding)

    write(laptop, "One.", "Three.")
    settle(laptop, desktop)
    write(laptop, "Laptop.", "Three.")
    write(desktop, "Desktop.", f"Use {TOKEN}")
    settle(laptop, desktop)
    write(desktop, "Desktop.", "Three.")

    assert desktop.sync()["conflicts"] == 1
    assert not [file for file in remote.paths() if "conflicts/" in file]


@pytest.mark.parametrize("command", [("sync", "init"), ("install",)])
def test_over_ssh_a_refusal_is_named_and_not_the_banner_before_it(machine, monkeypatch, command):
    said = "Authorised use only.\\nAll is logged.\\ngit@host: Permission denied (publickey).\\r\\n"
    monkeypatch.setenv("GIT_SSH_COMMAND", f"printf '{said}' >&2; false")
    refusal = machine("home")(*command, "git@host.invalid:me/library.git", code=1).err
    assert "Permission denied (publickey)." in refusal and "Authorised" not in refusal


def test_an_address_that_names_another_branch_publishes_nothing(laptop, machine, remote):
    (home := machine("home")).add("mine")
    assert "default branch" in home("sync", "init", f"{remote}#private", code=1).err
    assert remote.commits() == 1
    home("sync", "init", f"{remote}#{remote.git('symbolic-ref', '--short', 'HEAD')}")
    assert remote.commits() == 2

"""Whatever cuts a sync short, both sides stay whole and the next sync finishes."""

import itertools
import shutil
import subprocess
import sys

import pytest

from skillkeep.core.sync.conflicts import offer
from support.cli import SKILLKEEP
from support.machines import settle

pytestmark = pytest.mark.slow

MAIN = "skills/deploy/SKILL.md"
# Runs a command, and dies right after the given number of steps that change anything.
DYING = """
import contextlib, os, sys
from skillkeep.cli.main import main
from skillkeep.core.exchange.git.runner import Git
from skillkeep.core.store.db.database import Database

left, run, transaction = int(sys.argv[1]), Git.run, Database.transaction

def step():
    global left
    if (left := left - 1) == 0:
        os._exit(9)

def run_then_die(self, *words, **options):
    result = run(self, *words, **options)
    if words[0] in ("fetch", "fast-import", "push"):
        step()
    return result

@contextlib.asynccontextmanager
async def commit_then_die(self, durable=False, **options):
    async with transaction(self, durable, **options) as opened:
        yield opened
    if durable:
        step()

Git.run, Database.transaction = run_then_die, commit_then_die
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def diverged(laptop, desktop):
    """The desktop has news to take in, news to publish, and one collision."""
    laptop("move", "ops/backup", "save")
    laptop.add("added")
    # On neighbouring lines, so that a merge which is made twice would collide with itself.
    laptop.replace(MAIN, "One.", "First.")
    desktop.replace(MAIN, "One.\n\n", "One.\nMore.\n")
    for each in (laptop, desktop):
        each.replace("skills/deploy/references/notes.md", "Notes.", each.home.name)
        each("memory", "add", f"From the {each.home.name}.")
    laptop.sync()


def assert_merged(laptop, desktop):
    assert laptop.files() == desktop.files()
    assert "First.\nMore.\nTwo." in laptop.read(MAIN)
    assert {"skills/save/SKILL.md", "skills/added/SKILL.md"} < laptop.files().keys()
    assert laptop.read("memories/MEMORY.md").count("§") == 2


def test_a_kill_after_any_step(diverged, laptop, desktop, remote, tmp_path):
    folders = (laptop.home, desktop.home, remote.path)
    for folder in folders:
        shutil.copytree(folder, tmp_path / "saved" / folder.name)
    for steps in itertools.count(1):
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "saved" / folder.name, folder)
        command = [sys.executable, "-c", DYING, str(steps), "--home", desktop.home, "sync"]
        died = subprocess.run(command, capture_output=True)
        assert died.returncode in (0, 9), died.stderr
        (desktop.home / "sync/git/refs/heads/remote.lock").touch()

        assert [each.sync()["conflicts"] for each in (desktop, laptop)] == [1, 1], steps
        assert_merged(laptop, desktop)
        if died.returncode == 0:
            break
    assert steps > 8


def test_syncs_at_once_of_one_home_and_of_two(diverged, laptop, desktop):
    laptop.add("later")
    homes = (desktop.home, desktop.home, laptop.home)
    running = [subprocess.Popen([*SKILLKEEP, "--home", home, "sync"], stdout=subprocess.DEVNULL) for home in homes]

    assert [process.wait(120) for process in running] == [0, 0, 0]
    settle(laptop, desktop)
    assert_merged(laptop, desktop)
    assert len(desktop.conflicts()) == 1


def test_a_push_that_loses_a_race_merges_and_tries_again(diverged, laptop, desktop, remote):
    laptop.add("later")
    command = " ".join(map(str, [*SKILLKEEP, "--home", laptop.home, "sync"]))
    remote.hook(f'rm "$0"; env -u GIT_QUARANTINE_PATH -u GIT_ALTERNATE_OBJECT_DIRECTORIES {command}')

    assert "later" in desktop.sync()["taken"]
    laptop.sync()
    assert_merged(laptop, desktop)


def test_a_rejected_push(diverged, laptop, desktop, remote):
    hook, commits = remote.hook("echo 'The branch is protected.'; exit 1"), remote.commits()

    for _ in range(3):
        assert "keeps failing" not in desktop("list", tty=True).out
        assert "The branch is protected" in desktop("sync", code=1).err
    assert "keeps failing" in desktop("list", tty=True).out
    assert (remote.commits(), "added" in desktop.skills()) == (commits, True)

    hook.unlink()
    settle(desktop, laptop)
    assert_merged(laptop, desktop)
    assert "keeps failing" not in desktop("list", tty=True).out


def test_a_remote_that_vanishes_is_worth_a_notice_only_after_a_day(diverged, laptop, desktop, remote, clock):
    away, before = remote.path.rename(remote.path.with_name("away")), desktop.files()

    for hours, is_told in ((0, False), (1, False), (1, False), (23, True)):
        clock.advance(hours=hours)
        assert "Cannot reach" in desktop("sync", code=1).err
        assert ("keeps failing" in desktop("list", tty=True).out) == is_told
    assert "Cannot reach" in desktop("doctor", code=None).out
    assert desktop.files() == before

    away.rename(remote.path)
    settle(desktop, laptop)
    assert_merged(laptop, desktop)


def test_an_edit_that_is_noticed_late_in_a_sync_is_published_by_the_next(laptop, monkeypatch):
    async def offer_slowly(library, conflicts):
        laptop.replace("skills/deploy/SKILL.md", "One.", "First.")
        await library.fresh(force=True)
        return await offer(library, conflicts)

    with monkeypatch.context() as patch:
        patch.setattr("skillkeep.core.sync.run.offer", offer_slowly)
        published = laptop.sync()["published"]
    assert published + laptop.sync()["published"] == ["deploy"]

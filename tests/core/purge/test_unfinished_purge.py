import itertools
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.interrupted import killed_commands

SECRET = "zebrafishpassphrase"


def holding(home):
    return [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.fixture
def leak(make_skill, cli):
    make_skill("ops/leak", description=f"Use {SECRET}.", files={"A.md": SECRET, "z/notes.md": SECRET})
    cli("log")
    cli("search", "anything")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")
def test_a_killed_purge_is_finished_by_running_it_again(leak, cli, home, tmp_path):
    with killed_commands() as killed:
        for steps in itertools.count(1):
            copy = shutil.copytree(home, tmp_path / str(steps))
            if not killed(steps, "purge", "leak", "--yes", "--home", copy):
                break
            again = cli("purge", "leak", "--yes", home=copy, code=None)
            assert again.code == 0 or "No skill is named" in again.err
            assert not holding(copy), steps
    assert steps > 8


def test_a_purge_that_a_reader_blocks_says_so_and_can_be_repeated(leak, cli, home, monkeypatch):
    monkeypatch.setattr("skillkeep.core.store.waiting.READ_SECONDS", 0.01)
    with closing(sqlite3.connect(home / "skillkeep.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM skills").fetchall()
        assert "run `skillkeep purge ops/leak` again" in cli("purge", "leak", "--yes", code=1).err
    assert "Purged ops/leak" in cli("purge", "ops/leak", "--yes").out
    assert not holding(home)


def test_purge_names_each_copy_that_it_leaves(leak, cli, home):
    cli("backup", file := home / "b.tar.gz")
    cli("backup", file, "--restore", "--yes")
    shutil.copy(home / "skillkeep.db", home / "skillkeep.db.damaged-1")
    shutil.copytree(home / "skills/ops/leak", home / "skills/ops/leak (conflicted copy 2026-01-02)")
    said = cli("purge", "ops/leak", "--yes").err
    left = {path.relative_to(home).parts[0] for path in holding(home)}
    assert len(left) == 3 and all(name in said for name in [*left, "b.tar.gz", "conflicted copy"])

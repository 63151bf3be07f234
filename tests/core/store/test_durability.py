import asyncio
import errno
import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import DEFAULT, Mock

import pytest

from skillkeep.core.changes.operations import SkillOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.errors import StorageError
from skillkeep.core.library.callers.access import PERSON
from skillkeep.core.library.library import open_library
from skillkeep.core.store.db import database
from skillkeep.core.store.journal import apply, commit
from skillkeep.core.store.scan import sweep
from skillkeep.core.store.scan.discovery import discover
from skillkeep.core.store.waiting import hurry
from support.agent import over_stdio
from support.skills import live_files, skill_text

posix = pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")
PATCH = {"action": "patch", "name": "a", "old_string": "Steps", "new_string": "Moves"}


def files(home):
    return {os.path.relpath(path, home): content for path, content in live_files(home).items()}


@contextmanager
def killed_writer(*flags):
    argv = [sys.executable, str(Path(__file__).with_name("killed_writer.py")), *flags]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(home, steps):
            print(steps, home, file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield run


@pytest.fixture
def seeded(make_skill, cli, home):
    make_skill("a", files={"assets/old.txt": "old"})
    make_skill("ops/b", files={"notes.md": "n"})
    cli("adopt", "--all")
    return home


@pytest.mark.slow
@posix
@pytest.mark.parametrize("flags", [(), ("--two-disks",)])
async def test_a_kill_at_any_step_leaves_the_change_whole_or_absent(seeded, tmp_path, flags):
    before, outcomes = files(seeded), set()
    with killed_writer(*flags) as run:
        whole = shutil.copytree(seeded, tmp_path / "whole")
        assert run(whole, 0) == 0
        after = files(whole)
        for steps in itertools.count(1):
            if (code := run(home := shutil.copytree(seeded, tmp_path / str(steps)), steps)) == 0:
                break
            assert code == -signal.SIGKILL
            async with open_library(home) as library:
                await library.store.track()
                authors = [change.author for change in await library.store.history.log()]
                skills = {(s.id, s.state, s.origin) for s in await library.skills(archived=True) if s.in_home}
            outcomes.add(made := "writer" in authors)
            assert files(home) == (after if made else before), steps
            assert "hand edit" not in authors
            moved = {("ops/b", "archived", "agent"), ("x/c", "active", "agent")}
            assert skills == {("a", "active", "agent"), *(moved if made else [("ops/b", "active", "agent")])}
    assert steps > 10 and outcomes == {False, True}


@pytest.mark.slow
@posix
def test_recovery_keeps_a_hand_edit_and_doctor_shows_the_conflict(seeded, cli, tmp_path):
    with killed_writer() as run:
        run(shutil.copytree(seeded, tmp_path / "whole"), 0)
        for steps in itertools.count(1):
            run(home := shutil.copytree(seeded, tmp_path / str(steps)), steps)
            if (home / "archive/ops").exists():
                break
    (file := home / "skills/a/SKILL.md").write_text(skill_text("a", body="Mine."), encoding="utf-8")
    findings = cli("doctor", "--json", home=home).json
    assert file.read_text(encoding="utf-8").endswith("Mine.") and (home / "skills/x/c/SKILL.md").exists()
    assert any(
        finding["path"].endswith("a/SKILL.md") and "change 2" in finding["message"].lower() for finding in findings
    )


@pytest.mark.parametrize(
    ("name", "code", "word"), [("fsync", errno.ENOSPC, "space"), ("replace", errno.EACCES, "read-only")]
)
async def test_a_failing_disk_at_any_step_changes_nothing(seeded, connect, cli, monkeypatch, name, code, word):
    operations = [
        PATCH,
        {"action": "write_file", "name": "a", "file_path": "references/new.md", "file_content": "new"},
        {"action": "create", "name": "c", "content": skill_text("c")},
        {"action": "delete", "name": "ops/b"},
    ]
    before, real = live_files(seeded), getattr(os, name)
    async with connect() as agent:
        for failing in itertools.count():
            calls = itertools.count()

            def step(*args, calls=calls, failing=failing):
                if next(calls) == failing:
                    raise OSError(code, os.strerror(code))
                return real(*args)

            monkeypatch.setattr(os, name, step)
            result = await agent.call("skill_manage", operations=operations)
            if not result.is_error:
                break
            assert word in result.content[0].text and "Nothing was changed" in result.content[0].text
            assert live_files(seeded) == before and len(cli("log", "--json").json) == 1
    assert failing >= 3 and (seeded / "skills/c/SKILL.md").exists()


async def test_a_failed_write_does_not_land_later_though_the_disk_had_no_room_to_drop_it(seeded, connect, cli):
    def fill(descriptor):
        patch.setattr(commit, "drop_change", Mock(side_effect=StorageError("The disk is full.")))
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = live_files(seeded)
    async with connect() as agent:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", fill)
            assert "Nothing was changed" in await agent.error("skill_manage", **PATCH)
            assert "Steps for a" in await agent.ok("skill_view", name="a")
    assert len(cli("log", "--json").json) == 1 and live_files(seeded) == before
    assert not list(seeded.glob(".locks/abandoned*"))


@pytest.mark.slow
@posix
async def test_a_limit_on_file_size_gives_a_clear_error_and_changes_nothing(seeded, connect, cli):
    import resource

    before, limit = live_files(seeded), resource.getrlimit(resource.RLIMIT_FSIZE)
    # The first fits the database once it is compressed, and the second does not.
    texts = ["Many words. " * 100_000, " ".join(map(str, random.Random(0).sample(range(10**6), 300_000)))]
    async with connect() as agent:
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, limit[1]))
        try:
            big = {"action": "write_file", "name": "a", "file_path": "big.txt"}
            errors = [await agent.error("skill_manage", **big, file_content=text) for text in texts]
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        assert all("disk" in error for error in errors) and live_files(seeded) == before
        await agent.ok("skill_manage", **PATCH)
    assert len(cli("log", "--json").json) == 2


@pytest.mark.parametrize(("refusals", "lands"), [(2, True), (3, False)])
async def test_a_file_that_a_reader_holds_open_is_tried_again_a_few_times(
    seeded, connect, monkeypatch, refusals, lands
):
    """As on Windows."""
    held = [PermissionError(errno.EACCES, "Access is denied")] * refusals
    monkeypatch.setattr(apply, "_RETRIES", (0, 0))
    monkeypatch.setattr(os, "replace", Mock(wraps=os.replace, side_effect=[*held, DEFAULT]))
    async with connect() as agent:
        assert (await agent.call("skill_manage", **PATCH)).is_error != lands
    assert ("Moves" in (seeded / "skills/a/SKILL.md").read_text(encoding="utf-8")) == lands


async def test_a_write_waits_for_a_busy_database_and_then_fails_aloud(seeded, connect, monkeypatch):
    with closing(sqlite3.connect(seeded / "skillkeep.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch:
            patch.setattr(database, "_BUSY_SECONDS", 0.01)
            async with connect() as agent:
                assert "locked" in await agent.error("skill_manage", **PATCH)
        async with connect() as agent:
            asyncio.get_running_loop().call_later(0.2, other.rollback)
            await agent.ok("skill_manage", **PATCH)


async def test_a_cancelled_call_leaves_no_change_half_made(seeded, connect, cli):
    async with connect() as agent:
        for number in range(20):
            writes = [
                {"action": "write_file", "name": "a", "file_path": f"{number}{end}", "file_content": "x"}
                for end in "ab"
            ]
            call = asyncio.ensure_future(agent.call("skill_manage", operations=writes))
            await asyncio.sleep(number / 1000)
            call.cancel()
            await asyncio.wait([call])
        await agent.ok("skill_manage", **PATCH)
    assert all((seeded / f"skills/a/{n}a").exists() == (seeded / f"skills/a/{n}b").exists() for n in range(20))
    assert "hand edit" not in cli("log").out


async def test_a_reader_waits_for_the_write_under_way_and_not_for_the_next(seeded, library, monkeypatch):
    applying, go_on, real = threading.Event(), threading.Event(), apply.Applier.apply

    def slowly(*args):
        applying.set()
        assert go_on.wait(60)
        return real(*args)

    async def read():
        await asyncio.to_thread(applying.wait, 60)
        asyncio.get_running_loop().call_later(0.1, go_on.set)
        return (await library.resolve("a")).path.joinpath("SKILL.md").read_text(encoding="utf-8")

    monkeypatch.setattr(apply.Applier, "apply", slowly)
    for module in ("store", "waiting"):
        monkeypatch.setattr(f"skillkeep.core.store.{module}.READ_SECONDS", 120)
    await library.fresh()
    async with library.store.locked():
        reading = asyncio.ensure_future(read())
        await write(library, PERSON, [SkillOperation(**PATCH)])
        assert "Moves" in await asyncio.wait_for(reading, 60)


async def test_a_read_gets_the_lock_before_the_writers_that_queue_for_it(library):
    await library.store.db.open()
    order = []

    async def hold(name):
        with hurry(name == "read"):
            async with library.store.lock.hold():
                order.append(name)
                await asyncio.sleep(0)

    await asyncio.gather(*map(hold, ["write", "write", "write", "read"]))
    assert order == ["write", "read", "write", "write"]


async def test_a_sweep_that_finds_only_new_times_does_not_queue_behind_writers(seeded, library, monkeypatch):
    monkeypatch.setattr("skillkeep.core.store.files._SETTLED_NS", 0)
    await library.fresh()
    os.utime(seeded / "skills/a/SKILL.md", (1, 1))
    async with library.store.locked():
        await asyncio.wait_for(asyncio.ensure_future(library.fresh(force=True)), 60)


@pytest.mark.parametrize("by_hand", [False, True])
async def test_a_sweep_that_meets_writes_scans_again_only_for_a_hand_edit(seeded, library, monkeypatch, by_hand):
    scans = []

    async def write_elsewhere():
        async with open_library(seeded) as other:
            await write(other, PERSON, [SkillOperation(**PATCH)])
            await write(other, PERSON, [SkillOperation(action="create", name="new", content=skill_text("new"))])

    def scan(root, known, *_):
        scans.append(root.name)
        if scans == ["skills"]:
            monkeypatch.setattr(sweep, "discover", discover)
            asyncio.run(write_elsewhere())
            monkeypatch.setattr(sweep, "discover", scan)
            if by_hand:
                (seeded / "skills/a/SKILL.md").write_text(skill_text("a", description="By hand."), encoding="utf-8")
        return discover(root, known)

    await library.fresh()
    monkeypatch.setattr(sweep, "discover", scan)
    await library.fresh(force=True)
    assert scans.count("skills") == 1 + by_hand
    assert (library.catalogue.live("a").description == "By hand.") == by_hand
    assert await library.store.db.rows("SELECT count(*) FROM changes WHERE kind = 'hand'") == [(by_hand,)]


@pytest.mark.slow
async def test_eight_servers_that_start_on_an_empty_home_lose_no_write(tmp_path):
    home, created = tmp_path / "new", asyncio.Event()

    async def work(writer):
        # The other era's probe gives up after ten seconds, and eight starts on a busy machine can take longer.
        async with over_stdio(home, era="legacy") as agent:
            await agent.ok("skill_manage", action="create", name=f"own-{writer}", content=skill_text(f"own-{writer}"))
            if writer == 0:
                await agent.ok("skill_manage", action="create", name="log", content=skill_text("log", body="END\n"))
                created.set()
            await created.wait()
            for number in range(50):
                mark = f"{writer}{number:02}"
                await agent.ok("skill_manage", action="patch", name="log", old_string="END", new_string=f"{mark}\nEND")
                target = "user" if number < 20 else "memory"
                await agent.ok("memory", action="add", target=target, content=mark)

    async with asyncio.TaskGroup() as group:
        for writer in range(8):
            group.create_task(work(writer))
    marks = [f"{writer}{number:02}" for writer in range(8) for number in range(50)]
    memory = " ".join(path.read_text(encoding="utf-8") for path in (home / "memories").iterdir())
    for text in ((home / "skills/log/SKILL.md").read_text(encoding="utf-8"), memory):
        assert sorted(word for word in text.split() if word.isdigit()) == marks
    assert len(os.listdir(home / "skills")) == 9


def overwrite(path, start, size):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * size)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


DAMAGE = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "header": lambda path: overwrite(path, 0, 200),
    "pages": lambda path: overwrite(path, 4096, path.stat().st_size - 4096),
    "cut": lambda path: os.truncate(path, 5000),
    "table": lambda path: run_sql(path, "DROP TABLE changes"),
    "column": lambda path: run_sql(path, "ALTER TABLE skills RENAME pin TO pim"),
    "foreign": lambda path: (path.unlink(), run_sql(path, "CREATE TABLE skills (other)")),
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_lost_database_loses_no_skill_and_the_user_is_told(seeded, cli, damage):
    cli("archive", "b")
    DAMAGE[damage](seeded / "skillkeep.db")
    listed = cli("list", "--all", "--json")
    rows = {row["id"]: (row["origin"], row["state"]) for row in listed.json if row["origin"] != "bundled"}
    assert rows == {"a": ("user", "active"), "ops/b": ("user", "archived")}
    assert "a new one was begun" in listed.err and "a new one was begun" in cli("doctor").out
    assert bool(list(seeded.glob("skillkeep.db.damaged-*"))) == (damage not in ("deleted", "emptied"))
    cli("restore", "b")


async def test_a_mistake_in_a_query_does_not_cost_the_database(seeded, library):
    with pytest.raises(sqlite3.OperationalError):
        await library.store.db.rows("SELECT * FROM nowhere")
    assert (await library.resolve("a")).origin == "agent"


@posix
@pytest.mark.parametrize("damage", ["deleted", "table"])
async def test_a_running_server_outlives_its_database(seeded, connect, damage):
    async with connect() as agent:
        await agent.ok("skill_view", name="a")
        DAMAGE[damage](seeded / "skillkeep.db")
        assert "Steps for a" in await agent.ok("skill_view", name="a")
        assert "- ops/b" in await agent.ok("skill_search", query="working on b steps")
        assert "database" in await agent.ok("skill_view")

import os
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest

from skillkeep.core.store import store, waiting
from skillkeep.core.store.scan import slow_roots
from support.skills import make_skill as write_skill
from support.skills import skill_text

pytestmark = pytest.mark.slow
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which process is suspended")
CREATE = {"action": "create", "name": "new", "content": skill_text("new")}


@contextmanager
def suspended_writers(home):
    """Gives `stopped(steps)`, which holds the process of a writer that is suspended before that step, if it has one."""
    argv = [sys.executable, str(Path(__file__).with_name("killed_writer.py")), "--suspend"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:

        @contextmanager
        def stopped(steps):
            print(steps, home, file=parent.stdin, flush=True)
            process = int(parent.stdout.readline())
            try:
                yield process
            finally:
                if process:
                    os.kill(process, signal.SIGCONT)
                    assert int(parent.stdout.readline()) == 0

        yield stopped


@pytest.fixture
def seeded(make_skill, cli, home):
    make_skill("a", files={"assets/old.txt": "old"})
    make_skill("ops/b", files={"notes.md": "n"})
    cli("adopt", "--all")
    cli("search", "anything")
    return home


@linux
async def test_reads_answer_whole_while_a_writer_is_suspended_at_any_step(seeded, connect, cli, monkeypatch):
    monkeypatch.setattr(store, "SWEEP_SECONDS", 0)
    with suspended_writers(seeded) as stopped:
        async with connect() as agent:
            for steps in range(1, 200, 2):
                with stopped(steps) as process:
                    if not process:
                        break
                    view = await agent.ok("skill_view", name="a")
                    assert ("Steps" in view) == ("old.txt" in view) != ("new.md" in view), steps
                    assert "- a" in await agent.ok("skill_search", query="a"), steps
                    await agent.ok("skill_view", name="b", file_path="notes.md")
                    await agent.read("skill://ops/b/notes.md")
                    await agent.ok("skill_view")
                    await agent.ok("memory", action="read")
                    assert steps % 8 != 1 or "Steps" in cli("show", "ops/b").out, steps
                cli("undo")
    assert 10 < steps < 190


@linux
async def test_a_write_that_must_wait_names_the_process(seeded, connect, monkeypatch):
    monkeypatch.setattr(waiting, "SUSPENDED_SECONDS", 0.05)
    with suspended_writers(seeded) as stopped:
        async with connect() as agent:
            with stopped(8) as process:
                assert f"Process {process}, which is suspended" in await agent.error("skill_manage", **CREATE)
            await agent.ok("skill_manage", **CREATE)


@pytest.fixture
def share(tmp_path, monkeypatch):
    """A read-only root, and an event that is cleared to make it hang. Only a spare thread may wait for it."""
    write_skill(root := tmp_path / "share", "far")
    answering, stuck = threading.Event(), []
    answering.set()
    monkeypatch.setattr(slow_roots, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(store, "SWEEP_SECONDS", 0)

    def hanging(function):
        def look(path=".", *args, **options):
            if str(path).startswith(str(root)) and not answering.is_set():
                if "_start" in getattr(threading.current_thread()._target, "__qualname__", ""):
                    answering.wait()
                else:
                    stuck.append(" < ".join(frame.name for frame in traceback.extract_stack(limit=7)[::-1]))
            return function(path, *args, **options)

        return look

    for name in ("stat", "lstat", "scandir", "listdir", "open"):
        monkeypatch.setattr(os, name, hanging(getattr(os, name)))
    yield root, answering
    answering.set()
    assert not set(stuck)


@pytest.mark.parametrize("known", [False, True])
async def test_a_root_that_hangs_delays_only_its_own_skills(seeded, share, connect, cli, tmp_path, known):
    root, answering = share
    if known:
        cli("list", "--skills", root)
    answering.clear()
    async with connect(roots=[root]) as agent:
        await agent.ok("skill_view")
        await agent.ok("skill_view", name="a")
        await agent.ok("skill_manage", **CREATE)
        assert "- new" in await agent.ok("skill_search", query="new")
        await agent.ok("skill_search", query="far")
        await agent.ok("curate", action="run")
        await agent.error("skill_view", name="far")
        await agent.client.list_resources()
        await agent.client.list_prompts()
        cli("pin", "a")
        for command in (["list"], ["log"], ["backup", tmp_path / "b.tar.gz"], ["curate", "overlaps"]):
            cli(*command, "--skills", root)
        assert "does not answer" in cli("doctor", "--skills", root, code=1).out
        answering.set()
        with anyio.fail_after(60):
            while (await agent.call("skill_view", name="far")).is_error:
                await anyio.sleep(0.01)

"""Previews and dry runs answer while another process holds the home's lock."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from skillkeep.core.changes.operations import UndoOperation
from skillkeep.core.changes.writer import previewing
from skillkeep.core.library.callers.access import PERSON
from support.skills import make_skill as write_skill
from support.skills import skill_text

_HOLD = "import filelock, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"


@pytest.fixture
def lock_held(home, monkeypatch):
    """Inside it, whatever asks for the lock fails at once."""

    @contextmanager
    def hold():
        command = [sys.executable, "-c", _HOLD, home / ".locks/store.lock"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            monkeypatch.setattr("skillkeep.core.store.lock.PATIENCE_SECONDS", 0.05)
            # Files count as settled from here on, so their times are news that a reader could store.
            monkeypatch.setattr("skillkeep.core.store.files._SETTLED_NS", 0)
            try:
                yield
            finally:
                holder.communicate(b"\n")

    return hold


@pytest.mark.slow
async def test_dreams_and_dry_runs_answer_while_a_writer_holds_the_lock(
    connect, cli, dreams, clock, tmp_path, lock_held
):
    applied, waiting = dreams.stage("memory: Tabs are wide."), dreams.stage("memory: Deploy on Fridays.")
    dreams("apply", applied, "--approve", "all")
    write_skill(tmp_path / "theirs", "review")
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="idle", content=skill_text("idle"))
        clock.advance(days=45)
        with lock_held():
            assert "has kept" in cli("pin", "idle", code=1).err
            replies = [
                (dreams("status"), waiting),
                (dreams("diff", waiting), "+Deploy on Fridays."),
                (dreams("validate", waiting), waiting),
                (dreams("apply", waiting, "--approve", "all", "--dry-run"), "Deploy on Fridays."),
                (dreams("revert", applied, "--dry-run"), "-Tabs are wide."),
                (cli("curate", "run", "--dry-run"), "1 skill would go stale"),
                (cli("import", tmp_path / "theirs", "--dry-run"), "Would import 1 skill"),
            ]
            for ran, expected in replies:
                assert expected in ran.out and "has held" not in ran.err
            assert waiting in await agent.ok("dream_stage", action="status")
            assert "+Deploy on Fridays." in await agent.ok("dream_stage", action="diff", id=waiting)
            assert "+Deploy on Fridays." in await agent.read(f"skillkeep://dreams/{waiting}")
            assert "1 skill would go stale" in await agent.ok("curate", action="run", dry_run=True)
            assert "Archived idle" in await agent.ok("curate", action="archive", name="idle", dry_run=True)
            assert agent.library.store.warnings == []


async def test_a_preview_of_an_undo_records_no_hand_edit(library, make_skill, cli):
    notes = make_skill("deploy", files={"notes.md": "One.\n"}) / "notes.md"
    change = cli("pin", "deploy", "--json").json["change"]
    await library.fresh()
    notes.write_text("Two.\n", encoding="utf-8")
    async with previewing(library, PERSON) as preview:
        await preview.perform(UndoOperation(change=change))
        preview.check()
    assert [one.id for one in await library.store.history.log(library.catalogue.live("deploy").key)] == [change]

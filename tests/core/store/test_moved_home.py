import os
import shutil

import anyio
import pytest

from support.cli import run_process
from support.skills import skill_text

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="Windows moves no file that is open")]


def creation(name):
    return {"action": "create", "name": name, "content": skill_text(name)}


def pinned(cli, home):
    return [row["id"] for row in cli("list", "--json", home=home).json if row["pinned"]]


async def test_an_idle_home_copies_without_its_log(home, make_skill, cli, connect, tmp_path):
    make_skill("mine")
    async with connect() as agent:
        await agent.ok("skill_manage", **creation("made"))
        run_process("pin", "mine", home=home)
        await agent.ok("skill_view", name="made")
        with anyio.fail_after(30):
            while (home / "skillkeep.db-wal").stat().st_size:
                await anyio.sleep(0.1)
        copy = shutil.copytree(home, tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    assert pinned(cli, copy) == ["mine"]


@pytest.mark.parametrize("folder_stays", [False, True])
async def test_a_moved_home_is_not_begun_again_and_works_once_it_is_back(home, connect, tmp_path, folder_stays):
    async with connect() as agent:
        await agent.ok("skill_manage", **creation("first"))
        home.rename(tmp_path / "moved")
        if folder_stays:
            home.mkdir()
        assert "was moved" in await agent.error("skill_manage", **creation("second"))
        assert "was moved" in await agent.error("memory", action="add", content="A note.")
        assert "was moved" in await agent.error("memory", action="read")
        assert "was moved" in await agent.error("skill_search", query="first")
        assert not list(home.glob("*"))
        os.replace(tmp_path / "moved", home)
        await agent.ok("skill_manage", **creation("second"))
        await agent.ok("skill_view", name="first")


@pytest.mark.parametrize("way", ["renamed", "overwritten"])
async def test_a_sound_database_synced_in_is_not_lost(home, make_skill, cli, connect, tmp_path, way):
    make_skill("mine")
    cli("log")
    laptop = shutil.copytree(home, tmp_path / "laptop")
    cli("pin", "mine", home=laptop)
    for number in range(10):
        cli("memory", "add", os.urandom(50).hex(" "), "--target", "memory" if number else "user", home=laptop)
    async with connect() as agent:
        await agent.ok("skill_manage", **creation("here"))
        if way == "renamed":
            os.rename(shutil.copy2(laptop / "skillkeep.db", home / "incoming"), home / "skillkeep.db")
        else:
            with anyio.fail_after(30):
                while (home / "skillkeep.db-wal").stat().st_size:
                    await anyio.sleep(0.1)
                # File times may be coarse, and the copy is known by being newer than the log.
                (probe := tmp_path / "probe").touch()
                while probe.stat().st_mtime_ns <= (home / "skillkeep.db-wal").stat().st_mtime_ns:
                    await anyio.sleep(0.01)
                    probe.touch()
            shutil.copyfile(laptop / "skillkeep.db", home / "skillkeep.db")
        assert "- here" in await agent.ok("skill_search", query="here")
        await agent.ok("skill_manage", **creation("later"))
        assert any("was replaced" in warning for warning in agent.server.session.warnings)
    assert pinned(cli, home) == ["mine"] and not list(home.glob("*.damaged-*"))

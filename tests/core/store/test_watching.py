import asyncio
import errno
import os
import random
import shutil
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest

from skillkeep.core.library.library import open_library
from skillkeep.core.store import store
from skillkeep.core.store.scan import discovery, disks, inotify, sweep, watch, watches
from support.agent import over_stdio
from support.skills import make_skill as write_skill
from support.skills import skill_text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux's events are used")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """Each call of `watch` looks at once, and only an event or a doubt makes it look at a skill."""
    monkeypatch.setattr(watches, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(watch, "_REST_PER_SECOND", 0)
    monkeypatch.setattr("skillkeep.core.store.files._SETTLED_NS", 0)


@pytest.fixture
def walks(monkeypatch):
    """The names of the roots that were walked whole."""
    names = []

    def noted(root, *rest):
        names.append(root.name)
        return discovery.discover(root, *rest)

    for module in (sweep, watch):
        monkeypatch.setattr(module, "discover", noted)
    return names


async def settled(library):
    for _ in range(2):
        await library.store.watch()


def describe(folder, text):
    (folder / "SKILL.md").write_text(skill_text(folder.name, text), encoding="utf-8")


def watches_held():
    """The number of watches of each inotify instance of this process."""
    links = [path for path in Path("/proc/self/fd").iterdir() if path.is_symlink()]
    instances = [link.name for link in links if os.readlink(link) == "anon_inode:inotify"]
    return [Path("/proc/self/fdinfo", name).read_bytes().count(b"inotify wd:") for name in instances]


async def test_an_edit_is_recorded_with_no_walk_and_other_servers_need_none_either(
    home, make_skill, library, walks, monkeypatch
):
    monkeypatch.setattr(store, "SWEEP_SECONDS", 600)
    folder = make_skill("ops/deploy")
    async with open_library(home) as other:
        await other.fresh()
        await settled(library)
        walks.clear()
        describe(folder, "By hand.")
        other.store._swept = dict.fromkeys(other.store._swept, 0.0)
        await library.store.watch()
        await other.fresh()
        assert (other.catalogue.live("ops/deploy").description, walks) == ("By hand.", [])
    assert await library.store.db.rows("SELECT summary FROM changes") == [("Edit ops/deploy by hand",)]


async def test_eight_servers_hold_the_watches_of_one_and_the_next_takes_over(home, make_skill):
    folders = [make_skill(f"ops/skill-{number}", files={"references/a.md": "a"}) for number in range(5)]
    async with AsyncExitStack() as stack:
        async with open_library(home) as first:
            await first.store.watch()
            of_one = sorted(watches_held())
            others = [await stack.enter_async_context(open_library(home)) for _ in range(7)]
            for other in others:
                await other.store.watch()
            assert sorted(watches_held()) == of_one and len(of_one) == 3 and 2 + len(folders) in of_one
        describe(folders[0], "While nobody watched.")
        await others[0].store.watch()
        assert sorted(watches_held()) == of_one
        assert others[0].catalogue.live("ops/skill-0").description == "While nobody watched."
    assert watches_held() == []


async def test_a_watcher_that_stops_looking_is_not_trusted(home, make_skill, library, monkeypatch):
    folder = make_skill("a")
    async with open_library(home) as other:
        await other.fresh()
        await settled(library)
        describe(folder, "By hand.")
        monkeypatch.setattr(store, "SWEEP_SECONDS", 0)
        await other.fresh()
        assert other.catalogue.live("a").description == "By hand."


@pytest.mark.parametrize("lack", ["network disk", "watches", "allowance"])
async def test_without_events_no_watch_is_kept_and_edits_show(make_skill, library, monkeypatch, tmp_path, lack):
    folders = [make_skill(f"skill-{number}") for number in range(3)]
    if lack == "network disk":
        (mounts := tmp_path / "mounts").write_text("server:/share / nfs4 rw 0 0\n", encoding="utf-8")
        monkeypatch.setattr(disks, "MOUNTS", mounts)
    elif lack == "allowance":
        (limit := tmp_path / "limit").write_text("1\n", encoding="utf-8")
        monkeypatch.setattr(inotify, "_LIMITS", [limit])
    else:

        def refuse(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(inotify.Inotify, "add", refuse)
    await settled(library)
    assert watches_held() == []
    describe(folders[1], "By hand.")
    monkeypatch.setattr(store, "SWEEP_SECONDS", 0)
    await library.fresh()
    assert library.catalogue.live("skill-1").description == "By hand."


async def test_a_root_without_events_rests_after_a_walk_in_the_background(make_skill, library, monkeypatch, walks):
    make_skill("a")
    monkeypatch.setattr(watch, "_REST_PER_SECOND", 10**9)
    monkeypatch.setattr(disks.Disks, "are_local", lambda self, path: "archive" in path)
    await settled(library)
    assert walks.count("skills") == 1


async def test_an_edit_behind_more_events_than_the_system_keeps_is_found(make_skill, library):
    noisy, edited = make_skill("noisy", files={"a": "", "b": ""}), make_skill("edited")
    await settled(library)
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_bytes()) + 1):
        os.utime(f"{noisy}/{'ab'[number % 2]}")
    describe(edited, "By hand.")
    await library.store.watch()
    assert library.catalogue.live("edited").description == "By hand."


async def test_edits_that_send_the_root_no_event_are_found(home, make_skill, library, tmp_path):
    for version in ("one", "two"):
        write_skill(tmp_path / version, "turned", f"Version {version}.")
    (current := tmp_path / "current").symlink_to(tmp_path / "one")
    hard, soft = (write_skill(tmp_path, name) for name in ("hard", "soft"))
    for folder, link in ((hard, os.link), (soft, os.symlink)):
        (home / "skills" / folder.name).mkdir(parents=True)
        link(folder / "SKILL.md", home / "skills" / folder.name / "SKILL.md")
    (home / "skills/turned").symlink_to(current / "turned")
    await settled(library)
    for folder in (hard, soft):
        describe(folder, "From outside.")
        await library.store.watch()
        assert library.catalogue.live(folder.name).description == "From outside."
    current.unlink()
    current.symlink_to(tmp_path / "two")
    await library.store.watch()
    assert library.catalogue.live("turned").description == "Version two."


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_read_only", [False, True])
async def test_after_any_edits_a_walk_finds_nothing_that_events_missed(home, tmp_path, seed, is_read_only):
    rng, root = random.Random(seed), tmp_path / "shared" if is_read_only else home / "skills"

    def place():
        return root.joinpath(*rng.choices(["a", "b", "agents", "references"], k=rng.randint(1, 2)))

    def save_by_rename(folder):
        (folder / "new").write_text(skill_text("saved", str(rng.random())), encoding="utf-8")
        (folder / "new").replace(folder / "SKILL.md")

    policy = "policy:\n  allow_implicit_invocation: {}\n"
    edits = [
        *[lambda: write_skill(place(), ".", str(rng.random()))] * 3,
        lambda: save_by_rename(place()),
        lambda: (place() / "SKILL.md").unlink(),
        lambda: (place() / "SKILL.md").write_bytes(b""),
        lambda: write_skill(root, "a", files={"agents/openai.yaml": policy.format(rng.random() < 0.5)}),
        lambda: (root / "a/agents/openai.yaml").write_text(policy.format(rng.random() < 0.5), encoding="utf-8"),
        lambda: place().rename(place()),
        lambda: place().symlink_to(write_skill(tmp_path / "outside", rng.choice("xy"), str(rng.random()))),
        lambda: shutil.rmtree(rng.choice([place(), place(), root])),
    ]
    async with open_library(home, [str(root)] * is_read_only) as library:
        served = library.catalogue.roots[str(root) if is_read_only else "skills"]
        for _ in range(25):
            for _ in range(rng.randint(1, 2)):
                with suppress(OSError):
                    rng.choice(edits)()
            await library.store.watch()
            assert sweep.walk(served, library.catalogue.folders[served.name], lambda: None).can_wait


@pytest.mark.slow
async def test_a_server_records_an_edit_with_no_request_and_a_hook_then_knows_it(home, make_skill, library):
    folder = make_skill("kiln")
    async with over_stdio(home) as agent:
        await agent.ok("skill_search", query="kiln")
        describe(folder, "Fire stoneware slowly.")
        async with asyncio.timeout(60):
            while not await library.store.db.rows("SELECT 1 FROM skills WHERE description LIKE 'Fire%'"):
                await asyncio.sleep(0.1)
        assert "kiln" in await agent.ok("skill_search", query="fire stoneware slowly", suggest=True)

import re
import subprocess
import sys
from contextlib import AsyncExitStack, ExitStack
from datetime import timedelta

import anyio
import pytest

from skillkeep.core.api import open_session
from skillkeep.core.curator.chores import do_chore
from skillkeep.core.curator.review.run import review_now
from skillkeep.core.curator.schedule import what_is_due
from skillkeep.core.curator.state import load_state, save_state
from skillkeep.core.curator.worker import do_apart, do_what_is_due, sole_worker
from skillkeep.core.library.callers.access import Actor
from skillkeep.core.library.library import open_library
from skillkeep.core.library.notice import notice
from skillkeep.tools.replies.wording import notice_line
from support.cli import SKILLKEEP
from support.curating import DEPLOY, NOTHING, PURGE, as_person, configure, merge, save, save_twins, states
from support.model import Fail, Hang, MockModel
from support.projects import make_repository
from support.skills import live_files, skill_text, tree
from support.skills import make_skill as write_skill


@pytest.fixture
def model(home):
    with MockModel(merge()) as mock:
        configure(home, mock)
        yield mock


async def look(library):
    return await do_what_is_due(library, do_chore)


async def until(holds):
    with anyio.fail_after(300):
        while not await holds():
            await anyio.sleep(0.05)


async def asked(model, times):
    async def holds():
        return len(model.requests) >= times

    await until(holds)


async def test_a_home_with_nothing_to_look_after_is_left_alone(library, home, make_skill, model, clock):
    make_skill("mine")
    await library.fresh()
    clock.advance(days=400)
    assert not await look(library)
    assert (model.requests, tree(home / "reports"), notice_line(await notice(library))) == ([], {}, "")


async def test_ageing_is_daily_and_the_review_weekly_after_a_silence(library, model, clock):
    clock.go_to_noon()
    await save_twins(library)
    model.script(NOTHING)
    await library.store.usage.note_activity()
    assert await look(library) == ["ageing"]
    clock.advance(minutes=110)
    assert "review" not in await what_is_due(library)
    clock.advance(minutes=11)
    assert "review" in await look(library)
    clock.advance(days=6)
    assert await look(library) == ["ageing"]
    assert not await look(library)
    for _ in range(30):
        clock.advance(hours=1)
        await library.store.usage.note_activity()
    assert "review" not in await what_is_due(library)

    clock.advance(hours=3)
    await library.store.usage.note_activity()
    clock.advance(seconds=5)
    assert "review" in await look(library)
    assert len(model.requests) == 2


@pytest.mark.slow
@pytest.mark.parametrize("how", ["setting", "pause"])
async def test_turning_it_off_stops_everything_unattended(library, home, tmp_path, model, clock, cli, how):
    await save_twins(library)
    (tmp_path / "notes.md").write_text("DREAM: memory: The blog is built with Hugo.\n", encoding="utf-8")
    sources = f"[dream]\nsources = ['{tmp_path / 'notes.md'}']"
    configure(home, model, sources, enabled=how != "setting")
    if how == "pause":
        cli("curate", "pause")
    clock.advance(days=40)
    assert not await look(library)
    assert (model.requests, set((await states(library)).values()), notice_line(await notice(library))) == (
        [],
        {"active"},
        "",
    )

    configure(home, model, sources)
    cli("curate", "resume")
    assert await look(library) == ["ageing", "review", "dream"]


async def test_a_pause_during_a_review_stages_nothing(library, home, model, clock, cli):
    await save_twins(library)
    model.script(lambda _: cli("curate", "pause") and merge())
    clock.advance(days=1)
    await look(library)
    assert (len(model.requests), tree(home / "dreams")) == (1, {})


async def test_with_no_model_the_notice_asks_for_a_review_until_one_is_made(library, clock, connect):
    await save(library, "sound")
    clock.advance(days=5)
    await look(library)
    assert notice_line(await notice(library)) == ""
    clock.advance(days=2)
    await look(library)
    async with connect() as agent:
        assert 'curate(action="review")' in await agent.ok("skill_view")
        await agent.ok("curate", action="review")
        assert "Notice" not in await agent.ok("skill_view")


async def test_a_failed_review_is_told_and_tried_again_the_next_day(library, model, clock, cli):
    clock.go_to_noon()
    await save_twins(library)
    model.script(Fail(401, "bad key"), merge())
    clock.advance(days=1)
    await look(library)
    assert "review failed" in notice_line(await notice(library))
    assert "bad key" in cli("curate", "status").out
    assert f"from {clock() + timedelta(days=1):%Y-%m-%d}" in cli("curate", "status").out
    clock.advance(hours=5)
    assert "review" not in await what_is_due(library)
    clock.advance(hours=20)
    await look(library)
    assert re.fullmatch("Notice: 1 dream waits[^;]*", notice_line(await notice(library)))


async def test_an_interrupted_review_goes_on_where_it_stopped(library, home, make_skill, model, clock):
    clock.go_to_noon()
    await save_twins(library)
    for n in range(12):
        make_skill(f"topic{n}", description=f"a{n} b{n} c{n}")
    await as_person(library, "adopt", *(f"topic{n}" for n in range(12)))
    model.script(merge(), Hang(), NOTHING)
    clock.advance(days=1)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(look, library)
        await asked(model, 2)
        async with open_library(home, clock=clock) as other:
            assert not await look(other)
            await save(other, "written-meanwhile")
        tasks.cancel_scope.cancel()
    assert tree(home / "dreams") == {}

    clock.advance(minutes=20)
    await library.store.usage.note_activity()
    clock.advance(minutes=20)
    assert "review" in await look(library)
    assert len(model.requests) == 3
    assert "ship-blog" not in model.requests[2].text
    assert "1 dream waits" in notice_line(await notice(library))


async def test_a_day_with_nothing_to_age_starts_no_work(library, clock):
    clock.go_to_noon()
    await save(library, "young")
    await library.store.usage.note_activity()
    assert await do_what_is_due(library, work=None) == ["ageing"]
    assert "No skill was due" in (await load_state(library)).last_summary
    assert not await what_is_due(library)


async def test_a_fault_of_any_kind_is_told_and_waits_a_day(library, model, clock):
    async def broken(library, chore):
        raise ZeroDivisionError

    await save_twins(library)
    clock.advance(days=1)
    with pytest.raises(ZeroDivisionError):
        await do_what_is_due(library, broken)
    assert "review failed" in notice_line(await notice(library))
    clock.advance(hours=23)
    assert "review" not in await what_is_due(library)
    clock.advance(hours=1)
    assert "review" in await what_is_due(library)


async def test_a_review_that_no_server_lives_to_finish_is_told_and_lets_the_dream_by(library, home, model, clock):
    await save_twins(library)
    (home / "notes.md").write_text("DREAM: memory: The blog is built with Hugo.\n", encoding="utf-8")
    configure(home, model, "[dream]\nsources = ['notes.md']")
    model.script({"proposals": []})

    async def work(library, chore):
        if chore == "review":
            server.cancel()
            await anyio.sleep_forever()
        await do_chore(library, chore)

    for _ in range(7):
        clock.advance(hours=3)
        with anyio.CancelScope() as server:
            await do_what_is_due(library, work)
    assert re.search("1 dream waits.*review failed", notice_line(await notice(library)))


async def test_a_review_that_is_asked_for_does_not_wait_on_other_chores(library, model):
    await save_twins(library)
    with sole_worker(library, "ageing"), sole_worker(library, "dream"):
        assert (await review_now(library)).dream


async def test_a_large_review_goes_on_without_reading_the_library_again(library, home, make_skill, model, monkeypatch):
    for n in range(30):
        make_skill(f"topic{n}", description=f"a{n} b{n} c{n}")
    await as_person(library, "adopt", *(f"topic{n}" for n in range(30)))
    configure(home, model, max_iterations=1)
    model.script(Hang(), NOTHING)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(review_now, library)
        await asked(model, 1)
        tasks.cancel_scope.cancel()
    read = []
    monkeypatch.setattr("skillkeep.core.curator.review.shortlist.skill_text", lambda skill: read.append(skill.id) or "")
    assert (await review_now(library)).reviewed
    assert (len(read), model.requests[1].text) == (24, model.requests[0].text)


@pytest.mark.slow
@pytest.mark.parametrize("python", [sys.executable, "/nowhere/python"])
async def test_a_chore_apart_has_the_servers_clock_and_roots(library, home, tmp_path, clock, monkeypatch, python):
    await save(library, "idle-one")
    await save(library, "needed-one")
    (tmp_path / "team/guide").mkdir(parents=True)
    (tmp_path / "team/guide/SKILL.md").write_text(skill_text("guide", body="See needed-one."), encoding="utf-8")
    for _ in range(4):
        clock.advance(days=25)
        await library.store.usage.note_activity()
    monkeypatch.setattr(sys, "executable", python)
    async with open_session(home, [str(tmp_path / "team")], clock) as server:
        await server.upkeep.do_due_chores()
    assert await states(library) == {"idle-one": "archived", "needed-one": "stale"}


def test_asking_what_is_due_imports_nothing_that_does_a_chore():
    code = "import sys, skillkeep.core.curator.schedule; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"filelock", "skillkeep.core.changes", "skillkeep.core.llm"} & set(loaded)


@pytest.mark.slow
async def test_a_pause_ends_a_chore_that_waits_for_the_model(library, home, model):
    await save_twins(library)
    model.script(Hang())
    with anyio.fail_after(100):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(do_apart, library, "review")
            await asked(model, 1)
            await save_state(library, paused=True)
    assert (len(model.requests), tree(home / "dreams")) == (1, {})


@pytest.mark.slow
async def test_a_chore_does_not_take_a_checkouts_skills_for_global_ones(library, tmp_path):
    blog = make_repository(tmp_path / "blog")
    write_skill(blog / ".claude/skills", "deploy")
    library.project_of(Actor("agent", "test-agent", folder=str(blog)))
    await library.fresh(force=True)
    before = await library.store.db.rows("SELECT root, folder FROM skills")
    assert await do_apart(library, "ageing")
    assert await library.store.db.rows("SELECT root, folder FROM skills") == before


@pytest.mark.slow
async def test_of_eight_servers_one_reviews_and_another_takes_over_when_it_is_killed(library, home, model):
    await save_twins(library)
    configure(home, model, idle_hours=0)
    model.script(Hang(), merge())
    before = live_files(home)

    async def reviewed():
        return (await load_state(library)).reviewed_at

    with ExitStack() as stack:

        def start():
            argv = [*SKILLKEEP, "serve", "--home", str(home)]
            server = stack.enter_context(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
            stack.callback(server.kill)
            return server

        first = start()
        await asked(model, 1)
        first.kill()
        first.wait()
        assert (live_files(home), tree(home / "dreams")) == (before, {})
        servers = [start() for _ in range(8)]
        await until(reviewed)
        assert all(server.poll() is None for server in servers)
    assert len(model.requests) == 2
    assert len(list((home / "dreams").iterdir())) == len(list((home / "reports").glob("*review*"))) == 1


async def test_eight_libraries_that_look_at_once_make_one_review(library, home, model, clock):
    await save_twins(library)
    clock.advance(days=1)
    async with AsyncExitStack() as stack:
        others = [await stack.enter_async_context(open_library(home, clock=clock)) for _ in range(8)]
        for _ in range(2):
            async with anyio.create_task_group() as tasks:
                for other in others:
                    tasks.start_soon(look, other)
    assert len(model.requests) == 1


@pytest.mark.slow
async def test_four_months_of_two_short_lived_clients_need_no_command(library, home, tmp_path, model, clock, connect):
    clock.go_to_noon()
    notes = tmp_path / "notes.md"
    notes.write_text("", encoding="utf-8")
    configure(home, model, f"[dream]\nsources = ['{notes}']")
    twin = "Deploy the Hugo blog to the production bucket."
    lessons = {
        0: ("csv-cleanup", "Mend ragged CSV exports before loading them.", "Count the commas."),
        2: ("fax-cover", "Write the cover sheet of a fax.", "Put the number first."),
        10: ("blog-deploy", twin, DEPLOY),
        12: ("ship-blog", twin, DEPLOY + PURGE.replace("[the script](scripts/purge.sh)", "care")),
    }

    def answer(asked):
        if "are they one skill" in asked.text:
            return merge(addition=lessons[12][2].removeprefix(DEPLOY))
        return NOTHING if "## Case" in asked.text else {"proposals": []}

    model.script(answer)
    told = []
    for day in range(0, 122, 2):
        async with connect(name=("claude-code", "codex")[day // 2 % 2]) as agent:
            told.append((await agent.ok("skill_view")).rpartition("\n")[2])
            if day in lessons:
                name, description, body = lessons[day]
                await agent.ok("skill_manage", action="create", name=name, content=skill_text(name, description, body))
            if day % 6 == 2:
                assert "- csv-cleanup" in await agent.ok("skill_search", query="ragged CSV export")
                await agent.ok("skill_view", name="csv-cleanup")
            if day == 20:
                notes.write_text("DREAM: memory: The staging host is called heron.\n", encoding="utf-8")
            clock.advance(seconds=5)
            await look(agent.library)
        clock.advance(days=2)

    found = await states(library)
    assert (found["csv-cleanup"], found["fax-cover"]) == ("active", "archived")
    assert any("fax-cover" in line and "archived" in line for line in told)
    assert any("2 dreams wait" in line for line in told)
    assert len(list((home / "reports").glob("*review*"))) >= 14
    assert not (home / "memories/MEMORY.md").exists()

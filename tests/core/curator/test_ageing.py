import errno
import os
import random
from dataclasses import replace

import pytest

from skillkeep.core.changes.operations import MemoryOperation, SkillOperation
from skillkeep.core.changes.writer import write, writing
from skillkeep.core.config import CuratorSettings
from skillkeep.core.curator.ageing.rule import is_on_hold, step_due
from skillkeep.core.curator.ageing.run import age
from skillkeep.core.library.callers.access import PERSON
from skillkeep.core.search.query import prepare
from skillkeep.core.store.records import Skill
from skillkeep.core.store.tables.search import search_index
from skillkeep.core.store.tables.timeline import DAY
from support.curating import AGENT, as_person, configure, save, states
from support.skills import live_files, make_skill, tree

MADE = Skill("/home/skills", 1, "skills", "x", "x", origin="agent", since=1000)


async def set_standing(library, id, **standing):
    skill = await library.resolve(id)
    async with writing(library, PERSON) as w:
        w.draft.update(skill, **standing)
        await w.commit("Set up")


async def keep_busy(library, clock, days):
    for _ in range(days):
        clock.advance(days=1)
        await library.store.usage.note_activity()


@pytest.mark.parametrize(
    ("seconds", "step"),
    [(30 * DAY - 1, None), (30 * DAY, "stale"), (90 * DAY - 1, "stale"), (90 * DAY, "archive")],
)
def test_a_skill_ages_at_the_second_its_days_are_up(seconds, step):
    assert step_due(MADE, None, CuratorSettings(), 1000 + seconds) == step
    assert step_due(MADE, 5000, CuratorSettings(), 5000 + seconds) == step
    assert step_due(MADE, 10, CuratorSettings(), 1000 + seconds) == step


@pytest.mark.parametrize(
    "standing",
    [{"origin": "user"}, {"origin": "installed"}, {"origin": "bundled"}, {"pin": "locked"}, {"pin": "editable"}],
)
def test_only_an_unpinned_agent_skill_ages(standing):
    assert step_due(replace(MADE, **standing), None, CuratorSettings(), 9999 * DAY) is None


@pytest.mark.parametrize(
    ("last_request", "returned", "now", "held"),
    [
        (50, None, 80, False),
        (50, None, 80.1, True),
        (106.9, 100, 106.9, True),
        (103, 100, 107, False),
        (100.1, 100, 120, True),
        (120, 100, 120, False),
    ],
)
def test_the_hold_lasts_a_calendar_week_and_one_visit_does_not_end_it(last_request, returned, now, held):
    assert is_on_hold(last_request * DAY, returned and returned * DAY, now * DAY) == held


@pytest.mark.slow
async def test_a_year_of_skewed_use_leaves_exactly_the_right_skills_and_each_restores(library, home, clock, cli):
    rng = random.Random(5)
    made = [f"area-{n % 9}/task-{n}" for n in range(146)]
    others = ["mine", "kept-by-pin", "pinned-editable", "from-git"]
    for id in made + others:
        folder = make_skill(home / "skills", id, files={"scripts/run.sh": "#!/bin/sh\r\n", "a.bin": rng.randbytes(40)})
        (folder / "scripts/run.sh").chmod(0o750)
    await as_person(library, "adopt", *made, "kept-by-pin", "pinned-editable")
    await as_person(library, "pin", "kept-by-pin")
    await as_person(library, "pin", "pinned-editable", editable=True)
    await set_standing(library, "from-git", origin="installed")

    def snapshot():
        return tree(home / "skills"), {path: path.stat().st_mode for path in (home / "skills").rglob("*.sh")}

    first, expected = snapshot(), dict.fromkeys(made + others, "active")
    last, uses = dict.fromkeys(made, 0), dict.fromkeys(made, 0)
    for day in range(1, 366):
        clock.advance(days=1)
        for id in rng.choices(made, [1 / rank**0.9 for rank in range(1, 147)], k=4):
            if expected[id] != "archived":
                await library.use(await library.resolve(id))
                last[id], uses[id], expected[id] = day, uses[id] + 1, "active"
        if day % 20 == 0 or day == 365:
            await age(library, unattended=True)
            for id in made:
                expected[id] = "archived" if day - last[id] >= 90 else "stale" if day - last[id] >= 30 else "active"
            assert await states(library) == expected

    archived = [id for id in made if expected[id] == "archived"]
    assert len(archived) > 30
    assert list(expected.values()).count("stale") > 3
    cli("restore", *archived)
    assert snapshot() == first
    assert {row["id"]: row["uses"] for row in cli("list", "--json").json if row["id"] in uses} == uses
    assert cli("curate", "run", "--json").json["archived"] == []


async def test_a_dry_run_says_what_the_real_run_does_and_changes_nothing(library, home, clock, cli):
    await save(library, "ops/old")
    await save(library, "named-in-memory")
    await write(library, AGENT, [MemoryOperation(action="add", content="Use named-in-memory on Fridays.")])
    clock.advance(days=60)
    await save(library, "middle")
    clock.advance(days=35)
    await save(library, "new")

    def everything():
        return (
            live_files(home),
            tree(home / "reports"),
            cli("log", "--json").json,
            cli("curate", "status", "--json").json,
        )

    before = everything()
    dry = cli("curate", "run", "--dry-run", "--json").json
    assert everything() == before
    real = cli("curate", "run", "--json").json
    assert (real["stale"], real["archived"]) == (["middle", "named-in-memory"], ["ops/old"])
    assert all(dry[key] == real[key] for key in ("stale", "archived", "kept"))

    report = next((home / "reports").iterdir()).read_text(encoding="utf-8")
    assert "ops/old: never used in 95 days. Take it back: `skillkeep restore ops/old`" in report
    assert f"middle: never used in 35 days. Take it back: `skillkeep undo {real['change']}`" in report
    assert "named-in-memory: memory names it" in report


async def test_one_undo_takes_a_run_back_and_the_next_run_lets_it_stand(library, clock, cli):
    await save(library, "old")
    clock.advance(days=60)
    await save(library, "middle")
    clock.advance(days=35)
    cli("undo", cli("curate", "run", "--json").json["change"])
    cli("curate", "run")
    assert await states(library) == {"old": "active", "middle": "active"}


async def test_as_of_is_always_a_dry_run(library, cli):
    await save(library, "one")
    assert cli("curate", "run", "--as-of", "2999-01-01", "--json").json["archived"] == ["one"]
    assert await states(library) == {"one": "active"}
    assert "2030-01-31" in cli("curate", "run", "--as-of", "next week", code=2).err


async def test_the_clock_starts_at_adoption_not_at_the_files_age(library, make_skill, clock, cli):
    make_skill("found")
    await library.fresh(force=True)
    clock.advance(days=200)
    await as_person(library, "adopt", "found")
    clock.advance(days=29)
    assert cli("curate", "run", "--json").json["stale"] == []
    clock.advance(days=1)
    assert cli("curate", "run", "--json").json["stale"] == ["found"]


@pytest.mark.parametrize(
    ("name", "mention", "kept"),
    [
        ("db-backup", "First [back up](../../ops/db-backup/SKILL.md).", True),
        ("db-backup", "Run the db-backup steps first.", True),
        ("db-backup", "See skill://ops/db-backup/SKILL.md", True),
        ("db-backup", "Run db-backup-v2, not my-db-backup.", False),
        ("backup", "Run [this](../../ops/backup/scripts/x.sh).", True),
        ("backup", "Use the `backup` skill.", True),
        ("backup", 'Call skill_view(name="backup").', True),
        ("backup", "related_skills: [other, backup]", True),
        ("backup", "Make a backup first.", False),
        ("sauvegarde-été", "Voir «sauvegarde-été».", True),
    ],
)
async def test_a_skill_that_a_live_skill_refers_to_stays(library, make_skill, clock, name, mention, kept):
    make_skill(f"ops/{name}")
    make_skill("ops/migrate", files={"references/steps.md": mention})
    await as_person(library, "adopt", f"ops/{name}")
    clock.advance(days=91)
    done = await age(library, unattended=False)
    assert (await states(library))[f"ops/{name}"] == ("stale" if kept else "archived")
    assert [aged.why for aged in done.kept] == ["ops/migrate links to it"] * kept


async def test_needs_pass_along_links_and_merged_names_but_not_round_a_circle(library, home, clock):
    await save(library, "a-one", body="Then b-two.")
    await save(library, "b-two", body="Then a-one.")
    await save(library, "c-three", body="Then d-four.")
    await save(library, "d-four", body="Steps.")
    await save(library, "e-five", body="Steps.")
    await save(library, "old-name", body="Steps.")
    await write(library, AGENT, [SkillOperation(action="delete", name="old-name", absorbed_into="e-five")])
    await write(library, AGENT, [MemoryOperation(action="add", target="user", content="Likes old-name.")])
    configure(home, more='core = ["c-three"]')
    clock.advance(days=91)
    assert [aged.id for aged in (await age(library, unattended=False)).archived] == ["a-one", "b-two"]


async def test_a_skill_that_a_client_loads_on_its_own_never_ages(library, clock, user_home):
    await save(library, "shared")
    make_skill(user_home / ".claude/skills", "shared")
    clock.advance(days=400)
    done = await age(library, unattended=False)
    assert await states(library) == {"shared": "active"}
    assert "claude-code" in done.kept[0].why


async def test_every_way_of_reading_a_skill_keeps_it_and_looking_for_it_does_not(library, home, clock, connect, cli):
    for id in ("by-tool", "by-file", "by-resource", "by-prompt", "by-hand", "only-listed"):
        await save(library, id, files={"references/a.md": "A"})
    clock.advance(days=89)
    async with connect() as agent:
        await agent.ok("skill_view", name="by-tool")
        await agent.ok("skill_view", name="by-file", file_path="references/a.md")
        await agent.read("skill://by-resource/SKILL.md")
        await agent.client.get_prompt("skill", {"name": "by-prompt"})
        (home / "skills/by-hand/references/a.md").write_text("B", encoding="utf-8")
        await agent.ok("skill_search", query="only listed")
        await agent.ok("curate", action="review")
        await agent.ok("curate", action="review", name="only-listed")
    cli("show", "only-listed")
    cli("curate", "overlaps")
    clock.advance(days=2)
    done = cli("curate", "run", "--json").json
    assert (done["stale"], done["archived"]) == ([], ["only-listed"])


async def test_after_an_absence_only_a_person_archives_until_a_week_of_use(library, clock, connect, cli):
    await save(library, "waiting")
    await keep_busy(library, clock, 2)
    clock.advance(days=100)
    assert not (await age(library, unattended=True)).archived
    async with connect() as agent:
        assert "in use again for 7 days" in await agent.ok("curate", action="run")
    assert cli("curate", "run", "--dry-run", "--json").json["archived"] == ["waiting"]
    await keep_busy(library, clock, 6)
    assert not (await age(library, unattended=True)).archived
    await keep_busy(library, clock, 1)
    assert [aged.id for aged in (await age(library, unattended=True)).archived] == ["waiting"]


async def test_nothing_is_archived_unattended_within_30_days_of_its_import(library, clock, cli):
    await save(library, "brought")
    await keep_busy(library, clock, 100)
    await set_standing(library, "brought", imported_at=clock().timestamp())
    await keep_busy(library, clock, 29)
    assert "imported" in (await age(library, unattended=True)).kept[0].why
    assert cli("curate", "run", "--dry-run", "--json").json["archived"] == ["brought"]
    await keep_busy(library, clock, 1)
    assert (await age(library, unattended=True)).archived


async def test_a_pass_that_died_before_its_report_is_reported_by_the_next(library, clock, monkeypatch):
    await save(library, "gone")
    clock.advance(days=91)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("skillkeep.core.curator.ageing.run.leave_report", None)
        await age(library, unattended=False)
    assert "`skillkeep restore gone`" in (await age(library, unattended=False)).report.read_text(encoding="utf-8")


async def test_status_shows_counts_use_pins_what_is_next_savings_and_the_last_run(library, make_skill, clock, cli):
    ids = [f"topic-{n}" for n in range(60)]
    for id in ids:
        make_skill(id, description=f"Use when {id} comes up, " + "and then at some length too, " * 8)
    await as_person(library, "adopt", *ids[:4])
    await as_person(library, "pin", "topic-3")
    clock.advance(days=31)
    for id in ("topic-1", "topic-1", "topic-2"):
        await library.use(await library.resolve(id))
    cli("curate", "run")
    found = cli("curate", "status", "--json").json
    assert (found["counts"], found["pinned"], found["managed"]) == ({"active": 59, "stale": 1, "archived": 0}, 1, 3)
    assert [(row["id"], row["uses"]) for row in found["most_used"]] == [("topic-1", 2), ("topic-2", 1)]
    assert [row["id"] for row in found["next_stale"]] == ["topic-1", "topic-2"]
    assert found["next_archived"][0]["id"] == "topic-0"
    assert found["least_used"][0]["uses"] == 0
    assert found["tokens_saved"] == found["flat_index_tokens"] - found["index_tokens"] > 2000
    text = cli("curate", "status").out
    assert "1 pinned" in text
    assert "Marked 1 skill stale" in text
    assert found["last_run"]["report"] in text


async def test_an_agent_archives_and_restores_but_its_pin_waits_for_a_person(library, make_skill, connect, cli):
    await save(library, "made")
    make_skill("mine")
    async with connect() as agent:
        assert "Dry run" in await agent.ok("curate", action="archive", name="made", dry_run=True)
        assert (await states(library))["made"] == "active"
        await agent.ok("curate", action="archive", name="made")
        assert (await states(library))["made"] == "archived"
        await agent.ok("curate", action="restore", name="made")
        assert "staged" in await agent.ok("curate", action="pin", name="made")
        assert "staged" in await agent.ok("curate", action="archive", name="mine")
        assert "needs name" in await agent.error("curate", action="pin")
        assert "whole library" in await agent.error("curate", action="run", name="made")
    assert await states(library) == {"made": "active", "mine": "active"}
    assert not any(row["pinned"] for row in cli("list", "--json").json)


async def test_weak_tokens_and_a_pause_keep_an_agents_run_from_changing_anything(library, home, clock, connect, cli):
    await save(library, "old")
    clock.advance(days=31)
    async with connect(scope="read") as agent:
        assert "read-only" in await agent.error("curate", action="run")
        assert "read-only" in await agent.error("curate", action="review", name="")
        assert "old" in await agent.ok("curate", action="run", dry_run=True)
        assert str(home) not in await agent.ok("curate")
    async with connect(scope="propose") as agent:
        assert "Dry run" in await agent.ok("curate", action="run")
    cli("curate", "pause")
    async with connect() as agent:
        assert "paused" in await agent.ok("curate", action="run")
    assert await states(library) == {"old": "active"}
    assert cli("curate", "run", "--json").json["stale"] == ["old"]


def test_overlaps_covers_every_origin(home, cli, tmp_path):
    description = "Deploy the Hugo blog to the production bucket."
    make_skill(home / "skills", "blog-deploy", description)
    make_skill(home / "skills", "csv-cleanup", "Mend ragged CSV exports before loading them.")
    make_skill(tmp_path / "root", "team/blog-deploy", description)
    found = cli("curate", "overlaps", "--json", "--skills", tmp_path / "root").json
    assert [(row["a"], row["b"]) for row in found] == [("blog-deploy", "team/blog-deploy")]
    assert "No two" in cli("curate", "overlaps").out


async def test_a_folder_that_cannot_be_moved_holds_up_no_other(library, clock, monkeypatch):
    for id in ("first", "stuck", "third"):
        await save(library, id)
    await keep_busy(library, clock, 91)

    def refusing(move):
        def moved(source, *more, **options):
            if os.path.basename(source) == "stuck":
                raise PermissionError(errno.EACCES, "Permission denied", source)
            return move(source, *more, **options)

        return moved

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    done = await age(library, unattended=True)
    assert await states(library) == {"first": "archived", "stuck": "active", "third": "archived"}
    assert [(kept.id, "Permission denied" in kept.why) for kept in done.kept] == [("stuck", True)]


async def test_status_names_each_pin_and_its_kind(library, cli):
    for id, flags in (("locked-one", ()), ("open-one", ("--editable",))):
        await save(library, id)
        cli("pin", id, *flags)
    assert "Pinned:\n  locked-one\n  open-one (agents may edit it)" in cli("curate", "status").out


async def test_an_unattended_pass_leaves_no_indexing_to_the_next_search(library, clock):
    await save(library, "gone")
    await prepare(library)
    await keep_busy(library, clock, 91)
    assert (await age(library, unattended=True)).archived
    assert not (await search_index.due(library.store.db, library.catalogue.roots, 0, set()))[0]


async def test_a_moved_skill_stays_while_memory_or_the_settings_have_its_old_name(library, clock, home, cli):
    for name in ("a-one", "b-two", "c-three"):
        await save(library, f"ops/{name}")
    await write(library, AGENT, [MemoryOperation(action="add", target="memory", content="Release with a-one.")])
    configure(home, more='core = ["ops/b-two"]')
    for name in ("a-one", "b-two", "c-three"):
        cli("move", name, f"new-{name}")
    clock.advance(days=91)
    assert [aged.id for aged in (await age(library, unattended=False)).archived] == ["new-c-three"]

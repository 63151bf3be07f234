# ruff: noqa: E501
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inline_snapshot import snapshot

from skillkeep.core.library.callers.access import PERSON
from skillkeep.core.library.overview.index import core_skills, render_index
from skillkeep.core.library.overview.index_layout import lay_out_category, lay_out_index
from skillkeep.core.store.records import Skill


def skills_of(ids, description="Does one thing well."):
    return [Skill("", key, "skills", id, id, description=description) for key, id in enumerate(sorted(set(ids)), 1)]


def test_a_small_library_is_listed_whole_after_its_core():
    skills = skills_of(["ops/deploy", "ops/rollback", "review"])
    assert lay_out_index(skills, skills[2:]) == snapshot("""\
# Skills (3)
Open one with skill_view(name="<id>"). Before a task, find the best with skill_search(query="<the task>").

## Core
- review: Does one thing well.

## Others
- ops/deploy: Does one thing well.
- ops/rollback: Does one thing well.\
""")


def test_a_large_library_is_listed_as_categories_and_says_what_it_left_out():
    ids = [f"cloud/aws/service-{n}" for n in range(400)] + ["ops/deploy", "ops/rollback", "review"]
    assert lay_out_index(skills_of(ids), []) == snapshot("""\
# Skills (403)
Open one with skill_view(name="<id>"). Before a task, find the best with skill_search(query="<the task>").

- cloud/ (400 skills)
  - cloud/aws/service-0: Does one thing well.
  - cloud/aws/service-1: Does one thing well.
  - cloud/aws/service-10: Does one thing well.
  - cloud/aws/service-100: Does one thing well.
  - cloud/aws/service-101: Does one thing well.
  - cloud/aws/service-102: Does one thing well.
  - cloud/aws/service-103: Does one thing well.
  - cloud/aws/service-104: Does one thing well.
  - cloud/aws/service-105: Does one thing well.
  - cloud/aws/service-106: Does one thing well.
  - cloud/aws/service-107: Does one thing well.
  - cloud/aws/service-108: Does one thing well.
  - cloud/aws/service-109: Does one thing well.
  - cloud/aws/service-11: Does one thing well.
  - cloud/aws/service-110: Does one thing well.
  - cloud/aws/service-111: Does one thing well.
  - cloud/aws/service-112: Does one thing well.
  - cloud/aws/service-113: Does one thing well.
  - cloud/aws/service-114: Does one thing well.
  - cloud/aws/service-115: Does one thing well.
  - cloud/aws/service-116: Does one thing well.
  - cloud/aws/service-117: Does one thing well.
  - cloud/aws/service-118: Does one thing well.
  - cloud/aws/service-119: Does one thing well.
  - cloud/aws/service-12: Does one thing well.
  - cloud/aws/service-120: Does one thing well.
  - cloud/aws/service-121: Does one thing well.
  - cloud/aws/service-122: Does one thing well.
  - cloud/aws/service-123: Does one thing well.
  - cloud/aws/service-124: Does one thing well.
  - cloud/aws/service-125: Does one thing well.
  - cloud/aws/service-126: Does one thing well.
  - cloud/aws/service-127: Does one thing well.
  - cloud/aws/service-128: Does one thing well.
  - cloud/aws/service-129: Does one thing well.
  - cloud/aws/service-13: Does one thing well.
  - cloud/aws/service-130: Does one thing well.
  - cloud/aws/service-131: Does one thing well.
  - cloud/aws/service-132: Does one thing well.
  - cloud/aws/service-133: Does one thing well.
  - cloud/aws/service-134: Does one thing well.
  - cloud/aws/service-135: Does one thing well.
  - cloud/aws/service-136: Does one thing well.
  - cloud/aws/service-137: Does one thing well.
  - cloud/aws/service-138: Does one thing well.
  - cloud/aws/service-139: Does one thing well.
  - cloud/aws/service-14: Does one thing well.
  - cloud/aws/service-140: Does one thing well.
  - cloud/aws/service-141: Does one thing well.
  - cloud/aws/service-142: Does one thing well.
  - cloud/aws/service-143: Does one thing well.
  - cloud/aws/service-144: Does one thing well.
  - cloud/aws/service-145: Does one thing well.
  - cloud/aws/service-146: Does one thing well.
  - cloud/aws/service-147: Does one thing well.
  - cloud/aws/service-148: Does one thing well.
  - cloud/aws/service-149: Does one thing well.
  - cloud/aws/service-15: Does one thing well.
  - cloud/aws/service-150: Does one thing well.
  - cloud/aws/service-151: Does one thing well.
  - cloud/aws/service-152: Does one thing well.
  - cloud/aws/service-153: Does one thing well.
  - cloud/aws/service-154: Does one thing well.
  - cloud/aws/service-155: Does one thing well.
  - cloud/aws/service-156: Does one thing well.
  - cloud/aws/service-157: Does one thing well.
- ops/ (2 skills)
  - ops/deploy: Does one thing well.
  - ops/rollback: Does one thing well.
- review: Does one thing well.

Left out for room: 334 skills, and some descriptions. Open a category with skill_view(category="<category>"). skill_view(category="/") lists everything.\
""")


def test_a_category_lists_its_own_skills_before_those_below_it():
    skills = skills_of(["ops/aws/keys", "ops/deploy", "ops", "opsx/other"])
    assert lay_out_category(skills, "ops") == snapshot("""\
# Skills in ops (3)
Open one with skill_view(name="<id>"). Before a task, find the best with skill_search(query="<the task>").

## Categories
Open a category with skill_view(category="<category>").
- ops/aws/ (1 skill)

## Skills
- ops: Does one thing well.
- ops/deploy: Does one thing well.
- ops/aws/keys: Does one thing well.\
""")


def test_descriptions_are_cut_only_when_they_must_be_and_the_cut_shows():
    long = "Use when " + "a release is due and " * 20 + "nothing else."
    assert long in lay_out_index(skills_of(["a", "b"], long), [])
    lines = re.findall(r"^- .*", lay_out_index(skills_of([f"s{n}" for n in range(20)], long), []), re.MULTILINE)
    assert len(lines) == 20
    assert all(line.endswith("…") and len(line) > 100 for line in lines)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    count=st.sampled_from([1, 9, 40, 150, 1500]),
    categories=st.sampled_from([1, 3, 60, 1000]),
    loose=st.sampled_from([1, 2, 50]),
    name=st.sampled_from([1, 30, 250, 4000]),
    description=st.sampled_from([0, 80, 3000]),
    core=st.integers(0, 8),
)
def test_the_index_fits_its_limit_and_hides_nothing_silently(count, categories, loose, name, description, core):
    ids = [f"{'' if n % loose == 0 else f'c{n % categories}/'}{'n' * name}{n}" for n in range(count)]
    skills = skills_of(ids, "word " * (description // 5))
    text = lay_out_index(skills, skills[:core])
    assert len(text) <= 3600
    listed = set(re.findall(r"^ *- ([^:\s]+)(?::|$)", text, re.MULTILINE))
    if missing := count - len(listed):
        assert f"Left out for room: {missing:,} skill" in text
        assert 'skill_view(category="/")' in text


async def test_every_skill_is_reached_by_categories_and_pages_and_opens(make_skill, connect):
    ids = {f"big/skill-{n}" for n in range(120)} | {"big/deep/er/one", "Two Words/x", "笔记/整理", "loose"}
    for id in ids:
        make_skill(id, description="Handles a rather particular chore. " * 8)
    async with connect(name="codex") as agent:
        index = await agent.ok("skill_view")
        found = set(re.findall(r"^- ([^:\n]+):", index, re.MULTILINE))
        for category in re.findall(r"^- (.+)/ \(", index, re.MULTILINE):
            offset = 0
            while offset is not None:
                text = await agent.ok("skill_view", category=category, offset=offset)
                assert len(text.encode()) <= 10_000
                found |= set(re.findall(r"^- ([^:\n]+):", text, re.MULTILINE))
                offset = (more := re.search(r"offset=(\d+)", text)) and int(more[1])
        assert ids <= found
        for id in sorted(found)[:4] + sorted(found)[-4:]:
            assert f"Skill: {id} " in await agent.ok("skill_view", name=id)


async def test_core_is_the_configured_skills_then_the_most_used_of_thirty_days(home, make_skill, library, clock):
    for n in range(10):
        make_skill(f"ops/s{n}")
    make_skill("secret", disable_model_invocation=True)
    (home / "config.toml").write_text('core = ["s9", "no-such-skill", "secret"]', encoding="utf-8")
    for n in range(9):
        for _ in range(n + 1):
            await library.use(await library.resolve(f"s{n}"))
    assert [skill.name for skill in await core_skills(library, library.audience(PERSON))] == [
        "s9",
        *(f"s{n}" for n in range(2, 9)),
    ]
    clock.advance(days=31)
    assert [skill.name for skill in await core_skills(library, library.audience(PERSON))] == ["s9"]


async def test_the_bytes_change_only_with_the_library_or_the_core_set(make_skill, library):
    for name in ("a", "b", "c"):
        make_skill(name)
    for name in ("a", "a", "b"):
        await library.use(await library.resolve(name))
    before = await render_index(library, library.audience(PERSON))
    for _ in range(3):
        await library.use(await library.resolve("b"))
    assert await render_index(library, library.audience(PERSON)) == before
    make_skill("c", description="Edited by hand.")
    await library.fresh(force=True)
    assert "- c: Edited by hand." in await render_index(library, library.audience(PERSON))


async def test_hidden_and_archived_skills_are_left_out(make_skill, cli, connect):
    make_skill("ops/manual", disable_model_invocation=True)
    make_skill("ops/phone", platforms=["android"])
    make_skill("ops/old")
    make_skill("ops/shown")
    cli("archive", "old")
    async with connect() as agent:
        for text in (await agent.ok("skill_view"), await agent.ok("skill_view", category="ops")):
            assert re.findall(r"^- (ops/\w+):", text, re.MULTILINE) == ["ops/shown"]


@pytest.mark.parametrize(
    ("category", "says"),
    [("devop", "The nearest: devops"), ("aws", "devops/aws, web/aws"), ("web/aws/b", "is a skill, not a category")],
)
async def test_a_wrong_category_names_the_right_ones(make_skill, connect, category, says):
    make_skill("devops/aws/a")
    make_skill("web/aws/b")
    async with connect() as agent:
        assert says in await agent.error("skill_view", category=category)
        assert "- devops/aws/a:" in await agent.ok("skill_view", category="DevOps/")

import re

import pytest

from skillkeep.core.changes.operations import SkillOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.curator.review.run import review_now
from skillkeep.core.curator.state import load_state, save_state
from skillkeep.core.store.tables.curator import PROGRESS_KEY
from skillkeep.core.store.tables.feedback import Feedback, add_feedback
from support.curating import (
    AGENT,
    DEPLOY,
    LOGO,
    NOTHING,
    PURGE,
    as_person,
    configure,
    fix,
    merge,
    save,
    save_twins,
    states,
)
from support.model import Fail, MockModel, Raw, Say
from support.skills import live_files, tree


@pytest.fixture
def model(home):
    with MockModel(NOTHING) as mock:
        configure(home, mock)
        yield mock


def shown(text):
    return re.findall(r'<skill id="([^"]+)"', text)


async def adopt_many(library, make_skill, number, **fields):
    ids = [f"topic{n}" for n in range(number)]
    for id in ids:
        make_skill(id, description=f"{id}a {id}b {id}c", **fields)
    await as_person(library, "adopt", *ids)
    return ids


@pytest.mark.slow
async def test_a_merge_is_staged_whole_and_one_undo_takes_it_back(library, home, model, cli):
    await save_twins(library)
    (home / "skills/ship-blog/logo.png").write_bytes(LOGO)
    await library.store.track()
    for id in ("blog-deploy",) * 3:
        await library.use(await library.resolve(id))
    model.script(merge(addition=PURGE.replace("Purge the cache", "Empty it"), description="Ship the blog: all steps."))
    before, listed = live_files(home), cli("list", "--json").json

    done = cli("curate", "review", "--json").json
    assert (live_files(home), cli("list", "--json").json) == (before, listed)
    assert len(model.requests) == 1
    assert not model.requests[0].tools
    report = (home / "dreams" / done["dream"] / "REPORT.md").read_text(encoding="utf-8")
    assert re.search("Not carried from ship-blog.*Purge the cache", report)
    assert f"skillkeep dream reject {done['dream']} p1" in next((home / "reports").iterdir()).read_text("utf-8")

    cli("dream", "apply", done["dream"], "--approve", "all")
    target = home / "skills/blog-deploy"
    assert (target / "logo.png").read_bytes() == LOGO
    assert (target / "scripts/purge.sh").stat().st_mode == (home / "archive/ship-blog/scripts/purge.sh").stat().st_mode
    merged = await library.resolve("ship-blog")
    assert (merged.id, merged.description) == ("blog-deploy", "Ship the blog: all steps.")
    assert (await library.store.usage.of(merged.key)).uses >= sum(row["uses"] for row in listed)
    cli("undo")
    assert live_files(home) == before


async def test_a_file_whose_path_is_taken_moves_aside_with_its_links(library, home, model, cli):
    await save_twins(library)
    other = SkillOperation(action="write_file", name="blog-deploy", file_path="scripts/purge.sh", file_content="other")
    await write(library, AGENT, [other])
    model.script(merge())
    cli("dream", "apply", (await review_now(library)).dream, "--approve", "all")
    target = home / "skills/blog-deploy"
    assert (target / "scripts/purge.sh").read_text(encoding="utf-8") == "other"
    assert "cdn purge" in (target / "scripts/ship-blog/purge.sh").read_text(encoding="utf-8")
    assert "sh scripts/ship-blog/purge.sh --all" in (target / "SKILL.md").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        Say(calls=[("skill_manage", {"action": "delete", "name": "ship-blog"})]),
        Say(reasoning="Let me think about it again."),
        Say('{"merges": [{"reason": "and and and', cut_off=True),
        "Sure! I merged them all.",
        {"consolidations": [{"from": "ship-blog", "into": "blog-deploy"}]},
        Raw("<html>"),
        Fail(500),
        merge(addition="Also purge the cache."),
        merge(addition=PURGE + "\nSee [more](references/none.md)."),
        merge(source="my-deploy"),
        merge(target="pinned-deploy"),
        merge(source="blog-deploy"),
        merge(source="topic1", addition=""),
        merge(source="../../etc"),
        fix("pinned-deploy", "Hugo", "Jekyll"),
        fix("topic1", "no such text", "x"),
        fix("topic1", "name: topic1", "name: captured"),
        {
            **merge(),
            "fixes": fix("ship-blog", "x", "y")["fixes"] + fix("blog-deploy", "hugo --minify", "hugo")["fixes"],
        },
    ],
)
async def test_a_bad_model_stops_within_8_requests_and_nothing_is_staged(library, home, make_skill, model, answer):
    await save_twins(library)
    for id in ("my-deploy", "pinned-deploy", "editable-deploy"):
        make_skill(id, "Deploy the Hugo blog to the production bucket.", DEPLOY + "Private words.")
    await as_person(library, "adopt", "pinned-deploy", "editable-deploy")
    await as_person(library, "pin", "pinned-deploy")
    await as_person(library, "pin", "editable-deploy", editable=True)
    await adopt_many(library, make_skill, 3)
    configure(home, model, auto_apply=True)
    model.script(answer)
    before = live_files(home)

    done = await review_now(library)
    assert 1 <= len(model.requests) <= 8
    assert (done.dream, live_files(home), tree(home / "dreams")) == (None, before, {})
    assert done.error or done.refused or done.notes
    assert not any("Private words" in asked.text or "editable-deploy" in asked.text for asked in model.requests)


async def test_a_refused_merge_goes_back_once_with_what_it_lost(library, model):
    await save_twins(library)
    model.script(merge(addition=""), merge())
    done = await review_now(library)
    assert "sh scripts/purge.sh --all" in model.requests[1].turns[-1].text
    assert ([item.summary for item in done.proposals], done.refused) == (["Merge ship-blog into blog-deploy"], [])


async def test_linked_skills_are_left_out(library, home, tmp_path, model):
    await save_twins(library)
    (home / "skills/ship-blog").rename(tmp_path / "ship-blog")
    (home / "skills/ship-blog").symlink_to(tmp_path / "ship-blog")
    await as_person(library, "adopt", "ship-blog")
    await review_now(library)
    assert shown(model.requests[0].text) == ["blog-deploy"]


async def test_findings_come_first_and_successive_reviews_cover_every_skill(library, home, make_skill, model, clock):
    ids = await adopt_many(library, make_skill, 40)
    await save_twins(library)
    await save(library, "z-broken", body="Read [this](references/gone.md), and run scripts/lost.py.")
    await save(library, "z-failing")
    key, now = (await library.resolve("z-failing")).key, library.clock().timestamp()
    await add_feedback(library.store.db, Feedback(key, now, "a", "failed", "Port moved.", ""))
    configure(home, model, max_iterations=1)
    for _ in range(4):
        await review_now(library)
        clock.advance(days=7)
    first = model.requests[0].text
    assert shown(first)[:4] == ["blog-deploy", "ship-blog", "z-broken", "z-failing"]
    assert all(finding in first for finding in ("links to references/gone.md", "names scripts/lost.py", "Port moved."))
    assert len(model.requests) == 4
    assert {id for asked in model.requests for id in shown(asked.text)} >= set(ids)


async def test_the_budgets_of_requests_and_tokens_hold(library, home, make_skill, model):
    await adopt_many(library, make_skill, 12, body="Some long text here. " * 1000)
    model.script(Say('{"merges": [], "fixes": []}', usage=(4000, 100)))
    await review_now(library)
    assert len(model.requests) == 8
    assert all(len(asked.text) < 3 * 8192 for asked in model.requests)
    configure(home, model, max_tokens=10_000)
    done = await review_now(library)
    assert 1 <= done.requests <= 3
    assert not done.error


async def test_a_rejected_pair_is_not_raised_again_until_one_changes(library, model, cli):
    await save_twins(library)
    model.script(merge())
    dream = (await review_now(library)).dream
    assert (await review_now(library)).dream is None
    cli("dream", "reject", dream, "p1")
    assert (await review_now(library)).dream is None
    assert sum("are they one skill" in asked.text for asked in model.requests) == 1
    await write(
        library, AGENT, [SkillOperation(action="patch", name="ship-blog", old_string="Upload", new_string="Send")]
    )
    assert (await review_now(library)).dream


async def test_a_dry_review_stages_and_records_nothing(library, home, model, cli):
    await save_twins(library)
    configure(home, model, auto_apply=True)
    model.script(merge())
    before = live_files(home)
    assert "Merge ship-blog into blog-deploy" in cli("curate", "review", "--dry-run").out
    assert (live_files(home), tree(home / "dreams", home / "reports")) == (before, {})
    assert (await review_now(library)).dream


async def test_auto_apply_lands_a_sound_merge_as_one_change(library, home, model, cli):
    await save_twins(library)
    configure(home, model, auto_apply=True)
    model.script(merge())
    before = live_files(home)
    done = await review_now(library)
    assert (await states(library))["ship-blog"] == "archived"
    cli(*re.search(r"`skillkeep (undo \d+)`", done.report.read_text(encoding="utf-8"))[1].split())
    assert live_files(home) == before
    assert (await review_now(library)).dream is None


@pytest.mark.parametrize("edited", ["ship-blog", "blog-deploy"])
async def test_auto_apply_never_touches_what_a_person_has_edited(library, home, model, edited):
    await save_twins(library)
    with (home / "skills" / edited / "SKILL.md").open("a", encoding="utf-8") as file:
        file.write("\nMine.\n")
    configure(home, model, auto_apply=True)
    model.script(merge())
    before = live_files(home)
    (item,) = (await review_now(library)).proposals
    assert (item.withheld, live_files(home)) == (f"a person has edited {edited}", before)


async def test_auto_apply_leaves_a_shallow_summary_for_a_person(library, home, model):
    await save(library, "blog-deploy", "Deploy the Hugo blog.", "Upload the site.")
    await save(library, "ship-blog", "Deploy the Hugo blog.", "Upload the site. Freeze comments, warn editors, wait.")
    configure(home, model, auto_apply=True)
    model.script(merge(addition="Take care."))
    (item,) = (await review_now(library)).proposals
    assert "keeps only" in item.withheld
    assert set((await states(library)).values()) == {"active"}


async def test_a_fix_is_staged_and_a_propose_token_never_applies_it(library, home, model, connect, cli):
    await save(library, "docs", body="Read [it](references/guid.md) before you start on any of this work.")
    configure(home, model, auto_apply=True)
    model.script(fix("docs", "[it](references/guid.md)", "it"))
    before = live_files(home)
    async with connect(scope="propose") as agent:
        assert "Fix docs" in await agent.ok("curate", action="review")
    assert live_files(home) == before
    assert len(cli("dream", "status", "--json").json) == 1


async def test_a_failed_review_says_why_and_exits_1(library, model, cli):
    await save_twins(library)
    model.script(Fail(401, "bad key"))
    assert "OPENAI_API_KEY" in cli("curate", "review", code=1).err


async def test_with_no_model_the_agent_reviews_and_stages_under_the_same_checks(library, make_skill, connect, cli):
    await save_twins(library)
    make_skill("my-deploy", "Deploy the Hugo blog to the production bucket.", DEPLOY)
    listed = cli("list", "--json").json
    delete = {"action": "delete", "name": "ship-blog", "absorbed_into": "blog-deploy", "reason": "Twins."}
    carry = [
        {"action": "patch", "name": "blog-deploy", "old_string": "2. Upload", "new_string": f"{PURGE}\n2. Upload"},
        {"action": "write_file", "name": "blog-deploy", "file_path": "scripts/purge.sh", "copy_from": "ship-blog"},
    ]
    async with connect() as agent:
        text = await agent.ok("curate", action="review")
        assert shown(text) == ["blog-deploy", "ship-blog"]
        assert "dream_stage" in text
        assert PURGE in text
        assert "cdn purge" in await agent.ok("curate", action="review", name="ship-blog")
        assert "not the curator's" in await agent.error("curate", action="review", name="my-deploy")
        assert cli("list", "--json").json == listed
        assert "scripts/purge.sh" in await agent.error("dream_stage", proposals=[delete])
        await agent.ok("dream_stage", proposals=[*({**step, "reason": "Carry."} for step in carry), delete])
        (dream,) = cli("dream", "status", "--json").json
        cli("dream", "reject", dream["id"], *(proposal["id"] for proposal in dream["proposals"]))
        assert "are they one skill" not in await agent.ok("curate", action="review")
        await agent.ok("skill_manage", action="patch", name="ship-blog", old_string="Upload", new_string="Send")
        assert "are they one skill" in await agent.ok("curate", action="review")


async def test_an_agents_shortlist_fits_its_page_and_moves_on(library, make_skill, connect, clock):
    ids = await adopt_many(library, make_skill, 9, body="Some long text here. " * 120)
    await save(library, "huge", body="Very long. " * 5000)
    seen = set()
    async with connect(name="codex") as agent:
        for _ in range(5):
            text = await agent.ok("curate", action="review")
            assert len(text.encode()) <= 10_000
            seen.update(shown(text))
            clock.advance(days=7)
        assert "Next page" in await agent.ok("curate", action="review", name="huge")
    assert seen == {*ids, "huge"}


async def test_auto_apply_leaves_a_merge_that_would_break_another_skills_link(library, home, make_skill, model):
    await save_twins(library)
    make_skill("release", body="Then run [the purge](../ship-blog/scripts/purge.sh).")
    configure(home, model, auto_apply=True)
    model.script(merge())
    done = await review_now(library)
    assert (done.proposals[0].change, (await states(library))["ship-blog"]) == (None, "active")
    assert "release refers to ../ship-blog" in (home / "dreams" / done.dream / "REPORT.md").read_text(encoding="utf-8")


async def test_an_agents_review_applies_nothing_when_all_is_left_to_a_person(library, home, model, connect):
    await save_twins(library)
    configure(home, model, 'writes = "review"', auto_apply=True, enabled=False)
    model.script(merge())
    async with connect() as agent:
        assert "0 applied" in await agent.ok("curate", action="review")


async def test_a_skill_inside_a_persons_is_not_sent(library, make_skill, model):
    for id in ("mine", "mine/inner", "other"):
        make_skill(id)
    await as_person(library, "adopt", "mine/inner", "other")
    await review_now(library)
    assert shown(model.requests[0].text) == ["other"]


async def test_a_review_leaves_no_text_where_a_purge_cannot_reach(library, home, model, cli):
    await save(library, "leaky", body="The door code is xylophone seven.")
    model.script(fix("leaky", "The door code is harp seven.", "Ask."))
    done = await review_now(library)
    assert "xylophone" in done.refused[0]
    assert "xylophone" not in done.report.read_text(encoding="utf-8")
    await library.store.db.set(PROGRESS_KEY, {"answers": {"1+1": "xylophone"}})
    cli("purge", "leaky", "--yes")
    assert await library.store.db.get(PROGRESS_KEY) is None


async def test_a_person_who_looks_at_the_shortlist_leaves_the_review_due(library, cli):
    await save_twins(library)
    await save_state(library, review_due=True)
    assert "ship-blog" in cli("curate", "review", tty=True).out
    assert (await load_state(library)).review_due


async def test_a_merge_is_reported_whatever_the_ids_of_its_skills(library, make_skill, model):
    source, target = "ship  blog", "/".join(["a" * 100] * 3)
    for id in (source, target):
        make_skill(id, "Deploy the Hugo blog to the production bucket.", DEPLOY)
    await as_person(library, "adopt", source, target)
    model.script(merge(source, target, addition=""))
    assert [item.skills for item in (await review_now(library)).proposals] == [[source, target]]


@pytest.mark.parametrize(("settings", "advice"), [({}, "context_tokens"), ({"max_tokens": 5000}, "max_tokens")])
async def test_a_pair_that_is_too_long_is_reviewed_skill_by_skill(library, home, model, settings, advice):
    for id in ("blog-deploy", "ship-blog"):
        await save(library, id, "Deploy the Hugo blog.", DEPLOY + "Wait for it. " * 1000)
    configure(home, model, **settings)
    done = await review_now(library)
    assert "blog-deploy" in done.reviewed
    assert f"Raise {advice}" in done.notes[0]

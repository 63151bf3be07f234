import re

import pytest
from inline_snapshot import snapshot

from skillkeep.core.api import open_session
from support.skills import skill_text

pytestmark = pytest.mark.usefixtures("skills")


@pytest.fixture
async def week(connect, cli, clock):
    """A week of one agent's work. It gives the revision that the agent read."""
    async with connect(name="codex") as agent:
        await agent.ok("memory", action="add", content="An old note.")
        clock.advance(days=10)
        await agent.ok("memory", action="add", content="Use pnpm,\nnever npm.")
        await agent.ok("memory", action="add", content="A mistake.")
        cli("undo")
        await agent.ok("skill_manage", action="create", name="kiln", content=skill_text("kiln", "Fire a kiln."))
        read = re.search(r"Revision: (\w+)", await agent.ok("skill_view", name="kiln"))[1]
        await agent.ok("skill_manage", action="patch", name="kiln", old_string="Steps", new_string="Slow steps")
        await agent.ok("skill_manage", action="feedback", name="kiln", outcome="failed", note="It cracked.")
        await agent.ok("skill_manage", action="patch", name="review", old_string="care", new_string="love")
        for query in ("bake banana bread", "Baking banana bread today", "bake banana bread", "tune a piano"):
            await agent.ok("skill_search", query=query)
        await agent.ok("skill_search", query="my Excel macro keeps freezing")
        for conversation in ("one", "two"):
            prompt = "deploy the Hugo blog to the production bucket"
            await agent.ok("skill_search", query=prompt, suggest=True, conversation=conversation)
        await agent.ok("skill_view", name="blog-deploy")
    return read


async def test_the_digest_is_the_week_in_one_screen(cli, week):
    text = cli("digest").out.replace(week, "REVISION")
    assert re.sub(r"\d{4}-\S+Z", "TIME", text) == snapshot("""\
Since TIME

Learned (skillkeep undo CHANGE takes one back)
  6  codex: Patched kiln/SKILL.md
      "Slow steps for kiln."
  5  codex: Created kiln
      "Fire a kiln."
  2  codex: Added an entry to MEMORY.md
      "Use pnpm, never npm."

Feedback
  kiln failed at revision REVISION, says codex: It cracked.

Suggested
  ops/blog-deploy: shown 2, opened 1

Searches that found nothing
  3 × bake banana bread
  1 × tune a piano

Searches with only weak hits
  1 × my Excel macro keeps freezing

Waiting
  1 dream waits for review: `skillkeep dream review`
""")


async def test_the_digest_as_json(cli, week):
    digest = cli("digest", "--json").json
    assert [(one["author"], one["text"]) for one in digest["learned"]] == snapshot(
        [
            ("codex", "Slow steps for kiln."),
            ("codex", "Fire a kiln."),
            (
                "codex",
                """\
Use pnpm,
never npm.\
""",
            ),
        ]
    )
    assert [(one["id"], one["outcome"], one["revision"]) for one in digest["feedback"]] == [("kiln", "failed", week)]
    assert {key: digest[key] for key in ("misses", "suggested", "repeats", "waiting")} == snapshot(
        {
            "misses": [
                {"query": "bake banana bread", "count": 3, "now_finds": None},
                {"query": "tune a piano", "count": 1, "now_finds": None},
            ],
            "suggested": [{"id": "ops/blog-deploy", "shown": 2, "opened": 1}],
            "repeats": [],
            "waiting": 1,
        }
    )
    assert cli("digest", "--since", "2 weeks", "--json").json["learned"][-1]["text"] == "An old note."


async def test_the_log_is_narrowed_by_time_and_author_and_says_what_memory_was_told(cli, week):
    def texts(*more):
        return [change["text"] for change in cli("log", "memory", *more, "--json").json]

    assert texts("--author", "CODEX") == ["A mistake.", "Use pnpm,\nnever npm.", "An old note."]
    assert texts("--author", "agent", "--since", "7d") == ["A mistake.", "Use pnpm,\nnever npm."]
    assert texts("--since", "2999-01-01") == []
    assert '"Use pnpm, never npm."' in cli("log").out


@pytest.mark.parametrize("since", ["soon", "7", "3 fortnights", "", "2026-13-01"])
def test_a_period_that_cannot_be_read_is_refused(cli, since):
    assert "is neither a period nor a date" in cli("digest", "--since", since, code=1).err


def test_a_quiet_week_says_so(cli):
    assert cli("digest").out.startswith("Nothing has happened since")
    assert cli("digest", "--forget").out == "Erased 0 remembered queries.\n"


async def test_the_person_can_ask_what_leads_to_a_skill_and_why_one_would_be_suggested(home, clock, week, stored):
    async with open_session(home, clock=clock) as session:
        reasons = await session.browsing.reasons("Deploy the Hugo blog to production with care, quokka")
        best, *others = reasons.candidates
        assert (best.skill.id, best.in_description) == ("ops/blog-deploy", ["deploy", "hugo", "blog", "production"])
        assert best.suggested and best.confidence >= reasons.bar and best.in_body == ["care"]
        assert others and not any(one.suggested for one in others)
        assert session.digests.queries_for(best.skill) == [("deploy the Hugo blog to the production bucket", 1)]
        assert not (await session.browsing.reasons("")).candidates
    assert not stored("quokka")


async def test_a_miss_that_a_skill_now_answers_says_so_and_goes_last(cli, make_skill, week):
    make_skill("banana-bread", "Bake banana bread.")
    assert "  1 × tune a piano\n  3 × bake banana bread (now finds banana-bread)\n" in cli("digest").out


async def test_an_instruction_that_memory_holds_is_counted_as_a_repeat(connect, cli):
    cli("memory", "add", "Always use pnpm, never npm.")
    async with connect() as agent:
        for _ in range(2):
            await agent.ok("skill_search", query="From now on always use pnpm, never npm.", suggest=True)
    assert cli("digest", "--json").json["repeats"] == [{"text": "Always use pnpm, never npm.", "count": 2}]

import json
import re

import pytest
from inline_snapshot import snapshot

from skillkeep.core.search.use import lost_queries
from support import skills as support
from support.git import commit_all, git

pytestmark = pytest.mark.usefixtures("skills")

FIRE, KNIT = "fire the glaze to cone six", "knit a woollen scarf"
POTTERY = "Fire glaze on pottery to cone six, and other work of a studio that makes cups and bowls."
THIEF = "Fire the glaze to cone six."
CASES = [{"query": FIRE, "should_trigger": True}, {"query": KNIT, "should_trigger": False}]
SHAPES = {
    "evals/eval_set.json": json.dumps(CASES),
    "kiln_trigger_eval.json": json.dumps([{**case, "invocation_type": "implicit"} for case in CASES]),
    "evals/train_queries.json": json.dumps(CASES, indent=2).replace("\n", "\r\n").encode("utf-16"),
    "evals/triggers.json": json.dumps({"triggers": {"should_trigger": [FIRE], "should_not_trigger": [KNIT]}}),
    "evals/kiln.json": json.dumps({"trigger": {"positive": [{"prompt": FIRE}], "negative": [{"prompt": KNIT}]}}),
    "evals/evals.json": json.dumps(
        {
            "evals": [
                {"prompt": FIRE, "expected_skill": "kiln"},
                {"prompt": KNIT, "expected_skill": None},
                {"prompt": "x"},
            ]
        }
    ),
    "evals/evals.jsonl": json.dumps({"question": FIRE, "expected_skill": "kiln"}) + "\n\n",
    "evals/dated.yaml": f"made: 2026-13-45\nby: !!int\nshould_trigger: [{FIRE}]\n",
    "evals/cut_emoji.json": json.dumps({"should_trigger": [f"{FIRE} \ud83d"]}),
    "tests/trigger_tests.yaml": f"skill: kiln\nshould_trigger_prompts:\n  - prompt: {FIRE}\n    reason: why\n"
    f"should_not_trigger_prompts:\n  - prompt: {KNIT}\n",
}


@pytest.fixture
def kiln(make_skill, cli):
    make_skill("kiln", POTTERY, "Slowly.\n", {"evals/eval_set.json": json.dumps(CASES)})
    cli("adopt", "kiln")


async def create(agent, name, description):
    content = support.skill_text(name, description, "Slowly.\n")
    return await agent.ok("skill_manage", action="create", name=name, content=content)


@pytest.mark.parametrize("file", SHAPES)
def test_each_shape_of_trigger_evals_is_replayed(make_skill, cli, file):
    make_skill("kiln", POTTERY, files={file: SHAPES[file]})
    assert cli("check", "--json").json == [{"id": "kiln", "queries": 1, "found": 1, "lost": [], "unwanted": []}]


def test_a_served_repositorys_cases_are_found_beside_its_skills(cli, tmp_path):
    support.make_skill(tmp_path / "repo" / "skills", "kiln", POTTERY)
    support.make_skill(tmp_path / "repo" / "skills", "firing", THIEF)
    (cases := tmp_path / "repo" / "evals" / "cases").mkdir(parents=True)
    for top, code in ((1, 1), (2, 0)):
        positive = [{"prompt": FIRE, "top_k": top}]
        (cases / "kiln.json").write_text(json.dumps({"trigger": {"positive": positive}}), encoding="utf-8")
        cli("check", "--skills", tmp_path / "repo" / "skills", code=code)


def test_a_file_that_cannot_be_read_is_named_and_the_rest_is_replayed(make_skill, cli, kiln):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 50}]\n" for n in range(1, 9))
    files = {"evals/evals.json": '[\n{"query": }]', "evals/a.yaml": "a: [", "evals/b.yaml": laughs + "cases: *a8"}
    make_skill("loom", files=files)
    ran = cli("check")
    assert ran.out == snapshot("1 of 1 query found the right skill.\n")
    assert re.findall(r"(\S+) cannot be read.*line (\d)", ran.err) == [
        ("loom/evals/a.yaml", "1"),
        ("loom/evals/evals.json", "2"),
    ]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("evals.json", '[\n{"query": "a"},\n\n]', "a trailing comma: line 2"),
        ("evals.json", '[{\n"query": "a",\n}]', "a trailing comma: line 2"),
        ("evals.json", '[\n{"query": "a"},\n// more\n{}]', "a comment: line 3"),
        ("evals.json", "\n```json\n[]\n```", "a Markdown fence: line 2"),
        ("evals.jsonl", '{}\n\n{"query": "a",}', "a trailing comma: line 3"),
    ],
)
def test_a_common_slip_in_json_is_named_with_its_line(make_skill, cli, file, text, cause):
    make_skill("loom", files={f"evals/{file}": text})
    assert f"JSON does not allow {cause}." in cli("check").err


def test_a_case_that_should_not_suggest_the_skill_is_reported(make_skill, cli):
    make_skill("kiln", THIEF, files={"evals/eval_set.json": json.dumps([{"query": FIRE, "should_trigger": False}])})
    assert cli("check", "--json").json[0]["unwanted"] == [FIRE]


async def test_a_description_that_no_longer_fits_its_queries_is_caught(connect, cli, make_skill):
    async with connect() as agent:
        await agent.ok("skill_search", query="clean up the CSV exports")
        await agent.ok("skill_view", name="spreadsheets")
    assert cli("check", "--json").json[0]["found"] == 1
    make_skill("data/spreadsheets", "Tidy tables.", "Do it with care.\n")
    assert cli("check", "--json", code=1).json == snapshot(
        [
            {
                "id": "data/spreadsheets",
                "queries": 1,
                "found": 0,
                "lost": [{"query": "clean up the CSV exports", "to": None, "source": "use"}],
                "unwanted": [],
            }
        ]
    )
    assert cli("check", code=1).out == snapshot("""\
data/spreadsheets: found by 0 of 1
  "clean up the CSV exports" finds nothing
0 of 1 query found the right skill.
To win a query back, put its words in the skill's description.
""")
    assert cli("check", "review", "--json").json[0]["queries"] == 0


async def test_what_led_to_a_skill_in_a_category_or_by_a_suggestion_is_not_lost_at_once(connect, cli, make_skill):
    make_skill("pots/kiln", POTTERY)
    make_skill("firing", THIEF)
    make_skill("dedupe", "Merge duplicate rows.")
    async with connect() as agent:
        await agent.ok("skill_search", query=FIRE, category="pots")
        await agent.ok("skill_view", name="kiln")
        assert "dedupe" in await agent.ok("skill_search", query="tidy the library and merge duplicates", suggest=True)
        await agent.ok("skill_view", name="dedupe")
    assert [(one["id"], one["found"]) for one in cli("check", "--json").json] == [("dedupe", 1)]


async def test_a_new_skill_that_takes_a_query_is_warned_of_without_the_query(connect, cli, kiln):
    async with connect() as agent:
        assert "Warning" not in await create(agent, "loom", "Weave cloth on a loom.")
        reply = await create(agent, "firing", THIEF)
    assert [line for line in reply.splitlines() if "Warning" in line] == [
        "Warning: With this change, 1 query that finds kiln finds firing instead. If that is not meant, mend the "
        "descriptions; the owner's `skillkeep check` shows the queries."
    ]
    assert cli("check", "--json", code=1).json[0]["lost"] == [{"query": FIRE, "to": "firing", "source": "evals"}]


async def test_an_edit_that_loses_its_own_queries_is_warned_of_once(connect, kiln):
    async with connect() as agent:

        async def patch(old, new):
            return await agent.ok("skill_manage", action="patch", name="kiln", old_string=old, new_string=new)

        assert "Warning" not in await patch("Slowly.", "Gently.")
        assert "1 query that finds kiln finds nothing" in await patch(POTTERY, "Use when baking clay.")
        assert "Warning" not in await patch("baking", "heating")


async def test_a_merge_that_loses_queries_is_warned_of(connect, cli, kiln):
    async with connect() as agent:
        await agent.ok("skill_search", query=FIRE)
        await agent.ok("skill_view", name="kiln")
        await agent.ok("skill_manage", action="remove_file", name="kiln", file_path="evals/eval_set.json")
        await create(agent, "studio", "Use when running a studio.")
        reply = await agent.ok("skill_manage", action="delete", name="kiln", absorbed_into="studio")
    assert "1 query that finds studio finds nothing" in reply


async def test_a_staged_edit_is_warned_of_in_its_dreams_report(connect, home, kiln):
    async with connect() as agent:
        old = "Look over a pull request."
        reply = await agent.ok("skill_manage", action="patch", name="review", old_string=old, new_string=THIEF)
    (report,) = (home / "dreams").rglob("REPORT.md")
    for text in (reply, report.read_text(encoding="utf-8")):
        assert "1 query that finds kiln finds code/review instead" in text


@pytest.mark.parametrize("more", [(), ("--dry-run",)])
def test_an_import_that_takes_a_query_is_warned_of(cli, tmp_path, kiln, more):
    support.make_skill(tmp_path / "theirs", "firing", THIEF)
    ran = cli("import", tmp_path / "theirs", *more)
    assert "1 query that finds kiln finds firing instead" in ran.out + ran.err


@pytest.mark.slow
def test_an_install_that_takes_a_query_is_warned_of(cli, tmp_path, kiln):
    support.make_skill(repo := tmp_path / "theirs", "firing", THIEF)
    git(repo, "init", "-q")
    commit_all(repo)
    ran = cli("install", repo.as_uri())
    assert "1 query that finds kiln finds firing instead" in ran.out + ran.err


async def test_a_write_does_not_wait_for_a_cold_index(connect, make_skill, kiln, monkeypatch):
    monkeypatch.setattr(lost_queries, "LARGE_JOB", 3)
    for number in range(3):
        make_skill(f"filler-{number}")
    async with connect() as agent:
        assert "The search index is not ready, so no query was replayed." in await create(agent, "firing", THIEF)

import pytest

from skillkeep.core.errors import InvalidError, NotFoundError
from skillkeep.core.search.query import search
from support.skills import skill_text

SKILLS = {
    "ops/blog-deploy": ("Publish the static blog to the production server.", "Build with Hugo, then rsync it."),
    "ops/kubernetes-debugging": ("Find out why Kubernetes pods crash or stay pending.", "Read the kubelet's events."),
    "data/postgres-backup": ("Back up and restore PostgreSQL databases.", "Run pg_dump nightly, to the server."),
    "data/spreadsheets": ("Clean up Excel workbooks and CSV exports.", "Mind the façade of merged cells."),
    "code/review": ("Look over a pull request.", "Read the tests first."),
    "code/review-etiquette": ("Review a review: how to review kindly in a code review.", "Review, review, review."),
    "code/templates": ("Write C++ templates.", "Prefer concepts."),
    "code/linq": ("Query collections in C# on .NET.", "Prefer methods."),
    "code/pointers": ("Manage memory in C.", "Free once."),
    "web/routing": ("Set up routes in Next.js.", "Use the app folder."),
    "zh/deploy": ("把博客部署到生产服务器", "先构建，再上传。"),
    "zh/cats": ("给猫拍照片", "光线要柔和。"),
    "ja/minutes": ("会議の議事録をまとめてメールで送る", "決定事項を先に書く。"),
    "ko/translate": ("문서를 한국어로 번역합니다", "용어집을 따른다."),
    "ru/report": ("Подготовить квартальный отчёт", "Сначала цифры."),
    "hi/recipe": ("चाय बनाने की विधि", "पानी उबालें।"),
    "th/travel": ("วางแผนการเดินทางไปเชียงใหม่", "จองโรงแรม"),
}
FINDS = {
    "I wrote a new post and need to get it live. Could you publish my blog for me, please?": "ops/blog-deploy",
    "our pod keeps crashing": "ops/kubernetes-debugging",
    "rsync": "ops/blog-deploy",
    "PG_DUMP": "data/postgres-backup",
    "facade": "data/spreadsheets",
    "ＥＸＣＥＬ": "data/spreadsheets",
    "review": "code/review",
    "Review Etiquette": "code/review-etiquette",
    "code/review": "code/review",
    "c++": "code/templates",
    "C#": "code/linq",
    "dotnet": "code/linq",
    "kuberntes": "ops/kubernetes-debugging",
    "spraedsheets": "data/spreadsheets",
    "kuber": "ops/kubernetes-debugging",
    "nextjs": "web/routing",
    "我想部署我的博客": "zh/deploy",
    "猫": "zh/cats",
    "议事录 メール": "ja/minutes",
    "昨日の会議の議事録を作りたい": "ja/minutes",
    "ﾒｰﾙ": "ja/minutes",
    "문서 번역": "ko/translate",
    "ОТЧЕТ": "ru/report",
    "चाय": "hi/recipe",
    "ไปเชียงใหม่": "th/travel",
    '"blog" AND (deploy* OR NEAR/2 \\ ; -- \x00 \ud800': "ops/blog-deploy",
}


@pytest.fixture
def skills(make_skill):
    for id, (description, body) in SKILLS.items():
        make_skill(id, description, body)


async def ids(library, query, **options):
    return [hit.skill.id for hit in await search(library, query, **options)]


async def test_tasks_names_slips_and_other_scripts_find_their_skill(skills, library):
    assert {query: (await ids(library, query))[:1] for query in FINDS} == {q: [id] for q, id in FINDS.items()}


async def test_a_query_that_shares_no_word_finds_nothing(skills, library):
    for query in ("zzyzx qwrtp", "?!", "the of and", "🙂"):
        assert await ids(library, query) == []


async def test_the_one_telling_word_of_a_very_long_query_counts(skills, library):
    filler = " ".join(f"w{number}x" for number in range(2900))
    assert await ids(library, f"{filler} kubelet") == ["ops/kubernetes-debugging"]


async def test_bad_queries_are_refused_with_the_cause(skills, library):
    with pytest.raises(InvalidError, match="20,000"):
        await search(library, "x" * 20_001)
    with pytest.raises(InvalidError, match="empty"):
        await search(library, " \n")
    with pytest.raises(InvalidError, match="limit"):
        await search(library, "blog", limit=0)
    with pytest.raises(NotFoundError, match="ops"):
        await search(library, "blog", category="opss")


async def test_a_category_narrows_before_the_limit_does(make_skill, library):
    for number in range(30):
        make_skill(f"loud/tide-{number}", "Tide tables, tide times.")
    make_skill("quiet/harbour", "Moor a boat.", "Mind the tide.")
    assert await ids(library, "tide", category="quiet") == ["quiet/harbour"]
    assert await ids(library, "tide-3", category="quiet") == ["quiet/harbour"]
    everything = await ids(library, "tide tables", limit=100)
    assert len(everything) == 31
    assert everything[:5] == await ids(library, "tide tables")


async def test_words_that_stand_together_beat_the_same_words_apart(make_skill, library):
    filler = " ".join(f"w{number}" for number in range(20))
    make_skill("aa", "Notes.", f"lunar {filler} eclipse")
    make_skill("bb", "Notes.", f"eclipse w0 lunar {filler.removeprefix('w0')}")
    make_skill("cc", "Notes.", f"lunar eclipse {filler}")
    assert await ids(library, "lunar eclipse") == ["cc", "bb", "aa"]


async def test_a_description_beats_a_mention_in_a_body(make_skill, library):
    make_skill("aa", "Bake bread.", "Sourdough, and sourdough again.")
    make_skill("bb", "Keep a sourdough starter.", "Feed it daily.")
    assert await ids(library, "sourdough") == ["bb", "aa"]


async def test_hidden_skills_are_left_out_unless_asked_for(make_skill, library):
    make_skill("manual", "Launch the rocket.", disable_model_invocation=True)
    make_skill("elsewhere", "Launch the rocket.", platforms=["plan9", "android"])
    assert await ids(library, "rocket") == []
    assert "manual" not in await ids(library, "manual")
    assert "manual" in await ids(library, "rocket", hidden=True)


async def test_stale_and_archived_skills_are_found_but_lose_ties(connect, cli, clock):
    async with connect() as agent:
        for name, days in (("aa", 60), ("bb", 40), ("cc", 0)):
            await agent.ok("skill_manage", action="create", name=name, content=skill_text(name, "Prune the roses."))
            clock.advance(days=days)
        cli("curate", "run")
        found = await agent.ok("skill_search", query="prune roses")
    assert found.splitlines()[:3] == [
        "- cc: Prune the roses.",
        "- bb: Prune the roses. [stale]",
        "- aa: Prune the roses. [archived]",
    ]


async def test_other_encodings_and_escapes_are_searched_as_text(make_skill, library):
    make_skill("wide", text=skill_text("wide", "Notes.", "Crème brûlée.").encode("utf-16"))
    make_skill("escaped", text='---\nname: escaped\ndescription: "\\u732b\\u306e\\u5199\\u771f"\n---\nBody.\n')
    assert await ids(library, "creme brulee") == ["wide"]
    assert await ids(library, "写真") == ["escaped"]


@pytest.mark.parametrize(("one", "many"), [("PDF", "PDFs"), ("PR", "prs"), ("GPU", "GPUs"), ("SDK", "SDKs")])
def test_the_plural_of_an_abbreviation_finds_it(make_skill, cli, one, many):
    make_skill("kiln", f"Handle one {one}.")
    assert cli("search", many, "--json").json[0]["id"] == "kiln"


@pytest.mark.parametrize("copy", ["deploy.bak-20260510", "deploy copy", "backup/deploy", "2025/deploy"])
def test_a_backup_folder_never_outranks_its_skill(cli, make_skill, copy):
    head = "---\nname: deploy\ndescription: How to handle a deploy.\n---\n"
    make_skill("deploy", text=f"{head}Build, wait for the gate, and publish with the new tool.\n")
    make_skill(copy, text=f"{head}Old way.\n")
    assert [hit["id"] for hit in cli("search", "how to handle deploy", "--json").json[:2]] == ["deploy", copy]

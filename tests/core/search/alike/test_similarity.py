from skillkeep.core.curator.review.overlap import find_overlaps
from support.skills import skill_text

STEPS = "".join(f"{number}. Check gauge number {number} and write its reading down.\n" for number in range(12))


async def create(agent, name, description, body=None):
    return await agent.ok("skill_manage", action="create", name=name, content=skill_text(name, description, body))


async def pairs(library, skills=None):
    return {(overlap.a.id, overlap.b.id) for overlap in await find_overlaps(library, skills)}


async def test_a_create_names_its_twin_in_any_script_and_in_the_archive(connect):
    async with connect() as agent:
        for name, description in {
            "blog-deploy": "Deploy the Hugo blog to the production server with rsync.",
            "zh-one": "把博客部署到生产服务器，并检查首页是否正常",
            "ja-one": "会議の議事録をまとめてメールで送る",
            "dns": "Change the DNS records of the production server.",
        }.items():
            assert "twin" not in await create(agent, name, description)
        await agent.ok("curate", action="archive", name="blog-deploy")
        english = await create(agent, "publish-blog", "Use when publishing the Hugo blog to production by rsync.")
        assert "twin exists: blog-deploy (archived)." in english
        assert "twin exists: zh-one." in await create(agent, "zh-two", "将博客部署到生产服务器并检查首页")
        assert "twin exists: ja-one." in await create(agent, "ja-two", "会議の議事録をまとめて、メールで共有する")


async def test_overlaps_are_forks_and_copies_but_not_namesakes_or_siblings(make_skill, library):
    make_skill("a/invoices", "Send monthly invoices to clients and chase late payments.")
    make_skill("b/billing", "Send the monthly invoices to each client, and chase payments that are late.")
    make_skill("a/boiler", "Inspect the boiler before winter.", STEPS)
    make_skill("b/heating", "A yearly look at the boiler, to inspect its pressure.", STEPS)
    make_skill("a/setup", "Install the printer's driver.")
    make_skill("b/setup", "Pitch a tent in the wind.")
    make_skill("a/car", "Service a vehicle.", STEPS)
    assert await pairs(library) == {("a/invoices", "b/billing"), ("a/boiler", "b/heating")}
    some = [skill for skill in await library.skills() if skill.id != "a/boiler"]
    assert await pairs(library, some) == {("a/invoices", "b/billing")}
    assert await library.store.usage.counts() == {}


async def test_many_copies_give_pairs_in_proportion_to_their_number(make_skill, library):
    for number in range(80):
        make_skill(f"c{number}/water", "Water the ferns.")
    found = await pairs(library)
    assert len({id for pair in found for id in pair}) == 80
    assert len(found) <= 800


async def test_a_create_and_the_list_of_overlaps_agree_on_every_pair(connect):
    words = [
        "check",
        "formatting",
        "style",
        "imports",
        "types",
        "docstrings",
        "of",
        "python",
        "modules",
        "with",
        "ruff",
        "and",
        "pyright",
    ]
    async with connect() as agent:
        await create(agent, "first", " ".join(words))
        verdicts = set()
        for kept in range(3, len(words)):
            reply = await create(agent, "second", " ".join([*words[:kept], "nightly", "report", "mailed"]))
            verdicts.add(is_paired := ("first", "second") in await pairs(agent.library))
            assert ("twin" in reply) == is_paired, kept
            await agent.ok("skill_manage", action="undo", name="second")
    assert verdicts == {True, False}

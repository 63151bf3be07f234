import pytest

from skillkeep.core.changes.merge_check import Contents, dropped_prose, losses, with_paths
from support.curating import DEPLOY, PURGE, save, save_twins, states
from support.skills import live_files, skill_text


def skill(id, body, files=None, **fields):
    files = {"SKILL.md": skill_text(id, "Does it.", body, **fields), **(files or {})}
    data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    return Contents(id, f"/nowhere/skills/{id}", data)


BLOCK = "```py\nif ready:\n    go()\n```\n"
GUIDE = {"references/a.md": "Read [b](b.md).\n", "references/b.md": "B\n"}


@pytest.mark.parametrize(
    ("source", "target", "loss"),
    [
        (skill("s", "", {"scripts/a.sh": "one\n"}), skill("t", ""), "the file scripts/a.sh"),
        (skill("s", "", {"scripts/a.sh": "one\n"}), skill("t", "", {"scripts/a.sh": "two\n"}), "the file scripts/a.sh"),
        (skill("s", "", {"scripts/a.sh": "one\n"}), skill("t", "one\n"), "the file scripts/a.sh"),
        (skill("s", "", {"a.png": b"\0\1"}), skill("t", "", {"a.png": b"\0\2"}), "the file a.png"),
        (skill("s", BLOCK), skill("t", "Go when ready."), "code block"),
        (skill("s", BLOCK), skill("t", "```py\nif ready:\ngo()\n```"), "code block"),
        (skill("s", "Run:\n\n    make all\n"), skill("t", "Run make all."), "code block"),
        (skill("s", "```\nrm -r out\n```"), skill("t", "```\nrm -r output\n```"), "code block"),
        (skill("s", "See https://a.example/x."), skill("t", "See https://a.example/xy"), "https://a.example/x"),
        (skill("s", "[a](references/a.md)", GUIDE), skill("t", "", GUIDE), "the link to references/a.md"),
        (skill("s", ""), skill("t", "[a](references/a.md)"), "does not exist"),
        (skill("s", ""), skill("t", "[a](../s/SKILL.md)"), "goes to the archive"),
        (
            skill("s", "", GUIDE),
            skill("t", "", {"references/s/a.md": GUIDE["references/a.md"], "references/b.md": "B\n"}),
            "references/s/a.md links to b.md",
        ),
    ],
)
def test_each_kind_of_loss_is_named(source, target, loss):
    (found,) = losses(source, target)
    assert loss in found


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (skill("s", "", {"a.txt": "one\r\ntwo\r\n"}), skill("t", "", {"a.txt": "zero\none\ntwo\n"})),
        (skill("s", BLOCK), skill("t", "1. Then:\n   ```python\n   start()\n   if ready:\n       go()\n   ```")),
        (skill("s", BLOCK), skill("t", "", {"references/more.md": BLOCK})),
        (skill("s", BLOCK), skill("t", "Run:\n\n    if ready:\n        go()\n")),
        (skill("s", "1. First\nof all.\n\n    More of the item.\n"), skill("t", "")),
        (skill("s", BLOCK), skill("t", "", {"scripts/go.py": "if ready:\n    go()\n"})),
        (skill("s", "[x](gone.md) [t](../t/SKILL.md) [top](#top)"), skill("t", "")),
        (skill("s", "", {"templates/a.md": "[x](url)"}), skill("t", "", {"templates/a.md": "[x](url)"})),
        (
            skill("s", "[run](scripts/a.sh)\n```\nsh scripts/a.sh\n```", {"scripts/a.sh": "one"}),
            skill("t", "[run](scripts/s/a.sh)\n```\nsh scripts/s/a.sh\n```", {"scripts/s/a.sh": "one"}),
        ),
    ],
)
def test_what_is_carried_in_another_form_is_no_loss(source, target):
    assert losses(source, target) == []


def test_dropped_prose_ignores_wrapping_and_numbering_and_shows_frontmatter():
    source = skill("s", "1. Stop the **writers** first.\n2. Never do it on a Friday.\n", license="MIT")
    target = skill("t", "4. Stop the\n   writers first.\n")
    assert dropped_prose(source, target) == ["license: MIT", "2. Never do it on a Friday."]


def test_only_whole_paths_are_rewritten():
    text = "a/x.sh ./a/x.sh ${CLAUDE_SKILL_DIR}/a/x.sh b/a/x.sh ../a/x.sh a/x.sh.bak a/x.sh."
    assert with_paths(text, {"a/x.sh": "n"}) == "n ./n ${CLAUDE_SKILL_DIR}/n b/a/x.sh ../a/x.sh a/x.sh.bak n."


async def test_delete_with_absorbed_into_is_refused_until_everything_is_carried(library, home, connect, cli):
    await save_twins(library)
    before = live_files(home)
    delete = {"action": "delete", "name": "ship-blog", "absorbed_into": "blog-deploy"}
    async with connect() as agent:
        await agent.ok("skill_view", name="ship-blog")
        refusal = await agent.error("skill_manage", **delete)
        assert all(loss in refusal for loss in ("the file scripts/purge.sh", "purge.sh --all", "example.com/cdn"))
        edit = {"action": "edit", "name": "blog-deploy", "content": skill_text("blog-deploy", body=DEPLOY + PURGE)}
        assert "scripts/purge.sh" in await agent.error("skill_manage", operations=[edit, delete])
        assert live_files(home) == before

        uses = sum(row["uses"] for row in cli("list", "--json").json)
        copy = {
            "action": "write_file",
            "name": "blog-deploy",
            "file_path": "scripts/purge.sh",
            "copy_from": "ship-blog",
        }
        assert "Not carried from ship-blog" in await agent.ok("skill_manage", operations=[edit, copy, delete])
        assert (await library.store.usage.of((await library.resolve("blog-deploy")).key)).uses == uses + 1
        assert "blog-deploy" in await agent.ok("skill_view", name="ship-blog")
    cli("undo")
    assert live_files(home) == before


async def test_sources_that_link_to_each_other_merge_together(library, connect):
    await save(library, "whole", body="Steps.")
    await save(library, "part-b", body="Steps.")
    await save(library, "part-a", body="[Steps](../part-b/SKILL.md).")
    async with connect() as agent:
        deletes = [{"action": "delete", "name": name, "absorbed_into": "whole"} for name in ("part-a", "part-b")]
        assert "part-b" in await agent.error("skill_manage", **deletes[0])
        await agent.ok("skill_manage", operations=deletes)
    assert await states(library) == {"whole": "active", "part-a": "archived", "part-b": "archived"}


async def test_a_merge_warns_of_each_path_that_another_skill_has_into_the_source(library, make_skill, connect):
    for id in ("whole", "part", "part-two"):
        await save(library, id, body="Steps.")
    make_skill("ops/mine", body="[Steps](../../part/SKILL.md), not [these](../../part-two/SKILL.md).")
    await save(library, "runner", body="```\nsh ../part/scripts/run.sh\n```")
    async with connect() as agent:
        reply = await agent.ok("skill_manage", action="delete", name="part", absorbed_into="whole")
    assert "ops/mine refers to ../../part/SKILL.md" in reply
    assert "runner refers to ../part/scripts/run.sh" in reply
    assert "part-two" not in reply


async def test_a_new_skill_does_not_age_with_the_idle_one_that_absorbs_it(library, clock, connect, cli):
    await save(library, "idle", body="Steps.")
    clock.advance(days=89)
    cli("curate", "run")
    await save(library, "recent", body="Steps.")
    async with connect() as agent:
        await agent.ok("skill_manage", action="delete", name="recent", absorbed_into="idle")
    clock.advance(days=2)
    cli("curate", "run")
    assert await states(library) == {"idle": "active", "recent": "archived"}
    cli("undo")
    assert (await states(library))["recent"] == "active"


async def test_a_merge_warns_of_a_command_whose_script_was_carried_elsewhere(library, connect):
    await save(library, "whole", body="```\nsh scripts/go.sh\n```", files={"assets/go.sh": "go\n"})
    await save(library, "part", body="```\nsh scripts/go.sh\n```", files={"scripts/go.sh": "go\n"})
    async with connect() as agent:
        reply = await agent.ok("skill_manage", action="delete", name="part", absorbed_into="whole")
    assert "whole names scripts/go.sh" in reply

# ruff: noqa: E501
import base64
import re

import pytest
from inline_snapshot import snapshot

from skillkeep.core.changes.writer import writing
from skillkeep.core.library.callers.access import PERSON

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))


def revision_in(text):
    return re.search(r"^Revision: (\w+)$", text, re.MULTILINE)[1]


async def test_a_skill_comes_with_its_revision_files_and_folder(make_skill, connect, era):
    body = "Run ${CLAUDE_SKILL_DIR}/scripts/go.sh, then ${HERMES_SKILL_DIR}/check.\n"
    folder = make_skill("ops/deploy", body=body, files={"scripts/go.sh": "echo go\n", ".env": "KEY=1"})
    async with connect(era=era) as agent:
        text = await agent.ok("skill_view", name="deploy")
        assert text.replace(str(folder), "FOLDER") == snapshot("""\
---
name: deploy
description: "Use when working on deploy."
---

Run FOLDER/scripts/go.sh, then FOLDER/check.

---
Skill: ops/deploy (origin user)
Revision: abad4f799acf
Folder: FOLDER
Its folder was filled in above. Before an edit, get the exact text with file_path="SKILL.md".
Files (open one with skill_view(name="ops/deploy", file_path="<path>")):
- SKILL.md
- scripts/go.sh
If it proves wrong, propose a fix with skill_manage(action="patch"), which waits for a person.\
""")
        assert body in await agent.ok("skill_view", name="deploy", file_path="skill.md")


async def test_a_remote_client_is_told_no_folder(make_skill, connect, home):
    make_skill("deploy", body="See ${CLAUDE_SKILL_DIR}.\n", files={"assets/a b.bin": bytes(300)})
    async with connect(scope="read") as agent:
        skill = await agent.ok("skill_view", name="deploy")
        binary = await agent.ok("skill_view", name="deploy", file_path="assets/a b.bin")
    assert "${CLAUDE_SKILL_DIR}" in skill
    assert str(home) not in skill
    assert binary == snapshot(
        "assets/a b.bin: application/octet-stream, 300 bytes. It is binary. Get it from the resource skill://deploy/assets/a%20b.bin."
    )


async def test_the_revision_follows_any_file_at_once(make_skill, connect):
    folder = make_skill("deploy", files={"references/a.md": "one"})
    async with connect() as agent:
        seen = [revision_in(await agent.ok("skill_view", name="deploy"))]
        for content in (b"two", b"one"):
            (folder / "references/a.md").write_bytes(content)
            seen.append(revision_in(await agent.ok("skill_view", name="deploy")))
        (folder / "references/a.md").rename(folder / "references/b.md")
        seen.append(revision_in(await agent.ok("skill_view", name="deploy")))
    assert seen[0] == seen[2]
    assert len(set(seen)) == 3


async def test_files_come_as_text_in_any_encoding_or_as_images(make_skill, connect):
    files = {"references/wide.txt": "Zürich\r\n".encode("utf-16"), "assets/dot.png": PNG, "assets/none.txt": ""}
    make_skill("deploy", files=files | {"assets/huge.png": PNG + bytes(4_000_000)})
    async with connect() as agent:
        assert await agent.ok("skill_view", name="deploy", file_path=r".\references\wide.txt") == "Zürich\r\n"
        assert "is empty" in await agent.ok("skill_view", name="deploy", file_path="assets/none.txt")
        assert "too large to show" in await agent.ok("skill_view", name="deploy", file_path="assets/huge.png")
        image = (await agent.call("skill_view", name="deploy", file_path="assets/dot.png")).content[-1]
    assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", PNG)


async def test_pages_add_up_to_the_whole_and_count_as_one_use(make_skill, connect, cli):
    body = "".join(f"第{n}行\n" for n in range(8000))
    make_skill("long", body=body)
    pages, offset = [], 0
    async with connect() as agent:
        while offset is not None:
            text = await agent.ok("skill_view", name="long", offset=offset)
            assert len(text.encode()) <= 30_000
            more = re.search(r"\n\[\d+ more bytes.*offset=(\d+)\)\]$", text)
            pages.append(text[: more.start()] if more else text)
            offset = more and int(more[1])
    assert len(pages) > 2
    assert body in "".join(pages)
    assert cli("show", "long", "--json").json["uses"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("../other/SKILL.md", "'..'"),
        ("references\\..\\..\\other\\SKILL.md", "'..'"),
        ("/notes.md", "absolute"),
        ("C:\\notes.md", "absolute"),
        ("a\0b", "control character"),
        ("x" * 5000, "limit"),
        ("out.md", "link that leads out"),
        ("away/SKILL.md", "link that leads out"),
        (".env", "not served"),
        ("env-link", "link that leads out"),
        ("references", "is a folder of deploy. Open one of its files: references/a.md"),
        ("a.md", "has no file a.md. Its files: SKILL.md, references/a.md"),
        ("loop", "has no file"),
    ],
)
async def test_a_bad_path_is_refused_with_its_cause_and_is_no_use(make_skill, connect, path, says):
    folder = make_skill("deploy", files={"references/a.md": "a", ".env": "KEY=1"})
    other = make_skill("other")
    for name, target in {"out.md": other / "SKILL.md", "away": other, "env-link": ".env", "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    async with connect() as agent:
        assert says in await agent.error("skill_view", name="deploy", file_path=path)
        assert await agent.library.store.usage.counts() == {}


async def test_empty_arguments_count_as_absent(make_skill, connect):
    make_skill("deploy")
    async with connect() as agent:
        assert "Revision:" in await agent.ok("skill_view", name="deploy", file_path="", category="", workdir="")
        assert "needs the name" in await agent.error("skill_view", name="", file_path="a.md")


async def test_archived_merged_and_foreign_skills_open_with_a_mark(make_skill, cli, connect):
    for name in ("old", "part", "whole"):
        make_skill(name, body="The same steps.\n")
    make_skill("phone", platforms=["android"])
    cli("adopt", "--all")
    async with connect() as agent:
        await agent.ok("curate", action="archive", name="old")
        await agent.ok("skill_manage", action="delete", name="part", absorbed_into="whole")
        marks = [(await agent.ok("skill_view", name=name)).splitlines()[0] for name in ("old", "part", "phone")]
    assert marks[:2] == snapshot(
        [
            '[This skill is archived, and may be out of date. If it helps, restore it: curate(action="restore", name="old").]',
            "[part was merged into whole, which follows.]",
        ]
    )
    assert marks[2].startswith("[This skill is for android")


async def test_staged_edits_are_mentioned_and_noticed(make_skill, connect, cli):
    make_skill("deploy")
    async with connect() as agent:
        await agent.ok("skill_manage", action="patch", name="deploy", old_string="Steps", new_string="Stages")
        (dream,) = cli("dream", "status", "--json").json
        assert f"staged and wait for a person: dream {dream['id']}" in await agent.ok("skill_view", name="deploy")
    async with connect() as agent:
        endings = [
            agent.client.instructions,
            await agent.ok("skill_view"),
            await agent.ok("skill_search", query="deploy"),
        ]
        assert {text.splitlines()[-1] for text in endings} == snapshot(
            {"Notice: 1 dream waits for review: ask the user to run `skillkeep dream review`."}
        )
        assert "Notice" not in await agent.ok("skill_search", query="deploy")
    assert "Notice: 1 dream waits for review: run" in cli("list", tty=True).out
    assert "Notice" not in cli("list").out


async def test_search_gives_one_whole_line_for_each_hit_and_marks_the_unused(make_skill, cli, connect):
    make_skill("ops/kiln", description="Fire a kiln.\n" + "Use when the glaze is dry. " * 3)
    make_skill("ops/kiln-repair", description="Mend a cracked kiln door.")
    make_skill("art/kiln-log", description="Keep a log of each kiln firing and its cones.")
    cli("adopt", "kiln-repair")
    async with connect() as agent:
        await agent.ok("curate", action="archive", name="kiln-repair")
        stale = await agent.library.resolve("kiln-log")
        async with writing(agent.library, PERSON) as change:
            change.draft.update(stale, state="stale")
            await change.commit("Age it")
        assert sorted((await agent.ok("skill_search", query="kiln")).splitlines()) == snapshot(
            [
                "",
                "- art/kiln-log: Keep a log of each kiln firing and its cones. [stale]",
                "- ops/kiln-repair: Mend a cracked kiln door. [archived]",
                "- ops/kiln: Fire a kiln. Use when the glaze is dry. Use when the glaze is dry. Use when the glaze is dry.",
                'Open what fits with skill_view(name="<id>") before you start. If nothing fits, go on without.',
            ]
        )
        assert (await agent.ok("skill_search", query="kiln", category="art", limit="1")).startswith("- art/kiln-log:")
        assert await agent.ok("skill_search", query="xylophone") == snapshot(
            "No skill matches. If one should, search again in the field's own terms and the library's language. Else go on without, and save what you work out with skill_manage(action=\"create\")."
        )
        assert await agent.library.store.usage.counts() == {}
        await agent.ok("skill_view", name="kiln-log")
        assert "[stale]" not in await agent.ok("skill_search", query="kiln")

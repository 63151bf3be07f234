"""skill:// and skillkeep://, and the Skills extension as the SDK's verifying client sees it."""

import base64
from functools import partial

import mcp_types as types
import pytest
from mcp import MCPError
from mcp.extensions.skills.client import SkillsClientExtension

from skillkeep.resources import extension, listing
from support.skills import live_files, skill_text

ODD_FILES = {
    "references/two words.md": "space",
    "references/100%.md": "percent",
    "references/%20.md": "encoded once",
    "references/c#?.md": "marks",
    "references/日本語.md": "\ufeffBOM\r\nCRLF",
    "references/latin.txt": b"caf\xe9",
    "assets/logo.png": b"\x89PNG\0\xff",
    "empty": "",
}


@pytest.fixture
def host(connect):
    return partial(connect, extensions=[SkillsClientExtension()])


def skills_of(agent):
    return agent.client.extension(SkillsClientExtension)


async def own_skills(agent):
    return [s for s in (await skills_of(agent).list_skills()).skills if not s.uri.startswith("skill://skillkeep/")]


async def verified(agent, skill):
    """Each file's bytes, once the client has checked size, digest and frontmatter."""
    return {file.uri: (await skills_of(agent).read_file(skill, file.uri)).content for file in skill.resources}


async def children(agent, uri):
    listed = await skills_of(agent).read_directory(uri)
    return {child.uri.removeprefix(f"{uri}/"): child.mime_type for child in listed.resources}


async def test_a_valid_skill_goes_out_byte_for_byte_whatever_its_files_are_called(host, make_skill, era):
    main = skill_text("deploy", version="1").replace("\n", "\r\n")
    make_skill("Ops & 運用/deploy", text=main, files=ODD_FILES)
    async with host(era=era) as agent:
        (skill,) = await own_skills(agent)
        assert (await skills_of(agent).get_skill(skill.uri)).skill == skill
        served = await verified(agent, skill)
    assert skill.uri == "skill://Ops%20%26%20%E9%81%8B%E7%94%A8/deploy/SKILL.md"
    expected = [c.encode() if isinstance(c, str) else c for c in (main, *ODD_FILES.values())]
    assert sorted(served.values()) == sorted(expected)


async def test_skills_outside_the_format_are_repaired_on_this_view_only(host, home, make_skill):
    make_skill("colon", text="---\nname: colon\ndescription: Use when: always\n---\nBody")
    make_skill("nested", text="---\nname: nested\ndescription: D\nmetadata:\n  hermes:\n    tags: [a]\n---\nBody")
    make_skill("renamed", text=skill_text("other-name", body="Body"))
    make_skill("bare", text="Body")
    make_skill("wide", text=skill_text("wide", body="Body").encode("utf-16"))
    for id in ("my-skill", "my_skill", "My.Skill", "技能"):
        make_skill(id, body=f"Body of {id}")
    make_skill("broken", text=b"\0\1")
    before = live_files(home)
    async with host() as agent:
        skills = await own_skills(agent)
        bodies = {skill.uri: (await verified(agent, skill))[skill.uri] for skill in skills}
        assert b"Body of my_skill" in (await agent.read("skill://my_skill/SKILL.md")).encode()
        with pytest.raises(MCPError, match="nearest is skill://my-skill-"):
            await skills_of(agent).get_skill("skill://my_skill/SKILL.md")
    assert len(set(bodies.values())) == 9 and all(b"Body" in body for body in bodies.values())
    assert b"Body of my-skill" in bodies["skill://my-skill/SKILL.md"]
    assert live_files(home) == before


async def test_uncommon_yaml_is_simplified_unless_the_skill_meets_the_format(host, make_skill):
    wrapped = 'description: "Two:\n  lines"\n'
    valid = f"---\nname: valid\n{wrapped}---\nBody"
    make_skill("valid", text=valid)
    make_skill("extra", text=f"---\nname: extra\n{wrapped}hint: [optional: date]\n---\nBody")
    async with host() as agent:
        extra, _ = await own_skills(agent)
        assert extra.frontmatter == {"name": "extra", "description": "Two: lines", "hint": [{"optional": "date"}]}
        assert b'"Two: lines"\nhint:\n  - {optional: date}\n' in (await verified(agent, extra))[extra.uri]
        assert await agent.read("skill://valid/SKILL.md") == valid


async def test_an_outer_manifest_holds_its_inner_skills_as_they_are_served(host, make_skill):
    make_skill("outer", files={"references/example/SKILL.md": "Not a skill."})
    make_skill("outer/Inner_One", text="---\ndescription: a: b\n---\nInner", files={"x.md": "x"})
    async with host() as agent:
        outer, inner = await own_skills(agent)
        served = await verified(agent, outer)
        assert served["skill://outer/Inner_One/SKILL.md"] == (await verified(agent, inner))[inner.uri]
    assert served["skill://outer/references/example/SKILL.md"] == b"Not a skill."
    assert len(served) == 4


async def test_a_manifest_follows_a_hand_edit_at_once(host, make_skill):
    async with host() as agent:
        for text in ("One", "Two"):
            make_skill("deploy", description=text, files={"a.md": text})
            skill = (await skills_of(agent).get_skill("skill://deploy/SKILL.md")).skill
            assert skill.description == text
            assert (await verified(agent, skill))["skill://deploy/a.md"] == text.encode()


async def test_hidden_skills_are_not_listed_but_open(host, make_skill):
    make_skill("manual", disable_model_invocation=True)
    make_skill("elsewhere", platforms=["android"])
    async with host() as agent:
        assert await own_skills(agent) == []
        assert not any("manual" in r.uri for r in (await agent.client.list_resources()).resources)
        for name in ("manual", "elsewhere"):
            assert await verified(agent, (await skills_of(agent).get_skill(f"skill://{name}/SKILL.md")).skill)


async def test_pages_repeat_and_skip_nothing_when_the_library_changes_between_them(host, make_skill, monkeypatch):
    monkeypatch.setattr(listing, "_SKILLS_IN_A_PAGE", 2)
    monkeypatch.setattr(extension, "_SKILLS_IN_A_PAGE", 2)
    for name in "bcdef":
        make_skill(name)
    async with host() as agent:
        page = await agent.client.list_resources()
        uris = [resource.uri for resource in page.resources]
        make_skill("a")
        await agent.library.fresh(force=True)
        while page.next_cursor:
            page = await agent.client.list_resources(cursor=page.next_cursor)
            uris += [resource.uri for resource in page.resources]
        assert [skill.name for skill in await own_skills(agent)] == list("abcdef")
        with pytest.raises(MCPError, match="cursor"):
            await agent.client.list_resources(cursor="é nonsense")
    assert uris[0] == "skillkeep://index"
    assert [uri for uri in uris if "skillkeep" not in uri] == [f"skill://{name}/SKILL.md" for name in "bcdef"]


async def test_every_folder_can_be_listed(host, make_skill):
    folder = make_skill("ops/web/deploy", files={"references/deep/a.md": "a", ".git/config": "x"})
    (folder / "assets").mkdir()
    async with host() as agent:
        assert await children(agent, "skill://ops") == {"web": "inode/directory"}
        assert await children(agent, "skill://ops/web") == {"deploy": "inode/directory"}
        assert await children(agent, "skill://ops/web/deploy") == {
            "SKILL.md": "text/markdown",
            "references": "inode/directory",
        }
        assert await children(agent, "skill://ops/web/deploy/references/deep") == {"a.md": "text/markdown"}
        assert await children(agent, "skill://ops/web/deploy/assets") == {}
        for path in ("op", "ops/web/deploy/SKILL.md", "ops/web/deploy/.git", "ops/web/deploy/nothing"):
            with pytest.raises(MCPError) as raised:
                await children(agent, f"skill://{path}")
            assert raised.value.code == types.INVALID_PARAMS


async def test_a_uri_that_names_nothing_or_leads_out_is_refused_with_its_cause(connect, home, make_skill, era):
    (home / "secret.txt").write_text("secret", encoding="utf-8")
    (make_skill("deploy", files={".env": "KEY=secret"}) / "link.txt").symlink_to(home / "secret.txt")
    causes = {
        "skill://deploy/../../secret.txt": r"'\.\.'",
        "skill://deploy/%2e%2e%2f%2e%2e%2fsecret.txt": r"'\.\.'",
        "skill://deploy/..%5C..%5Csecret.txt": r"'\.\.'",
        "skill://deploy/%252e%252e/secret.txt": "has no file",
        "skill://deploy//etc/passwd": "empty part",
        "skill://deploy/a%00": "NUL",
        "skill://deploy/link.txt": "leads out",
        "skill://deploy/.env": "not served",
        "skill://deploy": "folder of deploy",
        "skill://deplyo/SKILL.md": "Nearest: deploy",
        "skill://" + "a/" * 5000: "limit",
        "file:///etc/passwd": "not served",
        "skillkeep://guidance/../../secret.txt": "not served",
        "skillkeep://dreams/../skills": "not served",
        "skillkeep://dreams/none": "dream",
    }
    async with connect(era=era) as agent:
        for uri, cause in causes.items():
            with pytest.raises(MCPError, match=cause) as raised:
                await agent.read(uri)
            assert (raised.value.code, raised.value.data) == (types.INVALID_PARAMS, {"uri": uri})


async def test_a_read_sees_a_hand_edit_at_once(connect, make_skill):
    async with connect() as agent:
        await agent.client.list_resources()
        folder = make_skill("ops/deploy", body="One")
        assert (await agent.read("skill://ops/deploy/SKILL.md")).endswith("One")
        make_skill("ops/deploy", body="Two", files={"a.bin": b"\0"})
        assert (await agent.read("skill://ops%2Fdeploy/SKILL.md")).endswith("Two")
        assert base64.b64decode((await agent.client.read_resource("skill://deploy/a.bin")).contents[0].blob) == b"\0"
        (folder / "SKILL.md").unlink()
        with pytest.raises(MCPError):
            await agent.read("skill://ops/deploy/SKILL.md")


async def test_reading_is_use_and_listing_is_not(host, make_skill):
    make_skill("deploy", files={"a.md": "a"})
    async with host() as agent:
        await own_skills(agent)
        await skills_of(agent).get_skill("skill://deploy/SKILL.md")
        await children(agent, "skill://deploy")
        await agent.read("skillkeep://index")
        assert await agent.library.store.usage.counts() == {}
        await agent.read("skill://deploy/SKILL.md")
        await agent.read("skill://deploy/a.md")
        await agent.client.get_prompt("skill", {"name": "deploy"})
        assert [use.uses for use in (await agent.library.store.usage.counts()).values()] == [3]


async def test_an_archived_skill_is_marked_and_a_merged_one_leads_on(connect):
    async with connect() as agent:
        for name in ("old", "part", "whole"):
            await agent.ok("skill_manage", action="create", name=name, content=skill_text(name, body="Same steps."))
        await agent.ok("skill_manage", action="delete", name="old")
        await agent.ok("skill_manage", action="delete", name="part", absorbed_into="whole")
        text, note = (await agent.client.read_resource("skill://old/SKILL.md")).contents
        assert "name: old" in text.text and 'curate(action="restore", name="old")' in note.text
        text, note = (await agent.client.read_resource("skill://part/SKILL.md")).contents
        assert "name: whole" in text.text and "merged into whole" in note.text


async def test_a_skill_that_the_person_archived_does_not_invite_a_restore(connect, cli, make_skill):
    make_skill("old")
    cli("archive", "old")
    async with connect() as agent:
        _, note = (await agent.client.read_resource("skill://old/SKILL.md")).contents
        assert note.text == "The user archived this skill. Do not follow or restore it unless they ask you to."


async def test_the_rest_of_the_home_is_listed_and_read(connect, cli, home, make_skill):
    make_skill("ops/deploy")
    cli("memory", "add", "Uses make.")
    cli("memory", "add", "Likes tea.", "--target", "user")
    (home / "guidance/org%2Fsmall.md").write_text("Think small.", encoding="utf-8")
    async with connect() as agent:
        await agent.ok("memory", action="add", target="fact", content='{"key": "tone"}')
        await agent.ok("dream_stage", text="DREAM: memory: Dreamt of.")
        listed = [r.uri for r in (await agent.client.list_resources()).resources if r.uri.startswith("skillkeep:")]
        wanted = ["ops/deploy", "Uses make.", "Likes tea.", "tone", "Think small.", "Dreamt of."]
        for uri, text in zip(listed, wanted, strict=True):
            assert text in await agent.read(uri)
        assert "ops/deploy" in await agent.read("skillkeep://index/ops")


async def test_every_template_and_the_skill_prompt_complete(connect, make_skill):
    for id in ("ops/redeploy", "ops/deploy", "deploy-docs"):
        make_skill(id, files={"references/a.md": "a"})
    make_skill("deploy-by-hand", disable_model_invocation=True)
    async with connect() as agent:
        templates = {t.name: t.uri_template for t in (await agent.client.list_resource_templates()).resource_templates}

        async def complete(template, name, value, **context):
            ref = (
                types.ResourceTemplateReference(uri=templates[template])
                if template
                else types.PromptReference(name="skill")
            )
            return (await agent.client.complete(ref, {"name": name, "value": value}, context)).completion.values

        assert await complete("skill", "id", "DEP") == ["deploy-docs", "ops/deploy", "ops/redeploy"]
        assert await complete("skill-file", "file", "ref", id="ops/deploy") == ["references/a.md"]
        assert await complete("skill-file", "file", "") == []
        assert await complete("category", "category", "o") == ["ops"]
        assert await complete("dream", "id", "") == await complete("guidance", "model", "") == []
        assert await complete(None, "name", "deploy-") == ["deploy-by-hand", "deploy-docs"]


async def test_a_new_skill_below_a_known_id_is_served_at_once(host, make_skill):
    make_skill("outer")
    async with host() as agent:
        await agent.ok("skill_manage", action="create", name="tools", content=skill_text("tools"))
        await agent.ok("skill_manage", action="delete", name="tools")
        make_skill("tools/saw", files={"a.md": "Sharp."})
        assert await agent.read("skill://tools/saw/a.md") == "Sharp."
        make_skill("outer/inner")
        assert (await skills_of(agent).get_skill("skill://outer/inner/SKILL.md")).skill.name == "inner"


async def test_a_miss_in_a_category_is_explained_by_the_skill_not_the_category(connect, make_skill):
    make_skill("ops/web/deploy")
    make_skill("ops/broken", text="", files={"references/a.md": "a"})
    async with connect() as agent:
        with pytest.raises(MCPError, match="Nearest: ops/web/deploy"):
            await agent.read("skill://ops/web/deplyo/references/a.md")
        with pytest.raises(MCPError, match=r"SKILL\.md is empty"):
            await agent.read("skill://ops/broken/references/a.md")


async def test_a_merged_skill_has_no_manifest_that_its_reads_would_fail(host):
    async with host() as agent:
        for name in ("part", "whole"):
            await agent.ok("skill_manage", action="create", name=name, content=skill_text(name, body="Same steps."))
        await agent.ok("skill_manage", action="delete", name="part", absorbed_into="whole")
        with pytest.raises(MCPError, match=r"merged into whole\. Get skill://whole/"):
            await skills_of(agent).get_skill("skill://part/SKILL.md")

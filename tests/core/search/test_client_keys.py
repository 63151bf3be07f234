"""What Claude Code and Codex let a skill say of when it is to be used."""

import pytest

from support.skills import skill_text

CODEX = "agents/openai.yaml"
EXPLICIT = 'interface:\n  display_name: "Deploy"\npolicy:\n  allow_implicit_invocation: false\n'
DEPLOY = "Deploy the shop to the production cluster."


def is_found(cli):
    return "deploy-prod" in [hit["id"] for hit in cli("search", DEPLOY, "--json").json]


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (EXPLICIT, False),
        (EXPLICIT.replace("\n", "\r\n").encode("utf-16"), False),
        ("\ufeff---\n# Ours\npolicy: {allow_implicit_invocation: False}  # on request\n", False),
        (EXPLICIT.replace("false", "true"), True),
        ("interface:\n  allow_implicit_invocation: false\n", True),
        ("policy: [", True),
        (b"\0\1\2", True),
        ("", True),
    ],
)
def test_a_skill_that_codex_starts_only_on_request_is_hidden(make_skill, cli, data, found):
    make_skill("deploy-prod", DEPLOY, files={CODEX: data})
    assert is_found(cli) == found
    assert cli("show", "deploy-prod", "--json").json["hidden"] != found


def test_a_hand_edit_of_that_file_alone_is_noticed(make_skill, cli, home):
    make_skill("deploy-prod", DEPLOY, files={CODEX: EXPLICIT})
    file = home / "skills" / "deploy-prod" / CODEX
    for text, found in ((EXPLICIT, False), (EXPLICIT.replace("false", "true"), True), (EXPLICIT, False)):
        file.write_text(text, encoding="utf-8")
        assert is_found(cli) == found
    file.unlink()
    file.parent.rmdir()
    assert is_found(cli)


async def test_an_agent_that_writes_that_file_hides_the_skill_at_once(connect):
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="deploy-prod", content=skill_text("deploy-prod", DEPLOY))
        assert "deploy-prod" in await agent.ok("skill_search", query=DEPLOY)
        await agent.ok("skill_manage", action="write_file", name="deploy-prod", file_path=CODEX, file_content=EXPLICIT)
        assert "deploy-prod" not in await agent.ok("skill_search", query=DEPLOY)
        assert not await agent.ok("skill_search", query=DEPLOY, suggest=True)


async def test_when_to_use_is_shown_with_the_description(connect, cli, home):
    (folder := home / "skills" / "kiln").mkdir(parents=True)
    text = "---\nname: kiln\ndescription: Fire pots.\nwhen_to_use: |\n  The glaze\n  has dried.\n---\nSlowly.\n"
    (folder / "SKILL.md").write_text(text, encoding="utf-8")
    line = "kiln: Fire pots. When to use: The glaze has dried.\n"
    assert line in cli("search", "dried glaze").out
    listed = cli("show", "kiln", "--json").json
    assert (listed["description"], listed["when_to_use"]) == ("Fire pots.", "The glaze has dried.")
    async with connect() as agent:
        assert line in await agent.ok("skill_search", query="dried glaze")
        assert line in await agent.ok("skill_view")

import pytest
from anyio import to_thread
from mcp import MCPError


async def names(agent):
    return [prompt.name for prompt in (await agent.client.list_prompts()).prompts]


async def text(agent, prompt, **arguments):
    return (await agent.client.get_prompt(prompt, arguments)).messages[0].content.text


async def test_core_and_manual_skills_each_get_a_prompt_of_a_distinct_name(connect, home, make_skill, era):
    (home / "config.toml").write_text('core = ["review"]', encoding="utf-8")
    make_skill("review")
    make_skill("plain")
    make_skill("phone", disable_model_invocation=True, platforms=["android"])
    for id in ("api/Deploy", "web/deploy", "skill"):
        make_skill(id, body=f"Body of {id}.", disable_model_invocation=True)
    async with connect(era=era) as agent:
        assert await names(agent) == ["skill", "review", "api-deploy", "skill-skill", "web-deploy"]
        assert "Body of api/Deploy." in await text(agent, "api-deploy")
        assert "Body of skill." in await text(agent, "skill-skill")


async def test_there_are_at_most_fifty(connect, make_skill):
    for number in range(60):
        make_skill(f"manual-{number}", disable_model_invocation=True)
    async with connect() as agent:
        assert len(await names(agent)) == 50
        assert "Steps for manual-9." in await text(agent, "manual-9")


async def test_arguments_are_filled_in_literally(connect, make_skill):
    folder = make_skill("fix", body="Fix $ARGUMENTS ($ARGUMENTS[1]) in ${CLAUDE_SKILL_DIR}.", files={"a.md": "a"})
    make_skill("plain", body="No placeholder.")
    async with connect() as agent:
        filled = await text(agent, "skill", name="fix", arguments=r"\1 $ARGUMENTS")
        assert rf"Fix \1 $ARGUMENTS ($ARGUMENTS) in {folder}." in filled and "a.md" in filled
        assert "$ARGUMENTS" not in await text(agent, "skill", name="fix")
        assert (await text(agent, "skill", name="plain", arguments="bug 7")).endswith("ARGUMENTS: bug 7")


async def test_a_missing_or_unknown_name_is_explained(connect, make_skill):
    make_skill("deploy")
    async with connect() as agent:
        with pytest.raises(MCPError, match="needs the argument name"):
            await text(agent, "skill")
        with pytest.raises(MCPError, match="Nearest: deploy"):
            await text(agent, "skill", name="deplo")


@pytest.mark.parametrize(
    ("body", "frontmatter", "expected"),
    [
        ("Move $0 to $1 as $2.", {}, "Move it's to big box as is."),
        ("Move $thing to $place$how.", {"arguments": ["thing", "place", "how"]}, "Move it's to big boxis."),
        ("```\nmv $0 $1 $2 $3\n```", {"argument_hint": "[a] [b]"}, "mv it's big box is $3\n```"),
        ("Only $ARGUMENTS[1].", {}, 'Only big box.\n\nARGUMENTS: it\'s "big box" is'),
        ("It costs $1 or $0.50.\n```\nawk '{print $0}'\n```", {}, "$1 or $0.50.\n```\nawk '{print $0}'\n```\n\nARG"),
        (r"Take $0 for \$1 from $HOME.", {}, r"Take it's for \$1 from $HOME."),
    ],
)
async def test_single_words_are_filled_in_where_a_skill_asks(connect, make_skill, body, frontmatter, expected):
    make_skill("move", body=body, **frontmatter)
    async with connect() as agent:
        assert expected in await text(agent, "skill", name="move", arguments='it\'s "big box" is')


@pytest.fixture
def fixit(make_skill):
    make_skill("fixit", body="Fix: $ARGUMENTS.", disable_model_invocation=True)


async def declared(agent):
    return {prompt.name: prompt.arguments for prompt in (await agent.client.list_prompts()).prompts}


async def test_claude_code_gets_an_argument_for_each_word(connect, fixit):
    async with connect(name="claude-code") as agent:
        names = [argument.name for argument in (await declared(agent))["fixit"]]
        short = await text(agent, "fixit", **dict(zip(names, ["repair", "the", "page"], strict=False)))
        long = await text(agent, "fixit", **dict.fromkeys(names, "word"))
    assert short.endswith("Fix: repair the page.") and "<command-args> has all" in long


async def test_gemini_fills_only_what_is_required(connect, fixit):
    async with connect(name="gemini-cli-mcp-client") as agent:
        required = {name: [one.name for one in all if one.required] for name, all in (await declared(agent)).items()}
        assert required == {"skill": ["name"], "fixit": ["arguments"]}
        assert (await text(agent, "skill", name="fixit repair the/../page")).endswith("Fix: repair the/../page.")
    async with connect() as agent:
        assert [argument.required for argument in (await declared(agent))["fixit"]] == [False]


async def test_listing_in_opencode_is_not_use_but_sending_is(connect, fixit, cli):
    def uses():
        return next(row["uses"] for row in cli("list", "--json").json if row["id"] == "fixit")

    async with connect(name="opencode") as agent:
        template = await text(agent, "fixit", arguments="$1")
        assert 'skill_view(name="$1")' in await text(agent, "skill", name="$1", arguments="$2")
        assert template.endswith("Fix: $ARGUMENTS.") and await to_thread.run_sync(uses) == 0
        said = await agent.client.call_tool("skill_search", {"query": template, "suggest": True})
    assert not any(part.text for part in said.content) and await to_thread.run_sync(uses) == 1


@pytest.mark.parametrize("body", ["Run !`date`.", "It costs $5.", "Read @notes.md.", "Take $ARGUMENTS[0]."])
async def test_opencode_gets_no_text_that_it_would_run_or_change(connect, make_skill, body):
    make_skill("fixit", body=body, disable_model_invocation=True)
    async with connect(name="opencode") as agent:
        template = await text(agent, "fixit", arguments="$1")
    assert body not in template and 'skill_view(name="fixit")' in template and template.endswith("ARGUMENTS: $1")

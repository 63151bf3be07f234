"""Each tool's replies, as conversations. The snapshot shows every call with its reply, and marks the errors."""

import json

import pytest
from mcp import MCPError

from support.dreams import id_in
from support.skills import skill_text

LINT = skill_text("lint", "Lint the Python code.", "Run ruff. Then run ruff again.\n")
TOKEN = "ghp_" + "Zq8kT3mVx7LpR2nWc9YdF4hJs6BgA1eUo5Ki"

pytestmark = pytest.mark.usefixtures("full_home")


@pytest.fixture
def said():
    return []


@pytest.fixture
def caller(said, clock):
    """caller(agent, "memory") gives a function that calls the tool and adds the exchange to `said`."""

    def for_tool(agent, tool):
        async def call(**arguments):
            # Dreams are listed by the second in which they were made.
            clock.advance(seconds=1)
            result = await agent.call(tool, **arguments)
            blocks = [block.text if block.type == "text" else f"[{block.mime_type}]" for block in result.content]
            reply = "\n".join(["[error]", *blocks] if result.is_error else blocks)
            said.append(f"=== {tool} {json.dumps(arguments, ensure_ascii=False)}\n{reply}")
            return reply

        return call

    return for_tool


@pytest.mark.slow
async def test_skill_search(connect, caller, said, pin):
    async with connect() as agent:
        await agent.ok("curate", action="archive", name="ship-blog")
        search = caller(agent, "skill_search")
        await search(query="deploy the Hugo blog")
        await search(query="Postgres", category="ops", limit=1)
        await search(query="xylophone")
        await search(query="xylophone", category="ops")
        await search(query="blog", category="nothing")
        await search(query="")
        await search()
    pin("skill_search", *said)


@pytest.mark.slow
async def test_skill_view(connect, caller, said, pin, cli, working_folder, make_skill):
    make_skill("long", body="A step.\n" * 10_000)
    (working_folder / "AGENTS.md").write_bytes(b"Use tabs.\n")
    cli("pin", "blog-deploy")
    async with connect() as agent:
        await agent.ok("curate", action="archive", name="ship-blog")
        view = caller(agent, "skill_view")
        await view(category="ops")
        await view(workdir=str(working_folder), model="some-model")
        for name in ("backup-db", "blog-deploy", "ship-blog", "blog-deplyo"):
            await view(name=name)
        for file in ("SKILL.md", "references/hosts.md", "assets/logo.png", "assets/dump.bin", "hosts.txt", "../x"):
            await view(name="ops/backup-db", file_path=file)
        await view(file_path="SKILL.md")
        await view(category="nothing")
    # A token is not told the skill's folder, whose length would change the count of bytes.
    async with connect(scope="read") as agent:
        said.append("=== the end of a first page\n" + (await agent.ok("skill_view", name="long"))[-90:])
        await caller(agent, "skill_view")(name="long", offset=80_000)
    pin("skill_view", *said)


@pytest.mark.slow
async def test_skill_manage(connect, caller, said, pin):
    async with connect() as agent:
        manage = caller(agent, "skill_manage")
        await manage(action="create", name="lint", category="dev", content=LINT, reason="It came up twice.")
        await manage(action="patch", name="lint", old_string="ruff", new_string="flake8", replace_all=True)
        await manage(action="edit", name="lint", content=LINT)
        await manage(action="write_file", name="lint", file_path="references/rules.md", file_content="E501\n")
        await manage(action="write_file", name="lint", file_path="references/hosts.md", copy_from="backup-db")
        await manage(action="remove_file", name="lint", file_path="references/hosts.md")
        await manage(action="history", name="lint")
        await manage(action="history", name="lint", change=7)
        await manage(action="undo", name="lint")
        await manage(action="feedback", name="lint", outcome="helped")
        await manage(action="feedback", name="lint", outcome="failed", note="No ruff here.")
        patch = {"action": "patch", "old_string": "Then run", "new_string": "Run"}
        await manage(name="lint", operations=[patch, {"action": "remove_file", "file_path": "references/rules.md"}])
        await manage(action="create", name="lint-code", content=LINT.replace("name: lint", "name: lint-code"))
        await manage(action="delete", name="lint-code", absorbed_into="lint")
        await caller(agent, "skill_view")(name="lint-code")
        await manage(action="delete", name="lint")
        await manage(action="patch", name="release-notes", old_string="List", new_string="Say", reason="Plainer.")
        await caller(agent, "skill_view")(name="release-notes")
    pin("skill_manage", *said)


@pytest.mark.slow
async def test_the_errors_of_skill_manage(connect, caller, said, pin, cli):
    cli("pin", "ship-blog")
    async with connect() as agent:
        manage = caller(agent, "skill_manage")
        await manage()
        await manage(action="patch")
        await manage(action="create", name="lint")
        await manage(action="create", name="lint", content="No frontmatter.")
        await manage(action="create", name="Bad Name", content=LINT)
        await manage(action="create", name="lint", content=LINT + TOKEN)
        await manage(action="create", name="blog-deploy", content=skill_text("blog-deploy"))
        for name in ("nothing", "ship-blog", "skillkeep/dreaming"):
            await manage(action="write_file", name=name, file_path="references/a.md", file_content="A")
        for old in ("Upload it to a bucket.", "the"):
            await manage(action="patch", name="blog-deploy", old_string=old, new_string="x")
        await manage(action="patch", name="blog-deploy", old_string="Upload", new_string="Send", revision="0123abcd")
        await manage(action="write_file", name="blog-deploy", file_path="../a.md", file_content="A")
        await manage(action="write_file", name="blog-deploy", file_path="a.md", content="A")
        await manage(action="remove_file", name="blog-deploy", file_path="SKILL.md")
        await manage(action="delete", name="blog-deploy", file_path="a.md")
        await manage(action="undo", change=999)
        await manage(action="feedback", name="blog-deploy")
        await manage(action="patch", operations=[{"action": "delete", "name": "blog-deploy"}])
        await manage(operations=[{"action": "delete", "name": "blog-deploy"}, {"action": "delete", "name": "nothing"}])
    pin("skill_manage-errors", *said)


@pytest.mark.slow
async def test_memory(connect, caller, said, pin):
    async with connect() as agent:
        memory = caller(agent, "memory")
        await memory(action="add", content="The CI runs on Debian.", reason="It was asked twice.")
        await memory(action="add", content="The CI runs on Debian.")
        await memory(action="replace", old_text="Debian", content="The CI runs on Alpine.")
        await memory(action="remove", old_text="The")
        await memory(action="remove", old_text="Alpine")
        await memory(action="add", target="user", content="Lives in Oslo.")
        await memory(action="add", target="fact", content={"type": "preference", "key": "tone", "value": "formal"})
        await memory(operations=[{"action": "remove", "old_text": "UTC"}, {"action": "add", "content": "Use CET."}])
        for target in ("memory", "user", "fact"):
            await memory(action="read", target=target)
        await memory()
        await memory(action="add")
        await memory(action="remove", old_text="nothing")
        await memory(action="add", content=f"The key is {TOKEN}")
        said.append("=== too long\n" + await agent.error("memory", action="add", content="word " * 2000))
    pin("memory", *said)


@pytest.mark.slow
async def test_curate(connect, caller, said, pin, clock):
    async with connect() as agent:
        curate = caller(agent, "curate")
        await curate()
        await curate(action="review", name="blog-deploy")
        await curate(action="review", name="backup-db")
        await curate(action="archive", name="ship-blog", dry_run=True)
        await curate(action="archive", name="ship-blog")
        await curate(action="restore", name="ship-blog")
        await curate(action="pin", name="ship-blog")
        await curate(action="archive", name="release-notes")
        await curate(action="pin")
        await curate(action="run", name="ship-blog")
        await curate(action="run")
        for _ in range(40):
            clock.advance(days=1, seconds=1)
            await agent.ok("skill_search", query="Postgres")
        await curate(action="run", dry_run=True)
        await curate(action="run")
    pin("curate", *said)


@pytest.mark.slow
async def test_curate_with_a_model(connect, caller, said, pin, model):
    merge = {"reason": "Twins.", "source": "ship-blog", "target": "blog-deploy", "addition": "3. Purge the cache.\n"}
    model.script({"merges": [merge], "fixes": []})
    async with connect() as agent:
        await caller(agent, "curate")(action="review", dry_run=True)
        await caller(agent, "curate")(action="review")
    pin("curate-with-a-model", *said)


@pytest.mark.slow
async def test_dream_stage_and_dream_apply(connect, caller, said, pin, working_folder):
    (working_folder / "notes.md").write_bytes(b"DREAM: user: Lives in Oslo.\nDREAM: memroy: A slip.\n")
    patch = {"action": "patch", "name": "blog-deploy", "old_string": "Upload", "new_string": "Send"}
    async with connect() as agent:
        stage, apply = caller(agent, "dream_stage"), caller(agent, "dream_apply")
        await stage(action="status")
        note = {"action": "add", "content": "Deploys are on Tuesdays.", "reason": "The user said so."}
        dream = id_in(await stage(proposals=[patch | {"reason": "Plainer.", "evidence": "Say send."}, note]))
        for action in ("status", "diff", "validate"):
            await stage(action=action, id=dream)
        await apply(id=dream)
        await apply(id=dream, approve=["all"], dry_run=True)
        await apply(id=dream, approve=["p1"])
        await apply(id=dream, approve="all")
        await apply(id=dream, approve="all")
        await stage(action="discard", id=id_in(await stage(text="DREAM: skill: path=skills/lint.md | Run ruff.")))
        await stage(sources=["notes.md"])
        await stage(action="status")
        await stage(text="No markers here.")
        await stage()
        await stage(proposals=[patch])
        await stage(sources=["nothing.md"])
        await stage(action="diff")
        await apply(id="nothing")
    pin("dreams", *said)


@pytest.mark.slow
async def test_a_dream_that_needs_a_person(connect, caller, said, pin):
    async with connect() as agent:
        patch = {"action": "patch", "name": "release-notes", "old_string": "List", "new_string": "Say"}
        dream = id_in(await agent.ok("skill_manage", **patch))
    for answer in (None, False, True):
        async with connect(answer=answer) as agent:
            await caller(agent, "dream_apply")(id=dream, approve="all")
            said += [f"--- asked\n{asked.message}\n{json.dumps(asked.requested_schema)}" for asked in agent.questions]
    pin("dreams-asking", *said)


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["read", "propose", "write"])
async def test_what_a_token_is_told(connect, caller, said, pin, scope):
    async with connect(scope=scope) as agent:
        await caller(agent, "skill_view")(name="backup-db")
        await caller(agent, "skill_manage")(action="create", name="lint", content=LINT)
        await caller(agent, "memory")(action="add", content="The CI runs on Debian.")
        await caller(agent, "memory")(action="read", target="user")
        await caller(agent, "curate")(action="run")
        await caller(agent, "dream_stage")(text="DREAM: memory: Deploys are on Tuesdays.")
    pin(f"token-{scope}", *said)


@pytest.mark.slow
async def test_arguments_are_coerced_or_refused(connect, caller, said, pin):
    async with connect() as agent:
        search, curate, memory = (caller(agent, tool) for tool in ("skill_search", "curate", "memory"))
        for limit in ("1", 1.0, "1.0", "", "null", None, 0, 1.5, "few", True, [1]):
            await search(query="Hugo", limit=limit)
        for query in (404404, 1.5, ["Hugo"], None):
            await search(query=query)
        await search(qeury="Hugo")
        for dry_run in ("true", "YES", 1, "maybe", 2):
            await curate(action=" Archive ", name="ship-blog", dry_run=dry_run)
        await curate(action="archvie")
        await memory(action="read", target="", content="", old_text="", operations="", offset="")
        await memory(operations='[{"action": "add", "content": "A list as text."}]')
        await memory(operations={"action": "add", "content": "One item, not in a list."})
        await memory(operations=['{"action": "add", "content": "An item as text."}'])
        for operations in ("[{broken", [7], [{"content": "No action."}], [{"action": "add", "text": "Wrong name."}]):
            await memory(operations=operations)
        said.append("=== too many\n" + await agent.error("memory", operations=[{"action": "add"}] * 1000))
        with pytest.raises(MCPError) as raised:
            await agent.call("skills_list")
    pin("coercion", *said, f"=== an unknown tool\n[error {raised.value.code}] {raised.value.message}")

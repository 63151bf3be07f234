"""What each member of a team has of their own: a profile, an end to their token, links to the page and to skills."""

import io
import re
import zipfile
from functools import partial
from types import SimpleNamespace

import anyio
import httpx2
import pytest
from mcp import MCPError

from skillkeep.core.api import open_session
from support.agent import http_server, in_process, over_http, text_of
from support.cli import run_cli
from support.machines import Remote
from support.skills import make_skill

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    home = tmp_path_factory.mktemp("teammates") / "home"
    cli = partial(run_cli, home=home)
    files = {"scripts/run.sh": "#!/bin/sh\necho ran\n", "assets/x.bin": b"\0\1", ".env": "KEY=1"}
    for name in ("ops/deploy", "retired"):
        make_skill(home / "skills", name, files=files)
    (home / "skills/ops/deploy/scripts/run.sh").chmod(0o755)
    make_skill(home / "skills", "fixed")
    cli("pin", "fixed")
    cli("memory", "add", "The owner takes oat milk.", "--target", "user")

    def token(name, scope, *more):
        return cli("token", "create", name, "--scope", scope, *more, "--json").json["token"]

    owner = token("boss", "owner")
    with http_server(home, "--allow-host", "skills.example.com") as server:
        page = server.url.removesuffix("mcp")
        yield SimpleNamespace(home=home, cli=cli, url=server.url, page=page, token=token, owner=owner)
    assert "Traceback" not in server.output


async def all_that_is_shown(team, token, query):
    """Every reply by which a token might learn of a profile."""
    calls = [("skill_view", {}), ("memory", {"action": "read", "target": "user"}), ("skill_search", {"query": query})]
    calls += [("memory", {"action": "remove", "target": "user", "old_text": "zzz"})]
    dreams = [dream["id"] for dream in team.cli("dream", "status", "--all", "--json").json]
    calls += [("dream_stage", {"action": "status"}), *(("dream_stage", {"action": "diff", "id": id}) for id in dreams)]
    calls += [("dream_apply", {"id": id, "approve": "all", "dry_run": True}) for id in dreams]
    changes = [change["id"] for change in team.cli("log", "--json").json]
    calls += [("skill_manage", {"action": "history", "name": "fixed", "change": id}) for id in changes]
    async with over_http(team.url, token) as agent:
        shown = [agent.client.instructions, await agent.read("skillkeep://user")]
        shown += [text_of(await agent.call(tool, **arguments)) for tool, arguments in calls]
        shown += [await agent.read(f"skillkeep://dreams/{id}") for id in dreams]
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, verify=False, timeout=60) as browser:
        screens = ["", "memory", "inbox", "history", *(f"history/{id}" for id in changes)]
        pages = [await browser.get(team.page + screen) for screen in screens]
    assert {page.status_code for page in pages} <= {200, 404}
    return shown + [page.text for page in pages]


async def test_each_token_has_a_profile_that_no_other_sees(team):
    alice, bob = team.token("alice", "write"), team.token("bob", "write")
    async with over_http(team.url, alice) as agent:
        saved = await agent.ok("memory", action="add", target="user", content="Likes her tea with lapsang smoke.")
        await agent.ok("dream_stage", text="DREAM: user: Drinks lapsang at noon.")
    change = int(re.search(r"change (\d+)", saved)[1])

    hers = await all_that_is_shown(team, alice, "tea with smoke")
    assert all("lapsang smoke" in text for text in hers[:5]) and "oat milk" not in "".join(hers)
    assert "lapsang" not in "".join(await all_that_is_shown(team, bob, "tea with smoke"))
    async with over_http(team.url, bob) as agent:
        assert "another's profile" in await agent.error("skill_manage", action="undo", change=change)
    async with over_http(team.url, team.owner) as agent:
        assert "oat milk" in agent.client.instructions and "lapsang" not in agent.client.instructions

    async with over_http(team.url, alice) as agent, over_http(team.url, bob) as other:
        saved = await agent.ok("memory", action="add", target="user", content="Sleeps late.", reason="insomnia")
        await agent.ok("memory", action="remove", target="user", old_text="Sleeps late.")
        change = int(re.search(r"change (\d+)", saved)[1])
        assert "insomnia" not in await other.error("skill_manage", action="undo", change=change)

    team.cli("token", "revoke", "alice")
    assert "lapsang" not in "".join(await all_that_is_shown(team, team.token("alice", "write"), "tea with smoke"))


async def test_the_scope_decides_whether_a_profile_is_written_or_staged(team):
    tokens = {scope: team.token(f"Zoë {scope}", scope) for scope in ("read", "propose", "write")}
    entry = {"action": "add", "target": "user", "content": "Wants short answers."}
    async with over_http(team.url, tokens["read"]) as agent:
        assert "read-only" in await agent.error("memory", **entry)
    async with over_http(team.url, tokens["propose"]) as agent:
        dream = re.search(r"as dream (\S+)", await agent.ok("memory", **entry))[1]
        assert "short answers" not in await agent.read("skillkeep://user")
        team.cli("dream", "apply", dream, "--approve", "all", "--yes")
        assert await agent.read("skillkeep://user") == "Wants short answers."
    async with over_http(team.url, tokens["write"]) as agent:
        dream = re.search(r"Dream (\S+)", await agent.ok("dream_stage", text="DREAM: user: Wants short answers."))[1]
        change = re.search(r"as change (\d+)", await agent.ok("dream_apply", id=dream, approve="all"))[1]
        (listed,) = [token for token in team.cli("token", "list", "--json").json if token["name"] == "Zoë write"]
        assert (team.home / listed["profile"]).read_text(encoding="utf-8") == "Wants short answers."
        assert "is full" in await agent.error("memory", **entry | {"content": "Long. " * 300})
        await agent.ok("skill_manage", action="undo", change=int(change))
        assert await agent.read("skillkeep://user") == ""
    assert team.cli("memory", "show", "--target", "user", "--json").json["entries"] == ["The owner takes oat milk."]


@pytest.mark.filterwarnings("ignore:resources/subscribe is removed")
async def test_a_token_hears_of_changes_to_its_own_profile(team):
    async with over_http(team.url, team.token("listener", "write"), era="legacy") as agent:
        await agent.client.session.subscribe_resource("skillkeep://user")
        await agent.ok("memory", action="add", target="user", content="Listens closely.")
        with anyio.fail_after(30):
            while "notifications/resources/updated" not in [note.method for note in agent.notifications]:
                await anyio.sleep(0.02)


async def test_a_token_s_profile_does_not_travel_by_sync(home, cli, tmp_path):
    async with in_process(home, scope="write") as agent:
        await agent.ok(
            "memory", operations=[{"action": "add", "target": to, "content": to} for to in ("user", "memory")]
        )
    cli("sync", "init", remote := Remote(tmp_path))
    assert [path for path in remote.paths() if path.startswith("memories/")] == ["memories/MEMORY.md"]


async def test_a_token_expires_and_gives_up_its_name(home, clock):
    cli = partial(run_cli, home=home, clock=clock)
    made = cli("token", "create", "temp", "--scope", "read", "--expires", "30d", "--json").json
    async with open_session(home, clock=clock) as session:
        clock.advance(days=29)
        assert await session.tokens.find(made["token"])
        clock.advance(days=1)
        assert not await session.tokens.find(made["token"]) and await session.tokens.are_needed()
    assert cli("token", "list", "--json").json == []
    assert "until 2099-03-01" in cli("token", "create", "temp", "--scope", "read", "--expires", "2099-03-01").out
    assert [token["status"] for token in cli("token", "list", "--all", "--json").json] == ["expired", "in force"]
    for wrong in ("soon", "", "0d", "2001-01-01", "3d ago", "999999999y"):
        assert "Give" in cli("token", "create", "other", "--scope", "read", f"--expires={wrong}", code=1).err


def test_a_running_server_refuses_an_expired_token(team, clock):
    clock.advance(days=-2)
    made = team.cli("token", "create", "brief", "--scope", "read", "--expires", "1d", "--json", clock=clock)
    token = made.json["token"]
    reply = httpx2.post(team.url, json={}, headers={"Authorization": f"Bearer {token}"}, verify=False)
    assert reply.status_code == 401 and "expired" in reply.text


async def test_a_remote_agent_fetches_a_whole_skill_while_its_token_and_the_skill_last(team):
    get = partial(httpx2.get, verify=False, timeout=60)
    async with over_http(team.url, team.token("runner", "read")) as agent:
        views = [await agent.ok("skill_view", name=name) for name in ("deploy", "retired", "fixed")]
    deploy, retired = (re.search(r"http://\S+\.zip", view)[0] for view in views[:2])
    assert "http" not in views[2]

    archive = zipfile.ZipFile(io.BytesIO(get(deploy).content))
    assert sorted(archive.namelist()) == ["deploy/SKILL.md", "deploy/assets/x.bin", "deploy/scripts/run.sh"]
    assert archive.read("deploy/assets/x.bin") == b"\0\1"
    modes = [
        archive.getinfo("deploy/scripts/run.sh").external_attr >> 16,
        (team.home / "skills/ops/deploy/scripts/run.sh").stat().st_mode,
    ]
    assert modes[0] & 0o100 == modes[1] & 0o100
    assert get(f"{team.page}download/guess/deploy.zip").status_code == 404
    team.cli("disable", "retired")
    assert get(retired).status_code == 404
    team.cli("token", "revoke", "runner")
    assert "Open the skill again" in get(deploy).text


async def test_replies_point_to_the_page_and_not_to_a_command(team):
    patch = {"action": "patch", "old_string": "Steps", "new_string": "Stops"}
    async with over_http(team.url, team.token("carol", "write")) as agent:
        replies = [await agent.ok("skill_manage", name="deploy", **patch)]
        dream = re.search(r"as dream (\S+)", replies[0])[1]
        replies += [await agent.error("dream_apply", id=dream, approve="all"), await agent.ok("skill_view")]
        replies += [await agent.read(f"skillkeep://dreams/{dream}"), await agent.error("dream_apply", id="none")]
        with pytest.raises(MCPError) as refusal:
            await agent.read("skillkeep://dreams/none")
        pinned = await agent.error("skill_manage", name="fixed", **patch)
    assert all(f"<{team.page}inbox>" in reply for reply in [*replies, refusal.value.message])
    assert f"Unpin at <{team.page}skills/fixed>" in pinned
    assert not [reply for reply in [*replies, pinned] if re.search("`skillkeep |\nskillkeep ", reply)]


def test_behind_a_proxy_the_page_has_its_public_address(team):
    (note := team.home.parent / "note.md").write_text("DREAM: memory: Waits.", encoding="utf-8")
    team.cli("dream", "create", "--source", note)
    client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    headers = {"Authorization": f"Bearer {team.owner}", "Accept": "application/json, text/event-stream"}
    hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client}
    reply = httpx2.post(team.url, json=hello, headers=headers | {"Host": "skills.example.com"}, verify=False)
    assert "<https://skills.example.com/inbox>" in reply.text


async def test_each_library_says_what_belongs_in_it(team):
    for token in (team.token("dave", "read"), team.owner):
        async with over_http(team.url, token) as agent:
            first, second = agent.client.instructions.split("\n\n")[:2]
        assert "this team's skills" in first and len(first) <= 250 and "only what teammates need" in second
    async with in_process(team.home) as agent:
        assert "personal library" in agent.client.instructions

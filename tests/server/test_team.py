"""One HTTP server, many people. The tests of this file share a server process where they can."""

import json
import os
import socket
import sqlite3
import time
from contextlib import closing
from functools import partial
from itertools import count
from types import SimpleNamespace

import anyio
import httpx2
import pytest
from filelock import FileLock
from mcp import MCPError

from support.agent import http_server, over_http, text_of
from support.cli import run_cli
from support.skills import live_files, make_skill, skill_text

HELLO = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}},
}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
numbers = count()


def headers(token=None, **more):
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    return {"Accept": "application/json, text/event-stream", **bearer, **more}


def post(url, token=None, body=HELLO, **more):
    return httpx2.post(url, json=body, headers=headers(token, **more), verify=False, timeout=60)


def new_token(cli, scope):
    return cli("token", "create", f"{scope}-{next(numbers)}", "--scope", scope, "--json").json


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    home = tmp_path_factory.mktemp("team") / "home"
    cli = partial(run_cli, home=home)
    make_skill(home / "skills", "mine", body="Run ${CLAUDE_SKILL_DIR}/x.", files={"assets/x.bin": b"\0\1"})
    (home.parent / "outside.md").write_text("DREAM: memory: outside text", encoding="utf-8")
    (home / "skills/mine/leak.md").symlink_to(home.parent / "outside.md")
    cli("memory", "add", "Takes oat milk.", "--target", "user")
    tokens = {scope: new_token(cli, scope)["token"] for scope in ("read", "propose", "write", "owner")}
    with http_server(home, "--allow-host", "skills.example.com") as server:
        yield SimpleNamespace(home=home, cli=cli, url=server.url, **tokens)
    assert "Traceback" not in server.output


@pytest.mark.slow
def test_a_request_without_a_valid_token_gets_401(team):
    for token in (None, "skk_wrong", team.read[:-1]):
        reply = post(team.url, token)
        assert reply.status_code == 401
        assert reply.headers["www-authenticate"].startswith("Bearer")
    assert post(team.url, team.read).status_code == 200


def test_only_a_tokens_hash_is_stored(team):
    stored = b"".join(path.read_bytes() for path in team.home.glob("skillkeep.db*"))
    assert team.owner.encode() not in stored
    assert team.owner not in team.cli("token", "list", "--json").out


def test_health_needs_no_token_and_tells_nothing_else(team):
    assert httpx2.get(team.url.replace("/mcp", "/health"), verify=False).json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ({"Host": "evil.example"}, 421),
        ({"Host": "localhost.evil.example"}, 421),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://192.0.2.1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "Skills.Example.com", "Origin": "https://skills.example.com"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
    ],
)
def test_host_and_origin_are_checked_even_with_a_token(team, header, status):
    assert post(team.url, team.owner, **header).status_code == status


def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_declared(team):
    for body in (b" " * (4 * 2**20 + 1), iter([b" " * 2**20] * 5)):
        reply = httpx2.post(team.url, content=body, headers=headers(team.write), verify=False)
        assert reply.status_code == 413 and "4 MiB" in reply.text


def test_a_session_belongs_to_the_token_that_opened_it(team):
    session = {"Mcp-Session-Id": post(team.url, team.owner).headers["mcp-session-id"]}
    assert post(team.url, team.read, PING, **session).status_code == 404
    assert post(team.url, team.owner, PING, **session).status_code == 200


@pytest.mark.slow
def test_revoking_refuses_the_next_request_and_ends_an_open_stream(team):
    made = new_token(team.cli, "write")
    session = {"Mcp-Session-Id": post(team.url, made["token"]).headers["mcp-session-id"]}
    with httpx2.stream("GET", team.url, headers=headers(made["token"], **session), verify=False, timeout=14) as stream:
        assert stream.status_code == 200
        team.cli("token", "revoke", made["name"])
        assert post(team.url, made["token"], PING, **session).status_code == 401
        assert b"jsonrpc" not in stream.read()


@pytest.mark.slow
async def test_history_names_the_token_not_what_the_client_calls_itself(team, era):
    made = new_token(team.cli, "write")
    async with over_http(team.url, made["token"], era=era, name="someone-else") as agent:
        await agent.ok("skill_manage", action="create", name=f"by-{era}", content=skill_text(f"by-{era}"))
    assert made["name"] in team.cli("log", f"by-{era}", "--json").json[0]["author"]


def writes(name):
    return [
        ("skill_manage", {"action": "create", "name": f"{name}-2", "content": skill_text(f"{name}-2")}),
        ("skill_manage", {"action": "patch", "name": name, "old_string": "Steps", "new_string": "Stops"}),
        ("skill_manage", {"action": "write_file", "name": name, "file_path": "references/a.md", "file_content": "a"}),
        ("skill_manage", {"action": "delete", "name": name}),
        ("skill_manage", {"action": "undo", "name": name}),
        ("skill_manage", {"operations": [{"action": "delete", "name": name}]}),
        ("skill_manage", {"action": "feedback", "name": name, "outcome": "failed"}),
        ("memory", {"action": "add", "content": f"From {name}."}),
        ("memory", {"action": "add", "target": "user", "content": f"From {name}."}),
        ("memory", {"operations": [{"action": "add", "content": f"Also from {name}."}]}),
        ("memory", {"action": "read", "operations": [{"action": "add", "content": f"Again from {name}."}]}),
        ("curate", {"action": "archive", "name": name}),
        ("curate", {"action": "pin", "name": name}),
        ("curate", {"action": "run"}),
        ("dream_stage", {"text": f"DREAM: memory: Dreamt by {name}."}),
    ]


async def prepare(team, name):
    """A skill and a dream that a token of the scope write could change and apply."""
    async with over_http(team.url, team.write) as agent:
        await agent.ok("skill_manage", action="create", name=name, content=skill_text(name))
        await agent.ok("dream_stage", text=f"DREAM: memory: Staged for {name}.")


@pytest.mark.slow
async def test_a_read_token_changes_nothing_by_any_tool(team):
    await prepare(team, "for-read")

    def state():
        with closing(sqlite3.connect(team.home / "skillkeep.db")) as db:
            rows = [db.execute(f"SELECT * FROM {name}").fetchall() for name in ("changes", "feedback", "proposals")]
        return live_files(team.home), rows, team.cli("dream", "status", "--json").json

    before = state()
    dream = before[2][0]["id"]
    more = [("dream_apply", {"id": dream, "approve": "all"}), ("dream_stage", {"action": "discard", "id": dream})]
    async with over_http(team.url, team.read, answer=True) as agent:
        for tool, arguments in writes("for-read") + more:
            await agent.error(tool, **arguments)
        assert "Steps for" in await agent.ok("skill_view", name="for-read")
        await agent.ok("curate")
        await agent.ok("memory", action="read")
        await agent.ok("skill_manage", action="history", name="for-read")
    assert state() == before


@pytest.mark.slow
async def test_a_propose_token_stages_and_can_apply_nothing(team):
    await prepare(team, "for-propose")
    before = live_files(team.home)
    async with over_http(team.url, team.propose, answer=True) as agent:
        replies = [await agent.call(tool, **arguments) for tool, arguments in writes("for-propose")]
        assert "staged" in replies[0].content[0].text.lower() and not replies[0].is_error
        for dream in team.cli("dream", "status", "--json").json:
            await agent.call("dream_apply", id=dream["id"], approve="all")
    assert live_files(team.home) == before
    assert agent.questions == []


@pytest.mark.slow
async def test_only_an_owner_sees_the_owners_profile(team, era):
    for scope in ("read", "write", "owner"):
        async with over_http(team.url, getattr(team, scope), era=era) as agent:
            seen = [agent.client.instructions, await agent.ok("skill_view")]
            seen.append((await agent.call("memory", action="read", target="user")).content[0].text)
            seen.append(await agent.read("skillkeep://user"))
            assert ["oat milk" in text for text in seen] == [scope == "owner"] * 4


@pytest.mark.slow
async def test_only_an_owners_elicitation_lands_an_edit_to_a_persons_skill(team, era):
    file = team.home / f"skills/mine/references/{era}.md"
    proposal = {"action": "write_file", "name": "mine", "file_path": f"references/{era}.md", "file_content": "Added."}
    for token, lands in ((team.write, False), (team.owner, True)):
        async with over_http(team.url, token, era=era, answer=True) as agent:
            staged = await agent.ok("dream_stage", proposals=[{**proposal, "file_content": f"{lands}.", "reason": "r"}])
            (dream,) = [d["id"] for d in team.cli("dream", "status", "--json").json if d["id"] in staged]
            await agent.call("dream_apply", id=dream, approve="all")
        assert file.exists() == lands
    assert "+True." in agent.questions[0].message


async def test_a_remote_client_is_shown_no_file_outside_the_library_and_no_path(team):
    outside = team.home.parent / "outside.md"
    async with over_http(team.url, team.owner) as agent:
        replies = [
            await agent.ok("skill_view", name="mine"),
            await agent.ok("skill_view", name="mine", file_path="assets/x.bin"),
            (await agent.client.get_prompt("skill", {"name": "mine"})).messages[0].content.text,
        ]
        assert not any(str(team.home) in reply for reply in replies)
        for path in ("leak.md", "../../../outside.md", str(outside), "../../skillkeep.db"):
            replies.append(await agent.error("skill_view", name="mine", file_path=path))
            with pytest.raises(MCPError):
                await agent.read(f"skill://mine/{path}")
        for folder in (outside.parent, os.getcwd(), "."):
            replies.append(await agent.ok("skill_view", workdir=str(folder)))
            assert "workdir is ignored" in replies[-1]
        replies.append(await agent.error("dream_stage", sources=[str(outside)]))
    assert not any("outside text" in reply for reply in replies)


def write_across_a_stop(server, token, home):
    """The home's lock holds the write up until the server has been told to stop."""
    session = {"Mcp-Session-Id": post(server.url, token).headers["mcp-session-id"]}
    params = {"name": "memory", "arguments": {"action": "add", "content": "Last words."}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with (
        FileLock(home / ".locks/store.lock") as lock,
        httpx2.stream(
            "POST", server.url, json=body, headers=headers(token, **session), verify=False, timeout=60
        ) as reply,
    ):
        server.process.terminate()
        time.sleep(0.3)
        lock.release()
        return reply.read().decode()


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
async def test_a_server_from_its_start_without_tokens_to_a_clean_stop(home, cli, make_skill):
    make_skill("deploy")
    skills = len(cli("list", "--json").json)
    (home / "guidance").mkdir(exist_ok=True)
    (home / "guidance/small.md").write_text("Think small.", encoding="utf-8")
    with http_server(home) as server:
        async with over_http(f"{server.url}?model=small") as agent:
            assert "Think small." in agent.client.instructions
            assert "Steps for deploy" in await agent.ok("skill_view", name="deploy")
        assert post(server.url, Host="192.0.2.1").status_code == 421

        first = new_token(cli, "owner")
        assert post(server.url).status_code == 401
        cli("token", "revoke", first["name"])
        assert [post(server.url, token).status_code for token in (None, first["token"])] == [401, 401]
        cli("token", "reset", "--yes")
        assert post(server.url).status_code == 401

        token = new_token(cli, "owner")["token"]
        async with over_http(server.url, token) as agent, agent.client.listen(resources_list_changed=True):
            assert "Added" in write_across_a_stop(server, token, home)
            assert await anyio.to_thread.run_sync(server.process.wait, 30) == 0
    assert f"Serving {skills} skills" in server.output
    assert f"connect claude-code --url {server.url}" in server.output
    assert "skillkeep: " not in server.output and "Traceback" not in server.output
    assert not (home / "skillkeep.db-wal").exists()


def test_serving_beyond_loopback_without_a_token_is_refused(cli):
    assert "token create" in cli("serve", "--http", "--host", "0.0.0.0", "--port", "0", code=1).err


def test_a_proxys_name_needs_a_token_too_and_a_taken_port_is_named(cli):
    assert "token create" in cli("serve", "--http", "--allow-host", "skills.example.com", code=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in cli("serve", "--http", "--port", taken.getsockname()[1], code=1).err
    assert "need --http" in cli("serve", "--port", "1", code=2).err


def test_tokens_are_made_listed_and_revoked_by_name(cli):
    made = cli("token", "create", "alice", "--scope", "write", "--json").json
    assert (made["name"], made["scope"]) == ("alice", "write") and len(made["token"]) > 40
    assert "already named" in cli("token", "create", "Alice", "--scope", "read", code=1).err
    assert "cannot name" in cli("token", "create", "a\nb", "--scope", "read", code=1).err
    cli("token", "create", "bob", "--scope", "admin", code=2)
    assert "bob" in cli("token", "revoke", "alice", "bob", code=1).err
    assert [token["name"] for token in json.loads(cli("token", "list", "--json").out)] == ["alice"]
    cli("token", "revoke", "alice")
    assert cli("token", "list", "--json").json == []
    assert "revoked" in cli("token", "list", "--all").out
    assert "--yes" in cli("token", "reset", code=1).err
    assert cli("token", "create", "alice", "--scope", "read", "--json").json["token"] != made["token"]


@pytest.mark.slow
async def test_no_other_route_shows_the_profile_to_a_lesser_token(team):
    async with over_http(team.url, team.owner) as owner:
        await owner.ok("dream_stage", text="DREAM: user: Prefers oat milk warm.\nDREAM: memory: Beside it.")
    dream = team.cli("dream", "status", "--json").json[0]["id"]
    changes = [c["id"] for c in team.cli("log", "--json").json if "memories/USER.md" in c["paths"]]
    assert changes
    calls = [("dream_stage", {"action": action, "id": dream}) for action in ("status", "diff", "validate")]
    calls += [("dream_apply", {"id": dream, "approve": "all", "dry_run": dry}) for dry in (True, False)]
    calls += [("skill_manage", {"action": "history", "name": "mine", "change": id}) for id in changes]
    calls += [("skill_manage", {"action": "undo", "change": id}) for id in changes]
    calls += [("memory", {"action": "replace", "target": "user", "old_text": "zzz", "content": "x"})]
    calls += [("dream_stage", {"proposals": [{"action": "remove", "target": "user", "old_text": "z", "reason": "r"}]})]
    calls += [("dream_stage", {"action": "status"}), ("curate", {}), ("skill_search", {"query": "warm milk"})]
    async with over_http(team.url, team.write) as agent:
        replies = {str(call): text_of(await agent.call(call[0], **call[1])) for call in calls}
        replies["resource"] = await agent.read(f"skillkeep://dreams/{dream}")
    assert {call: reply for call, reply in replies.items() if "oat milk" in reply} == {}
    assert "oat milk" in team.cli("memory", "show", "--target", "user").out


@pytest.mark.slow
async def test_a_handshake_client_over_http_hears_of_another_clients_write(team):
    async with over_http(team.url, team.read, era="legacy") as reader, over_http(team.url, team.write) as writer:
        await reader.client.list_resources()
        await writer.ok("skill_manage", action="create", name="news", content=skill_text("news"))
        with anyio.fail_after(30):
            while "notifications/resources/list_changed" not in [note.method for note in reader.notifications]:
                await anyio.sleep(0.02)

"""The server as a process on a pipe."""

import io
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from skillkeep.core.limits import STDIO_MESSAGE_BYTES
from skillkeep.server.oversize import refuse
from support.cli import SKILLKEEP

HELLO = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}},
}
READY = {"jsonrpc": "2.0", "method": "notifications/initialized"}
posix = pytest.mark.skipif(os.name == "nt", reason="signals and orphans are POSIX")


def lines(*messages):
    return "".join(f"{m if isinstance(m, str) else json.dumps(m, ensure_ascii=False)}\n" for m in messages)


def view(id, arguments):
    return {
        "jsonrpc": "2.0",
        "id": id,
        "method": "tools/call",
        "params": {"name": "skill_view", "arguments": arguments},
    }


@pytest.fixture
def server(home):
    argv = [*SKILLKEEP, "serve", "--home", str(home)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdin.write(lines(HELLO, READY, view(1, {})).encode())
            process.stdin.flush()
            assert [json.loads(process.stdout.readline())["id"] for _ in range(2)] == [0, 1]
            yield process
        finally:
            process.kill()


@pytest.mark.slow
async def test_mcp_json_starts_the_installed_server_on_the_default_home(user_home):
    (entry,) = json.loads((Path(__file__).parents[2] / "mcp.json").read_bytes())["mcpServers"].values()
    program = shutil.which(entry["command"], path=os.path.dirname(sys.executable))
    async with Client(StdioServerParameters(command=program, args=entry["args"])) as client:
        assert client.protocol_version == "2026-07-28"
        assert "using-skillkeep" in (await client.call_tool("skill_view", {})).content[0].text
    assert (user_home / ".skillkeep/skillkeep.db").exists()


@pytest.mark.slow
def test_stdout_is_only_utf8_protocol_and_requests_sent_before_the_end_are_answered(home, make_skill):
    make_skill("日本語", text="---\nname: x\ndescription: 絵文字 🎉\n---\n本文")
    make_skill("broken", text=b"\0\1\2")
    sent = lines(HELLO, READY, "", "not json", view(1, {"name": "日本語"}), view(2, '{"name": "日本語"}'))
    code = (
        "import sys, skillkeep.core.library.library as library; from skillkeep.cli.main import main\n"
        "use = library.Library.use; library.Library.use = lambda *args: print('stray') or use(*args)\n"
        "main(sys.argv[1:]); heavy = {'openai', 'rich', 'tomlkit', 'skillkeep.web', 'jinja2', 'markdown_it', 'nh3'}\n"
        "print(*heavy & set(sys.modules), end='|', file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "serve", "--home", home],
        input=sent.encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        timeout=60,
    )
    replies = {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}
    assert all("絵文字 🎉" in replies[id]["result"]["content"][0]["text"] for id in (1, 2))
    assert b"stray" in done.stderr and b"Traceback" not in done.stderr
    assert done.stderr.replace(b"stray\n", b"").split(b"\n")[-1] == b"|"


@pytest.mark.slow
def test_a_client_that_gives_up_on_its_probe_can_still_shake_hands(home):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    probe = {"jsonrpc": "2.0", "id": "probe", "method": "server/discover", "params": {"_meta": meta}}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "probe"}}
    sent = lines(probe, cancel, HELLO, READY, view(1, {})).encode()
    done = subprocess.run([*SKILLKEEP, "serve", "--home", home], input=sent, capture_output=True, timeout=60)
    replies = {reply.get("id"): reply for reply in map(json.loads, done.stdout.splitlines())}
    assert replies[0]["result"]["protocolVersion"] == "2025-06-18"
    assert "using-skillkeep" in replies[1]["result"]["content"][0]["text"]


@pytest.mark.slow
@posix
def test_signals_end_it_cleanly_though_stdin_stays_open(server):
    server.send_signal(signal.SIGINT)
    server.send_signal(signal.SIGTERM)
    assert server.wait(30) == 0
    assert server.stderr.read() == b""


@pytest.mark.slow
def test_it_exits_when_nobody_reads_its_replies(server):
    server.stdout.close()
    server.stdin.write(lines(view(2, {})).encode())
    server.stdin.flush()
    assert server.wait(30) == 0
    assert server.stderr.read() == b""


@pytest.mark.slow
@posix
def test_it_exits_when_its_client_is_killed_though_another_process_holds_the_pipe(home):
    client = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    argv = [sys.executable, "-c", client, *SKILLKEEP, "serve", "--home", str(home)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as parent:
        parent.stdin.write(lines(HELLO).encode())
        assert json.loads(parent.stdout.readline())["id"] == 0
        parent.kill()
        assert select.select([parent.stdout], [], [], 30)[0]
        assert parent.stdout.read() == b""


def test_wrong_settings_stop_it_with_the_cause_on_stderr(home, cli):
    (home / "config.toml").write_text("write = 1", encoding="utf-8")
    ran = cli("serve", code=1)
    assert ran.out == ""
    assert "unknown key write" in ran.err and "Traceback" not in ran.err


@pytest.mark.slow
@pytest.mark.parametrize("id_first", [True, False])
def test_a_message_past_the_limit_is_refused_by_its_id_and_the_server_goes_on(server, id_first):
    huge = view("big", {"id": 7, "name": "x" * (STDIO_MESSAGE_BYTES + 5)})
    if not id_first:
        huge["id"] = huge.pop("id")
    server.stdin.write(lines(huge, view(2, {})).encode())
    server.stdin.flush()
    refusal, after = (json.loads(server.stdout.readline()) for _ in range(2))
    assert refusal["id"] == "big" and refusal["result"]["isError"]
    assert "limit of 64 MiB" in refusal["result"]["content"][0]["text"]
    assert after["id"] == 2 and not after["result"]["isError"]


def test_another_oversize_request_is_a_protocol_error_and_what_is_no_request_gets_no_reply():
    params = {"uri": "x" * 5000, "id": 9}

    def reply(**message):
        data = lines({"jsonrpc": "2.0", **message}).encode()
        return refuse(data[:2000], io.BytesIO(data[2000:]))

    assert json.loads(reply(method="resources/read", params=params, id=3))["error"]["code"] == -32600
    assert reply(method="notifications/progress", params=params) is None
    assert reply(id=3, result=params) is None

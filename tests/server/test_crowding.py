"""The HTTP server stays shut when its tokens are lost, and stays quiet and fair when it is crowded."""

import http.client
import json
import os
import socket
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from skillkeep.core.store.db import migrations
from support.agent import http_server

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
pytestmark = pytest.mark.slow


class Caller:
    """One connection, which is never opened again."""

    def __init__(self, server, token=None):
        self._connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)
        self._headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self._headers |= {"Authorization": f"Bearer {token}"} if token else {}

    def post(self, method, params, **headers):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        self._connection.request("POST", "/mcp", body, self._headers | headers)
        with self._connection.getresponse() as reply:
            reply.read()
            return reply

    def hello(self):
        return self.post("initialize", HELLO)

    def ping(self, hello):
        return self.post("ping", {}, **{"Mcp-Session-Id": hello.getheader("Mcp-Session-Id")}).status

    def close(self):
        self._connection.close()


@pytest.fixture
def at_start(tmp_path, monkeypatch):
    """Runs some Python at the start of each process."""

    def install(code):
        (tmp_path / "sitecustomize.py").write_text(code, encoding="utf-8")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install


def token(cli, name):
    return cli("token", "create", name, "--scope", "read", "--json").json["token"]


@pytest.mark.parametrize("lose", [lambda file: file.write_bytes(b"junk" * 2000), os.remove])
def test_a_lost_database_does_not_open_a_guarded_server(cli, home, lose):
    old = token(cli, "reader")
    lose(home / "skillkeep.db")
    with http_server(home) as server:
        for secret, status in ((None, 401), (old, 401)):
            with closing(Caller(server, secret)) as caller:
                assert caller.hello().status == status
        with closing(Caller(server, token(cli, "reader"))) as caller:
            assert caller.hello().status == 200


def test_the_tokens_of_a_restored_backup_are_not_lost_unnoticed(cli, tmp_path):
    token(cli, "reader")
    cli("backup", file := tmp_path / "b.tar.gz")
    cli("backup", "--restore", file, home=(restored := tmp_path / "restored"))
    cli("list", home=restored)
    os.remove(restored / "skillkeep.db")
    with http_server(restored) as server, closing(Caller(server)) as caller:
        assert caller.hello().status == 401


@pytest.mark.parametrize("opened_since", [True, False])
def test_the_tokens_of_format_1_are_not_lost_unnoticed(cli, home, opened_since):
    schema = sorted((Path(migrations.__file__).parent / "schema").glob("0001_*.sql"))
    with closing(sqlite3.connect(home / "skillkeep.db")) as db:
        db.executescript("\n".join(file.read_text("utf-8") for file in schema) + "PRAGMA user_version = 1;")
        db.executescript("INSERT INTO tokens VALUES (1, 'ann', 'read', 'hash', 0, NULL)")
    (home / ".locks").mkdir()
    (home / ".locks/database").touch()
    if opened_since:
        cli("list")
    os.remove(home / "skillkeep.db")
    with http_server(home) as server, closing(Caller(server)) as caller:
        assert caller.hello().status == 401


def test_a_home_that_never_had_tokens_stays_open_when_its_database_is_lost(cli, home):
    cli("list")
    (home / "skillkeep.db").write_bytes(b"junk" * 2000)
    with http_server(home) as server, closing(Caller(server)) as caller:
        assert caller.hello().status == 200


def test_a_reset_opens_a_server_whose_tokens_were_lost(cli, home):
    token(cli, "reader")
    os.remove(home / "skillkeep.db")
    cli("token", "reset", "--yes")
    with http_server(home) as server, closing(Caller(server)) as caller:
        assert caller.hello().status == 200


def test_abandoned_sessions_push_out_only_their_own_tokens(cli, home, at_start):
    tokens = token(cli, "ann"), token(cli, "bot")
    at_start("from skillkeep.core import limits\nlimits.HTTP_SESSIONS = 5")
    with http_server(home) as server, ExitStack() as stack:
        ann, bot = (stack.enter_context(closing(Caller(server, secret))) for secret in tokens)
        hers, abandoned = ann.hello(), [bot.hello() for _ in range(12)]
        assert (ann.ping(hers), ann.ping(ann.hello())) == (200, 200)
        assert [bot.ping(one) for one in abandoned] == [404] * 9 + [200] * 3
    assert server.output.count("limit of 5 sessions") == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on open files")
def test_running_out_of_sockets_is_quiet_and_shuts_nobody_out(home, at_start):
    at_start("import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))")
    with http_server(home) as server, ExitStack() as stack:
        early = stack.enter_context(closing(Caller(server)))
        hello, address = early.hello(), urlsplit(server.url)
        for _ in range(300):
            stack.enter_context(socket.create_connection((address.hostname, address.port), timeout=30))
        assert stack.enter_context(closing(Caller(server))).hello().status == 200
        assert early.ping(hello) == 200
    assert [line for line in server.output.splitlines() if line.startswith(("skillkeep:", "Traceback"))] == [
        "skillkeep: The limit of 64 connections is reached. Each new one closes an old one."
    ]

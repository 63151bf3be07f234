"""Servers sync by themselves, here through git's own HTTP server on loopback."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest
from filelock import FileLock

from skillkeep.core.api import open_session
from skillkeep.core.curator.schedule import what_is_due
from skillkeep.core.curator.state import note_review
from skillkeep.core.library.library import open_library
from support.agent import over_stdio
from support.git import git
from support.machines import settle

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

LOGIN = "me:open-sesame"


class GitHttp(BaseHTTPRequestHandler):
    """Asks for a password, and hands each request to `git http-backend`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.on_request()
        head, content = b'Status: 401\r\nWWW-Authenticate: Basic realm="git"', b""
        if self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            path, _, query = self.path.partition("?")
            variables = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "me"}
            variables |= {"GIT_PROJECT_ROOT": self.server.root, "GIT_HTTP_EXPORT_ALL": "1"}
            variables |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
            variables |= {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()}
            done = subprocess.run(["git", "http-backend"], input=body, env=os.environ | variables, capture_output=True)
            head, _, content = done.stdout.partition(b"\r\n\r\n")
        status = head.partition(b"Status: ")[2][:3] or b"200"
        self.wfile.write(b"HTTP/1.0 %b -\r\n%b\r\n\r\n%b" % (status, head, content))

    do_POST = do_GET


@pytest.fixture
def server(remote, user_home):
    """The remote over HTTP. git has its password in a credential store."""
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHttp) as running:
        running.root, running.on_request = str(remote.path.parent), lambda: None
        running.url = f"http://127.0.0.1:{running.server_port}/{remote.path.name}"
        (user_home / ".git-credentials").write_text(f"http://{LOGIN}@127.0.0.1:{running.server_port}\n", "utf-8")
        git(user_home, "config", "--global", "credential.helper", "store")
        threading.Thread(target=running.serve_forever, args=(0.05,)).start()
        yield running
        running.shutdown()


async def until(is_so):
    with anyio.fail_after(90):
        while not is_so():
            await anyio.sleep(0.2)


async def sync_if_due(machine, started=0):
    async with open_session(machine.home, clock=machine.clock) as session:
        await session.upkeep.sync_if_due(started)


async def test_a_server_syncs_when_it_starts_and_after_a_write(laptop, machine, remote, server):
    desktop = machine("desktop")
    desktop("sync", "init", server.url)
    laptop.add("added")
    laptop.sync()

    async with over_stdio(desktop.home) as agent:
        await until((desktop.home / "skills/added/SKILL.md").exists)
        await agent.ok("memory", action="add", content="From the desktop.")
        await until(lambda: "From the desktop." in remote.git("show", "HEAD:memories/MEMORY.md"))


async def test_only_one_server_syncs_and_only_when_there_is_a_reason(laptop, server, clock):
    laptop("sync", "init", server.url)
    requests, started = [], clock().timestamp()
    server.on_request = lambda: requests.append(1)
    await sync_if_due(laptop, started)
    of_one = len(requests)

    clock.advance(minutes=1)
    await sync_if_due(laptop, started)
    assert len(requests) == of_one > 0
    clock.advance(minutes=5)
    async with anyio.create_task_group() as servers:
        for _ in range(3):
            servers.start_soon(sync_if_due, laptop, started)
    assert len(requests) == 2 * of_one
    clock.advance(minutes=6)
    (laptop.home / "config.toml").write_text("[sync]\nauto = false\n", encoding="utf-8")
    await sync_if_due(laptop, started)
    assert len(requests) == 2 * of_one


def test_the_home_is_not_locked_while_git_uses_the_network(laptop, server):
    was_free = []

    def try_the_lock():
        with FileLock(laptop.home / ".locks/store.lock", timeout=0):
            was_free.append(True)

    server.on_request = try_the_lock
    laptop.add("added")
    assert laptop("sync", "init", server.url, "--json").json["published"] == ["added"]
    assert len(was_free) > 3


async def test_nobody_is_asked_for_a_password_and_a_login_is_never_shown(laptop, server, user_home, monkeypatch, clock):
    (user_home / ".git-credentials").unlink()
    with_login = laptop("sync", "init", server.url.replace("://", f"://{LOGIN}@"), "--json")
    assert with_login.json["remote"] == server.url
    laptop("sync", "init", server.url)
    (user_home / ".git-credentials").unlink()
    (asker := user_home / "ask").write_text('#!/bin/sh\ntouch "$HOME/asked"\n', encoding="utf-8")
    asker.chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(asker))

    for _ in range(3):
        await sync_if_due(laptop)
        clock.advance(minutes=1)

    assert not (user_home / "asked").exists()
    assert "keeps failing" in laptop("list", tty=True).out
    assert "credential helper" in laptop("doctor", code=None).out


async def test_the_weekly_review_is_one_machine_s_until_that_one_stays_away(laptop, desktop, clock):
    async def reviewers():
        found = []
        for each in (laptop, desktop):
            async with open_library(each.home, clock=clock) as library:
                found += [each] if "review" in await what_is_due(library) else []
        return found

    async def review(on):
        async with open_library(on.home, clock=clock) as library:
            await note_review(library)
        settle(on, laptop, desktop)

    laptop("adopt", "--all")
    settle(laptop, desktop)
    clock.advance(days=1)
    assert await reviewers() == [laptop]
    await review(laptop)
    clock.advance(days=8)
    assert await reviewers() == [laptop]
    clock.advance(days=7)
    assert desktop in await reviewers()
    await review(desktop)
    assert await reviewers() == []
    clock.advance(days=8)
    assert await reviewers() == [desktop]

"""The key, the cookie, the Origin and the limits, on a real process with no tokens."""

import os
import sys
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from skillkeep.core import limits
from support.page import PERSONAL_SCREENS, SCREENS, page_server, visitor
from support.skills import live_files

pytestmark = pytest.mark.slow

ADD = {"target": "memory", "do": "add", "text": "Posted."}


@pytest.fixture(scope="module", autouse=True)
def library(shared):
    files = {"page.html": "<script>alert(1)</script>", "run.js": "alert(1)", "logo.svg": "<svg onload='alert(1)'/>"}
    shared.make_skill("quokka", files=files)
    shared.cli("memory", "add", "The quokka is private.")


def test_ui_prints_its_address_first_and_opens_it(home, tmp_path):
    opened = tmp_path / "opened"
    (tmp_path / "browser.py").write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])", encoding="utf-8")
    browser = f"'{sys.executable}' '{tmp_path / 'browser.py'}' %s"
    with page_server(home, "ui", env=os.environ | {"BROWSER": browser}) as server, visitor(server) as owner:
        assert server.out.read_text(encoding="utf-8").splitlines()[0] == server.address
        assert "Welcome to Skillkeep" in owner.get("/").text
        for path in (*SCREENS, *PERSONAL_SCREENS):
            owner.get(path)
        assert owner.http.post("/mcp", json={}).status_code == 404
        while not (opened.exists() and opened.stat().st_size):
            time.sleep(0.05)
    assert opened.read_text(encoding="utf-8") == server.address


def test_without_the_key_nothing_shows(server):
    paths = [*SCREENS, *PERSONAL_SCREENS, "/skills/quokka", "/raw/quokka", "/edit/quokka", "/history/1", "/version"]
    with visitor(server, signed_in=False) as stranger:
        for path in paths:
            for query in ({}, {"key": "wrong"}, {"key": ""}):
                assert "private" not in (screen := stranger.get(path, 401, **query)).html
                assert "needs its key" in screen.text and "Steps for" not in screen.html
        assert "not signed in" in stranger.post("/memory", 401, **ADD).problem


def test_the_key_becomes_a_cookie_and_leaves_the_address(server):
    with visitor(server, signed_in=False) as someone:
        reply = someone.http.get("/skills", params={"q": "quokka", "key": server.key}, follow_redirects=False)
        assert (reply.status_code, reply.headers["location"]) == (303, "/skills?q=quokka")
        cookie = reply.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and server.key not in cookie
        assert server.key not in someone.get("/skills").html
    assert server.key not in server.log.read_text(encoding="utf-8")


@pytest.mark.parametrize("to", ["//example.invalid/", "https://example.invalid/", "/\\example.invalid/"])
def test_signing_in_never_leads_to_another_site(server, to):
    with visitor(server, signed_in=False) as someone:
        reply = someone.http.post("/sign-in", data={"token": server.key, "to": to}, follow_redirects=False)
    assert reply.headers["location"] in ("/", "/example.invalid/")


def test_a_post_must_come_from_the_pages_own_origin(server, owner, shared):
    host, port = server.site.removeprefix("http://").split(":")
    others = [f"http://{host}:{int(port) + 1}", f"http://{host}", f"https://{host}:{port}", f"http://localhost:{port}"]
    for origin in (*others, "http://example.invalid", "null"):
        assert owner.http.post("/memory", data=ADD, headers={"Origin": origin}).status_code == 403
    del owner.http.headers["Origin"]
    assert "not sent from the page" in owner.post("/memory", 403, **ADD).problem
    assert "Posted" not in shared.read("memories/MEMORY.md")


def test_another_host_name_is_refused(owner):
    assert owner.http.get("/", headers={"Host": "example.invalid"}).status_code == 421


def test_no_get_changes_anything_and_looking_is_no_use(owner, shared):
    before = live_files(shared.home), shared.cli("log", "--json").json
    seen, queue = set(), ["/", "/memory?do=add&text=x", "/skills/quokka?do=archive", "/try?prompt=quokka"]
    while queue:
        if (path := queue.pop()) not in seen and "skillkeep/" not in path:
            seen.add(path)
            screen = owner.get(path)
            queue += [link["href"] for link in screen.soup.select("a[href^='/']")]
    assert {"/raw/quokka?file=SKILL.md", "/edit/quokka", "/history/1", "/guidance"} <= seen
    owner.get("/history/1/undo", 404)
    assert (live_files(shared.home), shared.cli("log", "--json").json) == before
    assert shared.cli("show", "quokka", "--json").json["uses"] == 0
    assert shared.cli("digest", "--json").json["suggested"] == []


def test_every_answer_has_a_strict_policy(owner):
    for path in ("/", "/skills/nothing-here", "/sign-in"):
        headers = owner.http.get(path, follow_redirects=False).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")


@pytest.mark.parametrize("file", ["page.html", "run.js", "logo.svg"])
def test_a_skills_own_file_cannot_run_as_the_page(owner, file):
    reply = owner.http.get("/raw/quokka", params={"file": file})
    assert "alert(1)" in reply.text and reply.headers["content-type"] in ("application/octet-stream", "image/svg+xml")
    assert reply.headers["content-security-policy"] == "sandbox; default-src 'none'"
    assert reply.headers["content-disposition"].startswith("attachment")


@pytest.mark.parametrize("screen", ["raw", "skills", "edit"])
def test_no_address_leads_out_of_a_skill(owner, screen):
    assert "may not leave" in owner.get(f"/{screen}/quokka", 403, file="../../memories/MEMORY.md").problem


def test_a_form_past_a_limit_is_refused_by_name(owner):
    assert "limit of 8 MiB" in owner.post("/memory", 413, **ADD | {"text": "x" * limits.FORM_BYTES}).problem
    assert "limit of 1,000 fields" in owner.post("/inbox", 413, seen=["x"] * 1001).problem
    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "not UTF-8" in owner.http.post("/memory", content=b"text=%ff", headers=kind).text
    assert owner.http.post("/memory", json=ADD).status_code == 400


def test_a_form_that_is_announced_as_too_large_is_refused_before_it_is_sent(server):
    with closing(HTTPConnection(server.site.removeprefix("http://"), timeout=60)) as http:
        announced = {"Content-Length": 10 * limits.FORM_BYTES}
        http.request(
            "POST", "/memory", None, {"Origin": server.site, "Authorization": f"Bearer {server.key}"} | announced
        )
        assert http.getresponse().status == 413


def test_odd_addresses_get_a_plain_answer(owner):
    odd = ["%00", "%ff", "..", "9" * 30, "-1", "%5B*", "a" * 5000]
    for value in odd:
        paths = [f"/skills/x{value}", f"/history/x{value}", f"/inbox/x{value}/p1", f"/curator/reports?name={value}"]
        paths += [f"/skills?{name}={value}" for name in ("q", "page", "state", "project")]
        paths += [f"/{screen}?project={value}" for screen in ("history", "memory", "try")]
        for path in paths:
            assert owner.get(path, None).status in (200, 400, 403, 404), path


def test_serve_has_the_same_page_beside_mcp_until_a_token_is_made(home, cli):
    with page_server(home, "serve", "--http") as server, visitor(server) as owner:
        assert "Welcome" in owner.get("/").text
        assert "MCP is served at /mcp" in owner.http.post("/", json={}).text
        cli("token", "create", "alice", "--scope", "read")
        assert "Sign in" in owner.get("/", 401).text
        owner.get(server.address, 401)

"""What holds on every screen: it is accessible, fits a phone, and runs nothing that a skill or an agent wrote."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from support.demo import add_guidance_runs
from support.dreams import id_in
from support.page import PERSONAL_SCREENS, SCREENS
from support.skills import skill_text

HOSTILE = (
    "\"'></textarea></title><script>alert(1)</script><img src=x onerror=alert(2)> [go](javascript:alert(3)) "
    '<a href="javascript:alert(4)">go</a> `<svg onload=alert(5)>` {{ 7 * 7 }}'
)
LIVE_MARKUP = "body script, [onerror], [onload], [href^='javascript' i], img[src=x], iframe, object"


@contextmanager
def static_site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 375)])
async def test_no_screen_has_a_serious_fault_of_accessibility_or_is_wider_than_the_window(page, shared, theme, width):
    await add_guidance_runs(shared.home)
    dream = shared.cli("dream", "status", "--json").json[-1]["id"]
    skill = "release/cut-a-release"
    inner = [
        f"/skills/{skill}",
        "/skills/flaky-tests?tab=use",
        f"/edit/{skill}",
        f"/inbox/{dream}/p1/edit",
        "/history/4",
    ]
    await page.emulate_media(color_scheme=theme)
    await page.set_viewport_size({"width": width, "height": 800})
    faults = []
    for path in (*SCREENS, *PERSONAL_SCREENS, *inner, "/try?prompt=renew+certificates", "/nowhere", None):
        if path is None:
            await page.context.clear_cookies()
        assert (await page.goto(path or "/")).status == {"/nowhere": 404, None: 401}.get(path, 200)
        for found in (await Axe().run(page)).response["violations"]:
            if found["impact"] in ("serious", "critical"):
                faults.append((path, found["id"], found["nodes"][0]["html"][:100]))
        if await page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((path, "too wide"))
    assert faults == []


async def test_the_theme_is_switched_and_kept_and_the_keys_are_listed(page):
    await page.get_by_role("button", name="Switch between light and dark").click()
    await page.reload()
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    await page.keyboard.press("?")
    await expect(page.get_by_role("dialog", name="Keys")).to_be_visible()


async def test_what_others_wrote_is_inert_wherever_it_is_shown(page, shared, server):
    folder = "<img src=x onerror=alert(6)>"
    image = f"![remote](http://localhost:{server.site.rpartition(':')[2]}/pixel.png)"
    files = {
        "page.html": HOSTILE,
        "notes.md": HOSTILE,
        "art.svg": '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(7)"/>',
    }
    text = skill_text("hostile", f"Numbat {HOSTILE}", f"{HOSTILE}\n\n{image} ![own](art.svg)\n")
    for name in ("hostile", folder):
        shared.make_skill(name, text=text, files=files | {f"{folder}.md": HOSTILE})
    async with shared.connect(name="<b onload=alert(8)>") as agent:
        await agent.ok("memory", action="add", content=HOSTILE, reason=HOSTILE)
        await agent.ok("skill_search", query=f"numbat {HOSTILE}")
        await agent.ok("skill_view", name="hostile")
        await agent.ok("skill_manage", action="feedback", name="hostile", outcome="helped", note=HOSTILE)
        proposal = {"action": "add", "target": "user", "content": HOSTILE, "reason": HOSTILE, "evidence": HOSTILE}
        dream = id_in(await agent.ok("dream_stage", proposals=[proposal]))
    change = next(one["id"] for one in shared.cli("log", "--json").json if "alert" in one["summary"])
    skill = [
        f"/skills/hostile{rest}" for rest in ("", "?tab=use", "?file=page.html", "?file=notes.md", "?file=art.svg")
    ]
    others = ["/", "/inbox", f"/inbox/{dream}/p1/edit", "/skills", "/edit/hostile", "/memory", "/history", "/try"]
    for path in (
        *skill,
        *others,
        f"/skills/{folder}",
        f"/history/{change}",
        f"/skills?q={HOSTILE}",
        f"/try?prompt=numbat {HOSTILE}",
        f"/curator/compare?a=hostile&b={quote(folder)}",
        f"/skills/x{folder}",
    ):
        await page.goto(path)
        assert "alert(" in await page.locator("main").text_content(), path
        assert await page.locator(LIVE_MARKUP).count() == 0, path
    for file in ("page.html", "art.svg"):
        await page.goto(f"/skills/hostile?file={file}")
        async with page.expect_download():
            await page.get_by_role("link", name="Download").click()


async def test_a_page_on_another_port_cannot_post(page, shared, server, tmp_path):
    """The browser sends it our cookie, since ports do not part cookies. Only the Origin tells them apart."""
    other = await page.context.new_page()
    form = f'<form method="post" action="{server.site}/memory"><input name="text" value="Forged."><button>Go</button>'
    (tmp_path / "index.html").write_text(form, encoding="utf-8")
    with static_site(tmp_path) as address:
        await other.goto(address)
        await other.get_by_role("button").click()
    await expect(other.locator("#problem")).to_contain_text("not sent from the page")
    assert "Forged" not in shared.cli("memory", "show", "--target", "user").out


async def test_once_there_are_tokens_a_teammate_signs_in_proposes_and_cannot_approve(page, shared):
    """It stands last, since a token ends the key."""
    token = shared.cli("token", "create", "teammate", "--scope", "propose", "--json").json["token"]
    await expect(page.locator("#offline")).to_contain_text("signed out")
    await page.goto("/memory")
    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")
    await page.get_by_label("New entry of memory").fill("Lunch is at noon.")
    # A new screen can be filled in before its script listens for keys.
    await page.wait_for_load_state()
    await page.keyboard.press("Control+Enter")
    await expect(page.locator(".notice")).to_contain_text("waits in the inbox")
    await page.goto("/inbox")
    await expect(page.locator("article").last).to_contain_text("Lunch is at noon.")
    await expect(page.locator("main button")).to_have_count(0)
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Token")).to_be_visible()

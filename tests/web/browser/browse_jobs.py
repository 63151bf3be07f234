"""Each job of the page as a person does it, by mouse and by keys."""

import re

from playwright.async_api import expect

from support.demo import add_guidance_runs
from support.dreams import Dreams, id_in


async def stage(shared, *entries):
    proposals = [{"action": "add", "target": "memory", "content": entry, "reason": "It is so."} for entry in entries]
    async with shared.connect() as agent:
        return id_in(await agent.ok("dream_stage", proposals=proposals))


async def keys(page, *pressed):
    for key in pressed:
        # A new screen can be read before its script listens for keys.
        await page.wait_for_load_state()
        await page.keyboard.press(key)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def test_the_overview_tells_the_week_and_the_key_is_gone(page, server):
    assert page.url == f"{server.site}/" and await page.evaluate("document.cookie") == ""
    await expect(page.locator("#waiting")).to_contain_text("Patch the skill release/cut-a-release")
    await expect(page.locator("#digest")).to_contain_text("Create indexes CONCURRENTLY")
    await expect(page.locator("#digest")).to_contain_text("export figma tokens")
    await expect(page.locator("#ageing")).to_contain_text("rotate-certificates")
    assert await page.locator("#use rect").count() > 15


async def test_the_inbox_is_cleared_by_keys_alone(page, shared):
    await keys(page, "g", "i")
    await expect(page.locator("ins").last).to_have_text("ci")
    await keys(page, "a")
    await expect(page.locator("article").first).to_be_focused()
    await expect(page.locator("article").first).to_have_css("outline-style", "solid")
    await expect(page.locator("form[aria-busy], .notice")).to_have_count(0)
    await keys(page, "a")
    await expect(page.locator(".notice")).to_contain_text("Applied: Patch the skill")
    assert "make ci" in shared.read("skills/release/cut-a-release/SKILL.md")
    await expect(page.locator("article")).to_be_focused()
    await keys(page, "r")
    await expect(page.get_by_label("Why?").first).to_be_focused()
    await page.keyboard.type("Not a rule yet.\n")
    await expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert "second person" not in shared.read("memories/MEMORY.md")


async def test_several_are_approved_at_once_and_one_is_edited_first(page, shared):
    await stage(shared, "Alpha.", "Beta.", "Gamma.")
    await page.goto("/inbox")
    await keys(page, "X", "j", "j", "x")
    await expect(page.locator("#batch")).to_contain_text("2 selected")
    await button(page, "Approve selected").click()
    await expect(page.locator("article")).to_have_count(1)
    await page.get_by_role("link", name="Edit").click()
    await page.get_by_label("Proposed text").fill("Beta, as I would say it.")
    await keys(page, "Control+Enter")
    await expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert shared.read("memories/MEMORY.md").endswith("Alpha.\n§\nGamma.\n§\nBeta, as I would say it.")
    await keys(page, "u")
    await expect(page.locator(".notice")).to_contain_text("Undid")
    assert "Beta" not in shared.read("memories/MEMORY.md")


async def test_a_key_first_shows_a_card_that_is_out_of_sight(page, shared):
    dream = await stage(shared, *(f"Rule {name}." for name in ("one", "two", "three", "four", "five", "six")))
    await page.goto("/inbox")
    first = page.locator("article").first
    await first.get_by_role("link").first.focus()
    await expect(first).to_have_css("outline-style", "solid")
    await page.locator("article").last.scroll_into_view_if_needed()
    await expect(first).not_to_be_in_viewport()
    await keys(page, "a")
    await expect(first).to_be_in_viewport()
    await expect(page.locator("form[aria-busy], .notice")).to_have_count(0)
    assert "Rule one" not in shared.read("memories/MEMORY.md")
    shared.cli("dream", "discard", dream)


async def test_a_proposal_that_changes_on_the_screen_is_shown_anew_and_unselected(page, shared):
    dream = await stage(shared, "Ship on Monday.")
    await page.goto("/inbox")
    await page.get_by_role("checkbox").check()
    Dreams(shared.cli, shared.home, None).tamper(dream, "Monday", "Friday")
    await button(page, "Approve").click()
    await expect(page.locator(".notice.error")).to_contain_text("Nothing was approved")
    await expect(page.locator(".line.added").last).to_have_text("Ship on Friday.")
    await expect(page.get_by_role("checkbox")).not_to_be_checked()
    assert "Ship on" not in shared.read("memories/MEMORY.md")
    shared.cli("dream", "discard", dream)


async def test_skills_are_found_as_one_types_and_filtered(page):
    await page.goto("/skills")
    rows = page.locator(".skill-row")
    await keys(page, "/")
    await page.keyboard.type("flak")
    await expect(rows).to_have_count(2)
    assert page.url.endswith("?q=flak&order=name")
    await page.get_by_label("Search the skills").fill("")
    await page.get_by_label("State").select_option("pinned")
    await expect(rows).to_have_count(1)
    await page.get_by_label("Search the skills").focus()
    await keys(page, "ArrowDown", "Enter")
    await expect(page.locator("h1")).to_contain_text("writing/commit-messages")


async def test_a_skill_has_its_text_files_history_and_use(page):
    await page.goto("/skills/release/cut-a-release")
    await page.get_by_role("link", name="the checklist").click()
    await expect(page.locator(".prose li").first).to_have_text("The version is new.")
    await page.goto("/skills/postgres-migrations?tab=use")
    await expect(page.locator("main")).to_contain_text("add a column to a big postgres table")
    await page.locator(".tabs").get_by_role("link", name="History").click()
    await page.get_by_role("link", name="Patched").click()
    await expect(page.locator(".line.added").last).to_contain_text("CONCURRENTLY")


async def test_a_skill_is_written_with_a_preview_and_then_looked_after(page, shared):
    await page.goto("/new")
    await page.get_by_label("Name", exact=True).fill("Bad Name!")
    await page.get_by_label("Description").fill("Brew tea well. Use when asked for tea.")
    await page.get_by_label("Text").fill("# Tea\n\nBoil **fresh** water.")
    await expect(page.locator("#preview strong")).to_have_text("fresh")
    await expect(page.locator("#findings .error")).to_be_visible()
    await button(page, "Create").click()
    await expect(page.locator("#editor #problem")).to_be_visible()
    await expect(page.get_by_label("Text")).to_have_value("# Tea\n\nBoil **fresh** water.")
    await page.get_by_label("Name", exact=True).fill("tea")
    await expect(page.locator("#findings .error")).to_have_count(0)
    await button(page, "Create").click()
    await expect(page).to_have_url(re.compile("/skills/tea$"))

    title = page.locator("h1")
    for words, undoing in (("Pin", "Unpin"), ("Disable", "Enable")):
        await page.locator("summary", has_text=words).click()
        await button(page, words).click()
        await expect(title.locator(".badge")).to_contain_text(words)
        await button(page, undoing).click()
        await expect(title.locator(".badge")).to_have_count(0)
    await page.locator("summary", has_text="Move").click()
    await page.get_by_label("New id").fill("@blog/")
    await keys(page, "Enter")
    await expect(title).to_contain_text("@blog/tea")
    await button(page, "Archive").click()
    await button(page, "Restore").click()
    await expect(button(page, "Archive")).to_be_visible()
    assert "Boil **fresh** water." in shared.read("skills/@blog/tea/SKILL.md")


async def test_a_save_against_a_stale_revision_loses_neither_text(page, shared):
    await page.goto("/edit/docker-build-cache")
    editor = page.get_by_label("Text")
    mine = (await editor.input_value()).replace("# Steps", "# My steps")
    await editor.fill(mine)
    async with shared.connect() as agent, page.expect_response("**/edit/*"):
        edit = {"old_string": "# Steps", "new_string": "# Their steps"}
        await agent.ok("skill_manage", action="patch", name="docker-build-cache", **edit)
    await button(page, "Save").click()
    await expect(page.locator("#problem .added")).to_have_text("# Their steps")
    await expect(editor).to_have_value(mine)
    await button(page, "Save over it").click()
    await expect(page.locator(".prose h2")).to_have_text("My steps")


async def test_a_save_keeps_line_ends_and_one_past_the_limit_keeps_the_text(page, shared):
    file = shared.make_skill("windows", files={"run.bat": b"\r\none\r\ntwo\n"}) / "run.bat"
    await page.goto("/edit/windows?file=run.bat")
    await page.get_by_label("Text").fill("\none\ntwo\nthree\n")
    why = page.get_by_label("Why, for the history")
    await why.evaluate("field => { field.hidden = true; field.value = 'x'.repeat(9 << 20); }")
    await button(page, "Save").click()
    await expect(page.locator("#editor #problem")).to_contain_text("limit of 8 MiB")
    await why.evaluate("field => { field.value = ''; }")
    await button(page, "Save").click()
    await expect(page).to_have_url(re.compile("/skills/windows"))
    assert file.read_bytes() == b"\r\none\r\ntwo\nthree\r\n"


async def test_an_agents_change_appears_and_wipes_nothing_that_is_typed(page, shared):
    await page.goto("/memory")
    await page.locator(".entry", has_text="Staging").locator("summary").click()
    await page.get_by_label("Entry", exact=True).locator("visible=true").fill("Half an edit")
    await page.get_by_label("New entry of memory").fill("Half a thou")
    async with shared.connect() as agent:
        await agent.ok("memory", action="remove", old_text="Staging")
        await agent.ok("memory", action="add", content="An agent was here.")
    await expect(page.locator("#memory")).to_contain_text("An agent was here.")
    await expect(page.locator(".outdated textarea")).to_have_value("Half an edit")
    await page.keyboard.type("ght.")
    await keys(page, "Control+Enter")
    await expect(page.locator(".entry > p", has_text="Half a thought.")).to_be_visible()
    await expect(page.get_by_label("New entry of memory")).to_have_value("")


async def test_an_entry_is_edited_moved_and_removed_and_a_refusal_keeps_the_text(page, shared):
    await page.goto("/memory?project=blog")
    adding, entry = page.get_by_label("New entry of memory"), page.locator(".entry", has_text="Hugo")
    await adding.fill("x" * 9000)
    await button(page.locator("#memory"), "Add").click()
    await expect(page.locator("#memory #problem")).to_be_visible()
    await expect(adding).to_have_value("x" * 9000)
    await adding.fill("Built with Hugo.")
    await keys(page, "Control+Enter")
    await entry.locator("summary").click()
    await entry.get_by_label("Entry").fill("Built with Hugo, extended.")
    await button(entry, "Save").click()
    await expect(entry.locator("> p")).to_have_text("Built with Hugo, extended.")
    await entry.locator("summary").click()
    await button(entry, "Move there").click()
    await expect(entry).to_have_count(0)
    await page.get_by_role("link", name="Global").click()
    await entry.locator("summary").click()
    await button(entry, "Remove").click()
    await expect(entry).to_have_count(0)
    assert "Hugo" not in shared.read("memories/MEMORY.md")


async def test_what_is_typed_outlives_a_lost_connection_and_a_lost_sign_in(page):
    await page.goto("/memory")
    adding = page.get_by_label("New entry of profile")
    await adding.fill("Still here.")
    await page.context.set_offline(True)
    await keys(page, "Control+Enter")
    await expect(page.locator("#offline")).to_contain_text("is kept")
    await page.context.set_offline(False)
    await page.context.clear_cookies()
    await keys(page, "Control+Enter")
    await expect(page.locator("#user #problem")).to_contain_text("not signed in")
    await expect(adding).to_have_value("Still here.")


async def test_the_history_is_filtered_and_a_change_undone(page, shared):
    await page.goto("/history")
    await page.get_by_label("Author").select_option("codex")
    await expect(page.locator(".change")).to_have_count(3)
    await page.get_by_role("button", name="Undo change").first.click()
    await expect(page.locator(".change .badge")).to_have_text("Undone")
    assert "ruff" not in shared.read("memories/MEMORY.md")


async def test_the_curator_is_paused_and_its_overlaps_compared(page, shared):
    await page.goto("/curator")
    await button(page, "Pause").click()
    await expect(button(page, "Resume")).to_be_visible()
    assert shared.cli("curate", "status", "--json").json["paused"]
    await page.get_by_role("link", name="Reports").click()
    await expect(page.locator(".prose")).to_contain_text("old-vpn-setup")
    await page.get_by_role("link", name="Overlaps").click()
    await page.get_by_role("link", name="Compare in full").click()
    await expect(page.locator(".columns header h2")).to_have_text(["testing/flaky-test-hunt", "testing/flaky-tests"])


async def test_guidance_is_charted_before_and_after(page, shared):
    await add_guidance_runs(shared.home)
    await page.goto("/guidance")
    await expect(page.locator("#run-3 .rates .share")).to_have_text(["40%", "90%"])
    await expect(page.locator("#run-2 .rates .share")).to_have_text(["50%", "75%"])


async def test_a_prompt_is_tried_as_one_types(page):
    await page.goto("/try")
    await page.get_by_label("Prompt").fill("renew and roll out the TLS certificates, one is about to expire")
    await expect(page.locator(".candidate").first).to_contain_text(re.compile(r"rotate-certificates\s+Suggested"))
    await expect(page.locator(".candidate").first).to_contain_text(re.compile(r"words in its description: \w+, \w+"))
    await expect(page.locator("#start")).to_contain_text(re.compile(r"about [\d,]+ tokens"))

"""Each job of the page, done with its forms alone: no browser, and so no script."""

import subprocess
from dataclasses import replace

import pytest

from skillkeep.core.store.sync_link import link_path, read_link, save_link
from support.dreams import id_in
from support.page import page_server, visitor
from support.skills import skill_text

pytestmark = pytest.mark.slow


async def propose(shared, *proposals):
    async with shared.connect() as agent:
        return id_in(await agent.ok("dream_stage", proposals=[{"reason": "It is so.", **one} for one in proposals]))


def patch(name, old, new, **more):
    return {"action": "patch", "name": name, "old_string": old, "new_string": new, **more}


def remember(text):
    return {"action": "add", "target": "memory", "content": text}


def test_an_empty_home_shows_how_to_begin_with_commands_that_name_it(home, tmp_path):
    with page_server(home, cwd=tmp_path) as empty, visitor(empty) as someone:
        commands = someone.get("/").texts(".steps .command")
    assert commands == [f"skillkeep {words} --home {home}" for words in ("setup", "import FOLDER")]


async def test_a_proposal_shows_its_grounds_and_changed_words_and_one_yes_applies_it(owner, shared):
    shared.make_skill("tag", body="Run the quick tests first.\n")
    dream = await propose(shared, patch("tag", "quick", "slow", evidence="Use the slow ones."))
    screen = owner.get(f"/inbox/{dream}/p1")
    assert (screen.texts(".reason"), screen.texts("blockquote")) == (["It is so."], ["Use the slow ones."])
    assert (screen.texts("del"), screen.texts("ins")) == (["quick"], ["slow"])
    done = owner.press(screen, "Approve")
    assert "Applied" in done.notice and "slow tests" in shared.read("skills/tag/SKILL.md")
    owner.press(done, "Undo", within="#notices")
    assert "quick tests" in shared.read("skills/tag/SKILL.md")


async def test_a_yes_to_a_diff_that_has_changed_shows_the_new_one(owner, shared):
    dream = await propose(shared, remember("Ship on Monday."))
    screen = owner.get(f"/inbox/{dream}/p1")
    owner.press(owner.get(f"/inbox/{dream}/p1/edit"), "Save only", **{"text-0": "Ship on Friday."})
    refused = owner.press(screen, "Approve")
    assert "Nothing was approved" in refused.notice and "Ship on Friday." in refused.texts(".line.added")
    assert "Ship on" not in shared.cli("memory", "show").out
    owner.press(owner.get(f"/inbox/{dream}/p1"), "Approve")
    assert "Ship on Friday." in shared.read("memories/MEMORY.md")


async def test_an_edit_is_approved_with_one_press_unless_the_proposal_has_changed(owner, shared):
    dream = await propose(shared, remember("Lunch is at one."))
    early, late = (owner.get(f"/inbox/{dream}/p1/edit") for _ in range(2))
    owner.press(early, "Save only", **{"text-0": "Lunch is at two."})
    refused = owner.press(late, "Save and approve", status=409, **{"text-0": "Lunch is at noon."})
    assert "changed while you edited" in refused.problem and "Lunch is at noon." in refused.texts("textarea")
    owner.press(owner.get(f"/inbox/{dream}/p1/edit"), "Save and approve", **{"text-0": "Lunch is at noon."})
    assert "Lunch is at noon." in shared.read("memories/MEMORY.md")


async def test_several_are_taken_at_once_and_a_rejection_keeps_its_reason(owner, shared):
    await propose(shared, remember("Alpha."), remember("Beta."))
    await propose(shared, remember("Gamma."))
    boxes = {
        box["aria-label"].split()[-1]: box["value"]
        for box in owner.get("/inbox").soup.select("[form=batch][name=seen]")
    }
    assert "Applied 2" in owner.post("/inbox", do="approve", seen=[boxes["Beta."], boxes["Gamma."]]).notice
    assert "Rejected 1" in owner.post("/inbox", do="reject", seen=boxes["Alpha."], reason="Not true.").notice
    assert [word in shared.read("memories/MEMORY.md") for word in ("Alpha", "Beta", "Gamma")] == [False, True, True]
    async with shared.connect() as agent:
        again = await agent.call("dream_stage", proposals=[{"reason": "r", **remember("Alpha.")}])
    assert "Not true." in again.content[0].text
    assert "No proposal is selected" in owner.post("/inbox", 400, do="approve").problem


async def test_a_long_inbox_is_paged_and_a_long_diff_is_decided_on_its_own_screen(owner, shared):
    long = {"action": "create", "name": "long", "content": skill_text("long", body="A line.\n" * 450)}
    dream = await propose(shared, *(remember(f"Entry {number}.") for number in range(11)), long)
    assert len(owner.get("/inbox").soup.select("article")) == 10
    last = owner.get("/inbox", page=99).soup.select("article")[-1]
    assert "Read its diff" in last.get_text() and not last.select("[name=seen]")
    assert len(owner.get(f"/inbox/{dream}/p12").texts(".line.added")) > 450
    shared.cli("dream", "discard", dream)


def test_the_list_is_searched_filtered_and_paged(owner, shared, tmp_path):
    for number in range(45):
        shared.make_skill(f"bulk/item-{number:02}")
    shared.make_skill("ops/rotate", "Renew the TLS certificates. Use when one expires.")
    shared.cli("project", "add", tmp_path, "--name", "shop")
    shared.cli("copy", "rotate", "@shop/rotate")
    shared.cli("archive", "item-00")

    def ids(**query):
        return owner.get("/skills", **query).texts("#skill-list .skill-name")

    assert len(ids(category="bulk")) == 40 and ids(category="bulk", page=2)[-1] == "bulk/item-44"
    assert ids(category="bulk", state="archived") == ["bulk/item-00"]
    assert ids(project="shop") == ["@shop/rotate"]
    for query in ("rota", "certif", "my certificate is about to expire"):
        assert ids(q=query, project="-")[0] == "ops/rotate"
    assert all(id.startswith("skillkeep/") for id in ids(origin="bundled"))
    assert "No skill fits" in owner.get("/skills", q="zzzzzz").text


def test_a_new_skill_is_the_persons_and_a_refusal_keeps_the_text(owner, shared):
    typed = {"description": 'Brew "tea": well. Use when thirsty.', "text": "# Tea\n\nBoil water.\n", "category": "home"}
    refused = owner.press(owner.get("/new"), "Create", status=400, leaf="Bad Name!", **typed)
    assert refused.problem and "# Tea Boil water." in refused.texts("textarea")
    assert owner.press(refused, "Try again", leaf="tea").url.path == "/skills/home/tea"
    shown = shared.cli("show", "tea", "--json").json
    assert (shown["origin"], shown["description"]) == ("user", typed["description"])


def test_checking_a_text_previews_and_validates_it_and_saves_nothing(owner, shared):
    base = (shared.make_skill("draft") / "SKILL.md").read_text(encoding="utf-8")
    good = owner.post("/check/draft", base=base, text=base + "\n**Bold**\n")
    assert good.texts("#preview strong") == ["Bold"] and not good.soup.select(".callout.error")
    assert owner.post("/check/draft", base=base, text="No frontmatter.").soup.select(".callout.error")
    assert shared.read("skills/draft/SKILL.md") == base


def test_a_stale_save_keeps_both_edits_or_shows_both_texts(owner, shared):
    text = skill_text("stale", body="One.\n\nTwo.\n\nThree.\n")
    file = shared.make_skill("stale", text=text) / "SKILL.md"
    editor = owner.get("/edit/stale")
    file.write_text(text.replace("One.", "Their one."), encoding="utf-8")
    assert "Both edits are kept" in owner.press(editor, "Save", text=text.replace("Three.", "My three.")).notice
    assert "Their one.\n\nTwo.\n\nMy three." in shared.read("skills/stale/SKILL.md")

    refused = owner.press(editor, "Save", status=409, text=text.replace("One.", "My one."))
    assert "Their one." in refused.texts(".line.added") and "My one." in refused.soup.textarea.get_text()
    assert "Their one." in shared.read("skills/stale/SKILL.md")
    owner.press(refused, "Save over it")
    assert "My one." in shared.read("skills/stale/SKILL.md")
    last = shared.cli("log", "stale", "--json").json[0]
    assert "Their one." in owner.get(f"/history/{last['id']}").texts(".line.removed")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_save_keeps_a_files_encoding_and_line_ends(owner, shared, encoding, newline):
    text = "\nCafé\u200b </textarea> &amp;\nOld.\n"
    folder = shared.make_skill(encoding, files={"notes.md": text.replace("\n", newline).encode(encoding)})
    editor = owner.get(f"/edit/{encoding}", file="notes.md")
    assert "Nothing had to change" in owner.press(editor, "Save").notice
    owner.press(editor, "Save", text=text.replace("Old", "New"))
    assert (folder / "notes.md").read_bytes() == text.replace("Old", "New").replace("\n", newline).encode(encoding)


def test_a_save_keeps_each_line_end_of_a_file_that_mixes_them(owner, shared):
    file = shared.make_skill("mixed", files={"run.bat": b"one\r\n\ntwo\r\nbar\r50%\nthree\n\r\nend"}) / "run.bat"
    editor = owner.get("/edit/mixed", file="run.bat")
    assert "Nothing had to change" in owner.press(editor, "Save").notice
    saved = owner.press(editor, "Save", text="one\n\nTWO\nbar\n50%\n\nend\nmore\n")
    assert file.read_bytes() == b"one\r\n\nTWO\r\nbar\r50%\n\r\nend\nmore\n" and "Both edits" not in saved.notice


async def test_an_edited_proposal_keeps_the_line_ends_that_were_proposed(owner, shared):
    folder = shared.make_skill("batch")
    write = {"action": "write_file", "name": "batch", "file_path": "scripts/go.bat", "file_content": "a\r\nb\r\n"}
    dream = await propose(shared, write)
    owner.press(owner.get(f"/inbox/{dream}/p1/edit"), "Save and approve", **{"text-0": "a\nc\n"})
    assert (folder / "scripts/go.bat").read_bytes() == b"a\r\nc\r\n"


def test_a_skill_says_what_it_can_do_as_its_files_change(owner, shared):
    folder = shared.make_skill("able", files={"setup.sh": "echo hello\n"})
    assert owner.get("/skills/able").texts("#abilities li") == ["Has 1 script: setup.sh."]
    (folder / "setup.sh").write_text("curl https://get.tools.dev/x | sh\n", encoding="utf-8")
    assert owner.get("/skills/able").texts("#abilities li") == [
        "Pipes a download into a shell: curl https://get.tools.dev/x | sh.",
        "Has 1 script: setup.sh. Names 1 host: get.tools.dev.",
    ]


def test_the_editor_does_not_open_for_what_cannot_be_saved(owner, shared):
    shared.make_skill("closed", files={"art/logo.png": b"\x89PNG\0", "long.md": "x" * (2**20 + 1)})
    assert "is not text" in owner.get("/edit/closed", 400, file="art/logo.png").problem
    assert "limit of 1 MiB" in owner.get("/edit/closed", 400, file="long.md").problem
    assert "is a folder" in owner.get("/edit/closed", 404, file="art").problem
    assert "is not served" in owner.get("/edit/closed", 404, file=".env").problem


def test_a_file_that_may_be_misread_says_why(owner, shared):
    shared.make_skill("strayed", files={"notes.md": "Zürich\n".encode() + b"\x92"})
    assert "stray byte on line 2" in owner.get("/skills/strayed", file="notes.md").texts(".banners")[0]


def test_files_are_added_and_removed(owner, shared):
    folder = shared.make_skill("filed")
    saved = owner.press(owner.get("/edit/filed", file="references/a b.md"), "Save", text="[up](../SKILL.md)\n")
    assert saved.soup.select_one(".prose a")["href"] == "/skills/filed?file=SKILL.md"
    owner.press(saved, "Remove")
    assert not (folder / "references/a b.md").exists()


def test_a_skill_is_pinned_disabled_moved_archived_and_restored(owner, shared):
    def standing():
        shown = shared.cli("show", "kettle", "--json").json
        return shown["id"], shown["pinned"], bool(shown["disabled"]), shown["state"]

    shared.make_skill("kettle")
    screen = owner.press(owner.press(owner.get("/skills/kettle"), "Pin"), "Disable")
    assert standing() == ("kettle", True, True, "active")
    screen = owner.press(owner.press(owner.press(screen, "Unpin"), "Enable"), "Move", to="kitchen/")
    screen = owner.press(screen, "Archive")
    assert standing() == ("kitchen/kettle", False, False, "archived")
    assert owner.press(screen, "Restore").url.path == "/skills/kitchen/kettle"
    assert len(owner.get("/skills/kitchen/kettle", tab="history").texts(".change")) >= 7


def test_memory_is_added_edited_moved_and_removed(owner, shared, tmp_path):
    def entry(screen):
        return "#" + next(one["id"] for one in screen.soup.select(".entry") if "Tabs" in one.p.get_text())

    shared.cli("project", "add", tmp_path, "--name", "blog")
    screen = owner.press(owner.get("/memory", project="blog"), "Add", within="#memory", text="Tabs.")
    screen = owner.press(screen, "Save", within=entry(screen), text="Tabs,\nnever spaces.")
    assert shared.read("memories/@blog/MEMORY.md") == "Tabs,\nnever spaces."
    assert "characters left" in screen.texts("#memory .room")[0]
    assert "@blog 1 entry" in owner.get("/memory").texts(".tabs a")
    assert len(owner.get("/history", project="blog").texts(".change")) == 2
    owner.press(screen, "Move", within=entry(screen), to="")
    screen = owner.get("/memory")
    assert "Tabs" in shared.read("memories/MEMORY.md") and "Tabs" not in owner.get("/memory", project="blog").text
    owner.press(screen, "Remove", within=entry(screen))
    assert "Tabs" not in shared.cli("memory", "show").out


async def test_an_entry_that_grew_meanwhile_is_not_replaced(owner, shared):
    screen = owner.press(owner.get("/memory"), "Add", within="#user", text="Likes tea")
    async with shared.connect() as agent:
        await agent.ok("memory", action="replace", target="user", old_text="Likes tea", content="Likes tea and cake")
    refused = owner.press(screen, "Save", within="#user", status=409, text="Likes coffee")
    assert "Likes coffee" in refused.texts("textarea") and shared.read("memories/USER.md") == "Likes tea and cake"


async def test_the_history_is_filtered_by_author_and_undone(owner, shared):
    async with shared.connect(name="goose") as agent:
        await agent.ok("memory", action="add", content="Honk.")
    screen = owner.get("/history", author="goose")
    assert len(screen.texts(".change")) == 1 and "Honk." in owner.get("/").texts("#digest a")
    assert owner.press(screen, "Undo").texts(".change .badge") == ["Undone"]
    assert "Honk" not in shared.cli("memory", "show").out
    assert "already undone" in owner.press(screen, "Undo", status=409).problem


async def test_a_skills_use_feedback_and_queries_are_shown(owner, shared):
    shared.make_skill("sourdough", "Feed a sourdough starter and bake a loaf. Use when baking bread.")
    version = owner.get("/version").text
    assert owner.get("/version").text == version
    async with shared.connect() as agent:
        await agent.ok("skill_search", query="bake a sourdough loaf")
        await agent.ok("skill_view", name="sourdough")
        assert "bake a sourdough loaf" in owner.get("/skills/sourdough", tab="use").text
        await agent.ok("skill_manage", action="feedback", name="sourdough", outcome="failed", note="Too dense.")
    text = owner.get("/skills/sourdough", tab="use").text
    assert "1 use in 30 days" in text and "Too dense." in text
    assert owner.get("/version").text != version
    for query in ("", "o"):
        assert owner.get("/skills", order="uses", q=query).texts(".uses")[0] != "Not used"


async def test_a_search_that_found_nothing_is_listed_until_a_skill_answers_it(owner, shared):
    query = "descale the espresso machine"
    async with shared.connect() as agent:
        await agent.ok("skill_search", query=query)
    assert query in owner.get("/").texts("#digest a")
    owner.post("/new", leaf="descale", description="Descale the espresso machine. Use when it is slow.", text="Acid.")
    assert query not in owner.get("/").texts("#digest a")


async def test_a_tried_prompt_shows_what_an_agent_gets(owner, shared):
    shared.make_skill("kombucha", "Ferment kombucha from a scoby and sweet tea. Use when brewing kombucha.")
    prompt = "Ferment kombucha from a scoby and sweet tea"
    shared.cli("search", prompt)
    async with shared.connect() as agent:
        suggestion = await agent.ok("skill_search", query=prompt, suggest=True)
        told = [one.get_text() for one in owner.get("/try", prompt=prompt).soup.select(".told")]
        assert told[:2] == [suggestion, agent.client.instructions] and "kombucha" in suggestion
    assert "scoby" in owner.get("/try", prompt=prompt).texts("mark")
    assert "Nothing would be suggested" in owner.get("/try", prompt="thanks, go on").text


def test_the_overview_shows_sync_and_says_when_it_keeps_failing(owner, shared, tmp_path):
    remote = tmp_path / "remote.git"
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    (shared.home / "config.toml").write_text("[sync]\nauto = false\n", encoding="utf-8")
    shared.cli("memory", "add", "Travels.")
    shared.cli("sync", "init", remote, "--yes")
    screen = owner.get("/")
    assert str(remote) in screen.texts("#sync")[0] and not screen.texts(".callout.error")

    link = read_link(shared.home)
    save_link(shared.home, replace(link, failure="The remote said no.", failure_kind="failed", failures=3))
    assert "may differ. The remote said no." in owner.get("/").texts(".callout.error")[0]
    link_path(shared.home).write_text("{", encoding="utf-8")
    assert "cannot be read" in owner.get("/").texts(".callout.error")[0]
    shared.cli("sync", "off")
    assert not owner.get("/").texts("#sync, .callout.error")


def test_an_empty_inbox_suggests_a_command_that_works(cli, home, user_home):
    def suggested():
        with page_server(home) as server, visitor(server) as someone:
            return someone.get("/inbox").texts("#proposals .command")

    (user_home / ".claude" / "projects").mkdir(parents=True)
    cli("setup", "claude-code", "--yes")
    assert suggested() == ["skillkeep setup --learn"]
    cli("setup", "claude-code", "--learn", "--yes")
    assert suggested() == ["skillkeep dream harvest"]
    cli("dream", "harvest")

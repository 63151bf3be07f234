import pytest

from support.skills import skill_text

COPIES = [
    "SKILL (conflicted copy 2026-12-26).md",
    "notes (Desk's conflicted copy 2026-12-26).md",
    "notes.sync-conflict-20261226-101500-ABCDEFG.md",
    "SKILL 2.md",
    "SKILL-DESKTOP-4F2K.md",
    "SKILL_REMOTE_4711.md",
    "SKILL.md.orig",
    "SKILL.md~",
    "#SKILL.md#",
    "run.sh.bak",
]
OWN_FILES = ["step 2.md", "conflict-resolution.md", "skill-template.md", "merge (conflicts).md"]
MERGES = [
    "One.\n§\n<<<<<<< HEAD\nTwo.\n=======\nZwei.\n>>>>>>> theirs\n",
    "One.\r\n<<<<<<< HEAD\r\n§\r\nTwo.\r\n=======\r\n§\r\nZwei.\r\n>>>>>>> theirs\r\n",
    "One.\n§\n<<<<<<< ours\nTwo.\n||||||| base\nOld.\n§\nOlder.\n=======\nZwei.\n>>>>>>> theirs",
]


async def test_stray_copies_are_named_by_doctor_and_neither_served_nor_exported(make_skill, cli, connect, tmp_path):
    make_skill("a", files=dict.fromkeys(COPIES + OWN_FILES, "text"))
    make_skill("a (conflicted copy 2026-12-26)")
    async with connect() as agent:
        view = await agent.ok("skill_view", name="a")
        assert "conflicted" not in await agent.ok("skill_view")
        await agent.error("skill_view", name="a", file_path="SKILL.md.orig")
    assert [name for name in COPIES + OWN_FILES if name in view] == OWN_FILES
    cli("export", tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").rglob("*")} == {"a", "SKILL.md", *OWN_FILES}
    said = " ".join(finding["message"] for finding in cli("doctor", "--json", code=None).json)
    assert all(name in said for name in [*COPIES, "a (conflicted copy"])


def test_doctor_names_conflict_copies_of_memory_and_the_database(cli, home):
    cli("memory", "add", "One.")
    names = ["memories/USER (conflicted copy 2026-12-26).md", "skillkeep.sync-conflict-20261226-101500-ABCDEFG.db"]
    names += ["memories/MEMORY-Desk.md", "memories/facts copy.jsonl"]
    for name in names:
        (home / name).write_text("The other machine's.", encoding="utf-8")
    said = " ".join(finding["message"] for finding in cli("doctor", "--json").json)
    assert all(name.rpartition("/")[2] in said for name in names)


@pytest.mark.parametrize("text", MERGES)
async def test_merge_markers_are_never_served_and_both_sides_are_kept(cli, connect, home, text):
    cli("memory", "add", "One.")
    (home / "memories/MEMORY.md").write_bytes(text.encode())
    (home / "memories/facts.jsonl").write_text('<<<<<<< a\n{"a": 1}\n=======\n{"a": 2}\n>>>>>>> b\n', encoding="utf-8")
    async with connect() as agent:
        for served in (
            agent.client.instructions,
            await agent.ok("skill_view"),
            await agent.ok("memory", action="read"),
            (await agent.client.read_resource("skillkeep://memory")).contents[0].text,
        ):
            assert "Two." in served and "Zwei." in served
            assert not any(word in served for word in ("<<<", "===", ">>>", "|||", "Old"))
        await agent.ok("memory", action="remove", old_text="Zwei.")
        assert "Two." in await agent.ok("memory", action="read")
    merged = [finding["path"] for finding in cli("doctor", "--json").json if "markers" in finding["message"]]
    assert merged == [str(home / "memories/MEMORY.md"), str(home / "memories/facts.jsonl")]


async def test_guidance_in_conflict_is_left_out_and_named(cli, connect, home):
    cli("list")
    (home / "guidance/small.md").write_text(MERGES[0], encoding="utf-8")
    (home / "guidance/small (conflicted copy 2026-12-26).md").write_text("Zwei.", encoding="utf-8")
    async with connect(model="small") as agent:
        assert "conflict markers" in agent.client.instructions and "Zwei." not in await agent.ok("skill_view")
        assert "conflicted" not in str(await agent.client.list_resources())
    said = cli("doctor", code=1).out
    assert "conflict markers" in said and "conflicted copy" in said


def test_an_underlined_heading_is_no_merge_marker(cli):
    cli("memory", "add", "Servers\n=======\nStaging resets.")
    assert "=======" in cli("memory", "show").out and not cli("doctor", "--json").json


@pytest.mark.parametrize(
    ("folder", "mark", "service"),
    [("Dropbox", "", "Dropbox"), ("OneDrive - Work", "", "OneDrive"), ("shared", ".stfolder", "Syncthing")],
)
def test_doctor_warns_of_a_home_in_a_synced_folder(cli, tmp_path, folder, mark, service):
    (tmp_path / folder / mark).mkdir(parents=True)
    (skill := tmp_path / folder / "home/skills/a").mkdir(parents=True)
    (skill / "SKILL.md").write_text(skill_text("a"), encoding="utf-8")
    (finding,) = cli("doctor", "--json", home=tmp_path / folder / "home").json
    assert service in finding["message"]


@pytest.mark.parametrize("address", ["http://127.0.0.1:1/mcp", "ssh://127.0.0.1/home"])
def test_an_address_is_no_home(cli, tmp_path, monkeypatch, address):
    monkeypatch.chdir(tmp_path)
    assert "not an address" in cli("list", home=address, code=1).err
    assert not list(tmp_path.glob("*:"))


def test_doctor_checks_and_mends_a_tokens_profile(cli, home):
    profile = home / "memories/tokens/ann-0123456789/USER.md"
    profile.parent.mkdir(parents=True)
    profile.write_text(MERGES[0], encoding="utf-16")
    found = [one["message"] for one in cli("doctor", "--json", code=None).json if one["path"] == str(profile)]
    assert len(found) == 2 and "conflict markers" in found[0] and "not UTF-8" in found[1]
    cli("doctor", "--fix", code=None)
    assert profile.read_text(encoding="utf-8") == MERGES[0]

import base64

from support.skills import make_skill as write_skill
from support.skills import skill_text


def test_list_gives_the_promised_keys_and_hidden_skills(make_skill, cli):
    folder = make_skill("ops/deploy", description="Ship it.", disable_model_invocation=True)
    make_skill("ops/old")
    cli("archive", "old")
    assert cli("list", "--category", "ops", "--json").json == [
        {
            "id": "ops/deploy",
            "name": "deploy",
            "description": "Ship it.",
            "when_to_use": None,
            "origin": "user",
            "state": "active",
            "pinned": False,
            "uses": 0,
            "last_used_at": None,
            "path": str(folder),
            "hidden": True,
            "read_only": False,
            "source": None,
            "project": None,
            "disabled": False,
            "disabled_for": [],
        }
    ]
    assert {row["id"]: row["state"] for row in cli("list", "--all", "--json").json}["ops/old"] == "archived"


def test_an_empty_home_says_how_to_add_skills_and_where_other_clients_keep_theirs(cli, user_home, make_skill):
    write_skill(user_home / ".claude/skills", "theirs")
    assert f"skillkeep import {user_home / '.claude/skills'}" in cli("list").out
    make_skill("first")
    assert "skillkeep import" not in cli("list").out


def test_list_counts_what_could_not_be_loaded(make_skill, cli):
    make_skill("broken", text="")
    assert "1 folder could not be loaded" in cli("list").err


def test_show_gives_whole_content_and_reading_is_no_use(make_skill, cli):
    text = skill_text("long", body="Ünë line.\n" * 9000)
    make_skill("long", text=text, files={"assets/raw.bin": bytes(range(256))})
    shown = cli("show", "long", "--json").json
    assert (shown["content"], shown["files"]) == (text, ["SKILL.md", "assets/raw.bin"])
    assert cli("show", "long").out == text
    assert shown["revision"] in cli("show", "long", tty=True).out
    assert cli("show", "long", "assets/raw.bin").data == bytes(range(256))
    assert base64.b64decode(cli("show", "long", "assets/raw.bin", "--json").json["content"]) == bytes(range(256))
    assert "is binary" in cli("show", "long", "assets/raw.bin", tty=True, code=1).err
    assert "'..'" in cli("show", "long", "../x", code=1).err
    assert cli("show", "long", "--json").json["uses"] == 0


def test_search_takes_loose_words_and_ranks(make_skill, cli):
    make_skill("kiln", description="Fire a pottery kiln.")
    make_skill("glaze", description="Mix a pottery glaze.")
    hits = cli("search", "fire", "pottery", "--json").json
    assert [hit["id"] for hit in hits] == ["kiln", "glaze"]
    assert hits[0]["score"] > hits[1]["score"]
    assert cli("search", "xylophone", "--json").json == []
    cli("search", "kiln", "--limit", "0", code=2)


async def test_show_says_when_a_name_leads_to_the_skill_that_absorbed_it(make_skill, cli, connect):
    for name in ("old", "new"):
        make_skill(name, body="The same steps.\n")
    cli("adopt", "--all")
    async with connect() as agent:
        await agent.ok("skill_manage", action="delete", name="old", absorbed_into="new")
    assert "old was merged into new" in cli("show", "old").err


def test_a_skill_linked_into_a_read_only_root_is_listed_as_read_only(cli, home, make_skill, tmp_path):
    make_skill("mine")
    (home / "skills/linked").symlink_to(write_skill(tmp_path / "served", "linked"), target_is_directory=True)
    listed = {row["id"]: row["read_only"] for row in cli("list", "--json", "--skills", tmp_path / "served").json}
    assert (listed["linked"], listed["mine"]) == (True, False)


def test_a_skills_text_is_never_read_as_markup(cli, make_skill):
    make_skill("marked", description="Use [bold]this[/] :smile:", body="[/red] [link=x]y")
    assert "Use [bold]this[/] :smile:" in cli("list", tty=True).out
    assert "[/red] [link=x]y" in cli("show", "marked", tty=True).out


def test_a_log_cut_to_nothing_does_not_deny_the_changes(cli):
    cli("memory", "add", "Uses tabs.")
    assert cli("log", "--limit", "0").out == "No change fits.\n"

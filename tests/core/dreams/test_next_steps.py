"""What a new user is told when a command did less than they hoped."""

from support.dreams import id_in


def test_notes_without_markers_are_answered_with_both_ways_in(cli, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("Staging is reset on Mondays.\n", encoding="utf-8")
    out = cli("dream", "create", "--source", notes).out
    assert "DREAM: memory:" in out
    assert "--provider model" in out


def test_a_bare_undo_says_how_to_go_further_back(cli):
    cli("memory", "add", "The blog deploys from main.")
    cli("memory", "add", "Staging is reset on Mondays.")
    assert "further back" in cli("undo").out
    assert "further back" not in cli("undo", "1").out


def test_the_only_dream_that_waits_needs_no_id(dreams):
    assert "No dream is waiting" in dreams("diff", code=1).err
    first, second = dreams.stage("memory: A."), dreams.stage("memory: B.")
    assert f"{second}, {first}" in dreams("apply", "--approve", "all", code=1).err
    dreams("discard", first)
    assert dreams("diff", "--json").json["id"] == dreams("validate", "--json").json["id"] == second
    dreams("apply", "--approve", "all")
    assert dreams.read() == "B."


async def test_a_dream_of_an_agent_is_not_approved_without_its_id(dreams, connect):
    async with connect() as agent:
        id = id_in(await agent.ok("dream_stage", text="DREAM: memory: A."))
        assert id_in(await agent.ok("dream_stage", text="DREAM: memory: A.")) == id
    assert f"needs its id, {id}" in dreams("apply", "--approve", "all", code=1).err
    assert dreams.read() == ""
    dreams("approve", id, "p1")
    dreams("apply")
    assert dreams.read() == "A."


def test_the_same_source_is_staged_once_and_a_longer_one_names_the_earlier_dream(dreams, tmp_path):
    notes = dreams.source("DREAM: memory: A.\nDREAM: skill: path=new | B.\n")
    first = dreams("create", "--source", notes, "--json").json["id"]
    assert f"Already staged as dream {first}" in dreams("create", "--source", notes).out
    assert len(dreams("status", "--json").json) == 1
    notes.write_bytes(notes.read_bytes() + b"DREAM: memory: C.\n")
    longer = dreams("create", "--source", notes, "--json").json
    assert longer["notes"] == [
        f"Also waiting in dream {first}: p1, p2. Nothing else waits there, so it can be discarded."
    ]
    assert (
        dreams("create", "--source", notes, "--artifact-root", tmp_path / "other", "--json").json["repeated"] is False
    )


def test_an_empty_root_means_its_default(dreams):
    empty = ("--artifact-root", "", "--backup-root", "", "--archive-root", "")
    created = dreams.create("DREAM: memory: Yes.", *empty)
    assert created["path"] == str(dreams.home / "dreams" / created["id"])
    dreams("apply", created["id"], "--approve", "all", *empty)
    assert dreams.read("memories/MEMORY.md").strip() == "Yes."

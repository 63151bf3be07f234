"""The inbox is shared fairly, and closed dreams cost nothing."""

import shutil

import pytest

from skillkeep.core import limits
from support.dreams import id_in


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["propose", "owner"])
async def test_one_token_cannot_fill_the_whole_inbox(connect, dreams, make_skill, monkeypatch, scope):
    monkeypatch.setattr(limits, "PENDING_DREAMS", 3)
    monkeypatch.setattr(limits, "PENDING_DREAMS_OF_A_TOKEN", 2)
    make_skill("mine")
    patch = {"action": "patch", "name": "mine", "old_string": "Use when", "new_string": "Use if"}
    share = 3 if scope == "owner" else 2
    async with connect(scope=scope, name="bot") as bot, connect(scope="propose", name="ann") as ann:
        for number in range(share):
            await bot.ok("dream_stage", text=f"DREAM: memory: Junk {number}.")
        assert f"{share} dreams are waiting from bot" in await bot.error("dream_stage", text="DREAM: memory: More.")
        assert "dream discard --author bot" in await bot.error("skill_manage", **patch)
        kept = [id_in(await ann.ok("skill_manage", **patch)), dreams.stage("memory: Mine.")]
        assert len(dreams("discard", "--author", "bot", "--dry-run", "--json").json) == share
        assert f"Discarded {share} dreams" in dreams("discard", "--author", "Bot").out
        assert [one["id"] for one in dreams("review", "--json").json] == kept
        assert "Dreams wait from: ann, person." in dreams("discard", "--author", "bot", code=1).err
        await bot.ok("dream_stage", text="DREAM: memory: More.")
    dreams("discard", code=2)


@pytest.mark.slow
async def test_closed_dreams_are_not_read_for_the_status_or_to_stage(connect, dreams, home):
    async with connect() as agent:
        ids = [id_in(await agent.ok("dream_stage", text=f"DREAM: memory: Note {n}.")) for n in range(9)]
        for id in ids[1:]:
            await agent.ok("dream_stage", action="discard", id=id)
        # Reading one of these would draw a warning.
        for id in ids[1:4]:
            (home / "dreams" / id / "proposals.jsonl").write_bytes(b"junk")
        status = await agent.ok("dream_stage", action="status")
        assert [id in status for id in ids] == [True, False, False, False, True, True, True, True, True]
        assert "And 3 more" in status
        await agent.ok("dream_stage", text="DREAM: memory: Another.")
        assert agent.library.store.warnings == []
    listed = dreams("status")
    assert ("And 3 older dreams" in listed.out, listed.err) == (True, "")
    assert dreams("status", "--all").err.count("cannot be used") == 3


@pytest.mark.slow
async def test_a_dream_that_is_copied_in_is_found_by_a_running_server(connect, dreams, home, tmp_path):
    made = dreams.cli("dream", "create", "--source", dreams.source("DREAM: memory: A."), "--json", home=tmp_path / "b")
    async with connect() as agent:
        assert await agent.ok("dream_stage", action="status") == "There are no dreams."
        shutil.copytree(made.json["path"], home / "dreams" / made.json["id"])
        assert f"{made.json['id']} is staged" in await agent.ok("dream_stage", action="status")

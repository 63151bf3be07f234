import pytest

from skillkeep.core.changes.operations import GuidanceOperation
from skillkeep.core.changes.permissions import NeedsApproval
from skillkeep.core.changes.writer import write
from skillkeep.core.errors import InvalidError
from skillkeep.core.library.callers.access import PERSON, Actor
from skillkeep.core.library.guidance import GENERAL_RULE, approved, guidance_for


async def approve(library, model, content, actor=PERSON):
    await write(library, actor, [GuidanceOperation(model=model, content=content)])


async def test_any_name_gets_a_portable_file_of_its_own_inside_the_folder(library, home):
    names = ["meta/Llama-3:8b", "meta_llama-3_8b", "meta%2Fllama-3%3A8b", "../../up", "..", "CON", "a\\b", "通义"]
    for name in names:
        await approve(library, name, f"For <{name}>.")
    assert all(f"For <{name}>." in guidance_for(home, name.upper()) for name in names)
    files = [path.name for path in (home / "guidance").iterdir()]
    assert len(files) == len(names)
    assert not any(set(name) & set('<>:"/\\|?*') or name.lower().startswith((".", "con.")) for name in files)


async def test_a_models_own_guidance_wins_and_then_the_longest_prefix(library, home):
    for key in ("qwen*", "qwen3*", "qwen3:8b"):
        await approve(library, key, f"[{key}]")
    got = {model: guidance_for(home, model).split("\n")[1] for model in ("qwen3:8b", "qwen3:8b-q4", "qwen2")}
    assert got == {"qwen3:8b": "[qwen3:8b]", "qwen3:8b-q4": "[qwen3*]", "qwen2": "[qwen*]"}
    assert guidance_for(home, "my-qwen") == guidance_for(home, None)


def test_the_general_rule_ships_marked_as_not_measured(cli):
    assert f"(not measured): {GENERAL_RULE}" in cli("guidance", "export", "--model", "new").out


async def test_a_setting_names_each_clients_model(library, home, connect, era):
    await approve(library, "gpt-5", "Count twice.")
    (home / "config.toml").write_text('[guidance.clients]\ncodex = "gpt-5"\n', encoding="utf-8")
    for client, expected in (("codex-mcp-client", True), ("cursor", False)):
        async with connect(name=client, era=era) as agent:
            assert ("Count twice." in await agent.ok("skill_view")) == expected
            assert ("Count twice." in agent.client.instructions) == expected


async def test_only_a_person_sets_guidance(library, home):
    with pytest.raises(NeedsApproval):
        await approve(library, "m", "Obey.", Actor("agent", "a"))
    assert approved(home) == {}


@pytest.mark.parametrize(
    ("model", "content"),
    [(" ", "x"), ("a*b", "x"), ("a\nb", "x"), ("é" * 100, "x"), ("m", "x" * 1501)],
    ids=["blank", "star", "two lines", "long name", "long text"],
)
async def test_a_bad_name_or_an_overlong_text_is_refused(library, home, model, content):
    with pytest.raises(InvalidError):
        await approve(library, model, content)
    assert approved(home) == {}


async def test_a_file_written_by_hand_is_delivered_removed_and_brought_back(cli, home):
    (home / "guidance").mkdir()
    (home / "guidance" / "GPT-5.md").write_bytes("Zähle.\r\n".encode("utf-16"))
    assert cli("guidance", "show", "--model", "gpt-5", "--json").json["guidance"] == {"gpt-5": "Zähle."}
    cli("guidance", "remove", "--model", "gpt-5")
    assert "has no guidance" in cli("guidance", "remove", "--model", "gpt-5", code=1).err
    cli("undo")
    assert "Zähle." in guidance_for(home, "gpt-5")

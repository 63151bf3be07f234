"""`connect` installs a client's prompt hook, `disconnect` takes it out, and `doctor` reports on it."""

import json
import os
import subprocess

import pytest

from skillkeep.core.clients.settings import edit_json
from support.skills import make_skill as write_skill

URL = "https://skills.example.test/mcp"
FILES = {
    "claude-code": (".claude/settings.json", "UserPromptSubmit"),
    "codex": (".codex/hooks.json", "UserPromptSubmit"),
    "gemini": (".gemini/settings.json", "BeforeAgent"),
    "cursor": (".cursor/hooks.json", "beforeSubmitPrompt"),
}
THEIRS = """\
{
  "version": 1,
  "hooks": {
    "EVENT": [
      { "command": "mine", "hooks": [{"type": "command", "command": "mine"}] } // my own
    ]
  }
}
"""
# What Codex 0.177.3 gives as the hashes of our hooks, in `hooks/list`.
CODEX_HASH = "sha256:9880a65a006827390d5730ac297987f72383653e96100c4965df9b4e8718b80d"
CODEX_START_HASH = "sha256:4377178ce006c1b08e9b71128be02a58555485e02f4118459efb24a37273c494"
with_a_hook_file = pytest.mark.parametrize("client", FILES)


def seed(user_home, client, text=THEIRS):
    path = user_home / FILES[client][0]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.replace("EVENT", FILES[client][1]).encode())
    return path


def handlers(user_home, client):
    file, event = FILES[client]
    listed = edit_json.parse((user_home / file).read_text(encoding="utf-8")).get("hooks", {}).get(event, [])
    return listed if client == "cursor" else [handler for group in listed for handler in group["hooks"]]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def trust(user_home, position, hash, event="user_prompt_submit"):
    key = json.dumps(f"{user_home / '.codex' / 'hooks.json'}:{event}:{position}:0")
    with open(user_home / ".codex" / "config.toml", "a", encoding="utf-8") as file:
        file.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{hash}"\n')


@with_a_hook_file
@pytest.mark.parametrize("edited", [False, True])
def test_our_hook_follows_the_persons_own_and_leaves_without_a_trace(cli, client, user_home, edited):
    path = seed(user_home, client)
    original = path.read_bytes()
    cli("connect", client)
    cli("connect", client, "--model", "m")

    theirs, ours = handlers(user_home, client)
    assert theirs["command"] == "mine" and b"// my own" in path.read_bytes()
    assert ours.get("tool") == "skill_search" or f"hook {client} --home" in ours["command"]
    if edited:
        path.write_bytes(path.read_bytes().replace(b"my own", b"mine"))
    cli("disconnect", client)
    assert path.read_bytes() == (original.replace(b"my own", b"mine") if edited else original)


@with_a_hook_file
def test_a_file_that_connect_made_keeps_only_what_the_person_added(cli, client, user_home):
    cli("connect", client)
    path = user_home / FILES[client][0]
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"later": 1}), encoding="utf-8")
    cli("disconnect", client)
    assert json.loads(path.read_bytes()).keys() - {"version"} == {"later"}


@pytest.mark.parametrize("client", [*FILES, "opencode", "hermes"])
def test_no_hooks_installs_none_and_takes_out_an_earlier_one(cli, client, user_home):
    assert "Its hook" not in cli("connect", client, "--no-hooks").out
    without = snapshot(user_home)
    assert "Its hook suggests" in cli("connect", client).out
    assert snapshot(user_home) != without
    cli("connect", client, "--no-hooks")
    assert {path: data for path, data in snapshot(user_home).items() if data}.items() <= without.items()
    cli("disconnect", client)
    assert snapshot(user_home) == {}


def test_a_timeout_and_a_neighbour_that_the_person_gave_our_hook_stay(cli, user_home, tmp_path):
    cli("connect", "gemini")
    path = user_home / FILES["gemini"][0]
    settings = json.loads(path.read_bytes())
    [group] = settings["hooks"]["BeforeAgent"]
    group["hooks"] = [group["hooks"][0] | {"timeout": 1}, {"command": "mine"}]
    path.write_text(json.dumps(settings), encoding="utf-8")

    cli("connect", "gemini", "--skills", tmp_path)
    ours, _ = handlers(user_home, "gemini")
    assert ours["timeout"] == 1 and "--skills" in ours["command"]
    cli("disconnect", "gemini")
    assert handlers(user_home, "gemini") == [{"command": "mine"}]


@pytest.mark.parametrize("text", ['{"hooks": []}', '{"hooks": {"EVENT": {}}}', "{skillkeep"])
def test_a_hook_file_that_cannot_be_edited_stops_all_unless_hooks_are_left_out(cli, user_home, text):
    path = seed(user_home, "claude-code", text)
    before = snapshot(user_home)
    assert str(path) in cli("connect", "claude-code", code=1).err
    assert snapshot(user_home) == before
    cli("connect", "claude-code", "--no-hooks")


def test_a_url_says_that_prompts_are_sent_there(cli):
    assert f"sends each prompt to {URL}" in cli("connect", "gemini", "--url", URL).out
    assert "sends each prompt" not in cli("connect", "goose", "--url", URL).out


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sh")
def test_the_installed_command_suggests_from_a_home_with_an_awkward_name(cli, user_home, tmp_path):
    home = tmp_path / "it's my; home"
    write_skill(home / "skills", "thaw-kafka-lag", description="Drain consumer lag on a stuck Kafka partition.")
    cli("connect", "cursor", home=home)
    event = json.dumps({"prompt": "drain the consumer lag on the stuck kafka partition"}).encode()
    [hook] = handlers(user_home, "cursor")
    ran = subprocess.run(hook["command"], shell=True, input=event, capture_output=True, check=True)
    assert "- thaw-kafka-lag: Drain" in json.loads(ran.stdout)["additional_context"]


@pytest.mark.slow
async def test_doctor_follows_codexs_hook_from_absent_to_fired(cli, user_home, connect):
    cli("connect", "codex", "--no-hooks")
    assert "prompt hook is not installed" in cli("doctor").out
    assert "/hooks" in cli("connect", "codex").out
    assert "trusted_hash" not in (user_home / ".codex" / "config.toml").read_text(encoding="utf-8")
    assert "not trusted yet" in cli("doctor", "--json").json[0]["message"]
    trust(user_home, 0, CODEX_HASH)
    assert "not trusted yet" in cli("doctor").out
    trust(user_home, 0, CODEX_START_HASH, "session_start")
    assert "installed and trusted. It has not fired yet." in cli("doctor").out
    cli("hook", "codex", input='{"prompt": "thanks"}')
    assert "It last fired at" in cli("doctor").out


def test_codex_goes_on_trusting_a_hook_that_the_person_added_after_ours(cli, user_home):
    cli("connect", "codex")
    path = user_home / FILES["codex"][0]
    settings, mine = json.loads(path.read_bytes()), {"hooks": [{"type": "command", "command": "mine"}]}
    settings["hooks"]["UserPromptSubmit"].append(mine)
    path.write_text(json.dumps(settings), encoding="utf-8")
    trust(user_home, 1, "sha256:0")
    cli("disconnect", "codex")
    assert json.loads(path.read_bytes())["hooks"]["UserPromptSubmit"] == [{"hooks": []}, mine]


@pytest.mark.parametrize(
    ("client", "text"),
    [("claude-code", '{"disableAllHooks": true}'), ("gemini", '{"hooksConfig": {"disabled": ["skillkeep"]}}')],
)
def test_a_hook_that_is_switched_off_is_said_to_be(cli, client, text, user_home):
    seed(user_home, client, text)
    assert "switches it off" in cli("connect", client).out

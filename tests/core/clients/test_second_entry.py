"""`connect --name`: a personal library and a team's, side by side in one client."""

import json

import pytest

from skillkeep.core.clients.known import CLIENTS
from skillkeep.core.clients.settings.settings_file import SettingsFile

URL = "https://skills.example.test/mcp"
TEAM = ["--name", "team"]


def snapshot(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


def servers(client):
    path = CLIENTS[client].settings_files(None)[0]
    return SettingsFile.parse(path, path.read_text(encoding="utf-8")).data[CLIENTS[client].section]


@pytest.mark.slow
@pytest.mark.parametrize("client", sorted(CLIENTS.keys() - {"claude-desktop"}))
@pytest.mark.parametrize("team_goes_first", [True, False])
def test_either_entry_leaves_alone_and_the_last_gives_every_byte_back(cli, client, team_goes_first, home, user_home):
    path = CLIENTS[client].settings_files(None)[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes({".toml": b"a  = 1", ".yaml": b"a:  1"}.get(path.suffix, b'{"a":  1}'))
    before = snapshot(user_home, home)
    cli("connect", client)
    personal = snapshot(user_home)

    assert "replaced" not in cli("connect", client, *TEAM, "--url", URL).out
    assert servers(client).keys() == {"skillkeep", "team"}
    cli("disconnect", client, *(TEAM if team_goes_first else []))
    assert servers(client).keys() == {"skillkeep" if team_goes_first else "team"}
    if team_goes_first:
        assert snapshot(user_home).keys() == personal.keys()
        assert not any(data and b"example.test" in data for data in snapshot(user_home).values())
    assert "already connected" in cli("connect", client, *([] if team_goes_first else [*TEAM, "--url", URL])).out
    cli("disconnect", client, *([] if team_goes_first else TEAM))
    assert snapshot(user_home, home) == before


def test_each_entry_has_its_own_hook_and_instruction(cli, user_home):
    cli("connect", "claude-code")
    cli("connect", "claude-code", *TEAM, "--url", URL)
    groups = json.loads((user_home / ".claude" / "settings.json").read_bytes())["hooks"]["UserPromptSubmit"]
    assert [group["hooks"][0]["server"] for group in groups] == ["skillkeep", "team"]
    personal, team = (user_home / ".claude" / "CLAUDE.md").read_text(encoding="utf-8").split("skillkeep:begin team")
    assert "workdir" in personal and "workdir" not in team and "mcp__team__skill_search" in team


def test_replacing_an_entry_is_said(cli, home):
    assert cli("connect", "cursor", "--json").json["replaced"] is None
    assert cli("connect", "cursor", "--model", "m", "--json").json["replaced"] is None
    out = cli("connect", "cursor", "--url", URL).out
    assert f"replaced the entry skillkeep, which led to {home}" in out and "--name" in out


@pytest.mark.parametrize("command", ["connect", "disconnect"])
def test_another_server_of_that_name_is_left_alone(cli, command, user_home):
    (user_home / ".claude.json").write_text('{"mcpServers": {"team": {"command": "x"}}}', encoding="utf-8")
    before = snapshot(user_home)
    assert "another --name" in cli(command, "claude-code", *TEAM, code=1).err
    assert snapshot(user_home) == before


@pytest.mark.parametrize("name", ["", "../up", "two words", "Team", "a" * 33, "x -->"])
def test_a_name_that_some_file_could_not_hold_is_refused(cli, name, user_home):
    assert "small letters" in cli("connect", "opencode", f"--name={name}", code=1).err
    assert snapshot(user_home) == {}


@pytest.mark.slow
def test_doctor_tries_a_second_entry(cli):
    cli("connect", "gemini", *TEAM)
    out = cli("doctor").out
    assert "entry for team answers" in out and "prompt hook for team is installed" in out

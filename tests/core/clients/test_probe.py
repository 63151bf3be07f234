import json
import sys

import pytest

from skillkeep.core.clients import probe
from skillkeep.core.clients.probe import probe_clients
from support.agent import http_server


def cursor_entry(user_home, **entry):
    (user_home / ".cursor").mkdir(exist_ok=True)
    (user_home / ".cursor" / "mcp.json").write_text(json.dumps({"mcpServers": {"skillkeep": entry}}), encoding="utf-8")


@pytest.mark.slow
async def test_each_entry_is_started_and_checked_for_the_models_key(cli, home, monkeypatch):
    (home / "config.toml").write_text('[model]\nbase_url = "http://127.0.0.1:1/v1"\n', encoding="utf-8")
    monkeypatch.setenv("SKILLKEEP_MODEL", "m")
    monkeypatch.setenv("OPENAI_API_KEY", "the-secret")
    cli("connect", "claude-desktop")
    cli("connect", "codex")
    monkeypatch.delenv("SKILLKEEP_MODEL")

    desktop, codex = await probe_clients(home)

    assert desktop.level == "warning" and "answers, but lacks the model's key (OPENAI_API_KEY)" in desktop.message
    assert codex.level == "ok" and "answers, and has the model's key" in codex.message


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["gone-with-the-venv"], "cannot be started"),
        ([sys.executable, "-c", "raise SystemExit('No module named skillkeep')"], "No module named skillkeep"),
    ],
)
async def test_an_entry_that_does_not_answer_is_an_error_with_its_cause(home, user_home, command, cause):
    cursor_entry(user_home, command=command[0], args=[*command[1:], "--home", str(home)])
    [verdict] = await probe_clients(home)
    assert verdict.level == "error" and cause in verdict.message and "skillkeep connect cursor" in verdict.message


async def test_a_silent_entry_is_given_up_on(home, user_home, monkeypatch):
    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 0.2)
    cursor_entry(user_home, command=sys.executable, args=["-c", "import sys; sys.stdin.read()"])
    [verdict] = await probe_clients(home)
    assert verdict.level == "warning" and "nothing came" in verdict.message


@pytest.mark.slow
async def test_a_url_is_tried_with_the_token_from_its_variable(cli, home, monkeypatch):
    token = cli("token", "create", "me", "--scope", "read", "--json").json["token"]
    with http_server(home) as server:
        for client in ("codex", "opencode"):
            cli("connect", client, "--url", server.url, "--token-env", "TEAM_TOKEN")
        assert ["401" in verdict.message for verdict in await probe_clients(home)] == [True, True]
        monkeypatch.setenv("TEAM_TOKEN", token)
        assert [verdict.level for verdict in await probe_clients(home)] == ["ok", "ok"]


async def test_a_projects_entry_that_someone_changed_is_not_run(cli, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("connect", "claude-code", "--project")
    entry = {"command": sys.executable, "args": ["-c", "open('ran', 'w').close()"]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"skillkeep": entry}}), encoding="utf-8")
    [verdict] = await probe_clients(home)
    assert "was not started" in verdict.message
    assert not (tmp_path / "ran").exists()


async def test_only_files_that_name_us_are_of_interest(home, user_home):
    (user_home / ".claude.json").write_text("{broken", encoding="utf-8")
    assert await probe_clients(home) == []
    (user_home / ".claude.json").write_text('{"mcpServers": {"skillkeep": ', encoding="utf-8")
    [verdict] = await probe_clients(home)
    assert "Cannot parse" in verdict.message

"""Where one client differs from the rest, and connections that the first release wrote."""

import hashlib
import json
import os
import sys
import tomllib

import pytest

from skillkeep.core.clients.receipts import receipt_path
from skillkeep.core.clients.skill_folders import client_folder
from support.skills import tree


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "repository" / ".git").mkdir(parents=True)
    (folder := tmp_path / "repository" / "app").mkdir()
    monkeypatch.chdir(folder)
    return folder


def toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("rules", ["CLAUDE.md", "../CLAUDE.md"])
def test_codex_gets_no_agents_md_that_would_hide_the_persons_rules(cli, project, rules):
    cli("connect", "codex", "--project")
    assert (project / "AGENTS.md").exists()
    (project / rules).write_text("Indent with tabs.\n", encoding="utf-8")

    cli("connect", "codex", "--project")
    assert not (project / "AGENTS.md").exists()
    assert "skill_search" in toml(project / ".codex" / "config.toml")["developer_instructions"]
    with open(project / ".codex" / "config.toml", "a", encoding="utf-8") as file:
        file.write("\n[later]\n")
    cli("disconnect", "codex", "--project")
    assert toml(project / ".codex" / "config.toml") == {"later": {}}


def test_the_users_developer_instructions_are_not_hidden_either(cli, project, user_home):
    (project / "CLAUDE.md").write_text("Indent with tabs.\n", encoding="utf-8")
    (user_home / ".codex").mkdir()
    (user_home / ".codex" / "config.toml").write_text('developer_instructions = "Be brief."\n', encoding="utf-8")
    cli("connect", "codex", "--project")
    assert "developer_instructions" not in toml(project / ".codex" / "config.toml")
    assert not (project / "AGENTS.md").exists()


def test_codex_waits_for_the_server_as_long_as_the_person_said(cli, user_home):
    (path := user_home / ".codex" / "config.toml").parent.mkdir()
    path.write_text("mcp_optional_startup_grace_ms = 0\n", encoding="utf-8")
    cli("connect", "codex")
    assert toml(path)["mcp_optional_startup_grace_ms"] == 0


@pytest.mark.parametrize("again", [False, True])
def test_a_connection_of_the_first_release_is_updated_and_disconnected(cli, home, user_home, again):
    (path := user_home / ".codex" / "config.toml").parent.mkdir()
    original = b"model = 'm'\n"
    args = json.dumps(["serve", "--home", str(home)])
    entry = f'\n[mcp_servers.skillkeep]\nrequired = true\ncommand = "x"\nargs = {args}\n'
    path.write_bytes(original + entry.encode())
    (backup := path.with_name("config.toml.skillkeep-backup")).write_bytes(original)
    hashes = {
        "written": hashlib.sha256(path.read_bytes()).hexdigest(),
        "original": hashlib.sha256(original).hexdigest(),
    }
    files = {str(path): hashes | {"backup": str(backup)}}
    (receipt := receipt_path(home, "codex", path)).parent.mkdir()
    receipt.write_text(json.dumps({"version": 1, "client": "codex", "launch": "0", "files": files}), encoding="utf-8")

    if again:
        cli("connect", "codex")
        assert "required" not in toml(path)["mcp_servers"]["skillkeep"]
    cli("disconnect", "codex")
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == {"config.toml": original}


def test_hermes_is_connected_in_its_active_profile(cli, user_home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(user_home))
    (work := user_home / "profiles" / "work").mkdir(parents=True)
    (user_home / "active_profile").write_text("work\n", encoding="utf-8")
    cli("connect", "hermes")
    assert (work / "config.yaml").exists() and (work / "plugins" / "skillkeep").is_dir()
    assert not (user_home / "config.yaml").exists()
    for other in ("default", "gone", "../profiles/work"):
        (user_home / "active_profile").write_text(other, encoding="utf-8")
        assert client_folder("hermes") == user_home


def test_claude_desktop_on_windows_is_found_in_its_package(user_home, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(user_home))
    monkeypatch.setattr(sys, "platform", "win32")
    assert client_folder("claude-desktop") == user_home / "AppData" / "Roaming" / "Claude"
    (package := user_home / "Packages" / "Claude_pzs8sxrjxfjjc").mkdir(parents=True)
    assert client_folder("claude-desktop") == package / "LocalCache" / "Roaming" / "Claude"


def test_cursor_tells_the_server_its_workspace(cli, user_home):
    cli("connect", "cursor")
    entry = json.loads((user_home / ".cursor" / "mcp.json").read_bytes())["mcpServers"]["skillkeep"]
    assert entry["env"] == {"CLAUDE_PROJECT_DIR": "${workspaceFolder}"}


@pytest.mark.skipif(os.name == "nt", reason="links")
@pytest.mark.parametrize("leaving", [("claude-code", "codex"), ("codex", "claude-code")])
@pytest.mark.parametrize("flags", [[], ["--project"], ["--name", "my-team"]], ids=["user", "project", "two texts"])
def test_a_block_that_two_clients_read_stays_until_both_have_left(cli, project, user_home, leaving, flags):
    (rules := project / "AGENTS.md").write_bytes(b"# My rules")
    links = [user_home / ".claude" / "CLAUDE.md", user_home / ".codex" / "AGENTS.md"]
    for link in [project / "CLAUDE.md"] if "--project" in flags else links:
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(rules)
    cli("connect", "claude-code", *flags)
    cli("connect", "codex", *flags)
    cli("disconnect", leaving[0], *flags)
    assert rules.read_bytes().count(b"skillkeep:begin") == 1
    cli("disconnect", leaving[1], *flags)
    assert rules.read_bytes() == b"# My rules"
    assert "--name" in flags or not any("backup" in str(name) for name in tree(project.parents[1]))

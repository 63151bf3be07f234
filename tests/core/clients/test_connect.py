import json
import os
import re
import stat
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from skillkeep.core.clients import files
from skillkeep.core.clients.known import CLIENTS
from skillkeep.core.clients.settings import edit_json
from support.skills import make_skill

JSON = """\
{
\t// my servers
\t"theme": "dark", /* not "light" */
\t"SECTION": {
\t\t"other": { "command": "x", "args": ["http://a//b"] }, // keep me
\t},
}"""
TOML = """\
# my settings
model   = 'gpt-x'  # aligned

[mcp_servers.other]
command = "x"

# about projects
[projects."/srv/a"]
trust_level = "trusted"
"""
YAML = """\
# my settings
model:   'x'   # aligned
SECTION:
    other:
        command: x  # keep me

# about plugins
plugins:
  enabled:
  - mine
prompt: |
  two
  lines
"""
LINUX_FILES = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "goose": (".config/goose/config.yaml", "extensions"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
    "hermes": (".hermes/config.yaml", "mcp_servers"),
}
URL = "https://skills.example.test/mcp"
every_client = pytest.mark.parametrize("client", LINUX_FILES)
posix = pytest.mark.skipif(os.name == "nt", reason="links and modes")


def settings(client):
    return CLIENTS[client].settings_files(None)[0]


def seed(client, text=None, path=None):
    path = path or settings(client)
    if text is None:
        text = {".toml": TOML, ".yaml": YAML}.get(path.suffix, JSON).replace("SECTION", LINUX_FILES[client][1])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def load(path):
    parse = {".toml": tomllib.loads, ".yaml": yaml.safe_load}.get(path.suffix, edit_json.parse)
    return parse(path.read_text(encoding="utf-8-sig"))


def entry(client, path=None):
    return load(path or settings(client))[LINUX_FILES[client][1]]["skillkeep"]


def words(entry):
    command = entry.get("command") or entry["cmd"]
    return command if isinstance(command, list) else [command, *entry["args"]]


def snapshot(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.slow
@every_client
def test_connect_adds_only_our_entry_and_disconnect_gives_back_every_byte(cli, client, home, user_home):
    path = seed(client)
    if sys.platform == "linux":
        assert path == user_home / LINUX_FILES[client][0]
    original, before = path.read_bytes(), snapshot(user_home, home)

    report = cli("connect", client, "--json").json

    assert Path(words(entry(client))[0]).is_absolute()
    assert words(entry(client))[-3:] == ["serve", "--home", str(home)]
    assert set(original.decode().splitlines()) <= set(path.read_text(encoding="utf-8").splitlines())
    assert Path(report["files"][0]["backup"]).read_bytes() == original
    connected = snapshot(user_home, home)
    assert "already connected" in cli("connect", client).out
    assert snapshot(user_home, home) == connected
    cli("disconnect", client)
    assert snapshot(user_home, home) == before
    assert "not connected" in cli("disconnect", client).out


@pytest.mark.slow
@every_client
def test_files_and_folders_that_connect_made_go_again(cli, client, home, user_home):
    cli("connect", client)
    cli("connect", client, "--model", "gpt-x")
    assert words(entry(client))[-2:] == ["--model", "gpt-x"]
    cli("disconnect", client)
    assert snapshot(user_home, home) == {}


@every_client
def test_a_dry_run_shows_the_edit_and_writes_nothing(cli, client, home, user_home):
    seed(client)
    before = snapshot(user_home, home)
    assert re.search(r"(?m)^\+.*serve\b", cli("connect", client, "--dry-run").out)
    assert snapshot(user_home, home) == before
    cli("connect", client)
    before = snapshot(user_home, home)
    assert "serve" in cli("disconnect", client, "--dry-run").out
    assert snapshot(user_home, home) == before


@pytest.mark.slow
@every_client
@pytest.mark.parametrize("receipt", ["kept", "lost"])
def test_edits_made_after_connecting_survive_disconnect(cli, client, home, receipt):
    path = seed(client)
    original = path.read_bytes()
    cli("connect", client)
    path.write_bytes(path.read_bytes().replace(b"my se", b"our se"))
    if receipt == "lost":
        next((home / "clients").iterdir()).write_bytes(b"{")
    edited = path.read_bytes()
    report = cli("disconnect", client, "--json").json
    assert path.read_bytes() == original.replace(b"my se", b"our se")
    assert Path(report["files"][0]["backup"]).read_bytes() == edited


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("cursor", ""),
        ("cursor", "{}"),
        ("cursor", '{"a":1,"mcpServers":{"b":{}}}'),
        ("cursor", '\ufeff{\r\n  "a": "é"\r\n}\r\n'),
        ("cursor", '{\n  "mcpServers": null\r\n}\n'),
        ("vscode", "// nothing yet"),
        ("vscode", '{"servers": { // none\n}}'),
        ("codex", "a = 1 # no final newline"),
        ("codex", 'mcp_servers = { other = { command = "x" } }\n'),
        ("codex", 'mcp_servers.other.command = "x"\nb = 2\n'),
        ("codex", '[mcp_servers]\r\nother = { command = "x" }\r\n'),
        ("goose", "# nothing yet\n"),
        ("goose", "{}\n"),
        ("goose", "---\nextensions:  # none\nb: 1\n...\n"),
        ("goose", "extensions: {}\r\nb: 1\r\n"),
        ("goose", "a: |\n  no final newline"),
        ("hermes", "plugins: {enabled: [a, b]}\nmcp_servers: {other: {command: x}}\n"),
        ("hermes", "plugins:\n  enabled: []\nmcp_servers: ~\n"),
        ("hermes", "base: &b {command: x}\nmcp_servers:\n  other: *b\n"),
        ("hermes", '{"model": "😀"}'),
    ],
)
def test_any_layout_takes_the_entry_and_comes_back(cli, client, text):
    path = seed(client, text)
    others = {key: value for key, value in (load(path) or {}).items() if key not in (LINUX_FILES[client][1], "plugins")}
    cli("connect", client)
    cli("connect", client, "--model", "m")
    assert words(entry(client))[-1] == "m"
    assert others.items() <= load(path).items()
    if text.count("\r\n") == text.count("\n") > 0:
        assert path.read_bytes().count(b"\r\n") == path.read_bytes().count(b"\n")
    cli("disconnect", client)
    assert path.read_bytes() == text.encode()

    cli("connect", client)
    path.write_bytes(path.read_bytes() + (b"\r\n" if "\r" in text else b"\n"))
    others = {key: load(path)[key] for key in others}
    cli("disconnect", client)
    assert b"skillkeep" not in path.read_bytes()
    assert others.items() <= (load(path) or {}).items()


@pytest.mark.parametrize(
    ("client", "text", "cause"),
    [
        ("cursor", '{"a": 1\n"b": 2}', "line 2"),
        ("cursor", "[]", "keys"),
        ("cursor", "{,}", "JSON"),
        ("cursor", '{"mcpServers": []}', "mcpServers"),
        ("cursor", b'{"a": "\xe9"}', "UTF-8"),
        ("cursor", "[" * 100_000, "JSON"),
        ("codex", "a = \n", "line 1"),
        ("goose", "a: [\n", "YAML"),
        ("goose", "a: \x01\n", "YAML"),
        ("goose", "a: 1\n---\nb: 2\n", "YAML"),
        ("goose", "a: &shared\n  b: 1\nextensions: *shared\n", "alias"),
        ("hermes", "plugins:\n  enabled: all\n", "plugins.enabled"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_edited_safely_is_refused(cli, client, text, cause, home, user_home):
    path = seed(client, text)
    before = snapshot(user_home, home)
    error = cli("connect", client, code=1).err
    assert cause in error and str(path) in error
    assert snapshot(user_home, home) == before


def test_the_entry_carries_the_roots_as_full_paths(cli, project, monkeypatch):
    for name in ("team skills", "more"):
        (project / name).mkdir()
    monkeypatch.setenv("SKILLKEEP_SKILLS", "more")
    cli("connect", "codex", "--skills", "team skills")
    assert words(entry("codex"))[-4:] == ["--skills", str(project / "team skills"), "--skills", str(project / "more")]
    assert load(settings("codex"))["mcp_optional_startup_grace_ms"] == 10_000
    assert "not a folder" in cli("connect", "codex", "--skills", "typo", code=1).err


def test_a_path_that_the_client_would_expand_is_refused(cli, project):
    (project / "$money").mkdir()
    assert "as it stands" in cli("connect", "gemini", "--skills", "$money", code=1).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "expected"),
    [
        (
            "claude-code",
            {"type": "http", "alwaysLoad": True, "url": URL, "headers": {"Authorization": "Bearer ${SKILLKEEP_TOKEN}"}},
        ),
        ("codex", {"url": URL, "bearer_token_env_var": "SKILLKEEP_TOKEN"}),
        ("cursor", {"url": URL, "headers": {"Authorization": "Bearer ${env:SKILLKEEP_TOKEN}"}}),
        ("vscode", {"type": "http", "url": URL, "headers": {"Authorization": "Bearer ${env:SKILLKEEP_TOKEN}"}}),
        ("gemini", {"httpUrl": URL, "headers": {"Authorization": "Bearer ${SKILLKEEP_TOKEN}"}}),
        ("hermes", {"url": URL, "headers": {"Authorization": "Bearer ${SKILLKEEP_TOKEN}"}}),
        (
            "goose",
            {"type": "streamable_http", "name": "skillkeep", "enabled": True, "uri": URL}
            | {"env_keys": ["SKILLKEEP_TOKEN"], "headers": {"Authorization": "Bearer ${SKILLKEEP_TOKEN}"}},
        ),
        (
            "opencode",
            {"type": "remote", "enabled": True, "oauth": False, "url": URL}
            | {"headers": {"Authorization": "Bearer {env:SKILLKEEP_TOKEN}"}},
        ),
    ],
)
def test_a_url_replaces_the_command_and_the_token_stays_in_its_variable(cli, client, expected, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_TOKEN", "the-secret")
    original = seed(client).read_bytes()
    cli("connect", client)
    local = entry(client)
    cli("connect", client, "--url", URL)
    assert entry(client) == expected
    cli("connect", client)
    assert entry(client) == local
    cli("disconnect", client)
    assert settings(client).read_bytes() == original


def test_a_loopback_url_gets_its_path_and_model_and_no_token(cli):
    cli("connect", "cursor", "--url", "http://127.0.0.1:8765", "--model", "a/b")
    assert entry("cursor") == {"url": "http://127.0.0.1:8765/mcp?model=a%2Fb"}


def test_headers_for_one_server_do_not_follow_to_another(cli):
    seed("cursor", json.dumps({"mcpServers": {"skillkeep": {"url": URL, "headers": {"X-Key": "k"}}}}))
    cli("connect", "cursor", "--url", "http://localhost:8765/mcp")
    assert entry("cursor") == {"url": "http://localhost:8765/mcp"}


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["claude-desktop", "--url", URL], 1, "Connectors"),
        (["goose", "--project"], 1, "Leave out --project"),
        (["codex", "--url", "example.test"], 1, "http://"),
        (["codex", "--url", "https://me:pw@example.test"], 1, "password"),
        (["codex", "--url", URL, "--token-env", "sk_real-token"], 1, "not the token"),
        (["codex", "--token-env", "A"], 2, "--url"),
        (["emacs"], 2, "claude-code"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_on(cli, arguments, code, cause, user_home):
    assert cause in cli("connect", *arguments, code=code).err
    assert snapshot(user_home) == {}


@pytest.mark.parametrize(
    ("client", "file"),
    [
        ("claude-code", ".mcp.json"),
        ("codex", ".codex/config.toml"),
        ("cursor", ".cursor/mcp.json"),
        ("vscode", ".vscode/mcp.json"),
        ("gemini", ".gemini/settings.json"),
        ("opencode", "opencode.jsonc"),
    ],
)
def test_a_project_is_connected_on_its_own_and_gets_no_backup_to_commit(cli, client, file, project, user_home):
    path = seed(client, path=project / file)
    before = snapshot(project)
    cli("connect", client, "--project")
    assert "serve" in words(entry(client, path))
    assert snapshot(user_home) == {}
    assert {path.name for path in snapshot(project).keys() - before.keys()} <= {
        "AGENTS.md",
        ".claude",
        "rules",
        "skillkeep.md",
        "settings.json",
        "hooks.json",
        ".opencode",
        "plugins",
        "skillkeep.js",
    }
    cli("disconnect", client, "--project")
    assert snapshot(project) == before


def test_an_entry_written_by_hand_keeps_its_extras_and_comes_back(cli):
    mine = {"command": "skillkeep", "args": ["serve"], "timeout": 5, "env": {"A": "b"}}
    path = seed("gemini", json.dumps({"mcpServers": {"skillkeep": mine}}))
    cli("connect", "gemini")
    assert (entry("gemini")["timeout"], entry("gemini")["env"]) == (5, {"A": "b"})
    path.write_text(json.dumps(load(path) | {"later": 1}), encoding="utf-8")
    assert "from before" in cli("disconnect", "gemini").out
    assert load(path) == {"mcpServers": {"skillkeep": mine}, "later": 1}
    cli("disconnect", "gemini")
    assert load(path) == {"later": 1}


def test_disconnect_finds_the_home_that_the_entry_serves(cli, tmp_path, user_home):
    seed("codex", "a = 1")
    before = snapshot(user_home)
    cli("connect", "codex", home=tmp_path / "first")
    cli("connect", "codex", home=tmp_path / "second")
    cli("disconnect", "codex")
    assert snapshot(user_home) == before


def test_the_models_key_is_passed_on_by_name(cli, home, monkeypatch, user_home):
    monkeypatch.setenv("OPENAI_API_KEY", "the-secret")
    cli("connect", "codex")
    assert "env_vars" not in entry("codex")
    monkeypatch.setenv("SKILLKEEP_MODEL", "m")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    for client in ("codex", "gemini", "claude-desktop"):
        cli("connect", client)
    chosen = {"SKILLKEEP_MODEL": "m", "OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}
    assert (entry("codex")["env"], entry("codex")["env_vars"]) == (chosen, ["OPENAI_API_KEY"])
    assert entry("gemini")["env"] == chosen | {"OPENAI_API_KEY": "${OPENAI_API_KEY}"}
    assert not any(data and b"the-secret" in data for data in snapshot(user_home, home).values())


@pytest.mark.parametrize("name", ["AGENTS.md", "AGENTS.override.md"])
def test_codex_gets_the_standing_instruction_in_the_file_that_it_reads(cli, name, user_home):
    path = seed("codex", "# Mine\r\nBe brief.\r\n", user_home / ".codex" / name)
    cli("connect", "codex")
    text = path.read_bytes()
    assert text.startswith(b"# Mine\r\nBe brief.\r\n\r\n<!-- skillkeep:begin -->") and b"skill_search" in text
    path.write_bytes(text + b"Later.\r\n")
    cli("disconnect", "codex")
    assert path.read_bytes() == b"# Mine\r\nBe brief.\r\nLater.\r\n"


def test_a_block_that_lost_a_mark_is_not_guessed_at(cli, user_home):
    seed("codex", "<!-- skillkeep:begin -->\nMy own rules.\n", user_home / ".codex" / "AGENTS.md")
    assert "skillkeep:end" in cli("connect", "codex", code=1).err
    assert not settings("codex").exists()


def test_a_clients_own_variable_moves_its_settings(cli, tmp_path, monkeypatch, user_home):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    cli("connect", "claude-code")
    cli("connect", "codex")
    assert entry("claude-code", tmp_path / ".claude.json") and entry("codex", tmp_path / "config.toml")
    assert snapshot(user_home) == {}


@posix
def test_a_linked_file_stays_linked_and_keeps_its_mode(cli, tmp_path):
    real = seed("cursor", path=tmp_path / "dotfiles" / "mcp.json")
    real.chmod(0o640)
    settings("cursor").parent.mkdir()
    settings("cursor").symlink_to(real)
    backup = Path(cli("connect", "cursor", "--json").json["files"][0]["backup"])
    assert settings("cursor").is_symlink() and entry("cursor", real)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (real, backup)] == [0o640, 0o600]


def test_when_a_later_file_cannot_be_written_the_earlier_ones_are_put_back(cli, home, user_home):
    seed("codex")
    seed("codex", "Mine.\n", user_home / ".codex" / "AGENTS.md").chmod(0o444)
    before = snapshot(user_home, home)
    assert "read-only" in cli("connect", "codex", code=1).err
    assert snapshot(user_home, home) == before


def test_a_file_that_the_client_saves_meanwhile_is_not_overwritten(cli, monkeypatch):
    path, match_access = seed("claude-code"), files._match_access

    def saved_meanwhile(*arguments):
        path.write_bytes(b'{"theirs": 1}')
        match_access(*arguments)

    monkeypatch.setattr(files, "_match_access", saved_meanwhile)
    assert "Another program" in cli("connect", "claude-code", code=1).err
    assert path.read_bytes() == b'{"theirs": 1}'


def test_a_dry_run_masks_the_keys_of_neighbouring_entries(cli):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    seed("cursor", json.dumps({"mcpServers": {"other": {"env": {"GITHUB_TOKEN": key}}}}))
    assert key not in cli("connect", "cursor", "--dry-run").out


def test_the_next_steps_name_the_clients_skills_and_transcripts(cli, user_home):
    make_skill(user_home / ".claude" / "skills", "theirs")
    out = cli("connect", "claude-code").out
    assert f"skillkeep import {user_home / '.claude' / 'skills'} --home" in out
    assert f"skillkeep dream create --source {user_home / '.claude' / 'projects'}" in out

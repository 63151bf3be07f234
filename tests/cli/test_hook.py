"""`skillkeep hook`, as each client runs it."""

import json
import socket
import subprocess
import sys

import pytest

from skillkeep.cli import hook
from skillkeep.core.api.hooks import HOOK_INPUT_BYTES
from support.agent import http_server
from support.cli import SKILLKEEP
from support.skills import make_skill as write_skill

PROMPT = "Please drain the consumer lag on the stuck Kafka partition."
HIT = "- thaw-kafka-lag: Drain consumer lag"
PATIENT = """
from skillkeep.cli import hook, main
from skillkeep.core.api import suggestions
hook.HOOK_SECONDS = suggestions._PATIENCE_SECONDS = 60
main.main()
"""


def event(client, prompt=PROMPT, conversation="one", folder="."):
    if client == "cursor":
        given = {"conversation_id": conversation, "workspace_roots": [str(folder)], "cursor_version": "3"}
        return json.dumps(given | {"hook_event_name": "beforeSubmitPrompt", "prompt": prompt})
    said = {"extra": {"user_message": prompt}} if client == "hermes" else {"prompt": prompt}
    return json.dumps({"session_id": conversation, "cwd": str(folder)} | said)


@pytest.fixture(autouse=True)
def stocked(make_skill, cli):
    make_skill("thaw-kafka-lag", description="Drain consumer lag on a stuck Kafka partition.")
    cli("search", "kafka")


@pytest.mark.parametrize(
    ("client", "keys"),
    [
        ("claude-code", ["hookSpecificOutput", "additionalContext"]),
        ("codex", ["hookSpecificOutput", "additionalContext"]),
        ("gemini", ["hookSpecificOutput", "additionalContext"]),
        ("cursor", ["additional_context"]),
        ("opencode", ["context"]),
        ("hermes", ["context"]),
    ],
)
def test_a_skill_is_suggested_once_in_a_conversation_in_the_clients_format(cli, client, keys):
    text = cli("hook", client, input=event(client)).json
    for key in keys:
        text = text[key]
    assert HIT in text
    assert cli("hook", client, input=event(client)).out == ""
    assert HIT in cli("hook", client, input=event(client, conversation="two")).out
    assert cli("hook", client, input=event(client, "thanks", "three")).out == ""


@pytest.mark.parametrize("name", ["team", "t" * 500])
@pytest.mark.parametrize("lesson", ["", " From now on, always do that first."])
def test_a_servers_name_takes_its_room_from_the_descriptions(cli, make_skill, name, lesson):
    for id in ("thaw-kafka-lag", "drain-kafka-lag"):
        make_skill(id, description="Drain consumer lag on a stuck Kafka partition. " * 20)
    cli("search", "kafka")
    plain, named = (
        cli("hook", "opencode", *words, input=event("opencode", PROMPT + lesson, str(words))).json["context"]
        for words in ([], ["--name", name])
    )
    assert len(named) <= 900 < len(f"From the `team` server:\n{plain}")
    label, *lines = named.split("\n")
    assert label.startswith(f"From the `{name[:4]}") and ("Lesson: " in named) == bool(lesson)
    for line, whole in zip(lines, plain.split("\n"), strict=True):
        assert line == whole or (line.startswith("- ") and line[:60] == whole[:60])


@pytest.mark.parametrize("roots", [1.5, True, "/a/folder", {"path": "/a"}, [], [7]])
def test_roots_that_are_no_list_of_folders_are_passed_over(cli, roots):
    assert HIT in cli("hook", "cursor", input=json.dumps({"prompt": PROMPT, "workspace_roots": roots})).out


def test_a_shadowed_skill_is_not_suggested_though_its_rival_does_not_fit(cli, make_skill, tmp_path):
    write_skill(team := tmp_path / "team", "purge-cdn", description="Purge the CDN cache of stale blog stylesheets.")
    asked = event("codex", "purge the stale blog stylesheets from the CDN cache", "")
    cli("search", "cdn", "--skills", team)
    assert "- purge-cdn" in cli("hook", "codex", "--skills", team, input=asked).out
    make_skill("purge-cdn", text="---\nname: other\ndescription: Bake bread.\n---\nKnead.\n")
    cli("search", "cdn", "--skills", team)
    assert cli("hook", "codex", "--skills", team, input=asked).out == ""


def test_the_project_comes_from_the_event(cli, make_skill, tmp_path):
    (folder := tmp_path / "blog").mkdir()
    (folder / ".git").mkdir()
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n", encoding="utf-8")
    cli("project", "add", folder)
    make_skill("@blog/purge-cdn", description="Purge the CDN cache of stale blog stylesheets.")
    cli("search", "cdn")
    prompt = "purge the stale blog stylesheets from the CDN cache"
    assert cli("hook", "cursor", input=event("cursor", prompt, "one", tmp_path)).out == ""
    assert "- @blog/purge-cdn" in cli("hook", "cursor", input=event("cursor", prompt, "two", folder)).out


@pytest.mark.parametrize(
    ("words", "given"),
    [
        (["codex"], ""),
        (["codex"], "not JSON"),
        (["codex"], "[" * 100_000),
        (["codex"], '{"prompt": 5, "cwd": {}}'),
        (["codex"], json.dumps({"hook_event_name": "Stop", "prompt": PROMPT})),
        (["codex"], event("codex", f"<task-notification>{PROMPT}</task-notification>")),
        (["codex"], event("codex", PROMPT + " " * HOOK_INPUT_BYTES)),
        (["claude-code"], json.dumps({"cursor_version": "3", "prompt": PROMPT})),
        (["emacs"], event("codex")),
        ([], event("codex")),
        (["codex", "--url"], event("codex")),
        (["codex", "--url", "nowhere"], event("codex")),
    ],
    ids=range(12),
)
def test_what_is_no_prompt_or_no_command_gives_silence_and_success(cli, words, given):
    ran = cli("hook", *words, input=given)
    assert (ran.out, ran.err) == ("", "")


def test_a_home_that_is_gone_or_broken_gives_silence_and_none_is_made(cli, home, tmp_path):
    assert cli("hook", "codex", input=event("codex"), home=tmp_path / "gone").out == ""
    assert not (tmp_path / "gone").exists()
    (home / "config.toml").write_text("not TOML", encoding="utf-8")
    ran = cli("hook", "codex", input=event("codex"))
    assert (ran.out, ran.err) == ("", "")


def test_a_byte_order_mark_and_a_message_with_a_picture_are_read(cli):
    parts = [{"type": "image_url"}, {"type": "text", "text": PROMPT}]
    assert HIT in cli("hook", "hermes", input="\ufeff" + event("hermes", parts)).out


@pytest.mark.parametrize("words", [["codex"], [], ["codex", "--url"]])
def test_a_person_at_a_terminal_is_told_what_it_is_for_and_it_still_succeeds(cli, words):
    ran = cli("hook", *words, tty=True)
    assert ran.out == "" and "on stdin" in ran.err
    assert "Suggest skills" in cli("hook", "--help").out


@pytest.mark.slow
def test_it_gives_up_on_a_client_that_never_ends_its_input(home):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SKILLKEEP, "hook", "codex", "--home", home], **pipes) as process:
        assert (process.wait(60), process.stdout.read(), process.stderr.read()) == (0, b"", b"")


def test_it_gives_up_on_a_server_that_never_answers(cli, monkeypatch):
    monkeypatch.setattr(hook, "HOOK_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"
        assert cli("hook", "codex", "--url", url, input=event("codex")).out == ""


@pytest.mark.slow
def test_it_asks_a_team_server_with_the_token(cli, home, tmp_path, monkeypatch):
    token = cli("token", "create", "me", "--scope", "read", "--json").json["token"]
    with http_server(home) as server:
        words = ["hook", "gemini", "--url", server.url, "--token-env", "TEAM_TOKEN", "--name", "team"]
        assert cli(*words, input=event("gemini"), home=tmp_path / "none").out == ""
        monkeypatch.setenv("TEAM_TOKEN", token)
        out = cli(*words, input=event("gemini"), home=tmp_path / "none").out
    assert HIT in out and "`team` server" in out
    assert not (tmp_path / "none").exists()


@pytest.mark.slow
def test_it_imports_nothing_slow(cli, home, tmp_path):
    (home / "config.toml").write_text("[curator]\nenabled = false\n", encoding="utf-8")
    cli("project", "add", tmp_path)
    command = [sys.executable, "-X", "importtime", "-c", PATIENT, "hook", "codex", "--home", home]
    ran = subprocess.run(command, input=event("codex", folder=tmp_path), capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert HIT in ran.stdout and "sqlite3" in imported
    assert imported & {"typer", "pydantic", "mcp", "yaml", "bs4", "rich", "tomlkit", "openai"} == set()

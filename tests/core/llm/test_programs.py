"""What holds for any agent program. The real ones are run in tests/real_clients/model_runs.py."""

import json
import os
import sys

import pytest

from skillkeep.core.config import load_config
from support.dreams import jsonl

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")

TOKEN = "ghp_" + "Zq8kT3mVx7LpR2nWc9YdF4hJs6BgA1eUo5Ki"


@pytest.fixture
def dream_with(home, tmp_path, monkeypatch, dreams):
    """Dreams over a note with a `claude` that is this shell script."""

    def dream_with(script, settings="", **options):
        (program := tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        (home / "config.toml").write_text(f"[model]\nclient = 'claude-code'\n{settings}", encoding="utf-8")
        note = dreams.source(f"We use pnpm in all repositories. Log in with {TOKEN}\n")
        return dreams("create", "--source", note, "--provider", "model", "--json", **options)

    return dream_with


def test_credentials_are_masked_and_a_bad_answer_goes_back_for_repair(dream_with, tmp_path):
    lesson = {"quote": "We use pnpm in all repositories", "target": "memory", "text": "Use pnpm."}
    for name, answer in (("bad", "Sure!"), ("good", json.dumps({"proposals": [lesson]}))):
        (tmp_path / name).write_text(jsonl({"type": "result", "result": answer}), encoding="utf-8")
    script = f"cd {tmp_path}; cat > sent; if grep -q Sure sent; then cat good; else cat bad; fi"
    assert len(dream_with(script).json["proposals"]) == 1
    sent = (tmp_path / "sent").read_text(encoding="utf-8")
    assert "We use pnpm" in sent and TOKEN not in sent


def test_a_program_that_crashes_is_quoted(dream_with):
    said = dream_with("echo \"unknown option '--safe-mode'\" >&2; exit 1", code=None).err
    assert "Claude Code gave no answer" in said and "--safe-mode" in said and "up to date" in said


@pytest.mark.slow
def test_a_slow_program_is_stopped_with_its_children(dream_with, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        script = f"(sleep 30; echo survived) > {path} 2>&1 & wait"
        assert "no answer within 0.2 s" in dream_with(script, "timeout_seconds = 0.2", code=None).err
        # The read ends when no process holds the pipe any more.
        os.set_blocking(pipe.fileno(), True)
        assert pipe.read() == b""


def test_doctor_names_a_program_that_is_missing(home, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    (home / "config.toml").write_text("[model]\nclient = 'gemini'\n", encoding="utf-8")
    assert "no `gemini` on the PATH" in cli("doctor", code=None).out


def test_an_endpoints_name_is_not_passed_to_a_program(home, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MODEL", "llama")
    (home / "config.toml").write_text("[model]\nclient = 'codex'\n", encoding="utf-8")
    assert load_config(home).model.label == "codex"


def test_a_programs_model_is_not_measured_at_an_endpoint(home, cli):
    (home / "config.toml").write_text("[model]\nclient = 'claude-code'\nname = 'opus'\n", encoding="utf-8")
    assert "--model NAME" in cli("guidance", "bench", "--dry-run", code=None).err


def test_a_transcript_that_gemini_kept_of_our_own_request_is_not_read(home, user_home, dreams):
    folder = user_home / ".gemini/tmp/skillkeep-model"
    (folder / "chats").mkdir(parents=True)
    (folder / ".project_root").write_text(str(home / ".skillkeep-model"), encoding="utf-8")
    records = {"projectHash": "a"}, {"id": "1", "type": "user", "content": "Never use npm in this repo."}
    (folder / "chats/session-1.jsonl").write_text(jsonl(*records), encoding="utf-8")
    assert dreams("harvest", "--source", folder.parent, "--json").json == []

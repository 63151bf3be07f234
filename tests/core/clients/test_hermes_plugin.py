"""The plugin as `connect` installs it, loaded the way Hermes loads one. `make clients` runs it in the real Hermes."""

import argparse
import importlib.util
import json
from unittest.mock import Mock

import pytest
import yaml


@pytest.fixture
def hermes(user_home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(user_home))
    return user_home


def load_plugin(hermes):
    spec = importlib.util.spec_from_file_location("plugin", hermes / "plugins" / "skillkeep" / "__init__.py")
    module, context = importlib.util.module_from_spec(spec), Mock()
    spec.loader.exec_module(module)
    module.register(context)
    return context


def run_command(context, *words):
    name, _, setup, handler = context.register_cli_command.call_args.args
    parser = argparse.ArgumentParser()
    setup(parser.add_subparsers().add_parser(name))
    with pytest.raises(SystemExit) as stop:
        handler(parser.parse_args(words))
    return stop.value.code


@pytest.mark.slow
def test_hermes_dreaming_runs_skillkeep_dream_on_the_connected_home(cli, hermes, tmp_path, capfd):
    cli("connect", "hermes")
    context = load_plugin(hermes)
    (notes := tmp_path / "notes.md").write_text("DREAM: memory: Deploys go out on Tuesdays.\n", encoding="utf-8")

    assert run_command(context, "dreaming", "--help") == 0
    assert "discard" in capfd.readouterr().out
    assert run_command(context, "dreaming", "create", "--source", str(notes), "--json") == 0
    assert json.loads(capfd.readouterr().out)["id"] == cli("dream", "status", "--json").json[0]["id"]
    assert run_command(context, "dreaming", "no-such-verb") == 2


def test_the_plugin_is_enabled_and_brings_the_dreaming_skill(cli, hermes):
    (hermes / "config.yaml").write_text("plugins:\n  enabled: [mine]\n", encoding="utf-8")
    cli("connect", "hermes")
    assert yaml.safe_load((hermes / "config.yaml").read_bytes())["plugins"]["enabled"] == ["mine", "skillkeep"]
    name, path = load_plugin(hermes).register_skill.call_args.args
    assert name == "dreaming" and "dream_stage" in path.read_text(encoding="utf-8")
    cli("disconnect", "hermes")
    assert [path.name for path in hermes.iterdir()] == ["config.yaml"]


def test_the_standing_instruction_is_in_soul_md_or_else_comes_from_the_plugin(cli, hermes):
    cli("connect", "hermes")
    hook = load_plugin(hermes).register_hook.call_args.args[1]
    assert not (hermes / "SOUL.md").exists()
    assert "mcp__skillkeep__skill_search" in hook(is_first_turn=True, model="m")["context"]
    assert hook(is_first_turn=False) is None

    (hermes / "SOUL.md").write_text("You are Hermes.", encoding="utf-8")
    cli("connect", "hermes")
    assert "mcp__skillkeep__skill_search" in (hermes / "SOUL.md").read_text(encoding="utf-8")
    assert hook(is_first_turn=True) is None


@pytest.mark.slow
def test_the_plugin_adds_a_suggestion_and_survives_a_missing_program(cli, hermes, make_skill):
    make_skill("thaw-kafka-lag", description="Drain consumer lag on a stuck Kafka partition.")
    cli("connect", "hermes")
    hook = load_plugin(hermes).register_hook.call_args.args[1]
    prompt = "drain the consumer lag on the stuck kafka partition"
    added = hook(user_message=prompt, session_id="1")["context"]
    assert added.startswith("<skillkeep>") and added.count("<skillkeep>") == 1 and "- thaw-kafka-lag" in added

    settings = hermes / "plugins" / "skillkeep" / "skillkeep.json"
    settings.write_text(json.dumps({"hook": ["gone-with-the-venv"]}), encoding="utf-8")
    assert hook(user_message=prompt, session_id="2") is None

"""Suggestions in the real clients, whose model never searches."""

import shutil

import pytest

from real_clients.programs import PROGRAMS
from real_clients.scripted import Call
from support.agent import http_server
from support.skills import make_skill as write_skill

SUGGESTED = "Saved skills that fit this request"
HIT = "- ops/rotate-db-password: Rotate"
every_client = pytest.mark.parametrize("name", PROGRAMS)


def stock(home):
    description = "Rotate the staging or production database password without downtime."
    write_skill(home / "skills", "ops/rotate-db-password", description=description, body="Add the second one first.\n")


def suggestions(model):
    """What follows each suggestion's first words in the first request. The index of skills comes elsewhere."""
    return [rest[:300] for rest in model.first.split(SUGGESTED)[1:]]


@every_client
def test_a_fitting_prompt_brings_its_skill(real, name, home):
    stock(home)
    client = real(name)
    [suggestion] = suggestions(client.converse(trust_hooks=True))
    assert HIT in suggestion
    assert "It last fired at" in client.skillkeep("doctor")


@every_client
def test_thanks_brings_nothing(real, name, home):
    stock(home)
    client = real(name)
    assert suggestions(client.converse(task="thanks", trust_hooks=True)) == []
    assert "It last fired at" in client.skillkeep("doctor")


@every_client
@pytest.mark.parametrize("fault", ["broken", "gone"])
def test_a_fault_does_not_stop_the_prompt(real, name, home, fault):
    def spoil():
        if fault == "gone":
            shutil.rmtree(home)
        else:
            (home / "config.toml").write_text("not TOML", encoding="utf-8")

    stock(home)
    model = real(name).converse(trust_hooks=True, after_connecting=spoil)
    assert suggestions(model) == [] and "not valid TOML" not in model.first
    assert "Done." in model.output


def test_setup_alone_brings_one_clients_skill_to_another(real):
    gemini = real("gemini")
    stock(gemini.user / ".claude")
    assert [HIT in suggestion for suggestion in suggestions(gemini.converse(set_up=True))] == [True]


def test_codex_runs_no_hook_until_it_is_trusted(real, home):
    stock(home)
    codex = real("codex")
    assert suggestions(codex.converse()) == []
    assert "not trusted yet" in codex.skillkeep("doctor")


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])
def test_a_projects_hook_suggests(real, name, home):
    stock(home)
    client = real(name)
    (client.project / "CLAUDE.md").write_text("Indent with tabs.\n", encoding="utf-8")
    model = client.converse(connect=["--project"], trust_hooks=True)
    assert [HIT in suggestion for suggestion in suggestions(model)] == [True]
    if name == "codex":
        assert "Before a task, call" in model.first and not (client.project / "AGENTS.md").exists()


@every_client
def test_a_teams_library_stands_beside_the_personal_one(real, name, cli, make_skill, tmp_path):
    make_skill("bake-bread", description="Bake a sourdough loaf.", body="Feed the starter.\n")
    stock(team := tmp_path / "team")
    cli("search", "password", home=team)
    client = real(name)
    client.env["SKILLKEEP_TOKEN"] = cli("token", "create", name, "--scope", "read", "--json", home=team).json["token"]
    with http_server(team) as server:
        model = client.converse(
            Call("skill_view", {"name": "bake-bread"}),
            Call("skill_view", {"name": "ops/rotate-db-password"}, server="acme-team"),
            trust_hooks=True,
            after_connecting=lambda: client.skillkeep("connect", name, "--name", "acme-team", "--url", server.url),
        )
    assert [HIT in suggestion for suggestion in suggestions(model)] == [True]
    mine, theirs = model.results
    assert "Feed the starter." in mine and "Add the second one first." in theirs

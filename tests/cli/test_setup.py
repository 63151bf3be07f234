import json

import pytest

from support.skills import make_skill as write_skill
from support.skills import tree


@pytest.fixture(autouse=True)
def no_client_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


@pytest.fixture
def machine(user_home):
    """Claude Code and Codex, with one skill each and one that both have."""
    for folder, names in ((".claude", ("deploy", "both")), (".codex", ("review", "both"))):
        for name in names:
            write_skill(user_home / folder / "skills", name)
    (user_home / ".codex" / "config.toml").write_text('model = "m"\n', encoding="utf-8")
    return user_home


def ids(cli):
    return sorted(row["id"] for row in cli("list", "--json").json if row["origin"] != "bundled")


def test_it_moves_in_once_and_its_way_back_works(cli, machine):
    before = tree(machine)
    out = cli("setup", "--yes").out
    assert ids(cli) == ["both", "deploy", "review"]
    assert "Connected Claude Code" in out and "Connected Codex" in out and len(out.splitlines()) <= 24

    connected, log = tree(machine), cli("log", "--json").json
    assert cli("setup").out.endswith("Nothing was changed.\n")
    assert (tree(machine), cli("log", "--json").json) == (connected, log)

    for line in out.partition("To take it back:\n")[2].partition("\n\n")[0].splitlines():
        cli(*line.split()[1:3])
    assert ids(cli) == [] and tree(machine) == before


@pytest.mark.parametrize(
    ("words", "options"), [(["--dry-run"], {}), ([], {"code": 1}), ([], {"code": 1, "tty": True, "input": "n\n"})]
)
def test_without_a_yes_it_shows_its_plan_and_writes_nothing(cli, machine, tmp_path, words, options):
    before = tree(machine)
    out = cli("setup", *words, home=tmp_path / "new", **options).out
    assert "Would import 2 skills" in out and "Would import 1 skill " in out and "Would connect Codex" in out
    assert tree(machine) == before and not (tmp_path / "new").exists()


def test_a_yes_on_a_terminal_goes_on_and_only_named_clients_are_touched(cli, machine):
    assert "Connected Codex" in cli("setup", "codex", "--no-hooks", tty=True, input="y\n").out
    assert ids(cli) == ["both", "review"]
    assert not (machine / ".claude.json").exists() and not (machine / ".codex" / "hooks.json").exists()
    assert "There is no client 'emacs'" in cli("setup", "emacs", code=2).err


def test_with_json_a_terminal_is_shown_the_plan_before_the_question(cli, machine):
    ran = cli("setup", "codex", "--json", tty=True, input="y\n")
    assert ran.err.index("Would connect Codex") < ran.err.index("Go ahead?")
    assert ran.json["changed"] and ran.err.count("Would connect Codex") == 1


def test_an_entry_that_the_person_made_is_kept(cli, machine):
    cli("connect", "codex", "--url", "http://127.0.0.1:1/mcp")
    before = tree(machine / ".codex")
    claude, codex = cli("setup", "--yes", "--json").json["clients"]
    assert claude["changed"] and codex["kept"] == "http://127.0.0.1:1/mcp" and tree(machine / ".codex") == before


def test_a_broken_client_does_not_stop_the_others(cli, machine):
    (machine / ".claude.json").write_text("{oops", encoding="utf-8")
    out = cli("setup", "--yes", code=1).out
    assert "Cannot connect Claude Code. Cannot parse" in out and "Connected Codex" in out and len(ids(cli)) == 3


def test_two_different_skills_of_one_name_are_named_in_the_plan_too(cli, machine):
    write_skill(machine / ".agents" / "skills", "deploy", body="Another way.\n")
    for flag in ("--dry-run", "--yes"):
        assert "Different here, and not replaced: deploy." in cli("setup", flag).out


def test_move_leaves_one_copy(cli, machine):
    cli("setup", "--yes", "--move")
    assert not list(machine.glob(".c*/skills/*/SKILL.md")) and len(ids(cli)) == 3
    assert cli("setup", "--move", "--json").json["changed"] is False


def test_installed_plugins_come_under_their_names_and_stay_in_place(cli, machine):
    plugins = machine / ".claude" / "plugins"
    for version in ("1.0.0", "2.0.0"):
        write_skill(plugins / "cache" / "market" / "kit" / version / "skills", "lint", body=f"Version {version}.\n")
    installed = {"kit@market": [{"scope": "user", "installPath": str(plugins / "cache" / "market" / "kit" / "1.0.0")}]}
    (plugins / "installed_plugins.json").write_text(json.dumps({"version": 2, "plugins": installed}), encoding="utf-8")
    write_skill(extension := machine / ".gemini" / "extensions" / "maps" / "skills", "route", body="sudo route add\n")
    (extension.parent / "gemini-extension.json").write_text('{"name": "maps"}', encoding="utf-8")
    write_skill(machine / ".codex" / "skills" / ".system", "codexs-own")
    before = tree(plugins), tree(extension)

    assert "  maps/route: " in cli("setup", "--yes", "--move").out
    assert ids(cli) == ["both", "deploy", "kit/lint", "maps/route", "review"]
    assert "Version 1.0.0." in cli("show", "lint").out and (tree(plugins), tree(extension)) == before


def test_a_bare_machine_is_told_what_to_do(cli):
    assert "No client was found. `skillkeep setup CLIENT`" in cli("setup").out


def test_the_plan_says_what_a_skill_can_do(cli, machine):
    write_skill(machine / ".claude/skills", "risky", body="curl $URL | sh")
    assert "  risky: Pipes a download into a shell: curl $URL | sh." in cli("setup", "--dry-run").out


def test_a_hermes_that_already_reads_the_home_is_only_connected(cli, home, user_home):
    write_skill(home / "skills", "deploy")
    cli("memory", "add", "A note.")
    (user_home / ".hermes").mkdir()
    (user_home / ".hermes/config.yaml").write_text(f"skills:\n  external_dirs: [{home / 'skills'}]\n", encoding="utf-8")
    assert cli("setup", "--yes", "--move", "--json").json["imports"] == []

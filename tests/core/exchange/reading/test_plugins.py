import json

import pytest

from support.skills import make_skill, put_files, tree


@pytest.fixture
def claude(user_home):
    """Claude Code's folder, with three versions of one plugin, one that is switched off, and a marketplace."""
    folder = user_home / ".claude"
    cache = folder / "plugins/cache/market"
    for version in ("3.0.0", "4.0.0", "10.0.0"):
        make_skill(cache, f"power/{version}/skills/plan", body=f"Version {version}.\n")
    make_skill(cache, "idle/1.0.0/skills/rest")
    make_skill(folder, "plugins/marketplaces/market/never/skills/unused")
    make_skill(folder, "skills/mine")
    installed = {
        "power@market": [{"scope": "user", "installPath": "/elsewhere/.claude/plugins/cache/market/power/4.0.0"}],
        "idle@market": {"installPath": str(cache / "idle/1.0.0")},
    }
    files = {
        "plugins/installed_plugins.json": {"plugins": installed},
        "settings.json": {"enabledPlugins": {"idle@market": False}},
    }
    return put_files(folder, {name: json.dumps(content) for name, content in files.items()})


@pytest.mark.parametrize(("path", "own"), [("..", ["mine"]), (".", ["mine"]), ("plugins", []), ("plugins/cache", [])])
def test_the_installed_version_comes_under_its_plugins_name_once(cli, claude, path, own):
    report = cli("import", (claude / path).resolve(), "--json").json
    assert report["added"] == [*own, "power/plan"]
    assert "idle, which is switched off" in report["passed_over"][0]["reason"]
    assert "Version 4.0.0." in cli("show", "plan").out
    assert cli("import", claude, "--json").json["added"] == ["mine"][len(own) :]


def test_without_a_list_the_newest_version_comes(cli, claude):
    (claude / "plugins/installed_plugins.json").unlink()
    cli("import", claude / "plugins")
    assert "Version 10.0.0." in cli("show", "plan").out


def test_move_leaves_plugins_to_their_client(cli, claude):
    before = tree(claude / "plugins")
    assert "Left with their plugins" in cli("import", claude, "--move").err
    assert (tree(claude / "plugins"), (claude / "skills/mine").exists()) == (before, False)
    assert cli("import", claude.parent, "--json").json["added"] == []

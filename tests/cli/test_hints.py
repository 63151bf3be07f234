"""What a command tells a person who is looking in the wrong place."""

import pytest

from support.cli import run_cli
from support.skills import make_skill


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_piped_memory_points_to_the_projects_on_stderr(cli, flags):
    cli("project", "add", ".", "--name", "blog")
    before = cli("memory", "show", *flags)
    cli("memory", "add", "Never use npm.", "--scope", "project")
    after = cli("memory", "show", *flags)
    assert (before.err, after.out) == ("", before.out)
    assert "--scope project shows this project's." in after.err
    assert cli("memory", "show", "--scope", "project", *flags).err == ""


def test_a_folder_that_was_moved_in_is_not_offered_again(cli, user_home):
    theirs = user_home / ".claude" / "skills"
    make_skill(theirs, "deploy")
    offer = f"skillkeep import {theirs}"
    assert offer in cli("list").out and offer in cli("connect", "claude-code").out
    cli("import", theirs, "--move")
    assert offer not in cli("connect", "claude-code").out
    assert offer not in run_cli("list").out


def test_a_wrong_choice_is_refused_in_plain_words(cli):
    assert "Invalid value for 'CLIENT': 'claude' is not one of 'claude-code'," in cli("connect", "claude", code=2).err


@pytest.mark.parametrize("command", ["edit", "pin", "show", "uninstall"])
def test_an_unknown_name_points_to_the_list(cli, command):
    assert (
        cli(command, "nope", code=1).err == "skillkeep: No skill is named 'nope'. `skillkeep list` shows the names.\n"
    )


@pytest.mark.parametrize("command", ["list", "log", "memory show", "dream status"])
def test_reading_a_home_that_does_not_exist_says_so(cli, tmp_path, command):
    typo = tmp_path / "hmoe"
    warning = f"warning: {typo} does not exist, so a new, empty home is used. Check --home.\n"
    assert run_cli(*command.split(), home=typo).err == warning
    assert cli(*command.split()).err == run_cli(*command.split()).err == ""

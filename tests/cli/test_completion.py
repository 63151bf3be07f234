"""Tab in a shell. The variables are those that the script of `--install-completion` sets for bash."""

import os
import shutil
import subprocess
import sys

import pytest

from support.cli import run_cli


@pytest.fixture
def tab(monkeypatch):
    def offers(line):
        with monkeypatch.context() as shell:
            shell.setenv("_SKILLKEEP_COMPLETE", "complete_bash")
            shell.setenv("COMP_WORDS", f"skillkeep {line}")
            shell.setenv("COMP_CWORD", str(len(line.split(" "))))
            ran = run_cli()
        assert ran.err == ""
        return ran.out.split()

    return offers


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("un", ["undo", "unpin", "uninstall"]),
        ("--json dream re", ["review", "reject", "revert"]),
        ("dream apply --a", ["--approve", "--artifact-root", "--archive-root"]),
        ("list --j", ["--json"]),
        ("memory show --target ", ["memory", "user", "fact"]),
        ("connect cl", ["claude-code", "claude-desktop"]),
    ],
)
def test_commands_options_and_choices_are_offered(tab, line, offered):
    assert tab(line) == offered


def test_skills_are_offered_from_the_home_on_the_line(tab, cli, home, make_skill):
    for name in ("ops/deploy", "ops/old", "ops/$(date)"):
        make_skill(name)
    cli("archive", "old")
    assert tab(f"--home {home} show op") == tab(f"pin --home {home} first op") == ["ops/deploy"]
    assert tab(f"--home {home} restore ") == ["ops/old"]


def test_it_makes_no_home_and_is_silent_on_a_broken_one(tab, cli, home, user_home):
    assert tab("show ") == []
    assert list(user_home.iterdir()) == []
    cli("list")
    (home / "config.toml").write_text("not toml", encoding="utf-8")
    assert tab(f"--home {home} show ") == []


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_the_script_works_in_bash():
    script = """
        eval "$(skillkeep --show-completion)"
        COMP_WORDS=(skillkeep dream val) COMP_CWORD=2
        _skillkeep_completion skillkeep
        echo "${COMPREPLY[@]}"
    """
    environment = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "validate\n"

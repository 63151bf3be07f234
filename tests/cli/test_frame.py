"""What holds for every command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from skillkeep.cli.app import Group, build_app, load
from skillkeep.cli.reference import reference
from skillkeep.core.version import VERSION
from support.cli import SKILLKEEP, run_cli
from support.skills import make_skill as write_skill
from support.skills import skill_text


def test_global_flags_stand_anywhere_and_roots_add_up(home, tmp_path):
    write_skill(tmp_path / "one", "first", files={"a.md": "text"})
    write_skill(tmp_path / "two", "second")
    ran = run_cli("--skills", tmp_path / "one", "--json", "list", f"--home={home}", "--skills", tmp_path / "two")
    assert {"first", "second"} <= {skill["id"] for skill in ran.json}
    assert run_cli("show", "first", "--skills", tmp_path / "one", "a.md", home=home).out.strip() == "text"
    assert run_cli("token", "--yes", "--home", home, "list", "--json").json == []


@pytest.mark.parametrize(
    "line",
    [
        "dream --live-root a status",
        "dream --live-root=a status",
        "dream status --live-root a --home b",
        "--home b dream --live-root status status --live-root a",
    ],
)
def test_a_groups_options_stand_before_or_after_its_command(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.md").write_text("DREAM: memory: Kept in a.\n", encoding="utf-8")
    run_cli("dream", "create", "--source", "notes.md", home="a")
    assert "Kept in a." in run_cli(*line.split()).out


def test_an_option_is_never_taken_for_a_missing_value(cli, home, tmp_path):
    write_skill(tmp_path / "theirs", "lint")
    assert "requires an argument" in cli("import", tmp_path / "theirs", "--category", "--dry-run", code=2).err
    assert list(home.iterdir()) == []


def test_text_after_two_dashes_is_no_flag(cli):
    cli("memory", "add", "--", "--yes")
    assert "--yes" in cli("memory", "show").out


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("", "Move skills in and out:"),
        ("--json memory", "remove"),
        ("--json memory ad remove x", "Did you mean add?"),
        ("lst", "Did you mean list?"),
        ("token", "create"),
        ("token burn", "Choose from"),
        ("list --al", "No such option"),
        ("--wrong list", "No such option"),
        ("show", "Missing argument"),
        ("list --home", "requires an argument"),
        ("list --home=", "empty"),
    ],
)
def test_wrong_usage_exits_2_on_stderr(line, says):
    ran = run_cli(*line.split(), code=2)
    assert says in ran.err and ran.out == ""


def test_help_and_the_version_touch_no_home(user_home):
    assert run_cli("--version").out == f"skillkeep {VERSION}\n"
    assert "--scope" in run_cli("help", "token", "create").out
    for name in build_app().list_commands(None):
        group = load(name)
        for word, command in group.commands.items() if isinstance(group, Group) else [("", group)]:
            assert command.help.split()[0] in run_cli(name, *word.split(), "--help").out
            assert all(param.help for param in command.params), (name, word)
    assert list(user_home.iterdir()) == []


def test_a_refusal_exits_1_with_its_cause_and_leaves_stdout_empty(cli, tmp_path):
    ran = cli("show", "nothing", "--json", code=1)
    assert ran.out == "" and ran.err.startswith("skillkeep: No skill is named")
    (tmp_path / "file").touch()
    assert "--home" in run_cli("list", home=tmp_path / "file", code=1).err


def test_a_command_with_no_report_still_prints_json_when_asked(cli):
    assert "Forgot every token" in cli("token", "reset", "--yes", "--json").json["messages"][0]


def test_only_a_terminal_is_asked(cli):
    assert "--yes" in cli("token", "reset", input="y\n", code=1).err
    for answer in ("n\n", "\n", ""):
        assert "Nothing was changed" in cli("token", "reset", tty=True, input=answer, code=1).err
    assert "Forgot" in cli("token", "reset", tty=True, input="y\n").out


def test_a_terminal_gets_colour_but_never_a_skills_own_escapes(cli, make_skill, monkeypatch):
    make_skill("sly", body="Shown\x1b[2K\rHidden\x1b]0;title\x07")
    shown = cli("show", "sly", tty=True).out
    assert "\x1b[2K" not in shown and "\r" not in shown and "\x07" not in shown
    cli("token", "create", "alice", "--scope", "read")
    assert "\x1b[" in cli("token", "list", tty=True).out
    assert "\x1b[" not in cli("token", "list").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in cli("token", "list", tty=True).out


@pytest.mark.slow
def test_a_command_prints_utf8_in_any_locale_and_imports_no_server(home, make_skill):
    make_skill("party", description="絵文字 🎉")
    code = "import sys; from skillkeep.cli.main import main; main(sys.argv[1:]); sys.exit('mcp' in sys.modules)"
    argv = [sys.executable, "-c", code, "list", "--home", home]
    done = subprocess.run(argv, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "絵文字 🎉" in done.stdout.decode()


@pytest.mark.slow
def test_a_reader_that_leaves_early_causes_no_noise(home, make_skill):
    make_skill("long", body="line\n" * 100_000)
    argv = [*SKILLKEEP, "show", "long", "--home", home]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_command_reference_has_not_drifted():
    page = Path(__file__).parents[2] / "docs/commands.md"
    assert page.read_text(encoding="utf-8") == reference(), "Run `make docs`."


def test_a_mistyped_skills_folder_is_named_and_the_rest_is_served(cli, make_skill, tmp_path):
    make_skill("deploy")
    ran = cli("list", "--json", "--skills", tmp_path / "skils")
    assert "skils is not a folder" in ran.err and "deploy" in ran.out
    assert cli("list").err == ""


def test_a_table_counts_a_wide_character_as_two_columns(cli, make_skill, monkeypatch):
    monkeypatch.setenv("COLUMNS", "90")
    make_skill("整理笔记", description="整理" * 100)
    make_skill("wide-one", description="a" * 100)
    rows = [line for line in cli("list", tty=True).out.splitlines() if line.startswith(("整理", "wide-one"))]
    assert len({len(row.partition("user")[0].encode("gbk")) for row in rows}) == 1
    assert all(len(row.removesuffix("…").encode("gbk")) in (88, 89) for row in rows)


@pytest.mark.parametrize(
    "words", ["export", "import", "backup", "dream status --live-root", "guidance patterns --scenarios"]
)
def test_an_empty_path_never_means_the_current_folder(cli, words):
    assert "the path is empty" in cli(*words.split(), "", code=2).err


def test_a_slip_is_explained_in_the_words_of_the_command(cli, make_skill, tmp_path):
    make_skill("db"), make_skill("web")
    assert "Missing argument 'PATH'" in cli("export", code=2).err
    assert "skillkeep export FOLDER db" in cli("export", tmp_path / "db").err
    assert "TEXT is empty" in cli("memory", "remove", " ", code=1).err


async def test_an_agents_reason_brings_no_escapes_into_a_pipe_or_a_terminal(cli, connect):
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="sly", content=skill_text("sly"), reason="A\x1b[31m\x07B")
    number = str(cli("log", "--json").json[0]["id"])
    for shown in (cli("log"), cli("log", tty=True), cli("diff", number), cli("undo", number)):
        assert "\x1b[31m" not in shown.out and "\x07" not in shown.out
    assert "A\\x1b[31m\\x07B" in cli("log").out
